//! Expressions.

use super::Parser;
use crate::lex::Kind;
use crate::literal::{self, Number};
use crate::source::{At, Refusable};
use crate::syntax::{Binary, Expr, ExprKind, TypeName, Unary};

#[derive(Clone, Copy)]
enum Infix {
    Or,
    And,
    Binary(Binary),
}

/// An operator and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    let (op, precedence) = match text {
        "||" => return Some((Infix::Or, 1)),
        "&&" => return Some((Infix::And, 2)),
        "|" => (Binary::BitOr, 3),
        "^" => (Binary::BitXor, 4),
        "&" => (Binary::BitAnd, 5),
        "==" => (Binary::Eq, 6),
        "!=" => (Binary::Ne, 6),
        "<" => (Binary::Lt, 7),
        "<=" => (Binary::Le, 7),
        ">" => (Binary::Gt, 7),
        ">=" => (Binary::Ge, 7),
        "<<" => (Binary::Shl, 8),
        ">>" => (Binary::Shr, 8),
        "+" => (Binary::Add, 9),
        "-" => (Binary::Sub, 9),
        "*" => (Binary::Mul, 10),
        "/" => (Binary::Div, 10),
        "%" => (Binary::Rem, 10),
        _ => return None,
    };
    Some((Infix::Binary(op), precedence))
}

fn step(text: &str, target: Box<Expr>, is_prefix: bool) -> ExprKind {
    ExprKind::Step { op: if text == "++" { Binary::Add } else { Binary::Sub }, target, is_prefix }
}

impl Parser<'_> {
    /// The expression from `start` up to here.
    fn finish(&self, kind: ExprKind, start: At, at: At) -> Expr {
        Expr { kind, at, tokens: start..self.at }
    }

    pub(super) fn expression(&mut self) -> Refusable<Expr> {
        self.nested(|this| {
            let start = this.at;
            let mut left = this.assignment()?;
            while this.eat(",") {
                this.deepen()?;
                let kind = ExprKind::Comma(Box::new(left), Box::new(this.assignment()?));
                left = this.finish(kind, start, start);
            }
            Ok(left)
        })
    }

    pub(super) fn assignment(&mut self) -> Refusable<Expr> {
        let start = self.at;
        let target = self.conditional()?;
        let op = match self.peek().strip_suffix('=').map(|text| (text, infix(text))) {
            Some(("", _)) => None,
            Some((_, Some((Infix::Binary(op), _)))) => Some(op),
            _ => return Ok(target),
        };
        let at = self.at;
        self.advance();
        let value = self.nested(Self::assignment)?;
        Ok(self.finish(ExprKind::Assign(op, Box::new(target), Box::new(value)), start, at))
    }

    pub(super) fn conditional(&mut self) -> Refusable<Expr> {
        let start = self.at;
        let cond = self.binary(1)?;
        let at = self.at;
        if !self.eat("?") {
            return Ok(cond);
        }
        let then = self.expression_before(":")?.map(Box::new);
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        Ok(self.finish(ExprKind::Conditional(Box::new(cond), then, Box::new(otherwise)), start, at))
    }

    fn binary(&mut self, least_precedence: u8) -> Refusable<Expr> {
        self.nested(|this| {
            let start = this.at;
            let mut left = this.unary()?;
            while let Some((op, precedence)) = infix(this.peek()).filter(|op| op.1 >= least_precedence) {
                this.deepen()?;
                let at = this.at;
                this.advance();
                let (a, b) = (Box::new(left), Box::new(this.binary(precedence + 1)?));
                let kind = match op {
                    Infix::Or => ExprKind::Or(a, b),
                    Infix::And => ExprKind::And(a, b),
                    Infix::Binary(op) => ExprKind::Binary(op, a, b),
                };
                left = this.finish(kind, start, at);
            }
            Ok(left)
        })
    }

    fn operand(&mut self) -> Refusable<Box<Expr>> {
        self.nested(Self::unary).map(Box::new)
    }

    fn unary(&mut self) -> Refusable<Expr> {
        let (start, text) = (self.at, self.peek());
        if let Some(ty) = self.parenthesised_type()? {
            if self.peek() == "{" {
                return self.compound_literal(ty, start);
            }
            let kind = ExprKind::Cast(ty, self.operand()?);
            return Ok(self.finish(kind, start, start));
        }
        if !matches!(text, "++" | "--" | "+" | "-" | "~" | "!" | "*" | "&" | "sizeof") {
            let primary = self.primary()?;
            return self.postfix(primary, start);
        }
        self.advance();
        let kind = match text {
            "+" => ExprKind::Unary(Unary::Plus, self.operand()?),
            "-" => ExprKind::Unary(Unary::Minus, self.operand()?),
            "~" => ExprKind::Unary(Unary::Complement, self.operand()?),
            "!" => ExprKind::Unary(Unary::Not, self.operand()?),
            "*" => ExprKind::Dereference(self.operand()?),
            "&" => ExprKind::AddressOf(self.operand()?),
            "sizeof" => match self.parenthesised_type()? {
                Some(ty) if self.peek() == "{" => ExprKind::SizeOfExpr(Box::new(self.compound_literal(ty, start + 1)?)),
                Some(ty) => ExprKind::SizeOfType(ty),
                None => ExprKind::SizeOfExpr(self.operand()?),
            },
            _ => step(text, self.operand()?, true),
        };
        Ok(self.finish(kind, start, start))
    }

    fn parenthesised_type(&mut self) -> Refusable<Option<Box<TypeName>>> {
        if self.peek() != "(" || !self.starts_type(self.at + 1) {
            return Ok(None);
        }
        self.advance();
        let ty = self.type_name()?;
        self.expect(")")?;
        Ok(Some(Box::new(ty)))
    }

    fn compound_literal(&mut self, ty: Box<TypeName>, start: At) -> Refusable<Expr> {
        let kind = ExprKind::CompoundLiteral(ty, Box::new(self.initialiser()?));
        self.postfix(self.finish(kind, start, start), start)
    }

    fn postfix(&mut self, mut expr: Expr, start: At) -> Refusable<Expr> {
        while let text @ ("[" | "(" | "." | "->" | "++" | "--") = self.peek() {
            self.deepen()?;
            self.advance();
            let (at, operand) = (expr.at, Box::new(expr));
            let kind = match text {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    ExprKind::Index(operand, Box::new(index))
                }
                "(" => ExprKind::Call(operand, self.arguments()?),
                "." => ExprKind::Member(operand, self.member_name()?),
                "->" => {
                    let pointee = self.finish(ExprKind::Dereference(operand), start, at);
                    ExprKind::Member(Box::new(pointee), self.member_name()?)
                }
                _ => step(text, operand, false),
            };
            expr = self.finish(kind, start, at);
        }
        Ok(expr)
    }

    fn arguments(&mut self) -> Refusable<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            arguments.push(self.assignment()?);
        }
        Ok(arguments)
    }

    fn primary(&mut self) -> Refusable<Expr> {
        let (start, text) = (self.at, self.peek());
        let kind = match self.token().kind {
            Kind::Number => match literal::number(text) {
                Some(Number::Exact(scalar)) => ExprKind::Constant(scalar),
                Some(Number::Long) => ExprKind::LongLiteral,
                None => {
                    let help = "write it as C99 does, such as `12`, `12u`, `1.5f` or `0x1p-3`, within 64 bits";
                    return Err(self.refusal(format!("`{text}` is not a valid number"), help));
                }
            },
            Kind::Character => match literal::quoted(text).as_deref() {
                Some(&[byte]) => ExprKind::Character(byte),
                _ => return Err(self.refusal(format!("{text} is not a single byte"), "write its number instead")),
            },
            Kind::String => return self.string(),
            Kind::Word if matches!(text, "_Generic" | "_Alignof" | "__builtin_offsetof") => {
                let message = format!("`{}` is not supported", text.trim_start_matches("__builtin_"));
                return Err(self.refusal(message, "write out what it stands for"));
            }
            Kind::Word if self.is_identifier() => ExprKind::Name(self.token().text.clone()),
            _ if self.eat("(") => {
                let inner = if self.peek() == "{" {
                    let kind = ExprKind::Statements(self.block()?);
                    Expr { kind, at: start, tokens: start..self.at + 1 }
                } else {
                    self.expression()?
                };
                self.expect(")")?;
                return Ok(inner);
            }
            _ => return Err(self.unexpected("an expression")),
        };
        self.advance();
        Ok(self.finish(kind, start, start))
    }

    fn string(&mut self) -> Refusable<Expr> {
        let start = self.at;
        let mut bytes = Vec::new();
        while self.token().kind == Kind::String {
            let unreadable = || self.refusal("this string is malformed or not UTF-8", "write odd bytes as `\\xNN`");
            bytes.extend(literal::quoted(self.peek()).ok_or_else(unreadable)?);
            self.advance();
        }
        bytes.push(0);
        Ok(self.finish(ExprKind::String(bytes), start, start))
    }
}

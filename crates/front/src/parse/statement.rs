//! Statements.

use super::Parser;
use crate::source::Refusable;
use crate::syntax::{Case, Expr, LoopSyntax, Parameters, Statement, StatementKind, Unsupported};

impl Parser<'_> {
    pub fn function_body(&mut self, parameters: &Parameters) -> Refusable<Vec<Statement>> {
        self.scoped(|this| {
            parameters.list.iter().for_each(|parameter| this.declare(parameter.declarator.name.as_ref(), false));
            this.block()
        })
    }

    pub(super) fn block(&mut self) -> Refusable<Vec<Statement>> {
        self.expect("{")?;
        self.scoped(|this| {
            let mut statements = Vec::new();
            while !this.eat("}") {
                statements.push(this.statement()?);
            }
            Ok(statements)
        })
    }

    fn statement(&mut self) -> Refusable<Statement> {
        // Without `goto`, a label is only a comment.
        while self.is_identifier() && self.source.text(self.at + 1) == ":" {
            self.at += 2;
        }
        let start = self.at;
        let kind = self.nested(Self::statement_kind)?;
        Ok(Statement { kind, tokens: start..self.at })
    }

    fn statement_kind(&mut self) -> Refusable<StatementKind> {
        let (at, word) = (self.at, self.peek());
        let kind = match word {
            "{" => return Ok(StatementKind::Block(self.block()?)),
            "if" => return self.if_statement(),
            "for" | "while" | "do" => return Ok(StatementKind::Loop(Box::new(self.scoped(Self::loop_statement)?))),
            "switch" => return self.scoped(Self::switch_statement),
            "case" | "default" => {
                let message = format!("this `{word}` is not directly inside the braces of a `switch`");
                return Err(self.refusal(message, "move it out of the inner statement"));
            }
            ";" => StatementKind::Empty,
            "break" | "continue" | "return" | "goto" | "__asm__" | "_Static_assert" => {
                self.advance();
                match word {
                    "break" => StatementKind::Break,
                    "continue" => StatementKind::Continue,
                    "return" => StatementKind::Return(self.expression_before(";")?),
                    "goto" => {
                        self.identifier()?;
                        let help = "use `break`, `continue` or `return`; inner loops can move into a helper function";
                        StatementKind::Unsupported(Unsupported { message: "`goto` is not supported", help, at })
                    }
                    "__asm__" => {
                        self.eat("volatile");
                        self.skip_parentheses()?;
                        let (message, help) = ("inline assembly is not supported", "write it in C");
                        StatementKind::Unsupported(Unsupported { message, help, at })
                    }
                    _ => self.skip_parentheses().map(|()| StatementKind::Empty)?,
                }
            }
            _ if self.starts_type(at) => StatementKind::Declaration(self.declaration()?),
            _ if self.is_identifier() && self.source.tokens[at + 1].is_identifier() => return Err(self.unknown_type()),
            _ => StatementKind::Expr(self.expression()?),
        };
        self.expect(";")?;
        Ok(kind)
    }

    fn expression_before(&mut self, end: &str) -> Refusable<Option<Expr>> {
        if self.peek() == end { Ok(None) } else { self.expression().map(Some) }
    }

    /// `keyword ( expression )`.
    fn condition(&mut self, keyword: &str) -> Refusable<Expr> {
        self.expect(keyword)?;
        self.expect("(")?;
        let cond = self.expression()?;
        self.expect(")")?;
        Ok(cond)
    }

    fn if_statement(&mut self) -> Refusable<StatementKind> {
        let cond = self.condition("if")?;
        let then = Box::new(self.statement()?);
        let otherwise = if self.eat("else") { Some(Box::new(self.statement()?)) } else { None };
        Ok(StatementKind::If(cond, then, otherwise))
    }

    fn loop_statement(&mut self) -> Refusable<LoopSyntax> {
        if self.eat("do") {
            let body = self.statement()?;
            let cond = Some(self.condition("while")?);
            self.expect(";")?;
            return Ok(LoopSyntax { init: None, cond, step: None, body, is_do: true });
        }
        if !self.eat("for") {
            let cond = Some(self.condition("while")?);
            return Ok(LoopSyntax { init: None, cond, step: None, body: self.statement()?, is_do: false });
        }
        self.expect("(")?;
        let init = self.statement()?;
        if !matches!(init.kind, StatementKind::Empty | StatementKind::Expr(_) | StatementKind::Declaration(_)) {
            self.at = init.tokens.start;
            return Err(self.unexpected("an expression or a declaration"));
        }
        let cond = self.expression_before(";")?;
        self.expect(";")?;
        let step = self.expression_before(")")?;
        self.expect(")")?;
        Ok(LoopSyntax { init: Some(init), cond, step, body: self.statement()?, is_do: false })
    }

    fn switch_statement(&mut self) -> Refusable<StatementKind> {
        let selector = self.condition("switch")?;
        self.expect("{")?;
        let mut cases = Vec::new();
        while !self.eat("}") {
            let mut case = Case::default();
            while matches!(self.peek(), "case" | "default") {
                if self.eat("default") {
                    case.is_default = true;
                } else {
                    self.advance();
                    case.labels.push(self.conditional()?);
                }
                self.expect(":")?;
            }
            while !matches!(self.peek(), "case" | "default" | "}") {
                case.body.push(self.statement()?);
            }
            cases.push(case);
        }
        Ok(StatementKind::Switch(selector, cases))
    }
}

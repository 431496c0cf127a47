//! Statements.

use super::Parser;
use super::labels::{Labelled, structured};
use crate::source::{At, Refusable};
use crate::syntax::{Case, Expr, LoopSyntax, Parameters, Statement, StatementKind, Unsupported};

const MAX_LABELS: usize = 64;

impl Parser<'_> {
    pub fn function_body(&mut self, parameters: &Parameters, end: At) -> Refusable<Vec<Statement>> {
        let source = self.source;
        self.labels = (self.at..end).filter(|&at| source.text(at) == "goto").map(|at| source.text(at + 1)).collect();
        if self.labels.len() > MAX_LABELS {
            let message = format!("this function jumps to more than {MAX_LABELS} labels");
            return Err(self.refusal(message, "write its control with loops and `switch`"));
        }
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
                statements.push(this.labelled()?);
            }
            Ok(structured(this.source, statements))
        })
    }

    fn statement(&mut self) -> Refusable<Statement> {
        Ok(self.labelled()?.1)
    }

    fn labelled(&mut self) -> Refusable<Labelled> {
        let mut labels = Vec::new();
        while self.is_identifier() && self.source.text(self.at + 1) == ":" {
            labels.extend(self.labels.contains(self.peek()).then(|| self.token().text.clone()));
            self.at += 2;
        }
        let start = self.at;
        let ends_block = self.peek() == "}" && self.source.text(start - 1) == ":";
        let kind = if ends_block { StatementKind::Empty } else { self.nested(Self::statement_kind)? };
        Ok((labels, Statement { kind, tokens: start..self.at }))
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
                    "goto" => StatementKind::Goto(self.identifier()?),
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

    pub(super) fn expression_before(&mut self, end: &str) -> Refusable<Option<Expr>> {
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
                    let first = self.conditional()?;
                    case.labels.push((first, self.eat("...").then(|| self.conditional()).transpose()?));
                }
                self.expect(":")?;
            }
            let mut body = Vec::new();
            while !matches!(self.peek(), "case" | "default" | "}") {
                body.push(self.labelled()?);
            }
            case.body = structured(self.source, body);
            cases.push(case);
        }
        Ok(StatementKind::Switch(selector, cases))
    }
}

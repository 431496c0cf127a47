//! Statements, but for loops and declarations.
//!
//! `break`, `continue`, `goto` and `return` raise flags. What follows a statement that may raise one runs under an `If`.

use super::Lowerer;
use super::arithmetic::promoted;
use super::call::Exits;
use super::ctype::Typed;
use super::names::Symbol;
use super::variables::Variable;
use crate::source::{At, Name, Refusable};
use crate::syntax::{Case, Expr, Statement, StatementKind};
use loopmill_ir::{BinOp, Cmp, Scalar, UnOp, Value};
use std::mem;

const BETWEEN_JUMPS: (&str, &str) = ("is declared between a `goto` and its label", "declare it before both");

/// Whether control plainly never passes the end of `statements`.
fn ends_with_jump(statements: &[Statement]) -> bool {
    statements.last().is_some_and(|last| match &last.kind {
        StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => true,
        StatementKind::Block(inner) => ends_with_jump(inner),
        _ => false,
    })
}

impl Lowerer<'_> {
    pub(super) fn statement(&mut self, statement: &Statement) -> Refusable<()> {
        let at = statement.tokens.start;
        self.widening.note_statement(&statement.tokens, !self.is_unreachable);
        if self.is_unreachable {
            return Ok(());
        }
        self.nested(at, |this| match &statement.kind {
            StatementKind::Empty => Ok(()),
            StatementKind::Expr(expr) => this.effects(expr),
            StatementKind::Declaration(declaration) => this.declaration(declaration),
            StatementKind::Block(statements) => this.scoped(|this| this.sequence(statements)),
            StatementKind::If(cond, then, otherwise) => {
                let cond = this.condition(cond)?;
                let lower = |this: &mut Self, arm| this.scoped(|this| this.statement(arm));
                this.branch(
                    cond,
                    at,
                    |this| lower(this, then),
                    |this| otherwise.iter().try_for_each(|arm| lower(this, arm)),
                )
            }
            StatementKind::Loop(syntax) => this.scoped(|this| this.lower_loop(syntax, at)).map(|()| {
                this.hide(std::slice::from_ref(statement), Symbol::Unavailable(BETWEEN_JUMPS.0, BETWEEN_JUMPS.1));
            }),
            StatementKind::Switch(selector, cases) => this.scoped(|this| this.switch(selector, cases, at)),
            StatementKind::Break => this.jump(|exits| Some(exits.broke), "`break` is outside any loop or `switch`", at),
            StatementKind::Continue => this.jump(|exits| exits.continued, "`continue` is outside any loop", at),
            StatementKind::Return(value) => this.lower_return(value.as_ref(), at),
            StatementKind::Goto(label) => this.goto(label, at),
            StatementKind::Skippable(label, statements) => this.skippable(label, statements),
            StatementKind::Unsupported(what) => this.refuse(what.at, what.message, what.help),
        })
    }

    /// Statements that reach to the end of their scope.
    pub(super) fn sequence(&mut self, statements: &[Statement]) -> Refusable<()> {
        let flags = self.jump_flags();
        for (position, statement) in statements.iter().enumerate() {
            if !self.is_unreachable && self.may_be_raised(&flags) {
                return self
                    .unless_raised(&flags, statement.tokens.start, |this| this.sequence(&statements[position..]));
            }
            self.statement(statement)?;
        }
        Ok(())
    }

    fn jump_flags(&self) -> Vec<Variable> {
        let Some(frame) = self.frames.last() else { return Vec::new() };
        let exits = frame.exits.iter().flat_map(|exits| [Some(exits.broke), exits.continued]);
        exits.flatten().chain(self.far_flags()).collect()
    }

    /// Those that end any loop here: of `return`, and of the labels ahead.
    pub(super) fn far_flags(&self) -> Vec<Variable> {
        let frame = self.frames.last().into_iter();
        frame.flat_map(|frame| [frame.returned].into_iter().chain(frame.labels.iter().map(|own| own.1))).collect()
    }

    fn goto(&mut self, label: &Name, at: At) -> Refusable<()> {
        let Some(&(_, flag)) = self.frames.last().and_then(|frame| frame.labels.iter().rfind(|own| own.0 == *label))
        else {
            let help = "jump only to a label of an enclosing block, and not into a loop that another `goto` makes";
            return self.refuse(at, "this `goto` enters another statement, or has no label", help);
        };
        self.set_flag(flag, true);
        Ok(())
    }

    fn skippable(&mut self, label: &Name, statements: &[Statement]) -> Refusable<()> {
        self.scoped(|this| {
            let flag = this.new_flag(label);
            this.frames.last_mut().into_iter().for_each(|frame| frame.labels.push((label.clone(), flag)));
            let lowered = this.sequence(statements);
            this.frames.last_mut().and_then(|frame| frame.labels.pop());
            lowered
        })?;
        self.hide(statements, Symbol::Unavailable(BETWEEN_JUMPS.0, BETWEEN_JUMPS.1));
        Ok(())
    }

    /// In C the names that `statements` declare reach further, but their variables have ended.
    fn hide(&mut self, statements: &[Statement], why: Symbol) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Declaration(declaration) => {
                    let names = declaration.declarators.iter().filter_map(|(declarator, _)| declarator.name.as_ref());
                    names.for_each(|name| self.bind(name, why.clone()));
                }
                StatementKind::Skippable(_, inner) => self.hide(inner, why.clone()),
                StatementKind::Loop(made) if made.body.tokens == statement.tokens => {
                    self.hide(std::slice::from_ref(&made.body), why.clone());
                }
                _ => {}
            }
        }
    }

    fn may_be_raised(&self, flags: &[Variable]) -> bool {
        flags.iter().any(|&flag| self.kernel.values.int_of(self.variables.values[flag]) != Some(0))
    }

    pub(super) fn none_raised(&mut self, flags: &[Variable]) -> Value {
        let none = self.values().bool(false);
        let any = flags
            .iter()
            .fold(none, |any, &flag| self.kernel.values.binary(BinOp::Or, any, self.variables.values[flag]));
        self.values().unary(UnOp::Not, any)
    }

    pub(super) fn unless_raised(
        &mut self,
        flags: &[Variable],
        at: At,
        lower: impl FnOnce(&mut Self) -> Refusable<()>,
    ) -> Refusable<()> {
        let goes_on = self.none_raised(flags);
        let guarded = |this: &mut Self| {
            let lowered = this.values().bool(false);
            let before: Vec<Value> =
                flags.iter().map(|&flag| mem::replace(&mut this.variables.values[flag], lowered)).collect();
            this.nested(at, lower)?;
            // A flag that is still down equals what it was, and needs no merge.
            for (&flag, before) in flags.iter().zip(before) {
                if this.variables.values[flag] == lowered {
                    this.variables.values[flag] = before;
                }
            }
            Ok(())
        };
        self.branch(goes_on, at, guarded, |_| Ok(()))
    }

    fn jump(&mut self, flag_of: fn(&Exits) -> Option<Variable>, if_misplaced: &str, at: At) -> Refusable<()> {
        let Some(flag) = self.frames.last().and_then(|frame| frame.exits.iter().rev().find_map(flag_of)) else {
            return self.invalid(at, if_misplaced);
        };
        self.set_flag(flag, true);
        Ok(())
    }

    fn lower_return(&mut self, value: Option<&Expr>, at: At) -> Refusable<()> {
        let Some(frame) = self.frames.last() else { return self.invalid(at, "`return` is outside any function") };
        let (ty, result, returned) = (frame.result_type.clone(), frame.result.clone(), frame.returned);
        if let Some(value) = value {
            for (variable, part) in result.into_iter().zip(self.converted(value, &ty, "heap")?.parts) {
                self.variables.values[variable] = part;
            }
        }
        self.set_flag(returned, true);
        Ok(())
    }

    /// Runs `lower` with `exits` as the target of `break` and `continue`.
    pub(super) fn breakable(&mut self, exits: Exits, lower: impl FnOnce(&mut Self) -> Refusable<()>) -> Refusable<()> {
        if let Some(frame) = self.frames.last_mut() {
            frame.exits.push(exits);
        }
        let lowered = lower(self);
        self.frames.last_mut().and_then(|frame| frame.exits.pop());
        lowered
    }

    /// GNU's `({ ... })`, whose value is its last statement's.
    pub(super) fn statement_expression(&mut self, statements: &[Statement], at: At) -> Refusable<Typed> {
        if self.names.blocks.is_empty() {
            return self.invalid(at, "statements are outside any function here");
        }
        // Even unreachable, it must give the type of its value.
        let was_unreachable = mem::take(&mut self.is_unreachable);
        let flags = self.jump_flags();
        let value = self.scoped(|this| {
            let mut value = Typed::VOID;
            for (position, statement) in statements.iter().enumerate() {
                match &statement.kind {
                    StatementKind::Expr(expr) if position + 1 == statements.len() => value = this.value(expr)?,
                    _ => this.statement(statement)?,
                }
                if this.may_be_raised(&flags) {
                    return this.refuse(at, "a jump leaves this expression", "make it a statement or a function");
                }
            }
            Ok(value)
        });
        self.is_unreachable = was_unreachable;
        value
    }

    fn switch(&mut self, selector: &Expr, cases: &[Case], at: At) -> Refusable<()> {
        let value = self.value(selector)?;
        let value = self.integer(&value, selector.at)?;
        let ty = promoted(self.kernel.values.ty(value));
        let value = self.values().cast(value, ty);
        let never = self.values().bool(false);
        let (mut entries, mut any_label) = (Vec::new(), never);
        for case in cases {
            let mut is_entry = never;
            for (first, last) in &case.labels {
                let mut compare = |cmp, label| -> Refusable<Value> {
                    let label = Scalar::int(ty, self.constant_int(label, "a `case`")?);
                    let label = self.values().constant(label);
                    Ok(self.values().compare(cmp, value, label))
                };
                let matches = match last {
                    Some(last) => {
                        let (is_below, reaches) = (compare(Cmp::Lt, first)?, compare(Cmp::Le, last)?);
                        let begins = self.values().unary(UnOp::Not, is_below);
                        self.values().binary(BinOp::And, begins, reaches)
                    }
                    None => compare(Cmp::Eq, first)?,
                };
                is_entry = self.values().binary(BinOp::Or, is_entry, matches);
            }
            any_label = self.values().binary(BinOp::Or, any_label, is_entry);
            entries.push((case, is_entry));
        }
        let no_label = self.values().unary(UnOp::Not, any_label);
        for (_, is_entry) in entries.iter_mut().filter(|(case, _)| case.is_default) {
            *is_entry = self.kernel.values.binary(BinOp::Or, *is_entry, no_label);
        }
        // Nothing runs before the first label, but its declarations serve all cases.
        if let Some((unlabelled, _)) = entries.first().filter(|(case, _)| case.labels.is_empty() && !case.is_default) {
            for statement in &unlabelled.body {
                if matches!(statement.kind, StatementKind::Declaration(_)) {
                    self.statement(statement)?;
                }
            }
        }
        let runs: Vec<_> = entries.split_inclusive(|(case, _)| ends_with_jump(&case.body)).collect();
        let exits = Exits { broke: self.new_flag("broke"), continued: None };
        self.breakable(exits, |this| this.choose_run(&runs, at))
    }

    /// A run is some cases that fall through to each other, each with whether the `switch` enters there.
    fn choose_run(&mut self, runs: &[&[(&Case, Value)]], at: At) -> Refusable<()> {
        let Some((run, rest)) = runs.split_first() else { return Ok(()) };
        let mut reached = vec![run[0].1];
        for (_, is_entry) in &run[1..] {
            reached.push(self.kernel.values.binary(BinOp::Or, reached[reached.len() - 1], *is_entry));
        }
        let always = self.values().bool(true);
        let is_entered = mem::replace(&mut reached[run.len() - 1], always);
        let lower_run = |this: &mut Self| {
            (run.iter().zip(reached))
                .try_for_each(|((case, _), is_reached)| this.branch(is_reached, at, |this| this.case(case), |_| Ok(())))
        };
        self.branch(is_entered, at, lower_run, |this| this.nested(at, |this| this.choose_run(rest, at)))
    }

    fn case(&mut self, case: &Case) -> Refusable<()> {
        self.scoped(|this| this.sequence(&case.body))?;
        if case.labels.is_empty() && !case.is_default {
            return Ok(());
        }
        self.hide(
            &case.body,
            Symbol::Unavailable("is declared under another `case`", "declare it before the `switch`"),
        );
        Ok(())
    }
}

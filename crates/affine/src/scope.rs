//! What is known to hold where a statement runs.

use loopmill_ir::{End, Loop, Stmt, Value};

/// One loop or branch around a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Frame {
    /// `start <= index`, and `index < bound` if the loop is counted.
    Loop {
        index: Value,
        start: Value,
        bound: Option<Value>,
    },
    Cond {
        cond: Value,
        holds: bool,
    },
}

impl Frame {
    /// What holds in the body of `looped`.
    pub fn of_loop(looped: &Loop) -> Vec<Self> {
        let mut frames = vec![Self::Loop { index: looped.index, start: looped.start, bound: looped.bound() }];
        if let End::While(cond) = looped.end {
            frames.push(Self::Cond { cond, holds: true });
        }
        frames
    }

    /// What holds in each of the blocks of `stmt`.
    pub fn of_blocks(stmt: &Stmt) -> Vec<Vec<Self>> {
        match stmt {
            Stmt::If(branch) => [true, false].map(|holds| vec![Self::Cond { cond: branch.cond, holds }]).into(),
            Stmt::Loop(looped) => vec![Self::of_loop(looped)],
            _ => Vec::new(),
        }
    }

    pub fn index(&self) -> Option<Value> {
        match self {
            Self::Loop { index, .. } => Some(*index),
            Self::Cond { .. } => None,
        }
    }

    /// The values that bound or decide it.
    pub fn operands(&self) -> Vec<Value> {
        match *self {
            Self::Loop { start, bound, .. } => bound.into_iter().chain([start]).collect(),
            Self::Cond { cond, .. } => vec![cond],
        }
    }
}

/// Visits every statement in program order with the frames around it, outermost first, after those of `scope`.
pub fn walk_scoped<'a>(block: &'a [Stmt], scope: &[Frame], visit: &mut impl FnMut(&'a Stmt, &[Frame])) {
    for stmt in block {
        visit(stmt, scope);
        for (frames, inner) in Frame::of_blocks(stmt).into_iter().zip(stmt.blocks()) {
            walk_scoped(inner, &[scope, &frames].concat(), visit);
        }
    }
}

/// As [`walk_scoped`], for changing statements in place.
pub fn walk_scoped_mut(block: &mut [Stmt], scope: &[Frame], visit: &mut impl FnMut(&mut Stmt, &[Frame])) {
    for stmt in block {
        visit(stmt, scope);
        for (frames, inner) in Frame::of_blocks(stmt).into_iter().zip(stmt.blocks_mut()) {
            walk_scoped_mut(inner, &[scope, &frames].concat(), visit);
        }
    }
}

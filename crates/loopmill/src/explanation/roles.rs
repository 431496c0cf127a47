//! Each loop's role, in words.

use crate::report::{Sources, listed};
use loopmill_analysis::{Analysis, Dependence, LoopFacts, ReduceOp, Reduction, Role};
use loopmill_ir::{BinOp, Loop, Span, Stmt, Value, walk};
use serde::Serialize;

#[derive(Serialize)]
pub struct LoopRole {
    #[serde(skip)]
    pub span: Span,
    line: u32,
    column: u32,
    /// `parallel`, `reduction`, `carried` or `serial`.
    role: &'static str,
    /// These two describe the dependence of a `carried` loop.
    array: Option<String>,
    distances: Option<Vec<i64>>,
    trips: Option<f64>,
    pub words: String,
}

/// In program order.
pub fn of_loops(analysis: &Analysis, sources: &Sources) -> Vec<LoopRole> {
    let mut roles = Vec::new();
    walk(&analysis.kernel.body, &mut |stmt| {
        if let Stmt::Loop(looped) = stmt {
            roles.push(of_loop(analysis, sources, looped));
        }
    });
    roles
}

/// Of the loop with this `index`.
pub fn role_words(analysis: &Analysis, sources: &Sources, index: Value) -> String {
    let mut words = String::new();
    walk(&analysis.kernel.body, &mut |stmt| {
        if let Some(looped) = stmt.as_loop().filter(|looped| looped.index == index) {
            words = of_loop(analysis, sources, looped).words;
        }
    });
    words
}

fn of_loop(analysis: &Analysis, sources: &Sources, looped: &Loop) -> LoopRole {
    let LoopFacts { span, role, trips, .. } = &analysis.loops[&looped.index];
    let variable = |leaf| variable(analysis, leaf);
    let (name, words) = match role {
        Role::Parallel => ("parallel", "parallel".to_owned()),
        Role::Reduction(reductions) => {
            let folds = looped.carried.iter().zip(reductions);
            let folds =
                folds.map(|(carried, reduction)| format!("{} is {}", variable(carried.current), fold(reduction)));
            ("reduction", format!("reduction: {}", listed(folds)))
        }
        Role::Carried(dependence) => ("carried", carried(analysis, sources, dependence)),
        Role::Recurrence(leaf) => {
            ("serial", format!("serial: each trip needs {} from the one before", variable(*leaf)))
        }
        Role::Open => ("serial", "serial: only running it tells when it ends".to_owned()),
    };
    let dependence = if let Role::Carried(dependence) = role { Some(dependence) } else { None };
    LoopRole {
        span: *span,
        line: span.line,
        column: span.column,
        role: name,
        array: dependence.map(|dependence| analysis.kernel[dependence.array].name.clone()),
        distances: dependence.map(|dependence| dependence.distances.clone()).filter(|distances| !distances.is_empty()),
        trips: *trips,
        words,
    }
}

fn fold(reduction: &Reduction) -> &'static str {
    match reduction.op {
        Some(ReduceOp::Binary(BinOp::Add)) => "a sum",
        Some(ReduceOp::Binary(BinOp::Mul)) => "a product",
        Some(ReduceOp::Binary(BinOp::Min) | ReduceOp::Least | ReduceOp::Call(loopmill_ir::Math::Fmin)) => "a minimum",
        Some(ReduceOp::Binary(BinOp::Max) | ReduceOp::Greatest | ReduceOp::Call(_)) => "a maximum",
        Some(ReduceOp::Binary(_)) => "a combination of bits",
        None => "gathered in order",
    }
}

pub fn variable(analysis: &Analysis, leaf: Value) -> String {
    analysis.kernel.values.name(leaf).map_or("a variable".to_owned(), |name| format!("`{name}`"))
}

/// As in "the read of a[i-1] (line 7)".
pub fn access(sources: &Sources, span: Span, kind: &str) -> String {
    match sources.access(span) {
        // Without its spaces, it is never wrapped.
        Some(text) => format!("the {kind} of {} (line {})", text.replace(' ', ""), span.line),
        None => format!("the {kind} on line {}", span.line),
    }
}

fn carried(analysis: &Analysis, sources: &Sources, dependence: &Dependence) -> String {
    let write = access(sources, dependence.write, "write");
    let other = access(sources, dependence.other, if dependence.other_writes { "write" } else { "read" });
    let meeting = match &dependence.distances[..] {
        _ if dependence.through_data => format!(": the data decide whether {write} meets {other} in another trip"),
        [] => format!(" at no fixed distance: from {write} to {other}"),
        distances => {
            let plural = if distances.len() > 1 { "s" } else { "" };
            format!(" at distance{plural} {}: from {write} to {other}", listed(distances))
        }
    };
    format!("carried by `{}`{meeting}", analysis.kernel[dependence.array].name)
}

//! Gives every access one array. A loop whose pointers are chosen outside it is copied for each choice; any other
//! access through such a pointer becomes a branch of its own.

use crate::edit::{accesses, count_statements};
use loopmill_affine::Sizes;
use loopmill_ir::{
    ArrayId, BinOp, Block, Cmp, If, Kernel, Merge, Op, Rewriter, Stmt, Storage, Type, Value, Values, walk, walk_mut,
};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Copies of a loop may hold this many statements in all.
const MOST_STATEMENTS: usize = 4000;

pub fn resolve(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    if accesses(&kernel.body).iter().all(|(access, _)| access.chosen_by.is_none()) {
        return false;
    }
    let mut body = std::mem::take(&mut kernel.body);
    let in_scope = kernel.array_ids().filter(|&array| kernel[array].storage != Storage::Local).collect();
    Resolver { sources: sources(kernel, &body), kernel }.block(&mut body, in_scope, MOST_STATEMENTS);
    kernel.body = body;
    true
}

/// For each leaf, the values that it may take over.
fn sources(kernel: &Kernel, body: &[Stmt]) -> HashMap<Value, Vec<Value>> {
    let mut stored: BTreeMap<ArrayId, Vec<Value>> = BTreeMap::new();
    walk(body, &mut |stmt| {
        if let Stmt::Store { access, value } = stmt {
            stored.entry(access.array).or_default().push(*value);
        }
    });
    let mut sources = HashMap::new();
    walk(body, &mut |stmt| match stmt {
        Stmt::Load { result, access }
            if access.chosen_by.is_none() && kernel[access.array].storage == Storage::Local =>
        {
            sources.insert(*result, stored.get(&access.array).cloned().unwrap_or_default());
        }
        Stmt::If(branch) => {
            sources.extend(branch.merges.iter().map(|merge| (merge.result, vec![merge.then, merge.otherwise])))
        }
        Stmt::Loop(looped) => {
            sources.extend(
                looped.carried.iter().flat_map(|c| [c.current, c.result].map(|leaf| (leaf, vec![c.initial, c.next]))),
            );
        }
        _ => {}
    });
    sources
}

struct Resolver<'a> {
    kernel: &'a mut Kernel,
    sources: HashMap<Value, Vec<Value>>,
}

/// One way that a choice can go: its test, and the statement as it then is.
struct Case {
    cond: Value,
    stmt: Stmt,
    /// What then stands for what.
    binding: Option<(Value, Value)>,
}

impl Resolver<'_> {
    fn block(&mut self, block: &mut Block, mut in_scope: BTreeSet<ArrayId>, room: usize) {
        for stmt in block {
            let mut room = room;
            if let Stmt::Declare(array) = stmt {
                in_scope.insert(*array);
            } else if let Some(cases) = self.cases(stmt, &in_scope, room) {
                room /= cases.len();
                *stmt = switch(&mut self.kernel.values, stmt, &cases);
                let copied = sources(self.kernel, std::slice::from_ref(stmt));
                copied.into_iter().for_each(|(leaf, from)| _ = self.sources.entry(leaf).or_insert(from));
            }
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner, in_scope.clone(), room));
        }
    }

    /// The ways that one pointer of `stmt` can go, if it is chosen outside `stmt`.
    fn cases(&mut self, stmt: &Stmt, in_scope: &BTreeSet<ArrayId>, room: usize) -> Option<Vec<Case>> {
        let inner = match stmt {
            Stmt::Loop(looped) if 2 * count_statements(&looped.body) <= room => looped.inner_leaves(),
            _ if stmt.access().is_some() => BTreeSet::new(),
            _ => return None,
        };
        let all = accesses(std::slice::from_ref(stmt));
        let mut steady = all.iter().filter_map(|(access, _)| access.chosen_by);
        let chosen = steady.find(|&chosen| !self.kernel.values.depends_on(chosen, &inner))?;
        let fits = |array: &ArrayId| {
            all.iter().filter(|(access, _)| access.chosen_by == Some(chosen)).all(|&(access, is_store)| {
                let target = &self.kernel[*array];
                target.element == self.kernel[access.array].element
                    && !(is_store && matches!(target.storage, Storage::Table(_)))
            })
        };
        let mut possible = BTreeSet::new();
        let told = self.possible(chosen, 0, &mut possible, &mut BTreeSet::new());
        let mut arrays: Vec<ArrayId> = in_scope.iter().copied().filter(fits).collect();
        if told && arrays.iter().any(|array| possible.contains(&array.0.into())) {
            arrays.retain(|array| possible.contains(&array.0.into()));
        }
        let values = &mut self.kernel.values;
        // A pointer that may also be null decides only its accesses: the C may test it before it uses it.
        let complete = told && arrays.len() == possible.len();
        // Pointers that are swapped together hang on one test, and are split together by it.
        if let Some(cond) = first_test(values, chosen).filter(|_| complete) {
            let case = |holds| Case { cond, stmt: stmt.clone(), binding: Some((cond, values.bool(holds))) };
            return Some([true, false].map(case).into());
        }
        let case = |array: ArrayId| {
            let (number, mut stmt) = (values.int(Type::I32, array.0.into()), stmt.clone());
            walk_mut(std::slice::from_mut(&mut stmt), &mut |inner| {
                if let Some(access) = inner.access_mut().filter(|access| access.chosen_by == Some(chosen)) {
                    (access.array, access.chosen_by) = (array, None);
                }
            });
            Case { cond: values.compare(Cmp::Eq, chosen, number), stmt, binding: complete.then_some((chosen, number)) }
        };
        Some(arrays.into_iter().map(case).collect()).filter(|cases: &Vec<Case>| !cases.is_empty())
    }

    /// Adds the values of `value + shift` to `found`, and says whether those are all.
    fn possible(&self, value: Value, shift: i64, found: &mut BTreeSet<i64>, seen: &mut BTreeSet<(Value, i64)>) -> bool {
        let values = &self.kernel.values;
        if !seen.insert((value, shift)) {
            return true;
        }
        let (sources, shift) = match *values.op(value) {
            Op::Const(_) => return values.int_of(value).map(|number| found.insert(number + shift)).is_some(),
            Op::Select(_, a, b) => (Some(vec![a, b]), Some(shift)),
            Op::Binary(BinOp::Add, a, b) => (Some(vec![a]), values.int_of(b).map(|amount| shift + amount)),
            _ => (self.sources.get(&value).cloned(), Some(shift)),
        };
        let shift = shift.filter(|shift| shift.unsigned_abs() <= self.kernel.arrays.len() as u64);
        sources
            .zip(shift)
            .is_some_and(|(sources, shift)| sources.into_iter().all(|source| self.possible(source, shift, found, seen)))
    }
}

fn first_test(values: &Values, chosen: Value) -> Option<Value> {
    match *values.op(chosen) {
        Op::Select(cond, ..) => Some(cond),
        Op::Binary(BinOp::Add, a, _) => first_test(values, a),
        _ => None,
    }
}

/// A chain of branches with a copy of `stmt` for each case, which defines the same results. The last needs no test.
fn switch(values: &mut Values, stmt: &Stmt, cases: &[Case]) -> Stmt {
    let span = stmt.span().unwrap_or_default();
    let mut rest: (Block, Vec<Value>) = (Vec::new(), Vec::new());
    for (at, case) in cases.iter().enumerate().rev() {
        let (mut copy, mut then) = (Rewriter::with(case.binding), Vec::new());
        copy.stmt(values, &case.stmt, &mut then);
        let results: Vec<Value> = stmt.results().into_iter().map(|result| copy.value(values, result)).collect();
        let (cond, otherwise, others) = match at + 1 == cases.len() {
            true if at > 0 => {
                rest = (then, results);
                continue;
            }
            // A single case still has to define the results.
            true => (
                values.bool(true),
                Vec::new(),
                results.iter().map(|&result| values.int(values.ty(result), 0)).collect(),
            ),
            false => (case.cond, rest.0, rest.1),
        };
        let merge = |((then, otherwise), own): ((Value, Value), Value)| Merge {
            then,
            otherwise,
            result: if at == 0 { own } else { values.leaf_like(own) },
        };
        let merges: Vec<Merge> = results.into_iter().zip(others).zip(stmt.results()).map(merge).collect();
        let results = merges.iter().map(|merge| merge.result).collect();
        rest = (vec![Stmt::If(If { cond, then, otherwise, merges, span })], results);
    }
    rest.0.swap_remove(0)
}

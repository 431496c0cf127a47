//! How scalars reach the functions and the host: as arguments, or through slots in the card's memory.

use super::{Design, Function, Lowering};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Kernel, Op, Span, Stmt, Storage, Type, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet, HashSet};

impl Lowering<'_> {
    pub(super) fn link(&mut self, host: &mut Block) {
        let on_host = self.design.kernel.values.leaves(host.iter().flat_map(Stmt::all_operands));
        let needs: Vec<BTreeSet<Value>> =
            self.design.functions.iter().map(|function| self.free_leaves(function)).collect();
        let mut slots: BTreeMap<Value, Access> = BTreeMap::new();
        let mut fetches = vec![Vec::new(); self.design.functions.len()];
        for (at, fetches) in fetches.iter_mut().enumerate() {
            let (span, body) = (self.design.functions[at].span, std::mem::take(&mut self.design.functions[at].body));
            let imported = needs[at].iter().filter(|leaf| !on_host.contains(leaf));
            let load = |&result: &Value| Some(Stmt::Load { result, access: slots.get(&result)?.clone() });
            let mut linked: Block = imported.filter_map(load).collect();
            let cells = self.design.functions[at]
                .pass
                .map_or(Vec::new(), |(stream, pass)| self.design.streams[stream].bodies(pass));
            let may_spin = cells.into_iter().chain([&body]).flatten().any(Stmt::has_uncounted_loop);
            (self.design.functions[at].may_spin, self.design.functions[at].heeds_faults) =
                (may_spin, may_spin || !linked.is_empty());
            let mut exported: Vec<Value> = body.iter().flat_map(Stmt::results).collect();
            exported.retain(|leaf| on_host.contains(leaf) || needs.iter().any(|needs| needs.contains(leaf)));
            linked.extend(body);
            for value in exported {
                let slot = self.workspace("slot", self.design.kernel.values.ty(value), 1, span);
                let access = Access::new(slot, vec![self.design.kernel.values.index(0)], span);
                linked.push(Stmt::Store { access: access.clone(), value });
                fetches.extend(on_host.contains(&value).then(|| Stmt::Load { result: value, access: access.clone() }));
                slots.insert(value, access);
            }
            self.design.functions[at].body = linked;
            self.place_declared(at);
            self.unroll_gathering(at);
            let (roots, inner) = self.design.uses(&self.design.functions[at]);
            self.design.functions[at].arguments = self.arguments(&self.design.functions[at], roots, &inner);
            self.design.functions[at].arrays = self.given_arrays(&self.design.functions[at]);
        }
        self.fetch_after_launches(host, &fetches);
    }

    fn arguments(&self, function: &Function, mut roots: Vec<Value>, inner: &BTreeSet<Value>) -> Vec<Value> {
        let (kernel, has_latitude) = (&self.design.kernel, self.plan.latitude.is_some());
        let streaming = function.pass.map(|(stream, pass)| (&self.design.streams[stream], pass));
        let mut arrays = Kernel::touched_by(&function.body);
        arrays.extend(function.copies.keys());
        arrays
            .extend(streaming.iter().flat_map(|(own, pass)| own.bodies(*pass)).flat_map(|own| Kernel::touched_by(own)));
        let extents = arrays.into_iter().flat_map(|array| kernel[array].shape.iter().chain(&kernel[array].view));
        roots.extend(kernel.values.leaves(extents.copied()).into_iter().filter(|_| has_latitude));
        let mut all = arguments(&kernel.values, roots, inner, has_latitude);
        all.extend(streaming.iter().flat_map(|(own, _)| own.measures.all()).filter(|&own| !self.is_constant(own)));
        all.into_iter().collect()
    }

    fn free_leaves(&self, function: &Function) -> BTreeSet<Value> {
        let (roots, inner) = self.design.uses(function);
        &self.design.kernel.values.leaves(roots) - &inner
    }

    fn given_arrays(&self, function: &Function) -> BTreeSet<ArrayId> {
        let mut arrays = Kernel::touched_by(&function.body);
        let mut blocks = vec![&function.body];
        if let Some((stream, pass)) = function.pass {
            arrays.extend(self.design.streams[stream].arrays(pass));
            blocks.extend(self.design.streams[stream].bodies(pass));
        }
        for block in blocks {
            walk(block, &mut |stmt| {
                if let Stmt::Declare(array) = stmt {
                    arrays.remove(array);
                }
            });
        }
        arrays.extend(function.copies.keys());
        arrays.retain(|&array| !matches!(self.design.kernel[array].storage, Storage::Table(_)));
        arrays
    }

    fn fetch_after_launches(&self, host: &mut Block, fetches: &[Block]) {
        for mut stmt in std::mem::take(host) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.fetch_after_launches(inner, fetches));
            let function = stmt.as_loop().and_then(|looped| self.design.launches.get(&looped.index)).copied();
            host.push(stmt);
            host.extend(function.into_iter().flat_map(|function| fetches[function].iter().cloned()));
        }
    }
}

impl Design {
    /// A function that would compute with `long double`, which a GPU lacks.
    pub fn long_double(&self) -> Option<Span> {
        let values = &self.kernel.values;
        let has_one = |function: &&Function| {
            let (roots, inner) = self.uses(function);
            let varying = values.cone(roots.clone()).into_iter().filter(|&value| values.depends_on(value, &inner));
            let mut held =
                varying.flat_map(|value| values.op(value).operands().into_iter().chain([value])).chain(roots);
            held.any(|value| values.ty(value) == Type::LongDouble)
        };
        self.functions.iter().find(has_one).map(|function| function.span)
    }

    /// The values that `function` uses, and the leaves that it defines.
    fn uses(&self, function: &Function) -> (Vec<Value>, BTreeSet<Value>) {
        let (mut roots, mut blocks) = (vec![function.blocks], vec![&function.body]);
        let mut inner = BTreeSet::from([self.block_number, self.block_count, self.thread_number]);
        if let Some((stream, pass)) = function.pass {
            roots.extend(self.streams[stream].roots(pass));
            inner.extend(self.streams[stream].cell_leaves());
            blocks.extend(self.streams[stream].bodies(pass));
        }
        for block in blocks {
            walk(block, &mut |stmt| {
                roots.extend(stmt.operands());
                inner.extend(stmt.defines());
                let waving = stmt.as_loop().and_then(|looped| self.waves.get(&looped.index));
                roots.extend(
                    waving.iter().flat_map(|own| [&own.rows, &own.columns]).flat_map(|own| [own.start, own.end]),
                );
            });
        }
        (roots, inner)
    }
}

/// The leaves behind `roots` that are not `inner`. Whatever floats do with those alone is done once, by the host;
/// and where the sizes `are_open`, so is what divides or clamps them.
fn arguments(values: &Values, roots: Vec<Value>, inner: &BTreeSet<Value>, are_open: bool) -> BTreeSet<Value> {
    let (mut varying, mut of_floats) = (HashSet::new(), HashSet::new());
    for value in values.cone(roots.iter().copied()) {
        let operands = values.op(value).operands();
        if inner.contains(&value) || operands.iter().any(|operand| varying.contains(operand)) {
            varying.insert(value);
        }
        if values.ty(value).is_float() || operands.iter().any(|operand| of_floats.contains(operand)) {
            of_floats.insert(value);
        }
    }
    let (mut found, mut seen, mut pending) = (BTreeSet::new(), HashSet::new(), roots);
    while let Some(value) = pending.pop() {
        let op = values.op(value);
        if !seen.insert(value) || matches!(op, Op::Const(_)) {
            continue;
        }
        let is_costly = are_open && matches!(op, Op::Binary(BinOp::Div | BinOp::Rem | BinOp::Min | BinOp::Max, ..));
        if !varying.contains(&value) && (*op == Op::Leaf || of_floats.contains(&value) || is_costly) {
            found.insert(value);
        } else {
            pending.extend(op.operands());
        }
    }
    found
}

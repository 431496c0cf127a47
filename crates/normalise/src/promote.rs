//! Turns a cell of memory into a variable: one that a loop keeps updating (`*sum += x`), and each cell of a small
//! local array that is only subscripted by constants.

use crate::edit::{Reliance, Replacements, accesses, ranges, rebuild};
use loopmill_affine::{Frame, Gaps, Poly, Sizes, System, walk_scoped};
use loopmill_ir::{Access, Array, ArrayId, Block, Carried, Kernel, Loop, Merge, Stmt, Storage, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};

const MOST_CELLS: usize = 64;

/// For the single integers that live in memory, being global or passed by address: they may be counters of loops.
pub fn integers(kernel: &mut Kernel, _: &mut Sizes) -> bool {
    let all = accesses(&kernel.body);
    let is_variable = |array: &ArrayId| {
        let (own, values) = (&kernel[*array], &kernel.values);
        let is_plain = |&(access, _): &(&Access, bool)| match access.chosen_by {
            Some(_) => kernel[access.array].element != own.element,
            None => access.array != *array || values.int_of(access.subscripts[0]) == Some(0),
        };
        let has = |store| all.iter().any(|&(access, is_store)| access.array == *array && is_store == store);
        own.shape.is_empty() && own.element.is_int() && has(true) && has(false) && all.iter().all(is_plain)
    };
    let variables: BTreeSet<ArrayId> = kernel.array_ids().filter(is_variable).collect();
    let zero = kernel.values.index(0);
    let (values, arrays) = (&mut kernel.values, &kernel.arrays);
    let mut pass = Promote::new(values, arrays);
    pass.locals(&mut kernel.body, &mut |_, cell| variables.contains(&cell.array));
    for &array in variables.iter().filter(|array| arrays[array.0 as usize].storage == Storage::Argument) {
        let cell = Access::new(array, vec![zero], arrays[array.0 as usize].span);
        let before = pass.leaf(&cell);
        // One that no loop changes has nothing to gain, and that includes one that was promoted before.
        let mut in_loop = false;
        walk(&kernel.body, &mut |stmt| {
            in_loop |= stmt.as_loop().is_some_and(|looped| Kernel::written_by(&looped.body).contains(&array));
        });
        if in_loop {
            let value = pass.thread(&mut kernel.body, &cell, before);
            kernel.body.insert(0, Stmt::Load { result: before, access: cell.clone() });
            kernel.body.push(Stmt::Store { access: cell, value });
        }
    }
    let Promote { replacements, changed, .. } = pass;
    replacements.apply(&mut kernel.values, &mut kernel.body) | changed
}

pub fn cells(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let mut ranges = ranges(kernel, sizes);
    let size = |array| kernel.view_extents(array, &sizes.known).zip(kernel.length(array, &sizes.known));
    let extents: BTreeMap<ArrayId, (Vec<i64>, i64)> =
        kernel.array_ids().filter_map(|array| Some((array, size(array)?))).collect();
    let free_limits = |array| {
        let view = kernel[array].view.iter().map(|&extent| Poly::of(&kernel.values, extent));
        Some((array, (view.collect::<Vec<_>>(), sizes.length(kernel, array)?)))
    };
    let free_limits: BTreeMap<_, _> = kernel.array_ids().filter(|_| sizes.is_free()).filter_map(free_limits).collect();
    let mut relied_on = Reliance::default();
    // The cell is read and written even if the loop never runs, so it must exist.
    let mut exists = |values: &Values, cell: &Access, scope: &[Frame]| {
        let Some((extents, length)) = extents.get(&cell.array).filter(|own| own.0.len() == cell.subscripts.len())
        else {
            return false;
        };
        if let Some((view, length)) = free_limits.get(&cell.array) {
            let subscripts: Vec<Poly> = cell.subscripts.iter().map(|&at| Poly::of(values, at)).collect();
            let inner = subscripts[1..].iter().zip(view);
            let offset =
                inner.clone().fold(subscripts[0].clone(), |outer, (at, extent)| outer * extent.clone() + at.clone());
            let limits = inner.chain([(&offset, length)]);
            return relied_on.takes(limits.map(|(at, extent)| sizes.indexing(values, scope, at, extent)).collect());
        }
        relied_on.roots.extend(&cell.subscripts);
        let mut proves = |subscript: &Poly, extent: i64| {
            relied_on.roots.extend(scope.iter().flat_map(Frame::operands));
            System::within(values, &sizes.known, scope).proves_index(subscript, &extent.into())
        };
        let mut axes = cell.subscripts.iter().copied().zip(extents.iter().copied());
        let offset =
            axes.clone().fold(Poly::default(), |offset, (at, extent)| offset * extent.into() + Poly::of(values, at));
        // The last row of a flat array may be short.
        let is_full = extents.iter().copied().fold(1, i64::saturating_mul) == *length;
        axes.all(|(at, extent)| ranges.of(values, at).indexes(extent) || proves(&Poly::of(values, at), extent))
            && (is_full || proves(&offset, *length))
    };
    let mut existing = BTreeSet::new();
    walk_scoped(&kernel.body, &[], &mut |stmt, scope| {
        let Stmt::Loop(looped) = stmt else { return };
        let cells = steady_cells(&kernel.values, looped).into_iter().filter(|cell| exists(&kernel.values, cell, scope));
        existing.extend(cells.map(|cell| (looped.index, cell.array, cell.subscripts)));
    });
    let mut pass = Promote::new(&mut kernel.values, &kernel.arrays);
    pass.locals(&mut kernel.body, &mut |values, cell| exists(values, cell, &[]));
    rebuild(&mut kernel.body, 0, &mut |stmt, _, out| {
        // A load that is about to be replaced may stand for something that changes in the loop.
        let settled = !pass.replacements.any_of(
            &pass.values.leaves(accesses(std::slice::from_ref(&stmt)).iter().flat_map(|(a, _)| a.subscripts.clone())),
        );
        let cells = stmt.as_loop().filter(|_| settled).map_or(Vec::new(), |looped| {
            let mut cells = steady_cells(pass.values, looped);
            cells.retain(|cell| existing.contains(&(looped.index, cell.array, cell.subscripts.clone())));
            cells
        });
        let (mut block, mut stores) = (vec![stmt], Vec::new());
        for cell in cells {
            let before = pass.leaf(&cell);
            out.push(Stmt::Load { result: before, access: cell.clone() });
            stores.push(Stmt::Store { value: pass.thread(&mut block, &cell, before), access: cell });
        }
        out.extend(block.into_iter().chain(stores));
    });
    let Promote { replacements, changed, .. } = pass;
    relied_on.record(&kernel.values, &kernel.body, sizes);
    replacements.apply(&mut kernel.values, &mut kernel.body) | changed
}

/// The cells that `looped` stores to in every trip alike, and reaches by no other subscripts.
fn steady_cells(values: &Values, looped: &Loop) -> Vec<Access> {
    let (inner, all) = (looped.inner_leaves(), accesses(&looped.body));
    let mut declared = BTreeSet::new();
    walk(&looped.body, &mut |stmt| {
        if let Stmt::Declare(array) = stmt {
            declared.insert(*array);
        }
    });
    let (mut cells, mut gaps) = (Vec::<Access>::new(), Gaps::default());
    for &(cell, _) in all.iter().filter(|(access, is_store)| *is_store && !declared.contains(&access.array)) {
        let mut others = all.iter().filter(|(other, _)| other.array == cell.array);
        if values.leaves(cell.subscripts.iter().copied()).is_disjoint(&inner)
            && !cells.iter().any(|known| is_cell(values, &mut gaps, cell, known))
            && others.all(|(other, _)| gaps.coincide(values, &other.subscripts, &cell.subscripts).is_some())
            && cells.len() < MOST_CELLS
        {
            cells.push(cell.clone());
        }
    }
    cells
}

fn is_cell(values: &Values, gaps: &mut Gaps, access: &Access, cell: &Access) -> bool {
    access.array == cell.array && gaps.coincide(values, &access.subscripts, &cell.subscripts) == Some(true)
}

struct Promote<'a> {
    values: &'a mut Values,
    arrays: &'a [Array],
    replacements: Replacements,
    gaps: Gaps,
    changed: bool,
}

impl<'a> Promote<'a> {
    fn new(values: &'a mut Values, arrays: &'a [Array]) -> Self {
        Self { values, arrays, replacements: Replacements::default(), gaps: Gaps::default(), changed: false }
    }

    fn leaf(&mut self, cell: &Access) -> Value {
        let array = &self.arrays[cell.array.0 as usize];
        self.values.leaf(array.element, &array.name)
    }

    fn locals(&mut self, block: &mut Block, exists: &mut impl FnMut(&Values, &Access) -> bool) {
        let declared =
            block.iter().filter_map(|stmt| if let Stmt::Declare(array) = stmt { Some(*array) } else { None });
        for array in declared.collect::<Vec<_>>() {
            let own = accesses(block).into_iter().filter(|(access, _)| access.array == array);
            let cells: BTreeMap<Vec<Value>, Access> =
                own.map(|(access, _)| (access.subscripts.clone(), access.clone())).collect();
            let constant = cells.keys().flatten().all(|&subscript| self.values.int_of(subscript).is_some());
            if constant && cells.len() <= MOST_CELLS && cells.values().all(|cell| exists(self.values, cell)) {
                let undefined = self.values.int(self.arrays[array.0 as usize].element, 0);
                cells.values().for_each(|cell| _ = self.thread(block, cell, undefined));
            }
        }
        block.iter_mut().flat_map(Stmt::blocks_mut).for_each(|inner| self.locals(inner, exists));
    }

    /// Removes the accesses to `cell` from `block`, given its content before. Gives its content after.
    fn thread(&mut self, block: &mut Block, cell: &Access, mut content: Value) -> Value {
        self.changed = true;
        block.retain_mut(|stmt| {
            let own: Vec<bool> = (accesses(std::slice::from_ref(stmt)).into_iter())
                .filter(|(access, _)| is_cell(self.values, &mut self.gaps, access, cell))
                .map(|(_, is_store)| is_store)
                .collect();
            match stmt {
                _ if own.is_empty() => {}
                Stmt::Load { result, .. } => self.replacements.replace(*result, content),
                Stmt::Store { value, .. } => content = *value,
                _ if !own.contains(&true) => {
                    stmt.blocks_mut().into_iter().for_each(|inner| _ = self.thread(inner, cell, content))
                }
                Stmt::If(branch) => {
                    let (then, otherwise) = (
                        self.thread(&mut branch.then, cell, content),
                        self.thread(&mut branch.otherwise, cell, content),
                    );
                    content = self.leaf(cell);
                    branch.merges.push(Merge { then, otherwise, result: content });
                }
                Stmt::Loop(looped) => {
                    let (current, result) = (self.leaf(cell), self.leaf(cell));
                    let next = self.thread(&mut looped.body, cell, current);
                    looped.carried.push(Carried { initial: content, current, next, result });
                    content = result;
                }
                Stmt::Declare(_) | Stmt::Require(_) => {}
            }
            own.is_empty() || stmt.access().is_none()
        });
        content
    }
}

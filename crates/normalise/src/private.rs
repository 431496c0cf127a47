//! Gives each trip of a loop a scratch array of its own, where the C declares one outside the loop but every trip
//! writes what it then reads. The trips no longer meet there.

use crate::edit::accesses;
use loopmill_affine::{Conditions, Formula, Frame, Linear, Poly, Sizes, System};
use loopmill_ir::{Access, Array, ArrayId, Block, Kernel, Loop, Stmt, Storage, Value, Values, walk, walk_mut};
use std::collections::BTreeSet;

/// Further writes are not remembered, which bounds the time of a proof.
const MOST_REGIONS: usize = 64;

pub fn sink(kernel: &mut Kernel, sizes: &mut Sizes) -> bool {
    let mut body = std::mem::take(&mut kernel.body);
    let before = kernel.arrays.len();
    Sinker { kernel, sizes }.declarations(&mut body, &[]);
    kernel.body = body;
    kernel.arrays.len() > before
}

/// For each axis, the first subscript and the one past the last.
type Region = Vec<(Poly, Poly)>;

struct Sinker<'a> {
    kernel: &'a mut Kernel,
    sizes: &'a mut Sizes,
}

impl Sinker<'_> {
    fn declarations(&mut self, block: &mut Block, scope: &[Frame]) {
        for at in 0..block.len() {
            if let Stmt::Declare(array) = block[at] {
                self.sink(array, &mut block[at + 1..], scope);
            }
            for (frames, inner) in Frame::of_blocks(&block[at]).into_iter().zip(block[at].blocks_mut()) {
                self.declarations(inner, &[scope, &frames].concat());
            }
        }
    }

    /// Nothing needs the content that `block` leaves in `array`.
    fn sink(&mut self, array: ArrayId, block: &mut [Stmt], scope: &[Frame]) {
        for at in 0..block.len() {
            let (stmt, later) = block[at..].split_first_mut().expect("`at` lies in the block");
            if !holds_candidate(self.kernel, stmt, array) || !self.feeds_itself(array, later, scope) {
                continue;
            }
            let is_candidate = stmt.as_loop().is_some_and(|looped| is_candidate(self.kernel, looped, array));
            let is_loop = stmt.as_loop().is_some();
            for (frames, inner) in Frame::of_blocks(stmt).into_iter().zip(stmt.blocks_mut()) {
                let scope = [scope, &frames].concat();
                if is_loop && !self.feeds_itself(array, inner, &scope) {
                    continue;
                }
                if is_candidate { self.give_own(array, inner) } else { self.sink(array, inner, &scope) }
            }
        }
    }

    fn give_own(&mut self, array: ArrayId, body: &mut Block) {
        let own = self.kernel.add_array(Array::clone(&self.kernel[array]));
        walk_mut(body, &mut |stmt| {
            stmt.access_mut().into_iter().filter(|access| access.array == array).for_each(|access| access.array = own);
        });
        body.insert(0, Stmt::Declare(own));
    }

    /// Whether `block` reads only those elements of `array` that it has written.
    fn feeds_itself(&mut self, array: ArrayId, block: &[Stmt], scope: &[Frame]) -> bool {
        let Some(extents) = self.sizes.extents(self.kernel, array) else { return false };
        let values = &self.kernel.values;
        let (relied_on, conditions) = Default::default();
        let mut cover = Cover { values, sizes: self.sizes, array, extents, relied_on, conditions };
        let feeds_itself = cover.block(block, scope, Vec::new());
        if feeds_itself {
            let Cover { relied_on, conditions, .. } = cover;
            self.sizes.rely(values, relied_on.into_iter().chain(self.kernel[array].shape.iter().copied()), conditions);
        }
        feeds_itself
    }
}

/// Whether `looped` writes `array`, and might have independent trips if it had that and other scratch to itself.
fn is_candidate(kernel: &Kernel, looped: &Loop, array: ArrayId) -> bool {
    let mut stores = accesses(&looped.body);
    stores.retain(|&(_, is_store)| is_store);
    let moves = |access: &Access| kernel.values.leaves(access.subscripts.iter().copied()).contains(&looped.index);
    let fills_in_place = stores.iter().any(|(access, _)| access.array == array && !moves(access));
    let gives_results = !looped.carried.is_empty() || stores.iter().any(|(access, _)| moves(access));
    let apart = stores.iter().all(|(access, _)| moves(access) || kernel[access.array].storage == Storage::Local);
    looped.bound().is_some() && fills_in_place && gives_results && apart
}

fn holds_candidate(kernel: &Kernel, stmt: &Stmt, array: ArrayId) -> bool {
    let mut found = false;
    walk(std::slice::from_ref(stmt), &mut |stmt| {
        found = found || stmt.as_loop().is_some_and(|looped| is_candidate(kernel, looped, array));
    });
    found
}

/// Follows which elements of one array are sure to have been written.
struct Cover<'a> {
    values: &'a Values,
    sizes: &'a Sizes,
    array: ArrayId,
    extents: Vec<Poly>,
    relied_on: Vec<Value>,
    conditions: Conditions,
}

impl Cover<'_> {
    /// Whether each read of `block` lies in what it wrote before, or in `written`.
    fn block(&mut self, block: &[Stmt], scope: &[Frame], mut written: Vec<Region>) -> bool {
        let array = self.array;
        for stmt in block.iter().filter(|stmt| Kernel::touched_by(std::slice::from_ref(stmt)).contains(&array)) {
            if let Stmt::Load { access, .. } = stmt
                && !self.is_covered(access, scope, &written)
            {
                return false;
            }
            let earlier_trips = stmt.as_loop().map_or(Vec::new(), |looped| self.swept(looped, looped.index));
            for (frames, inner) in Frame::of_blocks(stmt).into_iter().zip(stmt.blocks()) {
                if !self.block(inner, &[scope, &frames].concat(), [&written[..], &earlier_trips].concat()) {
                    return false;
                }
            }
            written.extend(self.writes(std::slice::from_ref(stmt)));
            written.truncate(MOST_REGIONS);
        }
        true
    }

    fn is_covered(&mut self, access: &Access, scope: &[Frame], written: &[Region]) -> bool {
        if access.subscripts.len() != self.extents.len() {
            return false;
        }
        let mut system = System::within(self.values, self.sizes.for_proofs(), scope);
        let place: Vec<Linear> = access.subscripts.iter().map(|&subscript| system.term(subscript)).collect();
        // A read outside the array ends the run.
        for (at, extent) in place.iter().zip(&self.extents) {
            let extent = system.poly(extent);
            system.assume(at.inside(&Linear::constant(0), &extent));
        }
        let mut outside = |region: &Region| {
            let axes = place.iter().zip(region);
            Formula::Any(axes.map(|(at, (lo, hi))| at.outside(&system.poly(lo), &system.poly(hi))).collect())
        };
        let missed = Formula::All(written.iter().map(&mut outside).collect());
        let ends = written.iter().flatten().flat_map(|(lo, hi)| lo.atoms().chain(hi.atoms()));
        self.relied_on.extend(ends.chain(scope.iter().flat_map(Frame::operands)).chain(access.subscripts.clone()));
        let proof = self.sizes.denying(&system, &missed);
        proof.map(|own| self.conditions = std::mem::take(&mut self.conditions).and(own)).is_some()
    }

    /// What `block` is sure to write.
    fn writes(&self, block: &[Stmt]) -> Vec<Region> {
        let regions = |stmt: &Stmt| match stmt {
            Stmt::Store { access, .. }
                if access.array == self.array && access.subscripts.len() == self.extents.len() =>
            {
                let places = access.subscripts.iter().map(|&subscript| Poly::of(self.values, subscript));
                vec![places.map(|at| (at.clone(), at + 1.into())).collect()]
            }
            Stmt::If(branch) => {
                let otherwise = self.writes(&branch.otherwise);
                self.writes(&branch.then).into_iter().filter(|region| otherwise.contains(region)).collect()
            }
            Stmt::Loop(looped) => looped.bound().map_or(Vec::new(), |bound| self.swept(looped, bound)),
            _ => Vec::new(),
        };
        block.iter().flat_map(regions).take(MOST_REGIONS).collect()
    }

    /// What the trips of `looped` before `end` are sure to write: those regions that step along one axis.
    fn swept(&self, looped: &Loop, end: Value) -> Vec<Region> {
        let inner: BTreeSet<Value> = looped.inner_leaves();
        let is_steady = |poly: &Poly| self.values.leaves(poly.atoms()).is_disjoint(&inner);
        let (start, end) = (Poly::of(self.values, looped.start), Poly::of(self.values, end));
        let sweep = |mut region: Region| {
            let mut moving = region.iter_mut().filter(|(lo, hi)| !is_steady(lo) || !is_steady(hi));
            let (Some((lo, hi)), None) = (moving.next(), moving.next()) else { return None };
            let (step, rest) = lo.linear_in(self.values, looped.index).filter(|(_, rest)| is_steady(rest))?;
            (*lo, *hi) = match (step.as_constant()?, (hi.clone() - lo.clone()).as_constant()?) {
                (1, 1) => (rest.clone() + start.clone(), rest + end.clone()),
                (-1, 1) => (rest.clone() - end.clone() + 1.into(), rest - start.clone() + 1.into()),
                _ => return None,
            };
            Some(region)
        };
        self.writes(&looped.body).into_iter().filter_map(sweep).collect()
    }
}

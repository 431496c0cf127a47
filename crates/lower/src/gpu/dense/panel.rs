//! The steps of one panel. The corner lies in a block's shared memory, with a thread for each element. Each row or
//! column beside it lies in the registers of one thread.

use super::super::{Barrier, Lowering};
use super::{all, guarded, index, keeps, length, lies_in, unit};
use crate::build::when;
use crate::dense::{Region, over};
use loopmill_affine::Poly;
use loopmill_analysis::dense::{COLUMN, Dense, Limit, ROW, STEP, Statement};
use loopmill_ir::{Access, ArrayId, BinOp, Block, Cmp, If, Kernel, Rewriter, Stmt, Value, Values};
use loopmill_plan::gpu::{Over, Spread, WARP};

const LINE_THREADS: u32 = 2 * WARP;

/// A written array, two of whose subscripts are always one of the axes plus their own constant.
struct Plane {
    /// Any of its accesses, for the other subscripts.
    like: Access,
    /// The position of each of the two, its constant, and the array's extent there.
    moving: [(usize, i64, Value); 2],
}

impl Plane {
    /// Which of the two subscripts of `access` follow `axis`.
    fn following(&self, values: &Values, access: &Access, axis: Value) -> [bool; 2] {
        self.moving.map(|(at, ..)| values.leaves([access.subscripts[at]]).contains(&axis))
    }

    /// The coordinate behind one of them.
    fn coordinate(&self, values: &Values, access: &Access, which: usize) -> Poly {
        Poly::of(values, access.subscripts[self.moving[which].0]) - self.moving[which].1.into()
    }

    /// The element at these coordinates, and whether the array has it.
    fn element(&self, values: &mut Values, coordinates: [Value; 2]) -> (Access, Value) {
        let (mut access, mut exists) = (self.like.clone(), Vec::new());
        for ((at, shift, extent), coordinate) in self.moving.into_iter().zip(coordinates) {
            access.subscripts[at] = values.binary_int(BinOp::Add, coordinate, shift);
            let place = unit(values, access.subscripts[at]);
            let zero = values.index(0);
            exists.push(lies_in(values, place, (zero, extent)));
        }
        (access, all(values, exists))
    }
}

impl Lowering<'_> {
    fn planes(&mut self, dense: &Dense, statements: &[&Statement]) -> Vec<Plane> {
        let body: Block = statements.iter().flat_map(|own| own.body.clone()).collect();
        let whole: Vec<_> = Kernel::written_by(&body)
            .into_iter()
            .filter_map(|array| Some((array, self.whole_extents(array)?)))
            .collect();
        let values = &self.design.kernel.values;
        // A constant beside one axis, or else the whole subscript.
        let form = |subscript: Value| {
            let leaves = values.leaves([subscript]);
            let Some(&axis) = dense.axes.iter().find(|axis| leaves.contains(axis)) else { return Some(Err(subscript)) };
            (Poly::of(values, subscript) - Poly::atom(axis)).as_constant().map(Ok)
        };
        let plane = |(array, extents): (ArrayId, Vec<Value>)| {
            let mut accesses = body.iter().filter_map(Stmt::access).filter(|own| own.array == array);
            let forms = |access: &Access| access.subscripts.iter().map(|&own| form(own)).collect::<Option<Vec<_>>>();
            let like = accesses.next()?.clone();
            let first = forms(&like).filter(|first| first.len() == extents.len())?;
            let moving = first.iter().enumerate().filter_map(|(at, own)| Some((at, own.ok()?, *extents.get(at)?)));
            let moving = moving.collect::<Vec<_>>().try_into().ok()?;
            accesses.all(|own| forms(own).as_ref() == Some(&first)).then_some(Plane { like, moving })
        };
        whole.into_iter().filter_map(plane).collect()
    }

    pub(super) fn corner(&mut self, dense: &Dense, region: Region, width: i64, host: &mut Block) {
        let (statements, span, lo): (Vec<_>, _, _) = (dense.statements.iter().collect(), dense.span, region[STEP].0);
        let planes = self.planes(dense, &statements).into_iter().map(|plane| {
            let element = self.design.kernel[plane.like.array].element;
            (self.workspace("corner", element, width * (width + 1), span), plane)
        });
        let planes: Vec<_> = planes.collect();
        let (thread, values) = (self.design.thread_number, &mut self.design.kernel.values);
        let [row, column] = [BinOp::Div, BinOp::Rem].map(|op| {
            let offset = values.binary_int(op, thread, width);
            values.binary(BinOp::Add, lo, offset)
        });
        let place = |values: &mut Values, (window, plane): &(ArrayId, Plane), access: &Access| {
            let [down, across] = [0, 1].map(|which| plane.coordinate(values, access, which) - Poly::of(values, lo));
            Access::new(*window, vec![(down * (width + 1).into() + across).value(values)], span)
        };
        let (mut body, mut stores, mut steps, step) = (Vec::new(), Vec::new(), Vec::new(), index(values, "step"));
        for own in &planes {
            let (element, exists) = own.1.element(values, [row, column]);
            let (kept, ty) = (place(values, own, &element), self.analysis.kernel[element.array].element);
            body.extend([Stmt::Declare(own.0), when(exists, copy(values.leaf(ty, ""), &element, &kept), span)]);
            stores.push(when(exists, copy(values.leaf(ty, ""), &kept, &element), span));
        }
        body.push(self.barrier(Barrier::Block, span));
        for statement in statements {
            let (values, point) = (&mut self.design.kernel.values, [row, column, step]);
            let mut own = Rewriter::with(dense.axes.into_iter().zip(point)).block(values, &statement.body);
            for access in own.iter_mut().filter_map(Stmt::access_mut) {
                if let Some(plane) = planes.iter().find(|own| own.1.like.array == access.array) {
                    *access = place(values, plane, access);
                }
            }
            steps.extend([guarded(values, dense, statement, point, own), self.barrier(Barrier::Block, span)]);
        }
        body.extend([over(step, region[STEP], steps, span)].into_iter().chain(stores));
        let values = &mut self.design.kernel.values;
        let once = (index(values, "corner"), values.index(1));
        self.launch_each(once, body, Spread::of(Over::Tiles, (width * width) as u32), dense, host);
    }

    /// One launch, with a thread for each line of each panel along its free axis.
    pub(super) fn panels(&mut self, dense: &Dense, panels: &[(usize, Region)], width: i64, host: &mut Block) {
        let values = &mut self.design.kernel.values;
        let (line, mut count, mut body) = (index(values, "line"), values.index(0), Vec::new());
        for &(free, region) in panels {
            let values = &mut self.design.kernel.values;
            let (own, lines) = (values.binary(BinOp::Sub, line, count), length(values, region[free]));
            let conds = [values.compare(Cmp::Le, count, line), values.compare(Cmp::Lt, own, lines)];
            let (cond, at) = (all(values, conds), values.binary(BinOp::Add, region[free].0, own));
            count = values.binary(BinOp::Add, count, lines);
            body.push(when(cond, self.line(dense, Line { free, at, lo: region[STEP].0, width }), dense.span));
        }
        let spread = Spread { most_blocks: 1 << 30, ..Spread::of(Over::Grid, LINE_THREADS) };
        self.launch_each((line, count), body, spread, dense, host);
    }

    fn line(&mut self, dense: &Dense, line: Line) -> Block {
        let is_beyond = dense.pivoted[line.free];
        let mut statements: Vec<_> = dense.statements.iter().collect();
        statements.retain(|own| !(is_beyond && own.limits.iter().any(|limit| line.decides(limit) == Some(false))));
        if statements.is_empty() {
            return Vec::new();
        }
        let (planes, values) = (self.planes(dense, &statements), &self.design.kernel.values);
        // Which subscript follows the line. Accesses without it are to the corner.
        let held = planes.into_iter().filter_map(|plane| {
            let accesses = statements.iter().flat_map(|own| &own.body).filter_map(Stmt::access);
            let mut forms: Vec<[bool; 2]> = accesses
                .filter(|own| own.array == plane.like.array)
                .map(|own| plane.following(values, own, dense.axes[line.free]))
                .collect();
            forms.retain(|form| !is_beyond || form.contains(&true));
            let along =
                (0..2).find(|&which| !forms.is_empty() && forms.iter().all(|form| form[which] && !form[1 - which]))?;
            Some((plane, along))
        });
        let held: Vec<(Plane, usize)> = held.collect();
        let [(then, cond), (otherwise, _)] =
            [true, false].map(|is_whole| self.steps(dense, &statements, &held, line, is_whole));
        vec![Stmt::If(If { cond, then, otherwise, merges: Vec::new(), span: dense.span })]
    }

    /// A line that `is_whole` needs few tests, and is unrolled so that it can lie in registers. Also tells if it is.
    fn steps(
        &mut self,
        dense: &Dense,
        statements: &[&Statement],
        held: &[(Plane, usize)],
        line: Line,
        is_whole: bool,
    ) -> (Block, Value) {
        let (Line { free, at, lo, width }, span) = (line, dense.span);
        let types: Vec<_> = held.iter().map(|own| self.design.kernel[own.0.like.array].element).collect();
        let arrays: Vec<ArrayId> = types.iter().map(|&ty| self.workspace("line", ty, width, span)).collect();
        let values = &mut self.design.kernel.values;
        let (range, here) = ((lo, values.binary_int(BinOp::Add, lo, width)), unit(values, at));
        let ranges = statements
            .iter()
            .flat_map(|own| (0..3).map(|axis| (if axis == free { here } else { range }, own.bounds[axis])));
        let mut conds: Vec<Value> = ranges.map(|(range, hull)| lies_in(values, range, hull)).collect();
        let each = |values: &mut Values, make: &mut dyn FnMut(&mut Values, Value) -> Block| match is_whole {
            true => (0..width)
                .flat_map(|offset| {
                    let own = (Poly::of(values, lo) + offset.into()).value(values);
                    make(values, own)
                })
                .collect(),
            false => {
                let own = index(values, "own");
                vec![over(own, range, make(values, own), span)]
            }
        };
        let (mut body, mut stores): (Block, Block) = (arrays.iter().copied().map(Stmt::Declare).collect(), Vec::new());
        for (((plane, along), &array), &ty) in held.iter().zip(&arrays).zip(&types) {
            for (block, loads) in [(&mut body, true), (&mut stores, false)] {
                block.extend(each(values, &mut |values, own| {
                    let (element, exists) = plane.element(values, if *along == 0 { [at, own] } else { [own, at] });
                    let kept =
                        Access::new(array, vec![(Poly::of(values, own) - Poly::of(values, lo)).value(values)], span);
                    let leaf = values.leaf(ty, "");
                    let moved = if loads { copy(leaf, &element, &kept) } else { copy(leaf, &kept, &element) };
                    if is_whole { moved } else { vec![when(exists, moved, span)] }
                }));
            }
            let last = values.binary_int(BinOp::Add, lo, width - 1);
            conds
                .extend([lo, last].map(|own| plane.element(values, if *along == 0 { [at, own] } else { [own, at] }).1));
        }
        let run = |values: &mut Values, statement: &Statement, step: Value, own: Value| {
            let point = if free == ROW { [at, own, step] } else { [own, at, step] };
            let open = statement.limits.iter().filter(|limit| !dense.pivoted[free] || line.decides(limit).is_none());
            let cond = keeps(values, open, point);
            if values.int_of(cond) == Some(0) {
                return Vec::new();
            }
            let mut body = Rewriter::with(dense.axes.into_iter().zip(point)).block(values, &statement.body);
            for (access, written) in
                body.iter_mut().filter_map(Stmt::access_mut).zip(statement.body.iter().filter_map(Stmt::access))
            {
                if let Some(((plane, along), &array)) =
                    held.iter().zip(&arrays).find(|own| own.0.0.like.array == access.array)
                    && plane.following(values, written, dense.axes[free])[*along]
                {
                    let place = plane.coordinate(values, access, 1 - along) - Poly::of(values, lo);
                    *access = Access::new(array, vec![place.value(values)], span);
                }
            }
            match values.int_of(cond) {
                _ if !is_whole => vec![guarded(values, dense, statement, point, body)],
                Some(_) => body,
                None => vec![when(cond, body, span)],
            }
        };
        body.extend(each(values, &mut |values, step| {
            statements
                .iter()
                .flat_map(|statement| each(values, &mut |values, own| run(values, statement, step, own)))
                .collect()
        }));
        body.extend(stores);
        (body, all(values, conds))
    }
}

/// One row or column of a panel.
#[derive(Clone, Copy)]
struct Line {
    free: usize,
    /// Its coordinate along that axis,
    at: Value,
    /// and its first along the other two.
    lo: Value,
    width: i64,
}

impl Line {
    /// Whether `limit` holds, if that follows from the line's lying beyond the panel.
    fn decides(&self, limit: &Limit) -> Option<bool> {
        let others = [ROW + COLUMN - self.free, STEP].map(|axis| limit.signs[axis]);
        match limit.signs[self.free] {
            _ if limit.moving.is_some() => None,
            sign if !others.contains(&0) || !others.contains(&-sign) => None,
            1 if limit.constant >= -1 => Some(true),
            -1 if limit.constant <= 0 => Some(false),
            _ => None,
        }
    }
}

fn copy(result: Value, from: &Access, to: &Access) -> Block {
    vec![Stmt::Load { result, access: from.clone() }, Stmt::Store { access: to.clone(), value: result }]
}

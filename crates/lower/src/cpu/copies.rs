//! Lends the rim of a chain's home array to its scratch array, so that the two can take turns.

use super::{Lowering, Schedule};
use loopmill_affine::Poly;
use loopmill_analysis::Chain;
use loopmill_ir::{Access, Block, Span, Stmt, Value};
use loopmill_plan::cpu::{CopyBack, Region};

impl Lowering<'_> {
    /// What runs before the chain, and what restores the scratch array after it.
    pub(super) fn lend_rim(&mut self, chain: &Chain, copy: &CopyBack) -> (Block, Block) {
        let (scratch, home, span) = (chain.fields[copy.scratch].array, chain.fields[copy.home].array, chain.span);
        let element = self.kernel[scratch].element;
        let (mut before, mut after) = (Vec::new(), Vec::new());
        self.rely(copy.conditions.clone());
        for face in faces(copy) {
            let cells = face.iter().fold(Poly::from(1), |cells, (lo, hi)| cells * (hi.clone() - lo.clone()));
            let kept = self.sized_workspace("rim", element, cells, span);
            before.push(Stmt::Declare(kept));
            for (block, moves) in
                [(&mut before, &[(scratch, kept), (home, scratch)][..]), (&mut after, &[(kept, scratch)])]
            {
                block.extend(self.over(&face, Vec::new(), span, &mut |this, cell| {
                    let values = &mut this.kernel.values;
                    let along = cell.iter().zip(&face);
                    let place = along.fold(Poly::default(), |at, (&index, (lo, hi))| {
                        at * (hi.clone() - lo.clone()) + Poly::atom(index) - lo.clone()
                    });
                    let place = place.value(values);
                    let access =
                        |array| Access::new(array, if array == kept { vec![place] } else { cell.to_vec() }, span);
                    let mut statements = Vec::new();
                    for &(from, to) in moves {
                        let value = values.leaf(element, "");
                        statements.push(Stmt::Load { result: value, access: access(from) });
                        statements.push(Stmt::Store { access: access(to), value });
                    }
                    statements
                }));
            }
        }
        (before, after)
    }

    fn over(
        &mut self,
        region: &[(Poly, Poly)],
        cell: Vec<Value>,
        span: Span,
        body: &mut dyn FnMut(&mut Self, &[Value]) -> Block,
    ) -> Block {
        let Some(((lo, hi), inner)) = region.split_first() else { return body(self, &cell) };
        let range = ("", lo.value(&mut self.kernel.values), hi.value(&mut self.kernel.values));
        let looped = self
            .counted(range, &mut [], span, |this, index, _| this.over(inner, [cell, vec![index]].concat(), span, body));
        self.schedules.insert(looped.index, Schedule::Short);
        vec![Stmt::Loop(looped)]
    }
}

/// The rim as boxes that do not overlap.
fn faces(copy: &CopyBack) -> Vec<Region> {
    let mut faces = Vec::new();
    for (axis, ((lo, hi), (first, end))) in copy.read.iter().cloned().zip(copy.copied.iter().cloned()).enumerate() {
        for side in [(lo, first), (end, hi)].into_iter().filter(|(lo, hi)| lo != hi) {
            faces.push([&copy.copied[..axis], &[side], &copy.read[axis + 1..]].concat());
        }
    }
    faces
}

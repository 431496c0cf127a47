//! The fields of a chain that its pipeline fetches ahead of the first sweep.

use super::Lowering;
use loopmill_affine::Poly;
use loopmill_analysis::Chain;
use loopmill_ir::{Access, ArrayId, Storage, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ahead {
    pub array: ArrayId,
    /// In elements: where the layer lies that the cell (0, 0) reads last, and what a step along and across the stream adds.
    pub offsets: [Value; 3],
}

impl Lowering<'_> {
    /// Those that lie in the grid's order. Unless the grid is cut `across`, a layer counts as one cell.
    pub(super) fn ahead(&mut self, chain: &Chain, across: bool) -> Vec<Ahead> {
        let mut all = Vec::new();
        for (number, field) in chain.fields.iter().enumerate() {
            let is_in_order = field.axes.iter().flatten().copied().eq(0..chain.rank);
            let Some(first) = field.axes.iter().position(Option::is_some).filter(|_| is_in_order) else { continue };
            let leading: Option<Vec<i64>> = field.component[..first].iter().copied().collect();
            let is_plain = field.axes.get(first + 1) == Some(&Some(1))
                && !matches!(self.kernel[field.array].storage, Storage::Table(_));
            let Some(leading) = leading.filter(|_| is_plain) else { continue };
            let mut offset = |along: i64, across: i64| {
                let cell = leading.iter().copied().chain([along, across]).chain(std::iter::repeat(0));
                let subscripts = cell.take(field.axes.len()).map(|at| self.kernel.values.index(at)).collect();
                Poly::offset(&self.kernel, &Access::new(field.array, subscripts, chain.span))
            };
            let (origin, reach) = (offset(0, 0), chain.window(number, 0).map_or(0, |(_, hi)| hi));
            let steps =
                [offset(1, 0), if across { offset(0, 1) } else { offset(1, 0) }].map(|next| next - origin.clone());
            let [along, across] = steps;
            let offsets = [offset(reach, 0), along, across].map(|own| own.value(&mut self.kernel.values));
            let ahead = Ahead { array: field.array, offsets };
            all.extend(Some(ahead).filter(|own| !all.contains(own)));
        }
        all
    }
}

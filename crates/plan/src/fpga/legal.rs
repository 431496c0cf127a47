//! Which circuits compute what the C does.

use super::{Circuit, Part};
use loopmill_analysis::{Analysis, Axis, Chain, Field};
use loopmill_ir::{Stmt, Value, walk};

/// Why a choice would change the result, as a clause.
pub type Illegal = String;

/// Whether a field passes by with the grid. Others are tables, which stay on the chip.
pub fn is_streamed(chain: &Chain, field: usize) -> bool {
    let mut taps = chain.stages.iter().flat_map(|stage| &stage.taps).filter(|tap| tap.field == field);
    chain.fields[field].axes.iter().flatten().copied().eq(0..chain.rank)
        && taps.all(|tap| tap.reach.iter().all(Option::is_some))
}

/// What keeps a chain from being streamed, if anything does.
pub fn obstacle_to_streaming(analysis: &Analysis, chain: &Chain) -> Option<Illegal> {
    let mut has_loops = false;
    chain.stages.iter().for_each(|stage| walk(&stage.body, &mut |stmt| has_loops |= matches!(stmt, Stmt::Loop(_))));
    if has_loops || chain.stages.iter().any(|stage| stage.axes.contains(&Axis::Free)) {
        return Some("a cell's work is a loop of its own".to_owned());
    }
    let stays_put = |field: &Field| field.axes.iter().zip(&field.component).all(|(a, c)| a.is_some() || c.is_some());
    let unbounded = |&field: &usize| {
        chain.is_written(field)
            && !(is_streamed(chain, field) && (chain.time.is_none() || stays_put(&chain.fields[field])))
    };
    let field = (0..chain.fields.len()).find(unbounded)?;
    Some(format!("no window holds the accesses to `{}`", analysis.kernel[chain.fields[field].array].name))
}

/// Whether several cells or trips of `part` may enter in one cycle.
pub fn lanes_allowed(analysis: &Analysis, part: Part, ordered: bool) -> Result<(), Illegal> {
    let (independent, may_reorder) = match part {
        Part::Stream { chain, .. } => {
            let stages = &analysis.chains[chain].stages;
            let mut reductions = stages.iter().flat_map(|stage| &stage.reductions);
            (stages.iter().all(|stage| stage.parallel), reductions.all(|(_, fold)| fold.reordered(ordered).is_some()))
        }
        Part::Loop(index) if analysis.loops.values().any(|facts| facts.parent == Some(index)) => {
            return Err("only an innermost loop has lanes".to_owned());
        }
        Part::Loop(index) => {
            (analysis.loops[&index].role.is_independent(), analysis.loops[&index].role.may_reorder(ordered))
        }
    };
    match (independent, may_reorder) {
        (false, _) => Err("each trip needs the result of an earlier one".to_owned()),
        (_, false) => Err("its reduction must keep the written order".to_owned()),
        _ => Ok(()),
    }
}

/// The loop whose trips the units of the loop `index` share: the nearest around it that may be reordered.
pub fn unit_loop(analysis: &Analysis, index: Value, ordered: bool) -> Option<Value> {
    let mut around = std::iter::successors(analysis.loops[&index].parent, |outer| analysis.loops[outer].parent);
    around.find(|outer| analysis.loops[outer].role.may_reorder(ordered))
}

impl Circuit {
    pub fn check(&self, analysis: &Analysis, ordered: bool) -> Result<(), Illegal> {
        match self.part {
            Part::Stream { chain, steps, strip } => {
                let chain = &analysis.chains[chain];
                obstacle_to_streaming(analysis, chain).map_or(Ok(()), Err)?;
                if steps > 1 && chain.time.is_none() {
                    return Err("no time loop repeats these sweeps".to_owned());
                }
                if strip.is_some() && chain.rank == 1 {
                    return Err("a grid of one axis has no strips".to_owned());
                }
                // Strips and units visit the cells in another order, as lanes do.
                if self.lanes > 1 || self.units > 1 || strip.is_some() {
                    lanes_allowed(analysis, self.part, ordered)?;
                }
            }
            Part::Loop(index) => {
                if self.lanes > 1 {
                    lanes_allowed(analysis, self.part, ordered)?;
                }
                if self.units > 1 && unit_loop(analysis, index, ordered).is_none() {
                    return Err("no parallel loop around it gives the units their shares".to_owned());
                }
            }
        }
        Ok(())
    }
}

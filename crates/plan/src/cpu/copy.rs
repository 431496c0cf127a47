//! When `b = f(a); a = b;` may run as `b = f(a); a = f(b);` with one copy at the end.
//!
//! Around the copied box `b` must then hold what `a` holds, so it borrows that rim for the length of the chain.

use loopmill_analysis::{Analysis, Chain, Stage, Tap};

/// First and one past the last coordinate, along each axis.
pub type Region = Vec<(i64, i64)>;

#[derive(Clone, Debug)]
pub struct CopyBack {
    pub stage: usize,
    /// The fields that the stage copies from and to.
    pub scratch: usize,
    pub home: usize,
    pub copied: Region,
    /// `copied`, with the rim that stages read.
    pub read: Region,
    /// It also copies cells that no stage computes, so the first step needs it too.
    pub wider: bool,
}

impl CopyBack {
    pub fn of(analysis: &Analysis, chain: &Chain) -> Option<Self> {
        chain.time.as_ref()?;
        (0..chain.stages.len()).rev().find_map(|stage| Self::at(analysis, chain, stage))
    }

    /// The field that stands for `field` in every second step.
    pub fn turned(&self, field: usize) -> usize {
        match field {
            _ if field == self.home => self.scratch,
            _ if field == self.scratch => self.home,
            _ => field,
        }
    }

    fn at(analysis: &Analysis, chain: &Chain, stage: usize) -> Option<Self> {
        let (kernel, known) = (&analysis.kernel, &analysis.sizes.known);
        let (scratch, home) = chain.stages[stage].copies()?;
        let is_whole = |field: usize| {
            let own = &chain.fields[field];
            own.axes.iter().copied().eq((0..chain.rank).map(Some))
                && chain.fields.iter().filter(|other| other.array == own.array).count() == 1
        };
        let [from, to] = [scratch, home].map(|field| chain.fields[field].array);
        let extents = kernel.view_extents(to, known)?;
        let is_full = |array| kernel.length(array, known) == Some(extents.iter().copied().fold(1, i64::saturating_mul));
        let always = |stage: &Stage| kernel.values.int_of(stage.guard) == Some(1);
        let alike = kernel[from].view == kernel[to].view && is_full(from) && is_full(to) && !chain.locals.contains(&to);
        if !(from != to && is_whole(scratch) && is_whole(home) && alike && always(&chain.stages[stage])) {
            return None;
        }
        let region =
            |stage: &Stage| stage.axes.iter().map(|axis| axis.range(&kernel.values, known)).collect::<Option<Region>>();
        let copied = region(&chain.stages[stage])?;
        let whole: Region = extents.iter().map(|&extent| (0, extent)).collect();
        let (mut read, mut computed) = (copied.clone(), Vec::<Region>::new());
        for (at, other) in chain.stages.iter().enumerate().filter(|&(at, _)| at != stage) {
            for tap in other.taps.iter().filter(|tap| [scratch, home].contains(&tap.field)) {
                let cells = region(other).filter(|_| at < stage)?;
                match (tap.field == home, tap.is_store()) {
                    (true, false) => widen(&mut read, &cells, tap, &extents)?,
                    (false, true)
                        if tap.is_centred() && !tap.conditional && always(other) && holds(&copied, &cells) =>
                    {
                        computed.push(cells);
                    }
                    (false, false) if tap.is_centred() && computed.iter().any(|done| holds(done, &cells)) => {}
                    _ => return None,
                }
            }
        }
        let wider = !computed.contains(&copied);
        let exists = holds(&whole, &copied) && copied.iter().all(|(lo, hi)| lo < hi);
        (exists && !computed.is_empty()).then_some(Self { stage, scratch, home, copied, read, wider })
    }
}

fn holds(outer: &Region, inner: &Region) -> bool {
    outer.iter().zip(inner).all(|(outer, inner)| outer.0 <= inner.0 && inner.1 <= outer.1)
}

/// Adds to `read` what `tap` reaches from `cells`.
fn widen(read: &mut Region, cells: &Region, tap: &Tap, extents: &[i64]) -> Option<()> {
    for (axis, (lo, hi)) in read.iter_mut().enumerate() {
        let reach = tap.reach[axis]?;
        let (first, end) =
            if reach.wraps { (0, extents[axis]) } else { (cells[axis].0 + reach.lo, cells[axis].1 + reach.hi) };
        (*lo, *hi) = (first.max(0).min(*lo), end.min(extents[axis]).max(*hi));
    }
    Some(())
}

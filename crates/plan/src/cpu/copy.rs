//! When `b = f(a); a = b;` may run as `b = f(a); a = f(b);` with one copy at the end.
//!
//! Around the copied box `b` must then hold what `a` holds, so it borrows that rim for the length of the chain.

use loopmill_affine::{Conditions, Poly};
use loopmill_analysis::{Analysis, Axis, Chain, Stage, Tap};

/// More rows than any tap reaches.
const PADDING: i64 = 1 << 20;

/// First and one past the last coordinate, along each axis. They are constants unless the sizes are free.
pub type Region = Vec<(Poly, Poly)>;

#[derive(Clone, Debug)]
pub struct CopyBack {
    pub stage: usize,
    /// The fields that the stage copies from and to.
    pub scratch: usize,
    pub home: usize,
    pub copied: Region,
    /// `copied`, with the rim that stages read.
    pub read: Region,
    /// It may also copy cells that no stage computes, so the first step needs it too.
    pub wider: bool,
    /// What free sizes must keep.
    pub conditions: Conditions,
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
        let (kernel, sizes) = (&analysis.kernel, &analysis.sizes);
        let (scratch, home) = chain.stages[stage].copies()?;
        let is_whole = |field: usize| {
            let own = &chain.fields[field];
            own.axes.iter().copied().eq((0..chain.rank).map(Some))
                && chain.fields.iter().filter(|other| other.array == own.array).count() == 1
        };
        let [from, to] = [scratch, home].map(|field| chain.fields[field].array);
        let extents = sizes.extents(kernel, to)?;
        let length = extents.iter().cloned().fold(Poly::from(1), |length, extent| length * extent);
        // The C need not touch the rim of the scratch array, so a bare pointer may not have one.
        let is_full =
            |array| sizes.length(kernel, array).as_ref() == Some(&length) && !(sizes.is_free() && kernel[array].open);
        let always = |stage: &Stage| kernel.values.int_of(stage.guard) == Some(1);
        let alike = kernel[from].view == kernel[to].view && is_full(from) && is_full(to) && !chain.locals.contains(&to);
        if !(from != to && is_whole(scratch) && is_whole(home) && alike && always(&chain.stages[stage])) {
            return None;
        }
        let mut boxes = Boxes { analysis, conditions: Conditions::default() };
        let copied = boxes.of(&chain.stages[stage])?;
        let mut whole: Region = extents.iter().map(|extent| (Poly::default(), extent.clone())).collect();
        if sizes.free.as_ref().is_some_and(|free| free.padded.contains(&from) && free.padded.contains(&to)) {
            whole[0] = (copied[0].0.clone() - PADDING.into(), copied[0].1.clone() + PADDING.into());
        }
        let (mut read, mut computed) = (copied.clone(), Vec::<Region>::new());
        for (at, other) in chain.stages.iter().enumerate().filter(|&(at, _)| at != stage) {
            for tap in other.taps.iter().filter(|tap| [scratch, home].contains(&tap.field)) {
                let cells = boxes.of(other).filter(|_| at < stage)?;
                match (tap.field == home, tap.is_store()) {
                    (true, false) => boxes.widen(&mut read, &cells, tap, &whole)?,
                    (false, true)
                        if tap.is_centred() && !tap.conditional && always(other) && boxes.holds(&copied, &cells) =>
                    {
                        computed.push(cells);
                    }
                    (false, false) if tap.is_centred() && computed.iter().any(|done| boxes.holds(done, &cells)) => {}
                    _ => return None,
                }
            }
        }
        let wider = !computed.contains(&copied);
        let exists = boxes.holds(&whole, &copied)
            && copied.iter().all(|(lo, hi)| boxes.is_ordered(&(lo.clone() + 1.into()), hi));
        let conditions = boxes.conditions;
        (exists && !computed.is_empty()).then_some(Self { stage, scratch, home, copied, read, wider, conditions })
    }
}

/// Compares boxes at the known sizes, and gathers what keeps the answers.
struct Boxes<'a> {
    analysis: &'a Analysis,
    conditions: Conditions,
}

impl Boxes<'_> {
    fn of(&self, stage: &Stage) -> Option<Region> {
        let poly = |value| self.analysis.sizes.poly(&self.analysis.kernel.values, value);
        let range = |axis: &Axis| match *axis {
            Axis::Loop { start, bound, .. } => poly(start).zip(poly(bound)),
            Axis::Fixed(at) => poly(at).map(|at| (at.clone(), at + 1.into())),
            Axis::Free => None,
        };
        stage.axes.iter().map(range).collect()
    }

    fn is_ordered(&mut self, low: &Poly, high: &Poly) -> bool {
        let proof = self.analysis.sizes.provided(&self.analysis.kernel.values, &(high.clone() - low.clone()));
        proof.map(|own| self.conditions = std::mem::take(&mut self.conditions).and(own)).is_some()
    }

    fn sorted(&mut self, a: Poly, b: Poly) -> Option<[Poly; 2]> {
        if self.is_ordered(&a, &b) { Some([a, b]) } else { self.is_ordered(&b, &a).then_some([b, a]) }
    }

    fn holds(&mut self, outer: &Region, inner: &Region) -> bool {
        let mut axes = outer.iter().zip(inner);
        axes.all(|(outer, inner)| self.is_ordered(&outer.0, &inner.0) && self.is_ordered(&inner.1, &outer.1))
    }

    /// Adds to `read` what `tap` reaches of `whole` from `cells`.
    fn widen(&mut self, read: &mut Region, cells: &Region, tap: &Tap, whole: &Region) -> Option<()> {
        for (axis, (lo, hi)) in read.iter_mut().enumerate() {
            let (reach, (first, end), all) = (tap.reach[axis]?, cells[axis].clone(), whole[axis].clone());
            let (first, end) = if reach.wraps { all.clone() } else { (first + reach.lo.into(), end + reach.hi.into()) };
            let ([_, first], [end, _]) = (self.sorted(first, all.0)?, self.sorted(end, all.1)?);
            ([*lo, _], [_, *hi]) = (self.sorted(first, lo.clone())?, self.sorted(end, hi.clone())?);
        }
        Some(())
    }
}

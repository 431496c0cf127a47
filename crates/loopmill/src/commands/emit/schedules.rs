//! The schedules of a GPU's library. A call takes the first that suits its sizes, its arrays and its card.

use crate::problem::sizes_text;
use loopmill_analysis::{Analysis, analyse};
use loopmill_codegen::library::Schedule;
use loopmill_device::Gpu;
use loopmill_ir::{ArrayId, Diagnostic, Known, Scalar, Type, Value};
use loopmill_lower::gpu::{Design, lower, open_arrays, row_length};
use loopmill_model::gpu::choose_with;
use loopmill_plan::gpu::Latitude;
use loopmill_plan::{Level, Settings, Summary};

/// A plan for fewer bytes may leave most of a card idle, so larger sizes get one of their own,
const SMALL_BYTES: f64 = (8 << 20) as f64;
/// which is made for so many,
const LARGE_BYTES: f64 = (64 << 20) as f64;
/// and takes over at so many times the small ones.
const GROWTH: i64 = 4;
/// A smaller scalar is more likely a count of components than a grid's extent.
const LEAST_EXTENT: i64 = 16;
/// What every card of compute capability 7.0 or more can give a block.
const SURE_SHARED_BYTES: u64 = 64 << 10;
const GENERAL_WARPS: u32 = 8;

pub struct Chosen {
    pub schedules: Vec<Schedule>,
    /// Of the first.
    pub plan: Summary,
    pub notes: Vec<String>,
}

/// `free` has free sizes, and `given` is the same kernel at those of the command.
pub fn schedules(free: &Analysis, given: &Analysis, gpu: &Gpu, settings: &Settings) -> Result<Chosen, Diagnostic> {
    loopmill_plan::fpga::threads::refuse(settings, free.kernel.span)?;
    let planned = resampled(free, with_lengths(free, free.sizes.known.clone(), &given.sizes.known));
    let is_forced = *settings != Settings { exact: settings.exact, ..Settings::default() };
    let large =
        (!is_forced && bytes(&planned, &planned.sizes.known) < SMALL_BYTES).then(|| enlarged(&planned)).flatten();
    let most_bytes = large.as_ref().map(|_| GROWTH * bytes(&planned, &planned.sizes.known) as i64);
    let (aligned, unaligned) = (Latitude { is_aligned: true, ..Latitude::default() }, Latitude::default());
    let (first, plan) = schedule("tuned", &planned, gpu, settings, Latitude { most_bytes, ..aligned })?;
    let (mut chosen, largest) =
        (Chosen { schedules: vec![first], plan, notes: Vec::new() }, large.as_ref().unwrap_or(&planned));
    if let Some(Analysis { kernel, sizes, .. }) = &large {
        let sizes = kernel.scalars.iter().filter_map(|own| Some((own.name.clone(), sizes.known.int(own.value)?)));
        let purpose = format!("sizes such as {}", sizes_text(&sizes.collect::<Vec<_>>()));
        chosen.add(schedule("large", largest, gpu, settings, aligned)?, &purpose);
    }
    // A forced plan may not fit in these two.
    if chosen.last().streams.iter().any(|own| own.flow.pack() > 1)
        && let Ok(own) = schedule("unaligned", largest, gpu, settings, unaligned)
    {
        chosen.add(own, "rows that are not whole packs of 16 bytes");
    }
    let any_card = Gpu { shared_bytes: SURE_SHARED_BYTES.min(gpu.shared_bytes), ..gpu.clone() };
    if chosen.last().functions.iter().any(|own| chosen.last().shared_bytes(own) > SURE_SHARED_BYTES)
        && let Ok(own) = schedule("lean", largest, &any_card, settings, unaligned)
    {
        chosen.add(own, "cards with less shared memory");
    }
    let (level, units, split) = (Some(Level::Basic), Some(GENERAL_WARPS), Some(false));
    let plain = Settings { exact: settings.exact, refine: settings.refine, level, units, split, ..Settings::default() };
    chosen
        .add(schedule("general", largest, &any_card, &plain, Latitude { is_general: true, ..unaligned })?, "all else");
    Ok(chosen)
}

impl Chosen {
    fn add(&mut self, (schedule, plan): (Schedule, Summary), purpose: &str) {
        self.notes.push(format!("schedule `{}`, for {purpose}: {}", schedule.name, plan.words));
        self.schedules.push(schedule);
    }

    fn last(&self) -> &Design {
        &self.schedules[self.schedules.len() - 1].design
    }
}

fn schedule(
    name: &'static str,
    analysis: &Analysis,
    gpu: &Gpu,
    settings: &Settings,
    latitude: Latitude,
) -> Result<(Schedule, Summary), Diagnostic> {
    let plan = choose_with(analysis, gpu, settings, Some(&latitude))?;
    let (design, sizes) = (lower(analysis, &plan), plan.subject(analysis).sizes.clone());
    Ok((Schedule { name, design, sizes }, plan.summary(analysis)))
}

/// Whether the C may touch more of a bare pointer than it surely does, at the known sizes.
pub fn lacks_a_size(Analysis { kernel, sizes, .. }: &Analysis, array: ArrayId) -> bool {
    let at = |value| kernel.values.evaluate_int(value, &sizes.known);
    let mut reach = sizes.free.iter().filter_map(|free| free.reaches.get(&array));
    kernel[array].open && reach.any(|reach| reach.room.is_some() || at(reach.most) > at(reach.sure))
}

/// `known` with the first extents that a call gives bare pointers. Where data decide them, they are as `given`.
fn with_lengths(analysis: &Analysis, mut known: Known, given: &Known) -> Known {
    let (kernel, mut values) = (&analysis.kernel, analysis.kernel.values.clone());
    for array in open_arrays(kernel) {
        let Some(reach) = analysis.sizes.free.as_ref().and_then(|free| free.reaches.get(&array)) else { continue };
        let (row, leaf) = (row_length(kernel, &mut values, array), kernel[array].shape[0]);
        let [row, sure, most] = [row, reach.sure, reach.most].map(|own| values.evaluate_int(own, &known).unwrap_or(1));
        let told = given.int(leaf).filter(|_| reach.room.is_some()).unwrap_or(0);
        let rows = told.max(sure.max(most).saturating_add(row - 1) / row);
        known.set(leaf, Scalar::int(Type::I64, rows.into()));
    }
    known
}

/// The same proofs hold, since none takes a size that it has not pinned.
fn resampled(analysis: &Analysis, known: Known) -> Analysis {
    let mut sizes = analysis.sizes.clone();
    sizes.known = known;
    analyse(analysis.kernel.clone(), sizes)
}

fn bytes(Analysis { kernel, .. }: &Analysis, known: &Known) -> f64 {
    let of = |array| kernel.length(array, known).unwrap_or(0) as f64 * kernel[array].element.bytes() as f64;
    kernel.argument_arrays().into_iter().map(of).sum()
}

/// At sizes that fill a card, if its extents can grow together and keep its guards.
fn enlarged(analysis: &Analysis) -> Option<Analysis> {
    let Analysis { kernel, sizes, .. } = analysis;
    let free = sizes.free.as_ref()?;
    let shapes = kernel.argument_arrays().into_iter().flat_map(|array| kernel[array].shape.clone());
    let sizing = kernel.values.leaves(shapes.chain(free.reaches.values().map(|reach| reach.most)));
    let scalars =
        kernel.scalars.iter().map(|own| own.value).filter(|own| sizing.contains(own) && !sizes.pinned().contains(own));
    let mut extents: Vec<(Value, i64)> = scalars.filter_map(|leaf| Some((leaf, sizes.known.int(leaf)?))).collect();
    let largest = extents.iter().map(|own| own.1).max()?;
    extents.retain(|own| own.1 >= LEAST_EXTENT.min(largest / 2));
    let grown = |factor: i64| {
        let mut known = sizes.known.clone();
        for &(leaf, extent) in &extents {
            let (ty, extent) = (kernel.values.ty(leaf), i128::from(extent.max(1)) * i128::from(factor));
            known.set(leaf, Scalar::int(ty, Some(extent).filter(|&extent| extent <= ty.limits().1)?));
        }
        Some(with_lengths(analysis, known, &sizes.known))
    };
    let known = (2..28).map_while(|bits| grown(1 << bits)).find(|known| bytes(analysis, known) >= LARGE_BYTES)?;
    let mut values = kernel.values.clone();
    let tests = free.conditions.tests(&mut values);
    tests.iter().all(|test| values.evaluate_int(test.0, &known) == Some(1)).then(|| resampled(analysis, known))
}

//! The best circuit that fits the chip, or the part of it that a budget allows.

use super::memo::Memo;
use super::spellings::{Respelling, Spelling};
use super::streams::Survey;
use super::{Built, Bus, FULL, area, clock, predict, watts};
use crate::Limit;
use loopmill_analysis::Analysis;
use loopmill_device::{Fpga, Resources};
use loopmill_hardware::units::Style;
use loopmill_ir::{Diagnostic, Kernel, Known, Stmt};
use loopmill_lower::fpga::{Design, Step, lower};
use loopmill_plan::fpga::{Plan, Stream, Techniques};
use loopmill_plan::{Allowance, Budget, Goal, Level, Place, Settings};
use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

/// A design that fills the chip must be this much faster than a tiny one to be preferred.
const PRICE_OF_A_FULL_CHIP: f64 = 0.05;
/// A host takes about this long to start a kernel and learn of its end, so no area is spent on getting below it.
pub(super) const SHORTEST_SECONDS: f64 = 50e-6;
/// Of the chip's RAM, for one load's cache.
const CACHE_SHARE: f64 = 1.0 / 16.0;
/// And for one that fetches ahead.
const RING_SHARE: f64 = 1.0 / 4.0;
const LOADS_A_CACHE: [u32; 3] = [1, 2, 4];
/// Other streams and rows are not expected to make up for so many times the cycles.
const CLEARLY_SLOWER: f64 = 1.1;
const LARGEST_CACHE_BYTES: f64 = 262_144.0;
/// What a load that fetches ahead allows beside the memory's latency: its own stages, and a few bursts before its own.
const FETCH_CYCLES: f64 = 32.0;
/// Tried where a circuit does not fit.
const UNITS_OF_A_KIND: [u32; 12] = [256, 192, 128, 96, 64, 48, 32, 16, 8, 4, 2, 1];

/// What searches for one kernel, with the same scalars built in, on one board can learn from each other.
#[derive(Default)]
pub(super) struct Findings {
    surveys: Memo<(Plan, Settings), Result<Rc<Survey>, Diagnostic>>,
    /// By their statements, which are the kernel's own, and their plan.
    circuits: Memo<(Range<*const Stmt>, Plan), Result<Built, Diagnostic>>,
    pub spellings: Memo<Respelling, Option<Rc<Spelling>>>,
}

pub(super) struct Search<'a> {
    pub analysis: &'a Analysis,
    pub device: &'a Fpga,
    pub settings: &'a Settings,
    pub bus: Bus,
    pub fixed: &'a Known,
    findings: &'a Findings,
    /// The most that the circuit may take.
    room: Resources,
    /// Without streams or rows.
    pub plain: Plan,
}

/// With its score.
pub(super) fn best_as_spelled(
    findings: &Findings,
    analysis: &Analysis,
    device: &Fpga,
    settings: &Settings,
    fixed: &Known,
) -> Result<(f64, Built), Diagnostic> {
    if settings.tile.is_some() {
        let message = "--set tile: an FPGA streams its grid, and has no tiles";
        return Err(Diagnostic::new(analysis.kernel.span, message, "use --set strip=WIDTH"));
    }
    let place = settings.place.unwrap_or(Place::Dram);
    check_capacity(analysis, device, place)?;
    let (bus, room) = (Bus::of(device, place, device.mhz), room(device, &settings.budget));
    let ram_bytes = device.usable().ram * f64::from(device.ram.block_bytes);
    let a_share = (ram_bytes * CACHE_SHARE).min(LARGEST_CACHE_BYTES);
    let plain = Plan {
        streams: Vec::new(),
        rows: Vec::new(),
        place,
        cache_bytes: if place == Place::Chip { 1 << 30 } else { a_share as u32 },
        ring_bytes: 0,
        loads_a_cache: 1,
        fetch_cycles: (bus.latency + FETCH_CYCLES).min(4096.0) as u32,
        exact: settings.exact,
        techniques: Techniques::of(settings),
        most_units: None,
        shifts_in_multipliers: false,
    };
    let search = Search { analysis, device, settings, bus, fixed, findings, room, plain };
    if settings.together == Some(false)
        && let Some(built) = search.in_several_bitstreams()?
    {
        return search.check_fit(&built).map(|()| (search.score_of(&built), built));
    }
    let mut best = search.best()?;
    let better = |best: Built, plan: Plan| -> Result<Built, Diagnostic> {
        let other = search.like(&plan).best()?;
        Ok(if search.score_of(&other) < search.score_of(&best) { other } else { best })
    };
    if best.area.ram > room.ram && place != Place::Chip {
        let plan = Plan { cache_bytes: 0, ..best.plan.clone() };
        best = better(best, plan)?;
    }
    if search.share(best.area) > 1.0 {
        for most_units in search.fewer_units(&best.plan)? {
            let plan = Plan { most_units: Some(most_units), ..best.plan.clone() };
            best = better(best, plan)?;
        }
    }
    let cycles = |built: &Built| predict(analysis, &built.design, bus).cycles;
    let mut fetches = false;
    best.design.walk(|step| fetches |= matches!(step, Step::Pipeline(own) if own.fetched_arrays().next().is_some()));
    let is_starved = matches!(predict(analysis, &best.design, bus).limit, Limit::IrregularAccess | Limit::Bandwidth);
    if fetches && settings.level() == Level::Advanced && (is_starved || best.area.ram > room.ram) {
        let mut last = None;
        for loads_a_cache in LOADS_A_CACHE {
            let plan = Plan { ring_bytes: (ram_bytes * RING_SHARE) as u32, loads_a_cache, ..best.plan.clone() };
            // One circuit, with the streams and rows of the best, shows whether a whole search is worth its time.
            let tried = search.built_from(&analysis.kernel.body, plan.clone(), None).ok();
            let effect = tried.map(|own| (cycles(&own), own.area));
            let is_repeated = effect.is_some() && std::mem::replace(&mut last, effect) == effect;
            let is_slower = effect.is_some_and(|own| own.0 > CLEARLY_SLOWER * cycles(&best));
            if search.share(best.area) > FULL || !(is_repeated || is_slower) {
                best = better(best, plan)?;
            }
        }
    }
    if best.area.lut > FULL * room.lut && best.area.dsp < FULL * room.dsp {
        let plan = Plan { shifts_in_multipliers: true, ..best.plan.clone() };
        best = better(best, plan)?;
    }
    search.check_fit(&best).map(|()| (search.score_of(&best), best))
}

pub(super) fn room(device: &Fpga, budget: &Budget) -> Resources {
    let (Budget { area, lut, ff, dsp, ram }, chip) = (*budget, device.chip);
    let most =
        |own: Option<Allowance>, whole: f64| own.into_iter().chain(area).map(|own| own.of(whole)).fold(whole, f64::min);
    let allowed = Resources {
        lut: most(lut, chip.lut),
        ff: most(ff, chip.ff),
        dsp: most(dsp, chip.dsp),
        ram: most(ram, chip.ram),
    };
    device.usable().zip(allowed, f64::min)
}

pub(super) fn check_capacity(analysis: &Analysis, device: &Fpga, place: Place) -> Result<(), Diagnostic> {
    let kernel = &analysis.kernel;
    let bytes =
        |array| kernel.length(array, &analysis.sizes.known).unwrap_or(1) as f64 * kernel[array].element.bytes() as f64;
    let (needed, there) =
        (Kernel::touched_by(&kernel.body).into_iter().map(bytes).sum::<f64>(), device.memory.bytes as f64);
    if place == Place::Host || needed <= there {
        return Ok(());
    }
    let (name, needed, there) = (&device.name, needed / 1e6, there / 1e6);
    let message =
        format!("the arrays do not fit the memory of {name}: they take {needed:.0} MB, and it has {there:.0} MB");
    Err(Diagnostic::new(kernel.span, message, "choose smaller sizes, or leave them on the host: --set place=host"))
}

impl Search<'_> {
    fn style(&self) -> Style {
        let wide_multipliers = self.device.family == loopmill_device::Family::Intel;
        Style {
            flush_subnormals: !self.plain.exact,
            shifts_in_multipliers: self.plain.shifts_in_multipliers,
            wide_multipliers,
        }
    }

    pub fn lowered(&self, body: &[Stmt], plan: &Plan) -> Result<Design, Diagnostic> {
        let latency = |values: &_, value| loopmill_hardware::latency(values, value, self.style());
        lower(self.analysis, body, self.fixed, plan, self.bus.bytes, &latency)
    }

    /// For circuits in the style of `plan`.
    pub fn like(&self, plan: &Plan) -> Self {
        Self { plain: Plan { streams: Vec::new(), rows: Vec::new(), ..plan.clone() }, ..*self }
    }

    pub fn built(&self, body: &[Stmt], streams: Vec<Stream>, main: Option<usize>) -> Result<Built, Diagnostic> {
        self.built_from(body, Plan { streams, ..self.plain.clone() }, main)
    }

    pub fn built_from(&self, body: &[Stmt], plan: Plan, main: Option<usize>) -> Result<Built, Diagnostic> {
        let built = self.findings.circuits.get_or_make((body.as_ptr_range(), plan.clone()), || {
            let design = self.lowered(body, &plan)?;
            let circuit = loopmill_hardware::build(&design, self.style());
            Ok(Built {
                area: area(&circuit, self.device),
                plan,
                design,
                circuit,
                reconfigurations: 0.0,
                respellings: Vec::new(),
                main: None,
            })
        });
        Ok(Built { main, ..built? })
    }

    /// A stream without the rest of the kernel.
    pub fn alone(&self, stream: Stream) -> Result<(Design, Resources), Diagnostic> {
        let body = self.analysis.any_chain(stream.chain).statements_in(&self.analysis.kernel.body);
        self.built(body, vec![stream], None).map(|built| (built.design, built.area))
    }

    /// The most units of a kind with which pipelines alone fit, and fewer, which leave room for streams.
    fn fewer_units(&self, plan: &Plan) -> Result<Vec<u32>, Diagnostic> {
        let (mut low, mut high) = (0, UNITS_OF_A_KIND.len());
        while low < high && !self.wants_a_stream() {
            let middle = (low + high) / 2;
            let plain = Plan { streams: Vec::new(), most_units: Some(UNITS_OF_A_KIND[middle]), ..plan.clone() };
            let area = self.built_from(&self.analysis.kernel.body, plain, None)?.area;
            (low, high) = if self.share(area) <= 1.0 { (low, middle) } else { (middle + 1, high) };
        }
        Ok(UNITS_OF_A_KIND[low.min(UNITS_OF_A_KIND.len() - 1)..].iter().copied().take(2).collect())
    }

    /// Of the room, in the resource that runs out first.
    pub fn share(&self, area: Resources) -> f64 {
        // Where none of a resource is allowed, a single one is too many.
        let shares = area.zip(self.room, |used, room| used / room.max(0.5));
        shares.named().into_iter().map(|own| own.1).fold(0.0, f64::max)
    }

    /// The lower the better. Any design that fits beats all that do not, and of those the smallest wins.
    pub fn score(&self, seconds: f64, bytes: f64, area: Resources) -> f64 {
        const TOO_LARGE: f64 = 1e200;
        let (share, seconds) = (self.share(area), seconds.max(SHORTEST_SECONDS));
        match self.settings.goal {
            _ if share > 1.0 => TOO_LARGE * share,
            Some(Goal::Energy) => seconds * watts(area, self.device, clock(area, self.device), bytes / seconds).board,
            _ => seconds * (1.0 + PRICE_OF_A_FULL_CHIP * share),
        }
    }

    pub fn shortest_cycles(&self) -> f64 {
        SHORTEST_SECONDS * self.device.mhz * 1e6
    }

    pub fn score_of(&self, built: &Built) -> f64 {
        let estimate = built.assess(self.analysis, self.device).estimate;
        self.score(estimate.seconds, estimate.bytes, built.area)
    }

    /// Whether the user asks for what only a stream has.
    pub fn wants_a_stream(&self) -> bool {
        let Settings { lanes, depth, units, strip, window, .. } = self.settings;
        [lanes, depth, units].into_iter().any(|&count| count > Some(1)) || strip.is_some() || *window == Some(true)
    }

    /// It may not fit.
    fn best(&self) -> Result<Built, Diagnostic> {
        let (kernel, settings) = (&self.analysis.kernel, self.settings);
        let asked = (self.plain.clone(), Settings { budget: Budget::default(), goal: None, ..settings.clone() });
        let survey = self.findings.surveys.get_or_make(asked, || self.survey().map(Rc::new))?;
        let Survey { ref unstreamed, longest, heaviest, ref obstacle, ref offers } = *survey;
        let Settings { lanes, depth, strip, window, .. } = *settings;
        if let Some(units @ 2..) =
            settings.units.filter(|_| lanes.max(depth).max(strip) <= Some(1) && window != Some(true))
        {
            let others = Search {
                settings: &Settings { units: Some(1), ..settings.clone() },
                plain: self.plain.clone(),
                ..*self
            };
            match self.best_row(&others.best()?, units, (&unstreamed.loops, longest), &mut BTreeSet::new()) {
                Some(Ok(built)) => return Ok(Built { main: None, ..built }),
                Some(Err(why)) if heaviest.is_none() => return Err(why),
                _ => {}
            }
        }
        if heaviest.is_none() && self.wants_a_stream() {
            let message =
                format!("the choices of --set cannot be built on {}: no loop can be streamed so", self.device.name);
            return Err(obstacle.clone().unwrap_or(Diagnostic::new(
                kernel.span,
                message,
                "leave that choice to the compiler",
            )));
        }
        let offers = offers.as_ref().map_err(Diagnostic::clone)?;
        let (weight, offers) =
            (offers.iter().map(|own| own.0).sum::<f64>(), Vec::from_iter(offers.iter().map(|own| &own.1[..])));
        let main = heaviest.filter(|_| self.wants_a_stream() || 2.0 * weight > unstreamed.cycles);
        let mut best = self.fitted(&offers, unstreamed.cycles - weight, main)?;
        if self.share(best.area) > 1.0 && !self.wants_a_stream() && !offers.is_empty() {
            let plain = self.built(&kernel.body, Vec::new(), None)?;
            best = if self.score_of(&plain) < self.score_of(&best) { plain } else { best };
        }
        let has_room = self.share(best.area) < 1.0 && settings.units.is_none();
        Ok(if has_room { self.with_rows(best) } else { best })
    }

    fn check_fit(&self, built: &Built) -> Result<(), Diagnostic> {
        let amounts = built.area.named().into_iter().zip(self.room.named());
        let lacking = amounts.filter(|(needed, usable)| needed.1 > usable.1);
        let words = |((name, needed), (_, usable)): ((&str, f64), (&str, f64))| {
            format!("{needed:.0} {name}, and {usable:.0} can be used")
        };
        let lacking: Vec<String> = lacking.map(words).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let is_budgeted = self.room != self.device.usable();
        let room = if is_budgeted { "the budget on " } else { "" };
        let message = format!("the design does not fit {room}{}: it needs {}", self.device.name, lacking.join("; "));
        let span = built.main.map_or(self.analysis.kernel.span, |chain| self.analysis.any_chain(chain).span);
        let is_free = Settings { exact: self.settings.exact, ..Settings::default() } == *self.settings;
        let help = match (is_budgeted, is_free) {
            (true, _) => "allow more of the chip",
            (_, true) => "choose a larger --device",
            _ => "ask for less with --set, or choose a larger --device",
        };
        Err(Diagnostic::new(span, message, help))
    }
}

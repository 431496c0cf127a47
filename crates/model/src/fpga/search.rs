//! The fastest circuit that fits the chip.
//!
//! The streams' variants compete for one chip, so area gets a price, which rises until the sum of their best choices
//! fits. That circuit is built, and its true area corrects the sketches for another round.

use super::division::Part;
use super::{Built, Bus, FULL, area, clock, fullness, predict};
use crate::Limit;
use loopmill_analysis::Analysis;
use loopmill_device::{Fpga, Resources};
use loopmill_hardware::units::Style;
use loopmill_ir::{Diagnostic, Kernel, Known, Stmt};
use loopmill_lower::fpga::{Design, Step, lower};
use loopmill_plan::fpga::{Plan, Stream, Techniques};
use loopmill_plan::{Level, Place, Settings};
use std::collections::BTreeSet;

/// A design that fills the chip must be this much faster than a tiny one to be preferred.
const PRICE_OF_A_FULL_CHIP: f64 = 0.05;
/// A host takes about this long to start a kernel and learn of its end, so no area is spent on getting below it.
const SHORTEST_SECONDS: f64 = 50e-6;
/// Of the chip's RAM, for one load's cache.
const CACHE_SHARE: f64 = 1.0 / 16.0;
/// And for one that fetches ahead.
const RING_SHARE: f64 = 1.0 / 4.0;
const LOADS_A_CACHE: [u32; 3] = [1, 2, 4];
const LARGEST_CACHE_BYTES: f64 = 262_144.0;
/// What a load that fetches ahead allows beside the memory's latency: its own stages, and a few bursts before its own.
const FETCH_CYCLES: f64 = 32.0;
/// Tried where a circuit does not fit.
const UNITS_OF_A_KIND: [u32; 12] = [256, 192, 128, 96, 64, 48, 32, 16, 8, 4, 2, 1];
const ROUNDS: usize = 5;
/// A sketch that is this near to the truth needs no other round.
const NEAR: std::ops::Range<f64> = 0.93..1.0 / 0.93;

pub(super) struct Search<'a> {
    pub analysis: &'a Analysis,
    pub device: &'a Fpga,
    pub settings: &'a Settings,
    pub bus: Bus,
    fixed: &'a Known,
    /// Without streams or rows.
    pub plain: Plan,
}

/// A stream with its cycles at a small design's clock and at a full one's.
#[derive(Clone, Copy)]
struct Offer {
    stream: Stream,
    cycles: [f64; 2],
    area: Resources,
}

/// The `fixed` scalars are built in.
pub fn choose(analysis: &Analysis, device: &Fpga, settings: &Settings, fixed: &Known) -> Result<Built, Diagnostic> {
    if settings.tile.is_some() {
        let message = "--set tile: an FPGA streams its grid, and has no tiles";
        return Err(Diagnostic::new(analysis.kernel.span, message, "use --set strip=WIDTH"));
    }
    let place = settings.place.unwrap_or(Place::Dram);
    check_capacity(analysis, device, place)?;
    let (bus, usable) = (Bus::of(device, place, device.mhz), device.usable());
    let ram_bytes = usable.ram * f64::from(device.ram.block_bytes);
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
    let search = Search { analysis, device, settings, bus, fixed, plain };
    let mut best = search.best()?;
    let better = |best: Built, plan: Plan| -> Result<Built, Diagnostic> {
        let other = Search { plain: Plan { streams: Vec::new(), rows: Vec::new(), ..plan }, ..search }.best()?;
        Ok(if search.score_of(&other) < search.score_of(&best) { other } else { best })
    };
    if best.area.ram > usable.ram && place != Place::Chip {
        let plan = Plan { cache_bytes: 0, ..best.plan.clone() };
        best = better(best, plan)?;
    }
    if fullness(best.area, device) > 1.0 {
        for most_units in search.fewer_units(&best.plan)? {
            let plan = Plan { most_units: Some(most_units), ..best.plan.clone() };
            best = better(best, plan)?;
        }
    }
    let mut fetches = false;
    best.design.walk(|step| fetches |= matches!(step, Step::Pipeline(own) if own.fetched_arrays().next().is_some()));
    let is_starved = matches!(predict(analysis, &best.design, bus).limit, Limit::IrregularAccess | Limit::Bandwidth);
    if fetches && settings.level() == Level::Advanced && (is_starved || best.area.ram > usable.ram) {
        for loads_a_cache in LOADS_A_CACHE {
            let plan = Plan { ring_bytes: (ram_bytes * RING_SHARE) as u32, loads_a_cache, ..best.plan.clone() };
            best = better(best, plan)?;
        }
    }
    if best.area.lut > FULL * usable.lut && best.area.dsp < FULL * usable.dsp {
        let plan = Plan { shifts_in_multipliers: true, ..best.plan.clone() };
        best = better(best, plan)?;
    }
    search.check_fit(&best).map(|()| best)
}

fn check_capacity(analysis: &Analysis, device: &Fpga, place: Place) -> Result<(), Diagnostic> {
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

    fn lowered(&self, body: &[Stmt], plan: &Plan) -> Result<Design, Diagnostic> {
        let latency = |values: &_, value| loopmill_hardware::latency(values, value, self.style());
        lower(self.analysis, body, self.fixed, plan, self.bus.bytes, &latency)
    }

    fn built(&self, body: &[Stmt], streams: Vec<Stream>, main: Option<usize>) -> Result<Built, Diagnostic> {
        self.built_from(body, Plan { streams, ..self.plain.clone() }, main)
    }

    pub fn built_from(&self, body: &[Stmt], plan: Plan, main: Option<usize>) -> Result<Built, Diagnostic> {
        let design = self.lowered(body, &plan)?;
        let circuit = loopmill_hardware::build(&design, self.style());
        Ok(Built { area: area(&circuit, self.device), plan, design, circuit, main })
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
            (low, high) = if fullness(area, self.device) <= 1.0 { (low, middle) } else { (middle + 1, high) };
        }
        Ok(UNITS_OF_A_KIND[low.min(UNITS_OF_A_KIND.len() - 1)..].iter().copied().take(2).collect())
    }

    /// The lower the better. Any design that fits beats all that do not, and of those the smallest wins.
    fn score(&self, seconds: f64, area: Resources) -> f64 {
        const TOO_LARGE: f64 = 1e200;
        match fullness(area, self.device) {
            fullness if fullness > 1.0 => TOO_LARGE * fullness,
            fullness => seconds.max(SHORTEST_SECONDS) * (1.0 + PRICE_OF_A_FULL_CHIP * fullness),
        }
    }

    pub fn shortest_cycles(&self) -> f64 {
        SHORTEST_SECONDS * self.device.mhz * 1e6
    }

    pub fn score_of(&self, built: &Built) -> f64 {
        self.score(built.assess(self.analysis, self.device).estimate.seconds, built.area)
    }

    /// Whether the user asks for what only a stream has.
    fn wants_a_stream(&self) -> bool {
        let Settings { lanes, depth, units, strip, window, .. } = self.settings;
        [lanes, depth, units].into_iter().any(|&count| count > Some(1)) || strip.is_some() || *window == Some(true)
    }

    /// It may not fit.
    fn best(&self) -> Result<Built, Diagnostic> {
        let (kernel, settings) = (&self.analysis.kernel, self.settings);
        let unstreamed = predict(self.analysis, &self.lowered(&kernel.body, &self.plain)?, self.bus);
        let (parts, obstacle) = self.divide(&unstreamed);
        let is_deep_enough = |part: &&Part| {
            let chain = self.analysis.any_chain(part.chain);
            chain.time.is_some() || settings.depth.is_none_or(|depth| depth as usize == chain.sweeps())
        };
        let heaviest =
            parts.iter().filter(is_deep_enough).max_by(|a, b| a.weight.total_cmp(&b.weight)).map(|own| own.chain);
        let Settings { lanes, depth, strip, window, .. } = *settings;
        if let Some(units @ 2..) =
            settings.units.filter(|_| lanes.max(depth).max(strip) <= Some(1) && window != Some(true))
        {
            let others = Search {
                settings: &Settings { units: Some(1), ..settings.clone() },
                plain: self.plain.clone(),
                ..*self
            };
            let least = parts.iter().map(|part| part.weight).fold(0.0, f64::max);
            match self.best_row(&others.best()?, units, (&unstreamed.loops, least), &mut BTreeSet::new()) {
                Some(Ok(built)) => return Ok(Built { main: None, ..built }),
                Some(Err(why)) if heaviest.is_none() => return Err(why),
                _ => {}
            }
        }
        if heaviest.is_none() && self.wants_a_stream() {
            let message =
                format!("the choices of --set cannot be built on {}: no loop can be streamed so", self.device.name);
            return Err(obstacle.unwrap_or(Diagnostic::new(kernel.span, message, "leave that choice to the compiler")));
        }
        let free = Settings { place: settings.place.filter(|&own| own != Place::Chip), ..Settings::default() };
        let (mut offers, mut weight) = (Vec::new(), 0.0);
        for part in &parts {
            let is_main = heaviest == Some(part.chain);
            let own = self.offers(part, if is_main { settings } else { &free })?;
            if is_main && self.wants_a_stream() || own.iter().any(|offer| offer.cycles[0] < part.weight) {
                weight += part.weight;
                offers.push(own);
            }
        }
        let main = heaviest.filter(|_| self.wants_a_stream() || 2.0 * weight > unstreamed.cycles);
        let mut best = self.fitted(&offers, unstreamed.cycles - weight, main)?;
        if fullness(best.area, self.device) > 1.0 && !self.wants_a_stream() && !offers.is_empty() {
            let plain = self.built(&kernel.body, Vec::new(), None)?;
            best = if self.score_of(&plain) < self.score_of(&best) { plain } else { best };
        }
        let has_room = fullness(best.area, self.device) < 1.0 && settings.units.is_none();
        Ok(if has_room { self.with_rows(best) } else { best })
    }

    /// Those that could fit, or else the smallest.
    fn offers(&self, part: &Part, forced: &Settings) -> Result<Vec<Offer>, Diagnostic> {
        let buses = [self.bus, Bus::of(self.device, self.plain.place, self.device.mhz_when_full)];
        let mut sized: Vec<_> =
            self.variants(part, forced)?.into_iter().map(|own| (own, part.sketch.area(&own.0))).collect();
        let least = sized.iter().map(|own| fullness(own.1, self.device)).fold(f64::INFINITY, f64::min);
        sized.retain(|own| fullness(own.1, self.device) <= least.max(1.5));
        let offer = |((stream, passes), area)| Offer {
            stream,
            cycles: buses.map(|bus| part.sketch.cycles(&stream, passes, &bus)),
            area,
        };
        Ok(sized.into_iter().map(offer).collect())
    }

    /// `other_cycles` are spent outside the streams.
    fn fitted(&self, offers: &[Vec<Offer>], other_cycles: f64, main: Option<usize>) -> Result<Built, Diagnostic> {
        let sum = |picks: &[Offer]| picks.iter().fold(Resources::default(), |sum, offer| sum + offer.area);
        let build = |picks: &[Offer]| {
            self.built(&self.analysis.kernel.body, picks.iter().map(|own| own.stream).collect(), main)
        };
        let smaller = |a: &&Offer, b: &&Offer| fullness(a.area, self.device).total_cmp(&fullness(b.area, self.device));
        let smallest: Vec<Offer> = offers.iter().filter_map(|own| own.iter().min_by(smaller).copied()).collect();
        let mut best = build(&smallest)?;
        // A circuit's area is taken to be that of the smallest, and a multiple of what the sketches add to that.
        let (least, mut factor) = (best.area, Resources { lut: 1.0, ff: 1.0, dsp: 1.0, ram: 1.0 });
        let added = |sketched: Resources| sketched.zip(sum(&smallest), |own, least| own - least);
        let mut tried = vec![best.plan.streams.clone()];
        for _ in 0..ROUNDS {
            let whole = |sketched| least + added(sketched).zip(factor, |amount, factor| amount * factor);
            let picks = self.share_chip(offers, other_cycles, &whole);
            if tried.iter().any(|streams| streams.iter().eq(picks.iter().map(|own| &own.stream))) {
                break;
            }
            tried.push(picks.iter().map(|own| own.stream).collect());
            let Ok(built) = build(&picks) else { break };
            let (expected, actual) = (fullness(whole(sum(&picks)), self.device), fullness(built.area, self.device));
            let grown = built.area.zip(least, |own, least| own - least);
            factor = grown
                .zip(added(sum(&picks)), |grown, added| if grown > 0.0 && added > 0.0 { grown / added } else { 1.0 });
            best = if self.score_of(&built) < self.score_of(&best) { built } else { best };
            if actual <= 1.0 && (expected < FULL || NEAR.contains(&(actual / expected))) {
                break;
            }
        }
        Ok(best)
    }

    /// One offer for each stream. `whole` gives the circuit's area from the sum of theirs.
    fn share_chip(
        &self,
        offers: &[Vec<Offer>],
        other_cycles: f64,
        whole: &dyn Fn(Resources) -> Resources,
    ) -> Vec<Offer> {
        let score = |picks: &[Offer]| {
            let area = whole(picks.iter().fold(Resources::default(), |sum, offer| sum + offer.area));
            let share = fullness(area, self.device).min(1.0);
            let cycles: f64 = picks.iter().map(|own| own.cycles[0] + share * (own.cycles[1] - own.cycles[0])).sum();
            self.score((cycles + other_cycles) / (clock(area, self.device) * 1e6), area)
        };
        let cheapest = |own: &[Offer], cost: &mut dyn FnMut(&Offer) -> f64| {
            own.iter()
                .map(|offer| (cost(offer), offer))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map_or(own[0], |best| *best.1)
        };
        let at_price = |price: f64| -> Vec<Offer> {
            offers
                .iter()
                .map(|own| cheapest(own, &mut |it| it.cycles[1] + price * fullness(it.area, self.device)))
                .collect()
        };
        let prices = (0..if offers.len() > 1 { 60 } else { 1 }).map(|exponent| at_price(2f64.powi(exponent)));
        let mut picks = prices.min_by(|a, b| score(a).total_cmp(&score(b))).unwrap_or_default();
        // Each stream in turn may take what the others left.
        for (at, own) in offers.iter().enumerate() {
            picks[at] = cheapest(own, &mut |offer| {
                picks[at] = *offer;
                score(&picks)
            });
        }
        picks
    }

    fn check_fit(&self, built: &Built) -> Result<(), Diagnostic> {
        let amounts = built.area.named().into_iter().zip(self.device.usable().named());
        let lacking = amounts.filter(|(needed, usable)| needed.1 > usable.1);
        let words = |((name, needed), (_, usable)): ((&str, f64), (&str, f64))| {
            format!("{needed:.0} {name}, and {usable:.0} can be used")
        };
        let lacking: Vec<String> = lacking.map(words).collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let message = format!("the design does not fit {}: it needs {}", self.device.name, lacking.join("; "));
        let span = built.main.map_or(self.analysis.kernel.span, |chain| self.analysis.any_chain(chain).span);
        let is_free = Settings { exact: self.settings.exact, ..Settings::default() } == *self.settings;
        let help =
            if is_free { "choose a larger --device" } else { "ask for less with --set, or choose a larger --device" };
        Err(Diagnostic::new(span, message, help))
    }
}

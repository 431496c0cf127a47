//! The fastest design that fits the chip.
//!
//! For each way to divide the kernel into circuits and to place its arrays, every circuit lists its legal variants.
//! They compete for one chip, so area gets a price, which rises until the sum of their best choices fits.

use super::memory::Storage;
use super::pipeline::Pipeline;
use super::stream::Stream;
use super::{Assessment, Cost, total};
use loopmill_analysis::{Analysis, Chain};
use loopmill_device::Fpga;
use loopmill_ir::{ArrayId, Diagnostic, Kernel, Stmt};
use loopmill_plan::fpga::{Circuit, Part, Plan, is_streamed, obstacle_to_streaming};
use loopmill_plan::{Level, Place, Settings};
use std::collections::BTreeSet;

const COUNTS: [u32; 16] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
const MOST_STEPS_A_PASS: u32 = 128;
const STRIPS: [u32; 9] = [32, 64, 128, 256, 512, 1024, 2048, 4096, 16384];
/// A design that fills the chip must be this much faster than a tiny one to be preferred.
const PRICE_OF_A_FULL_CHIP: f64 = 0.05;

type Variants = Vec<(Circuit, Cost)>;
type Pricing<'a> = Box<dyn Fn(&Circuit) -> Cost + 'a>;

pub fn choose(analysis: &Analysis, device: &Fpga, settings: &Settings) -> Result<Plan, Diagnostic> {
    let search = Search { analysis, device, settings, ordered: settings.exact || settings.level() == Level::None };
    if settings.tile.is_some() {
        let message = "--set tile: an FPGA streams its grid, and has no tiles";
        return Err(Diagnostic::new(analysis.kernel.span, message, "use --set strip=WIDTH"));
    }
    let may_stream = settings.level() == Level::Advanced && settings.window != Some(false);
    let mut divisions = vec![search.divide(&analysis.kernel.body, may_stream)];
    if may_stream && settings.window.is_none() {
        divisions.push(search.divide(&analysis.kernel.body, false));
        divisions.dedup();
    }
    let (mut best, mut refusal) = (None::<(Plan, f64)>, None);
    for parts in &divisions {
        for storage in search.placements(parts) {
            match search.design(parts, &storage) {
                Ok(design) if best.as_ref().is_none_or(|best| design.1 < best.1) => best = Some(design),
                Ok(_) => {}
                Err(why) => refusal = refusal.or(Some(why)),
            }
        }
    }
    let nothing = || Diagnostic::new(analysis.kernel.span, "no design was found", "force fewer choices");
    best.map(|(plan, _)| plan).ok_or_else(|| refusal.unwrap_or_else(nothing))
}

struct Search<'a> {
    analysis: &'a Analysis,
    device: &'a Fpga,
    settings: &'a Settings,
    ordered: bool,
}

impl<'a> Search<'a> {
    /// The parts of `block`: the largest chains that can be streamed, and every other loop.
    fn divide(&self, block: &[Stmt], may_stream: bool) -> Vec<Part> {
        let (mut parts, mut position) = (Vec::new(), 0);
        while let Some(stmt) = block.get(position) {
            position += 1;
            if let Stmt::Loop(looped) = stmt {
                let starts_here = |&at: &usize| self.analysis.chains[at].first == looped.index && self.streams(at);
                if let Some(chain) = (0..self.analysis.chains.len()).filter(|_| may_stream).find(starts_here) {
                    parts.push(Part::Stream { chain, steps: 1, strip: None });
                    position += self.analysis.chains[chain].statements - 1;
                    continue;
                }
                parts.push(Part::Loop(looped.index));
            }
            parts.extend(stmt.blocks().into_iter().flat_map(|inner| self.divide(inner, may_stream)));
        }
        parts
    }

    fn streams(&self, position: usize) -> bool {
        let chain = &self.analysis.chains[position];
        let too_deep = self.settings.depth.is_some_and(|depth| chain.sweeps() > depth as usize);
        let fuses = chain.time.is_some() || chain.statements > 1;
        !(too_deep || (fuses && self.settings.fuse == Some(false)))
            && obstacle_to_streaming(self.analysis, chain).is_none()
            && Stream::of(&self.storage(Place::Dram, BTreeSet::new()), position, self.ordered).is_some()
    }

    fn storage(&self, place: Place, on_chip: BTreeSet<ArrayId>) -> Storage<'a> {
        Storage { analysis: self.analysis, device: self.device, place, on_chip }
    }

    /// Off the chip but for small arrays; the same with as many as half the RAM holds; and all on the chip.
    fn placements(&self, parts: &[Part]) -> Vec<Storage<'a>> {
        let all = self.storage(Place::Chip, Kernel::touched_by(&self.analysis.kernel.body));
        let place = self.settings.place.unwrap_or(Place::Dram);
        if place == Place::Chip {
            return vec![all];
        }
        let grids = |chain: &'a Chain| {
            (0..chain.fields.len()).filter(|&field| is_streamed(chain, field)).map(|field| chain.fields[field].array)
        };
        let chains = parts.iter().filter_map(|part| match *part {
            Part::Stream { chain, .. } => Some(&self.analysis.chains[chain]),
            Part::Loop(_) => None,
        });
        let mut others: Vec<ArrayId> = all.on_chip.difference(&chains.flat_map(grids).collect()).copied().collect();
        others.sort_by(|&a, &b| all.array_bytes(a).total_cmp(&all.array_bytes(b)));
        let smallest_within = |share: f64| {
            let mut blocks = share * self.device.usable().ram;
            let fitting = others.iter().copied().take_while(|&array| {
                blocks -= all.ram(all.array_bytes(array), 1.0).ram;
                blocks >= 0.0
            });
            self.storage(place, fitting.collect())
        };
        let mut placements = vec![smallest_within(1.0 / 64.0), smallest_within(0.5)];
        placements.dedup_by(|a, b| a.on_chip == b.on_chip);
        if self.settings.place.is_none() {
            placements.retain(|storage| storage.on_chip != all.on_chip);
            placements.push(all);
        }
        placements
    }

    /// The best plan with these parts and this storage, and its score: the lower the better.
    fn design(&self, parts: &[Part], storage: &Storage) -> Result<(Plan, f64), Diagnostic> {
        self.check_capacity(storage)?;
        let weight = |&at: &usize| parts[at].weight(self.analysis);
        let heaviest = (0..parts.len()).max_by(|a, b| weight(a).total_cmp(&weight(b)));
        let free = Settings { level: self.settings.level, ..Settings::default() };
        let variants_of =
            |at: usize| self.variants(parts[at], storage, if Some(at) == heaviest { self.settings } else { &free });
        let variants: Vec<Variants> = (0..parts.len()).map(variants_of).collect::<Result<_, _>>()?;
        let (picks, assessment) = share_chip(storage, &variants);

        let (resource, fullness) = assessment.area.scarcest(self.device.usable());
        if fullness > 1.0 {
            let amounts = assessment.area.named().into_iter().zip(self.device.usable().named());
            let (needed, usable) = amounts.filter(|(of, _)| of.0 == resource).fold((0.0, 0.0), |_, (a, b)| (a.1, b.1));
            let name = &self.device.name;
            let message =
                format!("the design does not fit {name}: it needs {needed:.0} {resource}, and {usable:.0} can be used");
            let span = heaviest.map_or(self.analysis.kernel.span, |at| parts[at].span(self.analysis));
            let unforced = Settings { exact: self.settings.exact, ..Settings::default() } == *self.settings;
            let help = if unforced {
                "choose a larger --device"
            } else {
                "ask for less with --set, or choose a larger --device"
            };
            return Err(Diagnostic::new(span, message, help));
        }
        let circuits = variants.iter().zip(picks).map(|(variants, pick)| variants[pick].0).collect();
        let plan = Plan { circuits, place: storage.place, on_chip: storage.on_chip.clone(), ordered: self.ordered };
        Ok((plan, score(storage, &assessment)))
    }

    fn check_capacity(&self, storage: &Storage) -> Result<(), Diagnostic> {
        let kernel = &self.analysis.kernel;
        let bytes: f64 = Kernel::touched_by(&kernel.body).into_iter().map(|array| storage.array_bytes(array)).sum();
        let capacity = self.device.memory.bytes as f64;
        if storage.place == Place::Host || bytes <= capacity {
            return Ok(());
        }
        let (name, needed, there) = (&self.device.name, bytes / 1e6, capacity / 1e6);
        let message =
            format!("the arrays do not fit the memory of {name}: they take {needed:.0} MB, and it has {there:.0} MB");
        Err(Diagnostic::new(kernel.span, message, "choose smaller sizes, or leave them on the host: --set place=host"))
    }

    /// The legal circuits for `part` that agree with `forced`.
    fn variants(&self, part: Part, storage: &Storage, forced: &Settings) -> Result<Variants, Diagnostic> {
        let refuse = |why: &str| {
            let message = format!("the choices of --set cannot be built on {}: {why}", self.device.name);
            Diagnostic::new(part.span(self.analysis), message, "leave that choice to the compiler")
        };
        let counts = |forced_count: Option<u32>, useful: f64| match forced_count {
            Some(count) => vec![count],
            None if forced.level() == Level::None => vec![1],
            None => COUNTS.into_iter().filter(|&count| count == 1 || f64::from(count) <= useful).collect(),
        };
        let unknown = || refuse("the sizes do not tell how often this loop runs");
        let (cost, interval, shapes, lanes, units): (Pricing, _, _, _, _) = match part {
            Part::Stream { chain, .. } => {
                let stream = Stream::of(storage, chain, self.ordered).ok_or_else(unknown)?;
                let shapes = self.stream_shapes(chain, &stream, forced).map_err(|why| refuse(&why))?;
                let (lanes, interval) = (counts(forced.lanes, stream.extents.iter().product()), stream.interval);
                (Box::new(move |circuit| stream.cost(circuit)), interval, shapes, lanes, counts(forced.units, 1.0))
            }
            Part::Loop(_)
                if forced.depth.is_some_and(|depth| depth > 1)
                    || forced.strip.is_some()
                    || forced.window == Some(true) =>
            {
                return Err(refuse("depth, strip and window need sweeps that can be streamed, and this loop is none"));
            }
            Part::Loop(index) => {
                let pipeline = Pipeline::of(storage, index, self.ordered).ok_or_else(unknown)?;
                let (lanes, units) = (counts(forced.lanes, pipeline.trips()), counts(forced.units, pipeline.shares));
                let interval = pipeline.interval;
                (Box::new(move |circuit| pipeline.cost(circuit)), interval, vec![part], lanes, units)
            }
        };
        let (mut variants, mut illegal) = (Vec::new(), None);
        for &part in &shapes {
            for (&lanes, &units) in lanes.iter().flat_map(|lanes| units.iter().map(move |units| (lanes, units))) {
                let circuit = Circuit { part, lanes, units, interval };
                match circuit.check(self.analysis, self.ordered) {
                    Ok(()) => variants.push((circuit, cost(&circuit))),
                    Err(why) => illegal = illegal.or(Some(why)),
                }
            }
        }
        if variants.is_empty() { Err(refuse(&illegal.unwrap_or_default())) } else { Ok(variants) }
    }

    /// The steps of a pass and the strips to try.
    fn stream_shapes(&self, chain: usize, stream: &Stream, forced: &Settings) -> Result<Vec<Part>, String> {
        let sweeps = self.analysis.chains[chain].sweeps() as u32;
        let passes = |steps: u32| (stream.time_steps / f64::from(steps)).ceil();
        let steps: Vec<u32> = match forced.depth {
            Some(depth) if depth % sweeps == 0 => vec![depth / sweeps],
            Some(depth) => {
                return Err(format!("a time step has {sweeps} sweeps, and depth={depth} is no multiple of that"));
            }
            None => {
                let mut steps: Vec<u32> = (1..=32).chain((36..=MOST_STEPS_A_PASS).step_by(4)).collect();
                // A longer cascade pays only if it saves a pass.
                steps.dedup_by_key(|steps| passes(*steps));
                steps
            }
        };
        let widest = stream.extents[1..].iter().copied().fold(0.0, f64::max);
        let strips: Vec<Option<u32>> = match forced.strip {
            Some(strip) => vec![Some(strip)],
            None => [None]
                .into_iter()
                .chain(STRIPS.into_iter().filter(|&strip| f64::from(strip) < widest).map(Some))
                .collect(),
        };
        Ok(steps
            .iter()
            .flat_map(|&steps| strips.iter().map(move |&strip| Part::Stream { chain, steps, strip }))
            .collect())
    }
}

/// The seconds, with a small price on area. Any design that fits beats all that do not, and of those the smallest wins.
fn score(storage: &Storage, assessment: &Assessment) -> f64 {
    const TOO_LARGE: f64 = 1e200;
    let fullness = assessment.area.scarcest(storage.device.usable()).1;
    if fullness > 1.0 {
        TOO_LARGE * fullness
    } else {
        assessment.estimate.seconds * (1.0 + PRICE_OF_A_FULL_CHIP * fullness)
    }
}

/// One variant of each circuit, by position.
fn share_chip(storage: &Storage, variants: &[Variants]) -> (Vec<usize>, Assessment) {
    let (device, resident) = (storage.device, storage.resident_cost());
    let assess = |picks: &[usize]| {
        let costs = variants.iter().zip(picks).map(|(variants, &pick)| variants[pick].1);
        total(storage, &costs.chain([resident]).collect::<Vec<_>>())
    };
    let score_of = |picks: &[usize]| score(storage, &assess(picks));
    let least = |scores: &mut dyn Iterator<Item = f64>| {
        scores.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(at, _)| at)
    };

    let usable = device.usable();
    let trade = |(_, cost): &(Circuit, Cost)| {
        (cost.seconds(storage, device.mhz_when_full), (cost.area + storage.port_area() * cost.ports).scarcest(usable).1)
    };
    let trades: Vec<Vec<(f64, f64)>> = variants.iter().map(|variants| variants.iter().map(trade).collect()).collect();
    let at_price = |price: f64| -> Vec<usize> {
        trades.iter().map(|trades| least(&mut trades.iter().map(|(seconds, share)| seconds + price * share))).collect()
    };
    let priced: Vec<Vec<usize>> = (-30..40).map(|exponent| at_price(2f64.powi(exponent))).collect();
    let mut picks = priced[least(&mut priced.iter().map(|picks| score_of(picks)))].clone();

    // Each circuit in turn may take what the others left.
    for circuit in 0..variants.len() {
        let mut trial = picks.clone();
        picks[circuit] = least(&mut (0..variants[circuit].len()).map(|pick| {
            trial[circuit] = pick;
            score_of(&trial)
        }));
    }
    let assessment = assess(&picks);
    (picks, assessment)
}

//! The choices that a user forces with `--set KEY=VALUE`.

use crate::{Budget, Goal};
use serde::{Deserialize, Serialize};

/// What is `None` is left to the compiler.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The bits of the plain C are required.
    pub exact: bool,
    /// Cells computed at once: vector lanes, cells of a GPU thread, or pipelines side by side.
    pub lanes: Option<u32>,
    /// Sweeps in one pass through memory.
    pub depth: Option<u32>,
    /// Threads, or whole copies of a pipeline.
    pub units: Option<u32>,
    /// A tile's extents, slowest axis first.
    pub tile: Option<Vec<u32>>,
    /// The width of the strips in which a grid is streamed.
    pub strip: Option<u32>,
    /// The width of the patches in which a CPU goes through a strip; 1 leaves it whole.
    pub patch: Option<u32>,
    /// A circuit may cut its grid in strips.
    pub strips: Option<bool>,
    /// The steps in a block of a dense nest; 1 leaves such nests as written.
    pub block: Option<u32>,
    pub fuse: Option<bool>,
    pub window: Option<bool>,
    pub place: Option<Place>,
    pub level: Option<Level>,
    pub style: Option<Style>,
    /// Under [`Style::Threads`]: the trips of a work-item's innermost loops that are done at once.
    pub unroll: Option<u32>,
    /// These two steer the search for a circuit.
    pub goal: Option<Goal>,
    #[serde(flatten)]
    pub budget: Budget,
    /// The most AXI4 masters of a stream, where none can share a shell's port. It has no key.
    #[serde(skip)]
    pub masters: Option<usize>,
    /// The bits of the widest vector that a CPU is to use.
    pub vector: Option<u32>,
    /// Cells that wait for their neighbours run as a wavefront.
    pub skew: Option<bool>,
    /// Stores to places that come from data run side by side.
    pub scatter: Option<bool>,
    /// Cells that all go through the same data do so together.
    pub pairs: Option<bool>,
    /// A long reduction among few cells is cut in parts.
    pub split: Option<bool>,
    /// The trips of a serial loop that would do nothing are found in parallel.
    pub sift: Option<bool>,
    /// A recurrence whose steps compose runs in the lanes of vectors.
    pub scan: Option<bool>,
    /// What every row looks up for its columns is looked up once.
    pub table: Option<bool>,
    /// The independent part of a serial loop gets a loop of its own.
    pub fission: Option<bool>,
    /// Reciprocals and their roots are estimated and refined, and functions such as `exp` run in vectors.
    pub refine: Option<bool>,
    /// A GPU runs the outer control itself.
    pub resident: Option<bool>,
    /// A circuit starts a trip before the last has ended.
    pub pipeline: Option<bool>,
    /// It takes arrays to be apart, and lets their accesses pass each other.
    pub restrict: Option<bool>,
    /// It keeps several partial results of a reduction.
    pub interleave: Option<bool>,
    /// It hands what one trip stores to the next in a register.
    pub forward: Option<bool>,
    /// It fetches ahead while it computes.
    pub prefetch: Option<bool>,
    /// It moves long bursts.
    pub burst: Option<bool>,
    /// It computes both arms of a branch and picks one.
    pub select: Option<bool>,
    /// What the kernel fills an array with is computed in place of loading it.
    pub generate: Option<bool>,
    /// All nests are in one bitstream, and share the chip.
    pub together: Option<bool>,
}

/// Where an FPGA keeps the grid between passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Chip,
    Dram,
    Host,
}

/// The three levels of Zohouri et al. (2016): as written; lanes and units; also windows, fusion and blocking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    None,
    Basic,
    Advanced,
}

/// What follows each other through an FPGA's pipelines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// The trips of loops.
    Loops,
    /// Work-items, as a vendor's compiler builds an NDRange kernel.
    Threads,
}

const LARGEST_COUNT: u32 = 1 << 20;
const LARGEST_EXTENT: u32 = 1 << 30;

impl Settings {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let largest = if matches!(key, "tile" | "strip") { LARGEST_EXTENT } else { LARGEST_COUNT };
        let count = |text: &str| {
            let count = text.parse().ok().filter(|count| (1..=largest).contains(count));
            count.ok_or_else(|| format!("`{key}` takes a whole number from 1 to {largest}, not `{text}`"))
        };
        let switch = || match value {
            "on" | "true" | "yes" | "1" => Ok(true),
            "off" | "false" | "no" | "0" => Ok(false),
            _ => Err(format!("`{key}` takes `on` or `off`, not `{value}`")),
        };
        match (key, value) {
            ("lanes", _) => self.lanes = Some(count(value)?),
            ("depth", _) => self.depth = Some(count(value)?),
            ("units", _) => self.units = Some(count(value)?),
            ("unroll", _) => self.unroll = Some(count(value)?),
            ("strip", _) => self.strip = Some(count(value)?),
            ("patch", "off") => self.patch = Some(1),
            ("patch", _) => self.patch = Some(count(value)?),
            ("strips", _) => self.strips = Some(switch()?),
            ("tile", _) => self.tile = Some(value.split('x').map(count).collect::<Result<_, _>>()?),
            ("block", "off") => self.block = Some(1),
            ("block", _) => self.block = Some(count(value)?),
            ("fuse", _) => self.fuse = Some(switch()?),
            ("window", _) => self.window = Some(switch()?),
            ("skew", _) => self.skew = Some(switch()?),
            ("scatter", _) => self.scatter = Some(switch()?),
            ("pairs", _) => self.pairs = Some(switch()?),
            ("split", _) => self.split = Some(switch()?),
            ("sift", _) => self.sift = Some(switch()?),
            ("scan", _) => self.scan = Some(switch()?),
            ("table", _) => self.table = Some(switch()?),
            ("fission", _) => self.fission = Some(switch()?),
            ("refine", _) => self.refine = Some(switch()?),
            ("resident", _) => self.resident = Some(switch()?),
            ("pipeline", _) => self.pipeline = Some(switch()?),
            ("restrict", _) => self.restrict = Some(switch()?),
            ("interleave", _) => self.interleave = Some(switch()?),
            ("forward", _) => self.forward = Some(switch()?),
            ("prefetch", _) => self.prefetch = Some(switch()?),
            ("burst", _) => self.burst = Some(switch()?),
            ("select", _) => self.select = Some(switch()?),
            ("generate", _) => self.generate = Some(switch()?),
            ("together", _) => self.together = Some(switch()?),
            ("place", "chip") => self.place = Some(Place::Chip),
            ("place", "dram") => self.place = Some(Place::Dram),
            ("place", "host") => self.place = Some(Place::Host),
            ("place", _) => return Err(format!("`place` takes `chip`, `dram` or `host`, not `{value}`")),
            ("level", "none") => self.level = Some(Level::None),
            ("level", "basic") => self.level = Some(Level::Basic),
            ("level", "advanced") => self.level = Some(Level::Advanced),
            ("level", _) => return Err(format!("`level` takes `none`, `basic` or `advanced`, not `{value}`")),
            ("style", "loops") => self.style = Some(Style::Loops),
            ("style", "threads") => self.style = Some(Style::Threads),
            ("style", _) => return Err(format!("`style` takes `loops` or `threads`, not `{value}`")),
            ("goal", _) => self.goal = Some(value.parse()?),
            _ if Budget::KEYS.contains(&key) => self.budget.set(key, value)?,
            ("vector", "128" | "256" | "512") => self.vector = Some(count(value)?),
            ("vector", _) => return Err(format!("`vector` takes 128, 256 or 512 bits, not `{value}`")),
            _ => {
                let keys = "lanes, depth, units, tile, strip, patch, strips, block, fuse, window, place, level, vector, \
                            style, unroll, goal, area, lut, ff, dsp, ram, \
                            pipeline, restrict, interleave, forward, prefetch, burst, select, generate, together, \
                            scan, table, fission, refine, \
                            skew, scatter, pairs, split, sift and resident";
                return Err(format!("there is no choice `{key}`; the choices are {keys}"));
            }
        }
        Ok(())
    }

    pub fn level(&self) -> Level {
        self.level.unwrap_or(Level::Advanced)
    }

    /// Unlike the other choices, this one and the next change the normal form.
    pub fn generates(&self) -> bool {
        self.generate.unwrap_or(self.level() == Level::Advanced && !self.is_threaded())
    }

    pub fn is_threaded(&self) -> bool {
        self.style == Some(Style::Threads)
    }

    /// Whether a technique of this `level` may be used, given its own `switch`.
    pub fn allows(&self, switch: Option<bool>, level: Level) -> bool {
        self.level() >= level && switch != Some(false)
    }
}

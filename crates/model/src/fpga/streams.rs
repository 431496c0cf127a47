//! Which chains of a circuit are streamed, and how wide and deep.

use super::Bus;
use loopmill_analysis::Analysis;
use loopmill_device::Fpga;
use loopmill_ir::{Diagnostic, Known, Stmt, Value, walk};
use loopmill_lower::fpga::{Design, Latency, Streamed, lower};
use loopmill_plan::{Level, Settings};

const MOST_LANES: u32 = 64;
const DEEPEST: u32 = 256;

/// Every chain that can be is streamed, the outermost first. It has one lane and one step a pass unless more are forced.
pub fn design(
    analysis: &Analysis,
    device: &Fpga,
    settings: &Settings,
    fixed: &Known,
    latency: Latency,
) -> Result<Design, Diagnostic> {
    let (lanes, depth, span) = (settings.lanes.unwrap_or(1), settings.depth.unwrap_or(1), analysis.kernel.span);
    let refuse = |span, message: String| Diagnostic::new(span, message, "leave `lanes` and `depth` to the compiler");
    if lanes > MOST_LANES || depth > DEEPEST {
        return Err(refuse(span, format!("a circuit has at most {MOST_LANES} lanes, and {DEEPEST} sweeps a pass")));
    }
    let lowered = |streams: &[Streamed]| lower(analysis, fixed, streams, Bus::of(device).bytes, latency);
    let may_stream = settings.level() == Level::Advanced && settings.window != Some(false);
    let (mut streams, mut obstacle) = (Vec::new(), None);
    for (at, chain) in analysis.chains.iter().enumerate().filter(|_| may_stream) {
        let sweeps = chain.sweeps() as u32;
        let is_deep = chain.time.is_some() && depth > 1;
        let is_within = |own: &Streamed| covers(analysis, &analysis.kernel.body, own, chain.first);
        if streams.iter().any(is_within) || chain.stages.len() > 1 && settings.fuse == Some(false) {
            continue;
        }
        if is_deep && depth % sweeps != 0 {
            return Err(refuse(chain.span, format!("a pass takes whole time steps, each of {sweeps} sweeps")));
        }
        let streamed =
            Streamed { chain: at, lanes, steps: if is_deep { depth / sweeps } else { 1 }, exact: settings.exact };
        match lowered(&[streamed]) {
            Ok(_) => streams.push(streamed),
            Err(why) => obstacle = obstacle.or(Some(why)),
        }
    }
    let is_deep = |own: &Streamed| analysis.chains[own.chain].time.is_some();
    if lanes > 1 && streams.is_empty() || depth > 1 && !streams.iter().any(is_deep) {
        return Err(
            obstacle.unwrap_or_else(|| refuse(span, "lanes and depth need a stream, and this has none".to_owned()))
        );
    }
    lowered(&streams)
}

/// Whether the loop `index` is among the statements of `block` that `streamed` stands for, or inside them.
fn covers(analysis: &Analysis, block: &[Stmt], streamed: &Streamed, index: Value) -> bool {
    let (chain, is_at) =
        (&analysis.chains[streamed.chain], |stmt: &Stmt, index| stmt.as_loop().is_some_and(|own| own.index == index));
    let Some(first) = block.iter().position(|stmt| is_at(stmt, chain.first)) else {
        return block.iter().flat_map(Stmt::blocks).any(|inner| covers(analysis, inner, streamed, index));
    };
    let mut found = false;
    walk(&block[first..first + chain.statements], &mut |stmt| found |= is_at(stmt, index));
    found
}

//! A pass through a cascade: its sources, line buffers, stages, reductions and sinks.

use crate::arrays;
use crate::datapath::{bits, literal};
use crate::masters::Master;
use crate::netlist::plain;
use crate::steps::Control;
use loopmill_ir::Value;
use loopmill_lower::fpga::{Cascade, Gather, Instance, Line, Transfer};

/// Bursts of 1 KiB on the widest bus, and queues that cover the memory's latency.
const BURST_BITS: i64 = 4;
const QUEUE_BITS: i64 = 7;

impl Control<'_> {
    pub(crate) fn cascade(&mut self, cascade: &Cascade, go: &str) -> String {
        self.say(cascade.span, &format!("a pass of {} sweeps, in {} lanes.", cascade.depth, cascade.lanes));
        // Its own masters must find in memory what earlier steps have stored.
        self.arrays.flushes.push(go.to_owned());
        self.masters.holds.push(format!("({go} && !stored)"));
        for transfer in &cascade.transfers {
            let cells = transfer.source.iter().flat_map(|source| &source.cells);
            cells.for_each(|&leaf| _ = self.datapath.wire(leaf));
        }
        cascade.stages.iter().for_each(|stage| self.stage(cascade, stage, go));
        let folds = self.timer(cascade.folds, go);
        self.datapath.netlist.may_be_unused(&folds);
        cascade.stages.iter().flat_map(|stage| &stage.gathers).for_each(|gather| self.gather(gather, go, &folds));
        cascade.transfers.iter().for_each(|transfer| self.transfer(cascade, transfer, go));
        let (has_passed, netlist) = (self.timer(cascade.ends, go), &mut self.datapath.netlist);
        let runs = netlist.fresh("runs");
        let ends = netlist.named("ends", 1, &format!("{runs} && {has_passed}"));
        netlist.register(&runs, 1);
        netlist.on_edge(&format!("if (clear) {runs} <= 0; else if (en) {runs} <= {go} || {runs} && !{ends};"));
        self.masters.holds.push(format!("({ends} && !stored)"));
        self.arrays.stale.push(ends.clone());
        self.relay("passed", ends, (0, 1)).at(1)
    }

    fn word(&mut self, value: Value) -> String {
        self.datapath.part(value, 0, (0, 32))
    }

    /// A signal that is high from that cycle of the pass on.
    fn timer(&mut self, cycle: Value, go: &str) -> String {
        let (cycles, netlist) = (self.word(cycle), &mut self.datapath.netlist);
        let passed = netlist.fresh("passed");
        netlist.wire(&passed, 1);
        netlist.instance(
            "lm_timer",
            &[],
            &[("clk", "clk"), ("en", "en"), ("start", go), ("cycles", &cycles), ("passed", &passed)],
        );
        passed
    }

    /// The lanes side by side, the first in the low bits.
    fn joined(&mut self, lanes: &[Value]) -> String {
        format!("{{{}}}", lanes.iter().rev().map(|&lane| self.datapath.at(lane, 0)).collect::<Vec<_>>().join(", "))
    }

    fn stage(&mut self, cascade: &Cascade, stage: &Instance, go: &str) {
        self.say(stage.span, &format!("a stage of {} cycles, with its line buffers.", stage.length));
        stage.lines.iter().for_each(|line| self.line(line));
        stage.window.iter().for_each(|&(leaf, of, cycles)| self.datapath.alias(leaf, of, cycles));
        let (moving, [columns, rows]) = (self.timer(stage.lag, go), cascade.extents.map(|extent| self.word(extent)));
        // A stage without a lag moves from the first cycle on.
        let moving = format!("{moving} && !{go}");
        let [x, y, z] = stage.position.map(|leaf| self.datapath.wire(leaf));
        let sizes = [("columns", &*columns), ("rows", &rows), ("x", &x), ("y", &y), ("z", &z)];
        let ports = [[("clk", "clk"), ("en", "en"), ("moving", &*moving)].as_slice(), &sizes].concat();
        self.datapath.netlist.instance("lm_position", &[("LANES", cascade.lanes.into())], &ports);
        self.datapath.let_flow(&stage.cycles);
        for &(leaf, value) in &stage.results {
            let (result, name) = (self.datapath.at(value, stage.length), self.datapath.wire(leaf));
            self.datapath.netlist.assign(&name, &result);
        }
    }

    fn line(&mut self, line: &Line) {
        let Some(room) = line.room else {
            let cycles = self.design.kernel.values.int_of(line.cycles).unwrap_or_default() as u32;
            return line.to.iter().zip(&line.from).for_each(|(&to, &from)| self.datapath.alias(to, from, cycles));
        };
        line.to.iter().for_each(|&leaf| _ = self.datapath.wire(leaf));
        let (from, to, cycles) =
            (self.joined(&line.from), self.joined(&line.to), self.datapath.part(line.cycles, 0, (0, room.ilog2())));
        let width = line.to.iter().map(|&leaf| i64::from(self.datapath.width_of(leaf))).sum();
        let ports = [("clk", "clk"), ("en", "en"), ("cycles", &cycles), ("a", &from), ("y", &to)];
        self.datapath.netlist.instance("lm_line", &[("WIDTH", width), ("BITS", room.ilog2().into())], &ports);
    }

    fn gather(&mut self, gather: &Gather, go: &str, folds: &str) {
        let ([a, b], total) = (gather.operands.map(|leaf| self.datapath.wire(leaf)), self.datapath.wire(gather.total));
        self.datapath.let_flow(&gather.cycles);
        let (sum, term) = (self.datapath.at(gather.sum, gather.latency), self.datapath.at(gather.term, 0));
        let (circles, width) = (self.timer(gather.circles, go), self.datapath.width_of(gather.total));
        let identity = literal(bits(gather.op.identity(self.design.kernel.values.ty(gather.total))), width);
        let mut ports =
            vec![("clk", "clk"), ("en", "en"), ("identity", &identity), ("term", &term), ("circles", &circles)];
        ports.extend([("folds", folds), ("a", &a), ("b", &b), ("sum", &sum), ("total", &total)]);
        self.datapath.netlist.instance(
            "lm_gather",
            &[("WIDTH", width.into()), ("CYCLES", gather.latency.into())],
            &ports,
        );
    }

    fn transfer(&mut self, cascade: &Cascade, transfer: &Transfer, go: &str) {
        let (design, array) = (self.design, transfer.array);
        self.say(cascade.span, &format!("{} on its way through the pass.", plain(&design.kernel[array].name)));
        let master = self.masters.add(&mut self.datapath.netlist, design, array);
        let element = 8 * design.kernel[array].element.bytes() as i64;
        let sizes = [("ELEMENT", element), ("BUS", (8 * design.bus_bytes).into()), ("LANES", cascade.lanes.into())];
        let sizes = [sizes.as_slice(), &[("BURST_BITS", BURST_BITS), ("QUEUE_BITS", QUEUE_BITS)]].concat();
        let sides = [
            (transfer.source.as_ref(), None),
            transfer.sink.as_ref().map_or((None, None), |own| (Some(&own.0), Some(&own.1))),
        ];
        for (flow, mask) in sides.into_iter().filter_map(|(flow, mask)| Some((flow?, mask))) {
            let holds = self.datapath.netlist.fresh("holds");
            self.datapath.netlist.wire(&holds, 1);
            let mut inner = vec![("en", "en".to_owned()), ("start", format!("en && {go}")), ("holds", holds.clone())];
            inner.extend([
                ("base", format!("{}_base", arrays::name(design, array))),
                ("first", self.word(transfer.first)),
            ]);
            inner.extend([
                ("count", self.word(flow.count)),
                ("due", self.timer(flow.lag, go)),
                ("cells", self.joined(&flow.cells)),
            ]);
            self.masters.holds.push(holds);
            match mask {
                None => master.connect(&mut self.datapath.netlist, "lm_source", &sizes, inner, &Master::SOURCE),
                Some(mask) => {
                    let stored = self.datapath.netlist.fresh("stored");
                    self.datapath.netlist.wire(&stored, 1);
                    inner.extend([("mask", self.joined(mask)), ("stored", stored.clone())]);
                    master.connect(&mut self.datapath.netlist, "lm_sink", &sizes, inner, &Master::WRITES);
                    self.masters.stored.push(stored);
                }
            }
        }
        master.tie_off(&mut self.datapath.netlist, transfer.source.is_some(), transfer.sink.is_some());
    }
}

//! One pass of a grid through a cascade of stages.
//!
//! The grid is one run of cells, cut into words of as many as there are lanes, whatever the length of its rows. In
//! cycle `t` of the pass, a signal with lag `l` carries word `t - l`. Lags are `I64`s that stay during a pass.

use loopmill_analysis::ReduceOp;
use loopmill_ir::{ArrayId, Span, Value};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Cascade {
    pub span: Span,
    pub lanes: u32,
    /// The sweeps of a pass.
    pub depth: u32,
    /// The cells of a row, and the rows of a plane.
    pub extents: [Value; 2],
    pub transfers: Vec<Transfer>,
    pub stages: Vec<Instance>,
    /// The cycle in which all cells are through, and the one in which all reductions are folded too.
    pub folds: Value,
    pub ends: Value,
}

/// A field's way from memory and back.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub array: ArrayId,
    /// Its first element.
    pub first: Value,
    pub source: Option<Flow>,
    /// With the lanes that are stored.
    pub sink: Option<(Flow, Vec<Value>)>,
}

#[derive(Clone, Debug)]
pub struct Flow {
    pub count: Value,
    pub lag: Value,
    /// A leaf for each lane.
    pub cells: Vec<Value>,
}

/// A stage in one of the pass's steps. Its cycle 0 has the lag of its own cells.
#[derive(Clone, Debug)]
pub struct Instance {
    pub span: Span,
    pub lag: Value,
    /// `I32` leaves for its first lane's x, y and z.
    pub position: [Value; 3],
    pub lines: Vec<Line>,
    /// Leaves that are a line's output of so many cycles ago.
    pub window: Vec<(Value, Value, u32)>,
    pub cycles: BTreeMap<Value, (u32, u32)>,
    /// The cycle in which each `(leaf, value)` of `results` leaves it.
    pub length: u32,
    pub results: Vec<(Value, Value)>,
    pub gathers: Vec<Gather>,
}

/// The leaves `to` are those `from`, some cycles later.
#[derive(Clone, Debug)]
pub struct Line {
    pub from: Vec<Value>,
    pub to: Vec<Value>,
    pub cycles: Value,
    /// The most cycles, a power of two; `None` if they are constant.
    pub room: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Gather {
    pub op: ReduceOp,
    /// A leaf among the instance's results: what all lanes add.
    pub term: Value,
    /// The operator, on two leaves, with its own schedule.
    pub operands: [Value; 2],
    pub sum: Value,
    pub cycles: BTreeMap<Value, (u32, u32)>,
    pub latency: u32,
    /// The cycle in which the first term has come round.
    pub circles: Value,
    /// The leaf that holds the result after the pass.
    pub total: Value,
}

impl Cascade {
    pub fn operands(&self) -> Vec<Value> {
        let mut operands = vec![self.extents[0], self.extents[1], self.folds, self.ends];
        for Transfer { first, source, sink, .. } in &self.transfers {
            let flows = source.iter().chain(sink.iter().map(|sink| &sink.0));
            operands.extend(flows.flat_map(|flow| [flow.count, flow.lag]).chain([*first]));
        }
        for stage in &self.stages {
            operands.extend(stage.lines.iter().map(|line| line.cycles).chain([stage.lag]));
            operands.extend(stage.results.iter().map(|own| own.1).chain(stage.gathers.iter().map(|own| own.circles)));
        }
        operands
    }
}

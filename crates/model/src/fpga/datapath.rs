//! The operators of one trip of a loop or one cell of a stage: their area, and the cycles that a value takes through
//! them. Both arms of a branch are built, and what no trip changes is computed beforehand.

use loopmill_analysis::{OpKind, Operations};
use loopmill_device::{Fpga, Operator, Resources};
use loopmill_ir::{Access, Carried, Stmt, Type, Value, Values};
use std::collections::{BTreeSet, HashMap};

/// Registers for each LUT, with those that keep parallel paths in step.
const REGISTERS_A_LUT: f64 = 1.5;

pub(super) fn logic(lut: f64) -> Resources {
    Resources { lut, ff: REGISTERS_A_LUT * lut, ..Resources::default() }
}

pub(super) fn operator(device: &Fpga, kind: OpKind, ty: Type) -> Operator {
    let operators = match ty {
        Type::F32 => &device.operators.f32,
        Type::F64 | Type::LongDouble => &device.operators.f64,
        Type::I64 | Type::U64 => &device.operators.i64,
        _ => &device.operators.i32,
    };
    let operator = match kind {
        OpKind::Add => operators.add,
        OpKind::Multiply => operators.multiply,
        OpKind::Divide => operators.divide,
        OpKind::Sqrt => operators.sqrt.unwrap_or(operators.divide),
        OpKind::Compare => operators.compare,
        OpKind::Function => operators.function.unwrap_or(operators.divide),
        OpKind::Convert if ty.is_float() || ty.bytes() >= 4 => operators.convert,
        OpKind::Convert | OpKind::Logic => Operator { lut: 4 * ty.bytes() as u32, dsp: 0, latency: 0 },
    };
    // No catalogue has extended precision; twice a double stands in.
    let times = if ty == Type::LongDouble { 2 } else { 1 };
    Operator { lut: operator.lut.saturating_mul(times), dsp: operator.dsp.saturating_mul(times), ..operator }
}

pub(super) fn area_of(operator: Operator) -> Resources {
    Resources { dsp: operator.dsp.into(), ..logic(operator.lut.into()) }
}

pub(super) struct Datapath<'a> {
    device: &'a Fpga,
    values: &'a Values,
    /// Loads, stores and branches in program order, without those of inner loops.
    pub statements: Vec<&'a Stmt>,
    /// The values that leave it: stored, carried on, or deciding something.
    outputs: Vec<Value>,
    varying: BTreeSet<Value>,
}

impl<'a> Datapath<'a> {
    /// `inputs` are the leaves from outside `body` that change from trip to trip; `results` are used after it.
    pub fn new(
        device: &'a Fpga,
        values: &'a Values,
        body: &'a [Stmt],
        inputs: impl IntoIterator<Item = Value>,
        results: impl IntoIterator<Item = Value>,
    ) -> Self {
        let (varying, outputs) = (inputs.into_iter().collect(), results.into_iter().collect());
        let mut path = Self { device, values, statements: Vec::new(), outputs, varying };
        path.gather(body);
        path
    }

    fn gather(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            self.varying.extend(stmt.results());
            match stmt {
                Stmt::If(branch) => {
                    self.gather(&branch.then);
                    self.gather(&branch.otherwise);
                    self.outputs.extend(stmt.operands());
                }
                Stmt::Store { value, .. } => self.outputs.push(*value),
                Stmt::Load { .. } => {}
                Stmt::Declare(_) | Stmt::Require(_) | Stmt::Loop(_) => continue,
            }
            self.statements.push(stmt);
        }
    }

    /// Also counts the arithmetic of `subscripts`. That of the others is done by counters.
    pub fn with_subscripts(mut self, subscripts: impl IntoIterator<Item = Value>) -> Self {
        self.outputs.extend(subscripts);
        self
    }

    pub fn area(&self) -> Resources {
        let operations = Operations::behind(self.values, self.outputs.iter().copied(), &self.varying);
        let areas = operations.0.iter().map(|(&(kind, ty), &count)| area_of(operator(self.device, kind, ty)) * count);
        areas.fold(Resources::default(), |sum, area| sum + area)
    }

    /// The pipeline's stages, from its first load to its last output.
    pub fn latency(&self, load: &dyn Fn(&Access) -> f64) -> f64 {
        let loaded = self.statements.iter().filter_map(|stmt| match stmt {
            Stmt::Load { result, access } => Some((*result, load(access))),
            _ => None,
        });
        self.longest(loaded.collect(), &self.outputs, load).unwrap_or(0.0)
    }

    /// The cycles from any of `from` to any of `to`, if one feeds the other.
    pub fn delay(&self, from: &[Value], to: &[Value], load: &dyn Fn(&Access) -> f64) -> Option<f64> {
        self.longest(from.iter().map(|&value| (value, 0.0)).collect(), to, load)
    }

    /// The cycles between trips that `carried` needs: the longest ring of one or two variables, for each trip in it.
    pub fn recurrence(&self, carried: &[Carried], load: &dyn Fn(&Access) -> f64) -> f64 {
        let delays: Vec<Vec<Option<f64>>> = carried
            .iter()
            .map(|from| carried.iter().map(|to| self.delay(&[from.current], &[to.next], load)).collect())
            .collect();
        let pairs = (0..carried.len()).flat_map(|a| (0..=a).map(move |b| (a, b)));
        pairs.filter_map(|(a, b)| Some((delays[a][b]? + delays[b][a]?) / 2.0)).fold(0.0, f64::max)
    }

    fn longest(&self, mut ready: HashMap<Value, f64>, to: &[Value], load: &dyn Fn(&Access) -> f64) -> Option<f64> {
        for stmt in &self.statements {
            let (results, cycles) = match stmt {
                Stmt::Load { result, access } => (vec![*result], load(access)),
                Stmt::If(_) => (stmt.results(), 0.0),
                _ => continue,
            };
            if let Some(start) = self.arrival(&mut ready, &stmt.operands()) {
                ready.extend(results.into_iter().map(|result| (result, start + cycles)));
            }
        }
        self.arrival(&mut ready, to)
    }

    /// When the last of `roots` is ready, if any is computed from what is in `ready`.
    fn arrival(&self, ready: &mut HashMap<Value, f64>, roots: &[Value]) -> Option<f64> {
        let last = |ready: &HashMap<Value, f64>, values: &[Value]| {
            values.iter().filter_map(|value| ready.get(value).copied()).reduce(f64::max)
        };
        for value in self.values.cone(roots.iter().copied()) {
            let (op, operands) = (self.values.op(value), self.values.op(value).operands());
            if let (Some(start), Some(&operand)) = (last(ready, &operands), operands.last()) {
                let is_rewiring = !self.values.ty(value).is_float() && !self.values.ty(operand).is_float();
                let kind = OpKind::of(op).filter(|&kind| kind != OpKind::Convert || !is_rewiring);
                let cycles = kind.map_or(0, |kind| operator(self.device, kind, self.values.ty(operand)).latency);
                ready.insert(value, start + f64::from(cycles));
            }
        }
        last(ready, roots)
    }
}

//! Each value's operator, and the delay lines in which values wait.

use crate::netlist::Netlist;
use crate::parts;
use crate::shared::Shared;
use crate::units::{self, Style};
use crate::widths::{Widths, low_bits};
use loopmill_ir::{BinOp, Cmp, Math, Op, Scalar, Type, UnOp, Value, Values};
use loopmill_lower::fpga::Turn;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Datapath<'a> {
    pub netlist: Netlist,
    values: &'a Values,
    style: Style,
    signals: BTreeMap<Value, String>,
    /// For the values that flow through a pipeline: when their operands are taken, and when they are there.
    cycles: BTreeMap<Value, (u32, u32)>,
    aliases: BTreeMap<Value, (Value, u32)>,
    /// By how many cycles each is needed later.
    taps: BTreeMap<Value, BTreeSet<u32>>,
    widths: Widths<'a>,
    shared: Vec<Shared>,
    /// For each value that takes turns: its unit, and the tokens at which a register keeps it.
    turns: BTreeMap<Value, (usize, Vec<String>)>,
}

pub(crate) fn width(ty: Type) -> u32 {
    if ty == Type::Bool { 1 } else { 8 * ty.bytes() as u32 }
}

/// As they lie in memory.
pub fn bits(scalar: Scalar) -> u64 {
    match (scalar.as_int(), scalar.ty()) {
        (Some(integer), ty) => integer as u64 & (u64::MAX >> (64 - width(ty))),
        (None, Type::F32) => (scalar.as_f64() as f32).to_bits().into(),
        (None, _) => scalar.as_f64().to_bits(),
    }
}

pub(crate) fn literal(bits: u64, width: u32) -> String {
    if bits < 1 << 16 { format!("{width}'d{bits}") } else { format!("{width}'h{bits:x}") }
}

/// The cycles of the operator for `value`; `None` for a leaf, or if there is no such operator.
pub fn latency(values: &Values, value: Value, style: Style) -> Option<u32> {
    if let Some(unit) = units::unit(values, value, style) {
        return Some(unit.latency);
    }
    match *values.op(value) {
        Op::Const(_) | Op::Cast(_) | Op::Exact(_) | Op::Call(Math::Fabs | Math::Copysign, _) => Some(0),
        Op::Leaf | Op::LongLiteral(_) | Op::Within(..) | Op::Call(..) => None,
        Op::Unary(op, _) => Some((op == UnOp::Neg && values.ty(value).is_int()).into()),
        Op::Binary(BinOp::Shl | BinOp::Shr, _, by) => Some(values.constant_of(by).is_none().into()),
        Op::Binary(..) | Op::Select(..) if values.ty(value) == Type::Bool => Some(0),
        _ => Some(1),
    }
}

impl<'a> Datapath<'a> {
    pub fn new(values: &'a Values, style: Style) -> Self {
        let (netlist, signals, cycles, aliases, taps, shared, turns) = Default::default();
        Self { netlist, values, style, signals, cycles, aliases, taps, widths: Widths::new(values), shared, turns }
    }

    pub fn width_of(&self, value: Value) -> u32 {
        width(self.values.ty(value))
    }

    fn name_for(&mut self, value: Value) -> String {
        self.netlist.fresh(self.values.name(value).filter(|name| !name.is_empty()).unwrap_or("t"))
    }

    /// `leaf` is the declared `signal`.
    pub fn bind(&mut self, leaf: Value, signal: &str) {
        self.netlist.may_be_unused(signal);
        self.signals.insert(leaf, signal.to_owned());
    }

    /// A new register for `leaf`, which is set from one of two signals.
    pub fn register(&mut self, leaf: Value) -> String {
        let name = self.name_for(leaf);
        self.netlist.uncounted_register(&name, self.width_of(leaf));
        self.netlist.count("choice", &[("W", self.width_of(leaf).into()), ("CONSTANT", 0)]);
        self.bind(leaf, &name);
        name
    }

    /// A new wire for `leaf`.
    pub fn wire(&mut self, leaf: Value) -> String {
        let name = self.name_for(leaf);
        self.netlist.wire(&name, self.width_of(leaf));
        self.bind(leaf, &name);
        name
    }

    /// `leaf` is what the leaf `of` was so many `cycles` ago, and shares its delay line.
    pub fn alias(&mut self, leaf: Value, of: Value, cycles: u32) {
        let (of, earlier) = self.aliases.get(&of).copied().unwrap_or((of, 0));
        self.aliases.insert(leaf, (of, earlier + cycles));
    }

    pub fn let_flow(&mut self, cycles: &BTreeMap<Value, (u32, u32)>) {
        self.cycles.extend(cycles);
    }

    /// `token` gives the signal that is high in a cycle of the region.
    pub fn take_turn(&mut self, Turn { value, cycle, unit: number }: Turn, token: impl Fn(u32) -> String) {
        let unit = units::unit(self.values, value, self.style).expect("only a unit is shared");
        let (width, done) = (self.width_of(value), cycle + 1 + unit.latency);
        let at = self.shared.iter().position(|own| own.number == number && own.unit == unit).unwrap_or_else(|| {
            let name = self.netlist.fresh("result");
            self.netlist.wire(&name, width);
            self.shared.push(Shared { unit, number, name, turns: Vec::new(), parts: Vec::new() });
            self.shared.len() - 1
        });
        self.shared[at].turns.push((value, cycle, token(cycle)));
        if self.cycles.contains_key(&value) {
            let name = self.wire(value);
            self.netlist.assign(&name, &self.shared[at].name);
        } else if !self.turns.contains_key(&value) {
            let name = self.name_for(value);
            self.netlist.register(&name, width);
            self.bind(value, &name);
        }
        let keeps = (!self.cycles.contains_key(&value)).then(|| token(done));
        self.turns.entry(value).or_insert((at, Vec::new())).1.extend(keeps);
    }

    fn connect_shared(&mut self) {
        for at in 0..self.shared.len() {
            let turns = self.shared[at].turns.clone();
            let operands = |(value, cycle, _): (Value, u32, String)| {
                let operands = self.values.op(value).operands().into_iter();
                operands.map(|own| (self.whole(own, cycle), self.width_of(own))).collect()
            };
            let operands: Vec<Vec<_>> = turns.into_iter().map(operands).collect();
            self.shared[at].connect(&mut self.netlist, &operands);
        }
        for (value, (at, tokens)) in self.turns.iter().filter(|own| !own.1.1.is_empty()) {
            let (name, result) = (&self.signals[value], &self.shared[*at].name);
            self.netlist.on_edge(&format!("if (en && ({})) {name} <= {result};", tokens.join(" || ")));
        }
    }

    /// An expression for `value` in `cycle` of a trip. The cycle does not matter for a value that stays.
    pub fn at(&mut self, value: Value, cycle: u32) -> String {
        self.part(value, cycle, (0, self.width_of(value)))
    }

    /// The `count` bits of `value` from bit `low`.
    pub fn part(&mut self, value: Value, cycle: u32, (low, count): (u32, u32)) -> String {
        let bits = self.slice(value, cycle, (low, count));
        self.widths.note_read(self.source(value), low_bits(count) << low);
        bits
    }

    fn source(&self, value: Value) -> Value {
        self.aliases.get(&value).map_or(value, |alias| alias.0)
    }

    fn signal(&mut self, value: Value, cycle: u32) -> String {
        let delay = self.cycles.get(&value).map_or(0, |cycles| cycle - cycles.1);
        let (value, earlier) = self.aliases.get(&value).copied().unwrap_or((value, 0));
        let (mut pending, mut missing) = (vec![value], BTreeSet::new());
        while let Some(own) = pending.pop() {
            let operands = self.values.op(own).operands();
            if !operands.is_empty() && !self.signals.contains_key(&own) && missing.insert(own) {
                pending.extend(operands);
            }
        }
        missing.into_iter().for_each(|own| self.operator(own));
        match delay + earlier {
            0 => self.signals[&value].clone(),
            delay => {
                self.taps.entry(value).or_default().insert(delay);
                format!("{}_after{delay}", self.signals[&value])
            }
        }
    }

    /// It may reach beyond an integer's width.
    fn slice(&mut self, value: Value, cycle: u32, (low, count): (u32, u32)) -> String {
        if let Some(scalar) = self.values.constant_of(value) {
            return literal((bits(scalar) >> low) & low_bits(count), count);
        }
        let (signal, width) = (self.signal(value, cycle), self.widths.of(self.source(value)));
        let inside = count.min(width.saturating_sub(low));
        if inside < width {
            self.netlist.may_be_unused(&signal);
        }
        let bits = |low: u32, count: u32| match count {
            _ if count == width => signal.clone(),
            1 => format!("{signal}[{low}]"),
            _ => format!("{signal}[{}:{low}]", low + count - 1),
        };
        let fill = match count - inside {
            0 => return bits(low, count),
            more if self.widths.may_be_negative(self.source(value)) => format!("{{{more}{{{}}}}}", bits(width - 1, 1)),
            more => literal(0, more),
        };
        if inside == 0 { fill } else { format!("{{{fill}, {}}}", bits(low, inside)) }
    }

    fn whole(&mut self, value: Value, cycle: u32) -> String {
        self.slice(value, cycle, (0, self.width_of(value)))
    }

    fn operator(&mut self, value: Value) {
        let (cycle, name) = (self.cycles.get(&value).map_or(0, |cycles| cycles.0), self.name_for(value));
        if let Some(unit) = units::unit(self.values, value, self.style) {
            let operands: Vec<String> =
                self.values.op(value).operands().into_iter().map(|a| self.whole(a, cycle)).collect();
            let inputs = ["a", "b", "c"].into_iter().zip(operands.iter().map(String::as_str));
            let ports: Vec<_> =
                [("clk", "clk"), ("en", "en")].into_iter().chain(inputs).chain([("y", &*name)]).collect();
            self.netlist.wire(&name, self.width_of(value));
            self.netlist.uncounted_instance(unit.module, &unit.parameters, &ports);
        } else {
            self.widths.narrow(value);
            let (expression, width) = (self.expression(value, cycle), self.widths.of(value));
            let is_joined = self.cycles.get(&value).is_some_and(|cycles| cycles.0 == cycles.1);
            if is_joined || latency(self.values, value, self.style) == Some(0) {
                self.netlist.wire(&name, width);
                self.netlist.assign(&name, &expression);
            } else {
                self.netlist.uncounted_register(&name, width);
                self.netlist.on_edge(&format!("if (en) {name} <= {expression};"));
            }
        }
        self.signals.insert(value, name);
    }

    fn compared(&mut self, a: Value, relation: &str, b: Value, cycle: u32) -> String {
        let (width, is_signed) = (self.widths.common([a, b]), self.values.ty(a).is_signed_int());
        let [a, b] = [a, b].map(|own| self.slice(own, cycle, (0, width)));
        if is_signed { format!("$signed({a}) {relation} $signed({b})") } else { format!("{a} {relation} {b}") }
    }

    fn expression(&mut self, value: Value, cycle: u32) -> String {
        let (ty, width, places) = (self.values.ty(value), self.widths.of(value), self.width_of(value));
        let (all, sign, magnitude) = ((0, width), (width - 1, 1), (0, width - 1));
        match self.values.op(value).clone() {
            Op::Unary(UnOp::Neg, a) if ty.is_float() => {
                format!("{{~{}, {}}}", self.slice(a, cycle, sign), self.slice(a, cycle, magnitude))
            }
            Op::Unary(op, a) => format!("{}{}", if op == UnOp::Neg { '-' } else { '~' }, self.slice(a, cycle, all)),
            Op::Call(Math::Fabs, of) => format!("{{1'b0, {}}}", self.slice(of[0], cycle, magnitude)),
            Op::Call(Math::Copysign, of) => {
                format!("{{{}, {}}}", self.slice(of[1], cycle, sign), self.slice(of[0], cycle, magnitude))
            }
            Op::Binary(BinOp::Shr, a, by) if let Some(by) = self.values.constant_of(by) => {
                self.slice(a, cycle, (bits(by) as u32 % places, width))
            }
            Op::Binary(op @ (BinOp::Shl | BinOp::Shr), a, by) => {
                let (shifted, by) = (self.slice(a, cycle, all), self.slice(by, cycle, (0, places.ilog2())));
                match op {
                    BinOp::Shl => format!("{shifted} << {by}"),
                    _ if self.widths.may_be_negative(a) => format!("$signed({shifted}) >>> {by}"),
                    _ => format!("{shifted} >> {by}"),
                }
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max), a, b) => {
                let is_first = self.compared(a, if op == BinOp::Min { "<" } else { ">" }, b, cycle);
                format!("{is_first} ? {} : {}", self.slice(a, cycle, all), self.slice(b, cycle, all))
            }
            Op::Binary(op, a, b) => {
                let signs =
                    [(BinOp::Add, '+'), (BinOp::Sub, '-'), (BinOp::And, '&'), (BinOp::Or, '|'), (BinOp::Xor, '^')];
                let sign = signs.iter().find(|own| own.0 == op).expect("the other operations have units").1;
                format!("{} {sign} {}", self.slice(a, cycle, all), self.slice(b, cycle, all))
            }
            Op::Compare(cmp, a, b) => {
                let relation = match cmp {
                    Cmp::Lt => "<",
                    Cmp::Le => "<=",
                    Cmp::Eq => "==",
                    Cmp::Ne => "!=",
                };
                self.compared(a, relation, b, cycle)
            }
            Op::Select(cond, a, b) => {
                format!("{} ? {} : {}", self.whole(cond, cycle), self.slice(a, cycle, all), self.slice(b, cycle, all))
            }
            Op::Cast(a) | Op::Exact(a) if ty == Type::Bool => format!("|{}", self.whole(a, cycle)),
            Op::Cast(a) | Op::Exact(a) => self.slice(a, cycle, all),
            other => unreachable!("{other:?} has no operator, or is used outside its scope"),
        }
    }

    /// Users come before their operands, so that it is known what they read.
    fn count_operators(&mut self) {
        for &value in self.signals.keys().rev() {
            let operands = self.values.op(value).operands();
            if operands.is_empty() || self.widths.read(value) == 0 {
                continue;
            }
            for (place, operand) in operands.into_iter().enumerate() {
                self.widths.note_read(self.source(operand), self.widths.needed(value, place));
            }
            let parts = parts::of_operator(self.values, value, self.style, &mut self.widths);
            match self.turns.get(&value) {
                Some(&(at, _)) => self.shared[at].parts.extend(parts),
                None => parts.iter().for_each(|part| self.netlist.count(part.name, &part.parameters)),
            }
        }
        self.shared.iter().filter_map(Shared::part).for_each(|part| self.netlist.count(part.name, &part.parameters));
    }

    /// The netlist, with every delay line in it.
    pub fn finish(mut self) -> Netlist {
        self.connect_shared();
        self.count_operators();
        self.netlist.comment("Values that wait for later cycles of their trip.");
        for (value, taps) in std::mem::take(&mut self.taps) {
            let (name, width) = (self.signals[&value].clone(), self.widths.of(value));
            let (mut from, mut so_far) = (name.clone(), 0);
            for tap in taps {
                let (to, sizes) =
                    (format!("{name}_after{tap}"), [("WIDTH", width.into()), ("CYCLES", (tap - so_far).into())]);
                self.netlist.wire(&to, width);
                self.netlist.count("lm_delay", &[("WIDTH", self.widths.read(value).count_ones().into()), sizes[1]]);
                self.netlist.uncounted_instance(
                    "lm_delay",
                    &sizes,
                    &[("clk", "clk"), ("en", "en"), ("a", &from), ("y", &to)],
                );
                (from, so_far) = (to, tap);
            }
        }
        self.netlist
    }
}

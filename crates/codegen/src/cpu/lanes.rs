//! Values in the lanes of vectors. A `Bool` is a vector of 0 or -1, as wide as the loop's widest element.

use super::roots::Hope;
use crate::expression::{c_type, expression, infix, is_safe_divisor, relation};
use crate::printer::Printer;
use loopmill_affine::Poly;
use loopmill_ir::{BinOp, Cmp, Math, Op, Type, UnOp, Value};
use loopmill_lower::cpu::Refines;
use loopmill_plan::cpu::{Varying, has_vector_function};
use std::collections::{BTreeSet, HashMap};
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct VectorType {
    element: Type,
    lanes: u32,
}

impl fmt::Display for VectorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.element, self.lanes)
    }
}

/// What the printed loops need defined before them.
#[derive(Default)]
pub(super) struct Needs {
    pub types: BTreeSet<VectorType>,
    functions: BTreeSet<(VectorType, Math)>,
}

impl Needs {
    /// For a machine whose registers hold `register_bytes`.
    pub fn definitions(&self, register_bytes: u32) -> String {
        let function = |(ty, math): &(VectorType, Math)| {
            let (name, half, lanes) = (math.name(), ty.lanes / 2, ty.lanes);
            let set = match 4 * lanes {
                bytes if bytes > register_bytes => None,
                16 => Some('b'),
                32 => Some('d'),
                64 => Some('e'),
                _ => None,
            };
            match set {
                Some(set) => format!("LM_FUNCTION({ty}, {lanes}, {name}, _ZGV{set}N{half}v_{name})\n"),
                None => format!("LM_FUNCTION_BY_LANE({ty}, {lanes}, {name})\n"),
            }
        };
        self.types.iter().map(|ty| ty.definition(register_bytes)).chain(self.functions.iter().map(function)).collect()
    }
}

impl VectorType {
    /// The macros of `vector.h` that define it, on a machine whose registers hold `register_bytes`.
    fn definition(&self, register_bytes: u32) -> String {
        let (Self { element, lanes }, ty) = (*self, c_type(self.element));
        let is_native = (16..=register_bytes).contains(&(lanes * element.bytes() as u32));
        let (integer, floating, sqrt) = if element.bytes() == 4 { ('d', 's', "sqrtf") } else { ('q', 'd', "sqrt") };
        let masked = match is_native {
            true => format!("LM_MASKED({self}, {ty}, {lanes}, {})", 8 * element.bytes()),
            false => format!("LM_MASKED_BY_LANE({self}, {ty}, {lanes})"),
        };
        let extra = match (element, is_native) {
            (Type::I32 | Type::I64, true) => format!("LM_BITS({self}, {lanes}, {integer}, {floating})\n"),
            (Type::I32 | Type::I64, false) => format!("LM_BITS_BY_LANE({self}, {lanes})\n"),
            (Type::F32 | Type::F64, true) => format!("LM_SQRT({self}, {lanes}, {sqrt}, {floating})\n"),
            (Type::F32 | Type::F64, false) => format!("LM_SQRT_BY_LANE({self}, {lanes}, {sqrt})\n"),
            _ => String::new(),
        };
        let extremes = match (element, is_native) {
            (Type::I32, true) => format!("LM_EXTREMES({self}, pminsd, pmaxsd)\n"),
            (Type::F32 | Type::F64, true) => format!("LM_EXTREMES({self}, minp{floating}, maxp{floating})\n"),
            (Type::I32 | Type::F32 | Type::F64, false) => format!("LM_EXTREMES_BY_MASK({self})\n"),
            _ => String::new(),
        };
        let roots = match (element, is_native) {
            (Type::F32, true) => format!("LM_OVER_SQRT({self})\n"),
            (Type::F32, false) => format!("LM_OVER_SQRT_PLAINLY({self})\n"),
            _ => String::new(),
        };
        format!("LM_VECTOR({self}, {ty}, {lanes})\n{masked}\n{extra}{extremes}{roots}")
    }
}

/// How to make a vector that is not made until it is used.
#[derive(Clone)]
pub(super) enum Deferred {
    Load(String),
    Shuffle(String),
    Same(Value),
}

/// Prints the values of one vector loop. The printer itself holds those that all lanes share, and the others' first lane.
pub(super) struct Lanes<'a, 'k> {
    pub printer: &'a mut Printer<'k>,
    pub varying: Varying,
    pub count: u32,
    pub refines: Refines,
    /// Values that are never refined.
    pub delicate: BTreeSet<Value>,
    /// While there is one, the sums are tested later; else each refined root tests its own square.
    pub hope: Option<Hope>,
    width: usize,
    needs: &'a mut Needs,
    scopes: Vec<HashMap<Value, String>>,
    deferred: HashMap<Value, Deferred>,
}

impl<'a, 'k> Lanes<'a, 'k> {
    pub fn new(printer: &'a mut Printer<'k>, varying: Varying, count: u32, width: usize, needs: &'a mut Needs) -> Self {
        Self {
            printer,
            varying,
            count,
            refines: Refines::default(),
            delicate: BTreeSet::new(),
            hope: None,
            width,
            needs,
            scopes: vec![HashMap::new()],
            deferred: HashMap::new(),
        }
    }

    pub fn open(&mut self, head: impl AsRef<str>) {
        self.printer.open(head);
        self.scopes.push(HashMap::new());
    }

    pub fn otherwise(&mut self) {
        self.printer.otherwise();
        self.scopes.last_mut().into_iter().for_each(HashMap::clear);
    }

    pub fn close(&mut self) {
        self.printer.close();
        self.scopes.pop();
    }

    pub fn ty(&mut self, element: Type) -> VectorType {
        let ty =
            VectorType { element: if element == Type::Bool { signed(self.width) } else { element }, lanes: self.count };
        self.needs.types.insert(ty);
        ty
    }

    pub fn bind(&mut self, value: Value, text: String) {
        self.scopes.last_mut().into_iter().for_each(|scope| _ = scope.insert(value, text.clone()));
    }

    pub fn defer(&mut self, leaf: Value, source: Deferred) {
        self.deferred.insert(leaf, source);
    }

    pub fn is_deferred_load(&self, leaf: Value) -> bool {
        matches!(self.deferred.get(&leaf), Some(Deferred::Load(_)))
    }

    fn bound(&self, value: Value) -> Option<String> {
        self.scopes.iter().rev().find_map(|scope| scope.get(&value)).cloned()
    }

    /// Declares a vector of `element`s that starts as `text`.
    pub fn declare(&mut self, element: Type, hint: &str, text: &str) -> String {
        let (ty, name) = (self.ty(element), self.printer.fresh(hint));
        self.printer.line(format!("{ty} {name} = {text};"));
        name
    }

    pub fn define(&mut self, value: Value, text: &str) -> String {
        let hint = self.printer.values.name(value).unwrap_or_default().to_owned();
        let name = self.declare(self.printer.values.ty(value), &hint, text);
        self.bind(value, name.clone());
        name
    }

    /// A vector literal with `lane` in each lane.
    pub fn literal(&mut self, element: Type, lane: impl Fn(i64) -> i64) -> String {
        let lanes: Vec<String> =
            (0..self.count.into()).map(|at| format!("({}){}LL", c_type(self.ty(element).element), lane(at))).collect();
        format!("({}){{{}}}", self.ty(element), lanes.join(", "))
    }

    /// `count` consecutive lanes of `a` followed by `b`, from the lane `first`.
    pub fn shuffle(&mut self, element: Type, a: &str, b: &str, first: u32) -> String {
        self.picked(element, a, b, |lane| first + lane)
    }

    /// In each lane, the one that `pick` names among those of `a` followed by `b`.
    pub fn picked(&mut self, element: Type, a: &str, b: &str, pick: impl Fn(u32) -> u32) -> String {
        let bytes = self.ty(element).element.bytes();
        let picks: Vec<String> = (0..self.count).map(|lane| pick(lane).to_string()).collect();
        format!("LM_SHUFFLE({}, {a}, {b}, {})", self.ty(signed(bytes)), picks.join(", "))
    }

    pub fn convert(&mut self, text: &str, from: Type, to: Type) -> String {
        match (self.ty(from), self.ty(to)) {
            (from, to) if from == to => text.to_owned(),
            // Of two lists that round to floats and widen again, GCC 12 drops both.
            (_, new) if (from, to) == (Type::F64, Type::F32) => format!("__builtin_convertvector({text}, {new})"),
            // GCC resizes a list of lanes at once, and its own conversion by halves.
            (old, new) if from != Type::Bool && old.element.bytes() != new.element.bytes() => {
                let name = self.declare(from, "", text);
                let lanes: Vec<String> = (0..self.count).map(|lane| format!("{name}[{lane}]")).collect();
                format!("({new}){{{}}}", lanes.join(", "))
            }
            (_, to) => format!("__builtin_convertvector({text}, {to})"),
        }
    }

    /// `mask ? a : b` in each lane.
    pub fn select(&mut self, element: Type, mask: &str, a: &str, b: &str) -> String {
        let ty = self.ty(element);
        let (mask, bits) =
            (self.convert(mask, Type::Bool, signed(ty.element.bytes())), self.ty(signed(ty.element.bytes())));
        format!("({ty})((({bits}){a} & {mask}) | (({bits}){b} & ~{mask}))")
    }

    /// The comparison `text` of two vectors of `element`s, as a `Bool`.
    pub fn test(&mut self, element: Type, text: &str) -> String {
        let bits = signed(self.ty(element).element.bytes());
        let text = format!("({})({text})", self.ty(bits));
        self.convert(&text, bits, Type::Bool)
    }

    /// The scalar in lane `lane` of `value`.
    pub fn lane(&mut self, value: Value) -> String {
        let sign = if self.printer.values.ty(value) == Type::Bool { "-" } else { "" };
        if self.varying.has(value) {
            format!("({sign}{}[lane])", self.vector(value))
        } else {
            self.printer.value(value)
        }
    }

    pub fn each_lane(&self) -> String {
        format!("for (int lane = 0; lane < {}; lane++)", self.count)
    }

    pub fn vector(&mut self, value: Value) -> String {
        if let Some(text) = self.bound(value) {
            return text;
        }
        match self.deferred.get(&value).cloned() {
            Some(Deferred::Load(text) | Deferred::Shuffle(text)) => return self.define(value, &text),
            Some(Deferred::Same(leaf)) => return self.vector(leaf),
            None => {}
        }
        let ty = self.printer.values.ty(value);
        let step = if self.varying.has(value) { self.varying.step(&self.printer.values, value) } else { Some(0) };
        let text = match step {
            Some(step) => {
                let first = match step {
                    0 if !self.varying.has(value) => self.printer.value(value),
                    _ => {
                        let poly = Poly::of(&self.printer.values, value);
                        self.printer.sum(&poly)
                    }
                };
                let splat = format!("{}_splat({}{first})", self.ty(ty), if ty == Type::Bool { "-" } else { "" });
                if step == 0 { splat } else { format!("{splat} + {}", self.literal(ty, |lane| lane * step)) }
            }
            None => {
                if let Some(text) = self.stepping_test(value).or_else(|| self.over_root(value)) {
                    return self.define(value, &text);
                }
                let operands = self.printer.values.op(value).operands();
                let texts: Vec<String> = operands.iter().map(|&operand| self.vector(operand)).collect();
                match self.operation(value, &texts) {
                    Some(text) => text,
                    None => return self.by_lane(value, &operands),
                }
            }
        };
        self.define(value, &text)
    }

    /// A comparison of two long integers that step with the index, from the gap between their first lanes.
    fn stepping_test(&mut self, value: Value) -> Option<String> {
        let (cmp, sides, gain) = self.varying.stepping_test(&self.printer.values, value)?;
        let [a, b] = sides.map(|side| self.printer.sum(&Poly::of(&self.printer.values, side)));
        let (gains, ty) = (self.literal(Type::I32, |lane| lane * gain), self.ty(Type::I32));
        Some(self.test(Type::I32, &format!("{gains} {} {ty}_splat(lm_gap({a}, {b}))", relation(cmp))))
    }

    /// The dividend and the square, if `value` is a float over a square root that is to be refined.
    pub fn refined_root(&self, value: Value) -> Option<[Value; 2]> {
        let values = &self.printer.values;
        let Op::Binary(BinOp::Div, dividend, mut divisor) = *values.op(value) else { return None };
        if let Op::Binary(BinOp::Mul, a, b) = *values.op(divisor) {
            let is_one = |factor| values.constant_of(factor).is_some_and(|own| own.as_f64() == 1.0);
            divisor = if is_one(a) { b } else { Some(a).filter(|_| is_one(b))? };
        }
        let Op::Call(Math::Sqrt, ref square) = *values.op(divisor) else { return None };
        let is_free = self.refines.roots && !self.delicate.contains(&value);
        (is_free && values.ty(value) == Type::F32 && self.varying.has(square[0])).then_some([dividend, square[0]])
    }

    fn over_root(&mut self, value: Value) -> Option<String> {
        let ([dividend, square], ty) = (self.refined_root(value)?, self.ty(Type::F32));
        let (function, terms) = match &self.hope {
            None => ("over_sqrt", None),
            Some(Hope { doubled, regrouped }) => {
                let function = if doubled.contains(&value) { "twice_over_sqrt" } else { "over_sqrt_unchecked" };
                (function, regrouped.get(&square).filter(|_| self.bound(square).is_none()).cloned())
            }
        };
        let dividend = self.vector(dividend);
        let terms: Vec<String> = terms.unwrap_or(vec![square]).into_iter().map(|term| self.vector(term)).collect();
        Some(format!("{ty}_{function}({dividend}, {})", terms.join(" + ")))
    }

    /// The vector expression for `value` from its operands' `texts`, if there is one.
    pub fn operation(&mut self, value: Value, texts: &[String]) -> Option<String> {
        let (op, ty) = (self.printer.values.op(value).clone(), self.printer.values.ty(value));
        let from = self.printer.values.ty(*op.operands().first()?);
        let (a, b) = (&texts[0], texts.get(1).map_or("", String::as_str));
        Some(match op {
            Op::Unary(op, _) => format!("{}{a}", if op == UnOp::Neg { '-' } else { '~' }),
            Op::Binary(BinOp::Div | BinOp::Rem, _, divisor) if !is_safe_divisor(&self.printer.values, divisor) => {
                return None;
            }
            Op::Binary(op @ (BinOp::Shl | BinOp::Shr), ..) => {
                format!("{a} {} ({b} & {})", infix(op)?, 8 * ty.bytes() - 1)
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max), ..) if ty == Type::I32 => {
                format!("{}_{}({a}, {b})", self.ty(ty), if op == BinOp::Min { "min" } else { "max" })
            }
            Op::Binary(op @ (BinOp::Min | BinOp::Max), ..) => {
                let first = self.test(ty, &format!("{a} {} {b}", if op == BinOp::Min { '<' } else { '>' }));
                self.select(ty, &first, a, b)
            }
            Op::Binary(op, ..) => format!("{a} {} {b}", infix(op)?),
            Op::Compare(cmp, ..) if from == Type::Bool => self.test(from, &format!("-{a} {} -{b}", relation(cmp))),
            Op::Compare(cmp, ..) => self.test(from, &format!("{a} {} {b}", relation(cmp))),
            Op::Select(cond, x, y) => match *self.printer.values.op(cond) {
                Op::Compare(Cmp::Lt, low, high)
                    if ty.is_float() && ([low, high] == [x, y] || [high, low] == [x, y]) =>
                {
                    format!("{}_{}({b}, {})", self.ty(ty), if low == x { "min" } else { "max" }, texts[2])
                }
                _ => self.select(ty, a, b, &texts[2]),
            },
            Op::Cast(_) | Op::Exact(_) if from == Type::Bool => self.convert(&format!("-{a}"), from, ty),
            // Compilers only convert between floats and narrow integers well by way of `int`.
            Op::Cast(_) if from.is_float() != ty.is_float() && from.bytes().min(ty.bytes()) < 4 => {
                let middle = self.convert(a, from, Type::I32);
                self.convert(&middle, Type::I32, ty)
            }
            Op::Cast(_) | Op::Exact(_) => self.convert(a, from, ty),
            Op::Call(Math::Sqrt, _) => format!("{}_sqrt({a})", self.ty(ty)),
            Op::Call(Math::Fabs, _) => {
                let bits = signed(ty.bytes());
                format!(
                    "({})(({}){a} & {}{})",
                    self.ty(ty),
                    self.ty(bits),
                    bits.limits().1,
                    if ty == Type::F64 { "LL" } else { "" }
                )
            }
            Op::Call(math @ (Math::Fmin | Math::Fmax), _) => {
                let first =
                    self.test(ty, &format!("({a} {} {b}) | ({b} != {b})", if math == Math::Fmin { '<' } else { '>' }));
                self.select(ty, &first, a, b)
            }
            Op::Call(math, _) if self.refines.functions && has_vector_function(math, ty) => {
                let ty = self.ty(ty);
                self.needs.functions.insert((ty, math));
                format!("{ty}_{}({a})", math.name())
            }
            _ => return None,
        })
    }

    fn by_lane(&mut self, value: Value, operands: &[Value]) -> String {
        let texts: Vec<String> = operands.iter().map(|&operand| self.lane(operand)).collect();
        let name = self.define(value, "{0}");
        let scalar = expression(&self.printer.values, value, &texts);
        self.printer.line(format!("{} {name}[lane] = {scalar};", self.each_lane()));
        name
    }
}

fn signed(bytes: usize) -> Type {
    match bytes {
        1 => Type::I8,
        2 => Type::I16,
        4 => Type::I32,
        _ => Type::I64,
    }
}

//! The pipelined arithmetic units in `rtl/units`, and which of them computes an operation.
//!
//! A unit has the ports `clk`, `en`, an input for each operand (`a`, `b`, `c`) and the registered output `y`. It takes new
//! operands in every cycle in which `en` is high, and holds still in the others.

use loopmill_affine::Ranges;
use loopmill_ir::{BinOp, Cmp, Known, Math, Op, Type, Value, Values};
use std::collections::BTreeSet;

/// The C++ to build into a simulation that defines the macro `LM_BEHAVIOURAL`.
pub const BEHAVIOURAL_CPP: &str = include_str!("../rtl/units/behavioural.cpp");

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub module: &'static str,
    pub parameters: Vec<(&'static str, i64)>,
    /// Enabled clock edges from the operands to `y`; at least 1.
    pub latency: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// Add, subtract, multiply, divide and square root read and write subnormals as zeros, and are smaller for it.
    pub flush_subnormals: bool,
    /// The f32 adder shifts by multiplying, and so takes DSP blocks in place of LUTs.
    pub shifts_in_multipliers: bool,
    /// A DSP block multiplies 27 by 27 bits, so products need fewer tiles.
    pub wide_multipliers: bool,
}

/// The unit for the operation that defines `value`, with its operands in the order of [`Op::operands`].
///
/// `None` for what is a plain Verilog expression, for calls that are expanded into other operations, and for
/// `long double`.
pub fn unit(values: &Values, value: Value, style: Style) -> Option<Unit> {
    let ty = values.ty(value);
    let mut unit = match *values.op(value) {
        Op::Binary(BinOp::Mul, ..) if ty.is_int() => {
            Some(Unit { module: "lm_int_multiply", parameters: vec![("W", bits(ty))], latency: 4 })
        }
        Op::Binary(op @ (BinOp::Div | BinOp::Rem), a, b) if ty.is_int() => Some(divider(values, op, [a, b])),
        Op::Binary(op, ..) => float_arithmetic(op, ty, style),
        Op::Compare(cmp, a, _) => comparison(cmp, values.ty(a)),
        Op::Cast(a) | Op::Exact(a) => conversion(values.ty(a), ty),
        Op::Call(math, _) => function(math, ty, style),
        _ => None,
    }?;
    if style.wide_multipliers && matches!(values.op(value), Op::Binary(BinOp::Mul, ..) | Op::Call(Math::Fma, _)) {
        unit.parameters.push(("TILE", 27));
    }
    Some(unit)
}

fn bits(ty: Type) -> i64 {
    if ty == Type::Bool { 1 } else { 8 * ty.bytes() as i64 }
}

/// A unit for the float type `ty`, with the latencies of its f32 and f64 forms.
fn float_unit(module: &'static str, ty: Type, more: &[(&'static str, i64)], latencies: [u32; 2]) -> Option<Unit> {
    let (format, latency) = match ty {
        Type::F32 => ([("E", 8), ("M", 23)], latencies[0]),
        Type::F64 => ([("E", 11), ("M", 52)], latencies[1]),
        _ => return None,
    };
    Some(Unit { module, parameters: [&format, more].concat(), latency })
}

/// With no more stages, and no wider ones, than its operands can need.
fn divider(values: &Values, op: BinOp, operands: [Value; 2]) -> Unit {
    let mut ranges = Ranges::new(values, &[], &Known::default());
    let intervals = operands.map(|operand| ranges.of(values, operand));
    let [dividend, divisor] = intervals.map(|own| (i64::from(own.hi.max(-own.lo).max(2).ilog2()) + 2) / 2 * 2);
    let parameters = vec![
        ("W", bits(values.ty(operands[0]))),
        ("N", dividend),
        ("D", divisor),
        ("SIGNED", intervals.iter().any(|own| own.lo < 0).into()),
        ("REMAINDER", (op == BinOp::Rem).into()),
    ];
    Unit { module: "lm_int_divide", parameters, latency: 3 + dividend as u32 / if divisor <= 32 { 2 } else { 1 } }
}

fn float_arithmetic(op: BinOp, ty: Type, style: Style) -> Option<Unit> {
    let (flush, subtract) = (("FLUSH", style.flush_subnormals.into()), ("SUBTRACT", (op == BinOp::Sub).into()));
    let gradual = if style.flush_subnormals { 0 } else { 5 };
    match op {
        BinOp::Add | BinOp::Sub if ty == Type::F32 && style.shifts_in_multipliers => {
            Some(Unit { module: "lm_float_add_dsp", parameters: vec![flush, subtract], latency: 8 })
        }
        BinOp::Add | BinOp::Sub => float_unit("lm_float_add", ty, &[flush, subtract], [8, 8]),
        BinOp::Mul => float_unit("lm_float_multiply", ty, &[flush], [5 + gradual, 6 + gradual]),
        BinOp::Div => float_unit("lm_float_divide", ty, &[flush], [16 + gradual, 58 + gradual]),
        _ => None,
    }
}

fn comparison(cmp: Cmp, ty: Type) -> Option<Unit> {
    let relations = [
        ("LESS", (cmp != Cmp::Eq).into()),
        ("EQUAL", matches!(cmp, Cmp::Le | Cmp::Eq).into()),
        ("GREATER", (cmp == Cmp::Ne).into()),
        ("UNORDERED", (cmp == Cmp::Ne).into()),
    ];
    float_unit("lm_float_compare", ty, &relations, [1, 1])
}

/// The IR writes a conversion to `Bool` as a comparison.
fn conversion(from: Type, to: Type) -> Option<Unit> {
    match (from, to) {
        (Type::F32, Type::F64) => Some(Unit { module: "lm_float_widen", parameters: Vec::new(), latency: 4 }),
        (Type::F64, Type::F32) => Some(Unit { module: "lm_float_narrow", parameters: Vec::new(), latency: 4 }),
        _ if to.is_int() => float_unit("lm_float_to_int", from, &[("W", bits(to))], [3, 3]),
        _ if from.is_float() => None,
        _ => float_unit("lm_float_from_int", to, &[("W", bits(from)), ("SIGNED", from.is_signed_int().into())], [5, 5]),
    }
}

fn function(math: Math, ty: Type, style: Style) -> Option<Unit> {
    let whole = |mode| float_unit("lm_float_whole", ty, &[("MODE", mode)], [3, 3]);
    match math {
        Math::Sqrt => {
            let latencies = if style.flush_subnormals { [14, 55] } else { [17, 58] };
            float_unit("lm_float_sqrt", ty, &[("FLUSH", style.flush_subnormals.into())], latencies)
        }
        Math::Fmin | Math::Fmax => {
            float_unit("lm_float_extreme", ty, &[("MAXIMUM", (math == Math::Fmax).into())], [1, 1])
        }
        Math::Trunc => whole(0),
        Math::Floor => whole(1),
        Math::Ceil => whole(2),
        Math::Round => whole(3),
        Math::Rint => whole(4),
        Math::Ldexp => float_unit("lm_float_scale", ty, &[], [8, 8]),
        Math::Nextafter => float_unit("lm_float_next", ty, &[], [2, 2]),
        Math::Fma => float_unit("lm_float_fused", ty, &[], [19, 21]),
        Math::Logb => float_unit("lm_float_exponent", ty, &[], [10, 10]),
        _ => None,
    }
}

macro_rules! files {
    ($($module:ident)*) => {
        &[$((
            stringify!($module),
            concat!(stringify!($module), ".v"),
            include_str!(concat!("../rtl/units/", stringify!($module), ".v")),
        )),*]
    };
}

/// Each module, with its file's name and text.
const FILES: &[(&str, &str, &str)] = files! {
    lm_float_add
    lm_float_add_dsp
    lm_float_behavioural
    lm_float_compare
    lm_float_divide
    lm_float_exponent
    lm_float_extreme
    lm_float_finish
    lm_float_from_int
    lm_float_fused
    lm_float_multiply
    lm_float_narrow
    lm_float_next
    lm_float_pack
    lm_float_scale
    lm_float_sqrt
    lm_float_to_int
    lm_float_unpack
    lm_float_whole
    lm_float_widen
    lm_int_divide
    lm_int_multiply
    lm_unit_align
    lm_unit_delay
    lm_unit_normalise
    lm_unit_product
    lm_unit_quotient
};

/// The file names and texts of `modules`, which are those of [`Unit`]s, and of all that they instantiate.
pub fn sources(modules: impl IntoIterator<Item = &'static str>) -> Vec<(&'static str, &'static str)> {
    let mut pending: Vec<&str> = modules.into_iter().collect();
    let mut found = BTreeSet::new();
    while let Some(wanted) = pending.pop() {
        let Some(&(_, file, text)) = FILES.iter().find(|(module, ..)| *module == wanted) else { continue };
        if found.insert((file, text)) {
            // An instance's line begins with its module's name.
            pending.extend(text.lines().filter_map(|line| line.split_whitespace().next()));
        }
    }
    found.into_iter().collect()
}

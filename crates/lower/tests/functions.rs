//! The expansions of `<math.h>` for circuits, against the host's libm. `--nocapture` shows the errors.

use loopmill_ir::{Math, Op, Scalar, Type, Value, Values};
use loopmill_lower::fpga::functions::expand;
use std::f64::consts::FRAC_PI_2;

macro_rules! functions {
    ($($math:ident $name:ident($($arg:ident),*) $single:literal $double:literal,)*) => {
        unsafe extern "C" { $(safe fn $name($($arg: f64),*) -> f64;)* }

        /// Each function, with the errors in ulps that the manual allows it in f32 and f64.
        const BOUNDS: &[(Math, f64, f64)] = &[$((Math::$math, $single, $double)),*];

        fn libm(math: Math, args: &[f64]) -> f64 {
            match (math, args) {
                $((Math::$math, &[$($arg),*]) => $name($($arg),*),)*
                _ => unreachable!(),
            }
        }
    };
}

functions! {
    Exp exp(x) 1.5 1.0,
    Exp2 exp2(x) 1.5 1.0,
    Expm1 expm1(x) 3.0 3.0,
    Log log(x) 1.5 1.0,
    Log2 log2(x) 2.5 2.0,
    Log10 log10(x) 1.0 2.0,
    Log1p log1p(x) 2.0 2.0,
    Pow pow(x, y) 2.0 3.0,
    Sin sin(x) 2.0 3.0,
    Cos cos(x) 2.0 3.0,
    Tan tan(x) 4.0 5.0,
    Asin asin(x) 3.0 3.0,
    Acos acos(x) 3.0 3.0,
    Atan atan(x) 2.0 2.0,
    Atan2 atan2(x, y) 2.0 2.0,
    Sinh sinh(x) 3.0 3.0,
    Cosh cosh(x) 2.0 2.0,
    Tanh tanh(x) 3.0 4.0,
    Asinh asinh(x) 3.0 3.0,
    Acosh acosh(x) 3.0 3.0,
    Atanh atanh(x) 3.0 3.0,
    Erf erf(x) 2.0 2.0,
    Erfc erfc(x) 8.0 10.0,
    Cbrt cbrt(x) 1.0 4.0,
    Hypot hypot(x, y) 1.5 1.0,
    Fdim fdim(x, y) 0.0 0.0,
    Fmod fmod(x, y) 0.0 0.0,
    Remainder remainder(x, y) 0.0 0.0,
}

fn rounded(ty: Type, x: f64) -> f64 {
    Scalar::float(ty, x).as_f64()
}

/// The digits, the least normal number and the greatest.
fn format(ty: Type) -> (i32, f64, f64) {
    if ty == Type::F32 { (24, f32::MIN_POSITIVE.into(), f32::MAX.into()) } else { (53, f64::MIN_POSITIVE, f64::MAX) }
}

struct Expansion {
    ty: Type,
    values: Values,
    leaves: Vec<Value>,
    root: Value,
    cone: Vec<Value>,
}

impl Expansion {
    /// The last operand is `constant`, if there is one.
    fn new(math: Math, ty: Type, constant: Option<f64>) -> Self {
        let mut values = Values::default();
        let leaves: Vec<Value> = (constant.iter().len()..math.arity()).map(|_| values.leaf(ty, "")).collect();
        let constant = constant.map(|constant| values.constant(Scalar::float(ty, constant)));
        let call = values.call(math, leaves.iter().copied().chain(constant).collect());
        let root = expand(&mut values, call).unwrap();
        Self { ty, cone: values.cone([root]), values, leaves, root }
    }

    /// [`Values::evaluate`], but quicker, and able to flush subnormals where the units do.
    fn at(&self, args: &[f64], flush: bool) -> f64 {
        let mut results = vec![Scalar::bool(false); self.values.count()];
        for (leaf, &arg) in self.leaves.iter().zip(args) {
            results[leaf.number()] = Scalar::float(self.ty, arg);
        }
        for &value in &self.cone {
            let (op, ty) = (self.values.op(value), self.values.ty(value));
            let flushes = flush && ty.is_float() && matches!(op, Op::Binary(..) | Op::Call(Math::Sqrt, _));
            let flushed = |x: Scalar| {
                if flushes && x.as_f64().abs() < format(ty).1 { Scalar::float(ty, x.as_f64() * 0.0) } else { x }
            };
            let operand = |operand: Value| flushed(results[operand.number()]);
            results[value.number()] = match op {
                Op::Leaf => continue,
                // The IR leaves a NaN's sign to the target.
                Op::Call(Math::Copysign, x) => {
                    Scalar::float(ty, operand(x[0]).as_f64().copysign(operand(x[1]).as_f64()))
                }
                _ => flushed(op.apply(ty, |value| Some(operand(value))).unwrap()),
            };
        }
        results[self.root.number()].as_f64()
    }
}

/// How far `got` is from `wanted`, in units of the last place. Special values and signs must agree.
fn ulps(ty: Type, got: f64, wanted: f64) -> f64 {
    let (digits, least, _) = format(ty);
    let nearest = rounded(ty, wanted);
    if !got.is_finite() || !nearest.is_finite() || wanted == 0.0 || got.signum() != wanted.signum() {
        let same = got.to_bits() == nearest.to_bits() || (got.is_nan() && wanted.is_nan());
        return if same { 0.0 } else { f64::INFINITY };
    }
    let power_of_two = f64::from_bits(wanted.abs().max(least).to_bits() & (0x7ff << 52));
    (got - wanted).abs() / power_of_two * (1u64 << (digits - 1)) as f64
}

/// Whether a function may give NaN for want of range.
fn is_beyond_range(math: Math, ty: Type, args: &[f64]) -> bool {
    match math {
        Math::Sin | Math::Cos | Math::Tan => ty == Type::F64 && args[0].abs() > 1e8,
        Math::Fmod | Math::Remainder => rounded(ty, args[0] / args[1]).abs() >= (1u64 << format(ty).0) as f64,
        _ => false,
    }
}

fn corners(ty: Type) -> Vec<f64> {
    let (digits, least, greatest) = format(ty);
    let epsilon = 2.0 / (1u64 << digits) as f64;
    let ends = [0.0, least * epsilon, least, greatest, f64::INFINITY, f64::NAN];
    let middle = [1.0 - epsilon / 2.0, 1.0, 1.0 + epsilon, 0.5, 2.0, 2.5, 3.0, 89.0, 710.0, 2.0 / epsilon - 1.0];
    ends.into_iter().chain(middle).flat_map(|x| [x, -x]).collect()
}

struct Random(u64);

impl Random {
    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    }

    /// From -1 to 1.
    fn signed(&mut self) -> f64 {
        self.next() as i64 as f64 / i64::MAX as f64
    }

    fn number(&mut self, ty: Type) -> f64 {
        let x = match self.next() % 9 {
            0 if ty == Type::F32 => f32::from_bits(self.next() as u32).into(),
            0 => f64::from_bits(self.next()),
            1 => self.signed(),
            2 => 4.0 * self.signed(),
            3 => 1.0 + 0.5 * self.signed(),
            4 => 1.0 + self.signed() * (-30.0 * self.signed().abs()).exp2(),
            5 => 1.2 * format(ty).2.ln() * self.signed(),
            6 => (27.0 * self.signed().abs()).exp2().round() * FRAC_PI_2,
            7 => (40.0 * self.signed()).round() / 2.0,
            _ => self.signed() * (40.0 * self.signed()).exp2(),
        };
        rounded(ty, x)
    }

    fn arguments(&mut self, math: Math, ty: Type) -> Vec<f64> {
        let x = self.number(ty);
        let y = match self.next() % 2 {
            // Results over the whole range, where the logarithm's error counts most.
            0 if math == Math::Pow => 1.2 * format(ty).2.ln() * self.signed() / x.abs().ln(),
            0 => x * self.number(ty),
            _ => self.number(ty),
        };
        [x, rounded(ty, y)][..math.arity()].to_vec()
    }
}

/// The greatest error, and where it is.
fn worst(math: Math, ty: Type, samples: usize) -> (f64, Vec<f64>) {
    let (expansion, corners, mut random) = (Expansion::new(math, ty, None), corners(ty), Random(1));
    let seconds = &corners[..if math.arity() == 2 { corners.len() } else { 1 }];
    let special = corners.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y][..math.arity()].to_vec()));
    let is_tiny = |x: f64| x != 0.0 && x.abs() < format(ty).1 * 2f64.powi(format(ty).0 + 1);

    let mut worst = (0.0, Vec::new());
    for (index, args) in special.chain((0..samples).map(|_| random.arguments(math, ty))).enumerate() {
        let wanted = if math.is_exact() { rounded(ty, libm(math, &args)) } else { libm(math, &args) };
        // Flushing must not matter, but next to the subnormals.
        let flush = index % 3 == 0 && !is_tiny(wanted) && !args.iter().any(|&arg| is_tiny(arg));
        let got = expansion.at(&args, flush);
        let error = if got.is_nan() && is_beyond_range(math, ty, &args) { 0.0 } else { ulps(ty, got, wanted) };
        if error > worst.0 {
            worst = (error, args);
        }
    }
    worst
}

fn check_bounds(samples: usize) {
    let mut beyond = Vec::new();
    for &(math, single, double) in BOUNDS {
        for (ty, bound) in [(Type::F32, single), (Type::F64, double)] {
            let (error, args) = worst(math, ty, samples);
            println!("{} {ty}: {error:.2} ulps at {args:?}", math.name());
            if error > bound {
                beyond.push((math, ty));
            }
        }
    }
    assert_eq!(beyond, []);
}

#[test]
fn errors_are_within_their_bounds() {
    check_bounds(3_000);
}

#[test]
#[ignore = "long"]
fn errors_are_within_their_bounds_on_a_million_arguments() {
    check_bounds(1_000_000);
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    for ty in [Type::F32, Type::F64] {
        let [pow, log2, log10, cbrt] =
            [Math::Pow, Math::Log2, Math::Log10, Math::Cbrt].map(|math| Expansion::new(math, ty, None));
        for base in 2..300u64 {
            for (power, whole) in (0..).map(|n| (n, base.pow(n))).take_while(|&(_, whole)| whole >> format(ty).0 == 0) {
                let (base, power, whole) = (base as f64, f64::from(power), whole as f64);
                assert_eq!(pow.at(&[base, power], false), whole, "{ty} {base}^{power}");
                let (inverse, wanted) = match (base, power) {
                    (2.0, _) => (&log2, power),
                    (10.0, _) => (&log10, power),
                    (_, 3.0) => (&cbrt, base),
                    _ => continue,
                };
                assert_eq!(inverse.at(&[whole], false), wanted, "{ty} {base}^{power}");
            }
        }
    }
}

#[test]
fn constant_powers_agree_with_libm() {
    let mut random = Random(2);
    for ty in [Type::F32, Type::F64] {
        for power in [-2.0, -1.0, 0.0, 0.5, 1.0, 1.5, 3.0, 4.0, 5.0, f64::INFINITY, f64::NAN] {
            let expansion = Expansion::new(Math::Pow, ty, Some(power));
            for x in corners(ty).into_iter().chain((0..300).map(|_| random.number(ty))) {
                assert!(ulps(ty, expansion.at(&[x], false), pow(x, power)) <= 3.0, "{ty} {x:?}^{power}");
            }
        }
    }
}

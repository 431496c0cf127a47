//! The cheaper forms of operations, against the operations themselves.

use loopmill_affine::Ranges;
use loopmill_ir::{BinOp, Cmp, Known, Op, Scalar, Type, Value, Values};
use loopmill_lower::fpga::functions::cheaper;

/// SplitMix64.
fn next(seed: &mut u64) -> u64 {
    *seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (*seed ^ (*seed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// A corner, a number beside a multiple of `step` near either end of the range, or random bits.
fn operand(ty: Type, step: i128, seed: &mut u64) -> Scalar {
    let (kind, bits, other) = (next(seed) % 4, next(seed), next(seed));
    let corners = [0.0, 1.0, f64::INFINITY, f64::NAN, f64::MAX, f32::MAX.into(), 5e-324, 1e-45, 1.2e-38, 2.3e-308];
    let sign = if other & 1 == 0 { 1.0 } else { -1.0 };
    match (ty, kind) {
        (Type::F32 | Type::F64, 0 | 1) => Scalar::float(ty, sign * corners[bits as usize % corners.len()]),
        (Type::F32, _) => Scalar::float(ty, f32::from_bits(bits as u32).into()),
        (Type::F64, _) => Scalar::float(ty, f64::from_bits(bits)),
        (_, 0) => Scalar::int(ty, (bits as i64 >> (other % 64)).into()),
        _ => {
            let near = [ty.limits().0, ty.limits().1, 0, Scalar::int(ty, bits.into()).as_int().unwrap()];
            Scalar::int(ty, near[other as usize % 4] / step * step + i128::from(other >> 8) % 3 - 1)
        }
    }
}

/// What `make` builds from two leaves must equal its cheaper form, which is returned as its operations.
fn check(ty: Type, step: i128, operands: usize, make: impl Fn(&mut Values, [Value; 2]) -> Value) -> Vec<Op> {
    let (mut values, mut seed) = (Values::default(), 1);
    let leaves = [(); 2].map(|()| values.leaf(ty, ""));
    let plain = make(&mut values, leaves);
    let (mut ranges, mut rewriter) = (Ranges::new(&values, &[], &Known::default()), loopmill_ir::Rewriter::default());
    for own in values.cone([plain]) {
        let rebuilt = rewriter.value(&mut values, own);
        rewriter.bind(own, cheaper(&mut values, &mut ranges, rebuilt).unwrap_or(rebuilt));
    }
    let cheap = rewriter.value(&mut values, plain);
    let (cone, mut results) = (values.cone([plain, cheap].into_iter().chain(leaves)), vec![None; values.count()]);
    for _ in 0..operands {
        for &own in &cone {
            results[own.number()] = match values.op(own) {
                Op::Leaf => Some(operand(ty, step, &mut seed)),
                op => op.apply(values.ty(own), |operand| results[operand.number()]),
            };
            // The IR leaves the sign of a NaN to the target, so either must do.
            if let (None, Op::Call(_, of)) = (results[own.number()], values.op(own)) {
                let sign = if next(&mut seed) & 1 == 0 { 1.0 } else { -1.0 };
                results[own.number()] = results[of[0].number()].map(|size| Scalar::float(ty, sign * size.as_f64()));
            }
        }
        let [x, y, expected, got] = [leaves[0], leaves[1], plain, cheap].map(|own| results[own.number()].unwrap());
        let are_nan = got.as_f64().is_nan() && expected.as_f64().is_nan();
        assert!(
            got == expected || are_nan,
            "{:?} with {step}, of {x} and {y}: {got}, not {expected}",
            values.op(plain)
        );
    }
    values.cone([cheap]).into_iter().map(|own| values.op(own).clone()).collect()
}

fn has(operations: &[Op], wanted: &[BinOp]) -> bool {
    operations.iter().any(|op| matches!(op, Op::Binary(op, ..) if wanted.contains(op)))
}

fn floats(operands: usize) {
    use BinOp::{Add, Div, Mul, Sub};
    for ty in [Type::F32, Type::F64] {
        let with = |op, constant: f64, swapped: bool| {
            move |values: &mut Values, x: Value| {
                let constant = values.constant(Scalar::float(ty, constant));
                if swapped { values.binary(op, constant, x) } else { values.binary(op, x, constant) }
            }
        };
        for (sign, swapped) in [(1.0, false), (1.0, true), (-1.0, false), (-1.0, true)] {
            for (op, constant) in [(Add, 0.0), (Sub, 0.0), (Add, f64::NAN), (Mul, 0.0), (Mul, 1.0)] {
                let cheap = check(ty, 1, operands, |values, x| with(op, sign * constant, swapped)(values, x[0]));
                assert!(!has(&cheap, &[Add, Sub, Mul]));
            }
            for op in [Add, Sub] {
                let cheap = check(ty, 1, operands, |values, [x, y]| {
                    let void = with(Mul, sign * 0.0, swapped)(values, y);
                    let sum = if swapped { values.binary(op, void, x) } else { values.binary(op, x, void) };
                    values.binary(op, sum, void)
                });
                assert!(!has(&cheap, &[Add, Sub, Mul]));
            }
        }
        for by in [1.0, -1.0, 4.0, -0.5, 3.0, 0.0, f64::INFINITY, 2f64.powi(127), 2f64.powi(-140), 2f64.powi(1023)] {
            let cheap = check(ty, 1, operands, |values, x| with(Div, by, false)(values, x[0]));
            assert!(!has(&cheap, &[Div]) || ![1.0, 4.0, 0.5].contains(&by.abs()));
        }
    }
}

fn integers(operands: usize) {
    let small = [0, 2, 3, 5, 6, 7, 10, 16, 19, 48, 255, 641, 1000, 65_537, -1, -2, -3, -7, -12];
    let large = [31, 32, 63].into_iter().flat_map(|power| [-1, 0, 1].map(|more| (1i128 << power) + more));
    let pairs = [Type::I32, Type::U32, Type::I64, Type::U64].map(|ty| (ty, ty));
    let narrow = [(Type::U8, Type::I32), (Type::I16, Type::I32), (Type::I32, Type::I64), (Type::U32, Type::I64)];
    for (from, ty) in pairs.into_iter().chain(narrow) {
        for constant in small.into_iter().chain(large.clone()).map(|own| Scalar::int(ty, own)) {
            let step = constant.as_int().unwrap().abs().max(1);
            let with = |make: &dyn Fn(&mut Values, Value, Value) -> Value| {
                check(from, step, operands, |values, x| {
                    let (x, constant) = (values.cast(x[0], ty), values.constant(constant));
                    make(values, x, constant)
                })
            };
            for op in [BinOp::Mul, BinOp::Div, BinOp::Rem, BinOp::Min, BinOp::Max] {
                let cheap = with(&|values, x, y| values.binary(op, x, y));
                assert!(
                    !has(&cheap, &[BinOp::Div, BinOp::Rem]) && (step > 10 || op != BinOp::Mul || !has(&cheap, &[op]))
                );
            }
            for cmp in [Cmp::Lt, Cmp::Le, Cmp::Eq, Cmp::Ne] {
                with(&|values, x, y| values.compare(cmp, x, y));
                with(&|values, x, y| values.compare(cmp, y, x));
            }
        }
    }
}

#[test]
fn cheaper_forms_give_the_same_bits() {
    floats(2000);
    integers(100);
}

#[test]
#[ignore = "long"]
fn cheaper_forms_give_the_same_bits_on_many_operands() {
    floats(150_000);
    integers(10_000);
}

//! `<math.h>`, `abs`, and the compiler's hints and counts of bits.

use super::Lowerer;
use super::ctype::{CType, Typed};
use crate::harness::widened;
use crate::source::{At, Refusable};
use crate::syntax::Expr;
use loopmill_ir::{BinOp, Cmp, Math, Scalar, Type, UnOp, Value};

/// A function that exists for each float type.
#[derive(Clone, Copy)]
enum Family {
    Call(Math),
    /// The call's result, converted to `long`.
    ToLong(Math),
    Infinity,
    NotANumber,
}

fn family(name: &str) -> Option<Family> {
    Some(match name {
        "nearbyint" => Family::Call(Math::Rint),
        "scalbn" => Family::Call(Math::Ldexp),
        "lround" | "llround" => Family::ToLong(Math::Round),
        "lrint" | "llrint" => Family::ToLong(Math::Rint),
        "inf" | "huge_val" => Family::Infinity,
        "nan" => Family::NotANumber,
        _ => Family::Call(*Math::ALL.iter().find(|math| math.name() == name)?),
    })
}

/// What a name such as `__builtin_clzl` counts, and in which type.
fn bit_count(name: &str) -> Option<(&'static str, Type)> {
    ["popcount", "clz", "ctz"].into_iter().find_map(|count| {
        match name.strip_prefix("__builtin_")?.strip_prefix(count)? {
            "" => Some((count, Type::U32)),
            "l" | "ll" => Some((count, Type::U64)),
            _ => None,
        }
    })
}

fn suffix(ty: Type) -> &'static str {
    match ty {
        Type::F32 => "f",
        Type::LongDouble => "l",
        _ => "",
    }
}

impl Lowerer<'_> {
    /// The call's result, if `name` is one of these functions.
    pub(super) fn math_call(&mut self, name: &str, arguments: &[Expr], at: At) -> Refusable<Option<Typed>> {
        let result = match name {
            "abs" => self.absolute(Type::I32, arguments, at)?,
            "labs" | "llabs" | "imaxabs" => self.absolute(Type::I64, arguments, at)?,
            "isnan" | "isinf" | "isinf_sign" | "isfinite" | "signbit" => self.classify(name, arguments, at)?,
            _ if let Some((count, ty)) = bit_count(self.outline.source.text(at)) => {
                let operand = self.numbers(arguments, 1, at)?[0];
                let bits = self.values().cast(operand, ty);
                let counted = self.count_bits(count, bits);
                self.values().cast(counted, Type::I32)
            }
            "expect" => {
                let hinted = self.argument_values(arguments, 2, at)?;
                self.as_index(&hinted[0], at)?
            }
            "prefetch" | "assume_aligned" if !arguments.is_empty() => {
                let pointer = self.argument_values(arguments, arguments.len(), at)?.swap_remove(0);
                return self.convert(pointer, &CType::pointer_to(CType::Void), at).map(Some);
            }
            _ => {
                let split = |ty| name.strip_suffix(suffix(ty)).and_then(|stem| Some((stem, family(stem)?, ty)));
                let found = [Type::F64, Type::F32, Type::LongDouble].into_iter().find_map(split);
                let Some((stem, family, ty)) = found else { return Ok(None) };
                let result = self.family_call(stem, family, ty, arguments, at)?;
                return Ok(Some(self.typed(result)));
            }
        };
        self.widening.call_builtin(at, name);
        Ok(Some(self.typed(result)))
    }

    fn numbers(&mut self, arguments: &[Expr], count: usize, at: At) -> Refusable<Vec<Value>> {
        let values = self.argument_values(arguments, count, at)?;
        values.iter().zip(arguments).map(|(value, argument)| self.number(value, argument.at)).collect()
    }

    fn family_call(
        &mut self,
        stem: &str,
        family: Family,
        mut ty: Type,
        arguments: &[Expr],
        at: At,
    ) -> Refusable<Value> {
        let result = match family {
            Family::Infinity => self.values().constant(Scalar::float(ty, f64::INFINITY)),
            Family::NotANumber => self.values().constant(Scalar::float(ty, f64::NAN)),
            Family::Call(math) | Family::ToLong(math) => {
                let mut operands = self.numbers(arguments, math.arity(), at)?;
                let exponent = operands.pop_if(|_| math == Math::Ldexp);
                let is_generic =
                    self.outline.source.text(at) == stem && self.outline.declares("__loopmill_generic_math");
                let values = self.values();
                if is_generic {
                    let as_float = |&operand: &Value| Some(values.ty(operand)).filter(|ty| ty.is_float());
                    ty = operands.iter().map(|operand| as_float(operand).unwrap_or(Type::F64)).max().unwrap_or(ty);
                }
                operands.iter_mut().for_each(|operand| *operand = values.cast(*operand, ty));
                operands.extend(exponent.map(|exponent| values.cast(exponent, Type::I32)));
                let result = values.call(math, operands);
                if matches!(family, Family::ToLong(_)) { values.cast(result, Type::I64) } else { result }
            }
        };
        self.widening.call_builtin(at, &format!("{stem}{}", suffix(widened(ty, self.outline.source))));
        self.widening.call_plainly(at, &format!("{stem}{}", suffix(ty)));
        Ok(result)
    }

    fn absolute(&mut self, ty: Type, arguments: &[Expr], at: At) -> Refusable<Value> {
        let operand = self.numbers(arguments, 1, at)?[0];
        let values = self.values();
        let operand = values.cast(operand, ty);
        let negated = values.unary(UnOp::Neg, operand);
        Ok(values.binary(BinOp::Max, operand, negated))
    }

    fn classify(&mut self, name: &str, arguments: &[Expr], at: At) -> Refusable<Value> {
        let x = self.numbers(arguments, 1, at)?[0];
        let ty = self.kernel.values.ty(x);
        if !ty.is_float() {
            return self.invalid(at, "only a float can be classified");
        }
        let values = self.values();
        let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|value| values.constant(Scalar::float(ty, value)));
        let magnitude = values.call(Math::Fabs, vec![x]);
        let holds = match name {
            "isnan" => values.compare(Cmp::Ne, x, x),
            "isfinite" => values.compare(Cmp::Lt, magnitude, infinity),
            "signbit" => {
                let sign = values.call(Math::Copysign, vec![one, x]);
                values.compare(Cmp::Lt, sign, zero)
            }
            _ => values.compare(Cmp::Eq, magnitude, infinity),
        };
        let result = values.cast(holds, Type::I32);
        if name != "isinf_sign" {
            return Ok(result);
        }
        let (is_negative, negated) = (values.compare(Cmp::Lt, x, zero), values.unary(UnOp::Neg, result));
        Ok(values.select(is_negative, negated, result))
    }
}

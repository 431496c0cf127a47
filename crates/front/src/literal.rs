//! The values and types of numbers, characters and strings.

use loopmill_ir::{Scalar, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Exact(Scalar),
    /// A well-formed `long double` that no double equals.
    Long,
}

pub fn number(token: &str) -> Option<Number> {
    let token = token.to_ascii_lowercase();
    match token.strip_prefix("0x") {
        Some(digits) if digits.contains('p') => hexadecimal_float(digits),
        Some(digits) => integer(digits, 16),
        None if token.contains(['.', 'e']) => decimal_float(&token),
        None if token.starts_with("0b") => integer(&token[2..], 2),
        None => integer(&token, if token.starts_with('0') { 8 } else { 10 }),
    }
}

fn integer(text: &str, radix: u32) -> Option<Number> {
    let digits = text.trim_end_matches(['u', 'l']);
    let types: &[Type] = match (&text[digits.len()..], radix) {
        ("", 10) => &[Type::I32, Type::I64],
        ("", _) => &[Type::I32, Type::U32, Type::I64, Type::U64],
        ("u", _) => &[Type::U32, Type::U64],
        ("l" | "ll", 10) => &[Type::I64],
        ("l" | "ll", _) => &[Type::I64, Type::U64],
        ("ul" | "lu" | "ull" | "llu", _) => &[Type::U64],
        _ => return None,
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    types.iter().find(|ty| value <= ty.limits().1).map(|&ty| Number::Exact(Scalar::int(ty, value)))
}

fn split_float_suffix(text: &str) -> (&str, Type) {
    match (text.strip_suffix('f'), text.strip_suffix('l')) {
        (Some(digits), _) => (digits, Type::F32),
        (_, Some(digits)) => (digits, Type::LongDouble),
        _ => (text, Type::F64),
    }
}

fn decimal_float(token: &str) -> Option<Number> {
    let (text, ty) = split_float_suffix(token);
    let value: f64 = if ty == Type::F32 { text.parse::<f32>().ok()?.into() } else { text.parse().ok()? };
    // A double has fewer than 800 significant decimal digits.
    let is_exact = ty != Type::LongDouble || significant_digits(text) == significant_digits(&format!("{value:.800e}"));
    Some(if is_exact { Number::Exact(Scalar::float(ty, value)) } else { Number::Long })
}

fn significant_digits(text: &str) -> String {
    text.split('e').next().unwrap_or_default().replace('.', "").trim_matches('0').to_owned()
}

fn hexadecimal_float(digits: &str) -> Option<Number> {
    let (mantissa, exponent) = digits.split_once('p')?;
    let (exponent, ty) = split_float_suffix(exponent);
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut bits = 0_u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if bits >> 116 == 0 {
            bits = bits << 4 | digit;
        } else {
            // Of digits this far down, only whether any is set can decide the rounding.
            bits |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    let (precision, least_exponent) = if ty == Type::F32 { (24, -149) } else { (53, -1074) };
    let excess = (i64::from(128 - bits.leading_zeros()) - precision).max(least_exponent - exponent).max(0);
    let shift = excess.min(126);
    let (kept, lost) = (bits >> shift, bits & ((1 << shift) - 1));
    let rounds_up = 2 * lost > 1 << shift || (2 * lost == 1 << shift && kept % 2 == 1);
    let scale = (exponent + excess).min(2000) as i32;
    let value = (kept + u128::from(rounds_up)) as f64 * power_of_two(scale / 2) * power_of_two(scale - scale / 2);
    let is_exact = ty != Type::LongDouble || (lost == 0 && value.is_finite());
    Some(if is_exact { Number::Exact(Scalar::float(ty, value)) } else { Number::Long })
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The bytes of a string or character token.
pub fn quoted(token: &str) -> Option<Vec<u8>> {
    let quote = token.chars().next()?;
    // The replacement character stands for bytes that were not UTF-8, and are lost.
    unescape(token[1..].strip_suffix(quote).filter(|text| !text.contains('\u{fffd}'))?)
}

pub fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let digits = |skip: usize, radix: u32, most: usize| {
            let end = skip + escape[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            Some((u32::from_str_radix(&escape[skip..end], radix).ok()?, end))
        };
        let first = escape.chars().next()?;
        let (code, length) = match first {
            '0'..='7' => digits(0, 8, 3)?,
            'x' => digits(1, 16, usize::MAX)?,
            'u' => digits(1, 16, 4)?,
            'U' => digits(1, 16, 8)?,
            _ => (b"\x07\x08\x1b\x0c\n\r\t\x0b\\'\"?"[r#"abefnrtv\'"?"#.find(first)?].into(), 1),
        };
        match first {
            'u' | 'U' => bytes.extend(char::from_u32(code)?.to_string().bytes()),
            _ => bytes.push(code.try_into().ok()?),
        }
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_take_the_first_type_that_holds_them() {
        for (token, ty, value) in [
            ("0", Type::I32, 0),
            ("017", Type::I32, 15),
            ("2147483648", Type::I64, 1 << 31),
            ("0x80000000", Type::U32, 1 << 31),
            ("0xFE", Type::I32, 254),
            ("1uLL", Type::U64, 1),
            ("0xffffffffffffffffL", Type::U64, u64::MAX.into()),
        ] {
            assert_eq!(number(token), Some(Number::Exact(Scalar::int(ty, value))), "{token}");
        }
    }

    #[test]
    fn floats_are_rounded_once() {
        for (token, ty, value) in [
            ("1.00000005960464477539062500001f", Type::F32, 1.0 + f64::from(f32::EPSILON)),
            ("0x1.000001p0f", Type::F32, 1.0),
            ("0x1.0000010000000000000000000000000001p0f", Type::F32, 1.0 + f64::from(f32::EPSILON)),
            ("0x1p-1074", Type::F64, 5e-324),
            ("0x1p-1075", Type::F64, 0.0),
            ("0x1p99999", Type::F64, f64::INFINITY),
            ("0x.8p1", Type::F64, 1.0),
            ("12.5e1L", Type::LongDouble, 125.0),
        ] {
            assert_eq!(number(token), Some(Number::Exact(Scalar::float(ty, value))), "{token}");
        }
        assert_eq!(number("0.1L"), Some(Number::Long));
        assert_eq!(number("1e400L"), Some(Number::Long));
    }

    #[test]
    fn malformed_numbers_have_no_value() {
        for token in ["08", "1f", "1.0.0", "0x", "0x1.8", "0xp1", "1e", "1.0i", "99999999999999999999"] {
            assert_eq!(number(token), None, "{token}");
        }
    }
}

//! Subscripts that lie a constant apart. A long body compares each with all others, so each is taken apart only once.

use crate::Poly;
use loopmill_ir::{Value, Values};
use std::collections::HashMap;

#[derive(Default)]
pub struct Gaps {
    /// Each value as one of the `bases` and a constant.
    parts: HashMap<Value, (usize, i128)>,
    bases: HashMap<Poly, usize>,
}

impl Gaps {
    /// `a - b`, if that is a constant.
    pub fn between(&mut self, values: &Values, a: Value, b: Value) -> Option<i128> {
        if a == b {
            return Some(0);
        }
        let ((base, constant), (other_base, other_constant)) = (self.parts(values, a), self.parts(values, b));
        (base == other_base).then(|| constant - other_constant)
    }

    /// Whether two accesses to one array touch the same element, if that is plain from their subscripts.
    pub fn coincide(&mut self, values: &Values, a: &[Value], b: &[Value]) -> Option<bool> {
        if a.len() != b.len() {
            return None;
        }
        let mut coincide = Some(true);
        for (&a, &b) in a.iter().zip(b) {
            match self.between(values, a, b) {
                Some(0) => {}
                Some(_) => return Some(false),
                None => coincide = None,
            }
        }
        coincide
    }

    fn parts(&mut self, values: &Values, value: Value) -> (usize, i128) {
        *self.parts.entry(value).or_insert_with(|| {
            let (poly, count) = (Poly::of(values, value), self.bases.len());
            let constant = poly.constant_term();
            (*self.bases.entry(poly - Poly::constant(constant)).or_insert(count), constant)
        })
    }
}

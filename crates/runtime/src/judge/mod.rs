//! The judge: our results against those of the user's own C. `docs/judge.md` states the rules.

mod compare;

use crate::isolate::enter;
use crate::library::HarnessLibrary;
use crate::{ArrayInput, Cache, Call, Harness, Inputs, PlainBuild, Result, Stage, available_memory};
use compare::Weighing;
use loopmill_data::{Array, position_of};
use loopmill_ir::Span;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct Judge {
    pub reference: Harness,
    /// The same C in higher precision, rounded back to the arrays' types.
    pub wide: Harness,
    /// The kernel calls `exp`, `sin` or their kin on a target with another maths library, so even an exact build is
    /// judged by the default rule.
    pub foreign_maths: bool,
    /// The kernel calls `fmin` or `fmax`, so an exact build may differ in the sign of a zero.
    pub min_max: bool,
    /// The arrays that hang on a decision which rounding can turn, such as an arg-min or a stopping test.
    pub decided: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Check {
    Identical,
    Close,
    Failed(Mismatch),
    /// No judge was asked.
    Skipped,
    /// The judge's copies would not fit in memory, so it did not run. Check at a smaller size.
    TooLarge {
        needed: u64,
        available: u64,
    },
}

/// The first element that breaks the rule, in the first array that has one. Arrays without an excuse go first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub array: String,
    /// The array's declaration.
    pub span: Span,
    pub position: Vec<usize>,
    /// The two values, with all their digits.
    pub ours: String,
    pub expected: String,
    pub rule: Rule,
    /// Rounding may be all there is to it, so an exact build has the last word.
    pub excusable: bool,
}

/// The rule that a [`Mismatch`] breaks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// An exact build must give the same bits.
    Bits,
    /// Integers must be equal. Rounding may have decided an arg-min or a stopping test.
    Integers,
    /// It is further than `allowed` from `wide`, the value in higher precision.
    Tolerance { wide: String, allowed: f64 },
    /// It keeps the tolerance, but the plain C is itself so far from `wide` that a wrong result would too.
    Loose { wide: String },
}

impl Judge {
    /// Whether a judged run fits in the memory that is free now.
    pub fn fits(&self, inputs: &Inputs, exact: bool) -> bool {
        self.bytes_needed(inputs, exact) <= available_memory()
    }

    /// Ours and the plain C's arrays; for the default rule also those of the wide run, and its own doubled copies.
    pub(crate) fn bytes_needed(&self, inputs: &Inputs, exact: bool) -> u64 {
        let may_run_wide = (!exact || self.foreign_maths) && inputs.arrays.iter().any(|array| array.element.is_float());
        let (arguments, locals) = if may_run_wide { (5, 2) } else { (2, 1) };
        inputs.bytes().saturating_mul(arguments).saturating_add(inputs.local_bytes.saturating_mul(locals))
    }
}

impl Check {
    /// As a result's `check` has it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::Close => "close",
            Self::Failed(_) => "failed",
            Self::Skipped | Self::TooLarge { .. } => "skipped",
        }
    }
}

impl Mismatch {
    fn at(index: usize, input: &ArrayInput, ours: &Array, plain: &Array, rule: Rule) -> Self {
        Self {
            array: input.name.clone(),
            span: input.span,
            position: position_of(index, &input.shape),
            ours: compare::text(ours, index),
            expected: compare::text(plain, index),
            rule,
            excusable: false,
        }
    }

    /// The `judge` is what gave the expected value.
    pub fn words(&self, judge: &str) -> String {
        let subscripts: String = self.position.iter().map(|subscript| format!("[{subscript}]")).collect();
        let wide = match &self.rule {
            Rule::Tolerance { wide, allowed } => format!(" (in higher precision {wide}, give or take {allowed:.1e})"),
            Rule::Loose { wide } => format!(" (in higher precision {wide})"),
            Rule::Bits | Rule::Integers => String::new(),
        };
        format!("{}{subscripts} is {}, but {judge} gives {}{wide}", self.array, self.ours, self.expected)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words("the plain C"))
    }
}

/// A judge whose reference is built.
pub(crate) struct Trial<'a> {
    judge: &'a Judge,
    /// How the code was built.
    exact: bool,
    cache: &'a Cache,
    span: Span,
    reference: PathBuf,
}

impl<'a> Trial<'a> {
    pub fn prepare(judge: &'a Judge, exact: bool, cache: &'a Cache, span: Span) -> Result<Self> {
        let reference = cache.build_harness(&judge.reference, PlainBuild::Reference, span)?;
        Ok(Self { judge, exact, cache, span, reference })
    }

    /// The verdict on the results in `ours`, and the seconds of the plain C.
    pub fn judge(&self, ours: &Call) -> Result<(Check, f64)> {
        let (plain, seconds) = run_anew(&self.reference, ours.inputs(), Stage::Reference)?;
        Ok((self.compare(ours, &plain)?, seconds))
    }

    fn compare(&self, ours: &Call, plain: &Call) -> Result<Check> {
        let inputs = ours.inputs();
        let (mut check, mut excusable, mut wide) = (Check::Identical, None, None);
        for (position, input) in inputs.arrays.iter().enumerate() {
            let (ours, plain) = (&ours.arrays()[position], &plain.arrays()[position]);
            let Some(first) = compare::first_difference(ours, plain, false) else { continue };
            check = Check::Close;
            let needs_bits = self.exact && !self.judge.foreign_maths;
            let breach = if !input.element.is_float() {
                Some((first, if needs_bits { Rule::Bits } else { Rule::Integers }))
            } else if needs_bits {
                compare::first_difference(ours, plain, self.judge.min_max).map(|index| (index, Rule::Bits))
            } else if let Some(parting) = compare::weigh(ours, plain, plain).excess {
                // Only now is the wide run worth its cost: within 4 ulps of the plain C, the rule holds anyway.
                let wide = match &mut wide {
                    Some(wide) => wide,
                    None => wide.insert(self.run_wide(inputs)?),
                };
                let wide = &wide.arrays()[position];
                let Weighing { allowed, excess, is_loose } = compare::weigh(ours, plain, wide);
                match excess {
                    Some(index) => Some((index, Rule::Tolerance { wide: compare::text(wide, index), allowed })),
                    None if is_loose && !self.exact => {
                        Some((parting, Rule::Loose { wide: compare::text(wide, parting) }))
                    }
                    None => None,
                }
            } else {
                None
            };
            let Some((index, rule)) = breach else { continue };
            let has_excuse = matches!(rule, Rule::Loose { .. }) || self.judge.decided.contains(&input.name);
            let mismatch = Mismatch::at(index, input, ours, plain, rule);
            if self.exact || !has_excuse {
                return Ok(Check::Failed(mismatch));
            }
            excusable.get_or_insert(Mismatch { excusable: true, ..mismatch });
        }
        Ok(excusable.map_or(check, Check::Failed))
    }

    fn run_wide<'i>(&self, inputs: &'i Inputs) -> Result<Call<'i>> {
        enter(Stage::Building);
        let path = self.cache.build_harness(&self.judge.wide, PlainBuild::Reference, self.span)?;
        Ok(run_anew(&path, inputs, Stage::Wide)?.0)
    }
}

fn run_anew<'i>(harness: &Path, inputs: &'i Inputs, stage: Stage) -> Result<(Call<'i>, f64)> {
    enter(Stage::Filling);
    let mut call = Call::new(inputs)?;
    enter(stage);
    let seconds = HarnessLibrary::open(harness)?.call(&mut call);
    enter(Stage::Comparing);
    Ok((call, seconds))
}

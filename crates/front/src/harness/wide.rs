//! The harness that runs the user's code in higher precision.
//!
//! It is a copy of the preprocessed tokens of all that the kernel uses, with `double` for `float` and `long double`
//! for `double`. Literals and `sizeof` keep their values. Every name gets a prefix, so none clashes with the library.

use super::driver::{Dialect, driver};
use crate::Harness;
use crate::lex::Kind;
use crate::literal::{self, Number};
use crate::lower::Lowered;
use crate::outline::{ItemId, Outline};
use crate::source::{At, Source};
use loopmill_ir::Type;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

pub fn widened(ty: Type) -> Type {
    match ty {
        Type::F32 => Type::F64,
        Type::F64 => Type::LongDouble,
        _ => ty,
    }
}

/// The changes that need types, which lowering notes as it goes.
#[derive(Default)]
pub struct Widening {
    /// The definitions that were inlined.
    pub functions: BTreeSet<ItemId>,
    /// What replaces the names in calls of the library.
    calls: HashMap<At, String>,
    /// Arithmetic to apply to an expression, by its last token and then from the inside out.
    scalings: BTreeMap<At, BTreeSet<Scaling>>,
    reached: HashSet<At>,
    /// The end of each statement that was unreachable at least once.
    unreachable: HashMap<At, At>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scaling {
    token_count: usize,
    /// An argument encloses the `sizeof` that may be all there is to it.
    is_argument: bool,
    arithmetic: String,
}

impl Widening {
    pub fn call_builtin(&mut self, at: At, name: &str) {
        self.calls.insert(at, format!("__builtin_{name}"));
    }

    pub fn note_statement(&mut self, tokens: &Range<At>, is_reached: bool) {
        if is_reached {
            self.reached.insert(tokens.start);
        } else {
            self.unreachable.insert(tokens.start, tokens.end);
        }
    }

    /// For a `sizeof` of elements that grow from `plain` to `wide` bytes.
    pub fn keep_size(&mut self, tokens: &Range<At>, plain: i64, wide: i64) {
        self.scale(tokens, false, wide, plain);
    }

    pub fn widen_byte_count(&mut self, tokens: &Range<At>, plain: i64, wide: i64) {
        self.scale(tokens, true, plain, wide);
    }

    /// Rounds up, since an argument of `calloc` need not be a multiple of the element's size.
    pub fn enlarge_allocation(&mut self, tokens: &Range<At>, plain: i64, wide: i64) {
        self.scale(tokens, true, 1, (wide - 1) / plain + 1);
    }

    fn scale(&mut self, tokens: &Range<At>, is_argument: bool, divisor: i64, multiplier: i64) {
        if divisor != multiplier {
            let arithmetic = format!("/ {divisor}UL * {multiplier}UL");
            let scaling = Scaling { token_count: tokens.len(), is_argument, arithmetic };
            self.scalings.entry(tokens.end - 1).or_default().insert(scaling);
        }
    }
}

pub fn wide(outline: &Outline, lowered: &Lowered) -> Harness {
    let widening = &lowered.widening;
    let mut openings: HashMap<At, usize> = HashMap::new();
    for (last, scalings) in &widening.scalings {
        scalings.iter().for_each(|scaling| *openings.entry(last + 1 - scaling.token_count).or_default() += 1);
    }
    let mut items = BTreeMap::new();
    let mut pending: Vec<ItemId> = widening.functions.iter().copied().collect();
    let mut seen = HashSet::new();
    while let Some(item) = pending.pop() {
        if items.contains_key(&item) {
            continue;
        }
        let (text, names) = rewrite(outline.source, outline.items[item].tokens.clone(), widening, &openings);
        items.insert(item, text);
        let declarations =
            names.iter().filter(|&name| seen.insert(name.clone())).flat_map(|name| outline.declarations_of(name));
        pending.extend(
            declarations.filter(|&&id| outline.items[id].definition.is_none() && outline.items[id].declaration.is_ok()),
        );
    }
    let driver = driver(lowered, &Dialect { symbol: &prefixed, name: &prefixed, is_wide: true });
    // Only hidden functions can be inlined in a shared library.
    let source = format!(
        "#pragma GCC visibility push(hidden)\n{}\n#pragma GCC visibility pop\n{driver}",
        items.into_values().collect::<Vec<_>>().join("\n")
    );
    Harness { source, flags: Vec::new(), fingerprint: super::fingerprint(outline.source) }
}

fn prefixed(name: &str) -> String {
    format!("loopmill_user_{name}")
}

/// The wide form of an item, and the names and tags that it uses.
fn rewrite(
    source: &Source,
    tokens: Range<At>,
    widening: &Widening,
    openings: &HashMap<At, usize>,
) -> (String, Vec<String>) {
    let (mut text, mut names) = (String::new(), Vec::new());
    let mut at = tokens.start;
    while at < tokens.end {
        if let Some(&end) = widening.unreachable.get(&at).filter(|_| !widening.reached.contains(&at)) {
            text += ";\n";
            at = end;
            continue;
        }
        text += &"((".repeat(openings.get(&at).copied().unwrap_or_default());
        let (token, previous) = (&source.tokens[at], source.text(at.wrapping_sub(1)));
        match widening.calls.get(&at) {
            Some(builtin) => text += builtin,
            None if token.is_identifier() => {
                let is_tag = matches!(previous, "struct" | "enum");
                names.push(if is_tag { format!("{previous} {}", token.text) } else { token.text.to_string() });
                text += &prefixed(&token.text);
            }
            None => text += &widen_token(source, at),
        }
        for scaling in widening.scalings.get(&at).into_iter().flatten() {
            text += &format!(") {})", scaling.arithmetic);
        }
        text.push(if matches!(&*token.text, ";" | "{" | "}") { '\n' } else { ' ' });
        at += 1;
    }
    (text, names)
}

fn widen_token(source: &Source, at: At) -> String {
    let token = &source.tokens[at];
    let is_keyword = |at: &At| source.tokens[*at].kind == Kind::Word && !source.tokens[*at].is_identifier();
    let mut neighbours = (0..at).rev().take_while(is_keyword).chain((at..source.tokens.len()).take_while(is_keyword));
    match (token.kind, &*token.text) {
        (Kind::Word, "float") => "double".to_owned(),
        (Kind::Word, "double") if !neighbours.any(|other| source.text(other) == "long") => "long double".to_owned(),
        // A function that is only `inline` has no address.
        (Kind::Word, "inline") => String::new(),
        (Kind::Number, text) => match literal::number(text) {
            Some(Number::Exact(scalar)) if scalar.ty() == Type::F32 => format!("((double){text})"),
            Some(Number::Exact(scalar)) if scalar.ty() == Type::F64 => format!("((long double){text})"),
            _ => text.to_owned(),
        },
        (_, text) => text.to_owned(),
    }
}

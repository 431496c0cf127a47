//! A kernel in a form that has more for threads to do. Each pass takes the analysis of what the one before has left.

mod folds;
mod reductions;
mod scan;
mod scatters;
mod sift;

use super::number::Number;
use crate::dense::separate;
use loopmill_analysis::dense::{Dense, Hull};
use loopmill_analysis::{Analysis, analyse};
use loopmill_ir::{
    Access, Array, ArrayId, BinOp, Block, Cmp, End, Kernel, Known, Loop, Rewriter, Span, Stmt, Storage, Type, Value,
};
use loopmill_plan::gpu::pairs::Pairs;
use loopmill_plan::gpu::{Nest, Rewritten};
use loopmill_plan::{Level, Note, Settings};
use std::collections::BTreeMap;

/// What to put in place of a loop, if anything. It is given the cells of the independent loops around it.
type Pass = fn(&mut Editor, &Loop, f64) -> Option<Block>;

struct Editor<'a> {
    analysis: &'a Analysis,
    kernel: Kernel,
    /// The scalars that are the same in every call.
    certain: &'a Known,
    /// What must hold of the others.
    guards: Vec<Value>,
    /// These loops stay as they are.
    dense: &'a BTreeMap<Value, Dense>,
    exact: bool,
    /// The pass is asked for, however small the loop.
    is_forced: bool,
    /// Those that fill the card.
    threads: i64,
}

/// `None` if there is nothing to rewrite. The card runs so many `threads` at once.
pub fn rewrite(analysis: &Analysis, settings: &Settings, threads: u32) -> Option<Rewritten> {
    let (basic, advanced) = (Level::Basic, Level::Advanced);
    let passes: [(Pass, &'static str, Option<bool>, Level, &str); 11] = [
        (compile_in, "pairs", settings.pairs, advanced, "its scalars are compiled in"),
        (reductions::rotate, "fuse", settings.fuse, advanced, "its first nest gathers behind the last, a trip early"),
        (reductions::unflag, "level", None, basic, "it gathers as one with its inner loop"),
        (sift::sift, "sift", settings.sift, advanced, "the next trip with something to do is found in parallel"),
        (folds::peel_before_wave, "skew", settings.skew, advanced, "what precedes its inner loop runs first"),
        (folds::after_wave, "skew", settings.skew, advanced, "its results are gathered afterwards"),
        (scatters::peel, "scatter", settings.scatter, basic, "what precedes its inner loop runs first"),
        (scatters::last_wins, "scatter", settings.scatter, basic, "the last store to each element is found first"),
        (scatters::replay, "scatter", settings.scatter, basic, "its sums by key are made afterwards, in order"),
        (scan::in_parts, "scan", settings.scan, advanced, "a scan, whose parts run side by side"),
        (reductions::split, "split", settings.split, basic, "its long reduction is cut in parts"),
    ];
    let (mut latest, dense) = with_dense_nests(analysis, settings);
    let (mut notes, mut techniques, mut guards) = (Vec::new(), Vec::new(), Vec::new());
    let certain = analysis.sizes.for_proofs();
    for (pass, key, switch, _, text) in passes.into_iter().filter(|own| settings.allows(own.2, own.3)) {
        let analysis = latest.as_ref().unwrap_or(analysis);
        let (kernel, is_forced, mut spans) = (analysis.kernel.clone(), switch == Some(true), Vec::new());
        let (exact, threads) = (settings.exact, threads.into());
        let mut editor =
            Editor { analysis, kernel, certain, guards: Vec::new(), dense: &dense, exact, is_forced, threads };
        let body = editor.block(&analysis.kernel.body, pass, 1.0, &mut spans);
        if !spans.is_empty() {
            guards.extend(editor.guards);
            let kernel = Kernel { body, ..editor.kernel };
            debug_assert_eq!(kernel.verify(), Ok(()), "{kernel}");
            latest = Some(analyse(kernel, analysis.sizes.clone()));
            notes.extend(spans.into_iter().map(|span| Note { span, text: text.to_owned() }));
            techniques.extend((key != "level" && !techniques.contains(&key)).then_some(key));
        }
    }
    let subject = latest.as_ref().unwrap_or(analysis);
    let untied = settings.allows(settings.scatter, basic).then(|| scatters::untied(subject, certain, settings.exact));
    let untied = untied.unwrap_or_default();
    let mut analysis = latest.or_else(|| (!untied.is_empty()).then(|| analysis.clone()))?;
    let scatters = untied.into_iter().map(|(index, role, scatters)| {
        analysis.loops.entry(index).and_modify(|facts| facts.role = role);
        (index, scatters)
    });
    Some(Rewritten { scatters: scatters.collect(), analysis, dense, notes, techniques, guards })
}

/// The kernel with a loop for each dense nest that is large enough for tiles, if it has any.
fn with_dense_nests(analysis: &Analysis, settings: &Settings) -> (Option<Analysis>, BTreeMap<Value, Dense>) {
    if !settings.allows(settings.block.map(|steps| steps > 1), Level::Advanced) {
        return (None, BTreeMap::new());
    }
    let is_large = |hull: Hull| hull.into_iter().zip([48, 48, 8]).all(|((lo, hi), least)| hi - lo >= least);
    let is_wanted =
        |_: &Kernel, dense: &Dense| settings.block.is_some() || dense.products().any(|own| is_large(own.0.hull));
    let (mut kernel, mut sizes) = (analysis.kernel.clone(), analysis.sizes.clone());
    let dense = separate(&mut kernel, &mut sizes, &is_wanted);
    ((!dense.is_empty()).then(|| analyse(kernel, sizes)), dense)
}

/// Puts in the floats that a loop over all pairs is given. Of the formulas that they choose between, one is left.
fn compile_in(editor: &mut Editor, outer: &Loop, _: f64) -> Option<Block> {
    let analysis = editor.analysis;
    let nest = analysis.role(outer).is_independent().then(|| Nest::of(analysis, outer, usize::MAX))?;
    let (inner, values) = (Pairs::of(analysis, &nest)?.inner, &mut editor.kernel.values);
    let used = values.leaves(Stmt::Loop(inner.clone()).all_operands());
    let given = analysis.sizes.only(|leaf| {
        used.contains(&leaf) && editor.certain.get(leaf).is_some() && matches!(values.ty(leaf), Type::F32 | Type::F64)
    });
    let is_long = editor.is_forced || analysis.loops[&inner.index].trips >= Some(256.0);
    given.iter().next().filter(|_| is_long)?;
    let mut rewriter = Rewriter::with(given.iter().map(|(leaf, value)| (leaf, values.constant(value))));
    Some(vec![Stmt::Loop(rewriter.looped(values, outer))])
}

impl Editor<'_> {
    fn block(&mut self, block: &[Stmt], pass: Pass, around: f64, changed: &mut Vec<Span>) -> Block {
        let mut edited = Vec::new();
        for stmt in block {
            if stmt.as_loop().is_some_and(|looped| self.dense.contains_key(&looped.index)) {
                edited.push(stmt.clone());
                continue;
            }
            if let Some(replacement) = stmt.as_loop().and_then(|looped| pass(self, looped, around)) {
                changed.extend(stmt.span());
                edited.extend(replacement);
                continue;
            }
            let facts = stmt.as_loop().map(|looped| &self.analysis.loops[&looped.index]);
            let cells = facts.filter(|own| own.role.is_independent()).map_or(1.0, |own| own.trips.unwrap_or(f64::MAX));
            let mut stmt = stmt.clone();
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = self.block(inner, pass, around * cells, changed));
            edited.push(stmt);
        }
        edited
    }

    /// If the sizes give them, and there is any.
    fn trips(&self, looped: &Loop) -> Option<i64> {
        let at = |value| self.kernel.values.evaluate_int(value, &self.analysis.sizes.known);
        at(looped.bound()?)?.checked_sub(at(looped.start)?).filter(|&trips| trips > 0)
    }

    /// `number` with the scalars put in that are certain.
    fn size(&mut self, number: impl Into<Number>) -> Value {
        let values = &mut self.kernel.values;
        let number = number.into().value(values);
        Rewriter::with(self.certain.iter().map(|(leaf, value)| (leaf, values.constant(value)))).value(values, number)
    }

    /// The [`trips`](Self::trips) in any call.
    fn count(&mut self, looped: &Loop) -> Value {
        self.size((Number::of(looped.bound().unwrap_or(looped.start)) - looped.start).max(0))
    }

    fn require_at_most(&mut self, low: impl Into<Number>, high: impl Into<Number>) {
        let (low, high) = (self.size(low), self.size(high));
        self.guards.push(self.kernel.values.compare(Cmp::Le, low, high));
    }

    /// Declares an array with an element for each trip of the `loops`, which must have [`trips`](Self::trips).
    fn table(&mut self, element: Type, loops: &[&Loop], declarations: &mut Block) -> Access {
        let shape: Vec<Value> = loops.iter().map(|looped| self.count(looped)).collect();
        let (values, span) = (&mut self.kernel.values, loops[0].span);
        let subscripts = loops.iter().map(|looped| values.binary(BinOp::Sub, looped.index, looped.start)).collect();
        let (name, view) = ("terms".to_owned(), shape[1..].to_vec());
        let array = Array { name, element, storage: Storage::Local, shape, open: false, view, span };
        Access::new(self.declare(array, declarations), subscripts, span)
    }

    fn declare(&mut self, array: Array, declarations: &mut Block) -> ArrayId {
        let array = self.kernel.add_array(array);
        declarations.push(Stmt::Declare(array));
        array
    }

    /// A loop from 0 that has no body yet.
    fn range(&mut self, name: &str, trips: impl Into<Number>, span: Span) -> Loop {
        let (trips, values) = (self.size(trips), &mut self.kernel.values);
        let (index, start, end) = (values.leaf(Type::I64, name), values.index(0), End::Before(trips));
        Loop { index, start, end, carried: Vec::new(), body: Vec::new(), span }
    }

    /// A copy of `looped` that defines leaves of its own.
    fn copy(&mut self, looped: &Loop) -> Loop {
        Rewriter::default().looped(&mut self.kernel.values, looped)
    }
}

/// The `loops` around `body`, with nothing else in them and nothing carried.
fn around(loops: &[&Loop], body: Block) -> Loop {
    let innermost = Loop { body, carried: Vec::new(), ..*loops[loops.len() - 1] };
    let wrap = |inner, outer: &&Loop| Loop { body: vec![Stmt::Loop(inner)], carried: Vec::new(), ..**outer };
    loops[..loops.len() - 1].iter().rev().fold(innermost, wrap)
}

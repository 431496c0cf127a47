//! Which loops are worth rewriting before the kernel is planned.

use super::{WORK_FOR_A_THREAD, work};
use loopmill_affine::{Frame, Sizes};
use loopmill_analysis::{Analysis, Role};
use loopmill_ir::{Block, Kernel, Loop, Scalar, Stmt, Type, Value, walk};
use loopmill_lower::cpu::rearrange::{Parts, by_parts, front_apart, tabulated};
use loopmill_plan::gpu::Scatter;
use loopmill_plan::{Level, Note, Settings};

/// How often the rows of a table must be read, and the most memory that it or a split loop may take.
const LEAST_READS: i64 = 3;
const MOST_BYTES: i64 = 256 << 20;
/// A part's own arrays may have this share of the loop's work in elements, which are cleared, copied and combined.
const KEYED_SHARE: f64 = 0.02;

pub(super) struct Rearranger<'a> {
    pub analysis: &'a Analysis,
    pub settings: &'a Settings,
    pub threads: u32,
    /// Copies of the analysis's, which are changed.
    pub kernel: Kernel,
    pub sizes: Sizes,
    pub notes: Vec<Note>,
    pub allowed_threads: Option<Value>,
}

impl Rearranger<'_> {
    /// `is_shared` says that a loop around `block` can keep the threads busy.
    pub fn block(&mut self, block: &[Stmt], scope: &[Frame], is_shared: bool) -> Block {
        let mut out = Vec::new();
        for stmt in block {
            if let Some((rewritten, text)) = stmt.as_loop().and_then(|looped| self.looped(looped, scope, is_shared)) {
                self.notes.extend(stmt.span().map(|span| Note { span, text }));
                out.extend(rewritten);
                continue;
            }
            let facts = stmt.as_loop().and_then(|own| self.analysis.loops.get(&own.index));
            let shares = facts.is_some_and(|facts| facts.role.may_reorder(self.settings.exact));
            let mut stmt = stmt.clone();
            for (frames, inner) in Frame::of_blocks(&stmt).into_iter().zip(stmt.blocks_mut()) {
                *inner = self.block(inner, &[scope, &frames].concat(), is_shared || shares);
            }
            out.push(stmt);
        }
        out
    }

    fn looped(&mut self, looped: &Loop, scope: &[Frame], is_shared: bool) -> Option<(Block, String)> {
        // The loops that were not analysed are the parts of dense nests, which stay as they are.
        let mut is_analysed = true;
        walk(&looped.body, &mut |stmt| {
            is_analysed &= stmt.as_loop().is_none_or(|own| self.analysis.loops.contains_key(&own.index))
        });
        let (settings, facts) = (self.settings, self.analysis.loops.get(&looped.index).filter(|_| is_analysed)?);
        let allows = |switch| settings.allows(switch, Level::Advanced);
        let Self { kernel, sizes, allowed_threads, .. } = self;
        if allows(settings.table)
            && let Some(block) = tabulated(kernel, sizes, looped, LEAST_READS, MOST_BYTES)
        {
            return Some((block, "what every row looks up for its columns is tabulated first".to_owned()));
        }
        let threads = settings.units.unwrap_or(((work(facts) / WORK_FOR_A_THREAD) as u32).min(self.threads));
        if facts.role.may_reorder(settings.exact) || is_shared {
            return None;
        }
        let gathered = |array| {
            let elements = kernel.length(array, &sizes.known)? as f64 * f64::from(threads);
            let Scatter::Gathers(op) = Scatter::of(kernel, looped, array, settings.exact)? else { return None };
            (elements <= KEYED_SHARE * work(facts) || settings.scatter.is_some()).then_some((array, op))
        };
        let keyed: Vec<_> = Kernel::written_by(&looped.body).into_iter().filter_map(gathered).collect();
        if allows(settings.scatter)
            && threads > 1
            && matches!(&facts.role, Role::Carried(dependence) if dependence.through_data)
        {
            let (mut parts, mut words) = (Parts::Fixed(threads.into()), format!("{threads} parts"));
            if sizes.is_free() && settings.units.is_none() {
                let allowed = *allowed_threads.get_or_insert_with(|| {
                    kernel.supplied.push(kernel.values.leaf(Type::I64, "threads"));
                    kernel.supplied[kernel.supplied.len() - 1]
                });
                sizes.known.set(allowed, Scalar::int(Type::I64, self.threads.into()));
                let share = if settings.scatter.is_some() { f64::from(u32::MAX) } else { KEYED_SHARE };
                let elements_a_trip = share * work(facts) / facts.trips.unwrap_or(1.0).max(1.0);
                (parts, words) = (Parts::AtMost { allowed, elements_a_trip }, "a part for each thread".to_owned());
            }
            if let Some(block) = by_parts(kernel, sizes, (looped, scope), &keyed, parts) {
                return Some((block, format!("sums by key are gathered in {words}, and then combined")));
            }
        }
        let block =
            (allows(settings.fission) && threads > 1).then(|| front_apart(kernel, sizes, looped, MOST_BYTES))??;
        Some((block, "its independent front is split off".to_owned()))
    }
}

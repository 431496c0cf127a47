//! Sorts a kernel's statements into those that ranks share, and those that each runs whole.

use super::{Layout, Obstacle, Options, Region, Segment, cascade, rows};
use loopmill_analysis::Analysis;
use loopmill_ir::{Access, ArrayId, Diagnostic, Loop, Stmt, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};

pub(super) type Regions = BTreeMap<Value, Region>;

/// The rows of split arrays that `stmt` touches, if all are known before it. Every rank can then fetch them, and run it.
pub fn fixed_rows(values: &Values, layout: &Layout, stmt: &Stmt) -> Option<BTreeSet<(ArrayId, Value)>> {
    let (mut inner, mut rows, mut are_rows) = (BTreeSet::new(), BTreeSet::new(), true);
    walk(std::slice::from_ref(stmt), &mut |own| {
        inner.extend(own.defines());
        if let Some((access, &at)) = own.access().and_then(|access| Some((access, layout.get(&access.array)?))) {
            are_rows &= at < access.subscripts.len();
            rows.extend(access.subscripts.get(at).map(|&row| (access.array, row)));
        }
    });
    (are_rows && !rows.iter().any(|&(_, row)| values.depends_on(row, &inner))).then_some(rows)
}

/// Whether the index of `looped` moves any of the `subscripts` of a store in it.
pub(super) fn stores_follow(values: &Values, looped: &Loop, subscripts: impl Fn(&Access) -> &[Value]) -> bool {
    let mut used = Vec::new();
    walk(&looped.body, &mut |stmt| {
        if let Stmt::Store { access, .. } = stmt {
            used.extend(subscripts(access));
        }
    });
    values.leaves(used).contains(&looped.index)
}

pub(super) fn find(analysis: &Analysis, layout: &Layout, options: Options) -> Result<Regions, Obstacle> {
    refuse_flat_accesses(analysis, layout)?;
    let mut sorter = Sorter { analysis, layout, options, regions: Regions::new() };
    sorter.block(&analysis.kernel.body)?;
    Ok(sorter.regions)
}

/// An access that counts from the array's start has no row.
fn refuse_flat_accesses(analysis: &Analysis, layout: &Layout) -> Result<(), Obstacle> {
    let (kernel, mut flat) = (&analysis.kernel, None);
    walk(&kernel.body, &mut |stmt| {
        let split = stmt.access().filter(|access| layout.contains_key(&access.array));
        flat = flat.or(split.filter(|access| access.subscripts.len() != kernel[access.array].view.len() + 1));
    });
    flat.map_or(Ok(()), |access| {
        let message = format!("this access may fall in any row of `{}`", kernel[access.array].name);
        Err(Obstacle::Other(Diagnostic::new(access.span, message, "subscript it by row and column")))
    })
}

struct Sorter<'a> {
    analysis: &'a Analysis,
    layout: &'a Layout,
    options: Options,
    regions: Regions,
}

impl Sorter<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), Obstacle> {
        // The region that the next nest may join.
        let mut open: Option<Value> = None;
        for stmt in block {
            let before = open.take();
            if fixed_rows(&self.analysis.kernel.values, self.layout, stmt).is_some() {
                continue;
            }
            let Some(looped) = stmt.as_loop() else {
                stmt.blocks().into_iter().try_for_each(|inner| self.block(inner))?;
                continue;
            };
            if let Some(segment) = self.cascade(looped) {
                self.regions.insert(looped.index, Region { statements: 1, segments: vec![segment] });
                continue;
            }
            match self.nests(looped) {
                Ok(segments) => open = Some(self.join(before.unwrap_or(looped.index), segments)),
                Err(obstacle) => self.control(looped, obstacle)?,
            }
        }
        Ok(())
    }

    fn chain_of(&self, looped: &Loop, is_timed: bool) -> Option<usize> {
        let mut chains = self.analysis.chains.iter();
        chains.position(|own| own.first == looped.index && own.statements == 1 && own.time.is_some() == is_timed)
    }

    fn cascade(&self, looped: &Loop) -> Option<Segment> {
        let chain = self.chain_of(looped, true).filter(|_| self.options.cascades)?;
        cascade::of(self.analysis, self.layout, chain, self.options.exact)
    }

    fn nests(&self, looped: &Loop) -> Result<Vec<Segment>, Obstacle> {
        match self.chain_of(looped, false) {
            Some(chain) => rows::segments(self.analysis, self.layout, chain, self.options.exact),
            None if self.analysis.role(looped).is_independent() => Err(rows::off_the_grid(looped.span)),
            None => Err(Obstacle::Loop(looped.index)),
        }
    }

    /// A loop that all ranks go through together, which needs something inside for them to share.
    fn control(&mut self, looped: &Loop, obstacle: Obstacle) -> Result<(), Obstacle> {
        let before = self.regions.len();
        match self.block(&looped.body) {
            Err(_) if self.analysis.role(looped).is_independent() || self.moves_rows(looped) => Err(obstacle),
            Ok(()) if self.regions.len() == before => Err(obstacle),
            inner => inner,
        }
    }

    fn moves_rows(&self, looped: &Loop) -> bool {
        stores_follow(&self.analysis.kernel.values, looped, |access| {
            self.layout.get(&access.array).map_or(&[], |&at| &access.subscripts[at..=at])
        })
    }

    /// Adds a loop's `segments` to the region that begins at `first`.
    fn join(&mut self, first: Value, segments: Vec<Segment>) -> Value {
        let region = self.regions.entry(first).or_insert(Region { statements: 0, segments: Vec::new() });
        region.statements += 1;
        for segment in segments {
            match region.segments.last_mut().filter(|last| rows::may_follow(self.analysis, last, &segment)) {
                Some(last) => rows::append(last, segment),
                None => region.segments.push(segment),
            }
        }
        first
    }
}

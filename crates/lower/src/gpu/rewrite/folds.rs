//! What keeps two loops from being a plain wavefront: statements between them, and results that they gather.

use super::{Editor, around};
use loopmill_analysis::{Wavefront, may_peel_heads};
use loopmill_ir::{Block, Kernel, Loop, Rewriter, Stmt};
use loopmill_plan::gpu::{Nest, frontier};

/// `for i { h[i][0] = ...; for j { ... } }` becomes two loops over `i`.
pub(super) fn peel_before_wave(editor: &mut Editor, rows: &Loop, _: f64) -> Option<Block> {
    let columns = rows.body.last()?.as_loop()?;
    if [rows, columns].iter().any(|own| editor.analysis.role(own).is_independent()) {
        return None;
    }
    let (heads, rest) = editor.peeled(rows)?;
    editor.is_wave(&Nest::pair(editor.analysis, &rest)?).then(|| vec![Stmt::Loop(heads), Stmt::Loop(rest)])
}

/// The cells leave their terms in memory, for a nest that gathers them.
pub(super) fn after_wave(editor: &mut Editor, rows: &Loop, _: f64) -> Option<Block> {
    let is_tied = !rows.carried.is_empty() && !editor.analysis.role(rows).is_independent();
    let nest = Nest::pair(editor.analysis, rows).filter(|_| is_tied)?;
    let (columns, values) = (nest.innermost(), &editor.analysis.kernel.values);
    if !nest.only_folds(values) || !editor.is_wave(&nest) {
        return None;
    }
    let currents = columns.carried.iter().map(|own| own.current).collect();
    let mut loaded = rows.inner_leaves();
    loaded.retain(|&leaf| leaf != rows.index && leaf != columns.index);
    let (mut block, mut cell, mut fold, mut reloaded) = (Vec::new(), nest.body(), columns.clone(), Rewriter::default());
    fold.body.clear();
    for term in frontier(values, columns.carried.iter().map(|own| own.next), &currents, &loaded) {
        let (access, result) =
            (editor.table(values.ty(term), &nest.loops, &mut block), editor.kernel.values.leaf_like(term));
        cell.push(Stmt::Store { access: access.clone(), value: term });
        fold.body.push(Stmt::Load { result, access });
        reloaded.bind(term, result);
    }
    fold.carried.iter_mut().for_each(|own| own.next = reloaded.value(&mut editor.kernel.values, own.next));
    let wave = editor.copy(&around(&nest.loops, cell));
    block.extend([wave, Loop { body: vec![Stmt::Loop(fold)], ..rows.clone() }].map(Stmt::Loop));
    Some(block)
}

impl Editor<'_> {
    fn is_wave(&self, nest: &Nest) -> bool {
        let (values, known) = (&self.kernel.values, self.certain);
        nest.loops.iter().all(|own| self.trips(own).is_some())
            && Wavefront::of(values, known, nest.loops[0], nest.loops[1]).is_some()
    }

    /// A loop with the stores that precede the last statement of `looped`, and one with that statement.
    pub(super) fn peeled(&mut self, looped: &Loop) -> Option<(Loop, Loop)> {
        let ((last, heads), written) = (looped.body.split_last()?, Kernel::written_by(&looped.body));
        let (mut body, left): (Block, Block) = heads.iter().cloned().partition(|stmt| match stmt {
            Stmt::Load { access, .. } => !written.contains(&access.array),
            other => matches!(other, Stmt::Require(_)),
        });
        body.push(last.clone());
        let needed = self.kernel.values.leaves(body.iter().flat_map(Stmt::all_operands));
        let suits = looped.carried.is_empty()
            && self.trips(looped).is_some()
            && !left.is_empty()
            && !left.iter().any(Stmt::has_loop)
            && left.iter().flat_map(Stmt::results).all(|result| !needed.contains(&result))
            && may_peel_heads(&self.kernel.values, self.certain, looped);
        suits.then(|| (self.copy(&around(&[looped], heads.to_vec())), around(&[looped], body)))
    }
}

//! The lengths of the rows behind a `float **`, which the C does not tell.

use crate::bounds::reach;
use crate::edit::ranges;
use loopmill_affine::{Poly, Sizes, walk_scoped};
use loopmill_ir::{Cmp, Diagnostic, Kernel, Known, Rewriter, Scalar, Type, Value};
use std::collections::BTreeMap;

/// For a trial that shows how far the accesses reach. The product of three such extents still fits an offset.
const TRIAL_LENGTH: i64 = 1 << 16;
/// Rows whose accesses end this few elements apart are taken to have one length.
const BORDER: i64 = 8;

/// `known` with a length for the `missing` rows that no loop's bound is likely to pass.
pub fn for_trial(kernel: &Kernel, known: &Known, missing: &[Value]) -> Known {
    let given = known.iter().filter_map(|(leaf, _)| known.int(leaf)).filter(|size| (0..1 << 30).contains(size));
    let is_flat =
        kernel.arrays.iter().all(|own| own.shape.iter().filter(|&extent| missing.contains(extent)).count() < 2);
    let length = if is_flat { 1 << 30 } else { TRIAL_LENGTH.max(2 * given.max().unwrap_or(0)).min(1 << 20) };
    let mut trial = known.clone();
    missing.iter().for_each(|&leaf| trial.set(leaf, Scalar::int(Type::I64, length.into())));
    trial
}

/// From the accesses of `trial`, which is `kernel` with its subscripts recovered.
pub fn infer(
    kernel: &Kernel,
    trial: (&Kernel, &Sizes),
    missing: &[Value],
    known: &mut Known,
) -> Result<(), Diagnostic> {
    let (normal, sizes) = trial;
    let mut lengths: BTreeMap<Value, i64> = missing.iter().map(|&leaf| (leaf, 1)).collect();
    let (mut ranges, mut unbounded) = (ranges(normal, sizes), None);
    walk_scoped(&normal.body, &[], &mut |stmt, scope| {
        let Some((access, array)) = stmt.access().and_then(|own| Some((own, kernel.arrays.get(own.array.0 as usize)?)))
        else {
            return;
        };
        let view = &normal[access.array].view;
        for (axis, leaf) in array.shape.iter().enumerate().filter(|own| missing.contains(own.1)) {
            // The view may have cut the axis further, and the first is not among its extents.
            let of = |value: &Value| Poly::of(&normal.values, *value);
            let product = |extents: &[Value]| extents.iter().map(of).fold(Poly::from(1), |a, b| a * b);
            let strides = [axis, axis + 1].map(|from| product(&normal[access.array].shape[from..]));
            let [first, end] = strides.map(|stride| (0..=view.len()).find(|&from| product(&view[from..]) == stride));
            let subscript = first.zip(end).filter(|_| access.subscripts.len() > view.len()).map(|(first, end)| {
                (first..end).fold(Poly::default(), |outer, at| outer * of(&view[at]) + of(&access.subscripts[at + 1]))
            });
            let length = subscript.and_then(|own| reach(normal, &sizes.known, &mut ranges, own, scope, lengths[leaf]));
            match length.filter(|&length| Some(length) < sizes.known.int(*leaf)) {
                Some(length) => _ = lengths.insert(*leaf, length),
                None => _ = unbounded.get_or_insert((access.span, array)),
            }
        }
    });
    if let Some((span, array)) = unbounded {
        let (name, shape) = (&array.name, vec!["N"; array.shape.len()].join("x"));
        let message = format!("the length of the rows of `{name}` does not follow from the C");
        return Err(Diagnostic::new(
            span,
            message,
            format!("give it with `--shape {name}={shape}` or `--arg {name}=@FILE`"),
        ));
    }
    let all: Vec<i64> =
        kernel.row_lengths.iter().filter_map(|leaf| lengths.get(leaf).copied().or(known.int(*leaf))).collect();
    for (leaf, own) in lengths {
        let alike = all.iter().copied().filter(|other| (0..=BORDER.min(own / 2)).contains(&(other - own)));
        known.set(leaf, Scalar::int(Type::I64, alike.max().unwrap_or(own).into()));
    }
    Ok(())
}

/// Gives rows of equal length one scalar, so that their arrays can change places as those of one shape do.
pub fn share_lengths(kernel: &mut Kernel, sizes: &mut Sizes) {
    let mut firsts = BTreeMap::new();
    let each = kernel.row_lengths.iter().map(|&leaf| (leaf, *firsts.entry(sizes.known.int(leaf)).or_insert(leaf)));
    let shared: Vec<(Value, Value)> = each.filter(|(leaf, first)| leaf != first).collect();
    if shared.is_empty() {
        return;
    }
    for &(leaf, first) in &shared {
        let are_equal = kernel.values.compare(Cmp::Eq, leaf, first);
        sizes.rely_on_test(&kernel.values, are_equal);
    }
    let mut rewriter = Rewriter::with(shared);
    rewriter.apply(&mut kernel.values, &mut kernel.body);
    for extent in kernel.arrays.iter_mut().flat_map(|array| &mut array.shape) {
        *extent = rewriter.value(&mut kernel.values, *extent);
    }
}

//! Which gathered results may be reordered.

use crate::{of_body, of_kernel, roles_of};
use loopmill_analysis::ReduceOp::{self, Binary, Call, Greatest, Least};
use loopmill_analysis::Reduction;
use loopmill_ir::{BinOp, Math};

/// Of a loop with the body `update` that gathers into `s`, and perhaps the `int` `at`.
fn reductions(ty: &str, update: &str) -> Vec<Reduction> {
    let body = format!("{ty} s = *out; int at = 0; for (int i = 0; i < n; i++) {{ {update} }} *out = s + at;");
    roles_of(&of_body(&body))[0].reductions().to_vec()
}

fn ops(ty: &str, update: &str) -> Vec<Option<ReduceOp>> {
    reductions(ty, update).iter().map(|reduction| reduction.op).collect()
}

#[test]
fn each_spelling_gives_its_operation() {
    let cases = [
        ("float", "s -= x[i];", Binary(BinOp::Add)),
        ("float", "s += 0.5 * x[i];", Binary(BinOp::Add)),
        ("float", "if (y[i] > 0) s *= x[i];", Binary(BinOp::Mul)),
        ("float", "for (int j = 0; j < m; j++) s += a[i][j];", Binary(BinOp::Add)),
        ("float", "if (x[i] < s) s = x[i];", Least),
        ("float", "if (fabs(x[i]) > s) s = fabs(x[i]);", Greatest),
        ("float", "s = fmaxf(s, x[i]);", Call(Math::Fmax)),
        ("int", "if (pick[i] > s) s = pick[i];", Binary(BinOp::Max)),
        ("int", "if (x[i] > 0) s = 1;", Binary(BinOp::Or)),
        ("int", "if (x[i] > 0) s = 7; else if (y[i] > 0) s = 7;", Binary(BinOp::Or)),
    ];
    for (ty, update, op) in cases {
        assert_eq!(ops(ty, update), [Some(op)], "{update}");
    }
}

#[test]
fn folds_whose_order_shows_have_no_operation() {
    let cases = [
        ("float", "s = x[i] - s;"),
        ("float", "s = 0.5f * s + x[i];"),
        ("float", "if (y[i] > 0) s = x[i];"),
        // A NaN would start it anew.
        ("float", "s = s > x[i] ? s : x[i];"),
        ("int", "s += x[i];"),
        ("int", "if (x[i] > 0) s = 1; else if (y[i] > 0) s = 2;"),
        ("_Bool", "if (x[i] > 0) s = 1; else if (y[i] > 0) s = 0;"),
    ];
    for (ty, update) in cases {
        assert_eq!(ops(ty, update), [None], "{update}");
    }
    assert_eq!(ops("float", "if (x[i] < s) s = x[i], at = i;"), [None, None]);
}

#[test]
fn exact_runs_reorder_only_what_keeps_its_bits() {
    let reorders = |ty, update| reductions(ty, update)[0].reordered(true).is_some();
    assert!(reorders("int", "s += pick[i];") && reorders("float", "s = fminf(s, x[i]);"));
    assert!(!reorders("float", "s += x[i];") && !reorders("float", "if (x[i] < s) s = x[i];"));
}

#[test]
fn a_sum_for_each_step_is_a_reduction_also_in_the_odd_half_of_a_swap() {
    let step = "for (int i = 1; i < n; i++) sums[t] += y[i] = x[i - 1]; float *held = x; x = y; y = held;";
    let body = format!("float sums[7]; for (int t = 0; t <= steps; t++) {{ sums[t] = 0; {step} }} *out = sums[*pick];");
    for body in [body.replace("steps", "6"), body] {
        let counts: Vec<usize> = roles_of(&of_body(&body)).iter().map(|role| role.reductions().len()).collect();
        assert_eq!(counts, [0, 1, 1], "{body}");
    }
}

#[test]
fn flags_in_variables_and_in_memory_do_not_order_a_loop() {
    let analysis = of_kernel("regressions/flags");
    let reorders: Vec<bool> = roles_of(&analysis).iter().map(|role| role.may_reorder(true)).collect();
    assert_eq!(reorders, [false, true, true, true, true, false]);
}

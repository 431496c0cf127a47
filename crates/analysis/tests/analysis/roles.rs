//! Which loops are parallel, and at which distances the others are not.

use crate::{of_body, of_kernel, roles_of};
use loopmill_analysis::{Analysis, Role};

fn words(analysis: &Analysis) -> String {
    let word = |role: &Role| match role {
        Role::Parallel => "parallel".to_owned(),
        Role::Reduction(_) => "reduction".to_owned(),
        Role::Carried(dependence) if dependence.through_data => "data".to_owned(),
        Role::Carried(dependence) => format!("{:?}", dependence.distances),
        Role::Recurrence(_) => "recurrence".to_owned(),
        Role::Open => "open".to_owned(),
    };
    roles_of(analysis).into_iter().map(word).collect::<Vec<_>>().join(" ")
}

fn assert_roles(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(words(&of_body(body)), *expected, "{body}");
    }
}

#[test]
fn distances_have_their_sign_and_size() {
    assert_roles(&[
        ("for (int i = 2; i < n; i++) x[i] = x[i - 2];", "[2]"),
        ("for (int i = 0; i < n; i++) x[i] = x[i + 3];", "[-3]"),
        ("for (int i = n; i > 0; i--) x[i] = x[i + 1];", "[1]"),
        ("for (int i = 0; i < n; i++) x[i] = x[n - 1 - i];", "[]"),
        ("for (int i = 0; i < n; i++) x[pick[i]] += 1;", "data"),
        ("for (int i = 1; i < n; i++) for (int j = 1; j < m; j++) a[i][j] = a[i - 1][j - 1];", "[1] parallel"),
    ]);
}

#[test]
fn accesses_that_never_meet_leave_a_loop_parallel() {
    assert_roles(&[
        ("for (int i = 0; i < n; i++) x[2 * i] = x[2 * i + 3];", "parallel"),
        ("for (int i = 0; i < n; i++) x[i] = x[i + n];", "parallel"),
        ("for (int i = 0; i < n / 2; i++) x[i] = x[n - 1 - i];", "parallel"),
        ("for (int i = 1; i < n; i++) if (i % 2) x[i] = x[i - 1];", "parallel"),
        ("for (int i = 0; i < m; i++) for (int j = 0; j < i; j++) a[i][j] = a[j][i];", "parallel parallel"),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) flat[i * m + j] += 1;", "parallel parallel"),
    ]);
    assert_eq!(words(&of_kernel("regressions/blocked")), "parallel [] parallel [] parallel");
    assert_eq!(words(&of_kernel("regressions/butterflies")), "open parallel parallel");
}

#[test]
fn rows_that_overlap_are_not_taken_for_an_axis() {
    assert_roles(&[(
        "for (int i = 0; i < n; i++) for (int j = 0; j <= m; j++) flat[i * m + j] += 1;",
        "[-1, 1] parallel",
    )]);
}

#[test]
fn every_spelling_of_a_counted_loop_is_counted() {
    assert_roles(&[
        ("for (float *p = x; p != x + n; p++) *p += 1;", "parallel"),
        ("int i = 0; do x[i] += 1; while (++i < n);", "parallel"),
        ("size_t size = n; for (int i = 0; i < size; i++) x[i] += 1;", "parallel"),
        ("size_t size = m; for (int i = n; i > size; i--) x[i] += 1;", "parallel"),
        ("while (n--) x[n] += 1;", "parallel"),
        ("for (size_t i = n; i-- > 0;) x[i] += 1;", "parallel"),
        ("for (int i = 0; i < n && i != m; i++) x[i] += 1;", "parallel"),
        ("for (size_t i = 0; i < m; i++) for (size_t j = i + 1; j < m; j++) a[i][j] += 1;", "parallel parallel"),
        ("int k = 0; for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) flat[k++] = 1;", "parallel parallel"),
        ("for (int i = 0; i < n; i++) { if (x[i] < 0) break; y[i] = 1; }", "open"),
        ("for (int i = 1; i < n; i *= 2) x[i] = 1;", "open"),
    ]);
    assert_eq!(words(&of_kernel("regressions/global_indices")), "[] parallel parallel parallel parallel");
}

#[test]
fn a_variable_is_a_recurrence_only_if_it_carries_data() {
    assert_roles(&[
        ("float s = 0; for (int i = 0; i < n; i++) y[i] = s += x[i];", "recurrence"),
        ("int k = 0; for (int i = 0; i < n; i++) if (x[i] > 0) k++, y[i] = k;", "recurrence"),
        ("for (int i = 0, left = n - 1; i < n; left = i++) y[i] = x[left];", "parallel"),
        ("for (int i = 0, sign = 1; i < n; i++, sign = -sign) y[i] = sign;", "parallel"),
    ]);
}

#[test]
fn scratch_arrays_hold_up_only_the_loops_that_pass_data_through_them() {
    let roles = words(&of_kernel("regressions/scratch_arrays"));
    assert!(roles.starts_with("parallel parallel ") && roles.ends_with(" parallel [1] [1] [] parallel"), "{roles}");
    let rows = |fill: &str, after: &str| {
        let flip = "for (int j = 0; j < m; j++) a[i][j] = row[m - 1 - j];";
        let body = format!(
            "float row[m]; row[0] = 1; for (int i = 0; i < n; i++) {{ {fill} row[j] = a[i][j]; {flip} }} {after}"
        );
        matches!(roles_of(&of_body(&body))[0], Role::Parallel)
    };
    assert!(rows("for (int j = 0; j < m; j++)", ""));
    assert!(rows("for (int j = m - 1; j >= 0; j--)", ""));
    assert!(!rows("for (int j = 1; j < m; j++)", ""));
    assert!(!rows("for (int j = 0; j < m; j++) if (x[j] > 0)", ""));
    assert!(!rows("for (int j = 0; j < m; j++)", "*out = row[3];"));
}

#[test]
fn three_pointers_that_rotate_in_nested_loops_need_a_copy_for_each_turn_only() {
    let step = "for (int i = 1; i < n; i++) q[i] = p[i - 1] + r[i + 1]; float *held = r; r = p; p = q; q = held;";
    let loops = format!("for (int f = 0; f < m; f++) for (int t = 0; t < steps; t++) {{ {step} }}");
    let roles = words(&of_body(&format!("float *p = x, *q = y, *r = flat; {loops}")));
    assert_eq!(roles, format!("[]{}", " [] parallel parallel parallel".repeat(3)));
}

#[test]
fn pointers_never_meet_whatever_decides_their_swaps() {
    assert_eq!(words(&of_kernel("regressions/early_exit")), "open reduction reduction");
    let analysis = of_kernel("regressions/snapshots");
    let mut sweeps = analysis.chains.iter().flat_map(|chain| &chain.stages);
    assert!(analysis.chains[0].time.is_some() && sweeps.all(|stage| stage.parallel));
}

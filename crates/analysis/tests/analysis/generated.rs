//! Arrays that the kernel fills itself are computed, not loaded.

use crate::{of_body, of_kernel};
use loopmill_analysis::Analysis;
use loopmill_ir::{Kernel, Stmt, walk};

const ALL: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++)";
const INNER: &str = "for (int i = 1; i < n - 1; i++) for (int j = 1; j < m - 1; j++)";

/// `code` fills `a`, and a time loop then reads it over the inner cells.
fn after(code: &str) -> Analysis {
    let code = format!("{code} for (int t = 0; t < steps; t++) INNER b[i][j] += a[i][j] * a[i - 1][j];");
    of_body(&code.replace("ALL", ALL).replace("INNER", INNER))
}

fn loads_a(analysis: &Analysis) -> bool {
    let mut loads = false;
    walk(&analysis.kernel.body, &mut |stmt| {
        loads |= matches!(stmt, Stmt::Load { access, .. } if analysis.kernel[access.array].name == "a");
    });
    loads
}

#[test]
fn himeno_touches_only_its_pressure() {
    let Analysis { kernel, chains, .. } = of_kernel("stencils/pressure_generated");
    let touched: Vec<&str> = Kernel::touched_by(&kernel.body).into_iter().map(|id| &*kernel[id].name).collect();
    assert_eq!(touched, ["p", "next"]);
    assert!(chains.iter().any(|chain| chain.time.is_some()));
}

#[test]
fn fills_become_values_at_any_size() {
    for code in [
        "ALL a[i][j] = 2;",
        "ALL a[i][j] = 0.5f * j + i / 2 + exp(1.0 / steps);",
        "ALL a[i][j] = 0; INNER a[i][j] = 1;",
        "ALL a[i][j] = i > 0 && j % 2 ? 1 : 3;",
        "ALL { if (i == 0) a[i][j] = 0; if (i != 0) a[i][j] = j; }",
        "ALL a[i][j] = 0; a[n / 2][m / 2] = x[0];",
        "ALL a[i][j] = 1; for (int j = 0; j < m; j++) a[0][j] = a[n - 1][j] = 0;",
        "ALL a[i][j] = 1; for (int j = 0; j < m; j++) a[n - 1][j] = y[j];",
        "for (int j = m - 1; j >= 0; j--) for (int i = n; i-- > 0;) a[i][j] = i - j;",
        "if (x[0] > 0) ALL a[i][j] = 1; else ALL a[i][j] = 2;",
        "float first = x[0]; ALL { a[i][j] = first; b[i][j] = y[i]; }",
        "ALL b[i][j] = j; ALL a[i][j] = b[i][j] + 1;",
    ] {
        let analysis = after(code);
        // The stage graph of the fills may rely on sizes by itself.
        let alone = of_body(&code.replace("ALL", ALL).replace("INNER", INNER));
        assert!(!loads_a(&analysis) && analysis.sizes.pinned().len() == alone.sizes.pinned().len(), "{code}");
        assert!(Kernel::written_by(&analysis.kernel.body).iter().any(|&id| analysis.kernel[id].name == "a"));
    }
}

#[test]
fn a_proof_that_needs_the_sizes_says_so() {
    let analysis = after("for (int i = 0; i < 100; i++) for (int j = 0; j < 80; j++) a[i][j] = 1;");
    assert!(!loads_a(&analysis) && analysis.sizes.pinned().len() == 2);
}

#[test]
fn what_is_unknown_or_dear_is_still_loaded() {
    for code in [
        "INNER a[i][j] = 1;",
        "ALL a[i][j] = x[j];",
        "ALL if (x[j] > 0) a[i][j] = 1;",
        "if (x[0] > 0) ALL a[i][j] = 1;",
        "ALL a[i][j] = 1; a[pick[0]][pick[1]] = 2; INNER a[i][j] = x[j];",
        "ALL a[i][j] = 1; for (int i = 0; i < n; i++) a[pick[i]][3] = 2;",
        "ALL a[i][j] = 1; for (int u = 0; u < steps; u++) { INNER b[i][j] = 1; INNER a[i][j] = u; }",
        "for (int i = 0; i < n; i++) for (int j = 0; j < m - 1; j++) { a[i][j] = 1; a[i][j + 1] = 2; }",
        "ALL a[i][j] = 1.0f / (j + 1);",
        "ALL a[i][j] = expf(j);",
        "ALL a[i][j] = j % 7;",
        "ALL a[i][j] = ((((j * 0.5f + 1) * j + 2) * j + 3) * j + 4) * j;",
    ] {
        assert!(loads_a(&after(code)), "{code}");
    }
}

#[test]
fn a_static_array_that_is_no_longer_read_disappears() {
    let kernel = of_kernel("regressions/filled_arrays").kernel;
    assert!(Kernel::touched_by(&kernel.body).into_iter().all(|id| !kernel[id].name.starts_with("gone")));
}

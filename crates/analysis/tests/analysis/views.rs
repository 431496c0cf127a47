//! The axes that the normal form finds in an array.

use crate::{of_body, of_kernel};
use loopmill_analysis::Analysis;

fn extents(analysis: &Analysis, name: &str) -> Vec<i64> {
    let kernel = &analysis.kernel;
    let array = kernel.array_ids().find(|&array| kernel[array].name == name).unwrap();
    kernel.view_extents(array, &analysis.sizes.known).unwrap()
}

#[test]
fn flat_subscripts_show_their_axes() {
    let cases: [(&str, &[i64]); 5] = [
        ("flat[i * m + j] = 1;", &[100, 80]),
        ("flat[(i + 1) * (m + 2) + j + 1] = 1;", &[101, 82]),
        ("flat[(i * m + j) * 3] = flat[(i * m + j) * 3 + 2];", &[100, 80, 3]),
        ("flat[n * m + i * m + j] = flat[i * m + j];", &[2, 100, 80]),
        ("flat[i * m + j] = flat[(n - 1) * m + j];", &[100, 80]),
    ];
    for (cell, expected) in cases {
        let analysis = of_body(&format!("for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {cell}"));
        assert_eq!(extents(&analysis, "flat"), expected, "{cell}");
    }
}

#[test]
fn a_last_row_makes_no_further_axis() {
    assert_eq!(extents(&of_kernel("stencils/insulated"), "u"), [39, 53]);
}

#[test]
fn rows_of_one_element_split_no_loop() {
    assert_eq!(of_kernel("regressions/unit_rows").loops.len(), 2);
}

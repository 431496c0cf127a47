//! The axes that the normal form finds in an array.

use crate::{of_body, of_kernel};
use loopmill_analysis::Analysis;
use loopmill_ir::walk;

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
fn one_index_is_split_into_all_its_axes() {
    assert_eq!(extents(&of_kernel("regressions/one_index"), "b"), [9, 7, 21]);
}

#[test]
fn unsigned_sizes_keep_their_axes() {
    let fill = "for (size_t i = 0; i < size; i++) for (size_t j = 0; j < size; j++) grid[i + 1][j + 1] = a[j][i];";
    let analysis = of_body(&format!("size_t size = m; float grid[size + 2][size + 2]; {fill} *out = grid[1][1];"));
    walk(&analysis.kernel.body, &mut |stmt| {
        let in_grid = stmt.access().filter(|access| analysis.kernel[access.array].name == "grid");
        assert!(in_grid.is_none_or(|access| access.subscripts.len() == 2));
    });
    assert_eq!(extents(&of_kernel("regressions/sizes_unsigned"), "u"), [2, 30, 30]);
}

#[test]
fn an_unrolled_time_loop_makes_no_axis() {
    let step = "for (int i = 1; i < n; i++) y[i] = x[i - 1]; flat[t] = y[1]; float *held = x; x = y; y = held;";
    assert_eq!(extents(&of_body(&format!("for (int t = 0; t <= steps; t++) {{ {step} }}")), "flat"), [7]);
}

#[test]
fn a_last_row_makes_no_further_axis() {
    assert_eq!(extents(&of_kernel("stencils/insulated"), "u"), [39, 53]);
}

#[test]
fn rows_of_one_element_split_no_loop() {
    assert_eq!(of_kernel("regressions/unit_rows").loops.len(), 2);
}

//! A circuit on Icarus, between cocotbext-axi's models of a host and of memory.

use crate::sandbox::{HEAT, Sandbox, assert_has};
use crate::{beside_tests, expected, in_tools, repository, succeeds};

#[test]
fn a_stream_is_identical_on_a_foreign_bus_model_that_pauses() {
    let (sandbox, sizes) = (Sandbox::with(HEAT), "--arg n=13 --arg steps=2");
    sandbox.text(&format!("emit kernel.c --target verilog --device ecp5-85f --exact --set depth=2 {sizes} -o out"));
    let mut python = in_tools(repository(".tools/python/bin/python"));
    python.arg("-B").arg(beside_tests("bus.py")).args(["heat_kernel", "n=13", "steps=2"]);
    assert_has(&succeeds(python.current_dir(sandbox.path("out"))), &["PASS=1 FAIL=0"]);
    for array in ["a", "b"] {
        let bytes = std::fs::read(sandbox.path(&format!("out/{array}.out"))).unwrap();
        let ours: Vec<f64> = bytes.as_chunks().0.iter().map(|&own| f32::from_le_bytes(own).into()).collect();
        assert!(ours == expected(&sandbox, sizes, array), "`{array}` differs from the C's");
    }
}

//! The plans for an H100 at sizes that fill it.

use crate::kernels::Kernel;
use serde_json::Value;

fn plan(kernel: &Kernel) -> Value {
    kernel.call("explain", "--device h100").unwrap()["plan"].take()
}

#[test]
fn every_spelling_of_a_stencil_gets_many_sweeps_a_pass() {
    for spelling in ["", "_clamp_helper", "_clamp_min", "_copy", "_flat", "_memcpy", "_parity", "_periodic", "_swap"] {
        let plan = plan(&Kernel::named(&format!("stencils/heat2d{spelling}")).with("n=8191 steps=32"));
        assert!(plan["depth"].as_u64() >= Some(4), "heat2d{spelling}: {plan}");
    }
}

#[test]
fn stencils_in_three_dimensions_and_with_several_fields_are_streamed() {
    let fdtd = Kernel::named("stencils/fdtd").resized(|_| 4000).with("steps=40");
    for kernel in [Kernel::new("stencil7", "nz=512 ny=512 nx=512"), Kernel::new("hotspot", "rows=8192 cols=8192"), fdtd]
    {
        let plan = plan(&kernel);
        assert!(plan["depth"].as_u64() > Some(1), "{plan}");
    }
}

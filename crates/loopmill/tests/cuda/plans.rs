//! The plans for an H100 at sizes that fill it.

use crate::kernels::Kernel;
use serde_json::Value;

fn plan(kernel: &Kernel) -> Value {
    kernel.call("explain", "--device h100 --no-ladder").unwrap()["plan"].take()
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

/// In turn: a reduction that is cut in parts, a stream that reads a new row in each step, and a plain grid.
#[test]
fn no_estimate_is_faster_than_the_memory() {
    let kernels = [
        (Kernel::named("algebra/column_sums").with("n=9000 m=9000"), 4.0 * 9e3 * 9e3),
        (Kernel::new("pathfinder", "rows=64 cols=1000000"), 4.0 * 64e6),
        (Kernel::new("scaleadd", "n=50000000"), 12.0 * 5e7),
    ];
    for (kernel, bytes) in kernels {
        for card in ["h100", "k20c", "gtx980", "c2070"] {
            let estimate = kernel.call("explain", &format!("--device {card} --no-ladder")).unwrap()["estimate"].take();
            let [seconds, peak] = ["seconds", "peak_gbs"].map(|key| estimate[key].as_f64().unwrap());
            let share = bytes / seconds / (peak * 1e9);
            assert!((0.1..1.0).contains(&share), "{} on {card}: {share}", kernel.path.display());
        }
    }
}

#[test]
fn the_search_weighs_other_plans_and_finds_none_much_faster() {
    for (name, sizes) in [("nw", "m=4096 n=4096"), ("lud", "n=2048"), ("gem", "")] {
        let kernel = Kernel::new(name, sizes);
        let own = kernel.call("explain", "--device h100 --no-ladder").unwrap()["estimate"]["seconds"].as_f64().unwrap();
        let found = kernel.call("explore", "--device h100").unwrap();
        let gain = own / found["results"][0]["seconds"].as_f64().unwrap();
        assert!(found["weighed"].as_u64() > Some(5) && (1.0..1.1).contains(&gain), "{name}: {found}");
    }
}

#[test]
fn only_a_loop_whose_narrow_index_falls_stays_rolled() {
    let source = |name: &str| Kernel::named(name).call("explain", "--device h100 --dump source").unwrap().to_string();
    let is_rolled = |name| source(name).split("lm_kernel_0").nth(1).unwrap().contains("#pragma unroll 1\\n");
    assert!(is_rolled("regressions/narrow_descent") && !is_rolled("algebra/shortest_paths"));
}

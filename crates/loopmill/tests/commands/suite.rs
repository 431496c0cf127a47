//! The suite's kernels: against what can be worked out by hand, and against the reference data where that is present.

use crate::sandbox::{Sandbox, number};
use std::path::Path;

#[derive(Clone, Copy)]
enum Within {
    Absolute(f64),
    Relative(f64),
}

/// With the reference data as `data`, if `shared/suite` lies beside the checkout.
fn with_data(name: &str) -> Option<Sandbox> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/suite").join(name);
    if !folder.is_dir() {
        eprintln!("skipped: there is no {}", folder.display());
        return None;
    }
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(folder, sandbox.path("data")).unwrap();
    Some(sandbox)
}

/// Runs `line` on the CPU and as plain C, and compares the arrays with their files in `data`.
#[track_caller]
fn check(sandbox: &Sandbox, line: &str, expected: &[(&str, &str, Within)]) {
    let outputs: String = expected.iter().map(|(array, ..)| format!(" --out {array}={array}.npy")).collect();
    for target in ["cpu", "reference"] {
        sandbox.json(&format!("run {line}{outputs} --target {target}"));
        for &(array, file, within) in expected {
            let (ours, theirs) = (sandbox.array(&format!("{array}.npy")), sandbox.array(&format!("data/{file}.npy")));
            assert_eq!(ours.0, theirs.0);
            for (index, (ours, theirs)) in ours.1.iter().zip(theirs.1).enumerate() {
                let allowed = match within {
                    Within::Absolute(allowed) => allowed,
                    Within::Relative(share) => share * theirs.abs(),
                };
                assert!((ours - theirs).abs() <= allowed, "{target}, {file}, element {index}: {ours} is not {theirs}");
            }
        }
    }
}

#[test]
fn himeno_matches_the_reference_data() {
    let Some(sandbox) = with_data("himeno") else { return };
    let standard = [("p", "expect_p_xs", Within::Absolute(1e-5)), ("gosa", "expect_gosa_xs", Within::Relative(2e-3))];
    check(&sandbox, "himeno --arg ni=32 --arg nj=32 --arg nk=64", &standard);
    let files = ["a", "b", "c", "p", "src", "mask"].map(|name| format!(" --arg {name}=@data/rand_{name}.npy")).concat();
    let random = [("p", "expect_p_rand", Within::Absolute(1e-5)), ("gosa", "expect_gosa_rand", Within::Relative(1e-4))];
    check(&sandbox, &format!("himeno --arg steps=5{files}"), &random);
}

#[test]
fn hotspot_matches_the_reference_data() {
    let Some(sandbox) = with_data("hotspot") else { return };
    let line = "hotspot --arg rows=64 --arg cols=64 --arg temp=@data/temp_64 --arg power=@data/power_64";
    check(&sandbox, &format!("{line} --arg steps=1"), &[("temp", "expect_temp_1", Within::Absolute(1e-4))]);
    check(&sandbox, &format!("{line} --arg steps=1000"), &[("temp", "expect_temp_1000", Within::Absolute(2e-3))]);
}

#[test]
fn stencil7_matches_the_reference_data() {
    let Some(sandbox) = with_data("stencil7") else { return };
    let line = "stencil7 --arg u=@data/u0.npy --arg steps=10";
    check(&sandbox, line, &[("u", "expect_u_7pt", Within::Absolute(1e-13))]);
    let average = format!("{line} --arg c0=0 --arg c1={}", 1.0_f64 / 6.0);
    check(&sandbox, &average, &[("u", "expect_u_avg", Within::Absolute(1e-13))]);
}

#[test]
fn himeno_starts_with_the_residual_of_a_parabola() {
    let sandbox = Sandbox::new();
    sandbox.json("run himeno --arg ni=9 --arg nj=7 --arg nk=21 --arg steps=3 --out gosa=gosa.npy");
    // The second difference of i²/8² is 2/8², and a sixth of that is each inner cell's error.
    let first = 7.0 * 5.0 * 19.0 * (2.0_f64 / 64.0 / 6.0).powi(2);
    let gosa = sandbox.array("gosa.npy").1;
    assert!((gosa[0] / first - 1.0).abs() < 1e-4 && gosa[2] < gosa[1] && gosa[1] < gosa[0], "{gosa:?}");
}

#[test]
fn hotspot_stays_stable_on_a_fine_grid() {
    let sandbox = Sandbox::new();
    sandbox.json("run hotspot --arg rows=9 --arg cols=5000 --arg steps=300 --out temp=temp.npy");
    assert!(sandbox.array("temp.npy").1.iter().all(|temp| (320.0..345.0).contains(temp)));
}

#[test]
fn stencil7_spreads_a_point_to_its_six_neighbours() {
    let sandbox = Sandbox::new();
    sandbox.write("u.txt", &(0..125).map(|cell| if cell == 62 { "8\n" } else { "0\n" }).collect::<String>());
    sandbox.json("run stencil7 --arg nz=5 --arg ny=5 --arg nx=5 --arg steps=1 --arg u=@u.txt --out u=u.npy");
    let cells: Vec<(usize, f64)> =
        sandbox.array("u.npy").1.into_iter().enumerate().filter(|cell| cell.1 != 0.0).collect();
    assert_eq!(cells, [(37, 1.0), (57, 1.0), (61, 1.0), (62, 2.0), (63, 1.0), (67, 1.0), (87, 1.0)]);
}

#[test]
#[ignore = "runs the full sizes"]
fn every_kernel_beats_plain_c_at_its_default_size() {
    for name in ["himeno", "hotspot", "stencil7"] {
        let result = &Sandbox::new().json(&format!("compare {name} --device cpu"))["results"][0];
        assert!(result["check"] == "identical" || result["check"] == "close", "{result}");
        assert!(number(&result["gain"]) > 1.0, "{result}");
    }
}

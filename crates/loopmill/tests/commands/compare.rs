//! `compare`, on a machine without a GPU.

use crate::sandbox::{HEAT, Sandbox, assert_has, number};
use serde_json::{Value, json};

fn machines(comparison: &Value, key: &str) -> Vec<String> {
    let name = |result: &Value| if result["target"] == "cpu" { json!("cpu") } else { result["device"].clone() };
    let mut names: Vec<String> =
        comparison[key].as_array().unwrap().iter().map(|it| name(it).as_str().unwrap().into()).collect();
    names.sort();
    names
}

#[test]
fn four_machines_stand_in_order_and_only_the_cpu_is_measured() {
    let comparison = Sandbox::with(HEAT).json("compare kernel.c --arg n=500");
    assert_eq!(machines(&comparison, "results"), ["cpu", "de5-net", "h100", "u280"]);
    let results = comparison["results"].as_array().unwrap();
    assert!(results.iter().map(|result| number(&result["seconds"])).is_sorted());
    for result in results {
        if result["target"] == "cpu" {
            assert_eq!(result["how"], "measured");
            assert_ne!(result["check"], "skipped");
            let gain = number(&result["plain_seconds"]) / number(&result["seconds"]);
            assert!((gain / number(&result["gain"]) - 1.0).abs() < 1e-9);
        } else {
            assert_eq!(result["target"], if result["device"] == "h100" { "cuda" } else { "rtl" });
            assert_eq!([&result["how"], &result["check"]], ["estimated", "skipped"]);
            assert!(number(&result["joules"]) > 0.0 && result["compile_seconds"].is_null());
        }
    }
}

#[test]
fn the_table_fits_a_terminal_and_the_verdict_owns_up_to_estimates() {
    let text = Sandbox::new().text("compare himeno --arg ni=16 --arg nj=16 --arg nk=32");
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert_has(&text, &["machine time energy plan limit how", "u280 FPGA", "plain cc -O3", "rests on an estimate"]);
}

#[test]
fn devices_are_chosen_by_name_or_file() {
    let sandbox = Sandbox::with(HEAT);
    sandbox.write("mine.toml", &sandbox.text("devices max3").replace("name = \"max3\"", "name = \"mine\""));
    let comparison = sandbox.json("compare kernel.c --device k40c --device mine.toml --device k40c");
    assert_eq!(machines(&comparison, "results"), ["cpu", "k40c", "mine"]);
}

#[test]
fn a_machine_that_cannot_take_the_kernel_gets_its_reason() {
    let sandbox = Sandbox::with(HEAT);
    let line = "compare kernel.c --arg n=2100 --arg steps=1 --device ecp5-85f --device u280";
    let comparison = sandbox.json(line);
    assert_eq!(machines(&comparison, "results"), ["cpu", "u280"]);
    assert_eq!(machines(&comparison, "refused"), ["ecp5-85f"]);
    assert_has(&sandbox.text(line), &["ecp5-85f FPGA", "refused", "the arrays do not fit the memory"]);
}

#[test]
fn an_estimate_of_unknown_trips_is_only_a_bound_and_cannot_win() {
    let sandbox = Sandbox::with(
        "// args: n=100000
        void collatz(int n, int trips[n]) {
            for (int i = 0; i < n; i++) {
                int count = 0;
                for (long x = i + 1; x > 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
                trips[i] = count;
            }
        }",
    );
    let comparison = sandbox.json("compare kernel.c --device u280");
    for result in comparison["results"].as_array().unwrap() {
        assert_eq!(result["lower_bound"], result["how"] == "estimated");
    }
    assert_has(comparison["verdict"].as_str().unwrap(), &["This CPU", "the u280 FPGA may be faster"]);
}

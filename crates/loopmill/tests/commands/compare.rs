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

fn result<'a>(comparison: &'a Value, target: &str) -> &'a Value {
    comparison["results"].as_array().unwrap().iter().find(|result| result["target"] == target).unwrap()
}

#[track_caller]
fn assert_near(ours: f64, expected: f64) {
    assert!((ours / expected - 1.0).abs() < 1e-9, "{ours} is not {expected}");
}

#[test]
fn the_four_factors_give_each_time_and_each_lead() {
    let comparison = Sandbox::with(HEAT).json("compare kernel.c --arg n=300 --device k40c --device ecp5-85f");
    let operations = 2.0 * 6.0 * 298.0 * 298.0 * 5.0;
    for result in comparison["results"].as_array().unwrap() {
        let (seconds, factor) = (number(&result["seconds"]), |key: &str| number(&result["factors"][key]));
        let rate = factor("operations_a_cycle") * factor("parallel") * factor("mhz") * 1e6 / factor("overhead");
        assert_near(operations / rate, seconds);
        let parts = ["operations_a_cycle", "parallel", "clock", "overhead"].map(|key| number(&result["lead"][key]));
        assert_near(parts.iter().product(), seconds / number(&comparison["results"][0]["seconds"]));
    }
    let gpu = result(&comparison, "cuda");
    assert_near(number(&gpu["operations_a_joule"]), operations / number(&gpu["joules"]));
    assert_near(number(&gpu["watts"]) * number(&gpu["seconds"]), number(&gpu["joules"]));
    // Two arrays go there and come back, over a link that is slower than 20 GB/s.
    assert!(number(&gpu["transfer_seconds"]) > 4.0 * 300.0 * 300.0 * 4.0 / 20e9);
    assert!(gpu["reconfigure_seconds"].is_null() && number(&result(&comparison, "rtl")["reconfigure_seconds"]) > 0.0);
    assert!(result(&comparison, "cpu")["seconds_range"].is_null());
}

#[test]
fn transfers_can_cost_a_faster_machine_the_program() {
    let sandbox =
        Sandbox::with("// args: n=4000000\nvoid f(int n, float a[n]) { for (int i = 0; i < n; i++) a[i] *= 2; }");
    let slow = sandbox
        .text("devices h100")
        .lines()
        .filter(|line| !line.starts_with("host_link_gbs"))
        .collect::<Vec<_>>()
        .join("\n");
    sandbox.write("far.toml", &slow.replace("kind = \"gpu\"", "kind = \"gpu\"\nhost_link_gbs = 0.001"));
    let comparison = sandbox.json("compare kernel.c --device far.toml --calls 1000");
    let (cpu, gpu) = (&comparison["results"][0], &comparison["results"][1]);
    let [ours, theirs, transfer] = [&cpu["seconds"], &gpu["seconds"], &gpu["transfer_seconds"]].map(number);
    assert!(cpu["target"] == "cpu" && theirs < ours, "{comparison}");
    let ours = ours.min(number(&cpu["plain_seconds"]));
    assert_near(number(&gpu["program"]["seconds"]), 1000.0 * (theirs + transfer));
    assert_near(number(&gpu["program"]["resident_seconds"]), 1000.0 * theirs + transfer);
    assert!(gpu["program"]["break_even_calls"].is_null());
    let calls = number(&gpu["program"]["resident_break_even_calls"]);
    assert!(transfer + calls * theirs < calls * ours && transfer + (calls - 1.0) * theirs >= (calls - 1.0) * ours);
    assert_has(comparison["verdict"].as_str().unwrap(), &["Over 1000 calls with transfers, this CPU is fastest"]);
}

#[test]
fn more_bandwidth_helps_only_what_waits_for_memory() {
    let gain = |statement: &str| {
        let source =
            format!("// args: n=2000000\nvoid f(int n, float a[n]) {{ for (int i = 1; i < n; i++) {statement}; }}");
        let comparison = Sandbox::with(&source).json("compare kernel.c --device de5-net --bandwidth 4x --no-check");
        let board = result(&comparison, "rtl");
        assert!(result(&comparison, "cpu")["as_built_seconds"].is_null());
        number(&board["as_built_seconds"]) / number(&board["seconds"])
    };
    assert!((2.0..4.5).contains(&gain("a[i] *= 2")));
    assert!((0.95..1.1).contains(&gain("a[i] /= 1 + a[i - 1]")));
    Sandbox::with(HEAT).call("compare kernel.c --bandwidth nanx").fails(2, &["expected a factor"]);
}

#[test]
fn a_file_with_pragmas_is_also_timed_as_written() {
    let pragma = "\n#ifdef _OPENMP\n  # pragma omp parallel for\n#endif\n        for (int i";
    let sandbox = Sandbox::with(&HEAT.replace("\n        for (int i", pragma));
    let comparison = sandbox.json("compare kernel.c --device k40c");
    let theirs = result(&comparison, "reference");
    assert_eq!([&theirs["how"], &theirs["check"], &theirs["plan"]["words"]], ["measured", "skipped", "as written"]);
    assert_has(&sandbox.text("compare kernel.c --device k40c"), &["your OpenMP", "Its result is not checked"]);
}

#[test]
fn a_simulation_takes_the_place_of_an_estimate() {
    let sandbox = Sandbox::with("// args: n=3000\nvoid f(int n, int a[n]) { for (int i = 0; i < n; i++) a[i] += 2; }");
    let comparison = sandbox.json("compare kernel.c --device ecp5-85f --simulate");
    let board = result(&comparison, "rtl");
    assert_eq!([&board["how"], &board["check"], &board["joules_how"]], ["simulated", "identical", "estimated"]);
    let seconds = number(&board["cycles"]) / number(&board["factors"]["mhz"]) / 1e6;
    assert_near(number(&board["seconds"]), seconds);
    assert!((seconds / number(&board["predicted_seconds"]) - 1.0).abs() < 0.15);
}

#[test]
fn an_edited_copy_of_an_entry_is_told_apart_and_keeps_its_plan() {
    let sandbox = Sandbox::with(HEAT);
    sandbox.write("mine.toml", &sandbox.text("devices ecp5-85f").replace("\nmhz = ", "\nmhz = 1"));
    sandbox.json("explore kernel.c --device mine.toml --set depth=1 --set lanes=1 --save plan.toml");
    let comparison = sandbox.json("compare kernel.c --device ecp5-85f --device mine.toml --plan plan.toml");
    assert_eq!(machines(&comparison, "results"), ["cpu", "ecp5-85f", "ecp5-85f (mine.toml)"]);
    for result in comparison["results"].as_array().unwrap().iter().filter(|result| result["target"] == "rtl") {
        let is_forced = result["plan"]["depth"] == 1 && result["plan"]["lanes"] == 1;
        assert_eq!(is_forced, result["device"] != "ecp5-85f", "{result}");
    }
}

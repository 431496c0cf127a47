//! `explain`.

use crate::sandbox::{HEAT, Sandbox, assert_has};
use serde_json::json;

const ROLES: &str = "// args: n=100
void roles(int n, float a[n], float b[n], const int at[n], float out[2])
{
    float sum = 0, level = 0;
    for (int i = 0; i < n; i++)
        b[i] = 2 * a[i];
    for (int i = 0; i < n; i++)
        sum += b[i];
    for (int i = 2; i < n; i++)
        a[i] = a[i - 2] + 1;
    for (int i = 0; i < n; i++)
        b[i] = level = level / 2 + a[i];
    for (int i = 0; i < n; i++)
        a[at[i]] += 1;
    while (sum > 1)
        sum /= 3;
    out[0] = sum;
}
";

#[test]
fn each_loop_has_its_role_under_its_own_line() {
    assert_has(
        &Sandbox::with(ROLES).text("explain kernel.c"),
        &[
            "5 | for (int i = 0; i < n; i++) | ^ parallel",
            "7 | for (int i = 0; i < n; i++) | ^ reduction: `sum` is a sum",
            "^ carried by `a` at distance 2: from the write of a[i] (line 10) to the read of",
            "a[i-2]",
            "^ serial: each trip needs `level` from the one before",
            "^ carried by `a`: the data decide whether the write of a[at[i]] (line 14)",
            "15 | while (sum > 1) | ^ serial: only running it tells when it ends",
        ],
    );
}

#[test]
fn the_json_has_roles_distances_and_what_stayed_serial() {
    let explanation = Sandbox::with(ROLES).json("explain kernel.c");
    let loops = explanation["loops"].as_array().unwrap();
    let roles: Vec<_> = loops.iter().map(|looped| &looped["role"]).collect();
    assert_eq!(roles, ["parallel", "reduction", "carried", "serial", "carried", "serial"]);
    assert_eq!([&loops[2]["array"], &loops[2]["distances"]], [&json!("a"), &json!([2])]);
    let serial: Vec<_> = explanation["serial"].as_array().unwrap().iter().map(|place| &place["line"]).collect();
    assert!(serial.contains(&&json!(11)) && !serial.contains(&&json!(5)), "{serial:?}");
}

#[test]
fn the_stage_graph_shows_windows_and_edges() {
    let whole_rows = HEAT.replace("j = 1; j < n - 1", "j = 0; j < n");
    let wrapped = whole_rows.replace("[j + 1]", "[(j + 2) % n]").replace("[j - 1]", "[(j + n - 1) % n]");
    let sandbox = Sandbox::with(&wrapped);
    assert_has(&sandbox.text("explain kernel.c"), &["a in the window [-1..1][-1..2], 5 taps, periodic edges"]);
    let text = sandbox.text("explain hotspot");
    assert_has(&text, &["temp in the window [-1..1][-1..1], 5 taps, clamped edges; power at the cell", "copy"]);
    assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn operations_are_counted_as_the_benchmark_counts_them() {
    let explanation = Sandbox::new().json("explain himeno --device h100");
    assert_eq!(explanation["operations"], 34.0 * 62.0 * 62.0 * 126.0 * 100.0);
    assert_eq!(explanation["estimate"]["how"], "estimated");
}

#[test]
fn developers_can_see_each_form() {
    let sandbox = Sandbox::with(HEAT);
    assert_has(&sandbox.text("explain kernel.c --dump ir"), &["heat"]);
    assert_has(&sandbox.text("explain kernel.c --dump normal"), &["heat"]);
    assert_has(&sandbox.text("explain kernel.c --dump source"), &["loopmill_kernel"]);
    assert_has(&sandbox.text("explain kernel.c --dump source --device h100"), &["__global__"]);
}

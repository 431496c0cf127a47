//! `compare --nodes`.

use crate::sandbox::{HEAT, Sandbox, assert_has, number};

#[test]
fn more_nodes_gain_less_on_a_slower_link() {
    let (sandbox, line) =
        (Sandbox::with(HEAT), "compare kernel.c --arg n=1000 --arg steps=40 --device cpu --no-check --nodes 12");
    let rows = |link: &str| sandbox.json(&format!("{line} {link}"))["nodes"]["rows"].as_array().unwrap().clone();
    let (fast, slow) =
        (rows("--link-latency 0.1 --link-bandwidth 1000"), rows("--link-latency 5000 --link-bandwidth 0.01"));
    assert_eq!(Vec::from_iter(fast.iter().map(|row| number(&row["nodes"]))), [1.0, 2.0, 4.0, 8.0, 12.0]);
    assert_eq!((&fast[0]["how"], &fast[1]["how"]), (&"measured".into(), &"estimated".into()));
    for (before, row) in fast.iter().zip(&fast[1..]) {
        assert!(
            number(&row["gain"]) > number(&before["gain"]) && number(&row["gain"]) < number(&row["nodes"]),
            "{row}"
        );
        assert!(number(&row["node_bytes"]) < number(&before["node_bytes"]), "{row}");
    }
    assert!(number(&slow[4]["waiting_seconds"]) > 0.005 && number(&fast[4]["waiting_seconds"]) < 1e-4);
    assert_has(&sandbox.text(line), &["Nodes like this CPU", "estimated"]);
}

//! What goes beyond stencils: that each technique is chosen and told, can be switched off, and keeps the results.

use crate::card::{is_real, on_card, say};
use crate::exactness::{assert_exact, is_exact};
use crate::kernels::{Kernel, assert_all};
use crate::trials::{each_with, is_close, is_identical, one_each};
use serde_json::Value;

const APPLICATIONS: [(&str, &str); 12] = [
    ("nw", "m=45 n=61"),
    ("pathfinder", "rows=13 cols=211"),
    ("srad", "rows=19 cols=29 steps=3"),
    ("lud", "n=27"),
    ("cfd", "n=101 steps=2"),
    ("mgvf", "rows=13 cols=19 limit=4"),
    ("backprop", "n=99"),
    ("kmeans", "n=101 d=7 k=5"),
    ("nn", "n=1009"),
    ("streamcluster", "n=101 d=7 tries=5 z=3"),
    ("gem", "m=29 n=53"),
    ("cg_csr", "rows=7 cols=11 limit=9"),
];

pub const WAVES: [&str; 4] = [
    "--set skew=on --set tile=32x16 --set units=2 --set resident=off",
    "--set skew=on --set tile=64x24 --set units=3 --set resident=on",
    "--set skew=on --set tile=32x16 --set units=1 --set resident=on",
    "--set skew=on",
];
pub const BLOCKS: [&str; 3] =
    ["--set block=8 --set lanes=1", "--set block=16 --set lanes=2", "--set block=64 --set lanes=8"];
pub const OTHERS: [&str; 3] = [
    "--set scatter=on --set sift=on --set split=on --set units=2 --set resident=on",
    "--set scatter=on --set pairs=on --set fuse=on --set window=on --set units=1 --set lanes=2 --set resident=off",
    "--set split=on --set pairs=on --set scan=on --set units=3 --set lanes=3",
];

pub fn within(folders: &[&str]) -> Vec<Kernel> {
    folders.iter().flat_map(|folder| Kernel::all_in(&format!("tests/kernels/{folder}"))).collect()
}

pub fn waves() -> Vec<Kernel> {
    let sweeps =
        ["seidel", "seidel9", "seidel_far"].map(|name| Kernel::named(&format!("stencils/{name}")).resized(|n| n + 60));
    [within(&["waves"]), sweeps.into()].concat()
}

pub fn applications() -> Vec<Kernel> {
    APPLICATIONS.map(|(name, sizes)| Kernel::new(name, sizes)).into()
}

fn exactly<const N: usize>(plans: [&str; N]) -> [String; N] {
    plans.map(|plan| format!("--exact {plan}"))
}

fn explained(kernel: &Kernel, options: &str) -> Value {
    kernel.call("explain", &format!("--device h100 {options}")).unwrap()
}

fn notes_with(kernel: &Kernel, words: &str, options: &str) -> usize {
    let notes = explained(kernel, options)["notes"].take();
    notes.as_array().unwrap().iter().filter(|note| note["text"].as_str().unwrap().contains(words)).count()
}

#[test]
fn each_technique_is_chosen_and_can_be_switched_off() {
    let chosen = [
        ("nw", "", "`score` forwarded in registers", "skew", "basic"),
        ("nw_batch", "", "a wavefront", "skew", "basic"),
        ("lud", "", "a factorisation", "block", "basic"),
        ("gem", "", "all pairs", "pairs", "basic"),
        ("gem", "", "by way of reciprocals", "refine", "none"),
        ("kmeans", "", "`sum` gathered by key", "scatter", "none"),
        ("streamcluster", "", "`saving` marked", "scatter", "none"),
        ("backprop_forward", "n=1000000", "cut in parts", "split", "none"),
        ("nn", "", "found in parallel", "sift", "basic"),
        ("mgvf", "", "in one launch", "resident", "basic"),
        ("srad", "rows=4000 cols=4000", "3 nests fused", "fuse", "basic"),
    ];
    for (name, sizes, words, key, level) in chosen {
        let options = [String::new(), format!("--set {key}=off"), format!("--set level={level}")];
        let is_told = options.map(|options| notes_with(&Kernel::new(name, sizes), words, &options) > 0);
        assert_eq!(is_told, [true, false, false], "{name}: {words}");
    }
}

#[test]
fn each_spelling_is_found_and_no_near_miss_is() {
    let expected = [
        ("waves/local_alignment", "forwarded in registers", 1),
        ("waves/subsequence", "`length` forwarded", 1),
        ("waves/batch", "on one block", 1),
        ("waves/dither", "a wavefront", 3),
        ("waves/near_misses", "a wavefront", 1),
        ("waves/near_misses", "under way together", 0),
        ("stencils/seidel9", "skewed by 2", 1),
        ("scatters/keyed", "gathered by key", 5),
        ("scatters/stores", "the last store", 2),
        ("scatters/near_misses", "by key", 0),
        ("dense/products", "a matrix product", 4),
        ("dense/near_misses", " in tiles of 16x16", 0),
    ];
    for (name, words, count) in expected {
        let options = "--set skew=on --set scatter=on --set block=8 --set lanes=1";
        assert_eq!(notes_with(&Kernel::named(name), words, options), count, "{name}: {words}");
    }
    let streamed = "--set fuse=on --set window=on --set units=1";
    assert_eq!(notes_with(&Kernel::named("gpu/rescaled"), "two copies in turn", streamed), 1);
    let scans = ["on", "off"]
        .map(|switch| notes_with(&Kernel::named("gpu/running"), "a scan", &format!("--set scan={switch}")));
    assert_eq!(scans, [3, 0]);
    // The emulator's threads take turns, so it would not show them sharing an array.
    let pairs = ["unit_cosines", "array_after_pairs"]
        .map(|name| notes_with(&Kernel::named(&format!("regressions/{name}")), "all pairs", "--set pairs=on") > 0);
    assert_eq!(pairs, [true, false]);
}

#[test]
fn wavefronts_keep_every_bit() {
    assert_all(&on_card(one_each(each_with(&waves(), exactly(WAVES)), &waves())), is_identical);
}

#[test]
fn blocks_keep_every_bit() {
    let kernels = ["dense/eliminations", "dense/triangles", "dense/solves"].map(Kernel::named);
    assert_all(&on_card(each_with(&kernels, exactly([BLOCKS[0]]))), is_identical);
}

#[test]
fn scatters_parts_and_pairs_keep_the_results() {
    let suited = [
        ("scatters/keyed", 0),
        ("scatters/stores", 0),
        ("scatters/near_misses", 1),
        ("gpu/rescaled", 1),
        ("gpu/remembered", 1),
        ("gpu/long_sums", 2),
        ("gpu/running", 2),
        ("regressions/told_to_all_blocks", 0),
        ("regressions/rows_and_elements", 0),
        ("regressions/interleaved_sums_by_key", 0),
        ("regressions/flag_ends_its_loop", 0),
    ];
    assert_exact(suited.map(|(name, plan)| (Kernel::named(name), format!("--exact {}", OTHERS[plan]))).into());
    let reordered =
        ["scatters/keyed", "gpu/special_quotients", "gpu/special_roots", "pairs/charges", "regressions/unit_cosines"]
            .map(Kernel::named);
    assert_all(&on_card(each_with(&reordered, [OTHERS[2]])), is_close);
}

#[test]
fn the_applications_pass_on_a_resident_grid() {
    assert_all(&on_card(each_with(&applications(), [format!("{} --set skew=on", OTHERS[0])])), is_close);
}

#[test]
#[ignore = "long"]
fn all_techniques_keep_the_results() {
    let (dense, others) =
        (within(&["dense"]), [within(&["scatters", "gpu", "pairs", "scans"]), applications()].concat());
    assert_exact(
        [each_with(&waves(), exactly(WAVES)), each_with(&dense, exactly(BLOCKS)), each_with(&others, exactly(OTHERS))]
            .concat(),
    );
    assert_all(&on_card(each_with(&others, OTHERS)), is_close);
}

#[test]
#[ignore = "long"]
fn all_techniques_are_exact_at_tiny_sizes() {
    for extent in [1, 2, 5, 33] {
        let sized = |kernels: Vec<Kernel>, plan| {
            let kernels: Vec<Kernel> = kernels.iter().map(|kernel| kernel.resized(|_| extent)).collect();
            each_with(&kernels, exactly([plan]))
        };
        let (at, scatters) = (extent as usize, within(&["scatters"]));
        assert_exact(
            [sized(waves(), WAVES[at % 4]), sized(within(&["dense"]), BLOCKS[at % 2]), sized(scatters, OTHERS[at % 3])]
                .concat(),
        );
    }
}

#[test]
#[ignore = "long"]
fn all_techniques_hold_at_larger_sizes() {
    if !is_real() {
        return say("skipped: larger sizes need a card");
    }
    let kernels = [waves(), within(&["dense", "scatters"])].concat();
    let kernels: Vec<Kernel> = kernels.iter().map(|own| own.resized(|n| (7 * n) | 1)).collect();
    assert_all(&on_card(each_with(&kernels, ["--exact"])), is_exact);
}

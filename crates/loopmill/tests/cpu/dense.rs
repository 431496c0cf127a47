//! Products, factorisations and solves in blocks.

use crate::kernels::{Kernel, assert_all};
use crate::plans::notes_with;
use crate::trials::{each_with, is_close, is_identical, one_each};

/// Small enough that the kernels' own sizes cross several panels, blocks and threads.
const PLANS: [&str; 4] = [
    "--exact --set block=8 --set units=3",
    "--exact --set block=2 --set units=4 --set lanes=2",
    "--exact --set block=20 --set units=2 --set vector=128",
    "--exact --set block=64 --set units=1 --set lanes=16",
];

fn kernels() -> Vec<Kernel> {
    Kernel::all_in("tests/kernels/dense")
}

#[test]
fn each_spelling_is_blocked_and_no_near_miss_is() {
    let expected = [
        ("products", "a matrix product", 4),
        ("other_sums", "a matrix product", 3),
        ("triangles", "a matrix product", 3),
        ("eliminations", "a factorisation", 3),
        ("inner_products", "a factorisation", 3),
        ("solves", "a triangular solve", 2),
        ("near_misses", "matrix product", 0),
    ];
    for (name, words, count) in expected {
        assert_eq!(notes_with(&Kernel::named(&format!("dense/{name}")), words, "--set block=8"), count, "{name}");
    }
}

#[test]
fn blocks_can_be_switched_off() {
    let count = |options| notes_with(&Kernel::new("lud", ""), "a factorisation", options);
    assert_eq!(["", "--set block=off", "--set level=basic"].map(count), [1, 0, 0]);
}

#[test]
fn blocks_keep_every_bit() {
    assert_all(&one_each(each_with(&kernels(), PLANS), &kernels()), is_identical);
}

#[test]
#[ignore = "long"]
fn blocks_keep_every_bit_at_all_sizes() {
    for extent in [1, 2, 3, 5, 16, 17] {
        let sized: Vec<Kernel> = kernels().iter().map(|kernel| kernel.resized(|_| extent)).collect();
        assert_all(&each_with(&sized, [PLANS[0], PLANS[1]]), is_identical);
    }
    assert_all(&each_with(&kernels(), PLANS), is_identical);
    let large: Vec<Kernel> = kernels().iter().map(|kernel| kernel.resized(|extent| 14 * extent + 1)).collect();
    assert_all(&each_with(&large, ["--exact"]), is_identical);
    assert_all(&each_with(&kernels(), [""]), is_close);
}

//! Warms one edge of a plate, with the C kernel and in plain Rust: `cargo run --example plate`.

const SIDE: usize = 300;
const STEPS: u16 = 15;

fn sweep(grid: &[f32]) -> Vec<f32> {
    let mut next = grid.to_vec();
    for at in (1..SIDE - 1).flat_map(|row| row * SIDE + 1..(row + 1) * SIDE - 1) {
        next[at] = 0.25 * (grid[at - 1] + grid[at + 1] + grid[at - SIDE] + grid[at + SIDE]);
    }
    next
}

fn main() {
    let mut plate = vec![0.0; SIDE * SIDE];
    plate[..SIDE].fill(100.0);
    let expected = (0..2 * STEPS).fold(plate.clone(), |grid, _| sweep(&grid));
    heat::diffuse(&mut plate, SIDE as u16, STEPS);
    assert!(plate == expected, "the kernel differs from plain Rust");
    println!("three cells in, the plate has {:.2} degrees, as in plain Rust", plate[3 * SIDE + SIDE / 2]);
}

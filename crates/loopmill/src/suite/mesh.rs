//! A mesh of any number of tetrahedra: a block of cubes, each cut in six (Kuhn's triangulation).
//!
//! A tetrahedron is the path along three edges of its cube, in some order of the axes. The block is tilted, so that
//! its floor, which is a wall, is a ramp in the flow. All other boundaries are the far field.

use super::inputs::{Cell, signed};

const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
const SIDE: f64 = 0.1;
/// In radians.
const SLOPE: f64 = 0.05;
const WALL: f64 = -1.0;
const FAR_FIELD: f64 = -2.0;
/// Density, momentum and energy at Mach 1.2.
const FAR_STATE: [f64; 5] = [1.4, 1.68, 0.0, 0.0, 3.508];

pub fn volume(_: &Cell) -> f64 {
    SIDE.powi(3) / 6.0
}

pub fn neighbour(cell: &Cell) -> f64 {
    let (elements, cube) = (cell.shape[0], cell.at[0] / 6);
    let side = (elements as f64 / 6.0).cbrt().ceil() as usize;
    let mut place = [cube % side, cube / side % side, cube / side / side];
    let [a, b, c] = ORDERS[cell.at[0] % 6];
    let order = [[b, c, a], [b, a, c], [a, c, b], [c, a, b]][cell.at[1]];
    match cell.at[1] {
        0 => place[a] += 1,
        3 if place[c] == 0 => return if c == 2 { WALL } else { FAR_FIELD },
        3 => place[c] -= 1,
        _ => {}
    }
    let other = 6 * (place[0] + side * (place[1] + side * place[2])) + ORDERS.partition_point(|own| *own < order);
    if place[0] == side || place[1] == side || other >= elements { FAR_FIELD } else { other as f64 }
}

pub fn normal(cell: &Cell) -> f64 {
    let (order, face, mut inward) = (ORDERS[cell.at[0] % 6], cell.at[1], [0.0; 3]);
    if face > 0 {
        inward[order[face - 1]] = 1.0;
    }
    if face < 3 {
        inward[order[face]] = -1.0;
    }
    let ([x, y, z], (sin, cos)) = (inward, SLOPE.sin_cos());
    [cos * x - sin * z, y, sin * x + cos * z][cell.at[2]] * SIDE * SIDE / 2.0
}

pub fn far_state(cell: &Cell) -> f64 {
    FAR_STATE[cell.at[0]]
}

/// For the kernels on their own, whose fluxes would else cancel.
pub fn stirred_state(cell: &Cell) -> f64 {
    far_state(cell) + 0.05 * signed(cell)
}

//! The kernel of `heat.c`, which `build.rs` builds, behind a safe function.

use std::ffi::c_int;

unsafe extern "C" {
    fn heat(n: c_int, steps: c_int, a: *mut f32, b: *mut f32);
}

/// Takes a square grid, `side` cells across, through twice `steps` sweeps. Its border stays.
pub fn diffuse(grid: &mut [f32], side: u16, steps: u16) {
    assert_eq!(grid.len(), usize::from(side).pow(2));
    let mut spare = grid.to_vec();
    // SAFETY: both arrays have the elements that the C declares.
    unsafe { heat(side.into(), steps.into(), grid.as_mut_ptr(), spare.as_mut_ptr()) }
}

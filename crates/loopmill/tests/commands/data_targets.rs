//! Where the suite is compared with the reference data.

use crate::sandbox::Sandbox;
use std::path::{Path, PathBuf};

pub const TARGETS: [&str; 2] = ["reference", "cpu"];

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/suite")
}

pub fn sandbox() -> Option<Sandbox> {
    Some(Sandbox::new())
}

//! Where the suite is compared with the reference data: on a card, or on the emulator if that is asked for.

use crate::card::{environment, is_real, say};
use crate::kernels::{binary, root};
use crate::sandbox::Sandbox;
use std::path::PathBuf;

pub const TARGETS: [&str; 1] = ["cuda"];

pub fn folder() -> PathBuf {
    root().join("../shared/suite")
}

pub fn sandbox() -> Option<Sandbox> {
    if !is_real() && std::env::var_os("LOOPMILL_TEST_SLOW").is_none() {
        say("skipped: the reference data need a card, or LOOPMILL_TEST_SLOW=1");
        return None;
    }
    Some(Sandbox::new().with_card(binary(), environment()))
}

//! The passes recurse over the user's C, which may nest deeply, so they get a thread with a large stack.

use std::{io, thread};

/// Untouched stack costs only address space.
pub const STACK_BYTES: usize = 256 << 20;

/// Fails if no such thread can be started.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<thread::Result<T>> {
    thread::scope(|scope| Ok(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)?.join()))
}

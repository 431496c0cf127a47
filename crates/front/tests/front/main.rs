//! The front end, through its public face.

mod differential;
mod form;
mod ir_checks;
mod judge;
mod refusals;

use loopmill_front::{Error, Options, Unit, compile};
use std::fs;
use std::path::Path;
use tempfile::TempDir;

/// Compiles on the deep stack that callers provide.
fn compile_file(path: &Path, options: &Options) -> Result<Unit, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        thread.spawn_scoped(scope, || compile(path, options)).unwrap().join().unwrap()
    })
}

/// Compiles `text` as `kernel.c`. The reference harness needs the folder to last.
fn compile_text(text: impl AsRef<[u8]>) -> (Result<Unit, Error>, TempDir) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("kernel.c");
    fs::write(&path, text).unwrap();
    (compile_file(&path, &Options::default()), folder)
}

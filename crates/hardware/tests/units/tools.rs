//! Finding and running the outside tools.

use std::path::Path;
use std::process::Command;

/// The program `name`, from `PATH` or the repository's `.tools`, to be run in `folder`.
pub fn tool(name: &str, folder: &Path) -> Command {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/eda/bin");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).chain([installed]).map(|bin| bin.join(name)).find(|file| file.is_file());
    let mut command = Command::new(found.unwrap_or_else(|| panic!("{name} is missing: run scripts/install-tools")));
    command.current_dir(folder);
    command
}

/// The standard output of `command`, which must succeed.
pub fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

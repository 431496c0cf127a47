//! Sends trials to a card, or to the emulator in the folder `emulator`.

use crate::kernels::{Kernel, Trial, root};
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// Empty if there is a card.
static EMULATION: LazyLock<Vec<(&str, OsString)>> = LazyLock::new(|| {
    let doctor = Kernel::named("stencils/rod").call("run", "--target=cuda");
    if !doctor.is_err_and(|messages| messages.contains("CUDA driver") || messages.contains("CUDA card")) {
        return Vec::new();
    }
    say("no CUDA card here: generated CUDA runs on an emulator");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("emulator");
    build_emulator(&folder);
    vec![("LD_LIBRARY_PATH", folder.clone().into()), ("LOOPMILL_EMULATOR", folder.into())]
});

/// Past the test harness, which hides what a passing test prints.
pub fn say(text: &str) {
    std::io::stderr().write_all(format!("{text}\n").as_bytes()).unwrap();
}

fn build_emulator(folder: &Path) {
    let sources = root().join("crates/loopmill/tests/cuda/emulator");
    std::fs::create_dir_all(folder).unwrap();
    // Another run of the tests may be using the folder, so each file appears whole.
    let draft = folder.join(format!("draft-{}", std::process::id()));
    for file in ["device.h", "cuda_runtime_api.h", "nvcc"] {
        std::fs::copy(sources.join(file), &draft).unwrap();
        std::fs::rename(&draft, folder.join(file)).unwrap();
    }
    for (library, files) in [("libcuda.so", &["driver.c", "threads.c", "runtime.c"][..]), ("libnvrtc.so", &["nvrtc.c"])]
    {
        let mut cc = Command::new("cc");
        cc.current_dir(&sources).args(["-O2", "-shared", "-fPIC"]).args(files).args(["-ldl", "-pthread"]);
        assert!(cc.arg("-o").arg(&draft).status().unwrap().success(), "{library} was not built");
        std::fs::rename(&draft, folder.join(library)).unwrap();
    }
}

pub fn is_real() -> bool {
    EMULATION.is_empty()
}

pub fn environment() -> Vec<(&'static str, OsString)> {
    EMULATION.clone()
}

pub fn on_card(trials: impl IntoIterator<Item = Trial>) -> Vec<Trial> {
    let sent = |(mut kernel, options): Trial| {
        kernel.environment.clone_from(&EMULATION);
        (kernel, format!("--target=cuda {options}"))
    };
    trials.into_iter().map(sent).collect()
}

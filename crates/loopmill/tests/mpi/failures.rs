//! What cannot be split is refused, and a rank that stops ends the run without a result.

use crate::sandbox::{HEAT, Sandbox};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// The ranks that work in the sandbox.
fn ranks(sandbox: &Sandbox) -> Vec<PathBuf> {
    let (folder, all) = (sandbox.path("").canonicalize().unwrap(), std::fs::read_dir("/proc").unwrap().flatten());
    let is_ours = |path: PathBuf| path.starts_with(&folder) && path.to_string_lossy().contains("loopmill-rank");
    all.map(|own| own.path()).filter(|own| own.join("exe").read_link().is_ok_and(is_ours)).collect()
}

fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "{what} never came about");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_sweep_in_place_is_refused_with_its_dependence() {
    let sandbox = Sandbox::with(
        "// args: n=40
void f(int n, float a[n][n])
{
    for (int t = 0; t < 9; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = a[i - 1][j] + a[i][j - 1];
}",
    );
    for line in ["run kernel.c --ranks 2", "emit kernel.c --target mpi -o out", "compare kernel.c --nodes 4"] {
        let words = ["cannot be split over ranks", "carried by `a` at distance 1", "a[i-1][j]"];
        sandbox.call(line).fails(1, &words).points_at("kernel.c", 5, "for (int i");
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_read_of_any_row_is_refused_at_its_place() {
    let sandbox = Sandbox::with(
        "// args: n=40
void f(int n, float a[n][n], float b[n][n])
{
    for (int t = 0; t < 9; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                b[i][j] = a[i][j] + a[j][i];
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                a[i][j] = b[i][j] / 2;
    }
}",
    );
    sandbox.call("run kernel.c --ranks 2").fails(1, &["this read of `a`"]).points_at("kernel.c", 7, "a[j][i]");
    sandbox.call("run kernel.c --ranks 2 --target rtl").fails(2, &["--ranks needs --target cpu"]);
}

#[test]
fn a_failed_check_on_one_rank_names_its_line() {
    let sandbox = Sandbox::with(
        "// args: n=90
void f(int n, const int at[n], const float table[100], float a[n])
{
    for (int i = 0; i < n; i++)
        a[i] = table[at[i] + (i == 77 ? 100 : 0)];
}",
    );
    sandbox
        .call("run kernel.c --ranks 3 --out a=a.npy")
        .fails(1, &["lies outside `table`"])
        .points_at("kernel.c", 5, "table[");
    assert!(!sandbox.path("a.npy").exists());
}

#[test]
fn a_rank_that_dies_or_never_ends_leaves_the_old_file() {
    let (sandbox, line) =
        (Sandbox::with(HEAT), "run kernel.c --ranks 2 --arg steps=2000000000 --no-check --out a=a.npy");
    sandbox.write("a.npy", "old");
    let child = sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("two ranks", || ranks(&sandbox).len() == 2);
    let id = ranks(&sandbox)[1].file_name().unwrap().to_string_lossy().into_owned();
    assert!(Command::new("sh").args(["-c", &format!("kill -KILL {id}")]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(4) && said.contains("a rank was stopped"), "{said}");
    sandbox.call(&format!("{line} --timeout 0.3")).fails(1, &["did not end within"]);
    wait_until("the end of the ranks", || ranks(&sandbox).is_empty());
    assert_eq!(std::fs::read_to_string(sandbox.path("a.npy")).unwrap(), "old");
}

#[test]
fn a_missing_mpi_is_named() {
    let sandbox = Sandbox::with(HEAT);
    let output = sandbox.command("run kernel.c --ranks 2").env("MPIRUN", "no-such-launcher").output().unwrap();
    assert_eq!(output.status.code(), Some(4));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`no-such-launcher` is missing"));
}

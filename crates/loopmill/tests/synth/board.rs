//! The ULX3S's top under Verilator, run by its own `host.py` through the serial pins.

use crate::sandbox::{HEAT, Sandbox, assert_has, number};
use crate::stand_ins::StandIns;
use crate::{beside_tests, expected, in_tools, succeeds, verilog};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

/// The board that `synth -o out` has written. It stops when this is dropped, which closes its input.
pub struct Simulated<'a> {
    sandbox: &'a Sandbox,
    terminal: Child,
    port: String,
}

impl<'a> Simulated<'a> {
    /// Bits take the time that `result` gives them, or else so many `cycles`.
    pub fn start(sandbox: &'a Sandbox, result: &Value, cycles: Option<u32>) -> Self {
        let mut verilator = in_tools("verilator");
        verilator.args("--cc --exe --build --prefix Vboard -Wno-PINMISSING --x-assign unique -MAKEFLAGS".split(' '));
        let optimised = if cycles.is_some() { "-O1" } else { "-O0" };
        verilator.arg(format!("CXX=c++ LINK=c++ AR=ar VM_PARALLEL_BUILDS=0 OPT_GLOBAL=-O0 OPT_FAST={optimised}"));
        verilator.args(["--top-module", &format!("{}_kernel_ulx3s", result["kernel"].as_str().unwrap())]);
        verilator.args(cycles.map(|cycles| format!("-GBIT_CYCLES={cycles}")));
        verilator.args(verilog(sandbox.path("out/board"))).args(verilog(sandbox.path("out/rtl")));
        succeeds(verilator.args(["pll.v", "terminal.cpp"].map(beside_tests)).current_dir(sandbox.path("")));
        let bit = cycles.map_or(1e6 * number(&result["board"]["mhz"]) / number(&result["board"]["baud"]), f64::from);
        let mut terminal = Command::new(sandbox.path("obj_dir/Vboard"));
        let mut terminal = terminal.arg(bit.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(terminal.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { sandbox, terminal, port }
    }

    fn host(&self) -> Command {
        let mut host = Command::new("python3");
        host.arg(self.sandbox.path("out/host.py")).args([&self.port, "--patience", "300"]);
        host
    }

    fn complaint(&self) -> String {
        let ran = self.host().output().unwrap();
        assert_eq!(ran.status.code(), Some(1));
        String::from_utf8(ran.stderr).unwrap()
    }

    pub fn assert_identical(&self, sizes: &str, arrays: &[&str]) {
        assert_has(&succeeds(&mut self.host()), &["cycles at"]);
        for array in arrays {
            let (ours, expected) =
                (self.sandbox.array(&format!("out/outputs/{array}.npy")).1, expected(self.sandbox, sizes, array));
            assert!(ours == expected, "`{array}` differs from the C's");
        }
    }
}

impl Drop for Simulated<'_> {
    fn drop(&mut self) {
        let _ = self.terminal.wait();
    }
}

fn simulated<'a>(sandbox: &'a Sandbox, options: &str) -> Simulated<'a> {
    let result = StandIns::new(sandbox, "", 100.0).synth(&format!("-o out {options}"));
    assert_eq!(result.status, Some(0), "{}", result.stderr);
    Simulated::start(sandbox, &result.json(), None)
}

/// `a` has the masters of a stream and of a pipeline, and `b` ends within a word.
const MIXED: &str = "// args: n=21 by=-3
void mixed(int n, int by, int a[n], short b[n])
{
    for (int i = 0; i < n; i++)
        a[i] = a[i] * by + i;
    for (int i = 1; i < n; i++)
        b[i] = b[i - 1] ^ a[i];
    a[b[0] / 1000] = by;
}";

#[test]
fn the_host_loads_runs_and_reads_back_through_the_serial_pins() {
    let sandbox = Sandbox::with(MIXED);
    let board = simulated(&sandbox, "--exact");
    board.assert_identical("", &["a", "b"]);

    // A host that was stopped within a command does not disturb the next, which is told of a failed check.
    let mut line = std::fs::File::options().append(true).open(&board.port).unwrap();
    line.write_all(&[1, 2, 3]).unwrap();
    let mut b = std::fs::read(sandbox.path("out/inputs/b.npy")).unwrap();
    let first = b.len() - 2 * 21;
    b[first..first + 2].copy_from_slice(&(-5000i16).to_le_bytes());
    std::fs::write(sandbox.path("out/inputs/b.npy"), b).unwrap();
    assert_has(&board.complaint(), &["check at line 8 of the C failed on -5"]);

    std::fs::copy(sandbox.path("out/inputs/b.npy"), sandbox.path("out/inputs/a.npy")).unwrap();
    assert_has(&board.complaint(), &["a.npy must hold 84 bytes of <i4"]);
}

#[test]
#[ignore = "long"]
fn a_cascade_and_a_local_array_work_on_the_board() {
    let (heat, sizes) = (Sandbox::with(HEAT), "--arg n=35 --arg steps=3");
    simulated(&heat, &format!("--exact --set lanes=2 --set depth=4 {sizes}")).assert_identical(sizes, &["a", "b"]);
    let local = Sandbox::with(
        "// args: n=40
        void reverse(int n, long a[n])
        {
            long copy[n];
            for (int i = 0; i < n; i++) copy[i] = a[i] + 1;
            for (int i = 0; i < n; i++) a[i] = copy[n - 1 - i];
        }",
    );
    simulated(&local, "--exact").assert_identical("", &["a"]);
}

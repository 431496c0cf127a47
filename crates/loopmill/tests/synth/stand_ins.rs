//! Scripts in the place of Yosys, nextpnr and ecppack, which would take minutes. Each call adds a line to `calls`.

use crate::sandbox::{Ran, Sandbox};

pub struct StandIns<'a> {
    sandbox: &'a Sandbox,
}

impl<'a> StandIns<'a> {
    /// Every design has those `cells`, and is routed at `mhz`.
    pub fn new(sandbox: &'a Sandbox, cells: &str, mhz: f64) -> Self {
        let cells = format!(r#"echo '{{"design": {{"num_cells_by_type": {{{cells}}}}}}}' >cells.json"#);
        let report = format!(r#"echo '{{"fmax": {{"clk": {{"achieved": {mhz}}}}}}}' >report.json; echo >route.log"#);
        std::fs::create_dir_all(sandbox.path("tools")).unwrap();
        for (tool, work) in [("yosys", &*cells), ("nextpnr-ecp5", &report), ("ecppack", "echo bits >chip.bit")] {
            let note = format!("echo {tool} \"$*\" >>'{}'", sandbox.path("calls").display());
            crate::script(sandbox, &format!("tools/{tool}"), &format!("[ \"$1\" = -V ] && exit\n{note}\n{work}"));
        }
        Self { sandbox }
    }

    pub fn synth(&self, options: &str) -> Ran {
        let mut command = self.sandbox.command(&format!("synth kernel.c --device ecp5-85f --json {options}"));
        let output =
            command.env("PATH", format!("{}:{}", self.sandbox.path("tools").display(), crate::path())).output();
        let (output, text) = (output.unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    pub fn calls(&self) -> String {
        std::fs::read_to_string(self.sandbox.path("calls")).unwrap()
    }
}

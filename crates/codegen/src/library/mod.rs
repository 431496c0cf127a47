//! The host library of a kernel on a card: C that sizes the arrays, takes them there and back, and starts the kernel.
//!
//! [`Direct`] is that of a kernel on the CPU.
//!
//! The fixed parts are real files in `host`, and `card.h` there says what each does.

macro_rules! fixed {
    ($($name:literal),*) => { vec![$(($name, include_str!(concat!("host/", $name)).to_owned())),*] };
}

mod cuda;
mod design;
mod direct;
mod flat;
mod guard;

pub use cuda::{Cuda, Schedule};
pub use direct::Direct;
pub use flat::{Entry, flat_entry};
pub use guard::Guard;

use crate::Generated;
use crate::expression::c_type;
use crate::hls::{Interface, Role};
use loopmill_ir::{ArrayId, Kernel, Known, Type};
use std::collections::{BTreeMap, BTreeSet};

/// A kernel on a card, as its host sees it.
pub struct Card<'a> {
    /// The library's, which is an identifier.
    pub name: &'a str,
    /// In normal form, as it was analysed.
    pub written: &'a Kernel,
    /// The design's, with the arrays that this adds.
    pub kernel: &'a Kernel,
    pub fixed: &'a Known,
    pub interface: &'a Interface,
    /// The arrays that it touches, and those that it stores to.
    pub used: BTreeSet<ArrayId>,
    pub stored: BTreeSet<ArrayId>,
    /// The words for each run-time check, by its number.
    pub checks: Vec<String>,
    /// Arrays with the same number, or with none, lie in the same banks.
    pub banks: BTreeMap<ArrayId, u32>,
    pub report: Report,
    /// The bitstream or the source that it loads, from the library's folder.
    pub file: String,
    /// For OpenCL: a part of the name of the platforms that suit it, and the options for a build from source.
    pub platform: &'a str,
    pub options: &'a str,
    pub must_round_as_c: bool,
}

/// Where a failed check is reported.
#[derive(Clone, Copy)]
pub enum Report {
    /// At the start of a buffer of so many bytes, which is an argument.
    Buffer(u64),
    /// In the registers from this offset on.
    Registers(u32),
}

/// What reaches the card.
#[derive(Clone, Copy)]
pub enum Driver<'a> {
    /// OpenCL, for one kernel of a single work-item.
    Task,
    /// OpenCL, for kernels that are pipelined over their work-items, with the sequence that launches them.
    Threads(&'a str),
    /// OpenCL, for the kernels of a GPU's design, with the host's part of that.
    Launches(&'a Generated),
    Xrt,
    /// The kernel's C++, linked in.
    Simulation,
}

impl Card<'_> {
    /// The files of the folder `host`, but for the entry.
    pub fn files(&self, drivers: &[Driver]) -> Vec<(&'static str, String)> {
        let mut files = self.core(drivers);
        files.push(("public.c", include_str!("host/public.c").replace("@NAME@", self.name)));
        files
    }

    /// `NAME_card.h`.
    pub fn header(&self) -> String {
        include_str!("host/public.h").replace("@NAME@", self.name)
    }

    /// All of it in one file, for [`Driver::Task`], with the functions of `flat.c` in place of an entry.
    pub fn in_one_file(&self) -> String {
        let mut files = self.core(&[Driver::Task]);
        files.extend(fixed!["flat.c"]);
        files.sort_by_key(|(name, _)| !name.ends_with(".h"));
        let lines = files.iter().flat_map(|(_, text)| text.lines());
        let lines = lines.filter(|line| !line.starts_with("#include \"") && *line != "#define _GNU_SOURCE");
        ["#define _GNU_SOURCE"].into_iter().chain(lines).flat_map(|line| [line, "\n"]).collect()
    }

    fn core(&self, drivers: &[Driver]) -> Vec<(&'static str, String)> {
        let mut files = fixed!["call.h", "view.h", "card.h", "card.c", "copies.c", "file.c"];
        files.push(("design.c", design::print(self)));
        for driver in drivers {
            files.extend(match driver {
                Driver::Task => fixed!["opencl.h", "opencl.c", "task.c"],
                Driver::Threads(sequence) => {
                    [fixed!["opencl.h", "opencl.c", "threads.c"], vec![("sequence.h", (*sequence).to_owned())]].concat()
                }
                Driver::Launches(host) => {
                    [fixed!["opencl.h", "opencl.c", "launches.c"], vec![("program.h", host.source.clone())]].concat()
                }
                Driver::Xrt => fixed!["xrt.cpp"],
                Driver::Simulation => [fixed!["simulation.c"], vec![("simulated.h", self.simulated_call())]].concat(),
            });
        }
        files
    }

    fn simulated_call(&self) -> String {
        let (mut types, mut values) = (Vec::new(), Vec::new());
        for (at, argument) in self.interface.arguments.iter().enumerate() {
            let scalar = matches!(argument.role, Role::Scalar(_)).then(|| c_type(argument.ty));
            types.push(scalar.unwrap_or("void *"));
            values.push(scalar.map_or(format!("LM_DATA(values[{at}])"), |ty| format!("*({ty} *)values[{at}]")));
        }
        let (name, types, values) = (&self.interface.name, types.join(", "), values.join(",\n        "));
        format!("void {name}({types});\n\nstatic void start(void *const *values)\n{{\n    {name}({values});\n}}\n")
    }
}

/// For [`Driver::Launches`]: all scalars, all arrays, and the workspace as the report.
pub fn interface_of_launches(kernel: &Kernel) -> Interface {
    let mut interface = Interface::named(String::new());
    for scalar in &kernel.scalars {
        interface.add(&scalar.name, kernel.values.ty(scalar.value), Role::Scalar(scalar.value));
    }
    for array in kernel.argument_arrays() {
        interface.add(&kernel[array].name, kernel[array].element, Role::Array(array));
    }
    interface.add("workspace", Type::I64, Role::Report);
    interface
}

/// Any text as a string literal of C.
pub fn quoted(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if !b"\"\\?".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}

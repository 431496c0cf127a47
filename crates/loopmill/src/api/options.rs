use super::Element;
use crate::cli::KernelOptions;
use crate::error::{Error, Result, Status};
use std::time::Duration;

const MOST_THREADS: usize = 4096;

/// A kernel's scalars, the device to plan for, and choices. Each method is the command line's option of that name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    args: Vec<(String, String)>,
    shapes: Vec<(String, Vec<usize>)>,
    choices: Vec<(String, String)>,
    exact: bool,
    threads: Option<usize>,
    pub(super) device: Option<String>,
    pub(super) timeout: Option<Duration>,
}

impl Options {
    /// For this CPU, with the scalars of the source's `// args:` line, and all choices left to Loopmill.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives a scalar. A value that its type in the C cannot hold is refused; a float is rounded.
    pub fn arg(mut self, name: &str, value: impl Element) -> Self {
        self.args.push((name.to_owned(), value.literal()));
        self
    }

    /// Gives the extents of a bare pointer, where its accesses do not show them.
    pub fn shape(mut self, array: &str, extents: &[usize]) -> Self {
        self.shapes.push((array.to_owned(), extents.to_vec()));
        self
    }

    /// Plans for `cpu`, which is this one, for a name from the catalogue such as `h100` or `u280`, or for a TOML file.
    pub fn device(self, name: &str) -> Self {
        Self { device: Some(name.to_owned()), ..self }
    }

    /// Asks for the very bits of `cc -O2 -ffp-contract=off`. Otherwise multiply-adds may fuse, and sums be reordered.
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Sets the CPU's threads. By default there are as many as pay.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
    }

    /// Forces a choice, such as `lanes`, `depth` or `tile`. An illegal one is refused, with the reason.
    pub fn set(mut self, key: &str, value: impl ToString) -> Self {
        self.choices.push((key.to_owned(), value.to_string()));
        self
    }

    /// Gives up on a [run](crate::Plan::run) whose kernel takes longer.
    pub fn timeout(self, limit: Duration) -> Self {
        Self { timeout: Some(limit), ..self }
    }

    pub(super) fn on(&self, source: &KernelOptions) -> Result<KernelOptions> {
        if let Some(count) = self.threads.filter(|count| !(1..=MOST_THREADS).contains(count)) {
            let help = format!("ask for 1 to {MOST_THREADS}");
            return Err(Error::new(Status::Usage, format!("a plan cannot have {count} threads"), help));
        }
        let Self { args, shapes, choices, exact, threads, .. } = self.clone();
        Ok(KernelOptions { args, shapes, choices, exact, threads: threads.map(|own| own as u32), ..source.clone() })
    }
}

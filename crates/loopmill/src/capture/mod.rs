//! The replay of a call that a user's program saved. `docs/capture.md` describes it.

mod program;
mod shapes;
mod stored;

pub use program::Replayed;

use crate::error::{Error, Result, Status};
use crate::report::listed;
use loopmill_ir::Kernel;
use loopmill_runtime::Arguments;
use std::collections::BTreeSet;
use std::path::Path;
use stored::Stored;

/// Puts the capture in `folder` behind the user's `arguments`.
pub fn replay(folder: &Path, kernel: &Kernel, fingerprint: &str, arguments: &mut Arguments) -> Result<Replayed> {
    let stored = Stored::read(folder)?;
    check_kernel(&stored, folder, kernel)?;
    let arrays = stored.intact_arrays(folder)?;
    let scalars: Vec<(String, String)> = stored.scalars.into_iter().collect();
    let is_overridden = !arguments.args.is_empty();
    arguments.captured = shapes::padded(kernel, &scalars, arrays)?;
    arguments.args.splice(..0, scalars);
    Ok(Replayed {
        folder: folder.to_owned(),
        call: stored.call,
        times: stored::times(folder)?,
        is_same_code: stored.fingerprint == fingerprint,
        is_overridden,
    })
}

/// Its code may have changed, since users rewrite a kernel and try it on the same inputs.
fn check_kernel(stored: &Stored, folder: &Path, kernel: &Kernel) -> Result<()> {
    let scalars = kernel.scalars.iter().filter(|own| !kernel.row_lengths.contains(&own.value));
    let arrays = kernel.argument_arrays().into_iter().map(|id| ("array", &kernel[id].name));
    let wanted: BTreeSet<_> = scalars.map(|own| ("scalar", &own.name)).chain(arrays).collect();
    let arrays = stored.arrays.keys().map(|name| ("array", name));
    let present: BTreeSet<_> = stored.scalars.keys().map(|name| ("scalar", name)).chain(arrays).collect();
    let words =
        |a: &BTreeSet<(&str, &String)>, b| listed(a.difference(b).map(|(kind, name)| format!("the {kind} `{name}`")));
    let name = &kernel.name;
    let problem = if stored.kernel != *name {
        format!("was made for another kernel: `{}`, not `{name}`", stored.kernel)
    } else if !present.is_subset(&wanted) {
        format!("was made for another kernel: this `{name}` lacks {}", words(&present, &wanted))
    } else if !wanted.is_subset(&present) {
        format!("is damaged, or was made for another kernel: it lacks {}", words(&wanted, &present))
    } else {
        return Ok(());
    };
    let help = "capture this kernel with `loopmill emit --target capture`, or give single arrays with --arg NAME=@FILE";
    Err(Error::new(Status::Refused, format!("the capture `{}` {problem}", folder.display()), help))
}

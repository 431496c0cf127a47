//! The folder of results. It lists the files that were written to it, so that no file of the user's is lost.

use crate::draft::{Draft, unwritable};
use crate::error::{Error, Result, Status};
use std::fs;
use std::path::{Component, Path};

const LIST: &str = ".loopmill-files";

pub type Files = Vec<(String, Vec<u8>)>;

/// The folder must be new, empty, or from an earlier run.
pub fn check(folder: &Path) -> Result<()> {
    let is_empty = fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
    if is_empty || folder.join(LIST).is_file() {
        return Ok(());
    }
    let message = format!("`{}` holds other files", folder.display());
    Err(Error::new(Status::Refused, message, "name a new or empty folder after -o"))
}

/// Also removes what is left of an earlier run: an old bitstream must not lie beside new Verilog.
pub fn write(folder: &Path, files: &Files) -> Result<()> {
    let list = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let names = (LIST.to_owned(), files.iter().flat_map(|file| file.0.bytes().chain([b'\n'])).collect());
    let mut drafts = Vec::new();
    for (name, content) in [&names].into_iter().chain(files) {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(|cause| unwritable(&path, &cause))?;
        let draft = Draft::beside(&path)?;
        fs::write(draft.path(), content).map_err(|cause| unwritable(&path, &cause))?;
        drafts.push(draft);
    }
    let is_inside = |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    let old = list.lines().filter(|&name| is_inside(name) && files.iter().all(|file| file.0 != name));
    for path in old.map(|name| folder.join(name)).filter(|path| path.is_file()) {
        fs::remove_file(&path).map_err(|cause| unwritable(&path, &cause))?;
    }
    drafts.into_iter().try_for_each(Draft::keep)
}

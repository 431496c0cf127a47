//! A folder of results.

use crate::draft::{Draft, unwritable};
use crate::error::{Error, Result, Status};
use std::path::Path;

/// Only a new or empty folder is taken, or one that holds `mark` from an earlier run, so that no file of the user's is lost.
pub fn claim(folder: &Path, mark: &str) -> Result<()> {
    let is_empty = std::fs::read_dir(folder).map_or(!folder.exists(), |mut entries| entries.next().is_none());
    if is_empty || folder.join(mark).is_file() {
        return Ok(());
    }
    let message = format!("`{}` holds other files", folder.display());
    Err(Error::new(Status::Refused, message, "name a new or empty folder after -o"))
}

pub fn write(folder: &Path, files: &[(String, Vec<u8>)]) -> Result<()> {
    let mut drafts = Vec::new();
    for (name, content) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(|cause| unwritable(&path, &cause))?;
        let draft = Draft::beside(&path)?;
        std::fs::write(draft.path(), content).map_err(|cause| unwritable(&path, &cause))?;
        drafts.push(draft);
    }
    drafts.into_iter().try_for_each(Draft::keep)
}

//! The kernels that come with Loopmill, and their standard inputs. Their sizes are in their `// args:` lines.

use loopmill_runtime::Formula;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An element, from its array's shape and its position.
type Start = fn(&[usize], &[usize]) -> f64;

pub struct Application {
    pub name: &'static str,
    source: &'static str,
    /// The other arrays are random.
    starts: &'static [(&'static str, Start)],
}

pub const APPLICATIONS: [Application; 3] = [
    Application {
        name: "himeno",
        source: include_str!("../suite/himeno.c"),
        starts: &[
            ("a", |_, at| if at[0] == 3 { 1.0 / 6.0 } else { 1.0 }),
            ("b", |_, _| 0.0),
            ("c", |_, _| 1.0),
            ("src", |_, _| 0.0),
            ("mask", |_, _| 1.0),
            ("p", |shape, at| (at[0] as f64 / (shape[0].max(2) - 1) as f64).powi(2)),
            ("next", |_, _| 0.0),
            ("gosa", |_, _| 0.0),
        ],
    },
    Application {
        name: "hotspot",
        source: include_str!("../suite/hotspot.c"),
        starts: &[
            ("temp", |shape, at| 323.0 + 20.0 * chip_load(shape, at)),
            ("power", chip_power),
            ("next", |_, _| 0.0),
        ],
    },
    Application { name: "stencil7", source: include_str!("../suite/stencil7.c"), starts: &[("next", |_, _| 0.0)] },
];

/// A made-up floor plan of 4 x 4 blocks, each with its own load from 0 to 1.
fn chip_load(shape: &[usize], at: &[usize]) -> f64 {
    let block = |axis: usize| 4 * at[axis] / shape[axis];
    ((7 * (4 * block(0) + block(1)) + 3) % 16) as f64 / 15.0
}

/// In watts a cell, from the peak density and the chip's side in `hotspot.c`.
fn chip_power(shape: &[usize], at: &[usize]) -> f64 {
    chip_load(shape, at) * 3e6 * 0.016 * 0.016 / (shape[0] * shape[1]) as f64
}

impl Application {
    pub fn named(name: &Path) -> Option<&'static Self> {
        APPLICATIONS.iter().find(|application| name.as_os_str() == application.name)
    }

    pub fn formulas(&self) -> BTreeMap<String, Formula> {
        self.starts.iter().map(|&(name, start)| (name.to_owned(), Arc::new(start) as Formula)).collect()
    }

    /// The C as a file under `cache`, since the preprocessor, the judge and messages all need one.
    pub fn unpack(&self, cache: &Path) -> io::Result<PathBuf> {
        let folder = cache.join("suite");
        let path = folder.join(self.name).with_extension("c");
        if !std::fs::read(&path).is_ok_and(|bytes| bytes == self.source.as_bytes()) {
            std::fs::create_dir_all(&folder)?;
            // Another run may be reading it.
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            draft.write_all(self.source.as_bytes())?;
            draft.persist(&path)?;
        }
        Ok(path)
    }
}

//! What `cargo package` and `cargo install --git` need. `scripts/test-install` tries both.

use crate::{output_of, repository};
use serde_json::Value;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|own| own == "rs")).collect()
}

/// What `text`, in the file at `path` from its crate's root, embeds that a package would lack.
fn embedded_from_outside<'a>(path: &Path, text: &'a str) -> Vec<&'a str> {
    let uses = ["include_str!(", "include_bytes!(", "include!(", "#[path ="].into_iter();
    let literals = uses.flat_map(|own| text.split(own).skip(1)).filter_map(|rest| rest.split('"').nth(1));
    let is_packaged = |literal: &str| {
        let mut inside = path.parent().unwrap().to_owned();
        let stays = Path::new(literal).components().all(|part| match part {
            Component::ParentDir => inside.pop(),
            Component::Normal(name) => {
                inside.push(name);
                true
            }
            other => other == Component::CurDir,
        });
        stays && !inside.starts_with("tests") && literal != "CARGO_MANIFEST_DIR"
    };
    literals.filter(|literal| !is_packaged(literal)).collect()
}

#[test]
fn no_crate_embeds_a_file_that_its_package_lacks() {
    let planted =
        r#"include_str!("../../rtl/a.v"); include_str!(concat!("../../../b/", $name)); include!("../../tests/c")"#;
    assert_eq!(embedded_from_outside(Path::new("src/emit/mod.rs"), planted), ["../../../b/", "../../tests/c"]);
    let crates = fs::read_dir(repository().join("crates")).unwrap().map(|entry| entry.unwrap().path());
    for root in crates.filter(|path| path.is_dir()) {
        for path in sources(&root.join("src")) {
            let text = fs::read_to_string(&path).unwrap();
            assert_eq!(embedded_from_outside(path.strip_prefix(&root).unwrap(), &text), [""; 0], "{}", path.display());
        }
    }
}

#[test]
fn one_package_has_a_binary_and_each_has_its_licences_and_words() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(repository());
    let metadata: Value = serde_json::from_str(&output_of(&mut cargo)).unwrap();
    for package in metadata["packages"].as_array().unwrap() {
        let (name, folder) =
            (&package["name"], Path::new(package["manifest_path"].as_str().unwrap()).with_file_name(""));
        let has_binary = package["targets"].as_array().unwrap().iter().any(|target| target["kind"][0] == "bin");
        assert_eq!(has_binary, name == "loopmill", "with a binary in {name}, `cargo install --git` needs a name");
        if package["publish"].is_null() {
            let files = ["LICENSE-APACHE", "LICENSE-MIT", package["readme"].as_str().unwrap_or("a readme")];
            assert!(files.iter().all(|file| folder.join(file).is_file()), "{name} lacks one of {files:?}");
            assert_eq!(package["description"].as_str().unwrap().ends_with("(internal)"), name != "loopmill", "{name}");
        }
    }
}

//! The documents' commands run, and their links lead somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// A line with one of these needs a card, a board, a vendor's tool or a file of the reader's, or builds Loopmill itself.
const NEEDS_MORE: [&str; 12] = [
    "cuda",
    "bitstream",
    "--binary",
    "--report",
    "ttyUSB",
    "=@",
    "product.cl",
    "cargo ",
    "scripts/",
    "patches.toml",
    "*.crate",
    "synth hotspot",
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut pages: Vec<PathBuf> =
        paths.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] }).collect();
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    pages
}

fn pages() -> Vec<PathBuf> {
    [vec![root().join("README.md"), root().join("ARCHITECTURE.md")], pages_in(&root().join("docs"))].concat()
}

/// Each fenced block's first line, and the rest.
fn blocks(page: &Path) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(page).unwrap();
    let fenced = text.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    fenced.map(|(head, body)| (head.to_owned(), format!("{body}\n"))).collect()
}

/// Without their comments.
fn commands(page: &Path) -> Vec<String> {
    let scripts = blocks(page).into_iter().filter(|(head, _)| head == "sh");
    let bare = |line: &str| line.split(" #").next().unwrap_or_default().trim().to_owned();
    scripts.flat_map(|(_, body)| body.lines().map(bare).collect::<Vec<_>>()).filter(|line| !line.is_empty()).collect()
}

fn shell(folder: &Path, line: &str) {
    let binary = Path::new(env!("CARGO_BIN_EXE_loopmill")).parent().unwrap();
    let path = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(folder).env("PATH", path).env("LOOPMILL_CACHE", folder.join("cache"));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{line}\n{}", String::from_utf8_lossy(&output.stderr));
}

/// In a folder with the tutorial's files, the page's own, and links to the repository's. Gives that folder.
fn run_page(page: &Path, skips: impl Fn(&str) -> bool) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (head, body) in [blocks(&root().join("docs/tutorial.md")), blocks(page)].concat() {
        head.strip_prefix("c ").into_iter().for_each(|name| std::fs::write(folder.path().join(name), &body).unwrap());
    }
    for name in ["crates", "examples", "tests"] {
        std::os::unix::fs::symlink(root().join(name), folder.path().join(name)).unwrap();
    }
    let can_run = |line: &&String| !NEEDS_MORE.iter().any(|words| line.contains(words)) && !skips(line);
    commands(page).iter().filter(can_run).for_each(|line| shell(folder.path(), line));
    folder
}

#[test]
fn the_tutorial_runs_up_to_its_circuit() {
    let folder = run_page(&root().join("docs/tutorial.md"), |line| line.contains("ecp5"));
    assert!(["heat.png", "heat.html", "libheat/libheat.so"].iter().all(|name| folder.path().join(name).is_file()));
}

#[test]
fn every_command_has_only_options_that_exist() {
    let (folder, lines) = (TempDir::new().unwrap(), pages().into_iter().flat_map(|page| commands(&page)));
    let ours: Vec<String> = lines.filter(|line| line.starts_with("loopmill ")).collect();
    assert!(ours.len() > 40, "only {} were found", ours.len());
    ours.iter().for_each(|line| shell(folder.path(), &format!("{line} --help")));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = text.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2));
        let links = prose.flat_map(|part| part.split("](").skip(1)).filter_map(|rest| rest.split_once(')'));
        for (link, _) in links.filter(|(link, _)| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !target.exists() || !heading.is_empty() && !std::fs::read_to_string(&target).is_ok_and(has_heading) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [] as [String; 0]);
}

#[test]
fn the_architecture_names_every_crate() {
    let text = std::fs::read_to_string(root().join("ARCHITECTURE.md")).unwrap();
    for folder in std::fs::read_dir(root().join("crates")).unwrap().flatten().filter(|own| own.path().is_dir()) {
        let name = folder.file_name().into_string().unwrap();
        assert!(text.contains(&format!("\n| `{name}` |")), "{name}");
    }
}

#[test]
#[ignore = "long"]
fn the_tutorial_ends_with_a_bitstream() {
    let folder = run_page(&root().join("docs/tutorial.md"), |line| !line.contains("ecp5"));
    assert!(folder.path().join("board/heat_kernel_ulx3s.bit").is_file());
}

#[test]
#[ignore = "long"]
fn every_other_page_runs() {
    // All of the CUDA library's page needs nvcc.
    for page in pages().iter().filter(|page| !page.ends_with("tutorial.md") && !page.ends_with("libraries-cuda.md")) {
        run_page(page, |_| false);
    }
}

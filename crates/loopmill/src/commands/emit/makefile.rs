//! A folder's Makefile, from the parts in `emitted`.

use loopmill_device::Fpga;

const PARTS: [(&str, &str); 4] = [
    ("@CPU@", include_str!("../../../emitted/cpu.mk")),
    ("@HOST@", include_str!("../../../emitted/host.mk")),
    ("@CHECK@", include_str!("../../../emitted/check.mk")),
    ("@XRT@", include_str!("../../../emitted/xrt.mk")),
];

/// The `variables` must be free of spaces, quotes and `$` that are the user's.
pub fn makefile(variables: &[String], rules: &str) -> (String, Vec<u8>) {
    let rules = PARTS.iter().fold(rules.to_owned(), |rules, (mark, part)| rules.replace(mark, part));
    ("Makefile".to_owned(), format!("{}\n\n{rules}", variables.join("\n")).into_bytes())
}

pub fn platform(device: &Fpga) -> &str {
    device.shell.as_ref().map_or("", |shell| &shell.platform)
}

/// Makefile text for what `scripts/install-tools` has put at `path` under `.tools`, as long as it stays there.
pub fn if_installed(path: &str) -> String {
    let program = std::env::current_exe().unwrap_or_default();
    let found = program.ancestors().map(|above| above.join(".tools").join(path)).find(|path| path.exists());
    let is_plain = |path: &&str| path.chars().all(|c| c.is_ascii_alphanumeric() || "_-./+".contains(c));
    found
        .as_ref()
        .and_then(|path| path.to_str())
        .filter(is_plain)
        .map_or(String::new(), |path| format!("$(wildcard {path})"))
}

/// The same `variables` as the Makefile has, before the `rules`. Their values are lists of plain words.
pub fn cmake_lists(name: &str, variables: &[(String, String)], rules: &str) -> (String, Vec<u8>) {
    let set =
        |(key, value): &(String, String)| format!("set({key} {})\n", if value.is_empty() { "\"\"" } else { value });
    let variables: String = variables.iter().map(set).collect();
    let text = format!("cmake_minimum_required(VERSION 3.16)\nproject(loopmill_{name} C)\n\n{variables}\n{rules}");
    ("CMakeLists.txt".to_owned(), text.into_bytes())
}

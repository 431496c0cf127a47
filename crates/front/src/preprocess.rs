//! Runs the system's preprocessor, with small stubs in place of the large standard headers.

use crate::{Error, Options};
use loopmill_ir::{Diagnostic, Span};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{self, Path, PathBuf};
use std::process::Stdio;

macro_rules! stubs {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../include/", $name)))),*] };
}

/// One of these is read before every file: for C, and for OpenCL C.
const PRELUDES: [(&str, &str); 2] = stubs!["loopmill-platform.h", "loopmill-opencl.h"];
const STUBS: [(&str, &str); 7] = stubs!["assert.h", "float.h", "math.h", "stdio.h", "stdlib.h", "string.h", "tgmath.h"];
/// Its name and text. A host's harness needs it in a folder that `-I` names.
pub const LAUNCH_HEADER: (&str, &str) = stubs!["loopmill_cl.h"][0];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    OpenCl,
}

/// The most bytes in a source file, and in the preprocessor's output.
pub const MAX_SOURCE_BYTES: u64 = 8 << 20;

/// The shell splits `$CC` into words as `make` does, and bounds macros that expand without end.
const BOUNDED_COMPILER: &str = r#"{ ulimit -t 2; ulimit -v 2000000; } 2>/dev/null; set -f; exec ${CC:-cc} "$@""#;

pub struct Preprocessed {
    pub language: Language,
    /// With line markers.
    pub text: String,
    /// The user's file, as the markers name it.
    pub absolute_path: PathBuf,
    /// The stubbed headers that were included.
    pub standard_headers: Vec<&'static str>,
    /// The `-D` and `-I` flags.
    pub flags: Vec<OsString>,
}

impl Preprocessed {
    /// As if a file without directives held `text`.
    pub fn of_text(text: &str, language: Language) -> Self {
        let numbers = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"];
        let vectors =
            |ty| [2, 3, 4, 8, 16_u32].map(|lanes| format!("typedef {ty} {ty}{lanes}[{}];", lanes.next_power_of_two()));
        let types = PRELUDES[1].1.lines().filter(|line| line.starts_with("typedef")).map(String::from);
        let prelude: String =
            types.chain(numbers.into_iter().flat_map(vectors)).filter(|_| language == Language::OpenCl).collect();
        let text = format!("# 1 \"prelude\" 1 3\n{prelude}\n# 1 \"/text\" 2\n{text}");
        Self { language, text, absolute_path: "/text".into(), standard_headers: Vec::new(), flags: Vec::new() }
    }
}

pub fn preprocess(path: &Path, language: Language, options: &Options) -> Result<Preprocessed, Error> {
    let refuse = |message: String, help: &str| Error::Refused {
        diagnostic: Diagnostic { message, span: None, help: help.to_owned() },
        files: vec![path.to_owned()],
    };
    let unreadable = |error: io::Error| refuse(format!("cannot read {}: {error}", path.display()), "check the path");
    let too_large = || {
        let message = format!("{} is too large, or its macros expand too far", path.display());
        refuse(message, "the limit is 8 MiB after preprocessing: pass large tables as arrays")
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(refuse(format!("{} is not a file", path.display()), "name a C source file"));
    }
    if metadata.len() > MAX_SOURCE_BYTES {
        return Err(too_large());
    }
    let mut mark = Vec::new();
    File::open(path).and_then(|file| file.take(2).read_to_end(&mut mark)).map_err(unreadable)?;
    if matches!(mark[..], [0xff, 0xfe] | [0xfe, 0xff]) {
        return Err(refuse(format!("{} is in UTF-16, which `cc` cannot read", path.display()), "save it as UTF-8"));
    }
    let absolute_path = path::absolute(path).map_err(unreadable)?;
    let flags = flags(options).map_err(unreadable)?;

    let run = run(&absolute_path, language, &flags)
        .map_err(|error| Error::NoCompiler(format!("cannot run `cc`: {error}")))?;
    let text = String::from_utf8_lossy(&run.output).into_owned();
    match run.status {
        _ if run.output.len() as u64 > MAX_SOURCE_BYTES => Err(too_large()),
        Some(0) => {
            let is_included = |name: &&str| text.contains(&format!("{}/{name}\"", run.stub_folder));
            let standard_headers = STUBS.iter().map(|stub| stub.0).filter(is_included).collect();
            Ok(Preprocessed { language, text, absolute_path, standard_headers, flags })
        }
        Some(126 | 127) => {
            let compiler = std::env::var("CC").ok().filter(|name| !name.is_empty()).unwrap_or("cc".to_owned());
            Err(Error::NoCompiler(format!("cannot run the C compiler `{compiler}`")))
        }
        _ if ["out of memory", "memory exhausted", "limit exceeded", "signal"]
            .iter()
            .any(|sign| run.messages.lines().any(|line| line.contains(sign) && located_error(line).is_none())) =>
        {
            Err(too_large())
        }
        _ => Err(first_error(&run.messages, path, &absolute_path)),
    }
}

fn flags(options: &Options) -> io::Result<Vec<OsString>> {
    let defines = options.defines.iter().filter(|define| !define.is_empty());
    let mut flags: Vec<OsString> = defines.map(|define| format!("-D{define}").into()).collect();
    for folder in &options.include_dirs {
        let mut flag = OsString::from("-I");
        flag.push(path::absolute(folder)?);
        flags.push(flag);
    }
    Ok(flags)
}

struct Run {
    status: Option<i32>,
    output: Vec<u8>,
    messages: String,
    /// The last part of its path.
    stub_folder: String,
}

fn run(path: &Path, language: Language, flags: &[OsString]) -> io::Result<Run> {
    let stubs = tempfile::Builder::new().prefix("loopmill-include-").tempdir()?;
    loopmill_janitor::note(stubs.path());
    for (name, text) in STUBS.into_iter().chain(PRELUDES).chain([LAUNCH_HEADER]) {
        fs::write(stubs.path().join(name), text)?;
    }
    let messages = stubs.path().join("messages");
    // `-O2` defines the macros that the harness will see.
    let own_flags: &[&str] = match language {
        Language::C => &["-O2", "-include", PRELUDES[0].0],
        Language::OpenCl => &["-undef", "-nostdinc", "-include", PRELUDES[1].0],
    };
    let mut child = loopmill_janitor::tool("/bin/sh")
        .args(["-c", BOUNDED_COMPILER, "cc", "-E", "-w", "-x", "c", "-isystem"])
        .arg(stubs.path())
        .args(own_flags)
        .args(flags)
        .arg(path)
        .env("LC_ALL", "C")
        .stdout(Stdio::piped())
        .stderr(File::create(&messages)?)
        .spawn()?;
    let mut output = Vec::new();
    // Closing the pipe ends a compiler that has more to say.
    let read = child.stdout.take().map(|pipe| pipe.take(MAX_SOURCE_BYTES + 1).read_to_end(&mut output));
    let status = child.wait()?.code();
    read.transpose()?;
    let mut text = Vec::new();
    File::open(messages)?.take(1 << 20).read_to_end(&mut text)?;
    let stub_folder = stubs.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Run { status, output, messages: String::from_utf8_lossy(&text).into_owned(), stub_folder })
}

/// Splits `FILE:LINE[:COLUMN]: [fatal ]error: MESSAGE`.
fn located_error(line: &str) -> Option<(&str, Span, &str)> {
    let (place, message) = line.split_once(": fatal error: ").or_else(|| line.split_once(": error: "))?;
    let (rest, last) = place.rsplit_once(':')?;
    let last = last.parse().ok()?;
    Some(match rest.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
        Some((file, line)) => (file, Span { file: 0, line, column: last }, message),
        None => (rest, Span { file: 0, line: last, column: 0 }, message),
    })
}

fn first_error(messages: &str, path: &Path, absolute_path: &Path) -> Error {
    let mut files = vec![path.to_owned()];
    let diagnostic = match messages.lines().find_map(located_error) {
        Some((file, mut span, message)) => {
            if Path::new(file) != absolute_path {
                files.push(file.into());
                span.file = 1;
            }
            let help = if message.contains("No such file") || message.contains("file not found") {
                "give the header's folder with `-I`"
            } else {
                "the C preprocessor stopped here: correct the line, or define what it needs with `-D`"
            };
            Diagnostic::new(span, message, help)
        }
        None => Diagnostic {
            message: format!("cannot preprocess {}: {}", path.display(), messages.lines().next().unwrap_or_default()),
            span: None,
            help: "check the `-D` and `-I` options, and that `$CC` is a C compiler".to_owned(),
        },
    };
    Error::Refused { diagnostic, files }
}

//! The preprocessor's output as tokens, each with its place in the file that the user wrote.

use crate::assertions::{self, ASSERTED};
use crate::lex::{Kind, Lexeme, OPENCL_QUALIFIERS, is_keyword, lex};
use crate::preprocess::{Language, MAX_SOURCE_BYTES, Preprocessed};
use loopmill_ir::{Diagnostic, Span};
use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// A position in [`Source::tokens`].
pub type At = usize;
pub type Name = Rc<str>;
pub type Refusable<T> = Result<T, Diagnostic>;

/// Stands for an attribute that changes what a declaration means.
pub const UNSUPPORTED_ATTRIBUTE: &str = "__attribute__";
/// Ends those names of a file that an earlier file uses for something else. Each file repeats it differently.
pub const APART: &str = "$apart";
/// The most pairs of tokens compared to find the columns of one line.
const MAX_ALIGNMENT_CELLS: usize = 1 << 18;

/// A name as the user wrote it.
pub fn written(name: &str) -> &str {
    name.trim_end_matches(APART)
}

pub struct Token {
    pub kind: Kind,
    pub text: Name,
    /// Unknown in system headers.
    pub span: Span,
}

impl Token {
    pub fn is_identifier(&self) -> bool {
        self.kind == Kind::Word && !is_keyword(&self.text) && &*self.text != UNSUPPORTED_ATTRIBUTE
    }

    pub fn is_from_system_header(&self) -> bool {
        self.span.line == 0
    }
}

#[derive(Default)]
pub struct Source {
    /// Without attributes and pragmas. The last is [`Kind::End`].
    pub tokens: Vec<Token>,
    /// The user's file and headers.
    pub files: Vec<PathBuf>,
    /// What `files` hold.
    pub texts: Vec<String>,
    /// The tokens that followed a `packed` or `aligned` attribute.
    layout_attributes: Vec<At>,
    /// The token that followed the first `#pragma pack`.
    packed_from: Option<At>,
    /// The first token of each file that was joined to the first, and its position in `files`.
    pub joined: Vec<(At, u32)>,
    /// The tokens that follow a `#pragma scop`.
    pub scops: Vec<At>,
    /// The tokens from here on are OpenCL C. Those before them, if any, are its host's.
    pub opencl_from: Option<At>,
    /// The numbers of each `reqd_work_group_size`, with the token that followed it.
    pub group_sizes: Vec<(At, Vec<u64>)>,
}

impl Source {
    pub fn new(path: &Path, preprocessed: &Preprocessed) -> Self {
        let mut source =
            Self { opencl_from: (preprocessed.language == Language::OpenCl).then_some(0), ..Self::default() };
        source.add_file(path);
        let mut numbers = HashMap::from([(preprocessed.absolute_path.to_string_lossy().into_owned(), 0)]);
        let mut tokens = Vec::new();
        let (mut first_packed, mut scops) = (None, Vec::new());
        let (mut file, mut line, mut in_system_header) = (None, 1_u32, false);
        for text in preprocessed.text.lines() {
            if let Some(marker) = Marker::parse(text) {
                // A system macro's expansion is flagged as a system header too, but neither enters nor leaves a file.
                let known = numbers.get(&marker.file).copied();
                in_system_header = if marker.changes_file { marker.is_system } else { in_system_header };
                file = known.or_else(|| {
                    (!in_system_header && !marker.is_system && !marker.file.starts_with('<')).then(|| {
                        *numbers.entry(marker.file).or_insert_with_key(|name| source.add_file(Path::new(name)))
                    })
                });
                line = marker.line;
                continue;
            }
            if text.starts_with("#pragma pack") {
                first_packed.get_or_insert(tokens.len());
            } else if text.trim_end() == "#pragma scop" {
                scops.push(tokens.len());
            } else if !text.starts_with('#') {
                tokens.extend(lex(text).into_iter().map(|Lexeme { kind, text, column, .. }| Token {
                    kind,
                    text: if kind == Kind::Word { decode_word(text) } else { text.into() },
                    span: file.map_or(Span::default(), |file| Span { file, line, column }),
                }));
            }
            line = line.saturating_add(1);
        }
        restore_columns(&mut tokens, &source.texts);
        source.keep_standard_c(tokens, first_packed, &scops);
        source
    }

    /// Appends another file of C, or the kernels that this host launches.
    pub fn join(&mut self, other: Self) {
        self.tokens.pop();
        let (start, first_file) = (self.tokens.len(), self.files.len() as u32);
        self.tokens.extend(other.tokens.into_iter().map(|token| {
            let file = if token.is_from_system_header() { 0 } else { first_file + token.span.file };
            Token { span: Span { file, ..token.span }, ..token }
        }));
        self.files.extend(other.files);
        self.texts.extend(other.texts);
        self.layout_attributes.extend(other.layout_attributes.iter().map(|at| start + at));
        self.packed_from = self.packed_from.or(other.packed_from.map(|at| start + at));
        self.opencl_from = other.opencl_from.map(|_| start);
        self.scops.extend(other.scops.iter().map(|at| start + at));
        self.joined.push((start, first_file));
    }

    /// 0 for the first file's tokens, with its headers', 1 for the next, and so on.
    pub fn part(&self, at: At) -> usize {
        self.joined.partition_point(|own| own.0 <= at)
    }

    /// Whether the token is not in a header.
    pub fn is_in_named_file(&self, at: At) -> bool {
        let file = self.span(at).file;
        file == 0 || self.joined.iter().any(|own| own.1 == file)
    }

    pub fn is_opencl(&self, at: At) -> bool {
        self.opencl_from.is_some_and(|first| at >= first)
    }

    fn add_file(&mut self, path: &Path) -> u32 {
        self.texts.push(read_text(path));
        self.files.push(path.to_owned());
        self.files.len() as u32 - 1
    }

    /// Drops attributes, and gives GNU's keywords one spelling each.
    fn keep_standard_c(&mut self, mut tokens: Vec<Token>, first_packed: Option<usize>, scops: &[usize]) {
        let end = tokens.last().map_or(Span::default(), |token| token.span);
        let dropped = assertions::silence(&mut tokens);
        let mut tokens = tokens.into_iter().enumerate().filter(|own| !dropped.contains(&own.0)).peekable();
        while let Some((position, mut token)) = tokens.next() {
            let at = self.tokens.len();
            if Some(position) == first_packed {
                self.packed_from = Some(at);
            }
            self.scops.extend(scops.binary_search(&position).map(|_| at));
            let standard = match &*token.text {
                "__extension__" | ASSERTED => continue,
                "__attribute__" | "__attribute" | "_Alignas" => {
                    let (mut depth, mut is_harmless) = (0, true);
                    let mut changes_layout = &*token.text == "_Alignas";
                    let mut words = Vec::new();
                    while let Some((_, inner)) = tokens.next_if(|(_, inner)| depth > 0 || &*inner.text == "(") {
                        words.push(inner.text.clone());
                        match inner.text.trim_matches('_') {
                            "(" => depth += 1,
                            ")" if depth == 1 => break,
                            ")" => depth -= 1,
                            "packed" | "aligned" => changes_layout = true,
                            "vector_size" | "ext_vector_type" | "mode" | "cleanup" | "alias" => is_harmless = false,
                            _ => {}
                        }
                    }
                    self.layout_attributes.extend(changes_layout.then_some(at));
                    self.group_sizes.extend(required_group(&words).map(|size| (at, size)));
                    if is_harmless {
                        continue;
                    }
                    UNSUPPORTED_ATTRIBUTE
                }
                "__restrict" | "__restrict__" => "restrict",
                "__inline" | "__inline__" => "inline",
                "__const" | "__const__" => "const",
                "__volatile" | "__volatile__" => "volatile",
                "__signed" | "__signed__" => "signed",
                "__complex__" => "_Complex",
                "__thread" => "_Thread_local",
                "__alignof" | "__alignof__" => "_Alignof",
                "typeof" | "__typeof" => "__typeof__",
                "asm" | "__asm" => "__asm__",
                word if self.opencl_from.is_some() => {
                    OPENCL_QUALIFIERS.into_iter().find(|own| own[2..] == *word).unwrap_or_default()
                }
                _ => "",
            };
            if !standard.is_empty() {
                token.text = standard.into();
            }
            self.tokens.push(token);
        }
        self.tokens.push(Token { kind: Kind::End, text: "".into(), span: end });
    }

    /// Whether the struct or enum that `tokens` define is `packed` or `aligned`, or has such a member.
    pub fn has_layout_attribute(&self, tokens: &Range<At>) -> bool {
        self.layout_attributes.iter().any(|&at| tokens.start < at && at <= tokens.end)
    }

    /// Whether the struct that `tokens` define may be laid out in an unusual way.
    pub fn changes_layout(&self, tokens: &Range<At>) -> bool {
        self.has_layout_attribute(tokens) || self.packed_from.is_some_and(|at| at < tokens.end)
    }

    pub fn text(&self, at: At) -> &str {
        self.tokens.get(at).map_or("", |token| &token.text)
    }

    pub fn span(&self, at: At) -> Span {
        self.tokens[at].span
    }

    pub fn refusal(&self, at: At, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        let token = &self.tokens[at];
        let span = (!token.is_from_system_header()).then_some(token.span);
        if let Some(sign) = token.text.chars().find(|&own| token.kind == Kind::Word && is_typographic(own)) {
            let message =
                format!("`{sign}` (U+{:04X}) is a typographic character, which C does not have", u32::from(sign));
            return Diagnostic {
                message,
                span,
                help: "type it again; the line may have been pasted from a document".into(),
            };
        }
        Diagnostic { message: message.into().replace(APART, ""), span, help: help.into() }
    }
}

/// Spaces, dashes, quotes and operators that look like C's own.
fn is_typographic(character: char) -> bool {
    matches!(character, '\u{a0}' | '×' | '\u{2000}'..='\u{202f}' | '\u{2200}'..='\u{22ff}')
}

/// Empty where `path` is no source file.
pub fn read_text(path: &Path) -> String {
    let is_source = fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES);
    let bytes = if is_source { fs::read(path).unwrap_or_default() } else { Vec::new() };
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

/// What the `words` of an attribute give `reqd_work_group_size`, if that is three plain numbers.
fn required_group(words: &[Name]) -> Option<Vec<u64>> {
    let after = words.iter().skip_while(|word| word.trim_matches('_') != "reqd_work_group_size").skip(1);
    let words: Vec<&str> = after.map(|word| &**word).filter(|word| !matches!(*word, "(" | ")")).take(6).collect();
    let ([x, ",", y, ",", z] | [x, ",", y, ",", z, ","]) = words[..] else { return None };
    [x, y, z].iter().map(|extent| extent.parse().ok()).collect()
}

/// `# LINE "FILE" FLAGS`: the next line's origin.
pub struct Marker {
    pub line: u32,
    pub file: String,
    pub enters: bool,
    /// It enters the file, or returns to it.
    pub changes_file: bool,
    pub is_system: bool,
}

impl Marker {
    pub fn parse(text: &str) -> Option<Self> {
        let (line, rest) = text.strip_prefix("# ")?.split_once(" \"")?;
        let (file, flags) = rest.rsplit_once('"')?;
        Some(Self {
            line: line.parse().ok()?,
            file: crate::literal::unescape(file).map_or(file.to_owned(), |name| String::from_utf8_lossy(&name).into()),
            enters: flags.contains('1'),
            changes_file: flags.contains(['1', '2']),
            is_system: flags.contains('3'),
        })
    }
}

/// The preprocessor writes `é` in a name as `\U000000e9`.
fn decode_word(word: &str) -> Name {
    if !word.contains('\\') {
        return word.into();
    }
    crate::literal::unescape(word).and_then(|bytes| String::from_utf8(bytes).ok()).map_or(word.into(), Name::from)
}

/// The preprocessor keeps lines but not columns, so each line is matched with the original's.
fn restore_columns(tokens: &mut [Token], texts: &[String]) {
    let originals: Vec<Vec<Lexeme>> = texts.iter().map(|text| lex(text)).collect();
    for line in tokens.chunk_by_mut(|a, b| (a.span.file, a.span.line) == (b.span.file, b.span.line)) {
        let span = line[0].span;
        let file = &originals[span.file as usize];
        let start = file.partition_point(|lexeme| lexeme.line < span.line);
        let end = file.partition_point(|lexeme| lexeme.line <= span.line);
        align(line, &file[start..end]);
    }
}

/// Tokens of the longest common subsequence get their own column; the others that of the macro that made them.
fn align(tokens: &mut [Token], original: &[Lexeme]) {
    let same = tokens.iter().zip(original).take_while(|(token, lexeme)| *token.text == *lexeme.text).count();
    tokens.iter_mut().zip(&original[..same]).for_each(|(token, lexeme)| token.span.column = lexeme.column);
    let (tokens, original) = (&mut tokens[same..], &original[same..]);
    let Some(first) = original.first() else { return };
    if tokens.len() * original.len() > MAX_ALIGNMENT_CELLS {
        return tokens.iter_mut().for_each(|token| token.span.column = first.column);
    }
    let width = original.len() + 1;
    let mut common = vec![0_u32; (tokens.len() + 1) * width];
    // A macro's own brackets easily match by chance, so words count for more.
    let gain = |token: &Token, lexeme: &Lexeme| match token.kind {
        _ if *token.text != *lexeme.text => 0,
        Kind::Word => 3,
        _ => 1,
    };
    for (i, token) in tokens.iter().enumerate().rev() {
        for (j, lexeme) in original.iter().enumerate().rev() {
            let both = common[(i + 1) * width + j + 1] + gain(token, lexeme);
            common[i * width + j] = both.max(common[(i + 1) * width + j]).max(common[i * width + j + 1]);
        }
    }
    let (mut j, mut macro_column) = (0, first.column);
    for (i, token) in tokens.iter_mut().enumerate() {
        let matches = |j: usize| {
            let gain = gain(token, &original[j]);
            gain > 0 && common[i * width + j] == common[(i + 1) * width + j + 1] + gain
        };
        let mut column = None;
        while j < original.len() && column.is_none() {
            if matches(j) {
                column = Some(original[j].column);
            } else if common[i * width + j] == common[i * width + j + 1] && original[j].kind == Kind::Word {
                macro_column = original[j].column;
                if common[i * width + j] == common[(i + 1) * width + j] {
                    break;
                }
            } else if common[i * width + j] == common[(i + 1) * width + j] {
                break;
            }
            j += 1;
        }
        token.span.column = column.unwrap_or(macro_column);
    }
}

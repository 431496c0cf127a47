//! Keeps the conditions of those assertions that may change something, such as `assert(k++ < n)`, and drops the others.

use crate::lex::Kind;
use crate::source::Token;
use std::collections::HashSet;

/// What the stub of `<assert.h>` puts before a condition in brackets.
pub const ASSERTED: &str = "__loopmill_asserted";

const ASSIGNMENTS: [&str; 13] = ["=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="];
/// Those of the library's functions that a kernel may call and that write to memory.
const WRITERS: [&str; 4] = ["memcpy", "memmove", "memset", "posix_memalign"];

/// The positions of the tokens to leave out. Each condition that goes is turned into `(0)`.
pub fn silence(tokens: &mut [Token]) -> HashSet<usize> {
    let (mut functions, mut dropped) = (HashSet::from(WRITERS.map(Into::into)), HashSet::new());
    let (mut at, mut braces) = (0, 0);
    while at + 1 < tokens.len() {
        let token = &tokens[at];
        braces += i32::from(&*token.text == "{") - i32::from(&*token.text == "}");
        if braces == 0 && token.is_identifier() && !token.is_from_system_header() && &*tokens[at + 1].text == "(" {
            functions.insert(token.text.clone());
        }
        if &*token.text == ASSERTED {
            let mut depth = 0;
            let closes = |own: &Token| {
                depth += i32::from(&*own.text == "(") - i32::from(&*own.text == ")");
                depth <= 0
            };
            let length = tokens[at + 1..].iter().position(closes).unwrap_or(tokens.len() - at - 1);
            let (first, end) = (at + 2, at + 1 + length);
            let acts = |own: &Token| ASSIGNMENTS.contains(&&*own.text) || functions.contains(&own.text);
            if first < end && !tokens[first..end].iter().any(acts) {
                (tokens[first].kind, tokens[first].text) = (Kind::Number, "0".into());
                dropped.extend(first + 1..end);
            }
            at = end;
        }
        at += 1;
    }
    dropped
}

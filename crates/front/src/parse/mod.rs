//! A recursive-descent parser. It tracks which names are types, and nothing else about their meaning.

mod declaration;
mod expression;
mod labels;
mod statement;

use crate::lex::Kind;
use crate::source::{At, Name, Refusable, Source, Token, UNSUPPORTED_ATTRIBUTE, written};
use loopmill_ir::Diagnostic;
use std::collections::{HashMap, HashSet};

/// The greatest depth of the syntax tree. A chain of operators or of `else if` counts one for each link.
const MAX_DEPTH: usize = 2000;

pub struct Parser<'a> {
    source: &'a Source,
    pub at: At,
    file_typedefs: &'a HashSet<Name>,
    /// Whether each name of the enclosing blocks is a type.
    scopes: Vec<HashMap<Name, bool>>,
    depth: usize,
    /// Those of the function that a `goto` names. Any other is only a comment.
    labels: HashSet<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(source: &'a Source, file_typedefs: &'a HashSet<Name>, at: At) -> Self {
        Self { source, at, file_typedefs, scopes: Vec::new(), depth: 0, labels: HashSet::new() }
    }

    fn token(&self) -> &'a Token {
        &self.source.tokens[self.at]
    }

    pub fn peek(&self) -> &'a str {
        self.source.text(self.at)
    }

    fn advance(&mut self) {
        self.at = (self.at + 1).min(self.source.tokens.len() - 1);
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        if found {
            self.advance();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Refusable<()> {
        if self.eat(text) {
            return Ok(());
        }
        let mut refusal = self.unexpected(&format!("`{text}`"));
        // The line that lacks its end is the one to correct.
        let previous = self.source.span(self.at.saturating_sub(1));
        if text == ";"
            && self.peek() != UNSUPPORTED_ATTRIBUTE
            && previous.line > 0
            && previous.line < self.token().span.line
        {
            refusal.span = Some(previous);
        }
        Err(refusal)
    }

    fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.token().kind {
            Kind::End => "the end of the file".to_owned(),
            _ if self.peek() == UNSUPPORTED_ATTRIBUTE => {
                return self.refusal("this attribute is not supported", "remove it, and use C's own types");
            }
            _ => format!("`{}`", self.peek()),
        };
        self.refusal(format!("expected {wanted}, but found {found}"), "correct the C: `cc -fsyntax-only` says more")
    }

    fn refusal(&self, message: impl Into<String>, help: &str) -> Diagnostic {
        let file = self.source.files.get(self.token().span.file as usize);
        let ending = file.and_then(|path| path.extension()?.to_str());
        let is_cxx = matches!(ending, Some("cpp" | "cc" | "cxx" | "hpp" | "cu"));
        self.source.refusal(
            self.at,
            message,
            if is_cxx { "only C is read, not C++ or CUDA: put the kernel in a C file" } else { help },
        )
    }

    fn is_identifier(&self) -> bool {
        self.token().is_identifier()
    }

    fn identifier(&mut self) -> Refusable<Name> {
        if !self.is_identifier() {
            return Err(self.unexpected("a name"));
        }
        let name = self.token().text.clone();
        self.advance();
        Ok(name)
    }

    fn member_name(&mut self) -> Refusable<Name> {
        self.identifier().map(|name| written(&name).into())
    }

    /// Skips `( ... )`.
    fn skip_parentheses(&mut self) -> Refusable<()> {
        self.expect("(")?;
        let mut open = 1;
        while open > 0 && self.token().kind != Kind::End {
            open += i32::from(self.peek() == "(") - i32::from(self.peek() == ")");
            self.advance();
        }
        Ok(())
    }

    /// Goes one level deeper, until the enclosing [`nested`](Self::nested) ends.
    fn deepen(&mut self) -> Refusable<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("this is nested or chained more than {MAX_DEPTH} deep");
            return Err(self.refusal(message, "split it into several statements"));
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Refusable<T>) -> Refusable<T> {
        let depth = self.depth;
        self.deepen()?;
        let parsed = parse(self);
        self.depth = depth;
        parsed
    }

    fn scoped<T>(&mut self, parse: impl FnOnce(&mut Self) -> Refusable<T>) -> Refusable<T> {
        self.scopes.push(HashMap::new());
        let parsed = parse(self);
        self.scopes.pop();
        parsed
    }

    fn declare(&mut self, name: Option<&Name>, is_type: bool) {
        if let (Some(scope), Some(name)) = (self.scopes.last_mut(), name) {
            scope.insert(name.clone(), is_type);
        }
    }

    fn is_typedef(&self, name: &str) -> bool {
        let local = self.scopes.iter().rev().find_map(|scope| scope.get(name).copied());
        local.unwrap_or_else(|| self.file_typedefs.contains(name))
    }
}

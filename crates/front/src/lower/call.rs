//! Inlines calls.

use super::Lowerer;
use super::ctype::{CType, Typed};
use super::names::{Scope, Symbol};
use super::objects::Object;
use super::variables::Variable;
use crate::outline::{Function, ItemId};
use crate::source::{At, Name, Refusable, written};
use crate::syntax::{Expr, ExprKind, TypeName};
use loopmill_ir::Type;
use std::mem;

/// A call that is being inlined.
pub struct Frame {
    function: ItemId,
    pub result_type: CType,
    /// The parts of the returned value.
    pub result: Vec<Variable>,
    pub returned: Variable,
    /// The enclosing loops and switches, outermost first.
    pub exits: Vec<Exits>,
    /// Those that a `goto` may name here, each with the flag that it raises.
    pub labels: Vec<(Name, Variable)>,
}

/// The flags that `break` and `continue` raise.
#[derive(Clone, Copy)]
pub struct Exits {
    pub broke: Variable,
    /// `None` for a `switch`.
    pub continued: Option<Variable>,
}

#[rustfmt::skip]
pub const INPUT_AND_OUTPUT: [&str; 24] = [
    "printf", "fprintf", "sprintf", "snprintf", "puts", "fputs", "putchar", "fputc", "putc", "perror", "fflush",
    "scanf", "fscanf", "sscanf", "fgets", "getchar", "fgetc", "getc", "fopen", "fclose", "fread", "fwrite", "read",
    "write",
];

/// Common functions of the C library that a kernel cannot call. No file of the user's would define them.
#[rustfmt::skip]
const OUTSIDE: [&str; 22] = [
    "frexp", "modf", "sincos", "exp10", "ilogb", "remquo", "j0", "j1", "y0", "y1", "isnormal", "fpclassify",
    "memcmp", "memchr", "strlen", "strcmp", "strncmp", "strcpy", "toupper", "tolower", "qsort", "bsearch",
];

/// OpenMP's functions, with how many arguments they take and what they give a lone thread.
pub const ONE_THREAD: [(&str, usize, i64); 6] = [
    ("omp_set_num_threads", 1, 0),
    ("omp_set_dynamic", 1, 0),
    ("omp_get_thread_num", 0, 0),
    ("omp_get_num_threads", 0, 1),
    ("omp_get_max_threads", 0, 1),
    ("omp_in_parallel", 0, 0),
];

impl<'a> Lowerer<'a> {
    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr]) -> Refusable<Typed> {
        let at = callee.at;
        let name = match &callee.kind {
            ExprKind::Name(name) if self.local_symbol(name).is_none() => name,
            _ => {
                let help = "call functions by name, and choose between them with `if` or `switch`";
                return self.refuse(at, "only a function's own name can be called", help);
            }
        };
        if let Some(function) = self.outline.function(name) {
            return self.inline(function?, arguments, at);
        }
        if let Some(result) = self.opencl_call(written(name), arguments, at)? {
            return Ok(result);
        }
        let library_name = name.strip_prefix("__builtin_").unwrap_or(written(name));
        if let Some(result) = self.math_call(library_name, arguments, at)? {
            return Ok(result);
        }
        if let Some(result) = self.memory_call(library_name, arguments, at)? {
            return Ok(result);
        }
        if let Some(&(_, count, answer)) = ONE_THREAD.iter().find(|own| own.0 == library_name) {
            self.argument_values(arguments, count, at)?;
            self.interface.calls_openmp = true;
            self.widening.keep_name(at, self.outline.source);
            let answer = self.values().int(Type::I32, answer);
            return Ok(self.typed(answer));
        }
        let is_meant = |own: &&str| matches!(library_name.strip_prefix(own), Some("" | "f" | "l"));
        let (why, help) = match library_name {
            _ if INPUT_AND_OUTPUT.contains(&library_name) => {
                ("is I/O, which a kernel cannot do", "move it to the caller, and pass the data as arrays")
            }
            "exit" | "abort" => ("cannot be called by a kernel", "`return` instead, with a value that says why"),
            "rand" | "srand" | "random" | "drand48" | "srand48" => (
                "keeps hidden state, which a kernel cannot",
                "pass the numbers in an array, or write the generator in C",
            ),
            _ if self.is_opencl(at) => {
                ("is neither defined here nor a built-in function that Loopmill knows", "write out what it computes")
            }
            "clock" | "time" | "gettimeofday" | "clock_gettime" | "omp_get_wtime" => {
                ("reads a clock, which a kernel cannot", "move it to the caller; Loopmill times the kernel itself")
            }
            "realloc" => ("is not supported", "allocate the largest size once, with `malloc`"),
            "memalign" | "_mm_malloc" | "valloc" => ("is not supported", "use `malloc`: Loopmill aligns arrays itself"),
            _ if name.starts_with("__") || OUTSIDE.iter().any(is_meant) => {
                ("is not among the library's functions that Loopmill has", "write out what it computes")
            }
            _ => ("has no definition here", "name the file that defines it after this one, or `#include` it"),
        };
        self.refuse(at, format!("`{name}` {why}"), help)
    }

    pub(super) fn check_arity(&self, arguments: &[Expr], count: usize, at: At) -> Refusable<()> {
        if arguments.len() == count {
            return Ok(());
        }
        let (name, plural) = (self.outline.source.text(at), if count == 1 { "" } else { "s" });
        self.invalid(at, format!("`{name}` takes {count} argument{plural}, not {}", arguments.len()))
    }

    /// C leaves the order of evaluation open. This is the system's compiler's.
    pub(super) fn argument_values(&mut self, arguments: &[Expr], count: usize, at: At) -> Refusable<Vec<Typed>> {
        self.check_arity(arguments, count, at)?;
        if !self.outline.declares("__loopmill_last_argument_first") || self.is_opencl(at) {
            return arguments.iter().map(|argument| self.value(argument)).collect();
        }
        let backwards: Vec<Typed> =
            arguments.iter().rev().map(|argument| self.value(argument)).collect::<Refusable<_>>()?;
        Ok(backwards.into_iter().rev().collect())
    }

    fn inline(&mut self, function: Function<'a>, arguments: &[Expr], at: At) -> Refusable<Typed> {
        if self.frames.iter().any(|frame| frame.function == function.item) {
            let message = format!("`{}` is called from within itself: recursion is not supported", function.name);
            return self.refuse(at, message, "write it as a loop, with a local array as its stack if it needs one");
        }
        self.check_not_variadic(function)?;
        let values = self.argument_values(arguments, function.parameters.list.len(), at)?;
        self.run_function(function, at, |this| {
            for ((parameter, value), argument) in function.parameters.list.iter().zip(values).zip(arguments) {
                let ty = this.named_type(parameter)?.decayed();
                let value = this.convert(value, &ty, argument.at)?;
                this.bind_parameter(parameter, &value)?;
            }
            Ok(())
        })
    }

    pub(super) fn check_not_variadic(&self, function: Function) -> Refusable<()> {
        if function.parameters.is_variadic {
            let message = format!("`{}` takes a varying number of arguments, which is not supported", function.name);
            return self.refuse(function.declarator.at, message, "pass an array");
        }
        Ok(())
    }

    pub(super) fn bind_parameter(&mut self, parameter: &TypeName, value: &Typed) -> Refusable<()> {
        let at = parameter.declarator.at;
        let Some(name) = &parameter.declarator.name else { return Ok(()) };
        let place = self.automatic(Object { site: self.site(at), name, ty: &value.ty })?;
        self.write(&place, &value.parts, at)?;
        self.bind(name, Symbol::Object(place));
        Ok(())
    }

    /// Lowers a function's body in a frame of its own, and returns its result.
    pub(super) fn run_function(
        &mut self,
        function: Function<'a>,
        at: At,
        bind_parameters: impl FnOnce(&mut Self) -> Refusable<()>,
    ) -> Refusable<Typed> {
        self.widening.functions.insert(function.item);
        let (callers_blocks, depth) = (mem::replace(&mut self.names.blocks, vec![Scope::new()]), self.frames.len());
        let result = self.in_context(at, |this| {
            this.scoped(|this| {
                let (declarator, base) = (function.declarator, this.base_type(function.specifiers)?);
                let ty = this.derive(base, &declarator.derived[..declarator.derived.len() - 1], declarator.at)?;
                if ty.is_array() {
                    return this.invalid(declarator.at, "a function cannot return an array");
                }
                let unset = this.zero(&ty, declarator.at)?.parts;
                let result: Vec<Variable> =
                    unset.into_iter().map(|part| this.new_variable(function.name, part)).collect();
                let returned = this.new_flag("returned");
                let (result_type, exits) = (ty.clone(), Vec::new());
                this.frames.push(Frame {
                    function: function.item,
                    result_type,
                    result: result.clone(),
                    returned,
                    exits,
                    labels: Vec::new(),
                });
                bind_parameters(this)?;
                this.sequence(function.body)?;
                Ok(Typed { ty, parts: result.into_iter().map(|part| this.variables.values[part]).collect() })
            })
        });
        self.frames.truncate(depth);
        self.names.blocks = callers_blocks;
        result
    }
}

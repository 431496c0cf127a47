//! Prints IR as C statements. Each value is defined where it is first needed, and reused while it is in scope.

use crate::expression::{c_type, expression, identifier, literal, wrapping_type};
use loopmill_affine::Poly;
use loopmill_ir::{
    Access, ArrayId, BinOp, Carried, End, If, Kernel, Known, Loop, Op, Require, Rewriter, Stmt, Storage, Value, Values,
};
use std::collections::HashMap;

/// A back end's own way with some statements.
pub(crate) trait Schedule {
    /// Prints some statements at the start of `rest` and says how many; 0 leaves the first to the printer.
    fn print(&mut self, printer: &mut Printer, rest: &[Stmt]) -> usize;

    /// Called when all of `block` is printed.
    fn finish(&mut self, _: &mut Printer, _block: &[Stmt]) {}
}

/// Every statement as written.
pub(crate) struct InOrder;

impl Schedule for InOrder {
    fn print(&mut self, _: &mut Printer, _: &[Stmt]) -> usize {
        0
    }
}

/// For the values that a function of the prelude computes: its name and its arguments.
pub(crate) type Intrinsics<'a> = dyn Fn(&mut Values, Value) -> Option<(&'static str, Vec<Value>)> + 'a;

/// The printed code reports a failed check by `LM_FAULT(number, detail)`, which its prelude must define.
pub(crate) struct Printer<'a> {
    pub kernel: &'a Kernel,
    /// The kernel's values, and those that printing adds.
    pub values: Values,
    pub checks: Vec<Require>,
    pub intrinsics: Option<&'a Intrinsics<'a>>,
    /// Tells the plain loops that the compiler must not unroll.
    pub stays_rolled: Option<fn(&Values, &Loop) -> bool>,
    /// What leaves the code after a failed check, where `LM_FAULT` cannot.
    pub escape: Option<String>,
    /// Signed arithmetic is printed so that it wraps, for a compiler that has no `-fwrapv`.
    pub wraps: bool,
    /// Definitions at file scope that the text needs before it.
    pub helpers: String,
    fixed: &'a Known,
    compile_in: Rewriter,
    text: String,
    scopes: Vec<HashMap<Value, String>>,
    names: usize,
}

/// A function that the printer has left for a while.
pub(crate) struct Unfinished {
    text: String,
    scopes: Vec<HashMap<Value, String>>,
}

impl<'a> Printer<'a> {
    /// The leaves in `fixed` are printed as constants. They must include the sizes of the arrays that it declares.
    pub fn new(kernel: &'a Kernel, fixed: &'a Known) -> Self {
        let mut values = kernel.values.clone();
        let compile_in = Rewriter::with(fixed.iter().map(|(leaf, value)| (leaf, values.constant(value))));
        let (checks, intrinsics, stays_rolled, escape, wraps, helpers, text, names) = Default::default();
        let scopes = vec![HashMap::new()];
        Self {
            kernel,
            values,
            checks,
            intrinsics,
            stays_rolled,
            escape,
            wraps,
            helpers,
            fixed,
            compile_in,
            text,
            scopes,
            names,
        }
    }

    pub fn fixed(&self) -> &'a Known {
        self.fixed
    }

    /// The text so far, which is then forgotten.
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    /// The text that `print` gives here, which is left out of the rest.
    pub fn captured(&mut self, print: impl FnOnce(&mut Self)) -> String {
        let before = self.take_text();
        print(self);
        std::mem::replace(&mut self.text, before)
    }

    /// The text that `print` gives at file scope, where nothing of the current function is bound.
    pub fn apart(&mut self, print: impl FnOnce(&mut Self)) -> String {
        let function = self.leave_function();
        print(self);
        self.return_to(function)
    }

    /// Goes to file scope, where nothing of the current function is bound.
    pub fn leave_function(&mut self) -> Unfinished {
        Unfinished { text: self.take_text(), scopes: std::mem::replace(&mut self.scopes, vec![HashMap::new()]) }
    }

    /// Gives the text that was printed meanwhile.
    pub fn return_to(&mut self, function: Unfinished) -> String {
        self.scopes = function.scopes;
        std::mem::replace(&mut self.text, function.text)
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(std::iter::repeat_n("    ", self.scopes.len() - 1));
        self.text.push_str(line.as_ref());
        self.text.push('\n');
    }

    /// Prints `head {` and begins a scope.
    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.scopes.push(HashMap::new());
    }

    pub fn close(&mut self) {
        self.close_with("");
    }

    /// Ends a scope with `}` and then `tail`.
    pub fn close_with(&mut self, tail: &str) {
        self.scopes.pop();
        self.line(format!("}}{tail}"));
    }

    /// Ends the scope of an `if` and begins that of its `else`.
    pub fn otherwise(&mut self) {
        self.scopes.pop();
        self.open("} else");
    }

    /// An identifier that nothing else has.
    pub fn fresh(&mut self, hint: &str) -> String {
        self.names += 1;
        identifier(hint, &format!("v{}", self.names))
    }

    /// `value` is `text` until the scope ends. The text must be a name, a literal or in brackets.
    pub fn bind(&mut self, value: Value, text: impl Into<String>) {
        let value = self.simplified(value);
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(value, text.into());
        }
    }

    /// Gives `leaf` a new name, which the caller declares.
    pub fn name(&mut self, leaf: Value) -> String {
        let hint = self.values.name(leaf).unwrap_or_default().to_owned();
        let name = self.fresh(&hint);
        self.bind(leaf, name.clone());
        name
    }

    /// Declares a constant that holds `text`, and binds `value` to it.
    pub fn define(&mut self, value: Value, text: &str) -> String {
        let name = self.name(value);
        self.line(format!("const {} {name} = {text};", c_type(self.values.ty(value))));
        name
    }

    /// Declares a variable for `leaf`, which starts as `initial` if given.
    pub fn variable(&mut self, leaf: Value, initial: Option<&str>) -> String {
        let name = self.name(leaf);
        let initial = initial.map_or(String::new(), |initial| format!(" = {initial}"));
        self.line(format!("{} {name}{initial};", c_type(self.values.ty(leaf))));
        name
    }

    /// `value` with the fixed leaves put in.
    pub fn simplified(&mut self, value: Value) -> Value {
        self.compile_in.value(&mut self.values, value)
    }

    fn bound(&self, value: Value) -> Option<&String> {
        self.scopes.iter().rev().find_map(|scope| scope.get(&value))
    }

    /// A name or literal for `value`, after whatever definitions it needs.
    pub fn value(&mut self, value: Value) -> String {
        let value = self.simplified(value);
        if let Some(text) = self.bound(value) {
            return text.clone();
        }
        if let Some(scalar) = self.values.constant_of(value) {
            return literal(scalar);
        }
        if let Some((function, arguments)) = self.intrinsics.and_then(|of| of(&mut self.values, value)) {
            let arguments: Vec<String> = arguments.into_iter().map(|argument| self.value(argument)).collect();
            return self.define(value, &format!("{function}({})", arguments.join(", ")));
        }
        let mut operands: Vec<String> = self.values.op(value).operands().into_iter().map(|a| self.value(a)).collect();
        if let Some(unsigned) = wrapping_type(&self.values, value).filter(|_| self.wraps) {
            operands[0] = format!("({unsigned}){}", operands[0]);
        }
        let text = expression(&self.values, value, &operands);
        // Clang follows both arms of a constant's `?:` into other constants, which takes exponential time in a chain.
        match self.values.op(value) {
            Op::Select(..) | Op::Binary(BinOp::Min | BinOp::Max, ..) => self.variable(value, Some(&text)),
            _ => self.define(value, &text),
        }
    }

    /// Defines now whatever part of `roots` can be, so that a loop or two branches share it.
    pub fn hoist(&mut self, roots: impl IntoIterator<Item = Value>) {
        let roots: Vec<Value> = roots.into_iter().map(|root| self.simplified(root)).collect();
        for value in self.values.cone(roots) {
            let op = self.values.op(value);
            let is_ready =
                |&operand: &Value| self.bound(operand).is_some() || self.values.constant_of(operand).is_some();
            if *op != Op::Leaf && op.operands().iter().all(is_ready) {
                self.value(value);
            }
        }
    }

    /// The name of the pointer to an array's first element.
    pub fn array(&self, array: ArrayId) -> String {
        identifier(&self.kernel[array].name, &format!("a{}", array.0))
    }

    pub fn length(&self, array: ArrayId) -> i64 {
        self.kernel.length(array, self.fixed).expect("every array's size is compiled in")
    }

    /// How many elements from its array's start an access lies.
    pub fn offset(&mut self, access: &Access) -> Poly {
        let extents = [None].into_iter().chain(self.kernel[access.array].view.iter().map(Some));
        let mut offset = Poly::default();
        for (&subscript, extent) in access.subscripts.iter().zip(extents) {
            let mut poly = |value| {
                let value = self.simplified(value);
                Poly::of(&self.values, value)
            };
            offset = offset * extent.map_or(0.into(), |&extent| poly(extent)) + poly(subscript);
        }
        offset
    }

    /// The text of `poly`. Those that differ by a constant share the rest.
    pub fn sum(&mut self, poly: &Poly) -> String {
        let constant = poly.constant_term();
        let rest = (poly.clone() - Poly::constant(constant)).value(&mut self.values);
        match (self.value(rest), constant) {
            (_, _) if self.values.int_of(rest) == Some(0) => constant.to_string(),
            (rest, 0) => rest,
            (rest, ..0) => format!("{rest} - {}", -constant),
            (rest, _) => format!("{rest} + {constant}"),
        }
    }

    /// An access as an lvalue.
    pub fn element(&mut self, access: &Access) -> String {
        let offset = self.offset(access);
        format!("{}[{}]", self.array(access.array), self.sum(&offset))
    }

    /// Defines the constant tables at file scope, with `qualifiers` such as `static const`.
    pub fn tables(&mut self, qualifiers: &str) {
        for array in self.kernel.array_ids() {
            if let Storage::Table(entries) = &self.kernel[array].storage {
                let entries: Vec<String> = entries.iter().map(|&entry| self.constant_expression(entry)).collect();
                let (ty, name) = (c_type(self.kernel[array].element), self.array(array));
                self.line(format!("{qualifiers} {ty} {name}[{}] = {{{}}};", entries.len().max(1), entries.join(", ")));
            }
        }
    }

    fn constant_expression(&self, value: Value) -> String {
        let operands = self.values.op(value).operands().into_iter();
        let operands: Vec<String> = operands.map(|a| format!("({})", self.constant_expression(a))).collect();
        expression(&self.values, value, &operands)
    }

    /// Binds the scalars of `loopmill_kernel` that are not fixed.
    pub fn scalar_arguments(&mut self) {
        for (at, scalar) in self.kernel.scalars.iter().enumerate() {
            if self.fixed.get(scalar.value).is_none() {
                self.define(scalar.value, &format!("*(const {} *)scalars[{at}]", c_type(self.values.ty(scalar.value))));
            }
        }
    }

    pub fn block(&mut self, block: &[Stmt], schedule: &mut dyn Schedule) {
        let mut rest = block;
        while let Some(stmt) = rest.first() {
            let taken = schedule.print(self, rest);
            if taken == 0 {
                self.statement(stmt, schedule);
            }
            rest = &rest[taken.max(1)..];
        }
        schedule.finish(self, block);
    }

    /// Prints `stmt` as written; `schedule` is asked about those inside it.
    pub fn statement(&mut self, stmt: &Stmt, schedule: &mut dyn Schedule) {
        match stmt {
            Stmt::Load { result, access } => {
                let element = self.element(access);
                self.define(*result, &element);
            }
            Stmt::Store { access, value } => {
                let (value, element) = (self.value(*value), self.element(access));
                self.line(format!("{element} = {value};"));
            }
            Stmt::Declare(array) => {
                let (ty, name) = (c_type(self.kernel[*array].element), self.array(*array));
                self.line(format!("{ty} {name}[{}];", self.length(*array).max(1)));
            }
            Stmt::Require(require) => {
                let (holds, detail) = (self.value(require.holds), self.value(require.detail));
                let number = require.number_among(&mut self.checks);
                self.line(match &self.escape {
                    None => format!("if (!{holds}) LM_FAULT({number}, {detail});"),
                    Some(escape) => format!("if (!{holds}) {{ LM_FAULT({number}, {detail}); {escape}; }}"),
                });
            }
            Stmt::If(branch) => self.branch(branch, schedule),
            Stmt::Loop(looped) => {
                self.hoist(stmt.all_operands());
                let variables = self.carried_variables(looped);
                self.open_loop(looped);
                self.trip(looped, &variables, schedule);
                self.close();
            }
        }
    }

    fn branch(&mut self, branch: &If, schedule: &mut dyn Schedule) {
        let cond = self.value(branch.cond);
        let results: Vec<String> = branch.merges.iter().map(|merge| self.variable(merge.result, None)).collect();
        self.open(format!("if ({cond})"));
        self.block(&branch.then, schedule);
        self.assign(&results, branch.merges.iter().map(|merge| merge.then));
        if !(branch.otherwise.is_empty() && results.is_empty()) {
            self.otherwise();
            self.block(&branch.otherwise, schedule);
            self.assign(&results, branch.merges.iter().map(|merge| merge.otherwise));
        }
        self.close();
    }

    /// Declares the variables of `looped`, which hold its results afterwards.
    pub fn carried_variables(&mut self, looped: &Loop) -> Vec<String> {
        let initials: Vec<String> = looped.carried.iter().map(|carried| self.value(carried.initial)).collect();
        let declare = |(carried, initial): (&Carried, String)| self.variable(carried.result, Some(&initial));
        looped.carried.iter().zip(initials).map(declare).collect()
    }

    /// The head of `looped`, whose index it binds.
    pub fn loop_head(&mut self, looped: &Loop) -> String {
        let (start, bound) = (self.value(looped.start), looped.bound().map(|bound| self.value(bound)));
        let index = self.name(looped.index);
        let test = bound.map_or(String::new(), |bound| format!(" {index} < {bound}"));
        format!("for (long long {index} = {start};{test}; {index}++)")
    }

    /// Prints the head of `looped` and begins the scope of its body.
    pub fn open_loop(&mut self, looped: &Loop) {
        let head = self.loop_head(looped);
        if self.stays_rolled.is_some_and(|tells| tells(&self.values, looped)) {
            self.line("#pragma unroll 1");
        }
        self.open(head);
    }

    /// Prints one trip of `looped`, whose index is bound, on the carried `variables`.
    pub fn trip(&mut self, looped: &Loop, variables: &[String], schedule: &mut dyn Schedule) {
        for (carried, variable) in looped.carried.iter().zip(variables) {
            self.define(carried.current, variable);
        }
        if let End::While(cond) = looped.end {
            let cond = self.value(cond);
            self.line(format!("if (!{cond}) break;"));
        }
        self.block(&looped.body, schedule);
        self.assign(variables, looped.carried.iter().map(|carried| carried.next));
    }

    pub fn assign(&mut self, variables: &[String], values: impl IntoIterator<Item = Value>) {
        for (variable, value) in variables.iter().zip(values) {
            let value = self.value(value);
            self.line(format!("{variable} = {value};"));
        }
    }
}

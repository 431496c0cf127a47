//! The text form of a kernel, for people to read.
//!
//! A leaf prints as its C name and number (`sum.12`, or `%12` without a name). Other values print as expressions,
//! but for large ones with several users: those get a `let` line before their first use in a block.

use crate::{
    Access, Array, BinOp, Cmp, End, Fault, If, Kernel, Loop, Op, Stmt, Storage, Type, UnOp, Value, Values, walk,
};
use std::collections::{HashMap, HashSet};
use std::fmt;

/// The most nodes in an expression that is repeated rather than named.
const REPEATED_NODES: usize = 12;
/// The most nodes in any one expression.
const LINE_NODES: usize = 80;
const TABLE_ENTRIES_SHOWN: usize = 16;

impl Values {
    /// `value` as one expression.
    pub fn text(&self, value: Value) -> String {
        self.expression(value, &HashSet::new(), false)
    }

    /// The same for the user: without the numbers of leaves, and conversions that keep a value.
    pub fn c_text(&self, value: Value) -> String {
        self.c_expression(value, false)
    }

    fn c_expression(&self, value: Value, parenthesise: bool) -> String {
        match *self.op(value) {
            Op::Leaf => self.name(value).map_or_else(|| self.label(value), str::to_owned),
            Op::Exact(a) => self.c_expression(a, parenthesise),
            _ => self.operation(value, parenthesise, &|a, nested| self.c_expression(a, nested)),
        }
    }

    fn label(&self, value: Value) -> String {
        match self.name(value) {
            Some(name) => format!("{name}.{}", value.number()),
            None => format!("%{}", value.number()),
        }
    }

    /// Operands that are in `named` are not spelled out.
    fn expression(&self, value: Value, named: &HashSet<Value>, parenthesise: bool) -> String {
        let operand =
            |a: Value, nested| if named.contains(&a) { self.label(a) } else { self.expression(a, named, nested) };
        self.operation(value, parenthesise, &operand)
    }

    /// `operand` is told whether to put an expression in parentheses.
    fn operation(&self, value: Value, parenthesise: bool, operand: &dyn Fn(Value, bool) -> String) -> String {
        let call = |name: &str, args: &[Value]| {
            format!("{name}({})", args.iter().map(|&a| operand(a, false)).collect::<Vec<_>>().join(", "))
        };
        let enclose = |text: String| if parenthesise { format!("({text})") } else { text };
        let infix = |a, sign: &str, b| enclose(format!("{} {sign} {}", operand(a, true), operand(b, true)));
        let ty = self.ty(value);
        match *self.op(value) {
            Op::Leaf => self.label(value),
            Op::Const(scalar) if ty == Type::Bool => scalar.is_true().to_string(),
            Op::Const(scalar) if ty == Type::F32 => format!("{scalar}f"),
            Op::Const(scalar) => scalar.to_string(),
            Op::LongLiteral(ref token) => token.to_string(),
            Op::Unary(UnOp::Neg, a) => format!("-{}", operand(a, true)),
            Op::Unary(UnOp::Not, a) => format!("{}{}", if ty == Type::Bool { '!' } else { '~' }, operand(a, true)),
            Op::Binary(op @ (BinOp::Min | BinOp::Max), a, b) => call(operator(op), &[a, b]),
            Op::Binary(op, a, b) => infix(a, operator(op), b),
            Op::Compare(cmp, a, b) => infix(a, comparison(cmp), b),
            Op::Select(cond, a, b) => {
                enclose(format!("{} ? {} : {}", operand(cond, true), operand(a, true), operand(b, true)))
            }
            Op::Cast(a) => call(&format!("to_{ty}"), &[a]),
            Op::Exact(a) => call(ty.name(), &[a]),
            Op::Within(a, extent) => call("within", &[a, extent]),
            Op::Call(math, ref args) => call(math.name(), args),
        }
    }
}

fn operator(op: BinOp) -> &'static str {
    match op {
        BinOp::Add => "+",
        BinOp::Sub => "-",
        BinOp::Mul => "*",
        BinOp::Div => "/",
        BinOp::Rem => "%",
        BinOp::And => "&",
        BinOp::Or => "|",
        BinOp::Xor => "^",
        BinOp::Shl => "<<",
        BinOp::Shr => ">>",
        BinOp::Min => "min",
        BinOp::Max => "max",
    }
}

fn comparison(cmp: Cmp) -> &'static str {
    match cmp {
        Cmp::Lt => "<",
        Cmp::Le => "<=",
        Cmp::Eq => "==",
        Cmp::Ne => "!=",
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = values_to_name(self);
        let mut printer = Printer { kernel: self, out, named, in_scope: HashSet::new(), depth: 0 };
        let scalars: Vec<String> = self.scalars.iter().map(|scalar| printer.typed(scalar.value)).collect();
        printer.line(format!("kernel {}({})", self.name, scalars.join(", ")))?;
        self.arrays.iter().enumerate().try_for_each(|(number, array)| printer.array(number, array))?;
        printer.line("{")?;
        printer.nested(|printer| printer.block(&self.body))?;
        printer.line("}")
    }
}

fn values_to_name(kernel: &Kernel) -> HashSet<Value> {
    let mut roots = Vec::new();
    walk(&kernel.body, &mut |stmt| roots.extend(stmt.operands()));
    let cone = kernel.values.cone(roots.iter().copied());
    let mut users: HashMap<Value, usize> = HashMap::new();
    for used in cone.iter().flat_map(|&value| kernel.values.op(value).operands()).chain(roots) {
        *users.entry(used).or_default() += 1;
    }
    let (mut named, mut nodes) = (HashSet::new(), HashMap::new());
    for value in cone {
        let mut size = 1 + kernel.values.op(value).operands().iter().map(|operand| nodes[operand]).sum::<usize>();
        if size > if users[&value] > 1 { REPEATED_NODES } else { LINE_NODES } {
            named.insert(value);
            size = 1;
        }
        nodes.insert(value, size);
    }
    named
}

struct Printer<'a, 'f> {
    kernel: &'a Kernel,
    out: &'a mut fmt::Formatter<'f>,
    named: HashSet<Value>,
    /// Those of `named` whose `let` is in this block or one around it.
    in_scope: HashSet<Value>,
    depth: usize,
}

impl Printer<'_, '_> {
    fn line(&mut self, text: impl fmt::Display) -> fmt::Result {
        writeln!(self.out, "{:indent$}{text}", "", indent = 2 * self.depth)
    }

    fn nested(&mut self, print: impl FnOnce(&mut Self) -> fmt::Result) -> fmt::Result {
        let outer = self.in_scope.clone();
        self.depth += 1;
        print(self)?;
        self.depth -= 1;
        self.in_scope = outer;
        Ok(())
    }

    fn label(&self, leaf: Value) -> String {
        self.kernel.values.label(leaf)
    }

    fn typed(&self, leaf: Value) -> String {
        format!("{}: {}", self.label(leaf), self.kernel.values.ty(leaf))
    }

    /// The text of `root`, after printing the `let`s that it needs.
    fn value(&mut self, root: Value) -> Result<String, fmt::Error> {
        let values = &self.kernel.values;
        for value in values.cone([root]) {
            if self.named.contains(&value) && self.in_scope.insert(value) {
                self.line(format!("let {} = {}", self.typed(value), values.expression(value, &self.named, false)))?;
            }
        }
        Ok(if self.named.contains(&root) { self.label(root) } else { values.expression(root, &self.named, false) })
    }

    fn array(&mut self, number: usize, array: &Array) -> fmt::Result {
        let list = |items: &[Value]| items.iter().map(|&item| self.kernel.values.text(item)).collect::<Vec<_>>();
        let storage = match &array.storage {
            Storage::Argument => "argument".to_owned(),
            Storage::Local => "local".to_owned(),
            Storage::Table(entries) => {
                let shown = &entries[..entries.len().min(TABLE_ENTRIES_SHOWN)];
                format!(
                    "table {{{}{}}}",
                    list(shown).join(", "),
                    if shown.len() < entries.len() { ", ..." } else { "" }
                )
            }
        };
        let open = if array.open { " open" } else { "" };
        let view =
            if array.view.is_empty() { String::new() } else { format!(" view [_, {}]", list(&array.view).join(", ")) };
        let shape = list(&array.shape).join(", ");
        self.line(format!("  #{number} {}: {}[{shape}]{open}{view} {storage}", array.name, array.element))
    }

    fn access(&mut self, access: &Access) -> Result<String, fmt::Error> {
        let array = match access.chosen_by {
            Some(number) => format!("#({})", self.value(number)?),
            None => self.kernel[access.array].name.clone(),
        };
        let subscripts = access.subscripts.iter().map(|&subscript| self.value(subscript));
        Ok(format!("{array}[{}]", subscripts.collect::<Result<Vec<_>, _>>()?.join(", ")))
    }

    fn block(&mut self, block: &[Stmt]) -> fmt::Result {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> fmt::Result {
        let text = match stmt {
            Stmt::Load { result, access } => format!("{} = {}", self.label(*result), self.access(access)?),
            Stmt::Store { access, value } => format!("{} = {}", self.access(access)?, self.value(*value)?),
            Stmt::Declare(array) => format!("declare {}", self.kernel[*array].name),
            Stmt::Require(require) => {
                let fault = match require.fault {
                    Fault::Unsuited => "unsuited sizes".to_owned(),
                    Fault::Barrier => "a barrier for some".to_owned(),
                    Fault::Launch => "an invalid launch".to_owned(),
                    Fault::DivisionByZero => "division by zero".to_owned(),
                    Fault::OutOfBounds { array, axis: None } => format!("outside {}", self.kernel[array].name),
                    Fault::OutOfBounds { array, axis: Some(axis) } => {
                        format!("outside axis {axis} of {}", self.kernel[array].name)
                    }
                };
                format!("require {} else {fault}", self.value(require.holds)?)
            }
            Stmt::If(branch) => return self.branch(branch),
            Stmt::Loop(looped) => return self.looped(looped),
        };
        self.line(text)
    }

    /// Prints `keyword leaf = value`.
    fn binding(&mut self, keyword: &str, leaf: Value, value: Value) -> fmt::Result {
        let value = self.value(value)?;
        self.line(format!("{keyword} {} = {value}", self.label(leaf)))
    }

    fn branch(&mut self, branch: &If) -> fmt::Result {
        let cond = self.value(branch.cond)?;
        self.line(format!("if {cond} {{"))?;
        self.nested(|printer| {
            printer.block(&branch.then)?;
            branch.merges.iter().try_for_each(|merge| printer.binding("yield", merge.result, merge.then))
        })?;
        if !branch.otherwise.is_empty() || !branch.merges.is_empty() {
            self.line("} else {")?;
            self.nested(|printer| {
                printer.block(&branch.otherwise)?;
                branch.merges.iter().try_for_each(|merge| printer.binding("yield", merge.result, merge.otherwise))
            })?;
        }
        self.line("}")
    }

    fn looped(&mut self, looped: &Loop) -> fmt::Result {
        let start = self.value(looped.start)?;
        let bound = looped.bound().map(|bound| self.value(bound)).transpose()?.unwrap_or_default();
        let mut header = format!("for {} in {start}..{bound}", self.label(looped.index));
        for carried in &looped.carried {
            header += &format!(", {} = {}", self.typed(carried.current), self.value(carried.initial)?);
        }
        self.line(format!("{header} {{"))?;
        self.nested(|printer| {
            if let End::While(cond) = looped.end {
                let cond = printer.value(cond)?;
                printer.line(format!("while {cond}"))?;
            }
            printer.block(&looped.body)?;
            looped.carried.iter().try_for_each(|carried| printer.binding("next", carried.current, carried.next))
        })?;
        let results: Vec<String> = looped.carried.iter().map(|carried| self.label(carried.result)).collect();
        self.line(if results.is_empty() { "}".to_owned() } else { format!("}} -> {}", results.join(", ")) })
    }
}

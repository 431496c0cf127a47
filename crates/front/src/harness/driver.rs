//! Writes `loopmill_reference`, which packs the arguments, times the call and unpacks the results.
//!
//! It includes no header, and its own names all begin with `loopmill_`, so that nothing of the user's can clash.

use super::{Binding, Buffer, Interface, Link, Rows, Spelling, Step};
use crate::lower::Lowered;
use loopmill_ir::{ArrayId, Kernel, Type};

pub const SUPPORT: &str = include_str!("support.c");

/// What differs between the two harnesses.
pub struct Dialect<'a> {
    /// The name, in the harness, of a function or a global of the user's.
    pub symbol: &'a dyn Fn(&str) -> String,
    /// The same for a tag, a typedef or a member.
    pub name: &'a dyn Fn(&str) -> String,
    /// The type that the user's code has for one of the kernel's.
    pub inner_type: &'a dyn Fn(Type) -> Type,
    /// The nanoseconds of the call that do not count, as a C expression.
    pub uncounted: &'a str,
}

impl Dialect<'_> {
    pub fn type_name(&self, spelling: &Spelling) -> String {
        match spelling {
            Spelling::Number(ty) => c_type((self.inner_type)(*ty)).to_owned(),
            Spelling::Pointer => "void *".to_owned(),
            Spelling::Tag(tag) => format!("struct {}", (self.name)(tag)),
            Spelling::Typedef { name, indirections } => {
                format!("__typeof__({}*({} *)0)", "*".repeat(*indirections), (self.name)(name))
            }
        }
    }
}

pub fn driver(Lowered { kernel, interface, .. }: &Lowered, dialect: &Dialect) -> String {
    let arguments = kernel.argument_arrays();
    let mut writer =
        Writer { kernel, dialect, arguments, interface, before: Vec::new(), after: Vec::new(), buffers: 0 };
    let mut definitions = String::new();
    for global in &interface.globals {
        let name = (dialect.symbol)(&global.name);
        if global.lacks_definition {
            definitions += &format!("__typeof__({name}) {name};\n");
        }
        writer.bind(&name, &global.extents, &global.bindings);
    }
    let mut passed = Vec::new();
    for (position, parameter) in interface.parameters.iter().enumerate() {
        // Behind a pointer, a `const` type can still be filled in.
        let (ty, name) = (dialect.type_name(&parameter.ty), format!("loopmill_parameter{position}"));
        writer.allocate(&ty, &name, "1");
        writer.bind(&format!("(*{name})"), &[], &parameter.bindings);
        writer.after.push(format!("__builtin_free((void *){name});"));
        passed.push(if parameter.is_by_address { format!("(void *){name}") } else { format!("*{name}") });
    }
    let mut call = format!("loopmill_entry({})", passed.join(", "));
    if !interface.result.is_empty() {
        call = format!("__typeof__({call}) loopmill_result = {call}");
    }
    for Binding { path, link } in &interface.result {
        if let Link::Array(id) = link {
            writer.copy_out(&writer.leaf("loopmill_result", path), *id);
        }
    }
    let (entry, uncounted) = ((dialect.symbol)(&interface.entry), dialect.uncounted);
    let [before, after] = [writer.before, writer.after].map(|lines| lines.join("\n    "));
    // Called through a volatile pointer, the function is neither inlined nor moved past the clock.
    format!(
        "{definitions}{SUPPORT}
double loopmill_reference(void *const *loopmill_scalars, void *const *loopmill_arrays,
                          const long long *loopmill_lengths)
{{
    __typeof__({entry}) *volatile loopmill_entry = {entry};
    long long loopmill_at;
    {before}
    long long loopmill_start = loopmill_nanoseconds();
    {call};
    long long loopmill_end = loopmill_nanoseconds() - {uncounted};
    {after}
    return 1e-9 * (double)(loopmill_end - loopmill_start);
}}
"
    )
}

pub fn c_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "_Bool",
        Type::I8 => "signed char",
        Type::U8 => "unsigned char",
        Type::I16 => "short",
        Type::U16 => "unsigned short",
        Type::I32 => "int",
        Type::U32 => "unsigned",
        Type::I64 => "long",
        Type::U64 => "unsigned long",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::LongDouble => "long double",
    }
}

/// A statement that sets `leaf`, which may be a `const` member or an enum, to `value` of type `ty`.
fn set(leaf: &str, ty: &str, value: &str) -> String {
    let copy = format!("__builtin_memcpy((void *)&{leaf}, &loopmill_value, sizeof loopmill_value)");
    format!("{{ {ty} loopmill_value = {value}; {copy}; }}")
}

fn element_count(path: &[Step]) -> i64 {
    path.iter().filter_map(Step::extent).fold(1, i64::saturating_mul).max(1)
}

struct Writer<'a> {
    kernel: &'a Kernel,
    dialect: &'a Dialect<'a>,
    arguments: Vec<ArrayId>,
    interface: &'a Interface,
    /// The statements before the call, and after it.
    before: Vec<String>,
    after: Vec<String>,
    buffers: usize,
}

impl Writer<'_> {
    fn inner_type(&self, ty: Type) -> Type {
        (self.dialect.inner_type)(ty)
    }

    /// The type and the value of the scalar at `position`.
    fn scalar(&self, position: usize) -> (Type, String) {
        let ty = self.kernel.values.ty(self.kernel.scalars[position].value);
        (ty, format!("*({} *)loopmill_scalars[{position}]", c_type(ty)))
    }

    fn position(&self, id: ArrayId) -> usize {
        self.arguments.partition_point(|&other| other < id)
    }

    /// The element of `object` that element `loopmill_at` of the leaf's array stands for.
    fn leaf(&self, object: &str, path: &[Step]) -> String {
        let steps = path.iter().enumerate().map(|(depth, step)| match step {
            Step::Member(name) => format!(".{}", (self.dialect.name)(name)),
            Step::Index(extent) => {
                format!("[loopmill_at / {} % {}]", element_count(&path[depth + 1..]), extent.max(&1))
            }
        });
        format!("{object}{}", steps.collect::<String>())
    }

    /// The head of a loop over an array, and the caller's element in it.
    fn each_element(&self, id: ArrayId) -> (String, String) {
        let (k, ty) = (self.position(id), c_type(self.kernel[id].element));
        let head = format!("for (loopmill_at = 0; loopmill_at < loopmill_lengths[{k}]; loopmill_at++)");
        (head, format!("(({ty} *)loopmill_arrays[{k}])[loopmill_at]"))
    }

    fn copy_out(&mut self, leaf: &str, id: ArrayId) {
        let (head, element) = self.each_element(id);
        let unless_padding = if self.interface.padded.contains(&id) { "if (loopmill_at % 4 != 3) " } else { "" };
        self.after.push(format!("{head} {unless_padding}{element} = {leaf};"));
    }

    fn copy_both_ways(&mut self, leaf: &str, id: ArrayId) {
        let (head, element) = self.each_element(id);
        self.before.push(format!("{head} {}", set(leaf, c_type(self.inner_type(self.kernel[id].element)), &element)));
        if self.interface.written.contains(&id) {
            self.copy_out(leaf, id);
        }
    }

    fn allocate(&mut self, ty: &str, name: &str, count: &str) {
        self.before.push(format!("{ty} *{name} = loopmill_allocate({count}, sizeof *{name}, __alignof__(*{name}));"));
    }

    fn bind(&mut self, object: &str, extents: &[i64], bindings: &[Binding]) {
        for Binding { path, link } in bindings {
            let path: Vec<Step> =
                extents.iter().map(|&extent| Step::Index(extent)).chain(path.iter().cloned()).collect();
            let leaf = self.leaf(object, &path);
            match link {
                Link::Array(id) => self.copy_both_ways(&leaf, *id),
                Link::Scalar(k) => {
                    let (ty, value) = self.scalar(*k);
                    self.before.push(set(&leaf, c_type(self.inner_type(ty)), &value));
                }
                Link::Buffer(buffer) => {
                    let (pointer, _) = self.buffer(buffer);
                    self.before.push(set(&leaf, "void *", &pointer));
                }
                Link::Rows(rows) => {
                    let (row, _) = self.rows(rows);
                    self.point_at_rows(&leaf, &element_count(&path).to_string(), &row);
                }
            }
        }
    }

    /// The address of row `loopmill_at`, and the number of rows.
    fn rows(&mut self, Rows { length, each, factors, buffer, .. }: &Rows) -> (String, String) {
        let scalars: String =
            [length].into_iter().chain(factors).map(|&k| format!(" * {}", self.scalar(k).1)).collect();
        let (length, ty) = (format!("({each}L{scalars})"), self.dialect.type_name(&buffer.element));
        let (pointer, count) = self.buffer(buffer);
        let count = format!("(({count} + {length} - 1) / ({length} ? {length} : 1))");
        (format!("(void *)(({ty} *){pointer} + loopmill_at * {length})"), count)
    }

    fn point_at_rows(&mut self, leaf: &str, count: &str, row: &str) {
        self.before
            .push(format!("for (loopmill_at = 0; loopmill_at < {count}; loopmill_at++) {}", set(leaf, "void *", row)));
    }

    /// A pointer to the buffer as the user's code expects it, and its elements. It is the caller's own array where that
    /// will do.
    fn buffer(&mut self, Buffer { element, members, rows }: &Buffer) -> (String, String) {
        if let (&Spelling::Number(ty), [(_, id)]) = (element, &members[..])
            && self.inner_type(ty) == ty
            && !self.interface.padded.contains(id)
        {
            let k = self.position(*id);
            return (format!("loopmill_arrays[{k}]"), format!("loopmill_lengths[{k}]"));
        }
        let rows: Vec<_> = rows.iter().map(|own| (&own.path, self.rows(own))).collect();
        self.buffers += 1;
        let (name, count) = (format!("loopmill_buffer{}", self.buffers), format!("loopmill_count{}", self.buffers));
        // The members of an open array of structs may have been given different lengths.
        self.before.push(format!("long long {count} = 1;"));
        let lengths = members.iter().map(|(path, id)| (path, format!("loopmill_lengths[{}]", self.position(*id))));
        for (path, length) in lengths.chain(rows.iter().map(|(path, own)| (*path, own.1.clone()))).collect::<Vec<_>>() {
            let needed = format!("({length} + {}) / {}", element_count(path) - 1, element_count(path));
            self.before.push(format!("if ({count} < {needed}) {count} = {needed};"));
        }
        self.allocate(&self.dialect.type_name(element), &name, &count);
        for (path, id) in members {
            self.copy_both_ways(&self.leaf(&format!("{name}[loopmill_at / {}]", element_count(path)), path), *id);
        }
        for (path, (row, _)) in rows {
            let leaf = self.leaf(&format!("{name}[loopmill_at / {}]", element_count(path)), path);
            self.point_at_rows(&leaf, &format!("{count} * {}", element_count(path)), &row);
        }
        self.after.push(format!("__builtin_free((void *){name});"));
        (format!("(void *){name}"), count)
    }
}

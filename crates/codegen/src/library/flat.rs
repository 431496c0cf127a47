//! The entry of a library for a kernel whose own signature cannot be kept: its scalars and arrays, one by one.

use crate::expression::{c_type, identifier};
use loopmill_ir::Kernel;

/// The prototype; the function; and, to follow that, a harness that calls it.
pub struct Entry {
    pub header: String,
    pub source: String,
    pub caller: String,
}

/// A kernel's scalars and arrays as parameters, in the order of its source.
pub(super) struct Flat {
    pub declared: Vec<String>,
    /// What a harness passes for each.
    passed: Vec<String>,
    /// The statements that gather them in `scalars` and `places`.
    pub tables: String,
}

impl Flat {
    pub fn of(kernel: &Kernel) -> Self {
        let (mut parameters, mut scalars, mut places) = (Vec::new(), String::new(), String::new());
        for (at, scalar) in kernel.scalars.iter().enumerate() {
            let (ty, own) = (c_type(kernel.values.ty(scalar.value)), identifier(&scalar.name, &format!("s{at}")));
            scalars += &format!("&{own}, ");
            parameters.push((scalar.span, format!("{ty} {own}"), format!("*({ty} *)scalars[{at}]")));
        }
        let written = Kernel::written_by(&kernel.body);
        for (at, id) in kernel.argument_arrays().into_iter().enumerate() {
            let (ty, own) = (c_type(kernel[id].element), identifier(&kernel[id].name, &format!("a{at}")));
            places +=
                &format!("        {{{own}, (void *){own}, {at}, 1, &(struct loopmill_axis){{0, sizeof *{own}}}}},\n");
            let qualifier = if written.contains(&id) { "" } else { "const " };
            parameters.push((kernel[id].span, format!("{qualifier}{ty} *{own}"), format!("arrays[{at}]")));
        }
        parameters.sort_by_key(|(span, ..)| (span.file, span.line, span.column));
        let (declared, passed) = parameters.into_iter().map(|own| (own.1, own.2)).unzip();
        let tables = format!(
            "    void *const scalars[] = {{{scalars}0}};
    const struct loopmill_place places[] = {{\n{places}        {{0}}\n    }};\n"
        );
        Self { declared, passed, tables }
    }
}

pub fn flat_entry(name: &str, kernel: &Kernel) -> Entry {
    let Flat { declared, passed, tables } = Flat::of(kernel);
    let signature =
        format!("void {name}({})", if declared.is_empty() { "void".to_owned() } else { declared.join(", ") });
    Entry {
        header: format!("{signature};\n"),
        source: format!(
            "#include <stdbool.h>\n\n{signature}\n{{\n{tables}    loopmill_call(scalars, places, 0);\n}}\n"
        ),
        caller: format!(
            "double loopmill_reference(void *const *scalars, void *const *arrays, const long long *lengths)\n{{
    {name}({});
    return 0;\n}}\n",
            passed.join(", ")
        ),
    }
}

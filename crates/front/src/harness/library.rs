//! The user's function as the entry of a library, which hands its arguments to a card.
//!
//! The source has the user's own code too, for arrays that overlap. `call.h` of the code generator declares what it calls.

use super::driver::{Dialect, driver};
use super::layout::layout;
use super::state::is_shared_static;
use super::{Binding, Buffer, Global, Link, Step};
use crate::Library;
use crate::lower::{Lowered, ONE_THREAD};
use crate::outline::{Function, ItemId, Outline};
use crate::source::At;
use crate::syntax::{BaseType, StorageClass};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) const AS_WRITTEN: Dialect =
    Dialect { symbol: &str::to_owned, name: &str::to_owned, inner_type: &|ty| ty, uncounted: "0" };

/// Names that C allows for a parameter.
#[rustfmt::skip]
const ONLY_KEYWORDS_IN_CPP: [&str; 32] = [
    "and", "bitand", "bitor", "catch", "class", "compl", "concept", "delete", "explicit", "export", "friend", "mutable",
    "namespace", "new", "noexcept", "not", "operator", "or", "private", "protected", "public", "requires", "template",
    "this", "throw", "try", "typeid", "typename", "using", "virtual", "xor", "decltype",
];

/// `None` where the tokens do not tell the signature: a parameter has no name or is declared in the old style, or an
/// attribute lays out a struct. Also where the library could not do the same: the C takes rows of pointers, sets a
/// pointer of its caller's, or shares a `static` variable with a function that stays behind.
pub fn library(outline: &Outline, entry: Function, lowered: &Lowered) -> Option<Library> {
    let mut inputs = lowered.interface.globals.iter().filter(|global| !global.bindings.is_empty());
    if !lowered.kernel.row_lengths.is_empty() || inputs.any(|global| is_shared_static(outline, lowered, &global.name)) {
        return None;
    }
    let names = entry.parameters.list.iter().map(|own| own.declarator.name.as_deref());
    let parameters: Vec<&str> = names.collect::<Option<_>>()?;
    let excerpts = Excerpts { outline, lowered };
    let head = excerpts.head(entry.item)?;
    // A host of OpenCL kernels cannot run by itself.
    let has_original = lowered.interface.launched.is_empty();
    let globals = lowered.interface.globals.iter().flat_map(|global| outline.declarations_of(&global.name));
    let functions = lowered.widening.functions.iter().filter(|_| has_original);
    let items = excerpts.reached(functions.chain(globals).copied().chain(excerpts.named_in(head.clone())), |_| true);
    let is_laid_out = |&item: &ItemId| {
        let own = &outline.items[item];
        own.definition.is_none() && !excerpts.is_systems(item) && outline.source.changes_layout(&own.tokens)
    };
    if lowered.interface.moves_pointers
        || items.iter().any(is_laid_out)
        || head.clone().any(|at| outline.source.text(at) == ";")
    {
        return None;
    }
    let signature = layout(excerpts.without_linkage(head.clone()));
    let originals: Vec<String> = items.into_iter().filter_map(|item| excerpts.item(item, entry.item)).collect();
    let body = body(lowered, &parameters, has_original.then(|| excerpts.changed_constants()));
    let alone = ONE_THREAD.iter().filter(|_| lowered.interface.calls_openmp);
    let openmp: String =
        alone.map(|(name, _, answer)| format!("#define {name}(...) ((void)(0, ##__VA_ARGS__), {answer})\n")).collect();
    let globals = || lowered.interface.globals.iter();
    // The program may define them too.
    let weak = globals().filter(|own| !(own.is_const || own.is_static || own.lacks_definition));
    let weak: String = weak.map(|own| format!("#pragma weak {}\n", own.name)).collect();
    Some(Library {
        header: excerpts.header(head, &parameters),
        source: format!("{openmp}{weak}{}\n\n{signature}\n{{\n{body}}}\n", originals.join("\n")),
        caller: driver(lowered, &AS_WRITTEN),
        has_original,
    })
}

struct Excerpts<'a> {
    outline: &'a Outline<'a>,
    lowered: &'a Lowered,
}

impl Excerpts<'_> {
    fn text(&self, at: At) -> &str {
        self.outline.source.text(at)
    }

    fn is_systems(&self, item: ItemId) -> bool {
        self.outline.source.tokens[self.outline.items[item].tokens.start].is_from_system_header()
            && self.outline.source.tokens[self.outline.items[item].tokens.end - 1].is_from_system_header()
    }

    /// A definition up to its body.
    fn head(&self, item: ItemId) -> Option<Range<At>> {
        let own = &self.outline.items[item];
        Some(own.tokens.start..own.definition.as_ref()?.body.start)
    }

    fn without_linkage(&self, tokens: Range<At>) -> Vec<String> {
        let is_kept = |&at: &At| match self.text(at) {
            "static" => self.text(at.wrapping_sub(1)) == "[",
            text => !matches!(text, "extern" | "inline" | "register"),
        };
        tokens.filter(is_kept).map(|at| self.text(at).to_owned()).collect()
    }

    /// Without the statements that never run, which may call anything.
    fn live(&self, tokens: Range<At>) -> Vec<(At, &str)> {
        let (mut live, mut at) = (Vec::new(), tokens.start);
        while at < tokens.end {
            let end = self.lowered.widening.end_of_unreachable(at);
            live.push((at, if end.is_some() { ";" } else { self.text(at) }));
            at = end.unwrap_or(at + 1);
        }
        live
    }

    /// The declarations, but not definitions, of the names and tags among `tokens`.
    fn named_in(&self, tokens: Range<At>) -> Vec<ItemId> {
        let name = |(at, text): (At, &str)| match self.text(at.wrapping_sub(1)) {
            keyword @ ("struct" | "enum") => Some(format!("{keyword} {text}")),
            "." | "->" => None,
            _ => Some(text.to_owned()),
        };
        let names = self.live(tokens).into_iter().filter_map(name);
        let items = names.flat_map(|name| self.outline.declarations_of(&name).iter().copied());
        items
            .filter(|&id| self.outline.items[id].definition.is_none() && self.outline.items[id].declaration.is_ok())
            .collect()
    }

    fn reached(&self, roots: impl IntoIterator<Item = ItemId>, follows: impl Fn(ItemId) -> bool) -> BTreeSet<ItemId> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(item) = pending.pop() {
            if follows(item) && reached.insert(item) {
                pending.extend(self.named_in(self.outline.items[item].tokens.clone()));
            }
        }
        reached
    }

    /// Functions become `static`, and the entry gets another name.
    fn item(&self, item: ItemId, entry: ItemId) -> Option<String> {
        let own = &self.outline.items[item];
        let Some(definition) = &own.definition else {
            let declarators = &own.declaration.as_ref().ok()?.declarators;
            let is_typedef = own.declaration.as_ref().ok()?.specifiers.class == StorageClass::Typedef;
            let Some((function, _)) = declarators.iter().find(|own| !is_typedef && own.0.parameters().is_some()) else {
                return Some(layout(own.tokens.clone().map(|at| self.text(at))));
            };
            let defines = |id: &ItemId| *id != entry && self.lowered.widening.functions.contains(id);
            let is_helper = self.outline.declarations_of(function.name.as_ref()?).iter().any(defines);
            return is_helper.then(|| format!("static {}", layout(self.without_linkage(own.tokens.clone()))));
        };
        let mut head = self.without_linkage(own.tokens.start..definition.name_at);
        head.push(if item == entry { "loopmill_original".to_owned() } else { definition.name.to_string() });
        head.extend(self.without_linkage(definition.name_at + 1..definition.body.start));
        let builtin = |at| self.lowered.widening.plain_calls.get(&at).or(self.lowered.widening.calls.get(&at));
        let spelled = |(at, text): (At, &str)| builtin(at).filter(|_| text != ";").map_or(text, |own| own).to_owned();
        let body = self.live(definition.body.clone()).into_iter().map(spelled);
        Some(format!("\nstatic {}\n{}", layout(head), layout(body)))
    }

    /// For each global that the kernel takes for a constant: whether the program has changed it.
    fn changed_constants(&self) -> Vec<String> {
        let test = |global: &Global| {
            let (mut depth, mut initialiser, name) = (0, Vec::new(), &global.name);
            for text in (global.taken_as_constant.filter(|_| !global.is_static)?..).map(|at| self.text(at)) {
                depth += i32::from(matches!(text, "(" | "[" | "{")) - i32::from(matches!(text, ")" | "]" | "}"));
                match text {
                    "," | ";" if depth <= 0 => break,
                    "=" if initialiser.is_empty() => (depth, initialiser) = (0, vec![text]),
                    _ if !initialiser.is_empty() => initialiser.push(text),
                    _ => {}
                }
            }
            let first = format!("static const __typeof__({name}) loopmill_first {};", layout(initialiser));
            Some(format!("({{ {first} __builtin_memcmp((void *)&{name}, (void *)&loopmill_first, sizeof {name}); }})"))
        };
        self.lowered.interface.globals.iter().filter_map(test).collect()
    }

    /// The prototype, after the types that it needs.
    fn header(&self, head: Range<At>, parameters: &[&str]) -> String {
        let declaration = |item: ItemId| self.outline.items[item].declaration.as_ref().ok();
        let type_tokens = |item: ItemId| {
            let own = declaration(item)?;
            match &own.specifiers.base {
                _ if own.specifiers.class == StorageClass::Typedef => {
                    Some(self.outline.items[item].tokens.start..self.outline.items[item].tokens.end - 1)
                }
                BaseType::Struct(tagged) if tagged.body.is_some() => Some(tagged.tokens.clone()),
                BaseType::Enum(tagged) if tagged.body.is_some() => Some(tagged.tokens.clone()),
                _ => None,
            }
        };
        let is_standard = |item: ItemId| {
            let name = declaration(item).and_then(|own| own.declarators.first()?.0.name.as_deref()).unwrap_or_default();
            let is_integer = name.trim_start_matches('u').starts_with("int") && name.ends_with("_t");
            self.is_systems(item) && (is_integer || matches!(name, "size_t" | "ptrdiff_t"))
        };
        let types = self.reached(self.named_in(head.clone()), |item| type_tokens(item).is_some() && !is_standard(item));
        let mut text = String::new();
        for tokens in types.into_iter().filter_map(type_tokens) {
            text += &format!("{};\n", layout(tokens.map(|at| self.text(at))));
        }
        if !text.is_empty() {
            text = format!(
                "/* Define this if your own header has the types. */\n#ifndef LOOPMILL_HAS_TYPES\n{text}#endif\n"
            );
        }
        let is_variable = |&at: &At| {
            let is_global = self.named_in(at..at + 1).into_iter().any(|item| type_tokens(item).is_none());
            is_global && !parameters.contains(&self.text(at)) && self.text(at + 1) != "("
        };
        let written = self.without_linkage(head.clone());
        let (flat, written) = (layout(with_flat_arrays(&written)), layout(written));
        match (flat == written, head.clone().any(|at| is_variable(&at))) {
            (true, _) => format!("{text}{written};\n"),
            (_, true) => format!("{text}{flat};\n"),
            _ => format!("{text}#ifdef __cplusplus\n{flat};\n#else\n{written};\n#endif\n"),
        }
    }
}

/// A signature that C++ reads too: each array is a pointer to its first element.
fn with_flat_arrays(signature: &[String]) -> Vec<String> {
    let (mut flat, mut depth, mut previous): (Vec<String>, _, _) = (Vec::new(), 0, "");
    for token in signature {
        match token.as_str() {
            "[" if depth == 0 && !matches!(previous, "]" | ")") => {
                flat.insert(flat.len().saturating_sub(1), "*".to_owned());
                depth = 1;
            }
            "[" => depth += 1,
            "]" => depth -= 1,
            "restrict" => {}
            "_Bool" if depth == 0 => flat.push("bool".to_owned()),
            word if depth == 0 && ONLY_KEYWORDS_IN_CPP.contains(&word) => flat.push(format!("{word}_")),
            _ if depth == 0 => flat.push(token.clone()),
            _ => {}
        }
        previous = token;
    }
    flat
}

/// Tells where each of the kernel's scalars and arrays lies, and calls the card. If there is the original, it runs
/// where one of the `obstacles` holds, or the card declines.
fn body(Lowered { kernel, interface, .. }: &Lowered, parameters: &[&str], obstacles: Option<Vec<String>>) -> String {
    let (mut places, has_original) = (Places::default(), obstacles.is_some());
    let obstacles: String = obstacles.iter().flatten().map(|test| format!("{test} ||\n        ")).collect();
    for global in &interface.globals {
        places.bind(&global.name, &global.extents, &global.bindings);
    }
    for (parameter, name) in interface.parameters.iter().zip(parameters) {
        let object = if parameter.is_by_address { format!("(*{name})") } else { (*name).to_owned() };
        places.bind(&object, &[], &parameter.bindings);
    }
    places.bind("loopmill_result", &[], &interface.result);
    // By their own addresses, since one may lie in an array that the card has.
    let scalars: String = places.scalars.values().map(|leaf| format!("(void *)&{leaf}, ")).collect();
    let arrays: String = places.arrays.values().map(|place| format!("        {place},\n")).collect();
    let original =
        format!("{}({})", if has_original { "loopmill_original" } else { &kernel.name }, parameters.join(", "));
    let has_result = !interface.result.is_empty();
    let call = format!("loopmill_call(loopmill_scalars, loopmill_places, {})", u8::from(has_original));
    let lines = [
        has_result.then(|| format!("__typeof__({original}) loopmill_result = {{0}};")),
        Some(format!("void *const loopmill_scalars[] = {{{scalars}0}};")),
        Some(format!("const struct loopmill_place loopmill_places[] = {{\n{arrays}        {{0}}\n    }};")),
        Some(match has_original {
            true => format!("if ({obstacles}!{call})\n        {}{original};", if has_result { "return " } else { "" }),
            false => format!("{call};"),
        }),
        has_result.then(|| "return loopmill_result;".to_owned()),
    ];
    lines.into_iter().flatten().map(|line| format!("    {line}\n")).collect()
}

#[derive(Default)]
struct Places {
    /// By their positions in the kernel: the C's own lvalue, and a `loopmill_place`.
    scalars: BTreeMap<usize, String>,
    arrays: BTreeMap<loopmill_ir::ArrayId, String>,
    owners: usize,
}

impl Places {
    fn bind(&mut self, object: &str, extents: &[i64], bindings: &[Binding]) {
        self.owners += 1;
        let owner = self.owners;
        for Binding { path, link } in bindings {
            let (leaf, axes) = descend(object, extents.iter().map(|&extent| Step::Index(extent)).chain(path.clone()));
            match link {
                Link::Scalar(at) => _ = self.scalars.insert(*at, leaf),
                Link::Array(id) => _ = self.arrays.insert(*id, place(&format!("&{object}"), &leaf, owner, &axes)),
                Link::Buffer(buffer) => self.bind_buffer(&leaf, buffer),
                Link::Rows(_) => {}
            }
        }
    }

    fn bind_buffer(&mut self, pointer: &str, Buffer { element, members, .. }: &Buffer) {
        self.owners += 1;
        let element = AS_WRITTEN.type_name(element);
        for (path, id) in members {
            let (leaf, axes) =
                descend(&format!("(({element} *){pointer})"), [Step::Index(0)].into_iter().chain(path.clone()));
            self.arrays.insert(*id, place(pointer, &leaf, self.owners, &axes));
        }
    }
}

/// The first leaf that `path` leads to, and the extent and the stride of each axis on the way.
pub(super) fn descend(object: &str, path: impl Iterator<Item = Step>) -> (String, Vec<String>) {
    let (mut leaf, mut axes) = (object.to_owned(), Vec::new());
    for step in path {
        match step {
            Step::Member(name) => leaf += &format!(".{name}"),
            Step::Index(extent) => {
                leaf += "[0]";
                axes.push(format!("{{{extent}, sizeof {leaf}}}"));
            }
        }
    }
    (leaf, axes)
}

fn place(object: &str, leaf: &str, owner: usize, axes: &[String]) -> String {
    let list =
        if axes.is_empty() { "0".to_owned() } else { format!("(struct loopmill_axis[]){{{}}}", axes.join(", ")) };
    format!("{{{object}, (void *)&{leaf}, {owner}, {}, {list}}}", axes.len())
}

//! What the C keeps between calls or shares with the rest of its program, which a library may not see.

use crate::lower::Lowered;
use crate::outline::Outline;
use crate::source::{At, Source};
use crate::syntax::StorageClass;
use crate::{Constant, State};

pub fn state(outline: &Outline, lowered: &Lowered) -> State {
    let constants = lowered.interface.globals.iter().filter_map(|global| {
        global.taken_as_constant?;
        let uses = uses_left_behind(outline, lowered, &global.name);
        let setter = uses.iter().find(|&&at| may_set(outline.source, at, global.extents.len()));
        let set_at = setter.map(|&at| outline.source.span(at));
        (!global.is_static || !uses.is_empty()).then(|| Constant {
            name: global.name.to_string(),
            is_static: global.is_static,
            set_at,
        })
    });
    State { statics: lowered.interface.statics.clone(), constants: constants.collect() }
}

pub(super) fn is_shared_static(outline: &Outline, lowered: &Lowered, name: &str) -> bool {
    !uses_left_behind(outline, lowered, name).is_empty()
}

/// Where functions outside the kernel use the global `name`, if it is `static`.
fn uses_left_behind(outline: &Outline, lowered: &Lowered, name: &str) -> Vec<At> {
    let mut declarations = outline.declarations_of(name).iter().flat_map(|&item| &outline.items[item].declaration);
    if !declarations.any(|own| own.specifiers.class == StorageClass::Static) {
        return Vec::new();
    }
    let others = outline.definitions().filter(|(item, _)| !lowered.widening.functions.contains(item));
    others.flat_map(|(_, other)| other.body.clone()).filter(|&at| outline.source.text(at) == name).collect()
}

/// Whether the name at `at`, of an object with so many axes, is assigned there or gives away an address.
fn may_set(source: &Source, at: At, rank: usize) -> bool {
    let before = (0..at).rev().map(|own| source.text(own)).find(|&text| text != "(").unwrap_or_default();
    let (mut next, mut depth, mut subscripts) = (at + 1, 0, 0);
    while next < source.tokens.len() {
        match source.text(next) {
            "[" => (subscripts, depth) = (subscripts + usize::from(depth == 0), depth + 1),
            "]" if depth > 0 => depth -= 1,
            "." => next += 1,
            text if depth == 0 && text != ")" => break,
            _ => {}
        }
        next += 1;
    }
    let after = source.text(next);
    let assigns = after.ends_with('=') && !matches!(after, "==" | "!=" | "<=" | ">=");
    let is_member = matches!(before, "." | "->");
    !is_member
        && (assigns
            || subscripts < rank
            || before == "&"
            || [before, after].iter().any(|own| matches!(*own, "++" | "--")))
}

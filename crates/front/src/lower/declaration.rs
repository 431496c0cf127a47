//! Declared objects: automatic, static and global, and the tables among them.

use super::ctype::{CType, Place};
use super::initialiser::Content;
use super::names::{FileDeclarator, Symbol};
use super::objects::{Home, NULL, NewLeaf, Object};
use super::{Lowerer, Site};
use crate::harness::{Binding, Global, Link};
use crate::source::{At, Name, Refusable};
use crate::syntax::{Declaration, Declarator, Derived, Initialiser, StorageClass};
use loopmill_ir::{Diagnostic, Storage, Value};
use std::collections::BTreeMap;
use std::mem;

/// The most entries in a table.
const MAX_TABLE: i64 = 1 << 20;
/// The most zeros that a local table may leave out. One with more is likely a buffer that starts cleared.
const MAX_IMPLIED_ZEROS: i64 = 4096;

/// The parts that an initialiser gives, by leaf and position in the leaf.
type Entries = BTreeMap<(usize, i64), Vec<Value>>;

impl Lowerer<'_> {
    pub(super) fn declaration(&mut self, Declaration { specifiers, declarators }: &Declaration) -> Refusable<()> {
        let base = self.base_type(specifiers)?;
        for (Declarator { name, derived, at }, initialiser) in declarators {
            let Some(name) = name else { continue };
            let is_function = matches!(derived.last(), Some(Derived::Function(_)));
            if is_function && specifiers.class != StorageClass::Typedef {
                continue;
            }
            let ty = self.derive(base.clone(), derived, *at)?;
            let symbol = match (specifiers.class, initialiser) {
                (StorageClass::Typedef, _) => Symbol::Type(ty),
                (_, None) if specifiers.is_local && !derived.iter().any(|step| matches!(step, Derived::Pointer)) => {
                    Symbol::Object(self.group_object(Object { site: self.site(*at), name, ty: &ty })?)
                }
                (StorageClass::Extern, _) => self.file_symbol(name, *at)?,
                (StorageClass::Static, _) => Symbol::Object(self.static_local(name, &ty, initialiser.as_ref(), *at)?),
                (StorageClass::None, Some(initialiser)) => {
                    Symbol::Object(self.initialised_local(Some(name), ty, initialiser, *at)?)
                }
                (StorageClass::None, None) => {
                    Symbol::Object(self.automatic(Object { site: self.site(*at), name, ty: &ty })?)
                }
            };
            self.bind(name, symbol);
        }
        Ok(())
    }

    /// An automatic variable, or without a name a compound literal.
    pub(super) fn initialised_local(
        &mut self,
        declared: Option<&Name>,
        ty: CType,
        initialiser: &Initialiser,
        at: At,
    ) -> Refusable<Place> {
        let (site, name) = (self.site(at), declared.map_or("literal", |name| name));
        if !ty.is_array() {
            // The name is in scope in its own initialiser, as in `p = malloc(n * sizeof *p)`.
            let place = self.automatic(Object { site, name, ty: &ty })?;
            declared.into_iter().for_each(|name| self.bind(name, Symbol::Object(place.clone())));
            match initialiser {
                Initialiser::Expr(source) if self.is_copied_by_loops(&ty, at)? => {
                    self.assign_large(&place, source, at)?
                }
                _ => self
                    .evaluate_initialiser(&ty, initialiser, name)
                    .and_then(|(_, given)| self.initialise(&place, &given, at))?,
            }
            return Ok(place);
        }
        declared.into_iter().for_each(|name| self.hide_while_initialised(name));
        let (ty, content) = self.evaluate_initialiser(&ty, initialiser, name)?;
        let object = Object { site, name, ty: &ty };
        if let Some(table) = self.table(object, &content)? {
            return Ok(table);
        }
        let place = self.automatic(object)?;
        self.initialise(&place, &content, at)?;
        Ok(place)
    }

    fn hide_while_initialised(&mut self, name: &Name) {
        self.bind(name, Symbol::Unavailable("is used in its own initialiser", "assign that part afterwards"));
    }

    pub(super) fn string_literal(&mut self, bytes: &[u8], at: At) -> Refusable<Place> {
        let ty = CType::array_of(CType::Arithmetic(self.char_type(at)), self.values().index(bytes.len() as i64));
        let content = self.string_content(&ty, bytes, at)?;
        let table = self.table(Object { site: Site { context: 0, at }, name: "string", ty: &ty }, &content)?;
        table.map_or_else(|| self.refuse(at, "this string is written to, or is too long", "copy it into an array"), Ok)
    }

    fn entries(&mut self, object: Object, content: &Content) -> Refusable<Entries> {
        let mut entries = Entries::new();
        self.flatten((object.ty, content), (0, 0), &mut entries, object.site.at)?;
        Ok(entries)
    }

    /// `object` as constant data, unless that is known not to suit it.
    fn table(&mut self, object: Object, content: &Content) -> Refusable<Option<Place>> {
        let (given, at) = (content.values(), object.site.at);
        let limit = MAX_TABLE.min(given.len() as i64 + MAX_IMPLIED_ZEROS);
        if self.scalar_count(object.ty, at)?.is_none_or(|count| count > limit)
            || given.iter().any(|&value| self.kernel.values.constant_of(value).is_none())
            || self.holds_pointers(object.ty, at)?
            || self.is_written(object)?
        {
            return Ok(None);
        }
        let entries = self.entries(object, content)?;
        self.create(object, |this, new| this.constant_leaf(new, &entries)).map(Some)
    }

    fn leaf_length(&self, new: &NewLeaf) -> i64 {
        let extents = new.shape.iter().map(|&extent| self.kernel.values.int_of(extent).unwrap_or(i64::MAX).max(0));
        extents.fold(1, i64::saturating_mul)
    }

    fn constant_leaf(&mut self, new: &NewLeaf, entries: &Entries) -> Refusable<Home> {
        let given = entries.range((new.identity.leaf, 0)..=(new.identity.leaf, i64::MAX));
        let CType::Arithmetic(ty) = new.leaf.ty else {
            let null = self.null();
            let home = self.pointer_variables(new, null)?;
            if let Home::Variables { first, .. } = home {
                for ((_, position), parts) in given {
                    self.variables.values[first + 2 * *position as usize..][..2].copy_from_slice(parts);
                }
            }
            return Ok(home);
        };
        let length = self.leaf_length(new) as usize;
        self.spend(length / 16, new.identity.object.at)?;
        let mut values = vec![self.values().int(ty, 0); length];
        given.for_each(|((_, position), parts)| values[*position as usize] = parts[0]);
        if new.needs_array {
            self.new_array(new, ty, Storage::Table(values)).map(Home::Array)
        } else {
            Ok(Home::Fixed(values[0]))
        }
    }

    /// The completed type and the content of an object that is initialised before the program starts.
    fn static_content(&mut self, name: &Name, ty: &CType, initialiser: &Initialiser) -> Refusable<(CType, Content)> {
        let (arm, (ty, content)) = self.arm(|this| this.evaluate_initialiser(ty, initialiser, name))?;
        if !arm.block.is_empty() || !self.kernel.values.leaves(content.values()).is_empty() {
            return self.invalid(initialiser.at(), format!("the initialiser of `{name}` is not constant"));
        }
        Ok((ty, content))
    }

    /// A function's static variable, as the first call finds it.
    fn static_local(&mut self, name: &Name, ty: &CType, initialiser: Option<&Initialiser>, at: At) -> Refusable<Place> {
        if let Some(place) = self.objects.statics.get(&at) {
            return Ok(place.clone());
        }
        if self.holds_pointers(ty, at)? {
            return self.refuse(at, format!("`{name}` is static and holds pointers"), "remove `static`");
        }
        self.hide_while_initialised(name);
        let (ty, content) =
            initialiser.map_or(Ok((ty.clone(), Content::ZERO)), |given| self.static_content(name, ty, given))?;
        let object = Object { site: Site { context: 0, at }, name, ty: &ty };
        if self.is_written(object)? {
            self.interface.statics.push((name.to_string(), self.outline.source.span(at)));
        }
        let place = match self.table(object, &content)? {
            Some(table) => table,
            None => {
                let place = self.create(object, |this, new| this.local_array(new, new.number_type(), true))?;
                mem::swap(&mut self.block, &mut self.prologue);
                self.initialise(&place, &content, at)?;
                mem::swap(&mut self.block, &mut self.prologue);
                place
            }
        };
        self.objects.statics.insert(at, place.clone());
        Ok(place)
    }

    /// A variable at file scope. What the kernel only reads of an initialised one is constant; the rest is input.
    pub(super) fn global(&mut self, name: &Name, ty: CType, found: FileDeclarator) -> Refusable<Place> {
        let (at, specifiers) = (found.declarator.at, &found.declaration.specifiers);
        if self.outline.source.tokens[at].is_from_system_header() {
            return self.refuse(at, format!("`{name}` belongs to the C library"), "keep it out of the kernel");
        }
        if self.is_opencl(at) && !specifiers.is_const {
            return self.refuse(at, format!("`{name}` is not `__constant`"), "make it a parameter of the kernel");
        }
        let holds_pointers = self.holds_pointers(&ty, at)?;
        if holds_pointers && !self.frames.is_empty() {
            self.lessons.early_globals.insert(name.clone());
            return self.refuse(at, format!("the pointers in `{name}` cannot be followed"), "pass them as parameters");
        }
        let is_const = specifiers.is_const && !holds_pointers;
        let (ty, content) = match found.initialiser {
            Some(given) => self.static_content(name, &ty, given).map(|(ty, content)| (ty, Some(content)))?,
            None if is_const => {
                let help = "include the file that defines it, or make it a parameter";
                return self.refuse(at, format!("the constant `{name}` has no value here"), help);
            }
            None => (ty, None),
        };
        // `float *grid = NULL;` is waiting for an array, just as it is without the initialiser.
        let is_null =
            |content: &Content| content.values().first().is_none_or(|&n| self.kernel.values.int_of(n) == Some(NULL));
        let content = content.filter(|content| !matches!(ty, CType::Pointer(_)) || !is_null(content));
        let label = if self.names.parameters.contains(name) { format!("global.{name}") } else { name.to_string() };
        let object = Object { site: Site { context: 0, at }, name: &label, ty: &ty };
        let mut has_constants = false;
        let (place, bindings) = match content {
            Some(content) => self.initialised_global(object, &content, is_const, &mut has_constants)?,
            None => self.input(object, true)?,
        };
        if self.is_opencl(at) {
            return Ok(place);
        }
        self.interface.globals.push(Global {
            name: name.clone(),
            extents: self.constant_extents(&ty).unwrap_or_default(),
            bindings,
            lacks_definition: specifiers.class == StorageClass::Extern && found.initialiser.is_none(),
            is_const,
            is_static: specifiers.class == StorageClass::Static,
            taken_as_constant: (has_constants && !is_const).then_some(at),
        });
        Ok(place)
    }

    fn initialised_global(
        &mut self,
        object: Object,
        content: &Content,
        is_const: bool,
        has_constants: &mut bool,
    ) -> Refusable<(Place, Vec<Binding>)> {
        let (entries, mut bindings) = (self.entries(object, content)?, Vec::new());
        let place = self.create(object, |this, new| {
            let written = this.lessons.written.get(&(object.site, new.identity.leaf)).copied();
            let (name, is_too_large) = (&new.name, this.leaf_length(new) > MAX_TABLE);
            match (written, &new.leaf.ty) {
                (Some(span), _) if is_const => {
                    Err(Diagnostic::new(span, format!("`{name}` is constant"), "write to a copy"))
                }
                _ if is_too_large && is_const => this.refuse(
                    object.site.at,
                    format!("`{name}` has more than {MAX_TABLE} entries"),
                    "make it a parameter",
                ),
                (_, &CType::Arithmetic(ty)) if written.is_some() || is_too_large => {
                    let id = this.new_array(new, ty, Storage::Argument)?;
                    bindings.push(Binding { path: new.leaf.path.clone(), link: Link::Array(id) });
                    Ok(Home::Array(id))
                }
                _ => {
                    *has_constants = true;
                    this.constant_leaf(new, &entries)
                }
            }
        })?;
        Ok((place, bindings))
    }
}

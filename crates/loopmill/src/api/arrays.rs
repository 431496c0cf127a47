use crate::error::{Error, Result, Status};
use crate::problem::{Instance, Problem};
use crate::report::listed;
use loopmill_data::shape_text;
use loopmill_ir::{Diagnostic, Kernel, Span, Type};
use loopmill_runtime::Lent;
use sealed::{Kind, Sealed};
use std::{fmt, slice};

/// A number that C has too: `bool`, `f32`, `f64`, and the integers of up to 64 bits. No other type can be one.
pub trait Element: Sealed {}

mod sealed {
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Kind {
        Bool,
        Signed,
        Unsigned,
        Float,
    }

    /// It has no padding. But for a `bool`, any bytes are one.
    pub trait Sealed: Copy {
        const KIND: Kind;
        /// As after `--arg`.
        fn literal(self) -> String;
    }
}

macro_rules! elements {
    ($($kind:ident as $wide:ty: $($ty:ty),*;)*) => {$($(
        impl Element for $ty {}
        impl Sealed for $ty {
            const KIND: Kind = Kind::$kind;
            fn literal(self) -> String {
                format!("{:?}", self as $wide)
            }
        }
    )*)*};
}

elements! {
    Bool as u8: bool;
    Signed as i128: i8, i16, i32, i64, isize;
    Unsigned as u128: u8, u16, u32, u64, usize;
    Float as f64: f32, f64;
}

/// The slices for one [run](crate::Plan::run), by the names of the kernel's arrays.
///
/// Each array needs one, in row-major order, with its type and its length. That of a bare pointer may be longer than
/// the plan needs. The members of an array of structs are arrays of their own, such as `p.x`, and the function's result
/// is the array `return`.
#[derive(Default)]
#[must_use]
pub struct Arrays<'a>(Vec<Given<'a>>);

struct Given<'a> {
    name: &'a str,
    /// With the bytes of one element.
    element: (Kind, usize),
    bytes: Lent<'a>,
}

impl<'a> Arrays<'a> {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one that the kernel only reads.
    pub fn input<T: Element>(self, name: &'a str, elements: &'a [T]) -> Self {
        // SAFETY: an `Element` has no padding.
        self.with::<T>(
            name,
            Lent::Read(unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }),
        )
    }

    /// Adds one that the kernel may read and write.
    pub fn output<T: Element>(self, name: &'a str, elements: &'a mut [T]) -> Self {
        let (start, length) = (elements.as_mut_ptr().cast(), size_of_val(elements));
        // SAFETY: as above. It is written only as an array of its own type, and one of `bool`s only with 0 and 1.
        self.with::<T>(name, Lent::Written(unsafe { slice::from_raw_parts_mut(start, length) }))
    }

    fn with<T: Element>(mut self, name: &'a str, bytes: Lent<'a>) -> Self {
        self.0.push(Given { name, element: (T::KIND, size_of::<T>()), bytes });
        self
    }

    /// In the kernel's order, and cut to the plan's lengths.
    pub(super) fn lent(mut self, problem: &Problem, instance: &Instance) -> Result<Vec<Lent<'a>>> {
        let (kernel, inputs) = (&instance.analysis.kernel, &instance.inputs.arrays);
        let wrong = |span: Span, message: String, help: &str| Error {
            status: Status::Usage,
            ..problem.error(Diagnostic::new(span, message, help))
        };
        let names =
            format!("give one slice for each of {}", listed(inputs.iter().map(|own| format!("`{}`", own.name))));
        for (at, Given { name, .. }) in self.0.iter().enumerate() {
            if inputs.iter().all(|input| input.name != *name) {
                return Err(wrong(kernel.span, format!("`{}` has no array named `{name}`", kernel.name), &names));
            } else if self.0[..at].iter().any(|earlier| earlier.name == *name) {
                return Err(wrong(kernel.span, format!("`{name}` was given twice"), &names));
            }
        }
        let (written, mut lent) = (Kernel::written_by(&kernel.body), Vec::new());
        for (id, input) in kernel.argument_arrays().into_iter().zip(inputs) {
            let wrong = |problem: String, help: &str| wrong(input.span, format!("`{}` {problem}", input.name), help);
            let at = self.0.iter().position(|own| own.name == input.name);
            let Given { element, bytes, .. } =
                self.0.swap_remove(at.ok_or_else(|| wrong("has no slice".into(), &names))?);
            if element != element_of(input.element) {
                let (wanted, given) = (type_name(element_of(input.element)), type_name(element));
                return Err(wrong(format!("holds {wanted}, but its slice holds {given}"), "convert the data"));
            }
            let (needed, length) = (usize::try_from(input.bytes()).unwrap_or(usize::MAX), bytes.bytes().len());
            if length < needed || length > needed && (!kernel[id].open || problem.has_shape_option(&input.name)) {
                let problem =
                    format!("is {}, but its slice has {} elements", shape_text(&input.shape), length / element.1);
                return Err(wrong(problem, "make the slice, the scalars and the shape agree"));
            }
            lent.push(match (bytes, written.contains(&id)) {
                (Lent::Read(_), true) => {
                    return Err(wrong("is written by the kernel".into(), "give it as an `output`"));
                }
                (Lent::Read(bytes), false) => Lent::Read(&bytes[..needed]),
                (Lent::Written(bytes), false) => Lent::Read(&bytes[..needed]),
                (Lent::Written(bytes), true) => Lent::Written(&mut bytes[..needed]),
            });
        }
        Ok(lent)
    }
}

fn element_of(ty: Type) -> (Kind, usize) {
    let kind = match ty {
        Type::Bool => Kind::Bool,
        _ if ty.is_float() => Kind::Float,
        _ if ty.is_signed_int() => Kind::Signed,
        _ => Kind::Unsigned,
    };
    (kind, ty.bytes())
}

fn type_name((kind, bytes): (Kind, usize)) -> String {
    match kind {
        Kind::Bool => "bool".to_owned(),
        Kind::Signed => format!("i{}", 8 * bytes),
        Kind::Unsigned => format!("u{}", 8 * bytes),
        Kind::Float if bytes > 8 => "long double, which Rust lacks".to_owned(),
        Kind::Float => format!("f{}", 8 * bytes),
    }
}

impl fmt::Debug for Arrays<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|own| own.name)).finish()
    }
}

//! What CUDA and OpenCL C spell differently.

use crate::expression::c_type;
use crate::printer::Printer;
use loopmill_ir::{ArrayId, Math, Storage, Type};
use loopmill_lower::gpu::{Design, Function};
use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Cuda,
    /// Version 1.2. Its prelude has CUDA's names for a thread's place and for barriers.
    OpenCl,
}

/// Where an array lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Global,
    Shared,
    Constant,
}

/// So many neighbouring elements, which move in one access.
#[derive(Clone, Copy)]
pub(super) struct Pack {
    pub dialect: Dialect,
    pub element: Type,
    pub length: i64,
}

impl Space {
    /// `array` is not one of a thread's own.
    pub fn of(design: &Design, function: &Function, array: ArrayId) -> Self {
        match design.kernel[array].storage {
            Storage::Table(_) => Self::Constant,
            _ if function.shared.contains_key(&array) => Self::Shared,
            _ => Self::Global,
        }
    }

    pub fn qualifier(self) -> &'static str {
        ["__global", "__local", "__constant"][self as usize]
    }
}

/// OpenCL's name for a number in memory, from which those of its vectors and conversions are made.
pub(crate) fn opencl_type(ty: Type) -> &'static str {
    match ty {
        Type::I8 => "char",
        Type::Bool | Type::U8 => "uchar",
        Type::U16 => "ushort",
        Type::U32 => "uint",
        Type::I64 => "long",
        Type::U64 => "ulong",
        other => c_type(other),
    }
}

impl Dialect {
    pub(crate) fn prelude(self) -> String {
        let own = match self {
            Self::Cuda => [include_str!("device.cuh"), include_str!("blocks.cuh")].join("\n"),
            Self::OpenCl => {
                let overloaded = Math::ALL.iter().map(|math| format!("#define {0}f {0}\n", math.name()));
                [include_str!("device.cl").to_owned()].into_iter().chain(overloaded).collect()
            }
        };
        [&own, include_str!("reciprocals.cuh")].join("\n")
    }

    /// Ends code that has barriers.
    pub(super) fn rejoin(self, printer: &mut Printer) {
        (self == Self::OpenCl).then(|| printer.line("LM_REJOIN();"));
    }

    /// The type of what is pointed to.
    pub(super) fn stored(self, space: Space, element: Type) -> String {
        match self {
            Self::Cuda => c_type(element).to_owned(),
            Self::OpenCl => format!("{} {}", space.qualifier(), opencl_type(element)),
        }
    }

    /// A pointer to so many bytes into a block's shared memory.
    pub(super) fn in_shared(self, element: Type, offset: impl Display) -> String {
        format!("({} *)(lm_shared + {offset})", self.stored(Space::Shared, element))
    }

    /// Defines `name` as that pointer, with whatever is `added` to it.
    pub(super) fn name_in_shared(self, name: &str, element: Type, offset: impl Display, added: &str) -> String {
        format!("{} *const {name} = {}{added};", self.stored(Space::Shared, element), self.in_shared(element, offset))
    }

    /// OpenCL's `long` has 64 bits, and its `long long` is reserved.
    pub(crate) fn respelled(self, code: &str) -> String {
        if self == Self::Cuda {
            return code.to_owned();
        }
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let (mut respelled, mut last) = (String::new(), "");
        for piece in code.split_inclusive(|c| !is_letter(c)) {
            let (word, after) = piece.split_at(piece.find(|c| !is_letter(c)).unwrap_or(piece.len()));
            if word == "long" && last == "long " {
                respelled.pop();
            } else {
                let is_long = word.starts_with(|c: char| c.is_ascii_digit()) && word.ends_with("LL");
                respelled += &word[..word.len() - usize::from(is_long)];
            }
            respelled += after;
            last = piece;
        }
        respelled
    }
}

impl Pack {
    pub fn ty(self) -> String {
        match (self.dialect, self.length) {
            (Dialect::Cuda, length) => format!("lm_pack<{}, {length}>", c_type(self.element)),
            (Dialect::OpenCl, 1) => opencl_type(self.element).to_owned(),
            (Dialect::OpenCl, length) => format!("{}{length}", opencl_type(self.element)),
        }
    }

    pub fn zero(self) -> String {
        if self.dialect == Dialect::Cuda { format!("{}{{}}", self.ty()) } else { format!("({})0", self.ty()) }
    }

    pub fn load(self, space: Space, address: &str) -> String {
        match self.dialect {
            Dialect::Cuda => format!("lm_load<{}>({address})", self.length),
            Dialect::OpenCl => format!("*(const {} {} *)({address})", space.qualifier(), self.ty()),
        }
    }

    pub fn store(self, space: Space, address: &str, pack: &str) -> String {
        match self.dialect {
            Dialect::Cuda => format!("lm_store<{}>({address}, {pack});", self.length),
            Dialect::OpenCl => format!("*({} {} *)({address}) = {pack};", space.qualifier(), self.ty()),
        }
    }

    pub fn of(self, elements: &[String]) -> String {
        match self.dialect {
            Dialect::Cuda => format!("{{{{{}}}}}", elements.join(", ")),
            Dialect::OpenCl => format!("({})({})", self.ty(), elements.join(", ")),
        }
    }

    pub fn element(self, pack: &str, at: i64) -> String {
        match (self.dialect, self.length) {
            (Dialect::Cuda, _) => format!("{pack}.at[{at}]"),
            (Dialect::OpenCl, 1) => pack.to_owned(),
            (Dialect::OpenCl, _) => format!("{pack}.s{at:x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_types_and_numbers_are_respelled() {
        let code = "const unsigned long long longest_v1 = 5ULL + (long long)LM_ALL * -1LL, long long_v2";
        assert_eq!(
            Dialect::OpenCl.respelled(code),
            "const unsigned long longest_v1 = 5UL + (long)LM_ALL * -1L, long long_v2"
        );
    }
}

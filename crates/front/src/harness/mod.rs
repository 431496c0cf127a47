//! The C that calls the user's function for the judge: as it is written, and in higher precision.

mod amalgam;
mod capture;
mod copy;
mod driver;
mod flat;
mod layout;
mod library;
mod opencl;
mod reference;
mod state;
mod wide;

pub use capture::stand_in;
pub use copy::copy;
pub use library::library;
pub use opencl::for_opencl;
pub use reference::reference;
pub use state::state;
pub use wide::{Widening, widened};

use crate::lower::ONE_THREAD;
use crate::outline::ItemId;
use crate::source::{At, Name, Source};
use loopmill_ir::{ArrayId, Span, Type};
use std::collections::BTreeSet;

/// How the entry's parameters, globals and result correspond to the kernel's scalars and arrays.
#[derive(Default)]
pub struct Interface {
    pub entry: Name,
    pub parameters: Vec<Parameter>,
    pub globals: Vec<Global>,
    pub result: Vec<Binding>,
    /// The arrays that the kernel may store to. Only these are copied back.
    pub written: BTreeSet<ArrayId>,
    /// The arrays of vectors with three lanes that it stores to. What becomes of the fourth is the driver's affair.
    pub padded: BTreeSet<ArrayId>,
    /// The variables for the pointers in the caller's structs and globals, and whether the kernel sets any.
    pub shared_pointers: BTreeSet<usize>,
    pub moves_pointers: bool,
    pub launched: Vec<Launched>,
    /// If the entry is itself an OpenCL kernel: its global and local range. The second is empty if any will do.
    pub own_ranges: Option<[Vec<u32>; 2]>,
    /// Those of such an entry, which are not among its `parameters`.
    pub local_pointers: Vec<String>,
    pub has_loose_functions: bool,
    pub calls_openmp: bool,
    /// The `static` variables of functions that the kernel stores to.
    pub statics: Vec<(String, Span)>,
}

/// An OpenCL kernel.
pub struct Launched {
    pub item: ItemId,
    pub name: String,
    pub passed: Vec<Passed>,
    /// Its results depend on the order of its work-items.
    pub is_ordered: bool,
}

/// How an argument gets to a kernel.
#[derive(Clone, Copy)]
pub enum Passed {
    Buffer,
    /// With its bytes, if the command line gives them.
    Local(Option<i64>),
    Number(Type),
    /// From an array of so many numbers.
    Vector(Type, usize),
    Struct,
}

pub struct Parameter {
    pub ty: Spelling,
    /// The function takes a pointer to one of these.
    pub is_by_address: bool,
    pub bindings: Vec<Binding>,
}

pub struct Global {
    pub name: Name,
    pub extents: Vec<i64>,
    pub bindings: Vec<Binding>,
    /// It is only declared `extern`.
    pub lacks_definition: bool,
    pub is_const: bool,
    pub is_static: bool,
    /// Where it is declared, if it is not `const` but the kernel takes some of its first value for a constant.
    pub taken_as_constant: Option<At>,
}

/// One leaf of a C object, and what the kernel has for it.
pub struct Binding {
    pub path: Vec<Step>,
    pub link: Link,
}

pub enum Link {
    /// A position in the kernel's scalars.
    Scalar(usize),
    Array(ArrayId),
    /// The leaf is a pointer to this.
    Buffer(Buffer),
    /// The leaf is a pointer in an array of constant size.
    Rows(Rows),
}

/// Pointers, each to the next row of a buffer.
pub struct Rows {
    pub path: Vec<Step>,
    /// The position of the scalar that says how many elements of the buffer make a row.
    pub length: usize,
    /// It counts so many elements as one, as in `float (**a)[3]`.
    pub each: i64,
    /// The positions of the scalars that multiply `each`, as in `float (**a)[m]`.
    pub factors: Vec<usize>,
    pub buffer: Buffer,
}

/// A C array whose length is known only in the call.
pub struct Buffer {
    pub element: Spelling,
    pub members: Vec<(Vec<Step>, ArrayId)>,
    /// The members that are pointers.
    pub rows: Vec<Rows>,
}

/// A step from an object towards one of its leaves.
#[derive(Clone)]
pub enum Step {
    Member(Name),
    /// Into an array of this extent.
    Index(i64),
}

impl Step {
    pub fn extent(&self) -> Option<i64> {
        match self {
            Self::Member(_) => None,
            Self::Index(extent) => Some(*extent),
        }
    }
}

/// How to name a type in C.
#[derive(Clone)]
pub enum Spelling {
    Number(Type),
    Pointer,
    Tag(Name),
    /// The struct that lies so many pointers or dimensions behind a typedef.
    Typedef {
        name: Name,
        indirections: usize,
    },
}

/// What stands for OpenMP's functions where the C is built without it. It goes before the C.
fn one_thread(interface: &Interface) -> String {
    let stub = |&(name, count, answer): &(&str, usize, i64)| match count {
        0 => format!("__attribute__((__weak__)) int {name}(void) {{ return {answer}; }}\n"),
        _ => format!("__attribute__((__weak__)) void {name}(int loopmill_value) {{ (void)loopmill_value; }}\n"),
    };
    let stubs: String = ONE_THREAD.iter().map(stub).collect();
    if interface.calls_openmp { format!("#ifndef _OPENMP\n{stubs}#endif\n") } else { String::new() }
}

/// The user's files as they are, and all the code that the preprocessor made of them.
fn fingerprint(source: &Source) -> String {
    let tokens: Vec<&str> = source.tokens.iter().map(|token| &*token.text).collect();
    format!("{}\0{}", source.texts.join("\0"), tokens.join(" "))
}

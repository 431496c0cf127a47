//! What a run starts from, as plain data.

use loopmill_data::Native;
use loopmill_ir::{Kernel, Known, Scalar, Span, Type};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

/// An element's value, from the array's shape and the element's position.
pub type Formula = Arc<dyn Fn(&[usize], &[usize]) -> f64 + Send + Sync>;

#[derive(Clone)]
pub enum Source {
    /// With its format, unless that is `.npy` or plain numbers.
    File(PathBuf, Option<Native>),
    /// An `.npy` file that fills the start of each axis of this shape. The rest is zero.
    Padded(PathBuf, Vec<usize>),
    Random {
        seed: u64,
    },
    Formula(Formula),
    /// For an array of a single element.
    Constant(Scalar),
}

#[derive(Clone, Debug)]
pub struct ArrayInput {
    pub name: String,
    pub element: Type,
    /// As declared; for an open array, as given or as its accesses show it.
    pub shape: Vec<usize>,
    /// The shape in which to draw it: a flat array's rows, where they are known.
    pub grid: Vec<usize>,
    pub source: Source,
    pub span: Span,
}

/// Scalars in the order of `Kernel::scalars`, and arrays in that of `Kernel::argument_arrays`.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub scalars: Vec<Scalar>,
    pub arrays: Vec<ArrayInput>,
    /// Of the arrays that the kernel declares itself, where the scalars tell their sizes.
    pub local_bytes: u64,
}

impl ArrayInput {
    /// Saturates.
    pub fn bytes(&self) -> u64 {
        self.shape.iter().fold(self.element.bytes() as u64, |bytes, &extent| bytes.saturating_mul(extent as u64))
    }
}

impl Inputs {
    /// Of all argument arrays. Saturates.
    pub fn bytes(&self) -> u64 {
        self.arrays.iter().map(ArrayInput::bytes).fold(0, u64::saturating_add)
    }

    /// The scalars and the open arrays' first extents, as leaves of `kernel`.
    pub(crate) fn known(&self, kernel: &Kernel) -> Known {
        let mut known = Known::default();
        for (param, &scalar) in kernel.scalars.iter().zip(&self.scalars) {
            known.set(param.value, scalar);
        }
        for (id, input) in kernel.argument_arrays().into_iter().zip(&self.arrays) {
            if let (true, [first, inner @ ..]) = (kernel[id].open, &kernel[id].shape[..]) {
                let row = inner.iter().filter_map(|&extent| kernel.values.evaluate_int(extent, &known));
                let row_bytes =
                    row.fold(input.element.bytes() as i128, |row, extent| row.saturating_mul(extent.into()));
                known.set(*first, Scalar::int(Type::I64, i128::from(input.bytes()) / row_bytes.max(1)));
            }
        }
        known
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path, _) => write!(f, "File({path:?})"),
            Self::Padded(path, shape) => write!(f, "Padded({path:?}, {shape:?})"),
            Self::Random { seed } => write!(f, "Random({seed})"),
            Self::Formula(_) => f.write_str("Formula"),
            Self::Constant(value) => write!(f, "Constant({value})"),
        }
    }
}

//! A whole kernel: its parameters, arrays and body.

use crate::{BinOp, Block, Scalar, Span, Stmt, Type, Value, Values, walk};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;
use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Kernel {
    pub name: String,
    /// The entry function's name in the source.
    pub span: Span,
    /// The files that spans refer to; the first is the one the user named.
    pub files: Vec<PathBuf>,
    pub values: Values,
    pub scalars: Vec<ScalarParam>,
    pub arrays: Vec<Array>,
    pub body: Block,
    /// The loops that stand for OpenCL's ranges, by their spans, which copies of a loop keep.
    pub ranges: BTreeMap<Span, Over>,
    /// The scalars that the C lacks: how long the rows behind its `float **` are. Where none is given, accesses show it.
    pub row_lengths: Vec<Value>,
    /// Leaves that a library works out for each call, such as its threads.
    pub supplied: Vec<Value>,
}

/// What a loop of an OpenCL launch goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Over {
    Groups,
    /// Those of one group, from one barrier to the next; or, outside any group, all of a launch.
    WorkItems,
}

#[derive(Clone, Debug)]
pub struct ScalarParam {
    pub name: String,
    /// The leaf that holds it.
    pub value: Value,
    pub span: Span,
}

/// A position in [`Kernel::arrays`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArrayId(pub u32);

/// Dense, row-major storage that overlaps no other array. An array of structs is one array for each member.
#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub element: Type,
    pub storage: Storage,
    /// The declared extents: `I64`s computed from scalar parameters alone. Empty for a single element.
    pub shape: Vec<Value>,
    /// The C does not give the first extent (`float *a`), so `shape[0]` is a leaf of its own, to be made [`Known`].
    pub open: bool,
    /// The extents of all but the first axis by which accesses subscript it. Normal form sets this: to the declared
    /// ones, or to those that a flat array's subscripts reveal.
    pub view: Vec<Value>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// The caller's memory: a parameter, a global variable, or the returned value (named `return`).
    Argument,
    /// Lives from its [`Stmt::Declare`] on.
    Local,
    /// Constant data, as values without leaves.
    Table(Vec<Value>),
}

impl Array {
    /// For the memory behind a `__local` pointer, where only its accesses show its length.
    pub const MOST_OPEN_LOCAL_BYTES: i64 = 64 << 10;
}

/// The values of some leaves: the scalar arguments of a run, and the first extents of open arrays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Known(BTreeMap<Value, Scalar>);

impl Known {
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub fn get(&self, leaf: Value) -> Option<Scalar> {
        self.0.get(&leaf).copied()
    }

    pub fn int(&self, leaf: Value) -> Option<i64> {
        self.get(leaf)?.as_int()?.try_into().ok()
    }

    pub fn set(&mut self, leaf: Value, value: Scalar) {
        self.0.insert(leaf, value);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Value, Scalar)> {
        self.0.iter().map(|(&leaf, &value)| (leaf, value))
    }
}

impl Kernel {
    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len() as u32).map(ArrayId)
    }

    /// The arrays that the caller passes, in the order in which generated code receives them.
    pub fn argument_arrays(&self) -> Vec<ArrayId> {
        self.array_ids().filter(|&id| self[id].storage == Storage::Argument).collect()
    }

    pub fn add_array(&mut self, array: Array) -> ArrayId {
        self.arrays.push(array);
        ArrayId(self.arrays.len() as u32 - 1)
    }

    /// An array's declared extents, if `known` gives them.
    pub fn extents(&self, array: ArrayId, known: &Known) -> Option<Vec<i64>> {
        self[array].shape.iter().map(|&extent| self.values.evaluate_int(extent, known)).collect()
    }

    /// How many elements an array has, if `known` gives that. Saturates.
    pub fn length(&self, array: ArrayId, known: &Known) -> Option<i64> {
        Some(self.extents(array, known)?.iter().fold(1, |length, &extent| extent.max(0).saturating_mul(length)))
    }

    /// The extents of all axes of an array's view. The first counts a last, partial row as whole.
    pub fn view_extents(&self, array: ArrayId, known: &Known) -> Option<Vec<i64>> {
        let inner = self[array].view.iter().map(|&extent| self.values.evaluate_int(extent, known));
        let mut extents: Vec<i64> = inner.collect::<Option<_>>()?;
        let row = extents.iter().fold(1, |row, &extent| extent.max(1).saturating_mul(row));
        extents.insert(0, self.length(array, known)?.saturating_add(row - 1) / row);
        Some(extents)
    }

    /// As [`length`](Self::length), at any sizes.
    pub fn length_value(&mut self, array: ArrayId) -> Value {
        let values = &mut self.values;
        self.arrays[array.0 as usize].shape.iter().fold(values.index(1), |length, &extent| {
            let extent = values.binary_int(BinOp::Max, extent, 0);
            values.binary(BinOp::Mul, length, extent)
        })
    }

    /// The least and the greatest entry of a table of integers.
    pub fn range_of_table(&self, array: ArrayId) -> Option<(i64, i64)> {
        let Storage::Table(entries) = &self[array].storage else { return None };
        let entries: Vec<i64> = entries.iter().map(|&entry| self.values.int_of(entry)).collect::<Option<_>>()?;
        Some((*entries.iter().min()?, *entries.iter().max()?)).filter(|_| self[array].element.is_int())
    }

    /// The arrays that `block`, which is in normal form, stores to.
    pub fn written_by(block: &[Stmt]) -> BTreeSet<ArrayId> {
        let mut written = BTreeSet::new();
        walk(block, &mut |stmt| {
            if let Stmt::Store { access, .. } = stmt {
                written.insert(access.array);
            }
        });
        written
    }

    /// The arrays that `block`, which is in normal form, loads from or stores to.
    pub fn touched_by(block: &[Stmt]) -> BTreeSet<ArrayId> {
        let mut touched = BTreeSet::new();
        walk(block, &mut |stmt| touched.extend(stmt.access().map(|access| access.array)));
        touched
    }
}

impl Index<ArrayId> for Kernel {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0 as usize]
    }
}

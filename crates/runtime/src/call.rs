//! The arguments of a kernel, in memory.

use crate::{ArrayInput, Error, Inputs, Result, Source};
use loopmill_data::{Array, Element, Number};
use loopmill_ir::{Scalar, Type};
use std::ffi::c_void;

/// How far into its memory the array at `position` starts. Equal subscripts of equal-sized arrays would otherwise
/// fall into the same cache sets, and look alike to the processor's check of loads against earlier stores.
fn start_offset(position: usize) -> usize {
    position * (2048 + 4096 * 5 + 64 * 3) % (128 << 10)
}

pub(crate) fn element_of(ty: Type) -> Element {
    match ty {
        Type::Bool => Element::Bool,
        Type::I8 => Element::I8,
        Type::U8 => Element::U8,
        Type::I16 => Element::I16,
        Type::U16 => Element::U16,
        Type::I32 => Element::I32,
        Type::U32 => Element::U32,
        Type::I64 => Element::I64,
        Type::U64 => Element::U64,
        Type::F32 => Element::F32,
        Type::F64 => Element::F64,
        Type::LongDouble => Element::LongDouble,
    }
}

/// Scalars in the order of `Kernel::scalars`, and arrays in that of `Kernel::argument_arrays`.
pub struct Call<'a> {
    inputs: &'a Inputs,
    scalars: Vec<Array>,
    arrays: Vec<Array>,
}

impl<'a> Call<'a> {
    /// Allocates the arrays and fills them, which touches every page.
    pub fn new(inputs: &'a Inputs) -> Result<Self> {
        let mut call = Self::of_zeros(inputs)?;
        call.refill()?;
        Ok(call)
    }

    pub(crate) fn of_zeros(inputs: &'a Inputs) -> Result<Self> {
        let scalars = inputs.scalars.iter().map(|&scalar| cell(scalar)).collect::<Result<_>>()?;
        let arrays = inputs.arrays.iter().enumerate().map(allocate).collect::<Result<_>>()?;
        Ok(Self { inputs, scalars, arrays })
    }

    /// Makes or reads the inputs anew, at the same addresses.
    pub fn refill(&mut self) -> Result<()> {
        self.arrays.iter_mut().zip(&self.inputs.arrays).try_for_each(|(array, input)| fill(array, input))
    }

    pub fn inputs(&self) -> &'a Inputs {
        self.inputs
    }

    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    pub fn arrays_mut(&mut self) -> &mut [Array] {
        &mut self.arrays
    }

    pub fn scalar_pointers(&mut self) -> Vec<*mut c_void> {
        pointers(&mut self.scalars)
    }

    pub fn array_pointers(&mut self) -> Vec<*mut c_void> {
        pointers(&mut self.arrays)
    }
}

pub(crate) fn fill(array: &mut Array, input: &ArrayInput) -> Result<()> {
    let read =
        |outcome: std::result::Result<(), loopmill_data::Error>| outcome.map_err(|why| Error::data(input.span, why));
    match &input.source {
        Source::Random { seed } => array.fill_random(*seed, &input.name),
        Source::Formula(formula) => array.fill_with(&**formula),
        Source::Constant(value) => (0..array.len()).for_each(|index| array.set(index, number_of(*value))),
        Source::Padded(path, shape) => read(array.read_padded(path, shape))?,
        Source::File(path, Some(format)) => read(array.read_native(path, *format))?,
        Source::File(path, None) => read(array.read(path))?,
    }
    Ok(())
}

fn pointers(arrays: &mut [Array]) -> Vec<*mut c_void> {
    arrays.iter_mut().map(|array| array.bytes_mut().as_mut_ptr().cast()).collect()
}

fn allocate((position, input): (usize, &ArrayInput)) -> Result<Array> {
    Array::new(element_of(input.element), &input.shape, start_offset(position)).map_err(|e| Error::data(input.span, e))
}

pub(crate) fn cell(scalar: Scalar) -> Result<Array> {
    let mut cell = Array::new(element_of(scalar.ty()), &[], 0).map_err(|error| Error::Internal(error.message))?;
    cell.set(0, number_of(scalar));
    Ok(cell)
}

fn number_of(scalar: Scalar) -> Number {
    scalar.as_int().map_or(Number::Double(scalar.as_f64()), Number::Int)
}

//! A dense, row-major array.

use crate::error::Result;
use crate::memory::Memory;
use crate::{Element, Error, Number, Plain};
use std::slice;

/// Its memory is aligned to 64 bytes and lies between inaccessible pages, so that code which runs far past either
/// end stops there.
pub struct Array {
    element: Element,
    shape: Vec<usize>,
    memory: Memory,
}

impl Array {
    /// An array of zeros. Arrays with different `offset`s (in bytes) do not compete for the same cache sets.
    pub fn new(element: Element, shape: &[usize], offset: usize) -> Result<Self> {
        let bytes = shape.iter().fold(element.bytes(), |bytes, &extent| bytes.saturating_mul(extent));
        let memory = Memory::new(bytes, offset).map_err(|cause| {
            let message = format!("cannot allocate {} elements of {element}: {cause}", shape_text(shape));
            Error::new(message, "choose smaller sizes, or raise the limit on memory")
        })?;
        Ok(Self { element, shape: shape.to_vec(), memory })
    }

    pub fn element(&self) -> Element {
        self.element
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.memory.length() / self.element.bytes()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn bytes(&self) -> &[u8] {
        self.as_slice()
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.as_mut_slice()
    }

    /// The memory seen as `T`s, whatever the elements' type is.
    pub fn as_slice<T: Plain>(&self) -> &[T] {
        // SAFETY: the memory is initialised and aligned for every `Plain` type.
        unsafe { slice::from_raw_parts(self.memory.start().cast(), self.memory.length() / size_of::<T>()) }
    }

    pub fn as_mut_slice<T: Plain>(&mut self) -> &mut [T] {
        // SAFETY: as in `as_slice`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.memory.start().cast(), self.memory.length() / size_of::<T>()) }
    }

    /// The element at `index` in row-major order. Panics past the end.
    #[inline]
    pub fn get(&self, index: usize) -> Number {
        self.element.decode(&self.bytes()[index * self.element.bytes()..][..self.element.bytes()])
    }

    /// Converts `number` as C does it. Panics past the end.
    #[inline]
    pub fn set(&mut self, index: usize, number: Number) {
        let element = self.element;
        element.encode(number, &mut self.bytes_mut()[index * element.bytes()..][..element.bytes()]);
    }

    /// Sets every element to `formula(shape, position)`.
    pub fn fill_with(&mut self, formula: &dyn Fn(&[usize], &[usize]) -> f64) {
        self.fill_from(0, &self.shape.clone(), formula);
    }

    /// The same for the stretch of an array of `shape` that begins at its element `first`.
    pub fn fill_from(&mut self, first: usize, shape: &[usize], formula: &dyn Fn(&[usize], &[usize]) -> f64) {
        let (element, mut position) = (self.element, position_of(first, shape));
        for bytes in self.bytes_mut().chunks_exact_mut(element.bytes()) {
            element.encode(Number::Double(formula(shape, &position)), bytes);
            for (subscript, &extent) in position.iter_mut().zip(shape).rev() {
                *subscript += 1;
                if *subscript < extent {
                    break;
                }
                *subscript = 0;
            }
        }
    }
}

/// The subscripts of the element at `index` in row-major order.
pub fn position_of(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut position = vec![0; shape.len()];
    for (subscript, &extent) in position.iter_mut().zip(shape).rev() {
        (index, *subscript) = (index / extent.max(1), index % extent.max(1));
    }
    position
}

/// A shape as `--shape` takes it: `64x32`.
pub fn shape_text(shape: &[usize]) -> String {
    if shape.is_empty() { "1".to_owned() } else { shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x") }
}

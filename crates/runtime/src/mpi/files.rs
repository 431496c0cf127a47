//! The arrays of a run, as the plain bytes that `rank.c` reads and writes.

use crate::cache::unwritable;
use crate::call::{cell, element_of, fill};
use crate::{ArrayInput, Call, Error, Inputs, Result, Source};
use loopmill_data::Array;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

const SCALAR_BYTES: usize = 16;
/// What is made is made in stretches of so many elements, so that no process holds all of it.
const STRETCH: usize = 1 << 18;

pub(super) fn write_inputs(inputs: &Inputs, folder: &Path) -> Result<()> {
    let mut scalars = Vec::new();
    for &scalar in &inputs.scalars {
        scalars.extend(cell(scalar)?.bytes());
        scalars.resize(scalars.len().next_multiple_of(SCALAR_BYTES), 0);
    }
    fs::write(folder.join("scalars"), scalars).map_err(|cause| unwritable(folder, &cause))?;
    for (number, input) in inputs.arrays.iter().enumerate() {
        let mut file = File::create(folder.join(number.to_string())).map_err(|cause| unwritable(folder, &cause))?;
        in_stretches(input, &mut |bytes| file.write_all(bytes).map_err(|cause| unwritable(folder, &cause)))?;
    }
    Ok(())
}

fn in_stretches(input: &ArrayInput, take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let new =
        |shape: &[usize]| Array::new(element_of(input.element), shape, 0).map_err(|why| Error::data(input.span, why));
    let length: usize = input.shape.iter().product();
    for first in (0..length).step_by(STRETCH) {
        let mut stretch = new(&[STRETCH.min(length - first)])?;
        match &input.source {
            Source::Random { seed } => stretch.fill_random_from(first, *seed, &input.name),
            Source::Formula(formula) => stretch.fill_from(first, &input.shape, &**formula),
            _ => {
                let mut whole = new(&input.shape)?;
                return fill(&mut whole, input).and_then(|()| take(whole.bytes()));
            }
        }
        take(stretch.bytes())?;
    }
    Ok(())
}

pub(super) fn read_results(call: &mut Call, folder: &Path) -> Result<()> {
    for (number, array) in call.arrays_mut().iter_mut().enumerate() {
        let read =
            File::open(folder.join(format!("{number}.out"))).and_then(|mut file| file.read_exact(array.bytes_mut()));
        read.map_err(|cause| Error::Internal(format!("cannot read what the ranks wrote: {cause}")))?;
    }
    Ok(())
}

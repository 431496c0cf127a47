//! A run on arrays that a program lends. The kernel works on copies in a child, so it can harm nothing else.

use crate::isolate::{enter, leave_the_host};
use crate::{Call, Error, Job, Machine, Program, Result, Stage};
use loopmill_ir::Type;
use std::{io, ptr, slice};

/// The bytes of an array.
pub enum Lent<'a> {
    Read(&'a [u8]),
    /// These get the kernel's results, if it ends well.
    Written(&'a mut [u8]),
}

impl Lent<'_> {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Read(bytes) => bytes,
            Self::Written(bytes) => bytes,
        }
    }

    fn written_length(&self) -> usize {
        if let Self::Written(bytes) = self { bytes.len() } else { 0 }
    }
}

impl Job<'_> {
    /// Runs `program` once, and gives the kernel's seconds. `arrays` follow the inputs, whose sources are not read.
    pub fn run_on(&self, machine: &dyn Machine, program: &Program, arrays: &mut [Lent]) -> Result<f64> {
        if !arrays.iter().map(|own| own.bytes().len() as u64).eq(self.inputs.arrays.iter().map(|own| own.bytes())) {
            return Err(Error::Internal("the arrays are not those of the plan".to_owned()));
        }
        self.validate()?;
        let opener = machine.prepare(program, self.cache)?;
        let mut shared = Shared::new(arrays.iter().map(Lent::written_length).sum())
            .map_err(|cause| Error::Internal(format!("there is no memory for the results: {cause}")))?;
        let seconds = self.apart(Some(program), &mut |_| {}, || {
            leave_the_host();
            let mut session = opener()?;
            enter(Stage::Filling);
            let mut call = Call::of_zeros(self.inputs)?;
            call.arrays_mut()
                .iter_mut()
                .zip(&*arrays)
                .for_each(|(copy, own)| copy.bytes_mut().copy_from_slice(own.bytes()));
            enter(Stage::Running { run: 1, of: 1 });
            let seconds = session.run(&mut call)?.seconds;
            enter(Stage::Writing);
            let mut at = 0;
            for (copy, length) in call.arrays().iter().zip(arrays.iter().map(Lent::written_length)) {
                shared.bytes()[at..at + length].copy_from_slice(&copy.bytes()[..length]);
                at += length;
            }
            Ok(seconds)
        })?;
        let mut results = &*shared.bytes();
        for (array, input) in arrays.iter_mut().zip(&self.inputs.arrays) {
            let Lent::Written(bytes) = array else { continue };
            let (own, rest) = results.split_at(bytes.len());
            match input.element {
                // A Rust `bool` must be 0 or 1, whatever undefined C has left there.
                Type::Bool => bytes.iter_mut().zip(own).for_each(|(to, &from)| *to = u8::from(from != 0)),
                _ => bytes.copy_from_slice(own),
            }
            results = rest;
        }
        Ok(seconds)
    }
}

/// Memory that a child shares with its parent, which reads it once the child has ended.
struct Shared {
    start: *mut u8,
    length: usize,
}

// SAFETY: the mapping is owned, like a `Vec`'s buffer.
unsafe impl Send for Shared {}

impl Shared {
    fn new(length: usize) -> io::Result<Self> {
        let (rights, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: a new mapping at an address of the system's choice disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), length.max(1), rights, kind, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start: start.cast(), length }),
        }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping has so many bytes, and starts as zeros.
        unsafe { slice::from_raw_parts_mut(self.start, self.length) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no borrow of it outlives `self`.
        unsafe { libc::munmap(self.start.cast(), self.length.max(1)) };
    }
}

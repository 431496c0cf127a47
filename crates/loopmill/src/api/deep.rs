//! Keeps recursion off the caller's stack.

use super::Error;
use crate::error::{self, Status};
use crate::stack;
use std::mem::ManuallyDrop;
use std::ops::Deref;

/// A panic would be Loopmill's bug, and still only an error to the caller.
pub fn deeply<T: Send>(work: impl FnOnce() -> error::Result<T> + Send) -> Result<T, Error> {
    let result = match stack::run(work) {
        Ok(Ok(result)) => result,
        Ok(Err(_)) => {
            Err(error::Error::new(Status::Refused, "Loopmill panicked", "this is its fault, not the kernel's"))
        }
        Err(cause) => Err(error::Error::new(
            Status::Missing,
            format!("cannot start a thread with a large stack: {cause}"),
            "raise the limit on address space or on threads",
        )),
    };
    result.map_err(Error::new)
}

/// Holds statements, whose destructors recurse too.
pub struct Deep<T: Send>(Option<Box<T>>);

impl<T: Send> Deep<T> {
    pub fn new(value: T) -> Self {
        Self(Some(Box::new(value)))
    }
}

impl<T: Send> Deref for Deep<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_deref().expect("it is only taken to be dropped")
    }
}

impl<T: Send> Drop for Deep<T> {
    fn drop(&mut self) {
        // Without a thread, a leak is safer than an overflow.
        let value = ManuallyDrop::new(self.0.take());
        let _ = stack::run(move || drop(ManuallyDrop::into_inner(value)));
    }
}

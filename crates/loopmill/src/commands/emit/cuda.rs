use crate::cli::Emit;
use crate::error::{Error, Result, Status};
use crate::report::Report;

pub fn emit(_: &Emit) -> Result<Report> {
    Err(Error::new(Status::Missing, "the target `cuda` is not available in this version", ""))
}

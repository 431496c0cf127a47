//! CUDA source to machine code.

use crate::{Error, Result};
use cudarc::nvrtc::{result, sys};
use std::ffi::CString;

pub(super) fn options((major, minor): (u32, u32), exact: bool) -> Vec<String> {
    let fixed = ["--std=c++17", "--prec-div=true", "--prec-sqrt=true", "--ftz=false", "--disable-warnings"];
    let chosen = [format!("--gpu-architecture=sm_{major}{minor}"), format!("--fmad={}", !exact)];
    fixed.into_iter().map(str::to_owned).chain(chosen).collect()
}

fn require_library() -> Result<()> {
    // SAFETY: it only tries to load the library. Every other call panics without that.
    if unsafe { sys::is_culib_present() } {
        return Ok(());
    }
    Err(Error::Missing {
        what: "NVRTC (libnvrtc.so), CUDA's run-time compiler,".to_owned(),
        help: "install the CUDA toolkit, and add the folder of libnvrtc.so to LD_LIBRARY_PATH".to_owned(),
    })
}

fn failed(error: result::NvrtcError) -> Error {
    Error::Internal(format!("NVRTC failed: {:?}", error.0))
}

pub(super) fn version() -> Result<(u32, u32)> {
    require_library()?;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both are valid for the call.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(failed)?;
    Ok((major.unsigned_abs(), minor.unsigned_abs()))
}

/// The program is left to the end of the process, which is isolated for this alone.
pub(super) fn compile(source: &str, options: &[String]) -> Result<Vec<u8>> {
    let mut options = options.to_vec();
    // NVRTC's own cache would start the driver, which takes longer than most builds.
    if version()? >= (12, 9) {
        options.push("--no-cache".to_owned());
    }
    let source = CString::new(source).map_err(|_| Error::Internal("the generated CUDA holds a NUL".to_owned()))?;
    let program = result::create_program(&source, Some(c"kernel.cu")).map_err(failed)?;
    // SAFETY: the program and its source are alive, and the image has the size that NVRTC asks for.
    unsafe {
        if let Err(error) = result::compile_program(program, &options) {
            let log: Vec<u8> = result::get_program_log(program).map_err(failed)?.iter().map(|&c| c as u8).collect();
            return Err(rejected(error, String::from_utf8_lossy(&log).trim_end_matches('\0')));
        }
        let mut bytes = 0;
        sys::nvrtcGetCUBINSize(program, &mut bytes).result().map_err(failed)?;
        let mut image = vec![0_u8; bytes];
        sys::nvrtcGetCUBIN(program, image.as_mut_ptr().cast()).result().map_err(failed)?;
        Ok(image)
    }
}

fn rejected(error: result::NvrtcError, log: &str) -> Error {
    let complaint = log.lines().take(12).collect::<Vec<_>>().join("\n");
    if error.0 == sys::nvrtcResult::NVRTC_ERROR_INVALID_OPTION {
        let help = "install a CUDA toolkit that supports this card".to_owned();
        return Error::Missing { what: format!("an NVRTC that knows this card ({complaint})"), help };
    }
    Error::Internal(format!("NVRTC rejected the generated code:\n{complaint}"))
}

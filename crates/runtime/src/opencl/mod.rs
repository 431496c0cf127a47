//! Any device of any OpenCL platform. The library is loaded at run time, and only in isolated processes.

mod bitstream;
mod session;

pub use bitstream::Bitstream;

use crate::isolate::apart;
use crate::{Cache, Error, Machine, Opener, Program, Result};
use opencl3::device::{self as cl, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::ClError;
use opencl3::platform::Platform;
use serde::{Deserialize, Serialize};
use session::DeviceSession;

/// Cards of this compute capability and later ones have the shuffles that the prelude asks for.
const SHUFFLES_FROM: u32 = 7;
const POCL_METHOD: &str = "POCL_WORK_GROUP_METHOD";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Device {
    /// Among the devices of all platforms.
    pub number: usize,
    pub name: String,
    pub platform: String,
    /// As in `OpenCL 3.0 PoCL 5.0+debian Linux`.
    platform_version: String,
    pub is_gpu: bool,
    pub compute_units: u32,
    pub most_threads: u32,
    pub memory_bytes: u64,
    pub cache_bytes: u64,
    pub local_bytes: u64,
    pub has_shuffles: bool,
    /// Its floats keep subnormals, and their quotients and roots can be rounded as in C.
    pub rounds_as_c: bool,
}

/// All devices, of which there is at least one.
pub fn devices() -> Result<Vec<Device>> {
    apart("looking for OpenCL devices", || {
        let all = handles()?.into_iter().enumerate();
        all.map(|(number, (platform, handle))| {
            describe(number, platform, &handle).map_err(failed("describing a device"))
        })
        .collect()
    })
}

/// A GPU's `source`, allowed to fuse its multiplications and additions unless it is `exact`.
pub fn contracted(source: &str, exact: bool) -> String {
    format!("#pragma OPENCL FP_CONTRACT {}\n{source}", if exact { "OFF" } else { "ON" })
}

/// For `map_err`: the driver failed while `doing` something.
fn failed(doing: &str) -> impl Fn(ClError) -> Error {
    move |error| Error::Internal(format!("OpenCL failed while {doing}: {error}"))
}

fn handles() -> Result<Vec<(Platform, cl::Device)>> {
    let missing = |what: String| {
        let help =
            "install your device's OpenCL driver, or PoCL for this CPU (on Debian: apt-get install pocl-opencl-icd)";
        Error::Missing { what, help: help.to_owned() }
    };
    let platforms =
        opencl3::platform::get_platforms().map_err(|error| missing(format!("an OpenCL platform ({error})")))?;
    let mut all = Vec::new();
    for platform in &platforms {
        // A platform whose hardware is absent must not hide the others.
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
        all.extend(devices.into_iter().map(|id| (*platform, cl::Device::new(id))));
    }
    if all.is_empty() { Err(missing("an OpenCL platform with a device".to_owned())) } else { Ok(all) }
}

fn describe(number: usize, platform: Platform, handle: &cl::Device) -> std::result::Result<Device, ClError> {
    let as_c = cl::CL_FP_DENORM | cl::CL_FP_INF_NAN | cl::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    let is_nvidia = handle.extensions()?.contains("cl_nv_device_attribute_query");
    let along_x = handle.max_work_item_sizes()?.first().copied().unwrap_or(1);
    Ok(Device {
        number,
        name: handle.name()?.trim().to_owned(),
        platform: platform.name()?,
        platform_version: platform.version()?,
        is_gpu: handle.dev_type()? == CL_DEVICE_TYPE_GPU,
        compute_units: handle.max_compute_units()?,
        most_threads: handle.max_work_group_size()?.min(along_x).try_into().unwrap_or(u32::MAX),
        memory_bytes: handle.global_mem_size()?,
        cache_bytes: handle.global_mem_cache_size()?,
        local_bytes: handle.local_mem_size()?,
        has_shuffles: is_nvidia && handle.compute_capability_major_nv()? >= SHUFFLES_FROM,
        rounds_as_c: handle.single_fp_config()? & as_c == as_c,
    })
}

impl Device {
    /// PoCL's usual way with barriers miscompiles some kernels. From version 4 it has a better one; before, only one
    /// without vectors is right where a failed check can skip to a barrier. Either must be asked for before the
    /// library is loaded.
    fn choose_pocls_method(&self, has_checks: bool) {
        let version = self.platform_version.split_once("PoCL ").and_then(|own| own.1.split('.').next()?.parse().ok());
        let method =
            version.and_then(|version: u32| if version >= 4 { Some("cbs") } else { has_checks.then_some("loops") });
        if let Some(method) = method.filter(|_| std::env::var_os(POCL_METHOD).is_none()) {
            // SAFETY: this is the only thread of an isolated process.
            unsafe { std::env::set_var(POCL_METHOD, method) };
        }
    }
}

impl Machine for Device {
    fn prepare(&self, program: &Program, cache: &Cache) -> Result<Opener> {
        let source = program.device_source.as_deref();
        let source = source.ok_or_else(|| Error::Internal("the program has no part for a device".to_owned()))?;
        if program.exact && !self.rounds_as_c {
            let what = format!("a device that rounds floats as C does ({} does not)", self.name);
            return Err(Error::Missing { what, help: "leave out --exact, or name another --device".to_owned() });
        }
        let source = contracted(source, program.exact);
        let options = [
            ("-w", true),
            ("-cl-fp32-correctly-rounded-divide-sqrt", self.rounds_as_c),
            ("-DLM_SHUFFLES", self.has_shuffles),
        ];
        let options = options.into_iter().filter(|own| own.1).map(|own| own.0).collect::<Vec<_>>().join(" ");
        let (device, host) = (self.clone(), cache.build_program(program)?);
        // Drivers keep what they have built, so the cache holds only the host's part.
        let has_checks = !program.checks.is_empty();
        Ok(Box::new(move || {
            device.choose_pocls_method(has_checks);
            Ok(Box::new(DeviceSession::open(&device, &host, &source, &options)?))
        }))
    }
}

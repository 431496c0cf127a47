//! A GPU design as CUDA, and the C that launches it.

use crate::Generated;
use loopmill_lower::gpu::Design;

pub fn generate(design: &Design) -> Generated {
    let source = format!("{}#error \"{} has no CUDA yet\"\n", crate::HOST_HEADER, design.kernel.name);
    Generated { source, flags: Vec::new(), device_source: Some(String::new()), checks: Vec::new() }
}

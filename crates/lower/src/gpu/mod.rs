//! A GPU plan carried out.

use loopmill_analysis::Analysis;
use loopmill_ir::Kernel;
use loopmill_plan::gpu::Plan;

#[derive(Clone, Debug)]
pub struct Design {
    pub kernel: Kernel,
}

pub fn lower(analysis: &Analysis, _plan: &Plan) -> Design {
    Design { kernel: analysis.kernel.clone() }
}

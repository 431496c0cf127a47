//! A GPU design as CUDA or OpenCL, and the C that launches it.

mod block;
mod descents;
mod dialect;
mod faults;
mod function;
mod host;
mod numbers;
mod pass;
mod scatter;
pub(crate) mod schedule;
mod tile;
mod walk;
mod wave;

pub use dialect::Dialect;
pub(crate) use dialect::opencl_type;

use crate::expression::c_type;
use crate::printer::{Intrinsics, Printer};
use crate::{Generated, HOST_HEADER};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{BinOp, Math, Op, Scalar, Type, Value, Values};
use loopmill_lower::gpu::Design;

pub(crate) const LAUNCH_HEADER: &str = include_str!("launch.h");

pub fn generate(design: &Design, dialect: Dialect) -> Generated {
    let intrinsics = |values: &mut Values, value| intrinsic(design, values, value);
    let mut printer = Printer::new(&design.kernel, &design.fixed);
    let functions = functions(&mut printer, &intrinsics, dialect, design, "extern \"C\"");
    let device_source = [dialect.prelude(), functions].join("\n");
    host::print(&mut printer, dialect, design);
    let source = [HOST_HEADER, LAUNCH_HEADER, &printer.take_text()].join("\n");
    Generated { source, flags: Vec::new(), device_source: Some(device_source), checks: printer.checks }
}

/// The card's code but for its prelude. CUDA's functions have this `linkage`.
fn functions<'a>(
    printer: &mut Printer<'a>,
    intrinsics: &'a Intrinsics<'a>,
    dialect: Dialect,
    design: &Design,
    linkage: &str,
) -> String {
    printer.intrinsics = Some(intrinsics);
    printer.stays_rolled = Some(descents::has_narrow_descent);
    printer.tables(if dialect == Dialect::Cuda {
        "__device__ const"
    } else {
        "__attribute__((aligned(16))) __constant"
    });
    for number in 0..design.functions.len() {
        printer.line("");
        function::print(printer, dialect, design, number, linkage);
    }
    // NVIDIA's driver crashes on a program without kernels.
    if design.functions.is_empty() && dialect == Dialect::OpenCl {
        printer.line("__kernel void lm_nothing(void) {}");
    }
    (printer.intrinsics, printer.stays_rolled) = (None, None);
    dialect.respelled(&(std::mem::take(&mut printer.helpers) + &printer.take_text()))
}

fn intrinsic(design: &Design, values: &mut Values, value: Value) -> Option<(&'static str, Vec<Value>)> {
    if let Some(root) = design.roots.get(&value) {
        return Some((if root.is_never_subnormal { "lm_root_of_normal" } else { "lm_root" }, vec![root.operand]));
    }
    match values.op(value).clone() {
        _ if !design.refines || values.ty(value) != Type::F32 => None,
        Op::Call(Math::Sqrt, operands) => Some(("lm_sqrt", operands)),
        Op::Binary(BinOp::Div, a, b) => match values.constant_of(b).map(|divisor| divisor.as_f64() as f32) {
            None => Some(("lm_divide", vec![a, b])),
            Some(divisor) if divisor.is_normal() && divisor.recip().is_normal() && divisor.to_bits() << 9 != 0 => {
                Some(("lm_divide_with", vec![a, b, values.constant(Scalar::float(Type::F32, divisor.recip().into()))]))
            }
            Some(_) => None,
        },
        _ => None,
    }
}

fn fresh_for(printer: &mut Printer, value: Value) -> String {
    let hint = printer.values.name(value).unwrap_or_default().to_owned();
    printer.fresh(&hint)
}

/// Defines a lambda or a function for `op`, and gives its name.
fn combiner(printer: &mut Printer, dialect: Dialect, op: ReduceOp, ty: Type) -> String {
    let (name, [total, partial]) =
        (printer.fresh("combine"), ["total", "partial"].map(|own| printer.values.leaf(ty, own)));
    let (spelled, is_lambda) = (c_type(ty), dialect == Dialect::Cuda);
    let parameters = format!("(const {spelled} total, const {spelled} partial)");
    let define = |printer: &mut Printer| {
        printer.open(match is_lambda {
            true => format!("const auto {name} = []{parameters} -> {spelled}"),
            false => format!("LM_INLINE {spelled} {name}{parameters}"),
        });
        printer.bind(total, "total");
        printer.bind(partial, "partial");
        let combined = op.combine(&mut printer.values, total, partial);
        let combined = printer.value(combined);
        printer.line(format!("return {combined};"));
        printer.close_with(if is_lambda { ";" } else { "" });
    };
    if is_lambda {
        define(printer);
    } else {
        let text = printer.apart(define);
        printer.helpers += &text;
    }
    name
}

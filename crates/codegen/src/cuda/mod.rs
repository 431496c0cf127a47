//! A GPU design as CUDA, and the C that launches it.

mod block;
mod host;
mod pass;
mod scatter;
mod tile;
mod walk;
mod wave;

use crate::expression::c_type;
use crate::printer::Printer;
use crate::{Generated, HOST_HEADER};
use loopmill_analysis::ReduceOp;
use loopmill_ir::{ArrayId, BinOp, Kernel, Math, Op, Scalar, Type, Value, Values};
use loopmill_lower::gpu::{Design, Function};

pub fn generate(design: &Design) -> Generated {
    let intrinsics = |values: &mut Values, value| intrinsic(design, values, value);
    let mut printer = Printer::new(&design.kernel, &design.fixed);
    printer.intrinsics = Some(&intrinsics);
    printer.tables("__device__ const");
    for (number, function) in design.functions.iter().enumerate() {
        printer.line("");
        print_function(&mut printer, design, number, function);
    }
    let device_source =
        [include_str!("device.cuh"), include_str!("blocks.cuh"), include_str!("reciprocals.cuh"), &printer.take_text()]
            .join("\n");
    printer.intrinsics = None;
    host::print(&mut printer, design);
    let source = [HOST_HEADER, include_str!("launch.h"), &printer.take_text()].join("\n");
    Generated { source, flags: Vec::new(), device_source: Some(device_source), checks: printer.checks }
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

fn print_function(printer: &mut Printer, design: &Design, number: usize, function: &Function) {
    let mut parameters = vec!["lm_record *lm_faults".to_owned()];
    parameters.extend(function.arrays.iter().map(|&array| pointer(printer, design, function, array)));
    let names: Vec<String> = function.arguments.iter().map(|&value| fresh_for(printer, value)).collect();
    let typed = function.arguments.iter().zip(&names);
    parameters.extend(typed.map(|(&value, name)| format!("const {} {name}", c_type(printer.values.ty(value)))));
    let resident = function.together.map(|blocks| format!(", {blocks}"));
    let bounds = format!("__launch_bounds__({}{})", function.threads, resident.unwrap_or_default());
    printer.open(format!("extern \"C\" __global__ void {bounds} lm_kernel_{number}({})", parameters.join(", ")));
    function.arguments.iter().zip(names).for_each(|(&value, name)| printer.bind(value, name));
    if function.heeds_faults {
        let waits = function.may_spin && block::meets(design, function);
        printer.line(if waits { block::END_TOGETHER } else { "if (lm_faults->site_after) return;" });
    }
    match function.pass {
        Some((stream, pass)) => pass::print(printer, &design.streams[stream], pass, &function.body),
        None => block::print(printer, design, function),
    }
    printer.close();
}

fn fresh_for(printer: &mut Printer, value: Value) -> String {
    let hint = printer.values.name(value).unwrap_or_default().to_owned();
    printer.fresh(&hint)
}

/// The parameter for `array`.
fn pointer(printer: &Printer, design: &Design, function: &Function, array: ArrayId) -> String {
    let (ty, name) = (c_type(design.kernel[array].element), printer.array(array));
    let is_written = match function.pass {
        Some((stream, pass)) => design.streams[stream].written(pass).contains(&array),
        None => Kernel::written_by(&function.body).contains(&array),
    };
    match () {
        () if function.copies.contains_key(&array) => format!("{ty} *{name}_copies"),
        () if !is_written => format!("const {ty} *__restrict__ {name}"),
        // `__restrict__` would let a value be kept in a register across a barrier.
        () if block::meets(design, function) => format!("{ty} *{name}"),
        () => format!("{ty} *__restrict__ {name}"),
    }
}

/// Defines a lambda for `op`, and gives its name.
fn combiner(printer: &mut Printer, op: ReduceOp, ty: Type) -> String {
    let (name, [total, partial]) =
        (printer.fresh("combine"), ["total", "partial"].map(|own| printer.values.leaf(ty, own)));
    printer.open(format!("const auto {name} = [](const {0} total, const {0} partial) -> {0}", c_type(ty)));
    printer.bind(total, "total");
    printer.bind(partial, "partial");
    let combined = op.combine(&mut printer.values, total, partial);
    let combined = printer.value(combined);
    printer.line(format!("return {combined};"));
    printer.close_with(";");
    name
}

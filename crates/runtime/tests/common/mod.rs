//! Kernels' signatures, built by hand. Parameter number k is declared on line k + 2.

use loopmill_ir::{Array, ArrayId, Diagnostic, Kernel, ScalarParam, Span, Storage, Type, Value};
use loopmill_runtime::{Arguments, Binding, Error, Inputs, Result};

pub fn line(line: usize) -> Span {
    Span { file: 0, line: line as u32, column: 1 }
}

pub fn kernel() -> Kernel {
    Kernel { name: "f".to_owned(), span: line(1), ..Kernel::default() }
}

fn next_line(kernel: &Kernel) -> Span {
    line(2 + kernel.scalars.len() + kernel.arrays.len())
}

pub fn scalar(kernel: &mut Kernel, name: &str, ty: Type) -> Value {
    let (value, span) = (kernel.values.leaf(ty, name), next_line(kernel));
    kernel.scalars.push(ScalarParam { name: name.to_owned(), value, span });
    value
}

pub fn array(kernel: &mut Kernel, name: &str, element: Type, extents: &[Value]) -> ArrayId {
    let shape: Vec<_> = extents.iter().map(|&extent| kernel.values.cast(extent, Type::I64)).collect();
    let (view, span) = (shape.iter().skip(1).copied().collect(), next_line(kernel));
    let storage = Storage::Argument;
    kernel.add_array(Array { name: name.to_owned(), element, storage, shape, open: false, view, span })
}

/// From words like `n=4`.
pub fn arguments(words: &[&str]) -> Arguments {
    let pair = |word: &&str| word.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).unwrap();
    Arguments { args: words.iter().map(pair).collect(), ..Arguments::default() }
}

pub fn bind(kernel: &Kernel, arguments: &Arguments) -> Result<Inputs> {
    let binding = Binding::new(kernel, arguments)?;
    binding.inputs(kernel, &binding.known)
}

#[track_caller]
pub fn refusal<T: std::fmt::Debug>(result: Result<T>) -> Diagnostic {
    match result {
        Err(Error::Refused(diagnostic)) => diagnostic,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

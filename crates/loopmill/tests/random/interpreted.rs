//! The middle end alone, in the interpreter: many more kernels in the same time, and sizes that are too small.

use crate::generate::Random;
use loopmill_analysis::{Analysis, analyse};
use loopmill_ir::{BinOp, Kernel, Known, Rewriter, Scalar, Stmt, Trap, walk_mut};
use std::path::Path;

const MOST_STEPS: u64 = 2_000_000;

/// The normal form does what the C does, also with every loop backwards that the analysis lets run in any order.
/// Where the C leaves an array, a check must stop it.
pub fn check(path: &Path, seed: u64) -> Result<(), String> {
    let kernel = loopmill_front::compile(path, &Default::default()).map_err(|error| format!("{error:?}"))?.kernel;
    let (mut random, mut known, mut sizes) = (Random(!seed), Known::default(), String::new());
    for scalar in &kernel.scalars {
        let value = match scalar.name.as_str() {
            "shift" | "steps" => random.between(0, 3),
            _ if random.one_in(8) => random.between(1, 3),
            _ => random.between(4, 9),
        };
        known.set(scalar.value, Scalar::int(kernel.values.ty(scalar.value), value.into()));
        sizes += &format!(" --arg {}={value}", scalar.name);
    }
    let inputs = inputs(&kernel, &known, &mut random);
    let run = |kernel: &Kernel| {
        let mut arrays = inputs.clone();
        kernel.interpret(&known, &mut arrays, MOST_STEPS).map(|()| arrays)
    };
    let normal = loopmill_normalise::normalise(kernel.clone(), known.clone(), Default::default())
        .map_err(|error| error.message)?;
    normal.kernel.verify().map_err(|faults| format!("{}{sizes}: {faults:?}", path.display()))?;
    let analysis = analyse(normal.kernel, normal.sizes);
    let expected = run(&kernel);
    for (form, outcome) in [("in normal form", run(&analysis.kernel)), ("backwards", run(&backwards(&analysis)))] {
        let agrees = match (&expected, &outcome) {
            // An access whose value is never used may be gone.
            (Err(Trap::Outside { .. } | Trap::StepLimit), Ok(_) | Err(Trap::Required { .. } | Trap::StepLimit)) => true,
            _ => expected.is_ok() && expected == outcome,
        };
        if !agrees {
            let traps = (expected.err(), outcome.err());
            return Err(format!("{}{sizes} differs {form}; the traps are {traps:?}", path.display()));
        }
    }
    Ok(())
}

fn inputs(kernel: &Kernel, known: &Known, random: &mut Random) -> Vec<Vec<Scalar>> {
    let array = |id| {
        let ty = kernel[id].element;
        let scale = if ty.is_float() { 0.01 } else { 1.0 };
        (0..kernel.length(id, known).unwrap())
            .map(|_| Scalar::float(ty, scale * random.between(0, 99) as f64))
            .collect()
    };
    kernel.argument_arrays().into_iter().map(array).collect()
}

fn backwards(analysis: &Analysis) -> Kernel {
    let mut kernel = analysis.kernel.clone();
    let values = &mut kernel.values;
    walk_mut(&mut kernel.body, &mut |stmt| {
        let Stmt::Loop(looped) = stmt else { return };
        let Some(bound) = looped.bound().filter(|_| analysis.role(looped).may_reorder(true)) else { return };
        let (last, done) =
            (values.binary_int(BinOp::Sub, bound, 1), values.binary(BinOp::Sub, looped.index, looped.start));
        let mut mirror = Rewriter::with([(looped.index, values.binary(BinOp::Sub, last, done))]);
        mirror.apply(values, &mut looped.body);
        looped.carried.iter_mut().for_each(|carried| carried.next = mirror.value(values, carried.next));
    });
    kernel
}

//! How often each transformation fired, going by the notes of a run's plan.

use crate::plans::Target;
use serde_json::Value;

/// A name, and the words of a note that show it.
type Transformation = (&'static str, &'static str);

const CPU: [Transformation; 19] = [
    ("vectors", " at once"),
    ("threads", "shared among"),
    ("cascade", "sweeps a pass"),
    ("fusion", "nests fused"),
    ("tiles", "streamed along"),
    ("strips", "in strips of"),
    ("patches", "in patches of"),
    ("fetched ahead", "; fetched ahead"),
    ("rows in registers", "rows at a time"),
    ("copy left out", "copy left out"),
    ("ordered fold", "gathered in order"),
    ("matrix product", "a matrix product"),
    ("factorisation or solve", "by panels"),
    ("all pairs", "inner loops together"),
    ("scan", "by a scan"),
    ("sift", "sift out"),
    ("table", "tabulated"),
    ("sums by key", "sums by key"),
    ("fission", "split off"),
];

const RANKS: [Transformation; 6] = [
    ("rows", "split by rows"),
    ("halos", "halos of"),
    ("cascade", "steps an exchange"),
    ("far rows", "sent to all"),
    ("all-reduce", "all-reduce"),
    ("ordered fold", "one rank after another"),
];

const GPU: [Transformation; 17] = [
    ("grid", "a thread, blocks of"),
    ("block a cell", "threads for each cell"),
    ("window", "streamed through registers"),
    ("cascade", "sweeps a pass"),
    ("fusion", "nests fused"),
    ("wavefront", "a wavefront"),
    ("matrix product", "a matrix product"),
    ("factorisation or solve", "panels of"),
    ("all pairs", "all pairs"),
    ("tree", "as a tree"),
    ("arg-min", "winning cell"),
    ("ordered fold", "gathered in order"),
    ("sums by key", "with atomics"),
    ("last store", "last store to each"),
    ("scan", "a scan"),
    ("sift", "something to do"),
    ("reduction in parts", "cut in parts"),
];

const CUDA: [Transformation; 2] = [("single block", "by one block"), ("resident grid", "in one launch")];

const CIRCUIT: [Transformation; 8] = [
    ("pipeline", "II = "),
    ("window", "a stream with"),
    ("lanes", " lanes"),
    ("cascade", "sweeps a pass"),
    ("strips", "strips of"),
    ("units", " units"),
    ("recurrence", "from the trip before"),
    ("ordered accesses", "may meet an earlier trip"),
];

pub struct Coverage {
    kernels: usize,
    counts: Vec<(Transformation, usize)>,
}

impl Coverage {
    pub fn of(target: Target) -> Self {
        let all = match target {
            Target::Cpu => CPU.to_vec(),
            Target::Ranks => RANKS.to_vec(),
            Target::Cuda => [&GPU[..], &CUDA].concat(),
            Target::Opencl => GPU.to_vec(),
            Target::Rtl => CIRCUIT.to_vec(),
        };
        Self { kernels: 0, counts: all.into_iter().map(|own| (own, 0)).collect() }
    }

    pub fn add(&mut self, result: &Value) {
        let notes = result["notes"].to_string();
        self.kernels += 1;
        self.counts.iter_mut().for_each(|((_, words), count)| *count += usize::from(notes.contains(*words)));
    }

    pub fn never_fired(&self) -> Vec<&'static str> {
        self.counts.iter().filter(|own| own.1 == 0).map(|((name, _), _)| *name).collect()
    }

    pub fn report(&self) -> String {
        let counts: Vec<String> = self.counts.iter().map(|((name, _), count)| format!("{name} {count}")).collect();
        format!("{} kernels passed: {}", self.kernels, counts.join(", "))
    }
}

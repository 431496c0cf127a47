//! Random choices for each target, small enough that a tiny grid has the seams of a large one.

use crate::generate::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cpu,
    /// The CPU, with its grid split.
    Ranks,
    Cuda,
    Opencl,
    Rtl,
}

/// Options of `run`. Some of its `--set`s may be illegal for the kernel.
pub fn options(target: Target, seed: u64) -> Vec<String> {
    let random = &mut Random(!seed);
    let machine =
        if target == Target::Ranks { format!("--ranks={}", 2 + seed % 3) } else { format!("--target={target:?}") };
    let mut options = vec![machine.to_lowercase(), format!("--seed={}", seed % 7)];
    // Sums are reordered and quotients refined only without it.
    options.extend((!random.one_in(6)).then(|| "--exact".to_owned()));
    let choices = match target {
        Target::Cpu | Target::Ranks => cpu(random),
        Target::Cuda | Target::Opencl => gpu(random, target),
        Target::Rtl => {
            options.push(format!("--stalls={}", 1 + seed % 1000));
            options.push(format!("--device={}", random.pick(&["u280", "de5-net", "max3"])));
            circuit(random)
        }
    };
    let is_forced = !random.one_in(8);
    let chosen = choices.into_iter().filter(|&(odds, _)| is_forced && random.one_in(odds));
    options.extend(chosen.map(|(_, choice)| format!("--set={choice}")));
    options
}

/// Each with its odds of being made. Those that may be illegal come last.
type Choices = Vec<(i64, String)>;

fn switches(odds: i64, keys: &[&str], value: &str) -> Choices {
    keys.iter().map(|key| (odds, format!("{key}={value}"))).collect()
}

fn cpu(random: &mut Random) -> Choices {
    let mut choices = switches(12, &["window", "scan", "table", "pairs", "fission", "sift", "generate"], "off");
    choices.extend([
        (1, format!("units={}", random.between(1, 4))),
        (2, "scatter=on".to_owned()),
        (3, "prefetch=on".to_owned()),
        (3, format!("patch={}", random.between(2, 24))),
        (2, format!("vector={}", random.pick(&[128, 128, 256]))),
        (2, format!("lanes={}", 2 << random.between(0, 3))),
        (2, format!("block={}", 2 << random.between(0, 3))),
        (3, format!("tile={}", random.between(1, 12))),
        (2, format!("strip={}", random.between(4, 40))),
        (1, format!("depth={}", random.between(1, 7))),
    ]);
    choices
}

fn gpu(random: &mut Random, target: Target) -> Choices {
    let mut choices = switches(2, &["skew", "pairs", "split", "scatter", "sift", "scan"], "on");
    choices.extend(switches(3, &["resident"], if target == Target::Cuda { "on" } else { "off" }));
    choices.extend([
        (2, format!("block={}", 4 << random.between(0, 2))),
        (2, format!("lanes={}", random.between(1, 4))),
        (2, format!("units={}", random.between(1, 4))),
        (1, format!("window={}", random.pick(&["on", "on", "on", "off"]))),
        (2, format!("tile={}x{}", random.between(1, 30), random.between(4, 24))),
        (2, format!("depth={}", random.between(2, 5))),
    ]);
    choices
}

fn circuit(random: &mut Random) -> Choices {
    let keys = ["pipeline", "restrict", "forward", "prefetch", "burst", "select", "generate", "window"];
    let mut choices = switches(14, &keys, "off");
    // Left to itself, the search builds circuits that take minutes to compile.
    choices.extend([
        (1, format!("lanes={}", random.pick(&[1, 1, 2, 3, 4]))),
        (1, format!("depth={}", random.pick(&[1, 2, 2, 3, 4, 6]))),
        (3, format!("units={}", random.between(2, 3))),
        (4, format!("place={}", random.pick(&["chip", "dram", "host"]))),
        (3, format!("strip={}", random.between(3, 20))),
    ]);
    choices
}

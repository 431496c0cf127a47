//! Many kernels, each emitted at one size and called at others.

use crate::folder::Folder;
use crate::generate::{self, Random};
use crate::kernels::{Kernel, root, workers::assert_each};
use std::sync::atomic::{AtomicUsize, Ordering};
use tempfile::TempDir;

const SUITE: [(&str, &str); 15] = [
    ("nw", "m=245 n=361"),
    ("pathfinder", "rows=13 cols=1211"),
    ("hotspot", "rows=61 cols=137 steps=5"),
    ("srad", "rows=59 cols=129 steps=3"),
    ("lud", "n=87"),
    ("cfd", "n=301 steps=2"),
    ("leukocyte", "rows=35 cols=33 top=3 band=29 circles=2 points=11 radius=2 cells=2 height=7 width=13 limit=4"),
    ("backprop", "n=999"),
    ("kmeans", "n=501 d=17 k=5"),
    ("nn", "n=5009"),
    ("streamcluster", "n=301 d=17 tries=5 z=3"),
    ("gem", "m=129 n=153"),
    ("stencil7", "nz=17 ny=19 nx=71 steps=3"),
    ("himeno", "ni=12 nj=13 nk=49 steps=3"),
    ("cg", ""),
];

/// With each whole number among its arguments changed by `change`.
fn changed(kernel: &Kernel, mut change: impl FnMut(i64) -> i64) -> Kernel {
    let words = kernel.words("");
    let pairs = words.iter().filter_map(|word| word.strip_prefix("--arg=")?.split_once('='));
    let pairs = pairs.filter_map(|(name, value)| Some(format!("{name}={}", change(value.parse().ok()?))));
    kernel.clone().with(&pairs.collect::<Vec<_>>().join(" "))
}

/// Larger, smaller, tiny and mixed.
fn other_sizes(kernel: &Kernel, seed: u64) -> Vec<Kernel> {
    let mut random = Random(seed);
    vec![
        changed(kernel, |size| size + if size > 8 { random.between(1, size.min(3000)) } else { random.between(0, 2) }),
        changed(kernel, |size| if size > 8 { random.between(size / 3, size - 1) } else { size }),
        changed(kernel, |size| size.min(random.between(0, 4))),
        changed(kernel, |size| if random.one_in(3) { random.between(1, 20) } else { size }),
    ]
}

/// How many calls were checked, and how many of them ran the tuned code.
#[derive(Default)]
struct Tally([AtomicUsize; 2]);

impl Tally {
    /// The tuned code must take the emitted sizes. Sizes that the C itself does not take are passed over.
    fn try_sizes(&self, kernel: &Kernel, options: &str, seed: u64) -> Result<(), String> {
        let told = |what: String| format!("loopmill emit --target=c {}\n{what}", kernel.words(options).join(" "));
        let is_valid = |kernel: &Kernel| kernel.call("run", "--exact --set=level=none --timeout=20").is_ok();
        let folder = match Folder::of(kernel, options) {
            Err(why) if ["to the compiler", "is static"].iter().any(|own| why.contains(own)) || !is_valid(kernel) => {
                return Ok(());
            }
            folder => folder.map_err(told)?,
        };
        let (mut fallbacks, own) = (Vec::new(), folder.make("check"));
        match own {
            Err(_) if !is_valid(kernel) => return Ok(()),
            own if !own.as_ref().is_ok_and(|said| said.contains("in the tuned code")) => {
                return Err(told(format!("{}guards: {:?}", own.unwrap_or_else(|why| why), folder.guards())));
            }
            _ => {}
        }
        for resized in other_sizes(kernel, seed) {
            let sizes = resized.words("")[1..].join(" ").replace("--arg=", "");
            match folder.check_at(&resized) {
                Err(why) if why.contains("does not have the original code") || !is_valid(&resized) => {}
                outcome => {
                    let is_tuned = outcome.map_err(|why| told(format!("called with {sizes}: {why}")))?;
                    self.0[0].fetch_add(1, Ordering::Relaxed);
                    self.0[1].fetch_add(is_tuned.into(), Ordering::Relaxed);
                    fallbacks.extend((!is_tuned).then_some(sizes));
                }
            }
        }
        let (plan, guards) = (&folder.report["plan"]["words"], folder.guards().join("; "));
        println!(
            "{} {options}\n    {plan}\n    guards: {guards}\n    fell back at {fallbacks:?}",
            kernel.words("").join(" ")
        );
        Ok(())
    }

    fn assert_mostly_tuned(self) {
        let [all, tuned] = self.0.map(AtomicUsize::into_inner);
        println!("{tuned} of {all} calls at other sizes ran the tuned code");
        assert!(3 * tuned >= 2 * all);
    }
}

/// Each width of vectors in turn, with and without `--exact`.
fn options(turn: u64) -> String {
    let exact = if turn % 4 == 3 { "" } else { "--exact" };
    format!("{exact} --set=vector={}", [512, 256, 128][(turn % 3) as usize])
}

fn chosen(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

/// `LOOPMILL_TEST_ONLY` is a part of the paths to take, and `LOOPMILL_TEST_SEED` changes the sizes and the options.
fn assert_all(mut kernels: Vec<Kernel>) {
    let (tally, only) = (Tally::default(), std::env::var("LOOPMILL_TEST_ONLY").unwrap_or_default());
    kernels.retain(|kernel| only.split(',').any(|part| kernel.path.to_string_lossy().contains(part)));
    let turns = (chosen("LOOPMILL_TEST_SEED", 0)..).zip(kernels);
    assert_each(turns, |(turn, kernel)| tally.try_sizes(&kernel, &options(turn), turn));
    tally.assert_mostly_tuned();
}

/// Periodic edges, a copy that is left out, scans and tables, pairs, sums by key, and a factorisation.
#[test]
fn each_technique_takes_other_sizes() {
    let trials = [
        (Kernel::named("stencils/heat2d_periodic").with("n=200"), "n=333 steps=7", "sweeps a pass"),
        (Kernel::named("stencils/heat2d_copy").with("n=200"), "n=333 steps=7", "sweeps a pass"),
        (Kernel::new("nw", "m=245 n=361"), "m=700 n=1301", "4 lanes"),
        (Kernel::new("kmeans", "n=501 d=17 k=5"), "n=9001 d=3 k=7", "4 lanes"),
        (Kernel::new("lud", "n=87"), "n=301", "blocks"),
    ];
    assert_each(trials.into_iter(), |(kernel, sizes, technique)| {
        let folder = Folder::of(&kernel, "--exact --set=vector=128")?;
        let is_planned = folder.report["plan"]["words"].as_str().unwrap().contains(technique);
        let is_tuned = folder.check_at(&kernel.with(sizes))?;
        (is_planned && is_tuned).then_some(()).ok_or_else(|| format!("at {sizes}: {}", folder.report))
    });
}

#[test]
#[ignore = "long"]
fn every_test_kernel_takes_other_sizes() {
    let folders = std::fs::read_dir(root().join("tests/kernels")).unwrap();
    let mut folders: Vec<String> = folders.map(|own| own.unwrap().path().display().to_string()).collect();
    folders.sort();
    folders.extend(["../shared/cases".to_owned()]);
    assert_all(folders.iter().flat_map(|folder| Kernel::all_in(folder)).collect());
}

#[test]
#[ignore = "long"]
fn the_suite_takes_other_sizes() {
    assert_all(SUITE.map(|(name, sizes)| Kernel::new(name, sizes)).into());
}

#[test]
#[ignore = "long"]
fn random_kernels_take_other_sizes() {
    let (tally, first) = (Tally::default(), chosen("LOOPMILL_TEST_SEED", 1000));
    assert_each(first..first + chosen("LOOPMILL_TEST_COUNT", 200), |seed| {
        let (folder, mut random) = (TempDir::new().unwrap(), Random(seed));
        let (path, source) = (folder.path().join(format!("random_{seed}.c")), generate::kernel(seed));
        std::fs::write(&path, &source).unwrap();
        let forced =
            random.pick(&["", "", "--threads=3", "--set=depth=3 --set=strip=11", "--set=lanes=4", "--set=tile=2x16"]);
        let options = format!("--exact --set=vector={} {forced}", random.pick(&[128, 256, 512]));
        tally.try_sizes(&Kernel::at(path), &options, seed).map_err(|why| format!("{source}{why}"))
    });
    tally.assert_mostly_tuned();
}

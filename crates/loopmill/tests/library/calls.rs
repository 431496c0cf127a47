use loopmill::{Arrays, Error, ErrorKind, Kernel, Options, Plan, Source, Target};
use std::thread;
use std::time::Duration;

const SMOOTH: &str = "void smooth(int n, double rate, const float x[n], float *y, _Bool rose[n])
{
    for (int i = 1; i < n - 1; i++) {
        y[i] = rate * (x[i - 1] + x[i + 1]);
        rose[i] = y[i] > x[i];
    }
}";

fn kernel(text: &str) -> Kernel {
    Source::text(text).compile().unwrap()
}

fn smooth(n: usize) -> Plan {
    kernel(SMOOTH).plan(&Options::new().arg("n", n).arg("rate", 0.6_f32).exact(true).threads(2)).unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, Error>, kind: ErrorKind, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{:?}: {error:?}", error.kind());
    error
}

#[test]
fn threads_with_small_stacks_share_a_plan() {
    let (n, plan) = (5000, smooth(5000));
    let check = |seed: usize| {
        let x: Vec<f32> = (0..n).map(|at| ((at * at + seed) % 17) as f32 / 3.0).collect();
        let (mut y, mut rose) = (vec![-1.0_f32; n + 3], vec![false; n]);
        plan.run(Arrays::new().output("rose", &mut rose).input("x", &x).output("y", &mut y)).unwrap();
        for at in 1..n - 1 {
            let expected = (f64::from(0.6_f32) * f64::from(x[at - 1] + x[at + 1])) as f32;
            assert_eq!((y[at], rose[at]), (expected, expected > x[at]));
        }
        assert_eq!((y[0], &y[n - 1..]), (-1.0, &[-1.0; 4][..]));
    };
    thread::scope(|scope| {
        for seed in 0..6 {
            let work = move || (0..5).for_each(|round| check(seed + round));
            thread::Builder::new().stack_size(32 << 10).spawn_scoped(scope, work).unwrap();
        }
    });
}

#[test]
fn deeply_nested_c_is_compiled_and_dropped_on_a_small_stack() {
    let branches: String = (0..600).map(|case| format!("if (a[0] == {case}) a[{case}] = 1; else ")).collect();
    let source = Source::text(format!("void choose(int a[600]) {{ {branches} a[0] = 0; }}"));
    let name =
        thread::Builder::new().stack_size(32 << 10).spawn(move || source.compile().map(|own| own.name().to_owned()));
    assert_eq!(name.unwrap().join().unwrap().unwrap(), "choose");
}

#[test]
fn slices_that_are_not_the_kernels_are_refused() {
    let (plan, x, mut y, mut rose) = (smooth(8), [0.0_f32; 9], [0.0_f32; 8], [false; 8]);
    let mut refused = |arrays: Arrays, words| {
        let arrays = arrays.output("rose", &mut rose);
        assert_eq!(assert_fails(plan.run(arrays), ErrorKind::Usage, words).place().unwrap().1, 1);
    };
    let with_x = || Arrays::new().input("x", &x[..8]);
    refused(with_x(), "`y` has no slice");
    refused(with_x().input("y", &y), "`y` is written by the kernel");
    refused(with_x().output("y", &mut y[..6]), "`y` is 7, but its slice has 6 elements");
    refused(with_x().output("y", &mut [0_u32; 8]), "`y` holds f32, but its slice holds u32");
    refused(with_x().output("z", &mut y), "no array named `z`");
    refused(with_x().input("x", &y), "`x` was given twice");
    refused(Arrays::new().input("x", &x).output("y", &mut y), "`x` is 8, but its slice has 9 elements");
}

#[test]
fn a_kernel_that_fails_or_hangs_leaves_the_slices_alone() {
    let walk = kernel(
        "void walk(int a[2], const int next[2])\n{\n    for (int at = 0; at >= 0; at = next[at]) a[at] ^= 1;\n}",
    );
    let (plan, mut a) = (walk.plan(&Options::new().timeout(Duration::from_secs(1))).unwrap(), [5, 5]);
    let mut run = |next: [i32; 2]| plan.run(Arrays::new().output("a", &mut a).input("next", &next));
    let error = assert_fails(run([1, 7]), ErrorKind::Refused, "kernel.c:3: the subscript 7 lies outside `a`");
    assert!(!format!("{error:?}").contains("random"), "{error:?}");
    assert_fails(run([1, 0]), ErrorKind::Refused, "did not end within");
    run([1, -1]).unwrap();
    assert_eq!(a, [4, 4]);
}

#[test]
fn wrong_sources_and_options_are_errors() {
    assert_fails(Source::file("dot").compile(), ErrorKind::Refused, "cannot read");
    assert_fails(Source::text("int f(int n)\n{ return f(n); }").compile(), ErrorKind::Refused, "kernel.c:2:");
    let (smooth, sized) = (kernel(SMOOTH), Options::new().arg("n", 8).arg("rate", 1));
    let wrong = [
        (Options::new(), ErrorKind::Refused, "no value was given for `n`"),
        (sized.clone().arg("n", u64::MAX), ErrorKind::Refused, "does not fit"),
        (sized.clone().arg("n", -4), ErrorKind::Refused, "the extent -4"),
        (sized.clone().shape("y", &[usize::MAX; 3]).threads(0), ErrorKind::Usage, "0 threads"),
        (sized.clone().device("abacus"), ErrorKind::Usage, "no device `abacus`"),
        (sized.clone().set("lanes", "many"), ErrorKind::Usage, "lanes=many"),
    ];
    wrong.into_iter().for_each(|(options, kind, words)| drop(assert_fails(smooth.plan(&options), kind, words)));
    assert_fails(smooth.plan(&sized.device("h100")).unwrap().run(Arrays::new()), ErrorKind::Usage, "this CPU");
}

#[test]
fn an_estimate_grows_with_the_size_and_has_transfers_only_for_a_card() {
    let smooth = kernel(SMOOTH);
    let estimate =
        |device, n: i32| smooth.plan(&Options::new().arg("n", n).arg("rate", 1).device(device)).unwrap().estimate();
    for device in ["cpu", "h100", "u280"] {
        let (small, large) = (estimate(device, 1 << 10), estimate(device, 1 << 28));
        assert!(0.0 < small.seconds && 10.0 * small.seconds < large.seconds, "{device}: {small:?} {large:?}");
        assert_eq!(large.transfer_seconds.is_some(), device != "cpu");
    }
}

#[test]
fn emit_takes_no_folder_with_other_files() {
    let (folder, smooth) = (tempfile::tempdir().unwrap(), kernel(SMOOTH));
    let options = Options::new().arg("n", 64).arg("rate", 1);
    smooth.emit(Target::Verilog, &options, folder.path().join("circuit")).unwrap();
    assert!(folder.path().join("circuit/Makefile").is_file());
    assert_fails(smooth.emit(Target::Verilog, &options, folder.path()), ErrorKind::Refused, "holds other files");
}

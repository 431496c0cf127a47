//! Running and judging small C programs for `f(int n, float a[n][n], float sum, int at[n])`.

mod common;

use common::{arguments, array, bind, kernel, line, refusal, scalar};
use loopmill_ir::{Access, ArrayId, Fault, Kernel, Require, Stmt, Type};
use loopmill_runtime::{
    Cache, Check, Cpu, Harness, Inputs, Job, Judge, Outcome, PlainBuild, Program, Result, Rule, Source, Stage,
};
use std::sync::Arc;
use std::time::Duration;
use tempfile::TempDir;

const SERIAL_SUM: &str = "real s = 0; for (int i = 0; i < n * n; i++) s += a[i]; *sum = s;";
const SUM_BY_ROWS: &str =
    "*sum = 0; for (int i = 0; i < n; i++) { float s = 0; for (int j = 0; j < n; j++) s += a[i * n + j]; *sum += s; }";

struct Bench {
    kernel: Kernel,
    inputs: Inputs,
    cache: Cache,
    folder: TempDir,
}

impl Bench {
    fn new() -> Self {
        let mut f = kernel();
        let n = scalar(&mut f, "n", Type::I32);
        array(&mut f, "a", Type::F32, &[n, n]);
        array(&mut f, "sum", Type::F32, &[]);
        array(&mut f, "at", Type::I32, &[n]);
        let folder = TempDir::with_prefix("a 'folder' ").unwrap();
        let (inputs, cache) = (bind(&f, &arguments(&["n=512"])).unwrap(), Cache::at(folder.path()).unwrap());
        Self { kernel: f, inputs, cache, folder }
    }

    fn job(&self) -> Job<'_> {
        Job::new(&self.kernel, &self.inputs, &self.cache)
    }
}

fn program(body: &str, exact: bool) -> Program {
    Program { source: include_str!("c/kernel.c").replace("    BODY", body), exact, ..Program::default() }
}

fn judge(body: &str) -> Judge {
    let harness = |real: &str| Harness {
        source: include_str!("c/harness.c").replace("    BODY", body),
        flags: vec![format!("-Dreal={real}")],
        fingerprint: String::new(),
    };
    Judge { reference: harness("float"), wide: harness("double"), ..Judge::default() }
}

fn run(job: &Job, program: &Program, judge: Option<&Judge>) -> Result<Outcome> {
    job.run(&Cpu { threads: 2 }, program, judge, &mut |_| {})
}

fn check(program: &Program, judge: &Judge) -> Check {
    run(&Bench::new().job(), program, Some(judge)).unwrap().check
}

fn mismatch(check: Check) -> (String, Rule) {
    let Check::Failed(mismatch) = check else { panic!("expected a mismatch, got {check:?}") };
    (mismatch.to_string(), mismatch.rule)
}

#[test]
fn repeats_start_from_fresh_inputs_on_warm_threads() {
    let (bench, mut stages) = (Bench::new(), Vec::new());
    let ours =
        program("#pragma omp parallel for\nfor (int i = 0; i < n * n; i++) a[i] *= warmed + host->threads;", true);
    let plain = judge("for (int i = 0; i < lengths[0]; i++) a[i] *= 4;");
    let job = Job { repeat: 3, ..bench.job() };
    let outcome = job.run(&Cpu { threads: 2 }, &ours, Some(&plain), &mut |stage| stages.push(stage)).unwrap();
    assert_eq!((outcome.check, outcome.reference_seconds), (Check::Identical, Some(0.25)));
    assert!(outcome.seconds > 0.0 && stages.contains(&Stage::Running { run: 3, of: 3 }));
}

#[test]
fn a_reordered_sum_is_close_but_not_exact() {
    assert_eq!(check(&program(SUM_BY_ROWS, false), &judge(SERIAL_SUM)), Check::Close);
    assert_eq!(mismatch(check(&program(SUM_BY_ROWS, true), &judge(SERIAL_SUM))).1, Rule::Bits);
    assert_eq!(check(&program(SUM_BY_ROWS, true), &Judge { foreign_maths: true, ..judge(SERIAL_SUM) }), Check::Close);
    let wrong = program(&format!("{SUM_BY_ROWS} *sum *= 1.001f;"), false);
    assert!(matches!(mismatch(check(&wrong, &judge(SERIAL_SUM))).1, Rule::Tolerance { .. }));
}

#[test]
fn the_wide_run_is_not_built_for_a_few_ulps() {
    let unbuildable = Harness { source: "#error".to_owned(), ..Harness::default() };
    let judge = Judge { wide: unbuildable, ..judge("*sum = 1;") };
    assert_eq!(check(&program("*sum = nextafterf(1, 2);", false), &judge), Check::Close);
}

#[test]
fn opposite_zeros_pass_only_with_fmin_or_fmax() {
    let (ours, plain) = (program("a[n + 2] = -0.0f;", true), judge("a[n + 2] = 0;"));
    assert_eq!(mismatch(check(&ours, &plain)).0, "a[1][2] is -0.0, but the plain C gives 0.0");
    assert_eq!(check(&ours, &Judge { min_max: true, ..plain }), Check::Close);
}

#[test]
fn outputs_are_written_unless_the_judge_objects() {
    let mut bench = Bench::new();
    bench.inputs.arrays[2].source = Source::Formula(Arc::new(|shape, position| (shape[0] - position[0]) as f64));
    let path = bench.folder.path().join("at.csv");
    let outputs = [("at".to_owned(), path.clone())];
    let (job, plain) = (Job { outputs: &outputs, ..bench.job() }, judge("at[1] = 7;"));
    let failed = run(&job, &program("at[1] = 8;", false), Some(&plain)).unwrap();
    assert_eq!(mismatch(failed.check), ("at[1] is 8, but the plain C gives 7".to_owned(), Rule::Integers));
    assert!(!path.exists());

    let outcome = job.run_plain(&plain.reference, PlainBuild::Baseline, &mut |_| {}).unwrap();
    assert_eq!((outcome.seconds, outcome.check), (0.25, Check::Skipped));
    assert!(std::fs::read_to_string(&path).unwrap().starts_with("512\n7\n510\n"));
    let misspelt = [("ta".to_owned(), path)];
    assert!(refusal(Job { outputs: &misspelt, ..job }.validate()).help.starts_with("did you mean"));
}

#[test]
fn a_fault_from_many_threads_names_the_access_and_the_random_index() {
    let mut bench = Bench::new();
    let f = &mut bench.kernel;
    let (loaded, zero, holds) = (f.values.leaf(Type::I32, ""), f.values.index(0), f.values.bool(false));
    f.body.push(Stmt::Load { result: loaded, access: Access::new(ArrayId(2), vec![zero], line(8)) });
    let fault = Fault::OutOfBounds { array: ArrayId(0), axis: Some(1) };
    let checks = vec![Require { holds, fault, detail: f.values.cast(loaded, Type::I64), span: line(9) }];
    let ours = Program { checks, ..program("#pragma omp parallel num_threads(4)\nhost->fault(0, 600);", false) };
    let refused = refusal(run(&bench.job(), &ours, None));
    assert_eq!(refused.message, "the subscript 600 lies outside `a`, whose axis 2 has the extent 512");
    assert!(refused.span == Some(line(9)) && refused.help.contains("`at`, which was filled at random"));

    let starved = refusal(run(&bench.job(), &program("host->fault(-1, 3000000000);", false), None));
    assert!(starved.message.contains("3.0 GB of working memory"));
}

#[test]
fn crashes_and_hangs_say_whose_code_it_was() {
    let bench = Bench::new();
    for (ours, plain, message) in [
        (
            "for (volatile float *p = a;; p++) *p = 0;",
            "",
            "the code generated for `f` was stopped by an access outside",
        ),
        ("a[-1] = a[-1024];", "", "the code generated for `f` was stopped by an access outside"),
        ("raise(SIGKILL);", "", "most likely for lack of memory"),
        ("", "raise(SIGFPE);", "the plain C of `f`, run by the judge, was stopped by an integer division"),
        ("", "exit(7);", "ended the process with status 7"),
        ("", "not C", "the C compiler rejected the kernel's file"),
    ] {
        let refused = refusal(run(&bench.job(), &program(ours, true), Some(&judge(plain))));
        assert!(refused.message.contains(message) && refused.span == Some(line(1)), "{refused:?}");
    }
    let impatient = Job { timeout: Some(Duration::from_millis(50)), ..bench.job() };
    assert!(refusal(run(&impatient, &program("for (;;);", true), None)).message.ends_with("did not end within 50ms"));
}

#[test]
fn plain_c_may_hold_huge_local_arrays() {
    let plain = judge("volatile char local[1 << 28]; local[0] = local[sizeof local - 1] = 3; *sum = local[0];");
    assert_eq!(check(&program("*sum = 3;", true), &plain), Check::Identical);
}

#[test]
fn a_judge_needs_room_for_its_copies() {
    let mut inputs = Bench::new().inputs;
    inputs.arrays[0].shape = vec![loopmill_runtime::available_memory() as usize / 4 / 4];
    assert!(judge("").fits(&inputs, true) && !judge("").fits(&inputs, false));
}

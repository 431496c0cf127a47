//! What the judge is asked, and what becomes of its verdict.
//!
//! To make a run wrong, the compiler links the generated code with a function that calls it and then spoils a result.

use crate::sandbox::{HEAT, Sandbox, assert_has, number};
use serde_json::json;

/// Flags that mark all builds of generated code, and those without `--exact`.
const ALWAYS: &str = "-fwrapv";
const UNLESS_EXACT: &str = "-ffp-contract=fast";

/// A vector sum rounds in another order, which changes the integer.
const SUM: &str = "// args: n=100000
void sum(int n, const float x[n], int scaled[1], float y[n])
{
    float s = 0;
    for (int i = 0; i < n; i++)
        s += x[i];
    scaled[0] = (int)(s * 1024);
    y[0] = 1;
}
";

/// The logistic map doubles any error at each step.
const CHAOS: &str = "// args: n=64
void chaos(int n, float x[n])
{
    for (int i = 0; i < n; i++)
        for (int t = 0; t < 100; t++)
            x[i] = 3.9f * x[i] * (1 - x[i]);
}
";

/// `spoil` is a C statement on `scalars` and `arrays`; it ends the builds that have the flag `when`.
fn spoilt(source: &str, when: &str, spoil: &str) -> Sandbox {
    let sandbox = Sandbox::with(source);
    let parameters = "(void **scalars, void **arrays, void *host)";
    sandbox.write(
        "spoil.c",
        &format!(
            "#undef loopmill_kernel
            void honest{parameters};
            void loopmill_kernel{parameters} {{ honest(scalars, arrays, host); {spoil}; }}"
        ),
    );
    sandbox.wrapping_cc(&format!("case \"$*\" in *{when}*) set -- -Dloopmill_kernel=honest spoil.c \"$@\" ;; esac"))
}

fn spoilt_heat() -> Sandbox {
    let body = HEAT.trim_end().strip_suffix('}').unwrap();
    let source = format!("{body}    b[2][3] = 7;\n}}\n");
    spoilt(&source, ALWAYS, "((float *)arrays[1])[2 * *(int *)scalars[0] + 3] = 0.5f")
}

#[test]
fn a_mismatch_names_the_array_the_index_and_both_values() {
    let sandbox = spoilt_heat();
    for options in ["", "--exact"] {
        let ran = sandbox.call(&format!("run kernel.c {options} --out b=b.npy --json"));
        let ran = ran.fails(3, &["b[2][3] is 0.5", "gives 7"]).points_at("kernel.c", 2, "float b[n][n]");
        assert_eq!([&ran.json()["check"], &ran.json()["mismatch"]["index"]], [&json!("failed"), &json!([2, 3])]);
        assert!(!sandbox.path("b.npy").exists());
    }
    let ran = sandbox.call("compare kernel.c").fails(3, &["b[2][3]"]);
    assert_has(&ran.stdout, &["WRONG"]);
    assert!(!ran.stdout.contains("This CPU is fastest"));
}

#[test]
fn a_long_run_is_checked_at_fewer_steps_and_written_at_all() {
    let sandbox = Sandbox::with(
        "// args: n=1000 steps=6000000
        void count(int n, int steps, int a[n], int b[n]) {
            for (int i = 0; i < n; i++) a[i] = 0;
            for (int t = 0; t < steps; t++)
                for (int i = 0; i < n; i++) a[i] += 1 + (b[i] >> 20);
        }",
    );
    let result = sandbox.json("run kernel.c --out a=a.npy");
    assert_eq!([&result["check"], &result["checked_at"]["n"]], [&json!("identical"), &json!(1000)]);
    let steps = number(&result["checked_at"]["steps"]);
    assert!(2.0 * number(&result["plan"]["depth"]) < steps && steps < 1e5, "{result}");
    assert_eq!(sandbox.array("a.npy").1, [6e6; 1000]);
}

#[test]
fn a_mismatch_at_the_smaller_size_fails_the_run() {
    let ran = spoilt_heat().call("run kernel.c --arg n=256 --arg steps=20000 --json");
    let result = ran.fails(3, &["wrong at n=256 steps=", "b[2][3]"]).json();
    assert_eq!([&result["check"], &result["sizes"]["steps"]], [&json!("failed"), &json!(20000)]);
}

#[test]
fn an_array_from_a_file_keeps_its_shape_in_a_smaller_check() {
    let sandbox = Sandbox::with(
        "// args: m=6000000
        void nearest(int n, int m, const int x[n], const int y[m], int best[m]) {
            for (int j = 0; j < m; j++) {
                int most = 0;
                for (int i = 0; i < n; i++) most += (x[i] ^ y[j]) + (x[i] & j);
                best[j] = most;
            }
        }",
    );
    sandbox.write("x.txt", &"3\n".repeat(1024));
    let result = sandbox.json("run kernel.c --arg x=@x.txt");
    assert_eq!([&result["check"], &result["checked_at"]["n"]], [&json!("identical"), &json!(1024)]);
    assert!(number(&result["checked_at"]["m"]) < 6e6);
}

#[test]
fn where_rounding_decides_the_exact_plan_answers_for_the_run() {
    let sandbox = Sandbox::with(SUM);
    let result = sandbox.json("run kernel.c --out scaled=scaled.npy");
    assert_eq!([&result["check"], &result["mismatch"]["array"]], ["close", "scaled"]);
    assert_has(result["check_words"].as_str().unwrap(), &["the runs part where scaled[0] is", "--exact"]);
    assert_eq!(sandbox.array("scaled.npy").1[0].to_string(), result["mismatch"]["ours"]);
}

#[test]
fn rounding_is_no_excuse_for_a_wrong_result() {
    let cases = [(ALWAYS, "*(int *)arrays[1] += 100000", "scaled"), (UNLESS_EXACT, "*(float *)arrays[2] = 2", "y")];
    for (when, spoil, array) in cases {
        let result = spoilt(SUM, when, spoil).call("run kernel.c --json").fails(3, &["is wrong"]).json();
        assert_eq!([&result["check"], &result["mismatch"]["array"]], ["failed", array]);
    }
}

#[test]
fn where_the_plain_c_is_itself_far_off_the_exact_plan_decides() {
    let spoil = "((float *)arrays[0])[5] /= 2";
    let result = spoilt(CHAOS, UNLESS_EXACT, spoil).json("run kernel.c");
    assert_has(result["check_words"].as_str().unwrap(), &["close: the plain C's own rounding error is too large"]);
    spoilt(CHAOS, ALWAYS, spoil).call("run kernel.c").fails(3, &["x[5] is"]);
}

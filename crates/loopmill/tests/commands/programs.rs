//! Whole programs as people write them, and the names, paths and data that they come with.

use crate::sandbox::{Sandbox, assert_has};
use serde_json::{Value, json};
use std::path::Path;

fn with_programs() -> Sandbox {
    let sandbox = Sandbox::new();
    for file in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kernels/programs")).unwrap() {
        std::fs::copy(file.as_ref().unwrap().path(), sandbox.path("").join(file.unwrap().file_name())).unwrap();
    }
    sandbox
}

const NETWORK: &str = "network_main.c network_layers.c network_train.c";

#[test]
fn the_kernel_of_a_whole_program_is_found_and_exact() {
    let sandbox = with_programs();
    for (files, entry) in [
        ("gram.c bench.c -I . -D SMALL_SET --arg ni=19 --arg nj=25 --arg alpha=1.5", "kernel_gram"),
        ("forces_support.c forces.c", "forces"),
        (NETWORK, "train"),
        ("pointer_rows.c", "pointer_rows"),
    ] {
        let result = sandbox.json(&format!("run {files} --exact"));
        assert_eq!((&result["kernel"], &result["check"]), (&json!(entry), &json!("identical")));
    }
}

#[test]
fn functions_that_could_each_be_meant_are_listed() {
    let sandbox = with_programs();
    sandbox.write("plain.c", &std::fs::read_to_string(sandbox.path("gram.c")).unwrap().replace("#pragma scop", ""));
    sandbox.call("run plain.c -I .").fails(1, &["could be the kernel: `init_array`, `kernel_gram`", "--entry"]);
    sandbox.call("run network_train.c").fails(1, &["name the file"]).points_at("network_train.c", 13, "forward(");
}

#[test]
fn several_files_are_judged_in_higher_precision_and_a_change_in_any_is_seen() {
    let sandbox = with_programs();
    let line = format!("run {NETWORK} --arg net.inputs=100000 --out return=error.npy");
    assert_eq!(sandbox.json(&line)["check"], "close");
    let (before, layers) = (sandbox.array("error.npy"), std::fs::read_to_string(sandbox.path("network_layers.c")));
    sandbox.write("network_layers.c", &layers.unwrap().replace("return x /", "return 1 + x /"));
    assert_eq!(sandbox.json(&line)["check"], "close");
    assert_ne!(sandbox.array("error.npy"), before);
}

#[test]
fn a_static_array_of_another_file_is_an_input_too() {
    let sandbox = Sandbox::with("int count(int);\nstatic int seen = 2;\nint f(void) { return count(1) * seen; }");
    sandbox.write("other.c", "static int seen[3];\nint count(int at) { return ++seen[at]; }");
    sandbox.write("seen.txt", "4 5 6");
    assert_eq!(sandbox.json("run kernel.c other.c --arg seen=@seen.txt --out return=r.npy")["check"], "identical");
    assert_eq!(sandbox.array("r.npy").1, [12.0]);
}

#[test]
fn a_static_name_hides_no_external_one_from_other_files() {
    let sandbox = Sandbox::with(
        "static int w(void) { return 1; }\nstatic int floor;\nint g(void);\nint f(void) { return w() + g(); }",
    );
    sandbox.write("w.c", "int w(void) { return 20; }");
    sandbox.write("g.c", "#include <math.h>\nint w(void);\nint g(void) { return w() + floor(300.5); }");
    assert_eq!(sandbox.json("run kernel.c w.c g.c --out return=r.npy")["check"], "identical");
    assert_eq!(sandbox.array("r.npy").1, [321.0]);
}

#[test]
fn rows_of_pointers_take_the_shape_of_their_accesses_or_their_file() {
    let source = "// args: n=2
        void f(int n, int **a, const int *at) { for (int i = 0; i < n; i++) a[i][COLUMN] = a[i][0] + 10; }";
    let sandbox = Sandbox::with(source);
    sandbox.write("a.csv", "1,2,3\n4,5,6\n");
    sandbox.text("run kernel.c -D COLUMN=1 --arg a=@a.csv --out a=a.npy");
    assert_eq!(sandbox.array("a.npy"), (vec![2, 3], vec![1.0, 11.0, 3.0, 4.0, 14.0, 6.0]));
    sandbox.text("run kernel.c -D COLUMN=i+5 --out a=a.npy");
    assert_eq!(sandbox.array("a.npy").0, [2, 7]);
    sandbox.call("run kernel.c -D COLUMN=3 --arg a=@a.csv").fails(1, &["the subscript 3 lies outside `a`"]);
    sandbox.call("run kernel.c -D COLUMN=at[i]").fails(1, &["the length of the rows of `a`", "--shape a=NxN"]);
}

#[test]
fn an_array_that_is_read_as_far_as_the_data_say_needs_a_size() {
    let sandbox = Sandbox::with(
        "// args: n=2
        void sums(int n, const int *start, const float *values, float *y) {
            for (int i = 0; i < n; i++)
                for (int k = start[i]; k < start[i + 1]; k++) y[i] += values[k];
        }",
    );
    sandbox.call("run kernel.c").fails(1, &["the size of `values` does not follow from the C", "--shape values=N"]);
    sandbox.write("start.txt", "0 1 3");
    assert_eq!(sandbox.json("run kernel.c --exact --arg start=@start.txt --shape values=3")["check"], "identical");
}

#[test]
fn swapped_rows_of_pointers_get_the_plan_of_plain_arrays() {
    let heat = |parameters: &str, pointer: &str| {
        let source = format!(
            "// args: n=2000 steps=64
            void heat(int n, int steps, {parameters}) {{
                for (int t = 0; t < steps; t++) {{
                    for (int i = 1; i < n - 1; i++)
                        for (int j = 1; j < n - 1; j++)
                            b[i][j] = 0.25f * (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]);
                    {pointer} = a; a = b; b = old;
                }}
            }}"
        );
        let sandbox = Sandbox::with(&source);
        ["cpu", "h100"]
            .map(|device| sandbox.json(&format!("explain kernel.c --no-ladder --device {device}"))["plan"].clone())
    };
    assert_eq!(heat("float **a, float **b", "float **old"), heat("float a[n][n], float b[n][n]", "float (*old)[n]"));
}

#[test]
fn an_index_that_was_filled_at_random_is_reported() {
    let sandbox = Sandbox::with(
        "// args: n=100
        void f(int n, const int at[n], const int flag[n], int own[n], float a[n], float b[n]) {
            int copy[n];
            for (int i = 0; i < n; i++) copy[n - 1 - i] = at[i], own[i] = i / 2;
            for (int i = 0; i < n; i++) b[i] = a[copy[i]] + a[own[i]] + a[flag[i] > 50 ? 0 : i];
        }",
    );
    assert_has(&sandbox.text("run kernel.c"), &["`at` was filled at random", "used as an index", "--arg at=@FILE"]);
    assert_eq!(sandbox.json("run kernel.c")["random_indices"], json!(["at"]));
    sandbox.call("run kernel.c --arg n=9").fails(1, &["`at`, which was filled at random"]);
    sandbox.write("at.txt", &"3\n".repeat(100));
    assert_eq!(sandbox.json("run kernel.c --arg at=@at.txt")["random_indices"], json!([]));
}

/// Its names are keywords or built-in names of Verilog, CUDA, C++ and OpenCL, or have accents.
const AWKWARD: &str = "\u{feff}// args: module=9 begin=2 größe=0.5\r
#include \"ein Kopf.h\"\r
void kernel(int module, int begin, real größe, real wire[module], real global[module], int class[module])\r
{\r
    static const real constant[2] = {1, 2};\r
    for (int threadIdx = begin; threadIdx < module; threadIdx++) {\r
        real half = wire[threadIdx] * größe, new = global[threadIdx - 1], local[2] = {half, new}, clk = 1;\r
        global[threadIdx] = local[class[threadIdx] & 1] + constant[threadIdx & 1] + clk;\r
    }\r
}\r
";

#[test]
fn awkward_names_and_paths_work_on_every_target() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path("it's a \"$HOME\" `id` #1; größe");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("ein Kopf.h"), "typedef float real;\r\n").unwrap();
    std::fs::write(folder.join("my kernel.c"), AWKWARD).unwrap();
    for target in ["cpu", "cuda", "opencl", "rtl"] {
        let mut command = sandbox.command(&format!("run --exact --json --target {target} --out"));
        command.arg(format!("global={}/{target} out.npy", folder.display())).arg(folder.join("my kernel.c"));
        command.env_remove("CUDA_VISIBLE_DEVICES").envs(crate::card::environment());
        let output = command.env("LOOPMILL_CACHE", folder.join("a cache")).output().unwrap();
        let result: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(result["check"], "identical", "{target}: {}", String::from_utf8_lossy(&output.stderr));
        assert!(folder.join(format!("{target} out.npy")).is_file());
    }
}

#[test]
fn an_index_from_data_outside_its_array_gets_its_line_on_every_target() {
    let sandbox = Sandbox::with(
        "// args: n=300
        void f(int n, const int at[n], const float few[50], float out[n]) {
            for (int i = 0; i < n; i++)
                out[i] = few[at[i]];
        }",
    );
    for target in ["cpu", "cuda", "opencl", "rtl"] {
        let mut command = sandbox.command(&format!("run kernel.c --target {target}"));
        let output = command.env_remove("CUDA_VISIBLE_DEVICES").envs(crate::card::environment()).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{target}");
        assert_has(&String::from_utf8_lossy(&output.stderr), &["kernel.c:4", "lies outside `few`"]);
    }
}

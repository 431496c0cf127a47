//! The IR against the system's compiler, bit for bit.

use crate::judge::{Run, assert_matches_cc};
use crate::{compile_file, compile_text};
use loopmill_front::Options;
use std::fs;
use std::path::Path;

#[test]
fn language_kernels_match_cc() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/kernels/language");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    paths.sort();
    assert!(!paths.is_empty());
    let fails = |path: &&std::path::PathBuf| {
        std::panic::catch_unwind(|| assert_matches_cc(&compile_file(path, &Options::default()).unwrap())).is_err()
    };
    let failed: Vec<_> = paths.iter().filter(fails).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

fn check(text: &str) {
    let (unit, _folder) = compile_text(text);
    assert_matches_cc(&unit.unwrap());
}

/// With values that a double holds exactly, since that is all the interpreter has.
#[test]
fn long_double_matches_cc() {
    check(
        "#include <math.h>
        void f(const int a[8], double out[8]) {
            for (int i = 0; i < 8; i++) { long double x = a[i] * 0.25L; out[i] = fabsl(-x * x) + (x > 3) + sizeof x; }
        }",
    );
}

#[test]
fn names_of_the_c_library_are_the_users() {
    check("#include <stdlib.h>\nvoid select(float a[4]) { a[0] = 1; }");
    check("#include <math.h>\nfloat y0; void y1(float a[4]) { a[0] = y0 = sqrtf(a[1]); }");
    check("__attribute__((noinline)) int time(int x) { return x + 1; } void link(int a[4]) { a[0] = time(a[1]); }");
    check("int daylight[2]; inline void read(void) { daylight[0] += 7; }");
}

#[test]
fn macros_do_not_capture_the_harness() {
    check(
        "struct s { float x; long n; };
        void f(struct s a[3], double main[2]) { a[1].x = main[1]; a[2].n++; }
        int main(void) { return 0; }
        #define x 1
        #define f 2
        #define float double
        #define long char
        #define const",
    );
}

#[test]
fn globals_of_other_files_are_inputs() {
    check("// args: n=3\nextern int n; extern float a[5]; void f(void) { extern float a[5]; a[n] = a[0]; }");
}

#[test]
fn pointers_in_globals_are_followed() {
    check(
        "static const int even[2] = {2, 4}, odd[2] = {1, 3}; static const int *const both[] = {even, odd};
        float *p = 0, *q;
        void f(int out[2]) { out[0] = both[out[1] % 2][1]; float *t = p; p = q; q = t; p[1] = q[0]; }",
    );
}

#[test]
fn a_table_that_a_pointer_may_write_is_no_table() {
    check(
        "void f(const int k[1], int out[2]) {
            int a[2] = {1, 2}, b[2] = {3, 4}, *p = k[0] % 2 ? a : b;
            p[1] = 9; out[0] = a[1]; out[1] = b[1];
        }",
    );
}

#[test]
fn large_structs_are_copied() {
    check(
        "typedef const struct { int id; float v[100][50]; } *Handle;
        struct big { float v[100][50]; int id; };
        void f(Handle h, struct big two[2]) { struct big kept = two[0]; two[0] = two[1]; two[1] = kept; two[0].v[1][2] = h[1].v[3][4]; }",
    );
}

#[test]
fn structs_pass_through_void_pointers() {
    check(
        "struct sum { int count; float total; };
        static void add(void *context, float x) { struct sum *s = context; s->count++; s->total += x; }
        float f(float a[6]) {
            struct sum low = {0}, high = {0};
            add(&low, 1);
            for (int i = 0; i < 6; i++) add(a[i] < 0.5f ? &low : &high, a[i]);
            return low.total / low.count + high.count;
        }",
    );
}

#[test]
fn arguments_are_evaluated_in_the_compilers_order() {
    check(
        "static int next(int *state) { return ++*state; } static int pair(int a, int b) { return 10 * a + b; }
        int f(void) { int state = 0; return pair(next(&state), next(&state)); }",
    );
}

#[test]
fn the_wide_harness_is_more_precise() {
    let (unit, _folder) = compile_text(
        "#include <math.h>
        void f(float single[2], double twice[1]) {
            single[0] = (1.0f + 0x1p-30f) - 1.0f;
            single[1] = 0.1f - 0.1;
            double one = 1;
            twice[0] = sqrt(one + 0x1p-58) - one;
        }",
    );
    let unit = unit.unwrap();
    let run = Run::new(&unit, 1);
    let results = |harness| run.native(harness).concat().iter().map(|x| x.as_f64()).collect::<Vec<_>>();
    let literals_differ_by = f64::from((f64::from(0.1_f32) - 0.1) as f32);
    assert_eq!(results(&unit.reference), [0.0, literals_differ_by, 0.0]);
    assert_eq!(results(&unit.wide), [0.5_f64.powi(30), literals_differ_by, 0.5_f64.powi(59)]);
}

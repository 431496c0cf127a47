//! A library in a user's program: how it is built and linked, and what it does with awkward calls.

use crate::folder::{Folder, emit};
use crate::kernels::{Kernel, root};
use tempfile::TempDir;

/// One width of vectors builds soonest.
const NARROW: &str = "--exact --set=vector=128";

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

fn written(source: &str, folder: &TempDir) -> Kernel {
    let path = folder.path().join("kernel.c");
    std::fs::write(&path, source).unwrap();
    Kernel::at(path)
}

fn built(source: &str, options: &str) -> Folder {
    let folder = Folder::of(&written(source, &TempDir::new().unwrap()), options).unwrap();
    folder.make("all").unwrap();
    folder.add("kernel.c", source);
    folder
}

/// Of `main`, a whole program, with the static library.
fn linked(folder: &Folder, main: &str) -> Result<String, String> {
    folder.add("main.c", &format!("#include <stdio.h>\n#include <stdlib.h>\n{main}"));
    folder.shell("cc -w main.c -Ilibrary library/lib*.a -fopenmp -lm").unwrap();
    folder.shell("./a.out")
}

fn assert_as_with_the_c(folder: &Folder, main: &str) {
    let ours = linked(folder, main).unwrap();
    assert!(!ours.is_empty());
    assert_eq!(Ok(ours), folder.shell("cc -w -O2 -ffp-contract=off main.c kernel.c -Ilibrary -lm && ./a.out"));
}

#[test]
fn the_examples_in_c_fortran_and_python_print_what_the_plain_c_does() {
    let folder = Folder::of(&Kernel::at(root().join("examples/c/drift.c")), NARROW).unwrap();
    folder.shell("mv library drift && make -C drift").unwrap();
    for example in ["c/drift.c", "c/main.c", "fortran/main.f90", "python/main.py"] {
        folder.add(example.rsplit('/').next().unwrap(), &read(&format!("examples/{example}")));
    }
    let plain = folder.shell("cc -O2 -ffp-contract=off main.c drift.c -Idrift && ./a.out").unwrap();
    let numbers: Vec<f64> = plain.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    assert!(numbers[0] > 10.0 * numbers[1] && numbers[1] > 0.0, "the axes cannot be told apart: {plain}");
    for (source, compiler) in [("main.c", "cc main.c"), ("main.f90", "gfortran main.f90")] {
        let text = std::fs::read_to_string(folder.around.path().join(source)).unwrap();
        let command = &text[text.find(compiler).unwrap()..];
        assert_eq!(folder.shell(command.lines().next().unwrap().trim_end_matches("*/")).as_ref(), Ok(&plain));
    }
    let has_numpy = |python: &&str| folder.shell(&format!("{python} -c 'import numpy'")).is_ok();
    let python =
        ["python3", "/usr/bin/python3"].into_iter().find(has_numpy).expect("scripts/install-packages has NumPy");
    assert_eq!(folder.shell(&format!("{python} main.py")), Ok(plain));
}

const SCALE: &str =
    "// args: n=5000 by=2\nvoid scale(int n, float by, float *x) { for (int i = 0; i < n; i++) x[i] *= by; }";
const TOTAL: &str =
    "// args: n=5000\nlong total(int n, const int x[n]) { long s = 0; while (n-- > 0) s += x[n]; return s; }";

#[test]
fn two_libraries_export_only_their_functions_and_share_a_program_under_make_and_cmake() {
    let folder = built(SCALE, NARROW);
    emit(&written(TOTAL, &folder.around), NARROW, &folder.around.path().join("other")).unwrap();
    let exported = folder.shell("make -sC other && nm -D --defined-only -j library/libscale.so other/libtotal.so");
    assert_eq!(
        exported.unwrap().split_whitespace().filter(|name| !name.ends_with(':')).collect::<Vec<_>>(),
        ["scale", "total"]
    );
    folder.add(
        "main.c",
        "#include <stdio.h>\n#include \"scale.h\"\n#include \"total.h\"
        int main(void) { float x[] = {1, 2, 3}; scale(3, 1.5f, x); printf(\"%g %ld\", x[2], total(2, (int[]){4, 5})); }",
    );
    let expected = Ok("4.5 9".to_owned());
    assert_eq!(folder.shell("cc main.c -Ilibrary -Iother library/*.a other/*.a -fopenmp -lm && ./a.out"), expected);
    folder.add(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(both C)\nadd_subdirectory(library)\nadd_subdirectory(other)
        add_executable(both main.c)\ntarget_link_libraries(both scale::static total::shared)",
    );
    assert_eq!(folder.shell("(cmake -B both . && cmake --build both) >&2 && both/both"), expected);
}

#[test]
fn cmake_alone_builds_every_width_of_vectors() {
    let folder = Folder::of(&written(SCALE, &TempDir::new().unwrap()), "").unwrap();
    folder.shell("cmake -B alone library && cmake --build alone").unwrap();
    let code = folder.shell("objdump -d alone/libscale.so").unwrap();
    assert!(!cfg!(target_arch = "x86_64") || ["%xmm", "%ymm", "%zmm"].iter().all(|own| code.contains(own)));
    folder.shell("mv alone/libscale.a library").unwrap();
    let main =
        "#include \"scale.h\"\nint main(void) { float x[99] = {[98] = 2}; scale(99, 4, x); printf(\"%g\", x[98]); }";
    assert_eq!(linked(&folder, main), Ok("8".to_owned()));
}

#[test]
fn a_call_that_fails_a_guard_runs_the_c() {
    let source = "// args: n=4000 gap=5000 by=3
        void ahead(int n, int gap, int by, int *x) { for (int i = 0; i < n; i++) x[i + gap] += by * x[i]; }";
    let sources = TempDir::new().unwrap();
    let (kernel, folder) = (written(source, &sources), built(source, &format!("{NARROW} --fix=by")));
    assert!(["by == 3", "gap >= n"].iter().all(|guard| folder.guards().contains(guard)), "{:?}", folder.guards());
    for (sizes, is_tuned) in [("n=77 gap=77", true), ("n=77 gap=1", false), ("by=2", false)] {
        assert_eq!(folder.check_at(&kernel.clone().with(sizes)), Ok(is_tuned), "{sizes}");
    }
}

#[test]
fn a_subscript_from_data_that_leaves_its_array_is_reported() {
    let source = "// args: n=5000 m=100\nvoid pick(int n, int m, const int at[n], const float *from, const float by[m], float *to)
        { for (int i = 0; i < n; i++) to[i] = from[at[i]] * by[at[i] / 2]; }";
    let folder = built(source, &format!("{NARROW} --shape=from=100"));
    let call = |at: u32, m: u32| {
        let main = format!(
            "#include \"pick.h\"\nstatic float all[2000] = {{[900] = 2}}, by[600] = {{[450] = 4}};
            int main(void) {{ pick(2, {m}, (int[]){{0, {at}}}, all, by, all + 1000); printf(\"%g\", all[1001]); }}"
        );
        linked(&folder, &main)
    };
    assert_eq!(call(900, 600), Ok("8".to_owned()));
    assert!(call(900, 450).unwrap_err().contains("pick: line 3: a subscript lies outside `by` (450)"));
    assert!(call(1000, 600).unwrap_err().contains("runs into another array (1000)"));
}

#[test]
fn globals_structs_and_null_pointers_behave_as_in_the_c() {
    let source = "// args: n=3000 counts=1
        typedef struct { float x; short flag; double v; } Body;
        float pull = 0.5f;
        int calls;
        void step(int n, int counts, Body *bodies, int *moved) {
            calls++;
            for (int i = 0; i < n; i++)
                if (bodies[i].flag) { bodies[i].v += pull * bodies[i].x; if (counts) ++*moved; }
        }";
    let main = "#include \"step.h\"\nextern float pull; extern int calls;
        int main(void) {
            Body *all = calloc(777, sizeof *all); int moved = 0; double sum = 0;
            for (int i = 0; i < 777; i++) all[i].x = i * 0.3f, all[i].flag = i % 3;
            step(777, 1, all, &moved), step(500, 0, all, NULL), step(0, 0, NULL, NULL), step(-4, 1, all, &moved);
            pull = 3, step(777, 1, all, &moved), pull = 0.5f, step(9, 1, all, (int *)&all[5].x);
            for (int i = 0; i < 777; i++) sum += all[i].v;
            printf(\"%a %d %d\", sum, moved, calls);
        }";
    assert_as_with_the_c(&built(source, NARROW), main);
}

/// The C never touches the last row of `scratch`, but the tuned code borrows it.
#[test]
fn an_overlap_with_a_row_that_is_only_declared_is_seen() {
    let main = "#include \"drift.h\"\nstatic float all[2 * 50 * 70];
        int main(void) {
            double sum = 0;
            for (int i = 0; i < 2 * 50 * 70; i++) all[i] = i % 13;
            drift(50, 70, 6, 0.125f, (void *)(all + 49 * 70), (void *)all);
            for (int i = 0; i < 2 * 50 * 70; i++) sum = sum * 0.999 + all[i];
            printf(\"%a\", sum);
        }";
    assert_as_with_the_c(&built(&read("examples/c/drift.c"), NARROW), main);
}

/// Both halves borrow the row between them, which the C only reads.
#[test]
fn threads_may_share_an_edge_and_a_child_of_fork_may_call() {
    let main = "#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>\n#include \"drift.h\"
        enum { ROWS = 300, COLS = 500 };
        static float a[2 * ROWS - 1][COLS], b[2 * ROWS - 1][COLS];
        static void *half(void *first) {
            for (int call = 0; call < 40; call++)
                drift(ROWS, COLS, 6 + (first != 0), 0.125f, a + (long)first, b + (long)first);
        }
        int main(void) {
            pthread_t other;
            double sum = 0;
            for (int i = 0; i < (2 * ROWS - 1) * COLS; i++) a[i / COLS][i % COLS] = i % 13, b[i / COLS][i % COLS] = -1;
            pthread_create(&other, 0, half, (void *)(ROWS - 1));
            half(0);
            pthread_join(other, 0);
            if (fork()) return wait(0) < 0;
            alarm(60);
            half(0);
            for (int i = 0; i < (2 * ROWS - 1) * COLS; i++) sum += (i % 7 + 1) * (a[i / COLS][i % COLS] + b[i / COLS][i % COLS]);
            printf(\"%a\", sum);
        }";
    assert_as_with_the_c(&built(&read("examples/c/drift.c"), &format!("{NARROW} --threads=2")), main);
}

#[test]
fn early_exits_masks_and_shifts_bound_a_bare_pointer() {
    let source = "// args: n=64
        int walk(int n, const float *old, float *new, float *pairs) {
            int i;
            for (i = 0; i < n; i++) pairs[i] = old[(i & ~1) - 1] + old[(i >> 1) - 1] + old[(i & 3) - 1];
            for (i = 0; i < n; i++) {
                if (old[i] < 0) break;
                new[i] = 2 * old[i - 1];
            }
            return i;
        }";
    let main = "#include \"walk.h\"
        int main(void) {
            float x[12] = {1, 2, 3, 4, 5, 6, 7, 8, -9}, y[12] = {0}, pairs[12] = {0};
            for (int overlaps = 0; overlaps < 2; overlaps++) {
                printf(\"%d:\", walk(9, x + 1, overlaps ? x : y, pairs));
                for (int i = 0; i < 12; i++) printf(\" %g %g %g\", x[i], y[i], pairs[i]);
            }
        }";
    let folder = built(source, NARROW);
    assert_as_with_the_c(&folder, main);
    folder.shell("c++ -fsyntax-only -xc++ library/walk.h").unwrap();
}

/// The last row of a part of a matrix ends where its allocation does.
#[test]
fn a_product_with_leading_dimensions_keeps_inside_its_arrays() {
    let source = "// args: n=64 m=64 k=64 lda=64 ldb=64 ldc=64
        void gemm(int n, int m, int k, const double *a, int lda, const double *b, int ldb, double *c, int ldc) {
            for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) {
                double s = 0;
                for (int p = 0; p < k; p++) s += a[i * lda + p] * b[p * ldb + j];
                c[i * ldc + j] = 2 * s + 0.5 * c[i * ldc + j];
            }
        }";
    let sources = TempDir::new().unwrap();
    let (kernel, folder) = (written(source, &sources), built(source, NARROW));
    assert!(folder.report["plan"]["words"].as_str().unwrap().contains("blocks"), "{}", folder.report);
    assert_eq!(folder.check_at(&kernel.with("n=37 m=301 k=290 lda=300 ldb=333 ldc=302")), Ok(true));
    let main = "#include <sys/mman.h>\n#include \"gemm.h\"
        static double *part(int rows, int cols, int pitch) {
            const int count = (rows - 1) * pitch + cols, bytes = 1 << 20;
            char *all = mmap(0, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            double *own = (double *)(all + bytes) - count;
            mprotect(all + bytes, bytes, PROT_NONE);
            for (int i = 0; i < count; i++) own[i] = i % 17 * 0.1;
            return own;
        }
        int main(void) {
            double *c = part(31, 45, 200), sum = 0;
            gemm(31, 45, 19, part(31, 19, 100), 100, part(19, 45, 150), 150, c, 200);
            for (int i = 0; i < 30 * 200 + 45; i++) sum = sum * 0.99 + c[i];
            printf(\"%a\", sum);
        }";
    assert_as_with_the_c(&folder, main);
}

#[test]
fn what_cannot_be_a_library_is_refused() {
    let folder = TempDir::new().unwrap();
    let refusal = |source, options| Folder::of(&written(source, &folder), options).err().unwrap();
    let counter =
        "// args: n=9\nvoid f(int n, int *x) { static int calls; calls++; for (int i = 0; i < n; i++) x[i] = calls; }";
    assert!(refusal(counter, "").contains("`calls` is static"));
    let in_rows =
        "// args: n=9\nvoid f(int n, int **x) { static int calls; for (int i = 0; i < n; i++) x[i][0] = ++calls; }";
    assert!(refusal(in_rows, "").contains("`calls` is static"));
    let weighted = |other: &str| {
        let source = format!(
            "// args: n=9\nstatic float w[2] = {{2, 3}};\nvoid use(float *);\nfloat other(float x) {{ {other}; return x; }}
            void f(int n, float *x) {{ for (int i = 0; i < n; i++) x[i] *= w[1]; }}"
        );
        Folder::of(&written(&source, &folder), &format!("{NARROW} --entry=f")).map(|_| ())
    };
    for setter in ["w[1] = x", "(w[0]) *= 2", "use(w)", "use(&w[1])", "w[1]++"] {
        assert!(weighted(setter).unwrap_err().contains("`w` is static and may change here"), "{setter}");
    }
    assert_eq!(weighted("x += w[1] <= 2"), Ok(()));
    assert!(refusal(SCALE, "--device=h100").contains("is no CPU"));
    assert!(refusal(SCALE, "--fix=m").contains("no scalar of that name"));
    assert!(refusal(SCALE, "--set=lanes=3").contains("lanes"));
}

//! The form of the IR that later passes rely on, and the way it maps back to the source.

use crate::{compile_file, compile_text};
use loopmill_front::{Error, Options};
use loopmill_ir::{End, Kernel, Loop, Span, Stmt, Storage, walk};
use std::fs;

fn kernel(text: impl AsRef<[u8]>) -> Kernel {
    let kernel = compile_text(text).0.unwrap().kernel;
    assert_eq!(kernel.verify(), Ok(()));
    kernel
}

/// The text form of the body, without the numbers of named leaves.
fn body(text: &str) -> String {
    let text = kernel(text).to_string();
    let mut pieces = text[text.find("\n{\n").unwrap()..].split('.');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |all, piece| all + piece.trim_start_matches(|c: char| c.is_ascii_digit()))
}

fn loops(kernel: &Kernel) -> Vec<&Loop> {
    let mut loops = Vec::new();
    walk(&kernel.body, &mut |stmt| loops.extend(stmt.as_loop()));
    loops
}

fn carried_names<'a>(kernel: &'a Kernel, looped: &Loop) -> Vec<&'a str> {
    looped.carried.iter().filter_map(|carried| kernel.values.name(carried.current)).collect()
}

#[test]
fn an_ordinary_loop_has_a_plain_test_and_step() {
    let body = body(
        "void f(int n, int b, int a[n][n]) { for (int i = 0; i < n / b; i++) { if (i == 3) continue; a[i][i + 1] = i; } }",
    );
    for line in [
        "require b != 0",
        "while i < (n / b)",
        "a[(i64(i) * i64(n)) + within(i64(i + 1), i64(n))] = i",
        "next i = i + 1",
    ] {
        assert!(body.contains(line), "no `{line}` in {body}");
    }
}

#[test]
fn loops_carry_only_what_they_change() {
    let kernel = kernel(
        "void f(int n, float *a, float *b) {
            for (int t = 0; t < n; t++) {
                for (float *p = a; p < a + n; p++) if (*p > 0) break;
                float *old = a; a = b; b = old;
            }
        }",
    );
    let loops = loops(&kernel);
    assert_eq!(carried_names(&kernel, loops[0]), ["a_array", "b_array", "t"]);
    assert_eq!(carried_names(&kernel, loops[1]), ["p", "broke"]);
    assert!(loops.iter().all(|looped| matches!(looped.end, End::While(_))));
}

#[test]
fn early_returns_without_effects_become_selects() {
    let body = body(
        "static int clamp(int i, int n) { if (i < 0) return 0; if (i >= n) return n - 1; return i; }
        int f(int i, int n) { return clamp(i, n); }",
    );
    assert!(body.contains("return[0] = (0 <= i) ? ((i < n) ? i : (n - 1)) : 0"), "{body}");
}

#[test]
fn only_a_pointer_into_several_arrays_is_chosen_at_run_time() {
    let kernel = kernel("void f(int n, int *k, float *a, float *b) { for (; n; n--) *a++ = 0; (n ? a : b)[0] = 1; }");
    let mut stores = Vec::new();
    walk(&kernel.body, &mut |stmt| {
        stores.extend(stmt.access().map(|a| (&*kernel[a.array].name, a.chosen_by.is_some())))
    });
    assert_eq!(stores, [("a", false), ("a", true)]);
}

#[test]
fn parameters_and_globals_become_scalars_and_arrays() {
    let kernel = kernel(
        "struct p { float x, v[3]; }; struct s { int nx; float w[2]; };
        int size, count; float weights[2] = {1, 2};
        int f(struct s s, struct p *one, struct p many[][4], float a[s.nx]) { count = size; one->x = weights[1]; return 0; }",
    );
    let scalars: Vec<_> = kernel.scalars.iter().map(|scalar| &*scalar.name).collect();
    assert_eq!(scalars, ["s.nx", "size"]);
    let arrays = kernel.arrays.iter().map(|a| (&*a.name, a.shape.len(), a.open, a.storage == Storage::Argument));
    let expected = [
        ("s.w", 1, false, true),
        ("one.x", 0, false, true),
        ("one.v", 1, false, true),
        ("many.x", 2, true, true),
        ("many.v", 3, true, true),
        ("a", 1, false, true),
        ("count", 0, false, true),
        ("weights", 1, false, false),
        ("return", 0, false, true),
    ];
    assert_eq!(arrays.collect::<Vec<_>>(), expected);
}

#[test]
fn spans_are_the_original_lines_and_columns() {
    let text = "\u{feff}#define AT(i) a[(i) + 1]\r\nvoid f(int n, float *a, float *é) {\r\n\t/* été */  for (;  n;  n--)\r\n  é[n]   =   AT(n)   +   a[0];\r\n}\r\n";
    let kernel = kernel([text.as_bytes(), b"// Latin-1: \xe9\r\n"].concat());
    let mut spans = Vec::new();
    walk(&kernel.body, &mut |stmt: &Stmt| spans.extend(stmt.span().map(|span| (span.line, span.column))));
    assert_eq!(spans, [(3, 13), (4, 14), (4, 26), (4, 3)]);
    assert_eq!(kernel.arrays[1].name, "é");
}

#[test]
fn the_entry_is_found() {
    let name = |text: &str| kernel(text).name;
    assert_eq!(name("void g(void) { } void f(void) { g(); } int main(void) { f(); g(); }"), "f");
    assert_eq!(name("void other(void) { } void kernel(void) { }"), "kernel");
    assert_eq!(name("static inline int unused(int x) { return x; } void f(void) { }"), "f");
}

#[test]
fn options_and_headers_reach_the_kernel_and_its_fingerprint() {
    let folder = tempfile::Builder::new().prefix("a \"quoted\" folder").tempdir().unwrap();
    let (path, headers) = (folder.path().join("two.c"), folder.path().join("headers"));
    fs::create_dir(&headers).unwrap();
    fs::write(
        &path,
        "// args: n=2  x=0.5\n#include <helper.h>\nvoid f(void) { }\nvoid g(int n, float a[N]) { set(a + n); }",
    )
    .unwrap();
    let options = Options {
        entry: Some("g".into()),
        defines: vec!["N=5".into()],
        include_dirs: vec![headers.clone()],
        ..Options::default()
    };
    let with_header = |text: &str| {
        fs::write(headers.join("helper.h"), text).unwrap();
        compile_file(&path, &options)
    };

    let unit = with_header("static void set(float *p) { *p = 1; }").unwrap();
    crate::judge::assert_matches_cc(&unit);
    assert_eq!(unit.kernel.values.int_of(unit.kernel.arrays[0].shape[0]), Some(5));
    assert_eq!(unit.defaults[1], ("x".into(), "0.5".into(), Span { file: 0, line: 1, column: 15 }));
    let again = with_header("static void set(float *p) { *p = 1; }").unwrap();
    assert_eq!(unit.reference.fingerprint, again.reference.fingerprint);
    let changed = with_header("static void set(float *p) { *p = 2; }").unwrap();
    assert_ne!(unit.reference.fingerprint, changed.reference.fingerprint);

    let Err(Error::Refused { diagnostic, files }) = with_header("static void set(float *p) {\n *p = oops; }") else {
        panic!("`oops` was accepted");
    };
    let span = diagnostic.span.unwrap();
    assert_eq!(files.len(), 2);
    assert_eq!((&files[span.file as usize], span.line, span.column), (&headers.join("helper.h"), 2, 7));
}

//! What is refused, at which line, and in what words.

use crate::compile_text;
use loopmill_front::Error;

/// The C, the line of the refusal, and a part of its message.
#[rustfmt::skip]
const REFUSALS: &[(&str, u32, &str)] = &[
    // Outside the language.
    ("int f(int n) {\n return n ? n * f(n - 1) : 1;\n}", 2, "recursion"),
    ("int g(int); int h(int n) {\n return g(n); }\nint g(int n) { return h(n); }\nint f(int n) { return g(n); }", 2, "recursion"),
    ("void f(int n) {\n if (n) goto in;\n while (n) { in: n--; }\n}", 2, "enters another statement"),
    ("int f(int n) { if (n) goto end; int x = 1; end:\n return x;\n}", 2, "between a `goto` and its label"),
    ("void f(int n) { while (n) { back: n--; if (n & 1)\n break; if (n & 2) goto back; } }", 2, "a loop that a `goto` makes"),
    ("#include <time.h>\nlong f(void) {\n return clock();\n}", 3, "reads a clock"),
    ("#include <stdio.h>\nvoid f(int n) {\n printf(\"%d\", n);\n}", 3, "I/O"),
    ("#include <stdio.h>\nvoid f(\nFILE *out) { }", 3, "C library"),
    ("#include <stdlib.h>\nvoid f(int *a) {\n a[0] = rand();\n}", 3, "hidden state"),
    ("float g(float);\nvoid f(float *a) {\n a[0] = g(1);\n}", 3, "`g` has no definition"),
    ("#include <math.h>\nvoid f(float *a, int *e) {\n a[0] = frexpf(a[0], e);\n}", 3, "not among the library's"),
    ("#include <stdlib.h>\nvoid f(void) { void *p;\n posix_memalign(&p, 64, 8); }", 3, "is not known"),
    ("#include <assert.h>\n#include <stdio.h>\nvoid f(int *a) {\n assert((a[0] = getchar()) > 0); }", 4, "I/O"),
    ("void f(float *a,\n float (*g)(float)) { a[0] = g(1); }", 2, "function pointers"),
    ("static int g(void) { return 1; }\nvoid f(void) {\n void *p = g;\n}", 3, "function pointers"),
    ("void f(float *a) {\n union { float f; int i; } u;\n}", 2, "unions"),
    ("void f(\n double _Complex *z) { }", 2, "complex"),
    ("struct s {\n int a : 3; };\nvoid f(struct s x) { }", 2, "bit-fields"),
    ("typedef float v4\n __attribute__((vector_size(16)));\nvoid f(v4 *a) { }", 2, "attribute"),
    ("void f(int n) {\n __asm__ volatile(\"nop\");\n}", 2, "assembly"),
    ("void f(int n,\n ...) { }", 1, "varying number"),
    ("void f(n, a)\n float *a;\n{ a[n] = 0; }", 1, "has no type"),
    ("void f(int n) { switch (n) { case 0: while (n) {\n case 1: n--; } } }", 2, "directly inside"),
    ("void f(int n) { int t; switch (n) { case 0: ; int t = 1;\n case 1: t++; } }", 2, "another `case`"),
    // Pointers that cannot be followed.
    ("void f(int k, float **a) { float *row = a[0];\n a[0] = a[k]; a[k] = row; }", 2, "equal distances"),
    ("void f(int n, float *a, float *b) { float *t[n]; t[0] = a;\n t[1] = b; }", 2, "equal distances"),
    ("void f(int n, float *a) { float *t[n]; for (int i = 0; i < n; i++)\n t[i] = a + i * i; }", 2, "equal distances"),
    ("float f(int n, float *a) { float *t[n]; for (int i = 0; i < n; i++) t[i] = a + i; t[1] = 0;\n return t[n / 2] ? 1 : 2; }", 2, "are null"),
    ("#include <stdlib.h>\nint f(int n) { int **t = calloc(n, sizeof *t); for (int i = 0; i < n; i++) { if (i != 1) t[i] = malloc(4);\n if (t[i] == NULL) return 1; } return 0; }", 3, "are null"),
    ("#include <stdlib.h>\nvoid f(int n) { float *t[n]; for (int i = 0, k = 0; i < n; k += i++ == 4)\n t[k] = malloc(4); }", 3, "several times"),
    ("float f(int n) { float *t[n];\n return t[0][0]; }", 2, "has not been set"),
    ("#include <stdlib.h>\nvoid f(int n) { float *t[n]; for (int i = 0; i < n; i++)\n t[i & 1] = malloc(4); }", 3, "several times"),
    ("#include <stdlib.h>\nvoid f(int n) { float *t[n]; for (int i = 0; i < n; i++)\n t[i] = malloc(i * 4); }", 3, "depends on data"),
    ("struct node { int key; struct node *next; };\nint f(struct node *list) { return list->next->key; }", 2, "a list or a tree"),
    ("void f(\n void *a) { }", 2, "no type"),
    ("float *f(float *a) { return a; }", 1, "returns a pointer"),
    ("int f(float x) {\n return *(int *)&x;\n}", 2, "another type"),
    ("int f(float *a) { void *p = a; int *q = p;\n return *q;\n}", 2, "another type"),
    ("struct s { float x, y; };\nfloat f(struct s a[2]) { void *p = a; float *q = p;\n return q[1]; }", 3, "no element of an array"),
    ("struct s { float x, y; };\nfloat f(void) { struct s v = {1, 2}; float *p = &v.x;\n return p[1]; }", 3, "no element of an array"),
    ("long f(float *a) {\n return (long)a;\n}", 2, "pointers and numbers"),
    ("void f(void) { float *p;\n *p = 1;\n}", 2, "never set"),
    ("int f(void) { int *p; { int x = 1; p = &x; }\n return *p;\n}", 2, "block has ended"),
    ("struct s { float *p; };\nvoid f(int c, float *a) { struct s x = {a}, y = {a + 1};\n (c ? &x : &y)->p[0] = 1; }", 3, "chosen at run time"),
    // Memory.
    ("void f(int *k) {\n float t[k[0]];\n}", 2, "depends on data"),
    ("void f(int n) { for (int i = 1; i < n; i++) {\n float t[i]; } }", 2, "depends on data"),
    ("#include <stdlib.h>\nvoid f(int n, float *a) { for (int i = 0; i < n; i++) { float *t = malloc(4);\n *t = *a; a = t; } }", 3, "after that trip"),
    ("#include <stdlib.h>\nvoid f(void) {\n void *p = malloc(4); }", 3, "is not known"),
    ("#include <string.h>\nvoid f(int n, float *a) {\n memset(a, 0, n); }", 3, "whole number of elements"),
    ("#include <string.h>\nvoid f(float *a) {\n memset(a, 1, 4); }", 3, "only 0"),
    ("#include <string.h>\nvoid f(float *a, int *b) {\n memcpy(a, b, 4); }", 3, "different types"),
    ("struct __attribute__((packed)) s { char c; int i; };\nint f(void) {\n return sizeof(struct s); }", 3, "packed"),
    ("const int t[2] = {1, 2};\nvoid f(void) {\n t[0] = 3; }", 3, "`t` is constant"),
    ("extern const float w[3];\nfloat f(void) { return w[0]; }", 1, "no value here"),
    // Mistakes.
    ("void f(float *a) {\n a[0] = 1\n a[1] = 2;\n}", 2, "expected `;`"),
    ("void f(float *a) {\n a[0] = (1;\n}", 2, "never closed"),
    ("void f(float *a) {\n a[0] = N;\n}", 2, "`N` is not declared"),
    ("void f(float *a) {\n real x = 1;\n}", 2, "`real` is not a known type"),
    ("real table[3];\nfloat f(void) { return table[0]; }", 1, "`real` is not a known type"),
    ("void f(float *a) {\n a[0] = a[1] \u{2212} 2;\n}", 2, "U+2212"),
    ("void f(\nfloat\u{a0}*a) { }", 2, "U+00A0"),
    ("void f(float *a) {\n a[0.5] = 1;\n}", 2, "an integer is needed"),
    ("void f(float *a) {\n a[0] = 1.0.0;\n}", 2, "not a valid number"),
    ("void f(void) {\n int t[2] = {1, 2, 3};\n}", 2, "no room"),
    ("void f(void) {\n break;\n}", 2, "outside any loop"),
    ("int a = a;\nint f(void) { return a; }", 1, "in terms of itself"),
    ("struct s {\n struct s inner; };\nvoid f(struct s x) { }", 2, "before its definition"),
    ("\n#include \"missing.h\"\nvoid f(void) { }", 2, "missing.h"),
    ("\n\n#error no size\nvoid f(void) { }", 3, "no size"),
    ("// args: n = 3\nvoid f(int n) { }", 1, "NAME=VALUE"),
    ("void f(void) { }\nvoid g(void) { }", 1, "`f`, `g`"),
    ("\nint main(void) { return 0; }", 2, "defines no kernel"),
];

/// What is wrong with the way that `text` is refused, if anything.
fn complaint(text: &str, line: Option<u32>, words: &str) -> Option<String> {
    let start: String = text.chars().take(200).collect();
    match compile_text(text).0 {
        Err(Error::Refused { diagnostic, files }) => {
            let is_placed = diagnostic.span.map(|span| span.line) == line && files[0].ends_with("kernel.c");
            let is_worded = diagnostic.message.contains(words) && !diagnostic.help.is_empty();
            (!is_placed || !is_worded).then(|| format!("{start}\n  gave {diagnostic:?}"))
        }
        other => Some(format!("{start}\n  gave {:?}", other.map(|_| "a kernel"))),
    }
}

#[test]
fn each_refusal_names_its_line_and_a_way_out() {
    let complaints: Vec<_> =
        REFUSALS.iter().filter_map(|&(text, line, words)| complaint(text, Some(line), words)).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, close: &str| format!("{}n{}", open.repeat(50_000), close.repeat(50_000));
    for code in [
        nest("(", ")"),
        nest("-~", ""),
        nest("n+", ""),
        nest("n=", ""),
        nest("n?n:", ""),
        nest("{", ";}"),
        nest("if(n)", ""),
    ] {
        assert_eq!(complaint(&format!("void f(int n) {{ {code}; }}"), Some(1), "deep"), None);
    }
    let exits = "if (a[0]++) return; ".repeat(5000);
    assert_eq!(complaint(&format!("void f(int *a) {{ {exits} }}"), Some(1), "deep"), None);
}

#[test]
fn runaway_inlining_is_refused() {
    let chain = |count, body: fn(usize) -> String| {
        let helpers = (1..count).map(|k| format!("int f{k}(int x) {{ return {}; }} ", body(k - 1)));
        format!("int f0(int x) {{ return x + 1; }} {}", helpers.collect::<String>())
    };
    assert_eq!(complaint(&chain(60, |k| format!("f{k}(f{k}(x))")), Some(1), "too large"), None);
    assert_eq!(complaint(&chain(5000, |k| format!("f{k}(x)")), Some(1), "deep"), None);
}

#[test]
fn runaway_macros_are_refused() {
    let doublings: String = (1..40).map(|k| format!("#define M{k} M{0} M{0}\n", k - 1)).collect();
    assert_eq!(
        complaint(&format!("#define M0 a_long_name_that_fills_the_output_soon\n{doublings}M39"), None, "too large"),
        None
    );
}

#[test]
fn a_source_in_utf16_is_named_as_such() {
    let text: Vec<u8> = "\u{feff}void f(int *a) { }".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(
        matches!(compile_text(text).0, Err(Error::Refused { diagnostic, .. }) if diagnostic.message.contains("UTF-16"))
    );
}

//! Functions, cheaper operations and narrow signals, in simulated Verilog.

use crate::kernels::assert_all;
use crate::trials::is_identical;
use crate::{simulated, written};
use tempfile::TempDir;

const CORNERS: [f64; 12] = [0.0, 1.0, 0.5, 2.0, 1e-40, 1e-20, 87.5, 103.0, 1e6, 3e38, f64::INFINITY, f64::NAN];

/// The C's name of a function, the same in Rust, and the ulps that it may be off.
type Function = (&'static str, fn(f64, f64) -> f64, f64);

const FUNCTIONS: [Function; 6] = [
    ("exp(x)", |x, _| x.exp(), 1.5),
    ("log(x)", |x, _| x.ln(), 1.5),
    ("sin(x)", |x, _| x.sin(), 3.0),
    ("atan(x)", |x, _| x.atan(), 2.0),
    ("cos(x)", |x, _| x.cos(), 3.0),
    ("pow(x, y)", f64::powf, 3.0),
];

/// Gives the options that read them from a file.
fn given(name: &str, numbers: &[f64], folder: &TempDir) -> String {
    let path = folder.path().join(format!("{name}.txt"));
    std::fs::write(&path, numbers.iter().map(|number| format!("{number:e}\n")).collect::<String>()).unwrap();
    format!("--arg={name}=@{}", path.display())
}

/// Every pair of corners of either sign, and then ordinary numbers.
fn pairs(ordinary: usize) -> (Vec<f64>, Vec<f64>) {
    let corners = || CORNERS.into_iter().flat_map(|corner| [corner, -corner]);
    let others = (0..ordinary).map(|at| at as f64).map(|at| ((1.7 * at).sin() * (at % 40.0), 9.0 * at.cos()));
    corners().flat_map(|x| corners().map(move |y| (x, y))).chain(others).unzip()
}

fn assert_functions_keep_their_bounds(ty: &str, functions: &[Function]) {
    let (folder, (xs, ys)) = (TempDir::new().unwrap(), pairs(2000));
    let (count, out) = (functions.len(), folder.path().join("out.csv"));
    let stores: String = functions.iter().enumerate().map(|(at, own)| format!("out[i][{at}] = {};", own.0)).collect();
    let source = format!(
        "// args: n={}
        #include <tgmath.h>
        void f(int n, const {ty} xs[n], const {ty} ys[n], {ty} out[n][{count}]) {{
            for (int i = 0; i < n; i++) {{ {ty} x = xs[i], y = ys[i]; {stores} }}
        }}",
        xs.len()
    );
    let inputs = [given("xs", &xs, &folder), given("ys", &ys, &folder)].join(" ");
    let options = format!("--exact --no-check {inputs} --out=out={}", out.display());
    let (kernel, options) = simulated([(written(&source, &folder), options)]).remove(0);
    kernel.call("run", &options).unwrap();

    let rounded = |x: f64| if ty == "float" { (x as f32).into() } else { x };
    let (epsilon, least) = if ty == "float" { (f32::EPSILON.into(), 1.5e-45) } else { (f64::EPSILON, 5e-324) };
    let rows = std::fs::read_to_string(out).unwrap();
    assert_eq!(rows.lines().count(), xs.len());
    for ((row, x), y) in rows.lines().zip(xs).zip(ys) {
        for (got, (name, function, ulps)) in row.split(',').zip(functions) {
            let (got, expected) = (rounded(got.trim().parse().unwrap()), function(rounded(x), rounded(y)));
            let ulp = (epsilon * expected.abs().log2().floor().exp2()).max(least);
            let is_beyond = ty == "double" && x.abs() > 1e8 && ["sin(x)", "cos(x)"].contains(name);
            let is_right = match rounded(expected) {
                _ if expected.is_nan() || is_beyond => got.is_nan(),
                whole if whole.is_infinite() || expected == 0.0 => got.to_bits() == whole.to_bits(),
                _ => (got - expected).abs() <= ulps * ulp,
            };
            assert!(is_right, "{ty} {name} of {x:e} and {y:e} is {got:e}, not {expected:e}");
        }
    }
}

#[test]
fn exp_and_log_keep_their_bounds() {
    assert_functions_keep_their_bounds("float", &FUNCTIONS[..2]);
}

#[test]
#[ignore = "long"]
fn f32_functions_keep_their_bounds() {
    assert_functions_keep_their_bounds("float", &FUNCTIONS);
}

#[test]
#[ignore = "long"]
fn f64_functions_keep_their_bounds() {
    assert_functions_keep_their_bounds("double", &FUNCTIONS);
}

#[test]
fn constant_and_narrow_operands_give_the_same_bits() {
    let (folder, (xs, ys)) = (TempDir::new().unwrap(), pairs(400));
    let source = "// args: n=976
        void f(int n, const float x[n], const float y[n], float f[n][6], long long w[n][12]) {
            for (int i = 0; i < n; i++) {
                float a = x[i], b = y[i];
                f[i][0] = a * 0.0f;
                f[i][1] = a + 0.0f;
                f[i][2] = a + -0.0f * b;
                f[i][3] = 0.0f * a - b * -1.0f;
                f[i][4] = a / 4.0f;
                f[i][5] = a * 0.0f + b * 0.0f;
                unsigned long long bits = (i - 2ull) * 0x9e3779b97f4a7c15ull;
                bits = i & 1 ? bits : i & 2 ? ~(bits >> (i >> 2 & 63)) : bits >> (i >> 2 & 63);
                int s = bits;
                signed char c = bits >> 8;
                unsigned short h = bits >> 16;
                w[i][0] = s / 7 + s % 8;
                w[i][1] = (unsigned)s / 7 + (unsigned)s % 48;
                w[i][2] = (long long)bits / -10;
                w[i][3] = bits % 1000003;
                w[i][4] = h / (c | 1) + c % (h | 1);
                w[i][5] = c * 7 - h * 12 + -c;
                w[i][6] = (c >> (h & 3)) + (h >> (c & 7)) + (h << (c & 7)) + ((c - h) >> 3) + (c >> 20);
                w[i][7] = (c < h) + 2 * (c - 100 <= -h) + 4 * (h + 1u == 65536u) + 8 * ((unsigned)c > h);
                w[i][8] = (c < h - 300 ? c : h - 300) + (s > c ? (long long)s : c);
                w[i][9] = (long long)s + s - ((h ^ c) & (h | 5));
                w[i][10] = (unsigned char)(c + h) + (short)(h + h) + (unsigned long long)(c - 1);
                w[i][11] = (i & 4 ? c : h) * (long long)h;
            }
        }";
    let options = format!("--exact {} {}", given("x", &xs, &folder), given("y", &ys, &folder));
    assert_all(&simulated([(written(source, &folder), options)]), is_identical);
}

//! Random kernels in defined C: no access leaves its array, nothing overflows, and values stay small but different.

mod nests;
mod stencil;

use nests::Nests;
use stencil::Stencil;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    /// From `lo` to `hi`, both included.
    pub fn between(&mut self, lo: i64, hi: i64) -> i64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        lo + ((mixed ^ mixed >> 31) % (hi - lo + 1) as u64) as i64
    }

    pub fn one_in(&mut self, odds: i64) -> bool {
        self.between(1, odds) == 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.between(0, options.len() as i64 - 1) as usize].clone()
    }
}

/// A C file with its sizes in an `// args:` line. Three seeds in five give stencils, the others irregular nests.
pub fn kernel(seed: u64) -> String {
    let mut random = Random(seed);
    let (element, irregular) = (random.pick(&ELEMENTS), random.between(1, 5) <= 2);
    let writer = Writer { random, element, text: String::new(), depth: 1, names: 0 };
    if irregular { Nests::kernel(writer) } else { Stencil::kernel(writer) }
}

const ELEMENTS: [&str; 12] =
    ["float", "float", "float", "float", "double", "double", "double", "int", "unsigned", "long", "short", "uint8_t"];

const INDICES: [&str; 3] = ["i", "j", "k"];

const HEADER: &str = "#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static inline int clamp(int x, int size) { if (x < 0) return 0; return x >= size ? size - 1 : x; }
";

fn plus(base: &str, offset: i64) -> String {
    match (base.parse::<i64>(), offset) {
        (Ok(number), _) => (number + offset).to_string(),
        (_, 0) => base.to_owned(),
        (_, ..0) => format!("{base} - {}", -offset),
        _ => format!("{base} + {offset}"),
    }
}

/// The text so far, and the spellings that both kinds of kernel share. `T` is the element type, `S` that of sums.
struct Writer {
    random: Random,
    element: &'static str,
    text: String,
    depth: usize,
    names: usize,
}

impl Writer {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.depth), line.as_ref());
    }

    fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()));
        self.depth += 1;
    }

    fn close_to(&mut self, depth: usize) {
        while self.depth > depth {
            self.depth -= 1;
            self.line("}");
        }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn is_float(&self) -> bool {
        matches!(self.element, "float" | "double")
    }

    fn finish(self, arguments: &str, parameters: &[String]) -> String {
        let Self { element, text, .. } = &self;
        let sum = if self.is_float() { element } else { "long" };
        let types = format!("typedef {element} T;\ntypedef {sum} S;");
        format!("// args: {arguments}\n{HEADER}{types}\n\nvoid kernel({})\n{{\n{text}}}\n", parameters.join(", "))
    }

    /// Opens a loop over `lo..hi`, or over every second or third of those. Neither end may be negative.
    fn open_loop(&mut self, index: &str, lo: &str, hi: &str, plain: bool) {
        let (i, step, shift) = (index, self.random.between(2, 3), self.name("z"));
        match self.random.between(0, if plain { 7 } else { 14 }) {
            0 => self.open(format!("for (long {i} = {lo}; {i} <= (int)({hi}) - 1; ++{i})")),
            1 => {
                let ty = self.random.pick(&["unsigned", "size_t", "short"]);
                self.open(format!("for ({ty} {i} = {lo}; {i} < {hi}; {i}++)"));
            }
            2 => {
                self.open(format!("for (int {shift} = 0; {shift} < (int)({hi}) - (int)({lo}); {shift}++)"));
                self.line(format!("int {i} = {shift} + {lo};"));
            }
            8 | 9 => self.open(format!("for (int {i} = {hi} - 1; {i} >= (int)({lo}); {i}--)")),
            10 => self.open(format!("for (int {i} = {lo}; {i} < {hi}; {i} += {step})")),
            11 => self.open(format!("for (int {i} = {hi}; {i}-- > (int)({lo});)")),
            12 => {
                self.line(format!("int {shift} = {lo};"));
                self.open(format!("while ({shift} < {hi})"));
                self.line(format!("int {i} = {shift}++;"));
            }
            13 => self.open(format!("for (int {i} = {hi} - 1; {i} >= (int)({lo}); {i} -= {step})")),
            _ => self.open(format!("for (int {i} = {lo}; {i} < {hi}; {i}++)")),
        }
    }

    /// A value that depends on all of `terms`, and is about as large as one of them.
    fn mix(&mut self, terms: &[String]) -> String {
        let mut parts = Vec::new();
        for (at, term) in terms.iter().enumerate() {
            let (other, weight) = (self.random.pick(terms), self.random.between(1, 9));
            let suffix = if self.element == "float" && !self.random.one_in(12) { "f" } else { "" };
            let sign = if at == 0 { "" } else { self.random.pick(&[" + ", " + ", " + ", " - "]) };
            let part = match (self.random.between(0, 15), self.is_float()) {
                (0, _) => format!("MAX({term}, {other})"),
                (1, true) => format!("sqrt{suffix}(fabs{suffix}({term}))"),
                (2, true) => format!("{term} / (1 + {other} * {other})"),
                (1, false) => format!("({term} ^ {other})"),
                (2, false) => format!("({term} >> 1)"),
                (_, true) => format!("0.{weight}7{suffix} * {term}"),
                (_, false) => format!("{weight} * {term}"),
            };
            parts.push(format!("{sign}{part}"));
        }
        let sum = parts.concat();
        match self.is_float() {
            true => format!("({sum}) * (T){:.3} + (T)0.1", 1.0 / terms.len() as f64),
            false => format!("({sum} + 7) {}", self.random.pick(&["% 101", "& 127"])),
        }
    }

    /// A test that holds for some elements.
    fn test(&mut self, term: &str) -> String {
        let (sign, level) = (self.random.pick(&["<", ">"]), self.random.between(15, 60));
        format!("{term} {sign} {}{level}", if self.is_float() { "(T)0." } else { "" })
    }

    /// A sum or extreme, scaled back to the size of an element.
    fn small(&self, sum: &str) -> String {
        if self.is_float() { format!("({sum} / (1 + {sum} * {sum}))") } else { format!("({sum} % 53)") }
    }

    fn gather(&mut self, sum: &str, term: &str) {
        let line = match (self.random.between(0, 8), self.is_float()) {
            (0, _) => format!("if ({term} > {sum}) {sum} = {term};"),
            (1, _) => format!("{sum} = MIN({sum}, {term});"),
            (2, _) => format!("if ({}) {sum} += 1;", self.test(term)),
            (3, _) => format!("{sum} -= {term};"),
            (4, true) => format!("{sum} = fmax({sum}, fabs({term}) + 1);"),
            (4, false) => format!("{sum} ^= {term};"),
            (5, _) => format!("if ({}) {sum} = {term};", self.test(term)),
            _ => format!("{sum} += {term};"),
        };
        self.line(line);
    }
}

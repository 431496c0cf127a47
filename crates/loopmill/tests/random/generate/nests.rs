//! Random irregular nests.

use super::{INDICES, Writer, plus};

/// Imperfect nests over vectors and matrices, as in linear algebra. Every index lies in `0..n`.
pub(super) struct Nests {
    out: Writer,
    indices: Vec<String>,
    scalars: Vec<String>,
}

impl Nests {
    pub(super) fn kernel(mut out: Writer) -> String {
        out.line("S total = 0;");
        out.line("T last = 1, window[3] = {1, 2, 3};");
        out.line("int count = 0, found = shift;");
        out.line("T scratch[n + 3];");
        out.line("memcpy(scratch, y, sizeof scratch);");
        let mut nests = Self { out, indices: Vec::new(), scalars: vec!["last".into()] };
        for _ in 0..nests.out.random.between(1, 3) {
            if nests.out.random.one_in(4) { nests.counted() } else { nests.nest() }
        }
        let mut out = nests.out;
        out.line("sums[0] = total; sums[1] = last; sums[2] = 8 * count + found; sums[3] = window[0] + window[2];");
        let most = out.random.pick(&[4, 24, 40, 70]);
        let arguments = format!("n={} shift={}", out.random.between(1, most), out.random.between(0, 3));
        let parameters = [
            "int n, int shift, T x[2 * n + 3], T y[2 * n + 3], T p[n + 3][n + 3], T q[n + 3][n + 3]",
            "T flat[(n + 3) * (n + 3)], T list[n * n * n + 1], const int pick[n], S sums[4]",
        ];
        out.finish(&arguments, &parameters.map(String::from))
    }

    fn nest(&mut self) {
        let (depth, scalars, index) = (self.out.depth, self.scalars.len(), INDICES[self.indices.len()]);
        let outer = self.indices.last().cloned().unwrap_or("n / 2".into());
        let (lo, hi) = match self.out.random.between(0, 11) {
            0 => (outer, "n".into()),
            1 => (format!("{outer} + 1"), "n".into()),
            2 => ("0".into(), outer),
            3 => ("1".into(), "n - 1".into()),
            4 => ("0".into(), format!("MIN(n, {outer} + 3)")),
            5 => ("0".into(), format!("pick[{outer}] % n")),
            _ => ("0".into(), "n".into()),
        };
        let (plain, counted) = (self.out.random.one_in(2), self.out.random.one_in(6));
        let (counter, previous) = (self.out.name("next"), self.out.name("previous"));
        let remembers = self.out.random.one_in(6);
        if remembers {
            let first = self.out.random.pick(&["0", "n - 1"]);
            self.out.line(format!("int {previous} = {first};"));
        }
        if counted {
            self.out.line(format!("T *{counter} = list;"));
        }
        self.out.open_loop(index, &lo, &hi, plain);
        self.indices.push(index.into());
        if self.indices.len() == 1 && self.out.random.one_in(4) {
            self.through_scratch();
        } else {
            (0..self.out.random.pick(&[1, 1, 1, 2, 2, 3])).for_each(|_| self.statement());
        }
        if remembers {
            self.out.line(format!("x[{index}] = y[{previous}]; {previous} = {index};"));
        }
        if counted {
            let value = self.value();
            self.out.line(format!("*{counter}++ = {value};"));
        }
        self.indices.pop();
        self.scalars.truncate(scalars);
        self.out.close_to(depth);
    }

    /// Fills some of `scratch`, and reads some of it, which may or may not be what an earlier trip left.
    fn through_scratch(&mut self) {
        let depth = self.out.depth;
        for fills in [true, false] {
            let random = &mut self.out.random;
            let (lo, hi) = (random.pick(&["0", "0", "1", "i"]), random.pick(&["n", "n", "n", "n + 1", "n - 1", "i"]));
            let (at, other) = (random.pick(&["j", "j", "j", "j + 1", "n - j"]), random.pick(&["j", "j + 1", "0"]));
            let guard = random.pick(&["", "", "", "", "if (j != 3) ", "if (j < i) "]);
            let source = if random.one_in(3) { format!("scratch[{other}]") } else { "q[j][i]".into() };
            if fills && random.one_in(2) {
                self.out.line("scratch[0] = q[i][0];");
            }
            self.out.open_loop("j", lo, hi, false);
            let value = self.out.mix(&["p[i][j]".into(), if fills { source } else { format!("scratch[{at}]") }]);
            let target = if fills { format!("scratch[{at}]") } else { "p[i][j]".into() };
            self.out.line(format!("{guard}{target} = {value};"));
            self.out.close_to(depth);
        }
    }

    /// A loop whose counters have any type, and may wrap where C defines that.
    fn counted(&mut self) {
        let (depth, outer) = (self.out.depth, self.indices.last().cloned().unwrap_or("shift".into()));
        let (c, d, random) = (self.out.name("c"), self.out.name("d"), &mut self.out.random);
        let types = ["int", "int", "long", "short", "int8_t", "uint8_t", "uint16_t", "unsigned", "size_t"];
        let (ty, other_ty, step) = (random.pick(&types), random.pick(&types), random.pick(&[1, 1, 1, 2, 3]));
        let mut small = || random.pick(&["0", "1", "5", "n", "n / 2", "(unsigned)n", "(size_t)n", &outer]).to_owned();
        let (mut start, limit, stop) = (small(), small(), plus(&small(), -2));
        let (up, down, wraps) = (format!("{c} += {step}"), format!("{c}--"), types[5..].contains(&ty));
        let (test, advance) = match random.between(0, 9) {
            0 => (format!("{c} < {limit} && {c} != {stop}"), up),
            1 => (format!("{c} + 1 <= {limit}"), up),
            2 => (format!("2 * {c} < {limit}"), up),
            3 => (format!("{c}++ < {limit}"), String::new()),
            4 => (format!("{c}-- > 0"), String::new()),
            5 => (format!("{c}--"), String::new()),
            6 if wraps => (format!("{c} < n"), down),
            7 if ty == "uint8_t" => (format!("{c} != (uint8_t)({stop})"), format!("{c}++")),
            8 => (format!("{c} > {limit}"), down),
            _ => {
                start = plus(&start, -random.between(0, 2));
                (format!("{c} < {limit}"), up)
            }
        };
        let tests_last = advance.contains("+=") && random.one_in(3);
        let uses = [format!("{c} - 2"), format!("{c} + {d}"), format!("({c} - 1) & 15"), format!("{d} / 2"), c.clone()];
        let (place, term, stride) = (random.pick(&uses), random.pick(&uses), random.pick(&["1", "-1", "37", "shift"]));
        self.out.line(format!("{ty} {c} = {start}; {other_ty} {d} = {outer};"));
        self.out.open(if tests_last { "do".into() } else { format!("for (; {test}; {advance})") });
        self.out.line(format!("x[(size_t)({place}) % (2 * n)] = (unsigned)({term}) % 61;"));
        if self.out.random.one_in(5) {
            let test = self.out.test(&format!("y[(size_t)({term}) % n]"));
            self.out.line(format!("if ({test}) break;"));
        }
        self.out.line(format!("{d} += {stride};"));
        self.out.close_to(depth);
        if tests_last {
            self.out.line(format!("while ({advance}, {test});"));
        }
        self.out.line(format!("y[{outer}] = (size_t){c} % 47 + (size_t){d} % 43;"));
    }

    fn statement(&mut self) {
        if self.indices.len() < 3 && self.out.random.between(0, 4) > self.indices.len() as i64 {
            return self.nest();
        }
        let (depth, scalars, value) = (self.out.depth, self.scalars.len(), self.value());
        let (element, test) = (self.element(), self.test());
        match self.out.random.between(0, 22) {
            20 => self.counted(),
            21 | 22 => {
                let mark = self.out.random.pick(&["1", "1", "5", "shift + 1", &self.indices[0]]).to_owned();
                self.out.line(format!("if ({test}) found = {mark};"));
            }
            0 | 1 => self.out.gather("total", &element),
            2 => {
                let jump = self.out.random.pick(&["break", "continue"]);
                self.out.line(format!("if ({test}) {jump};"));
            }
            3 | 4 => {
                self.out.open(format!("if ({test})"));
                self.statement();
                self.scalars.truncate(scalars);
                self.out.close_to(depth);
                if self.out.random.one_in(2) {
                    self.out.line(format!("else {element} = {value};"));
                }
            }
            5 | 6 => {
                let name = self.out.name("held");
                self.out.line(format!("T {name} = {value};"));
                self.scalars.push(name);
            }
            7 => {
                let scalar = self.out.random.pick(&self.scalars);
                self.out.line(format!("{scalar} = {value};"));
            }
            8 => self.out.line(format!("list[count % (n * n * n)] = {value}; count++;")),
            9 => self.out.line(format!("window[0] = window[1]; window[1] = window[2]; window[2] = {value};")),
            10..=13 => {
                let terms = [element.clone(), self.element(), self.element()];
                let update = self.out.mix(&terms);
                self.out.line(format!("{element} = {update};"));
            }
            _ => self.out.line(format!("{element} = {value};")),
        }
    }

    fn test(&mut self) -> String {
        let (a, b, element) = (self.subscript(), self.subscript(), self.element());
        match self.out.random.between(0, 3) {
            0 => format!("({a}) {} ({b})", self.out.random.pick(&["<", "==", "!=", ">="])),
            1 => format!("({a}) % 3 == 1"),
            _ => self.out.test(&element),
        }
    }

    fn value(&mut self) -> String {
        let terms: Vec<String> = (0..self.out.random.between(1, 3))
            .map(|_| match self.out.random.between(0, 19) {
                0..=2 => self.out.random.pick(&self.scalars),
                3 => self.out.small("total"),
                5 if self.out.random.one_in(3) => self.out.random.pick(&["(T)(found % 2)", "scratch[1]"]).into(),
                4 => format!("window[({}) % 3]", self.subscript()),
                _ => self.element(),
            })
            .collect();
        self.out.mix(&terms)
    }

    fn element(&mut self) -> String {
        let (a, b) = (self.subscript(), self.subscript());
        let (vector, matrix) = (self.out.random.pick(&["x", "y"]), self.out.random.pick(&["p", "q"]));
        let (i, j) = (self.out.random.pick(&self.indices), self.out.random.pick(&self.indices));
        match self.out.random.between(0, 11) {
            0..=2 => format!("{vector}[{a}]"),
            3 => format!("{vector}[{i} + {j} + {}]", self.out.random.between(0, 2)),
            4 => format!("{vector}[n + {a}]"),
            5 | 6 => format!("flat[({a}) * (n + 3) + ({b})]"),
            7 => format!("flat[{i} * {} + {j}]", self.out.random.pick(&["n", "2", "shift", "(n + 3)"])),
            _ => format!("{matrix}[{a}][{b}]"),
        }
    }

    /// One in `0..n + 3`.
    fn subscript(&mut self) -> String {
        let (i, j) = (self.out.random.pick(&self.indices), self.out.random.pick(&self.indices));
        match self.out.random.between(0, 23) {
            0 | 1 => plus(&i, self.out.random.between(1, 3)),
            2 => format!("n - 1 - {i}"),
            3 => self.out.random.pick(&["0", "2", "n", "shift"]).into(),
            4 => format!("{i} / 2"),
            5 => format!("({i} + {j}) % n"),
            6 => format!("{i} + shift"),
            7 => format!("pick[{i}] % n"),
            8 => format!("({i} {})", self.out.random.pick(&["^ 1", "| 1", "& 6", "& 7", "% 4", ">> 1"])),
            9 => format!("MIN({i}, {j})"),
            _ => i,
        }
    }
}

//! Random kernels in defined C: no access leaves its array, nothing overflows, and values stay small but different.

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

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    /// The loops leave out a border.
    Border,
    /// The loops cover it, and a branch leaves it out.
    Guarded,
    Clamped,
    Periodic,
    Mirrored,
    Zero,
}

#[derive(Clone, PartialEq)]
struct Field {
    name: String,
    /// A subscript that comes before those of the grid.
    plane: Option<String>,
}

/// Sweeps, faces, copies and sums over the fields of one grid, mostly inside a time loop.
struct Stencil {
    out: Writer,
    extents: Vec<&'static str>,
    flat: bool,
    /// Only those spellings that keep each nest a box of independent cells.
    plain: bool,
    edges: Vec<Edge>,
    radius: i64,
    fields: Vec<Field>,
    /// The last field written, which the next stage is likely to read.
    newest: Field,
    time: &'static str,
}

const INDICES: [&str; 3] = ["i", "j", "k"];

impl Stencil {
    fn kernel(mut out: Writer) -> String {
        let random = &mut out.random;
        let rank = random.pick(&[1, 2, 2, 2, 2, 3, 3]);
        let extents = if random.one_in(4) { vec!["n"; rank] } else { ["n", "m", "l"][..rank].to_vec() };
        let edge = |random: &mut Random| {
            use Edge::{Border, Clamped, Guarded, Mirrored, Periodic, Zero};
            random.pick(&[Border, Border, Border, Border, Guarded, Clamped, Periodic, Periodic, Mirrored, Zero])
        };
        let usual = edge(random);
        let edges = (0..rank).map(|_| if random.one_in(5) { edge(random) } else { usual }).collect();
        let names = &["a", "b", "c", "d"][..random.between(2, 4) as usize];
        let fields: Vec<Field> = names.iter().map(|&name| Field { name: name.into(), plane: None }).collect();
        let (flat, plain, radius) = (random.one_in(3), !random.one_in(3), random.pick(&[1, 1, 1, 2, 3]));
        let newest = fields[0].clone();
        let mut stencil = Self { out, extents, flat, plain, edges, radius, fields, newest, time: "0" };
        let size_type = stencil.out.random.pick(&["int", "int", "int", "int", "long", "unsigned", "size_t"]);
        let mut parameters: Vec<String> = ["n", "m", "l", "steps"].map(|name| format!("{size_type} {name}")).into();
        parameters.extend(names.iter().map(|name| stencil.declaration(name, None)));
        parameters.push(stencil.declaration("planes", Some(3)));
        parameters.extend(["const T line[n + m + l]", "const T pulse[steps + 2]", "S sums[steps + 2]"].map(Into::into));
        stencil.body();
        let arguments = stencil.arguments();
        stencil.out.finish(&arguments, &parameters)
    }

    fn arguments(&mut self) -> String {
        let random = &mut self.out.random;
        let least = self.radius + 1;
        let most = if random.one_in(5) { least + 5 } else { [700, 90, 26][self.extents.len() - 1] };
        let mut size = || random.between(least, most);
        let (n, m, l) = (size(), size(), size());
        format!("n={n} m={m} l={l} steps={}", random.pick(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11]))
    }

    fn declaration(&self, name: &str, planes: Option<i64>) -> String {
        let extents: Vec<String> =
            planes.iter().map(i64::to_string).chain(self.extents.iter().map(|&extent| extent.into())).collect();
        format!("T {name}[{}]", extents.join(if self.flat { " * " } else { "][" }))
    }

    fn at(&self, field: &Field, subscripts: &[String]) -> String {
        if !self.flat {
            let all: Vec<&str> = field.plane.iter().chain(subscripts).map(String::as_str).collect();
            return format!("{}[{}]", field.name, all.join("]["));
        }
        let offset = subscripts.iter().zip(&self.extents).fold(field.plane.clone(), |outer, (subscript, extent)| {
            Some(outer.map_or(subscript.clone(), |outer| format!("({outer}) * {extent} + ({subscript})")))
        });
        format!("{}[{}]", field.name, offset.unwrap_or_default())
    }

    fn cell(&self) -> Vec<String> {
        INDICES[..self.extents.len()].iter().map(|&index| index.into()).collect()
    }

    fn body(&mut self) {
        self.out.line("S total = 0, clock = 0;");
        if self.out.random.one_in(5) {
            let (local, source) = (Field { name: "spare".into(), plane: None }, self.fields[0].clone());
            self.out.line(format!("{};", self.declaration("spare", None)));
            self.copy(&source, &local, 0);
            self.fields.push(local);
        }
        if self.out.random.one_in(5) {
            self.stage();
        }
        if self.out.random.one_in(8) {
            (0..3).for_each(|_| self.stage());
        } else {
            self.time_loop();
        }
        self.time = "0";
        if self.out.random.one_in(4) {
            self.stage();
        }
        self.out.line("sums[steps + 1] = total;");
    }

    fn time_loop(&mut self) {
        let before = self.fields.clone();
        let plane = |subscript: &str| Field { name: "planes".into(), plane: Some(subscript.into()) };
        let rows: String = self.extents[1..].iter().filter(|_| !self.flat).map(|size| format!("[{size}]")).collect();
        let mut ending = String::new();
        match self.out.random.between(0, 9) {
            0 | 1 => {
                self.out.line(format!("T (*from){rows} = a, (*to){rows} = b, (*held){rows};"));
                (self.fields[0].name, self.fields[1].name) = ("from".into(), "to".into());
                ending = "held = from; from = to; to = held;".into();
            }
            2 if self.fields.iter().any(|field| field.name == "c") => {
                self.out.line(format!("T (*from){rows} = a, (*to){rows} = b, (*old){rows} = c, (*held){rows};"));
                self.fields.iter_mut().zip(["from", "to", "old"]).for_each(|(field, name)| field.name = name.into());
                ending = "held = old; old = from; from = to; to = held;".into();
            }
            3 => {
                let turns = [["t % 2", "(t + 1) % 2"], ["t & 1", "1 - (t & 1)"], ["(t + 2) % 3", "t % 3"]];
                self.fields.splice(..2, self.out.random.pick(&turns).map(plane));
            }
            4 => {
                self.out.line("int now = 0;");
                self.fields.splice(..2, ["now", "1 - now"].map(plane));
                ending = self.out.random.pick(&["now = 1 - now;", "now ^= 1;", "now = !now;"]).into();
            }
            5 => self.fields.extend(["0", "2"].map(plane)),
            _ => {}
        }
        if ending.starts_with("held") && self.out.random.one_in(5) {
            let point = self.at(&self.fields[1], &vec!["1".into(); self.extents.len()]);
            ending = format!("if ({}) {{ {ending} }}", self.out.test(&point));
        }
        if self.out.random.one_in(8) {
            self.out.open("for (int frame = 0; frame < steps / 2; frame++)");
        }
        let first = self.out.random.pick(&[0, 0, 0, 1]);
        self.out.open(format!("for (int t = {first}; t < {}; t++)", plus("steps", first)));
        self.time = "t";
        self.out.line("clock += (T)1.25;");
        let (from, to) = (self.fields[0].clone(), self.fields[1].clone());
        self.newest = from.clone();
        self.sweep(&to);
        (0..self.out.random.pick(&[0, 0, 1, 1, 2, 3])).for_each(|_| self.stage());
        match self.out.random.between(0, 2) {
            _ if !ending.is_empty() || from.plane.is_some() => self.out.line(&ending),
            0 => self.sweep(&from),
            _ => {
                let margin = self.out.random.pick(&[0, self.radius]);
                self.copy(&to, &from, margin);
            }
        }
        if !self.plain && self.out.random.one_in(6) {
            let test = self.out.test(&self.out.small("total"));
            self.out.line(format!("if (t > 2 && {test}) break;"));
        }
        self.out.close_to(1);
        // Pointers live on after the loop, wherever it left them.
        if ending.is_empty() {
            self.fields = before;
        }
        self.newest = self.fields[0].clone();
    }

    fn stage(&mut self) {
        let (depth, time) = (self.out.depth, self.time);
        if self.out.random.one_in(8) {
            let tests = [format!("{time} % 3 == 0"), format!("{time} > 1"), "steps > 4".into()];
            let test = self.out.random.pick(&tests);
            self.out.open(format!("if ({test})"));
        }
        let (target, source) = (self.out.random.pick(&self.fields), self.out.random.pick(&self.fields));
        match self.out.random.between(0, 9) {
            0 | 1 => self.face(&target),
            2 => {
                let middle: Vec<String> = self.extents.iter().map(|extent| format!("{extent} / 2")).collect();
                let point = self.at(&target, &middle);
                let lines = [format!("{point} = pulse[{time}];"), format!("sums[{time}] = {point};")];
                let line = self.out.random.pick(&lines);
                self.out.line(line);
            }
            3 if source != target => self.copy(&source, &target, 0),
            _ => self.sweep(&target),
        }
        self.out.close_to(depth);
    }

    fn copy(&mut self, from: &Field, to: &Field, margin: i64) {
        let (depth, cells) = (self.out.depth, self.extents.join(" * "));
        let whole = margin == 0 && from.plane.is_none() && to.plane.is_none();
        match self.out.random.between(0, 3) {
            0 if whole => self.out.line(format!("memcpy({}, {}, sizeof(T) * {cells});", to.name, from.name)),
            1 if whole && self.flat => {
                self.out.line(format!("for (int p = 0; p < {cells}; p++) {}[p] = {}[p];", to.name, from.name));
            }
            _ => {
                for (index, extent) in INDICES.iter().zip(&self.extents) {
                    self.out.open_loop(index, &margin.to_string(), &plus(extent, -margin), true);
                }
                self.out.line(format!("{} = {};", self.at(to, &self.cell()), self.at(from, &self.cell())));
            }
        }
        self.out.close_to(depth);
    }

    /// Sets one or both ends of an axis from the cells beside them, or from those at the other end.
    fn face(&mut self, field: &Field) {
        let (depth, axis) = (self.out.depth, self.out.random.between(0, self.extents.len() as i64 - 1) as usize);
        let margin = self.out.random.between(0, 1);
        for other in (0..self.extents.len()).filter(|&other| other != axis) {
            self.out.open_loop(INDICES[other], &margin.to_string(), &plus(self.extents[other], -margin), self.plain);
        }
        let (last, inside) = (plus(self.extents[axis], -1), plus(self.extents[axis], -2));
        let (low, high) = if self.out.random.one_in(3) { (&*inside, "1") } else { ("1", &*inside) };
        for ends in &[["0", low], [&last, high]][..self.out.random.between(1, 2) as usize] {
            let [to, from] = ends.map(|coordinate| {
                let mut cell = self.cell();
                cell[axis] = coordinate.into();
                self.at(field, &cell)
            });
            let value = if self.out.random.one_in(4) { format!("pulse[{}]", self.time) } else { from };
            self.out.line(format!("{to} = {value};"));
        }
        self.out.close_to(depth);
    }

    fn sweep(&mut self, target: &Field) {
        let (depth, time) = (self.out.depth, self.time);
        let sum = match self.out.random.between(0, 11) {
            0 => Some("total".to_owned()),
            1 => Some(format!("sums[{time}]")),
            2 => Some(self.out.name("part")),
            _ => None,
        };
        let part = sum.clone().filter(|sum| sum.starts_with("part"));
        part.iter().for_each(|part| self.out.line(format!("S {part} = 0;")));
        self.open_cells();
        let mut terms: Vec<String> = (0..self.out.random.between(1, 5)).map(|_| self.tap(target)).collect();
        let (here, axis) = (self.at(target, &self.cell()), self.out.random.pick(&self.cell()));
        match self.out.random.between(0, 15) {
            0 => terms.push(format!("line[{axis}]")),
            1 => terms.push(format!("pulse[{time}]")),
            10 if self.out.is_float() => terms.push(format!("0.3 * (float)(0.7 * {})", terms[0])),
            2 => terms.push(format!("(T)(({axis} + {time}) % 2)")),
            3 if !self.plain => terms.push(self.out.small("total")),
            9 => terms.push(self.out.small("clock")),
            4..=8 => terms.push(here.clone()),
            _ => {}
        }
        let (value, test) = (self.out.mix(&terms), self.out.test(&terms[0]));
        self.out.line(format!("T value = {value};"));
        match self.out.random.between(0, 19) {
            0 => self.out.line(format!("if ({test}) continue;")),
            1 if !self.plain => self.out.line(format!("if ({axis} > 4 && {test}) break;")),
            2 => self.out.line(format!("if ({test}) value = {here};")),
            3 => self.out.line(format!("if (({} + {time}) % 2) continue;", self.cell().join(" + "))),
            4 => {
                let other = self.out.random.pick(&self.fields);
                self.out.line(format!("{} = {};", self.at(&other, &self.cell()), terms[0]));
            }
            _ => {}
        }
        sum.iter().for_each(|sum| self.out.gather(sum, "value"));
        self.out.line(format!("{here} = value;"));
        self.out.close_to(depth);
        part.iter().for_each(|part| self.out.line(format!("sums[{time}] = {part};")));
        self.newest = target.clone();
    }

    fn open_cells(&mut self) {
        let (rank, radius) = (self.extents.len(), self.radius);
        let mut order: Vec<usize> = (0..rank).collect();
        if self.out.random.one_in(10) {
            order.reverse();
        }
        if rank == 2 && !self.edges.contains(&Edge::Border) && self.out.random.one_in(6) {
            let (rows, row) = (self.extents[0], self.extents[1]);
            self.out.open(format!("for (int p = 0; p < {rows} * {row}; p++)"));
            self.out.line(format!("int i = p / {row}, j = p % {row};"));
            order.clear();
        }
        for (nested, &axis) in order.iter().enumerate() {
            let border = if self.edges[axis] == Edge::Border { radius } else { 0 };
            let [lo, hi] = [(); 2].map(|()| border + i64::from(self.out.random.one_in(10)));
            let mut start = lo.to_string();
            if nested > 0 && !self.plain && self.out.random.one_in(8) {
                start = format!("{lo} + {} {}", INDICES[order[0]], self.out.random.pick(&["% 2", "/ 2", "* 1"]));
            }
            self.out.open_loop(INDICES[axis], &start, &plus(self.extents[axis], -hi), self.plain);
        }
        for axis in (0..rank).filter(|&axis| self.edges[axis] == Edge::Guarded) {
            let (index, end) = (INDICES[axis], plus(self.extents[axis], -radius));
            match self.out.random.one_in(2) {
                true => self.out.open(format!("if ({index} >= {radius} && {index} < {end})")),
                false => self.out.line(format!("if ({index} < {radius} || {index} >= {end}) continue;")),
            }
        }
    }

    /// A read near the cell. Only now and then is it of `target`, which makes the sweep one in place.
    fn tap(&mut self, target: &Field) -> String {
        let mut field =
            if self.out.random.one_in(3) { self.out.random.pick(&self.fields) } else { self.newest.clone() };
        if field == *target && !self.out.random.one_in(5) {
            field = self.fields.iter().find(|&other| other != target).unwrap().clone();
        }
        let (mut cell, mut inside) = (self.cell(), Vec::new());
        for (axis, subscript) in cell.iter_mut().enumerate() {
            let offset = if self.out.random.one_in(3) { 0 } else { self.out.random.between(-self.radius, self.radius) };
            if offset != 0 {
                *subscript = self.neighbour(axis, offset, &mut inside);
            }
        }
        let element = self.at(&field, &cell);
        if inside.is_empty() { element } else { format!("({} ? {element} : 0)", inside.join(" && ")) }
    }

    /// The subscript `offset` from the cell. Tests that must hold for it to be used are added to `inside`.
    fn neighbour(&mut self, axis: usize, offset: i64, inside: &mut Vec<String>) -> String {
        let (index, size) = (INDICES[axis], self.extents[axis]);
        let (moved, signed) = (plus(index, offset), plus(&format!("(int){index}"), offset));
        let fits = if offset < 0 { format!("{index} >= {}", -offset) } else { format!("{moved} < {size}") };
        let either = |low: String, high: String| if offset < 0 { low } else { high };
        let or_else = |low: String, high: String| format!("{fits} ? {moved} : {}", either(low, high));
        let spellings = match self.edges[axis] {
            Edge::Border | Edge::Guarded => vec![moved.clone()],
            Edge::Zero => {
                inside.push(fits.clone());
                vec![moved.clone()]
            }
            Edge::Clamped => vec![
                or_else("0".into(), plus(size, -1)),
                either(format!("MAX({signed}, 0)"), format!("MIN({moved}, {size} - 1)")),
                format!("clamp({signed}, {size})"),
            ],
            Edge::Periodic => vec![
                or_else(format!("{signed} + {size}"), format!("{moved} - {size}")),
                either(format!("({signed} + {size}) % {size}"), format!("({moved}) % {size}")),
            ],
            Edge::Mirrored => vec![or_else(format!("-({signed})"), format!("2 * {size} - 2 - ({moved})"))],
        };
        self.out.random.pick(&spellings)
    }
}

/// Imperfect nests over vectors and matrices, as in linear algebra. Every index lies in `0..n`.
struct Nests {
    out: Writer,
    indices: Vec<String>,
    scalars: Vec<String>,
}

impl Nests {
    fn kernel(mut out: Writer) -> String {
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

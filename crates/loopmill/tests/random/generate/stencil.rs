//! Random stencils.

use super::{INDICES, Random, Writer, plus};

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
pub(super) struct Stencil {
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

impl Stencil {
    pub(super) fn kernel(mut out: Writer) -> String {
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

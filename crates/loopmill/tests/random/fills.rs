//! Kernels that fill an array in overlapping layers, and read it between and after them.

use crate::generate::Random;

/// Loops over `i` and `j`, which keep a cell from the array's edge.
fn loops(random: &mut Random) -> String {
    let rows = ["i = 1; i <= n; i++", "i = n; i > 0; i--", "i = 2; i < n; i++", "i = 1; i <= n; i += 2"];
    let cells = ["j = 1; j <= m; j++", "j = m; j > 0; j--", "j = 2; j < m; j++", "j = i; j <= m; j++"];
    let [rows, cells] = [random.pick(&rows), random.pick(&cells)];
    format!("for (int {rows}) for (int {cells})")
}

fn element(random: &mut Random) -> String {
    let row = random.pick(&["i", "i", "i", "i - 1", "i + 1", "n + 1 - i", "0", "n"]);
    format!("a[{row}][{}]", random.pick(&["j", "j", "j", "j - 1", "j + 1", "m + 1 - j", "1", "m + 1"]))
}

fn store(random: &mut Random) -> String {
    let guard = random.pick(&["", "", "", "if (i < j) ", "if ((i + j) & 1) ", "if (b[i][j] > 0.5f) ", "if (shift) "]);
    let value = random.pick(&["1", "2", "3", "i", "j", "i - 2 * j", "shift", "first", "b[i][j]"]);
    format!("{guard}{} = {value};", element(random))
}

fn statement(random: &mut Random, depth: u32) -> String {
    match random.between(0, if depth < 2 { 9 } else { 7 }) {
        0 | 1 => format!("{} {}", loops(random), store(random)),
        2 | 3 => format!("{} {{ {} {} }}", loops(random), store(random), store(random)),
        4 => format!("{} {{ {} b[i][j] += {}; }}", loops(random), store(random), element(random)),
        5 => format!("a[{}][{}] = 7;", random.pick(&["1", "n / 2", "n"]), random.pick(&["1", "m"])),
        6 | 7 => format!("{} b[i][j] += {};", loops(random), element(random)),
        8 => format!("if (first > 0.5f) {{ {} }} else {{ {} }}", statement(random, depth + 1), statement(random, 2)),
        _ => format!("for (int t = 0; t < steps; t++) {{ {} {} }}", statement(random, 2), statement(random, depth + 1)),
    }
}

pub fn kernel(seed: u64) -> String {
    let random = &mut Random(seed);
    let base = random.pick(&["0", "0", "j", "i + j", "a[i][j]"]);
    let statements: Vec<String> = (0..random.between(1, 4)).map(|_| statement(random, 0)).collect();
    format!(
        "// args: n=11 m=19 steps=3 shift=1
void fills(int n, int m, int steps, int shift, float a[n + 2][m + 2], float b[n + 2][m + 2]) {{
    float first = b[0][0];
    for (int i = 0; i < n + 2; i++) for (int j = 0; j < m + 2; j++) a[i][j] = {base};
    {}
    {} b[i][j] -= {};
}}\n",
        statements.join("\n    "),
        loops(random),
        element(random)
    )
}

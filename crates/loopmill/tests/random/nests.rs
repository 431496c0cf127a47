//! Kernels near the dense nests and the scans that a CPU transforms. Some may be, and some must not.

use crate::generate::Random;

/// The first of the `choices`, or now and then another.
fn mostly<'a>(random: &mut Random, choices: &[&'a str]) -> &'a str {
    if random.one_in(5) { random.pick(choices) } else { choices[0] }
}

pub fn kernel(seed: u64) -> String {
    let mut random = Random(seed);
    let (n, m) = (random.between(1, 40), random.between(1, 40));
    let (ty, nests) = if seed.is_multiple_of(2) {
        ("unsigned", dense(&mut random))
    } else {
        ("int", [recurrence(&mut random), recurrence(&mut random)].concat())
    };
    format!(
        "// args: n={n} m={m} gap=7
        #define MIN(a, b) ((a) < (b) ? (a) : (b))
        #define MAX(a, b) ((a) > (b) ? (a) : (b))
        void nests(int n, int m, int gap, {ty} a[42][42], {ty} b[42][42], const {ty} t[42][42], {ty} x[42]) {{ {nests} }}"
    )
}

fn dense(random: &mut Random) -> String {
    let left = mostly(random, &["a[i][k]", "t[i][k]", "t[k][i]", "b[i][k]", "a[k][i]", "a[i][k + 1]"]);
    let right = mostly(random, &["a[k][j]", "t[k][j]", "a[j][k]", "b[k][j]", "a[k + 1][j]", "t[j][k]"]);
    let [left, right] =
        [(left, "t[i][k]"), (right, "t[k][j]")].map(|(own, plain)| if random.one_in(3) { plain } else { own });
    let (rows, columns) = (random.pick(&["n", "n", "m"]), random.pick(&["n", "n", "m"]));
    if random.one_in(2) {
        let pivot = random.pick(&["", "", "a[k][k] += 3;", "x[k] += a[k][k];", "a[k][k + 1] ^= 1;"]);
        let scale = random.pick(&["", "a[i][k] *= a[k][k];", "a[i][k] *= a[k][k];", "b[i][k] = a[i][k] * 3;"]);
        let after = mostly(random, &["", "x[i] += a[i][k] * x[k];", "a[i][k] += 1;", "a[k][i] += a[k][k];"]);
        let [top, first] = [(); 2].map(|()| mostly(random, &["k + 1", "k", "0", "k + 2"]));
        let end = mostly(random, &[columns, "i + 1", "i", "MIN(n, k + 9)"]);
        return format!(
            "for (int k = 0; k < n; k++) {{ {pivot} for (int i = {top}; i < {rows}; i++) {{ {scale}
                for (int j = {first}; j < {end}; j++) a[i][j] -= {left} * {right}; {after} }} }}"
        );
    }
    let (first, end) = (mostly(random, &["0", "i", "1", "i + 1"]), random.pick(&[columns, columns, "i", "i + 1"]));
    let (from, to) =
        (mostly(random, &["0", "j", "i"]), random.pick(&["MIN(i, j)", "MIN(i, j)", "i", "j", "m", "j + 1"]));
    let start = random.pick(&["0", "a[i][j]", "b[i][j]", "a[j][i]"]);
    let finish = random.pick(&["s", "s * a[j][j]", "s + a[i][i]", "s + a[i][j]", "i == j ? s * 3 : s + a[j][j]"]);
    let also = mostly(random, &["", "b[j][i] = s;", "x[i] += s;", "a[j][i] = s;"]);
    format!(
        "for (int i = 0; i < {rows}; i++) for (int j = {first}; j < {end}; j++) {{ unsigned s = {start};
            for (int k = {from}; k < {to}; k++) s += {left} * {right};
            a[i][j] = {finish}; {also} }}"
    )
}

fn recurrence(random: &mut Random) -> String {
    let (op, other) = if random.one_in(2) { ("MAX", "MIN") } else { ("MIN", "MAX") };
    let mut next = mostly(random, &["a[i][j - 1]", "last", "x[j - 1]"]).to_owned();
    for _ in 0..random.between(1, 4) {
        let term = random.pick(&["a[i - 1][j]", "a[i - 1][j - 1] + t[i][j] - 50", "t[i][j]", "0", "above", "j"]);
        next = match random.between(0, 7) {
            0 | 1 => format!("({next} {})", random.pick(&["- gap", "+ 1", "- i"])),
            2 => format!("(t[i][j] % 3 {} 0 ? {term} : {next})", random.pick(&["==", "!="])),
            3 if random.one_in(2) => format!("{other}({next}, {term})"),
            3 => format!("({next} + t[i][j])"),
            _ => format!("{op}({next}, {term})"),
        };
    }
    let also = random.pick(&[
        "",
        "",
        "b[i][j] = last;",
        "best = MAX(best, next);",
        "x[j] = next;",
        "if (next > 60) b[i][j]++;",
    ]);
    format!(
        "{{ int best = 0; for (int i = 1; i <= n; i++) {{ int last = x[i], above = i;
            for (int j = 1; j <= m; j++) {{ int next = {next}; above = a[i - 1][j]; a[i][j] = next; {also} last = next; }}
            b[i][0] = last; }} x[0] = best; }}"
    )
}

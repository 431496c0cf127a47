//! Filters whose radius is an argument, so that their windows stay loops, with every kind of edge.

use crate::generate::Random;

/// `place`, brought within `size`. It lies less than `size` outside.
fn folded(random: &mut Random, place: &str, size: &str) -> String {
    let forms = [
        "(@ + #) % #",
        "(size_t)(@ + #) % #",
        "MIN(MAX(@, 0), # - 1)",
        "MAX(MIN(@, # - 1), 0)",
        "(@ < 0 ? 0 : @ >= # ? # - 1 : @)",
        "(@ < 0 ? @ + # : @ >= # ? @ - # : @)",
        "(@ < 0 ? -(@) : @ >= # ? 2 * # - 2 - (@) : @)",
        "MIN(abs(@), # - 1)",
    ];
    random.pick(&forms).replace('@', place).replace('#', size)
}

/// The head of a loop over `offset`, and the place that it gives beside `centre`.
fn window(random: &mut Random, centre: &str, offset: &str) -> (String, String) {
    let forms = [
        ("@ = -r; @ <= r; @++", "# + @"),
        ("@ = -r; @ <= r; @++", "# - @"),
        ("@ = 0; @ < 2 * r + 1; @++", "# + @ - r"),
        ("@ = r; @ >= -r; @--", "# + @"),
        ("@ = -r; @ <= r; @ += 2", "# + @"),
        ("@ = 0; @ < r; @++", "# + @"),
        ("@ = 1; @ <= r; @++", "# - @"),
        ("@ = # - r; @ <= # + r; @++", "@"),
    ];
    let (head, place) = random.pick(&forms);
    let [head, place] = [head, place].map(|text| text.replace('@', offset).replace('#', centre));
    (format!("for (int {head})"), place)
}

fn sweep(random: &mut Random, from: &str, to: &str) -> String {
    let ((down, row), (along, column)) = (window(random, "i", "e"), window(random, "j", "d"));
    let (near_row, near_column) = (folded(random, &row, "n"), folded(random, &column, "m"));
    let (loops, cell) = match random.between(0, 5) {
        0 => (format!("{down} {along}"), format!("[{near_row}][{near_column}]")),
        1 => (down, format!("[{near_row}][j]")),
        2 => (format!("{along} if ({column} >= 0 && {column} < m)"), format!("[i][{column}]")),
        _ => (along, format!("[i][{near_column}]")),
    };
    let step = match random.between(0, 6) {
        0 => format!("s = MAX(s, {from}{cell});"),
        1 => format!("if ({from}{cell} > {from}[i][j]) s += 1;"),
        2 => format!("s = s / 2 + {from}{cell} / 2;"),
        3 => format!("c{cell} = {from}[i][j];"),
        4 => format!("c[i][j] += {from}{cell} / 8;"),
        _ => format!("s += {from}{cell} / 16;"),
    };
    format!(
        "for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++) {{
                T s = {from}[i][j] / 2;
                {loops}
                    {step}
                {to}[i][j] = s;
            }}"
    )
}

pub fn kernel(seed: u64) -> String {
    let random = &mut Random(seed);
    let (n, m) = (random.between(1, 24), random.between(1, 110));
    let (r, steps) = (random.between(0, 5).min(n.min(m) - 1), random.between(1, 3));
    let element = random.pick(&["float", "float", "double", "unsigned", "unsigned char"]);
    let body = match random.between(0, 2) {
        0 => format!("for (int t = 0; t < steps; t++) {{ {} {} }}", sweep(random, "a", "b"), sweep(random, "b", "a")),
        _ => sweep(random, "a", "b"),
    };
    format!(
        "// args: n={n} m={m} r={r} steps={steps}
#include <stdlib.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
typedef {element} T;
void windows(int n, int m, int r, int steps, T a[n][m], T b[n][m], T c[n][m])
{{
    {body}
}}\n"
    )
}

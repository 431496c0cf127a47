//! The analysis, from C by way of the normal form.

mod chains;
mod generated;
mod reductions;
mod roles;
mod views;

use loopmill_analysis::{Analysis, Role, analyse};
use loopmill_ir::{Known, Scalar, walk};
use std::path::Path;

fn of_file(path: &Path) -> Analysis {
    let unit = loopmill_front::compile(path, &Default::default()).unwrap();
    let (kernel, mut known) = (unit.kernel, Known::default());
    for (name, value, _) in unit.defaults {
        let leaf = kernel.scalars.iter().find(|scalar| scalar.name == name).unwrap().value;
        known.set(leaf, Scalar::int(kernel.values.ty(leaf), value.parse().unwrap()));
    }
    let normal = loopmill_normalise::normalise(kernel, known, Default::default()).unwrap();
    analyse(normal.kernel, normal.sizes)
}

/// `name` is as in `stencils/heat2d`.
fn of_kernel(name: &str) -> Analysis {
    of_file(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../tests/kernels/{name}.c")))
}

/// Of a function that has `body`, and may use the vectors `x` and `y`, the matrices `a` and `b`, and a few more.
fn of_body(body: &str) -> Analysis {
    let source = format!(
        "// args: n=100 m=80 steps=6
        #include <math.h>
        #include <stddef.h>
        void kernel(int n, int m, int steps, float x[3 * n], float y[3 * n], float a[n][m], float b[n][m],
                    float *flat, int pick[n], float *out) {{ {body} }}"
    );
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, source).unwrap();
    of_file(file.path())
}

/// In program order.
fn roles_of(analysis: &Analysis) -> Vec<&Role> {
    let mut roles = Vec::new();
    walk(&analysis.kernel.body, &mut |stmt| roles.extend(stmt.as_loop().map(|looped| analysis.role(looped))));
    roles
}

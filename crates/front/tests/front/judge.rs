//! Runs a kernel in the interpreter and through its built harnesses, on the same random inputs.

use loopmill_front::{Harness, Unit};
use loopmill_ir::{Known, Scalar, Type};
use std::ffi::c_void;
use std::process::Command;

/// More rows than any test's kernel reaches through a bare pointer.
const OPEN_EXTENT: i128 = 2048;
const STEP_LIMIT: u64 = 20_000_000;

pub type Arrays = Vec<Vec<Scalar>>;

pub struct Run<'a> {
    unit: &'a Unit,
    known: Known,
    pub inputs: Arrays,
}

impl<'a> Run<'a> {
    /// With the scalars of the `// args:` line.
    pub fn new(unit: &'a Unit, mut seed: u64) -> Self {
        let kernel = &unit.kernel;
        let mut known = Known::default();
        for scalar in &kernel.scalars {
            let default = unit.defaults.iter().find(|(name, ..)| *name == scalar.name);
            let (_, text, _) = default.unwrap_or_else(|| panic!("no default for {}", scalar.name));
            known.set(scalar.value, Scalar::float(kernel.values.ty(scalar.value), text.parse().unwrap()));
        }
        for array in kernel.arrays.iter().filter(|array| array.open) {
            known.set(array.shape[0], Scalar::int(Type::I64, OPEN_EXTENT));
        }
        let mut random = |ty: Type| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            match ty {
                Type::Bool => Scalar::bool(seed >> 63 == 1),
                Type::F32 => Scalar::float(ty, (seed >> 40) as f64 / (1 << 24) as f64),
                _ if ty.is_float() => Scalar::float(ty, (seed >> 11) as f64 / (1_u64 << 53) as f64),
                _ => Scalar::int(ty, ((seed >> 33) % 100).into()),
            }
        };
        let fill = |id| (0..kernel.length(id, &known).unwrap()).map(|_| random(kernel[id].element)).collect();
        let inputs = kernel.argument_arrays().into_iter().map(fill).collect();
        Self { unit, known, inputs }
    }

    pub fn interpreted(&self) -> Arrays {
        let (kernel, mut arrays) = (&self.unit.kernel, self.inputs.clone());
        kernel.verify().unwrap_or_else(|errors| panic!("{errors:#?}\n{kernel}"));
        kernel.interpret(&self.known, &mut arrays, STEP_LIMIT).unwrap_or_else(|trap| panic!("{trap:?}\n{kernel}"));
        arrays
    }

    pub fn native(&self, harness: &Harness) -> Arrays {
        let folder = tempfile::tempdir().unwrap();
        let (source, library) = (folder.path().join("harness.c"), folder.path().join("harness.so"));
        std::fs::write(&source, &harness.source).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-O2", "-ffp-contract=off", "-shared", "-fPIC"]).args(&harness.flags);
        let built = cc.arg(&source).arg("-o").arg(&library).arg("-lm").output().unwrap();
        assert!(built.status.success(), "{}\n{}", String::from_utf8_lossy(&built.stderr), harness.source);

        let scalars = self.unit.kernel.scalars.iter().map(|scalar| pack(&[self.known.get(scalar.value).unwrap()]));
        let mut scalars: Vec<Vec<u64>> = scalars.collect();
        let mut arrays: Vec<Vec<u64>> = self.inputs.iter().map(|array| pack(array)).collect();
        let lengths: Vec<i64> = self.inputs.iter().map(|array| array.len() as i64).collect();
        let pointers = |all: &mut Vec<Vec<u64>>| all.iter_mut().map(|one| one.as_mut_ptr().cast()).collect::<Vec<_>>();
        type Reference = unsafe extern "C" fn(*const *mut c_void, *const *mut c_void, *const i64) -> f64;
        // SAFETY: the harness has this signature, and the test's kernels keep within their arrays.
        let seconds = unsafe {
            let library = libloading::Library::new(&library).unwrap();
            let reference = library.get::<Reference>(b"loopmill_reference").unwrap();
            reference(pointers(&mut scalars).as_ptr(), pointers(&mut arrays).as_ptr(), lengths.as_ptr())
        };
        assert!((0.0..60.0).contains(&seconds), "the call took {seconds} s");
        arrays.iter().zip(&self.inputs).map(|(words, like)| unpack(words, like)).collect()
    }

    /// The first element of which `agree` does not hold, in words.
    pub fn difference(&self, a: &Arrays, b: &Arrays, agree: impl Fn(Scalar, Scalar) -> bool) -> Option<String> {
        let kernel = &self.unit.kernel;
        let both_nan = |x: Scalar, y: Scalar| x.as_f64().is_nan() && y.as_f64().is_nan();
        kernel.argument_arrays().into_iter().zip(a.iter().zip(b)).find_map(|(id, (a, b))| {
            let at = a.iter().zip(b).position(|(&x, &y)| x != y && !both_nan(x, y) && !agree(x, y))?;
            Some(format!("{}[{at}] is {} and {}", kernel[id].name, a[at], b[at]))
        })
    }
}

/// As C lays them out on a little-endian machine, aligned for any of them.
fn pack(scalars: &[Scalar]) -> Vec<u64> {
    let mut words = vec![0; scalars.len().max(1)];
    for (position, scalar) in scalars.iter().enumerate() {
        let width = scalar.ty().bytes();
        let bits = match scalar.as_int() {
            Some(int) => int as u64 & (u64::MAX >> (64 - 8 * width)),
            None if scalar.ty() == Type::F32 => (scalar.as_f64() as f32).to_bits().into(),
            None => scalar.as_f64().to_bits(),
        };
        words[position * width / 8] |= bits << (position * width % 8 * 8);
    }
    words
}

fn unpack(words: &[u64], like: &[Scalar]) -> Vec<Scalar> {
    let element = |(position, like): (usize, &Scalar)| {
        let (ty, width) = (like.ty(), like.ty().bytes());
        let bits = words[position * width / 8] >> (position * width % 8 * 8) & (u64::MAX >> (64 - 8 * width));
        match ty {
            Type::F32 => Scalar::float(ty, f32::from_bits(bits as u32).into()),
            Type::F64 => Scalar::float(ty, f64::from_bits(bits)),
            _ => Scalar::int(ty, bits.into()),
        }
    };
    like.iter().enumerate().map(element).collect()
}

/// Checks that the IR computes the bits of the user's C, and the wide harness nearly the same.
pub fn assert_matches_cc(unit: &Unit) {
    let (run, name) = (Run::new(unit, 1), &unit.kernel.name);
    let reference = run.native(&unit.reference);
    assert_ne!(reference, run.inputs, "{name} changes nothing");
    if let Some(difference) = run.difference(&run.interpreted(), &reference, |_, _| false) {
        panic!("{name}: in the IR and in the C, {difference}\n{}", unit.kernel);
    }
    let is_close =
        |x: Scalar, y: Scalar| x.ty().is_float() && (x.as_f64() - y.as_f64()).abs() < 1e-4 * (1.0 + x.as_f64().abs());
    if let Some(difference) = run.difference(&run.native(&unit.wide), &reference, is_close) {
        panic!("{name}: in the wide and in the plain C, {difference}\n{}", unit.wide.source);
    }
}

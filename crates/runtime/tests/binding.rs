//! From `--arg`, `--shape`, files and defaults to a kernel's inputs.

mod common;

use common::{arguments, array, bind, kernel, line, refusal, scalar};
use loopmill_data::{Array, Element};
use loopmill_ir::{BinOp, Kernel, Scalar, Type};
use loopmill_runtime::{Arguments, Binding, Cache, DefaultArg, Job, Source};
use tempfile::TempDir;

/// `f(int rows, int cols, float a[rows + 1][2 * cols])`
fn grid() -> Kernel {
    let mut f = kernel();
    let (rows, cols) = (scalar(&mut f, "rows", Type::I32), scalar(&mut f, "cols", Type::I32));
    let extents = [f.values.binary_int(BinOp::Add, rows, 1), f.values.binary_int(BinOp::Mul, cols, 2)];
    array(&mut f, "a", Type::F32, &extents);
    f
}

/// `f(int n, int m, float a[n * m])`
fn flat() -> Kernel {
    let mut f = kernel();
    let (n, m) = (scalar(&mut f, "n", Type::I32), scalar(&mut f, "m", Type::I32));
    let length = f.values.binary(BinOp::Mul, n, m);
    array(&mut f, "a", Type::F32, &[length]);
    f
}

/// `a=@FILE`, for a new file of zeros.
fn file(folder: &TempDir, name: &str, shape: &[usize]) -> String {
    let path = folder.path().join(name);
    Array::new(Element::F32, shape, 0).unwrap().write(&path, shape).unwrap();
    format!("a=@{}", path.display())
}

fn with_defaults(words: &[&str], defaults: &[&str]) -> Arguments {
    let default = |(name, value)| DefaultArg { name, value, span: Some(line(99)) };
    Arguments { defaults: arguments(defaults).args.into_iter().map(default).collect(), ..arguments(words) }
}

fn scalars(kernel: &Kernel, arguments: &Arguments) -> Vec<f64> {
    bind(kernel, arguments).unwrap().scalars.iter().map(|scalar| scalar.as_f64()).collect()
}

#[test]
fn sizes_come_from_args_then_files_then_defaults() {
    let (folder, defaults) = (TempDir::new().unwrap(), ["rows=100", "cols=2"]);
    assert_eq!(scalars(&grid(), &with_defaults(&["rows=1", "rows=7"], &defaults)), [7.0, 2.0]);
    for name in ["a.npy", "a.csv"] {
        assert_eq!(scalars(&grid(), &with_defaults(&[&file(&folder, name, &[5, 6])], &defaults)), [4.0, 3.0]);
    }
    let column = file(&folder, "column.csv", &[24]);
    assert_eq!(scalars(&grid(), &with_defaults(&[&column, "rows=2"], &defaults)), [2.0, 4.0]);
    assert_eq!(scalars(&grid(), &with_defaults(&[&column], &["cols=2"])), [5.0, 2.0]);
    assert_eq!(scalars(&flat(), &arguments(&[&column, "m=3"])), [8.0, 3.0]);
}

#[test]
fn a_column_fills_a_square() {
    let mut f = kernel();
    let n = scalar(&mut f, "n", Type::U64);
    array(&mut f, "a", Type::F64, &[n, n]);
    let folder = TempDir::new().unwrap();
    assert_eq!(scalars(&f, &arguments(&[&file(&folder, "a.csv", &[49])])), [7.0]);
}

#[test]
fn a_file_of_the_wrong_shape_is_refused_at_the_array() {
    let folder = TempDir::new().unwrap();
    for (name, shape) in [("a.npy", &[6, 5][..]), ("a.csv", &[6, 5]), ("a.npy", &[30]), ("a.csv", &[29])] {
        let refused = refusal(bind(&grid(), &arguments(&["rows=4", "cols=3", &file(&folder, name, shape)])));
        assert!(refused.message.starts_with("`a` has the shape 5x6 (30 elements) with rows=4, cols=3, but"));
        assert_eq!(refused.span, Some(line(4)));
    }
    let undecided = refusal(bind(&flat(), &arguments(&[&file(&folder, "a.npy", &[4, 6])])));
    assert!(undecided.message.ends_with("has the shape 4x6, which does not settle `n`"), "{undecided:?}");
}

#[test]
fn the_accesses_to_a_flat_array_expose_a_transposed_file() {
    let (mut f, folder) = (flat(), TempDir::new().unwrap());
    f.arrays[0].view = vec![f.values.cast(f.scalars[1].value, Type::I64)];
    let data = file(&folder, "a.npy", &[4, 6]);
    let input = bind(&f, &arguments(&["n=4", &data])).unwrap().arrays.remove(0);
    assert_eq!((input.shape, input.grid), (vec![24], vec![4, 6]));
    assert!(refusal(bind(&f, &arguments(&["n=6", &data]))).help.contains("opposite order"));
}

#[test]
fn possible_decimal_commas_are_not_taken_for_a_list_of_twice_the_length() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.txt");
    std::fs::write(&path, "1,5\n2,25\n").unwrap();
    let refused = refusal(bind(&flat(), &arguments(&["n=1", &format!("a=@{}", path.display())])));
    assert!(refused.message.ends_with("unless its commas are decimal commas"));
}

#[test]
fn an_open_array_takes_its_extent_from_shape_a_file_or_the_second_step() {
    let (mut f, folder) = (kernel(), TempDir::new().unwrap());
    let length = f.values.leaf(Type::I64, "");
    array(&mut f, "a", Type::F32, &[length]);
    f.arrays[0].open = true;
    let shaped = Arguments { shapes: vec![("a".to_owned(), vec![4, 6])], ..Arguments::default() };
    for given in [shaped, arguments(&[&file(&folder, "a.npy", &[4, 6])])] {
        assert_eq!(Binding::new(&f, &given).unwrap().known.int(length), Some(24));
        assert_eq!(bind(&f, &given).unwrap().arrays[0].shape, [4, 6]);
    }

    let binding = Binding::new(&f, &arguments(&[])).unwrap();
    let mut known = binding.known.clone();
    assert!(refusal(binding.inputs(&f, &known)).help.contains("--shape a="));
    known.set(length, Scalar::int(Type::I64, 15));
    f.arrays[0].view = vec![f.values.index(5)];
    assert_eq!(binding.inputs(&f, &known).unwrap().arrays[0].shape, [3, 5]);
}

#[test]
fn scalars_may_be_spelt_as_in_c() {
    let mut f = kernel();
    scalar(&mut f, "n", Type::I64);
    scalar(&mut f, "x", Type::F32);
    array(&mut f, "global", Type::U64, &[]);
    for (n, x, expected) in
        [("1e6", "0.25f", [1e6, 0.25]), ("-0x10", "2", [-16.0, 2.0]), ("7UL", "-inf", [7.0, -f64::INFINITY])]
    {
        assert_eq!(scalars(&f, &arguments(&[&format!("n={n}"), &format!("x={x}")])), expected);
    }
    let inputs = bind(&f, &arguments(&["n=1", "x=1", "global=18446744073709551615"])).unwrap();
    assert!(matches!(inputs.arrays[0].source, Source::Constant(value) if value.as_int() == Some(u64::MAX.into())));
    assert!(refusal(bind(&f, &arguments(&["n=1", "x=1e39"]))).message.ends_with("does not fit in that"));
}

#[test]
fn each_mistake_is_refused_at_its_declaration_with_a_way_out() {
    for (words, at, message, help) in [
        (&["row=1"][..], 1, "`f` has no argument named `row`", "did you mean `rows`?"),
        (&["rows=1"], 3, "no value was given for `cols`", "--arg cols=VALUE"),
        (&["rows=1.5"], 2, "`rows` has the type int, but `1.5` does not fit", "-2147483648 to 2147483647"),
        (&["rows=many"], 2, "`many` is not a number", "rows=1"),
        (&["a=a.npy"], 4, "`a` is an array", "--arg a=@a.npy"),
        (&["a=@absent.npy"], 4, "cannot read absent.npy", "path"),
        (&["rows=-5", "cols=1"], 4, "`a` would have the extent -4 with rows=-5, cols=1", "larger"),
        (&["rows=1", "cols=2000000000"], 4, "its size overflows in the C", "smaller"),
    ] {
        let refused = refusal(bind(&grid(), &arguments(words)));
        assert!(refused.message.contains(message) && refused.help.contains(help), "{refused:?}");
        assert_eq!(refused.span, Some(line(at)), "{refused:?}");
    }
    assert_eq!(refusal(bind(&grid(), &with_defaults(&[], &["rose=1"]))).span, Some(line(99)));
}

#[test]
fn arrays_larger_than_memory_are_refused_before_the_run() {
    let (f, folder) = (grid(), TempDir::new().unwrap());
    let inputs = bind(&f, &arguments(&["rows=2000000000", "cols=1000000000"])).unwrap();
    let refused = refusal(Job::new(&f, &inputs, &Cache::at(folder.path()).unwrap()).validate());
    assert!(refused.message.starts_with("the arrays need 16.0 EB of memory"), "{refused:?}");
    assert_eq!((refused.span, refused.help.as_str()), (Some(line(4)), "make `rows` or `cols` smaller with --arg"));
}

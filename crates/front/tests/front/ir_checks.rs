//! The IR's verifier and interpreter must object when they should: every other test trusts them.

use crate::compile_text;
use loopmill_ir::{Fault, Kernel, Known, Scalar, Stmt, Storage, Trap, Type};

fn kernel(text: &str) -> Kernel {
    compile_text(text).0.unwrap().kernel
}

#[test]
fn the_verifier_finds_each_kind_of_damage() {
    let sound = kernel("void f(int a[2][2]) { int t[1]; t[0] = a[0][0]; a[1][1] = t[0]; }");
    assert_eq!(sound.verify(), Ok(()));
    let assert_found = |words: &str, damage: &dyn Fn(&mut Kernel)| {
        let mut kernel = sound.clone();
        damage(&mut kernel);
        let errors = kernel.verify().unwrap_err();
        assert!(errors.iter().any(|error| error.contains(words)), "no `{words}` in {errors:?}");
    };
    // The body is the declaration of `t`, then a load and a store for each assignment.
    assert_found("not declared", &|kernel| drop(kernel.body.remove(0)));
    assert_found("out of scope", &|kernel| kernel.body.swap(1, 2));
    assert_found("defined twice", &|kernel| kernel.body.push(kernel.body[1].clone()));
    assert_found("not f32", &|kernel| kernel.arrays[0].element = Type::F32);
    assert_found("is stored to", &|kernel| {
        kernel.arrays[0].storage = Storage::Table(vec![kernel.values.int(Type::I32, 0); 4])
    });
    assert_found("2 subscripts", &|kernel| {
        let zero = kernel.values.index(0);
        kernel.body.iter_mut().filter_map(Stmt::access_mut).for_each(|access| access.subscripts.push(zero));
    });
}

#[test]
fn the_interpreter_traps() {
    let trap = |body: &str| {
        let kernel = kernel(&format!("void f(int a[2][2]) {{ {body} }}"));
        kernel.interpret(&Known::default(), &mut [vec![Scalar::int(Type::I32, 0); 4]], 1000).unwrap_err()
    };
    assert!(matches!(trap("a[2][0] = 1;"), Trap::Outside { .. }));
    assert!(matches!(trap("a[0][2] = 1;"), Trap::Outside { .. }));
    assert!(matches!(trap("a[0][0] = 1 / a[1][1];"), Trap::Required { fault: Fault::DivisionByZero, .. }));
    assert!(matches!(trap("int t[2]; a[0][0] = t[1];"), Trap::Uninitialised { .. }));
    assert_eq!(trap("for (;;) { }"), Trap::StepLimit);
}

//! An emitted library in a program: its two entries, its choice of a schedule, and its errors.

use crate::card::is_real;
use crate::folder::{Folder, outcome, program};
use crate::kernels::Kernel;

#[test]
fn one_library_takes_any_size_from_the_host_and_on_the_card() {
    let plan = "--exact --set depth=4 --set tile=9 --set lanes=4 --set units=2";
    let folder = Folder::emit(&Kernel::at(program("diffuse.c")), plan).unwrap();
    folder.build_caller();
    outcome(&mut folder.command("./caller")).unwrap();

    let once = |variable, value| outcome(folder.command("./caller").args(["64", "64", "9"]).env(variable, value));
    let missing = once("CUDA_VISIBLE_DEVICES", "").unwrap_err();
    assert!(missing.contains("diffuse: no CUDA card can be used: no CUDA-capable device"), "{missing}");
    if !is_real() {
        assert_eq!(once("LOOPMILL_EMULATOR_SHARED", "1024").unwrap(), "general\n");
        // The two grids take 32 KiB, and a stream's spare copies more.
        assert_eq!(once("LOOPMILL_EMULATOR_MEMORY", "40000").unwrap(), "general\n");
        let full = once("LOOPMILL_EMULATOR_MEMORY", "20000").unwrap_err();
        assert!(full.contains("diffuse: the card has no room for 16400 more bytes"), "{full}");
    }
}

#[test]
fn a_bare_pointer_needs_its_size_and_its_subscripts_are_checked() {
    let folder = Folder::emit(&Kernel::at(program("lookup.c")), "--shape table=100 --device h100").unwrap();
    assert!(folder.said["notes"].to_string().contains("the length of `table` does not follow"), "{}", folder.said);
    folder.build_caller();
    let ended = outcome(&mut folder.command("./caller")).unwrap_err();
    assert!(ended.contains("SIGABRT") && ended.contains("a subscript lies outside `table` (-2)"), "{ended}");
}

#[test]
fn small_sizes_also_get_a_plan_for_large_ones() {
    let said = |sizes| Folder::emit(&Kernel::named("stencils/heat2d").with(sizes), "--device h100").unwrap().said;
    let (small, large) = (said("n=67 steps=2"), said("n=1500 steps=2"));
    let notes = small["notes"].to_string();
    assert!(notes.contains("`large`, for sizes such as n=4288 steps=2") && notes.contains("sweeps a pass"), "{notes}");
    assert!(!large["notes"].to_string().contains("`large`"), "{large}");
}

#[test]
fn only_a_cuda_card_can_be_planned_for() {
    for device in ["cpu", "u280"] {
        let refusal = Folder::emit(&Kernel::named("stencils/rod"), &format!("--device {device}")).err().unwrap();
        assert!(refusal.contains("is no CUDA card"), "{refusal}");
    }
}

#[test]
fn a_fixed_scalar_leaves_other_values_to_the_c() {
    let kernel = Kernel::named("stencils/rod");
    let folder = Folder::emit(&kernel, "--exact --fix n --set depth=2").unwrap();
    assert!(folder.check_as(&kernel.clone().with("steps=4")).unwrap().contains("in the schedule `tuned`"));
    assert!(folder.check_as(&kernel.with("n=302")).unwrap().contains("identical to the C, in the fallback"));
}

#[test]
#[ignore = "long"]
fn cmake_builds_it_with_nvcc() {
    if !is_real() {
        return crate::card::say("skipped: CMake needs the real nvcc");
    }
    let folder = Folder::emit(&Kernel::at(program("lookup.c")), "--shape table=100").unwrap();
    outcome(folder.command("cmake").args(["-S", ".", "-B", "built"])).unwrap();
    outcome(folder.command("cmake").args(["--build", "built"])).unwrap();
    folder.build_caller();
    std::fs::copy(folder.path("built/liblookup.so"), folder.path("liblookup.so")).unwrap();
    let ended = outcome(&mut folder.command("./caller")).unwrap_err();
    assert!(ended.contains("a subscript lies outside `table` (-2)"), "{ended}");
}

//! One library of heat2d, under every way of calling it.

use crate::folder::Folder;
use crate::kernels::Kernel;

fn assert_identical(options: &str, sizes: &str) {
    let kernel = Kernel::named("stencils/heat2d").with(sizes);
    let folder = Folder::of(&kernel, &format!("--exact {options}")).unwrap();
    assert_eq!(folder.guards(), [""; 0]);
    assert!(folder.report["plan"]["depth"].as_u64() > Some(1), "{}", folder.report);
    assert_eq!(folder.check_at(&kernel.clone().with("n=301 steps=3")), Ok(true));
    folder.make("all").unwrap();
    folder.add("main.c", include_str!("programs/heat_caller.c"));
    folder.add("plain.c", &std::fs::read_to_string(&kernel.path).unwrap());
    folder.shell("cc -O2 -ffp-contract=off -Dheat2d=plain -c plain.c").unwrap();
    folder.shell("cc -O1 -fopenmp main.c plain.o -Ilibrary -Llibrary -lheat2d -Wl,-rpath,library").unwrap();
    assert_eq!(folder.shell("./a.out"), Ok("identical\n".to_owned()));
}

/// Also with arrays that overlap, from several threads, and from inside OpenMP.
#[test]
fn heat2d_is_identical_at_sizes_from_one_to_thousands() {
    assert_identical("", "n=1000 steps=16");
}

#[test]
#[ignore = "long"]
fn so_it_is_in_narrower_vectors_and_in_strips() {
    for options in ["--set=vector=128", "--set=vector=256", "--set=strip=48 --set=depth=5", "--threads=5"] {
        assert_identical(options, "n=1000 steps=16");
    }
    assert_identical("--device=epyc-9654", "n=6000 steps=4");
}

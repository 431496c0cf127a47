//! The build cache, seen through a compiler that logs its calls.

use loopmill_ir::Span;
use loopmill_runtime::{Cache, Compiler, Error, Harness, PlainBuild, Program};
use std::fs;
use tempfile::TempDir;

/// `prelude` is shell code that runs before `cc`.
fn cache_with(folder: &TempDir, prelude: &str) -> Cache {
    let script = folder.path().join("cc.sh");
    fs::write(&script, format!("echo \"$@\" >> \"$0.log\"\n{prelude}\nexec cc \"$@\"\n")).unwrap();
    fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let compiler = Compiler::named(&format!("sh {}", script.display())).unwrap();
    Cache::at(&folder.path().join("cache")).unwrap().with_compiler(compiler)
}

fn calls(folder: &TempDir) -> Vec<String> {
    fs::read_to_string(folder.path().join("cc.sh.log")).unwrap().lines().map(str::to_owned).collect()
}

fn program() -> Program {
    Program { source: "int one(void) { return 1; }".to_owned(), ..Program::default() }
}

#[test]
fn a_hit_starts_no_compiler_and_damage_is_repaired() {
    let folder = TempDir::new().unwrap();
    let cache = cache_with(&folder, "");
    let path = cache.build_program(&program()).unwrap();
    assert_eq!((cache.build_program(&program()).unwrap(), calls(&folder).len()), (path.clone(), 1));

    let mut bytes = fs::read(&path).unwrap();
    bytes[100] ^= 1;
    for damaged in [&bytes[..], &[]] {
        fs::write(&path, damaged).unwrap();
        cache.build_program(&program()).unwrap();
    }
    assert_eq!(calls(&folder).len(), 3);
}

#[test]
fn a_changed_flag_header_or_compiler_misses() {
    let folder = TempDir::new().unwrap();
    let build = |cache: &Cache, flag: &str, fingerprint: &str| {
        let harness = Harness { source: program().source, flags: vec![flag.into()], fingerprint: fingerprint.into() };
        cache.build_harness(&harness, PlainBuild::Reference, Span::default()).unwrap()
    };
    let cache = cache_with(&folder, "");
    let first = build(&cache, "-DA", "1");
    assert_ne!(build(&cache, "-DB", "1"), first);
    assert_ne!(build(&cache, "-DA", "2"), first);
    assert_ne!(build(&cache_with(&folder, ": upgraded"), "-DA", "1"), first);
}

#[test]
fn a_compiler_without_openmp_still_builds() {
    let folder = TempDir::new().unwrap();
    cache_with(&folder, "case \"$*\" in *-fopenmp*) exit 1;; esac").build_program(&program()).unwrap();
    let last = calls(&folder).pop().unwrap();
    assert!(last.contains("=native") && last.contains("-ffp-contract=fast") && !last.contains("-fopenmp"), "{last}");
}

#[test]
fn a_missing_compiler_and_bad_generated_code_are_told_apart() {
    assert!(matches!(Compiler::named("no-such-compiler"), Err(Error::Missing { .. })));
    let folder = TempDir::new().unwrap();
    let built = cache_with(&folder, "").build_program(&Program { source: "#error broken".to_owned(), ..program() });
    assert!(matches!(built, Err(Error::Internal(message)) if message.contains("broken")));
}

#[test]
fn blobs_are_shared_by_threads_that_race() {
    let folder = TempDir::new().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(cache.blob(&["a", "b"], || Ok(vec![1; 5000])), Ok(vec![1; 5000])));
        }
    });
    assert_eq!(cache.blob(&["a", "b"], || Ok(vec![2])), Ok(vec![1; 5000]));
    assert_eq!(cache.blob(&["ab"], || Ok(vec![2])), Ok(vec![2]));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

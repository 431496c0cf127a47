use loopmill::{Options, Source, Target};
use std::{env, path::PathBuf, process::Command};

pub fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?).join("heat");
    let kernel = Source::file("heat.c").compile()?;
    kernel.emit(Target::C, &Options::new().exact(true), &folder)?;
    if !Command::new("make").arg("libheat.a").current_dir(&folder).status()?.success() {
        return Err("the kernel's library could not be built".into());
    }
    kernel.files().for_each(|file| println!("cargo::rerun-if-changed={}", file.display()));
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=heat");
    println!("cargo::rustc-link-lib=gomp");
    Ok(())
}

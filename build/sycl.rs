//! Builds the SYCL back end's C++, and links it to the toolchain's runtime.

use crate::{
    kernels::Group,
    loadable,
    native::{Result, compiler, includes, out_dir, run},
    observer,
    targets::Targets,
};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};
use sycl_clock_build::{Build, Toolchain};

pub fn build() -> Result<()> {
    println!("cargo::rerun-if-env-changed=SYCL_CLOCK_LINK");
    let toolchain = Toolchain::find()?;
    let groups = Group::all(Targets::new(&toolchain.targets())?);
    println!("cargo::metadata=compiler={}", toolchain.compiler().display());
    println!("cargo::rustc-env=SYCL_CLOCK_TOOLCHAIN={}", toolchain.version()?);
    println!("cargo::rustc-env=SYCL_CLOCK_COMPILER={}", toolchain.compiler().display());
    let flags = toolchain.flags(&toolchain.targets());
    println!("cargo::rustc-env=SYCL_CLOCK_FLAGS={}", flags.join("\t"));
    println!("cargo::rustc-env=SYCL_CLOCK_BUILT_FOR={}", toolchain.targets().join(","));
    let (shim, headers) = (shim_source()?, toolchain.include_dir());
    if env::var("SYCL_CLOCK_LINK").as_deref() == Ok("loaded") {
        observer::build(Some(headers))?;
        return link(cc::Build::new().file(loadable::build(&toolchain, &shim, &groups)?));
    }
    thread::scope(|scope| {
        for group in &groups {
            scope.spawn(|| link_kernels(group));
        }
        let object = shim.with_extension("o");
        run(shim_compiler(&headers)?.arg("-c").arg(&shim).arg("-o").arg(&object))?;
        observer::build(Some(headers))?;
        link(cc::Build::new().object(object))
    })
}

/// Links the shim, or the stubs that stand for it.
fn link(shim: &mut cc::Build) -> Result<()> {
    const HOOKS: &str = "cpp/exit_hooks.cpp";
    println!("cargo::rerun-if-changed={HOOKS}");
    shim.cpp(true).file(HOOKS).link_lib_modifier("+whole-archive");
    Ok(shim.try_compile("sycl_clock_shim")?)
}

fn link_kernels(group: &Group) {
    let mut build = Build::new();
    group.targets.iter().fold(&mut build, |build, target| build.target(target));
    group.flags.iter().fold(&mut build, |build, flag| build.flag(flag));
    build.file(group.source()).compile(&format!("sycl_clock_{}", group.name));
}

fn shim_source() -> Result<PathBuf> {
    println!("cargo::rerun-if-changed=cpp/shim");
    println!("cargo::rerun-if-changed=src/sycl/ffi.rs");
    let bridge = cxx_build::bridge("src/sycl/ffi.rs");
    // The bridge comes first, since its header declares less than it does.
    let bridge = bridge.get_files().map(|file| format!("#include {file:?}\n"));
    let unit = out_dir().join("shim.cpp");
    fs::write(&unit, String::from_iter(bridge) + &includes("cpp/shim")?)?;
    Ok(unit)
}

pub fn shim_compiler(sycl_headers: &Path) -> Result<Command> {
    let mut command = compiler()?;
    command.args(["-std=c++17", "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING", "-I.", "-Icpp/shim"]);
    command.arg("-I").arg(out_dir().join("cxxbridge/include")).arg("-isystem").arg(sycl_headers);
    // Without this, no function that has a symbol of its own is inlined.
    command.arg("-fno-semantic-interposition");
    Ok(command)
}

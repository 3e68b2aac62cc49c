//! Builds the C++ as shared libraries, which the crate carries and loads once it knows the SYCL
//! runtime. This is the build for `SYCL_CLOCK_LINK=loaded`, and src/sycl/runtime/loaded.rs is its
//! other half.
//!
//! There is a *back end* for each runtime's headers: the shim, and the timer's kernels as SPIR-V.
//! DPC++ also builds each group of kernels as a library, for the runtimes of its own release.
//!
//! The bridge's functions are called in both directions. Each side gets a stub for every function of
//! the other, which jumps through a table that is filled when the library is loaded.

use crate::{
    kernels::Group,
    native::{Result, compiler, in_parallel, out_dir, run},
};
use object::{Object, ObjectSymbol};
use std::{
    collections::BTreeMap,
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    process::Command,
};
use sycl_clock_build::Toolchain;

/// The names by which programs ask for the runtimes of 2025 and of 2026.
const RUNTIMES: [&str; 2] = ["libsycl.so.8", "libsycl.so.9"];

/// `shim` is a source file that holds the shim and its bridge. This gives a file of assembly,
/// which the crate is linked with in its place.
pub fn build(toolchain: &Toolchain, shim: &Path, groups: &[Group]) -> Result<PathBuf> {
    println!("cargo::rustc-cfg=loads_runtime");
    println!("cargo::rerun-if-changed=cpp/kernels");
    println!("cargo::rerun-if-env-changed=SYCL_CLOCK_RUNTIMES");
    let out = out_dir().join("loadable");
    let _ = fs::remove_dir_all(&out);
    fs::create_dir_all(out.join("spirv"))?;
    fs::write(out.join("sycl_clock_export.hpp"), sycl_clock_build::EXPORT_HEADER)?;
    let unit = out.join("back_end.cpp");
    fs::write(&unit, format!("#include {shim:?}\n#include \"cpp/kernels/instruments.cpp\"\n"))?;

    let runtimes = runtimes(toolchain)?;
    let objects = Vec::from_iter(runtimes.iter().map(|(name, _)| out.join(format!("{name}.o"))));
    let kernels = Vec::from_iter(groups.iter().map(|group| out.join(format!("{}.so", group.name))));
    let mut commands = Vec::new();
    for (group, library) in groups.iter().zip(&kernels) {
        let mut command = Command::new(toolchain.compiler());
        command.args(toolchain.flags(&group.targets)).args(group.flags).arg(group.source());
        command.args(["-shared", "-static-intel", "-s", "-Wl,-z,nodelete,-z,now", "-I"]).arg(&out);
        if group.name == "instruments" {
            // The first name is deprecated, but the second is new in 2025.3.
            let is_of_2025 = toolchain.version()?.contains(" 2025.");
            let flag = if is_of_2025 { "-fsycl-dump-device-code" } else { "-save-offload-code" };
            command.arg(format!("{flag}={}/spirv", out.display()));
        }
        command.arg("-o").arg(library);
        commands.push(command);
    }
    for ((_, root), object) in runtimes.iter().zip(&objects) {
        let mut command = crate::sycl::shim_compiler(&root.join("include"))?;
        command.arg("-I").arg(&out).arg("-c").arg(&unit).arg("-o").arg(object);
        commands.push(command);
    }
    in_parallel(commands)?;

    let is_bridge = |name: &str| name.contains("cxxbridge1") || name == "sycl_clock_begin_exit";
    let of_cpp = symbols(&objects, true, |name| is_bridge(name) && !name.starts_with("_Z"))?;
    let of_rust = symbols(&objects, false, is_bridge)?;
    let exports = symbols(&kernels, true, |name| name.starts_with("sycl_clock_export_"))?;

    let stubs = out.join("back_end.s");
    fs::write(&stubs, tables("sycl_clock_cpp", &of_rust, &of_cpp) + &modules(&out.join("spirv"))?)?;
    let script = out.join("exports.map");
    fs::write(&script, "{ global: sycl_clock_cpp_*; sycl_clock_export_*; local: *; };")?;
    let mut back_ends = String::new();
    for ((name, root), object) in runtimes.iter().zip(&objects) {
        let library = object.with_extension("back-end");
        // With `now`, a runtime that lacks a function is an error at loading, and no crash later.
        run(compiler()?
            .args([object, &stubs, &root.join("lib").join(name)])
            .args(["-shared", "-s", "-pthread", "-ldl", "-Wl,-z,nodelete,-z,defs,-z,now"])
            .arg(format!("-Wl,--version-script={}", script.display()))
            .arg("-o")
            .arg(&library))?;
        write!(back_ends, "({name:?}, include_bytes!({library:?})),")?;
    }
    let kernels = String::from_iter(kernels.iter().map(|it| format!("include_bytes!({it:?}),")));
    fs::write(out.join("back_ends.rs"), format!("&[{back_ends}]"))?;
    fs::write(out.join("kernels.rs"), format!("&[{kernels}]"))?;
    crates_side(&out, &of_cpp, &of_rust, &exports)
}

/// Gives the name and the folder of each runtime in `SYCL_CLOCK_RUNTIMES`, or else of the
/// toolchain's.
fn runtimes(toolchain: &Toolchain) -> Result<Vec<(&'static str, PathBuf)>> {
    let listed = env::var_os("SYCL_CLOCK_RUNTIMES").filter(|list| !list.is_empty());
    let roots = listed.unwrap_or(toolchain.include_dir().with_file_name("").into());
    let named = |root: PathBuf| match RUNTIMES.iter().find(|it| root.join("lib").join(it).exists())
    {
        Some(name) => Ok((*name, root)),
        None => {
            Err(format!("{} has no SYCL runtime of 2025 or 2026 in lib", root.display()).into())
        }
    };
    env::split_paths(&roots).map(named).collect()
}

/// Names, each with the size of what it stands for.
type Symbols = BTreeMap<String, u64>;

/// The global symbols that these files define, or else those that they need.
fn symbols(files: &[PathBuf], defined: bool, is_wanted: impl Fn(&str) -> bool) -> Result<Symbols> {
    let mut names = BTreeMap::new();
    for path in files {
        let bytes = fs::read(path)?;
        let file = object::File::parse(bytes.as_slice())?;
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            if symbol.is_global() && symbol.is_undefined() != defined && is_wanted(symbol.name()?) {
                names.insert(symbol.name()?.to_owned(), symbol.size());
            }
        }
    }
    Ok(names)
}

/// Gives assembly for one side: the stubs, their table `{side}_needs`, and the addresses of its own
/// functions as `{side}_offers`, which ends with a zero. A stub returns at once until its table is filled.
fn tables(side: &str, needs: &Symbols, offers: &Symbols) -> String {
    let mut code = String::from(".section .note.GNU-stack,\"\",@progbits\n.text\n.Lnothing: ret\n");
    for (index, name) in needs.keys().enumerate() {
        code += &format!(".globl {name:?}\n{name:?}: jmp *.Lneeds+8*{index}(%rip)\n");
    }
    code += &format!(".data\n.balign 8\n.globl {side}_needs, {side}_offers\n");
    code += &format!(
        "{side}_needs:\n.Lneeds: .rept {}\n.quad .Lnothing\n.endr\n{side}_offers:\n",
        needs.len()
    );
    offers.keys().fold(code, |code, name| code + &format!(".quad {name:?}\n")) + ".quad 0\n"
}

/// Gives assembly for the table that cpp/kernels/spirv_kernel.hpp reads.
fn modules(folder: &Path) -> Result<String> {
    let mut paths = fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension() == Some("spv".as_ref()));
    if paths.is_empty() {
        return Err("DPC++ saved no SPIR-V of the timer's kernels".into());
    }
    paths.sort();
    let mut code = String::from(".globl sycl_clock_spirv_modules\nsycl_clock_spirv_modules:\n");
    for path in paths {
        writeln!(code, ".quad 1f, 2f-1f\n.section .rodata\n1: .incbin {path:?}\n2:\n.data")?;
    }
    Ok(code + ".quad 0, 0\n")
}

/// Writes the crate's own stubs, and a blank for each export. `sycl_clock_blanks` lists the name,
/// address and size of each blank, and ends with zeros.
fn crates_side(
    out: &Path,
    of_cpp: &Symbols,
    of_rust: &Symbols,
    exports: &Symbols,
) -> Result<PathBuf> {
    let mut code = tables("sycl_clock_rust", of_cpp, of_rust);
    code += ".globl sycl_clock_blanks\nsycl_clock_blanks:\n";
    for (name, size) in exports {
        writeln!(code, ".quad 1f, {name}, {size}\n.section .rodata\n1: .asciz {name:?}")?;
        writeln!(code, ".bss\n.balign 8\n.globl {name}\n{name}: .zero {size}\n.data")?;
    }
    fs::write(out.join("host.s"), code + ".quad 0, 0, 0\n")?;
    // cxx links `-lstdc++`. The system's must not load before a runtime's own, or the CPU device
    // vanishes, so this linker script takes its place.
    fs::write(out_dir().join("libstdc++.so"), "INPUT(-l:libstdc++.a)\n")?;
    Ok(out.join("host.s"))
}

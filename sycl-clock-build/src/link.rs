//! Hands the objects and the SYCL runtime to Cargo.
//!
//! A binary must find the runtime's shared libraries when it starts. The usual way is an rpath, a
//! search path that the binary carries, but Cargo does not pass one on to a crate's dependents. So
//! the libraries are pinned, which means that the binary records their absolute paths.
//!
//! Each shared library states a name for itself, its SONAME. The linker copies that name into the
//! binary, and the loader opens a name with a slash as a path. So each library is linked together
//! with a stub, a tiny library whose SONAME is the real one's absolute path. The stub is never
//! loaded. It shares one function with the library, and generated code refers to that function,
//! because the linker's `--as-needed` would drop a library that nothing uses.

use crate::{
    Toolchain,
    device_code::Objects,
    elf,
    error::{Error, Result},
};
use std::{
    collections::HashSet,
    env,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

/// Intel's host support code, which `icpx` would link by itself.
const ARCHIVES: [&str; 4] = ["libsycl-devicelib-host.a", "libsvml.a", "libimf.a", "libirc.a"];

pub(crate) fn link(
    toolchain: &Toolchain,
    name: &str,
    objects: &Objects,
    extra: &[PathBuf],
    dir: &Path,
) -> Result<()> {
    let pinned = match env::var("SYCL_CLOCK_LINK").unwrap_or_default().as_str() {
        "" | "pinned" | "loaded" => true,
        "relocatable" => false,
        other => {
            let hint = "use `pinned`, `relocatable` or `loaded`";
            return Err(Error::Setting(format!("SYCL_CLOCK_LINK is `{other}`: {hint}")));
        }
    };
    let mut libraries = toolchain.runtime_libraries();
    libraries.extend_from_slice(extra);
    for library in extra {
        for needed in elf::shared_library(library)?.needed {
            libraries.extend(toolchain.library(&needed));
        }
    }
    let maths = toolchain.library("libur_loader.so.0").zip(toolchain.library("libimf.so"));
    let mut libraries = distinct_files(libraries);
    let mut functions = if pinned { distinct_functions(&libraries)? } else { Vec::new() };
    functions.resize(libraries.len(), String::new());
    let anchored_from = if pinned { 0 } else { libraries.len() };
    if let Some((loader, maths)) = &maths {
        libraries.extend([loader.clone(), maths.clone()]);
        functions.extend(["urLoaderInit", "cosd"].map(String::from));
    }

    let mut glue = kernel_guards(&objects.device)?;
    let mut inputs: Vec<_> = libraries.iter().map(|library| quoted(library)).collect();
    for (index, function) in functions.iter().enumerate().skip(anchored_from) {
        if pinned {
            let stub = dir.join(format!("stub{index}.so"));
            write_stub(&stub, &libraries[index], function)?;
            inputs[index].insert_str(0, &quoted(&stub));
        }
        glue += &anchor(index, function);
    }
    // The runtime's libimf.so uses libm without naming it, and crashes the loader unless libm is
    // relocated first. A `cdylib` meets that in a host that has no libm. The loader relocates from
    // the end of its list, each library after those that it needs. So libimf.so and its user are
    // listed here, and after them libmvec, which needs libm. `-lm` brings that.
    if maths.is_some() {
        inputs.insert(inputs.len() - 1, "-l:libm.so.6 ".into());
        glue += &anchor(functions.len(), "_ZGVbN2v_cos");
    }

    // The device object registers its images from a constructor that nothing refers to.
    let source = write(dir.join("glue.c"), &glue)?;
    cc::Build::new()
        .file(source)
        .objects(&objects.host)
        .object(&objects.device)
        .link_lib_modifier("+whole-archive")
        .emit_rerun_if_env_changed(false)
        .try_compile(name)
        .map_err(Error::at(dir))?;

    // This file is a linker script under the name of the C++ library. So when another crate links
    // `-lstdc++`, it gets the toolchain's library too, whatever the order of the crates.
    if toolchain.library("libstdc++.so.6").is_some() {
        write(dir.join("libstdc++.so"), &format!("INPUT({})\n", inputs[0]))?;
    }
    // The object files ask for this archive by name, so a linker script of that name points to it.
    // Searching the toolchain's folder instead would hide the system's zlib and OpenSSL.
    if let Some(archive) = toolchain.library(ARCHIVES[0]) {
        write(dir.join(ARCHIVES[0]), &format!("INPUT({})\n", quoted(&archive)))?;
    }
    // `-lm` goes first, or Intel's maths library would replace the system's in the whole program.
    let archives = ARCHIVES.iter().filter_map(|archive| toolchain.library(archive));
    let archives: String = archives.map(|archive| quoted(&archive)).collect();
    let script = format!("INPUT({} -lstdc++)\nGROUP(-lm {archives} -lc)\n", inputs.concat());
    let runtime = format!("{}_{name}_runtime", env::var("CARGO_PKG_NAME").unwrap_or_default());
    write(dir.join(format!("lib{runtime}.so")), &script)?;
    println!("cargo::rustc-link-search=native={}", dir.display());
    println!("cargo::rustc-link-lib=dylib={runtime}");
    Ok(())
}

/// Gives C code that refers to a function, so that its library stays linked.
fn anchor(index: usize, function: &str) -> String {
    format!(
        "extern void pin{index}(void) __asm__(\"{function}\");\n\
         __attribute__((constructor)) static void anchor{index}(void) \
         {{ void (*volatile kept)(void) = pin{index}; (void)kept; }}\n"
    )
}

/// The SYCL runtime finds kernels by name, and silently runs the wrong one if two device-linked
/// units share a name. A symbol for each name turns that into a link error that explains itself.
fn kernel_guards(device_object: &Path) -> Result<String> {
    let mut guards = String::new();
    for name in elf::kernel_names(device_object)? {
        if !is_library_kernel(&name) {
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let _ = writeln!(
                guards,
                "char two_crates_have_a_SYCL_kernel_of_this_name__rename_one_{name} = 1;"
            );
        }
    }
    Ok(guards)
}

/// Kernels that the SYCL and oneAPI headers instantiate are the same code in every crate.
fn is_library_kernel(mangled: &str) -> bool {
    let scope = mangled.trim_start_matches("_ZTS").trim_start_matches(['Z', 'N', 'K']);
    !mangled.starts_with("_ZTS") || scope.starts_with("4sycl") || scope.starts_with("6oneapi")
}

/// Keeps the first name of each file. A library has several, such as `.so.8` and `.so.8.0.0`.
fn distinct_files(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    paths.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    paths
}

/// Returns, for each library, a function that none of the others has.
fn distinct_functions(libraries: &[PathBuf]) -> Result<Vec<String>> {
    let all = libraries.iter().map(|path| elf::shared_library(path)).collect::<Result<Vec<_>>>()?;
    let is_unique =
        |name: &&String| all.iter().filter(|l| l.functions.contains(*name)).count() == 1;
    let choose = |(library, path): (&elf::SharedLibrary, &PathBuf)| {
        // A long name is the least likely to be defined by the program too.
        let function = library.functions.iter().filter(is_unique).max_by_key(|name| name.len());
        function.cloned().ok_or_else(|| {
            Error::at(path)("exports no function of its own: is a copy of it listed too?")
        })
    };
    all.iter().zip(libraries).map(choose).collect()
}

/// Builds a library that defines only `function`, and whose SONAME is the path of `library`.
fn write_stub(stub: &Path, library: &Path, function: &str) -> Result<()> {
    let code = format!("void pin(void) __asm__(\"{function}\");\nvoid pin(void) {{}}\n");
    let source = write(stub.with_extension("c"), &code)?;
    let compiler = cc::Build::new().cargo_metadata(false).try_get_compiler();
    let mut command = compiler.map_err(Error::at(stub))?.to_command();
    command.args(["-shared", "-nostdlib", "-Xlinker", "-soname", "-Xlinker"]).arg(library);
    let status = command.arg(source).arg("-o").arg(stub).status().map_err(Error::at(stub))?;
    if status.success() { Ok(()) } else { Err(Error::at(stub)("the C compiler failed")) }
}

fn quoted(path: &Path) -> String {
    format!("\"{}\" ", path.display())
}

fn write(path: PathBuf, text: &str) -> Result<PathBuf> {
    fs::write(&path, text).map_err(Error::at(&path))?;
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_that_another_needs_under_a_second_name_is_linked_once() {
        let dir = tempfile::tempdir().unwrap();
        let [file, link, other] =
            ["a.so.8.0.0", "a.so.8", "b.so"].map(|name| dir.path().join(name));
        fs::write(&file, "").and(fs::write(&other, "")).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        assert_eq!(distinct_files(vec![file.clone(), other.clone(), link]), [file, other]);
    }

    #[test]
    fn only_users_kernels_must_be_unique() {
        assert!(!is_library_kernel("_ZTS4gemm"));
        assert!(!is_library_kernel("_ZTSZ5saxpyRN4sycl3_V15queueEPfEUlT_E_"));
        assert!(is_library_kernel("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI4gemmEE"));
        assert!(is_library_kernel("__itt_offload_wi_start_wrapper"));
    }
}

//! Turns SYCL sources into object files, through CMake.

use crate::{
    Toolchain,
    error::{Error, Result},
};
use std::{
    env,
    fmt::Write,
    fs, iter, mem,
    path::{Path, PathBuf},
};

const RULES: &str = include_str!("../assets/rules.cmake");
#[doc(hidden)]
pub const EXPORT_HEADER: &str = include_str!("../assets/sycl_clock_export.hpp");

pub(crate) struct Objects {
    /// The host's code, in one object file for each source.
    pub host: Vec<PathBuf>,
    /// The device images of all the sources, and the code that registers them.
    pub device: PathBuf,
}

pub(crate) fn compile(
    toolchain: &Toolchain,
    sources: &[PathBuf],
    mut flags: Vec<String>,
    dir: &Path,
) -> Result<Objects> {
    flags.push(format!("-I{}", dir.display()));
    // Nothing reads this macro. It puts the compiler's path among the flags, so that a change of
    // compiler rebuilds everything.
    flags.push(format!("-DSYCL_CLOCK_COMPILER=/*{}*/", toolchain.compiler().display()));
    let quoted =
        |flag: &String| format!("\"{}\"\n", flag.replace('\\', "\\\\").replace('"', "\\\""));
    write_if_changed(&dir.join("flags.rsp"), &flags.iter().map(quoted).collect::<String>())?;
    write_if_changed(&dir.join("sycl_clock_export.hpp"), EXPORT_HEADER)?;

    let mut project = RULES.to_owned();
    let mut host = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let _ = writeln!(project, "sycl_source(unit{index} [==[{}]==])", source.display());
        host.push(dir.join(format!("build/unit{index}.o")));
    }
    project.push_str("sycl_device_link()\n");
    write_if_changed(&dir.join("CMakeLists.txt"), &project)?;

    // The cached toolchain brings its own cmake and make.
    let inherited = env::var_os("PATH").unwrap_or_default();
    let search: Vec<_> =
        iter::once(toolchain.bin_dir()).chain(env::split_paths(&inherited)).collect();
    cmake::Config::new(dir)
        .out_dir(dir)
        .env("PATH", env::join_paths(search).map_err(Error::at(toolchain.bin_dir()))?)
        .define("SYCL_COMPILER", toolchain.compiler())
        .configure_arg("--no-warn-unused-cli")
        .build_target("device_code")
        .build();

    for object in &host {
        let depfile = object.with_extension("o.d");
        let rule = fs::read_to_string(&depfile).map_err(Error::at(&depfile))?;
        // The compiler lists its temporary headers too, and Cargo takes a missing file as changed.
        for input in
            prerequisites(&rule).iter().filter(|path| path.exists() && !path.starts_with(dir))
        {
            println!("cargo::rerun-if-changed={}", input.display());
        }
    }
    Ok(Objects { host, device: dir.join("build/device.o") })
}

/// Leaves an unchanged file's date alone, so that nothing is rebuilt for it.
fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    fs::write(path, text).map_err(Error::at(path))
}

/// Returns the files after the colon of a Makefile rule, as clang writes it to list what it read.
pub(crate) fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    let mut characters = list.chars().chain([' ']).peekable();
    let (mut paths, mut path) = (Vec::new(), String::new());
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            ('\\', Some(' ' | '#')) | ('$', Some('$')) => path.extend(characters.next()),
            ('\\', Some('\n')) => {}
            (' ' | '\n', _) if path.is_empty() => {}
            (' ' | '\n', _) => paths.push(mem::take(&mut path).into()),
            _ => path.push(character),
        }
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_and_continued_paths_are_read_whole() {
        let rule = "/o\\ ut/a.o: /my\\ crate/k.cpp \\\n  /inc/$$a\\#1.hpp /inc/it's.h\n";
        let expected = ["/my crate/k.cpp", "/inc/$a#1.hpp", "/inc/it's.h"].map(PathBuf::from);
        assert_eq!(prerequisites(rule), expected);
    }
}

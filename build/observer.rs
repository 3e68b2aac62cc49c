//! Builds the observer, the library that sees a program's commands from inside its process, and for
//! the command its two companions. src/observer embeds the files.

use crate::native::{Result, compiler, in_parallel, includes, out_dir};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

const SOURCES: &str = "cpp/observer";
const RECORDS: &str = "src/observer/record.rs";
const SYSTEM: [&str; 2] = ["/usr/local/include", "/usr/include"];

/// Each part's folder, and a header without which it is left out.
const SOURCE_HEADERS: [(&str, &str); 3] = [
    ("opencl", "CL/cl_layer.h"),
    ("level_zero", "level_zero/layers/zel_tracing_register_cb.h"),
    ("cuda", "cupti_activity.h"),
];
/// The same for the parts that read a program's ranges, which only the command needs.
const RANGE_HEADERS: [(&str, &str); 2] =
    [("nvtx", "nvtx3/nvToolsExt.h"), ("itt", "ittnotify_config.h")];

/// `sycl_headers` is the toolchain's folder of headers, in a build that has one.
pub fn build(sycl_headers: Option<PathBuf>) -> Result<()> {
    match compile_all(sycl_headers) {
        // The timers work without it, and their results then say so.
        Err(error) if !cfg!(feature = "cli") => {
            println!("cargo::warning=commands will not be seen: {:?}", error.to_string());
            Ok(())
        }
        outcome => outcome,
    }
}

fn compile_all(sycl_headers: Option<PathBuf>) -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCES}");
    println!("cargo::rerun-if-changed={RECORDS}");
    let out = out_dir();
    // Only the header that this generates is used, since the records are plain structs.
    let _ = cxx_build::bridge(RECORDS);
    let mut flags =
        format!("-std=c++17 -fvisibility=hidden -I. -I{:?}", out.join("cxxbridge/include"));
    let (mut observer, mut floor) = (includes(SOURCES)?, vec!["main"]);
    let is_needed = |(source, _): &(&str, _)| cfg!(feature = "sycl") || *source == "cuda";
    let folders = header_folders(sycl_headers);
    let ranges = RANGE_HEADERS.into_iter().filter(|_| cfg!(feature = "cli"));
    for (source, header) in SOURCE_HEADERS.into_iter().filter(is_needed).chain(ranges) {
        if !folders.iter().any(|folder| folder.join(header).exists()) {
            println!("cargo::warning=nothing of {source} will be seen: {header} is missing");
            continue;
        }
        flags += &format!(" -DSYCL_CLOCK_HAS_{}", source.to_uppercase());
        observer += &includes(&format!("{SOURCES}/{source}"))?;
        if SOURCE_HEADERS.contains(&(source, header)) {
            floor.push(source);
        } else {
            println!("cargo::rustc-cfg=has_{source}");
        }
    }
    // The compiler knows the system's folders, and naming them would upset their order.
    let others = folders.iter().filter(|folder| !SYSTEM.map(Path::new).contains(&folder.as_path()));
    flags.extend(others.map(|folder| format!(" -isystem {folder:?}")));
    // They are in a file, so that the linter and the sanitizers' build can take the same.
    fs::write(out.join("observer.flags"), flags)?;

    let floor = floor.iter().map(|name| format!("#include \"{SOURCES}/floor/{name}.cpp\"\n"));
    fs::write(out.join("floor.cpp"), floor.collect::<String>())?;
    fs::write(out.join("observer.cpp"), observer)?;
    let compile = |source: &Path, name: &str, flags: &[&[&str]]| -> Result<_> {
        let mut command = compiler()?;
        command.arg(format!("@{}", out.join("observer.flags").display()));
        command.arg(source).arg("-s").arg("-o").arg(out.join(name)).args(flags.concat());
        Ok(command)
    };
    // If the system's libstdc++ is loaded before the runtime's own, the CPU device can vanish.
    let linking = ["-pthread", "-ldl", "-static-libstdc++", "-static-libgcc", "-Wl,--gc-sections"];
    // Drivers call the observer until the very end, so it must stay loaded.
    let script = format!("-Wl,--version-script={SOURCES}/exports.map");
    let shared = ["-shared", "-Wl,-z,nodelete,-z,defs", &script];
    let mut commands = vec![compile(
        &out.join("observer.cpp"),
        "libsycl_clock_observer.so",
        &[&linking, &shared],
    )?];
    if cfg!(feature = "cli") {
        commands.push(compile(&out.join("floor.cpp"), "sycl-clock-floor", &[&linking])?);
        let bare = ["-shared", "-nostdlib", "-fno-exceptions", "-fno-stack-protector"];
        let starter = Path::new(SOURCES).join("starter/starter.cpp");
        commands.push(compile(&starter, "libsycl_clock_starter.so", &[&bare])?);
    }
    in_parallel(commands)?;
    println!("cargo::rustc-cfg=has_observer");
    Ok(())
}

/// Where the drivers' headers are looked for. Those that scripts/with-sycl installs come first, since
/// a distribution's are older.
fn header_folders(sycl_headers: Option<PathBuf>) -> Vec<PathBuf> {
    let variable = |name| {
        println!("cargo::rerun-if-env-changed={name}");
        env::var_os(name).filter(|value| !value.is_empty())
    };
    let cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.or_else(|| Some(Path::new(&variable("HOME")?).join(".cache")));
    let mut folders = Vec::from_iter(variable("CPATH").iter().flat_map(env::split_paths));
    if let Some(sources) = cache.map(|cache| cache.join("sycl-clock/sources")) {
        let cuda = sources.join("cuda/targets/x86_64-linux");
        folders.extend([sources.join("level-zero/usr/include"), cuda.join("include")]);
        let itt = sources.join("itt/vendor/ittapi-sys/c-library");
        folders.extend([itt.join("include"), itt.join("src/ittnotify")]);
        println!("cargo::rustc-env=SYCL_CLOCK_INSTALLED_CUPTI={}", cuda.join("lib").display());
        // A build that lacked a source is made again once the script has run, which sets this
        // variable.
        let stamp = sources.join(".complete");
        if stamp.exists() {
            println!("cargo::rerun-if-changed={}", stamp.display());
        } else {
            variable("SYCL_CLOCK_DPCPP");
        }
    }
    folders.extend(sycl_headers);
    folders.extend(SYSTEM.map(PathBuf::from));
    let toolkits = [variable("CUDA_HOME"), variable("CUDA_PATH"), Some("/usr/local/cuda".into())];
    for toolkit in toolkits.into_iter().flatten().map(PathBuf::from) {
        folders.extend([toolkit.join("include"), toolkit.join("extras/CUPTI/include")]);
    }
    folders.retain(|folder| folder.is_dir());
    folders
}

//! Compiles files of benchmarks into a library, through a cache.
//!
//! A hash of the compiler's command and of the environment that steers it names a folder in the
//! cache. That folder lists the files that the last build read, and holds one library for each
//! version of their contents.

use super::{
    cache::{self, digest},
    compiler::Compiler,
    inputs::{self, Input},
};
use crate::text::say;
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use std::{
    env,
    ffi::{OsStr, OsString},
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    process::{Command, Stdio},
};
use sycl_clock::private::saving;

/// The header of benchmarks and its parts, with their names.
pub const HEADERS: [(&str, &[u8]); 4] = [
    ("sycl_clock.hpp", include_bytes!("../../../../cpp/include/sycl_clock.hpp")),
    ("sycl_clock_host.hpp", include_bytes!("../../../../cpp/include/sycl_clock_host.hpp")),
    ("sycl_clock_memory.hpp", include_bytes!("../../../../cpp/include/sycl_clock_memory.hpp")),
    ("sycl_clock_numbers.hpp", include_bytes!("../../../../cpp/include/sycl_clock_numbers.hpp")),
];
/// The variables that change where the compiler and the linker look, or what they make.
const STEERING: [&str; 12] = [
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_RUN_PATH",
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "CCC_OVERRIDE_OPTIONS",
    "ICPXCFG",
    "__INTEL_PRE_CFLAGS",
    "__INTEL_POST_CFLAGS",
    "SOURCE_DATE_EPOCH",
];
/// A file that changes during so many builds in a row is taken never to rest.
const MOST_BUILDS: usize = 3;
/// A quiet build keeps so many of the compiler's warnings.
const MOST_WARNINGS: usize = 5;

/// What to make a library of: C++ files and the compiler's flags, or one library that is built.
#[derive(Clone)]
pub struct Recipe {
    pub files: Vec<PathBuf>,
    pub flags: Vec<OsString>,
}

pub struct Built {
    pub library: PathBuf,
    /// What the library was built from. For one that came built, it is that and those that it loads.
    pub inputs: Vec<Input>,
    /// A hash of the library itself.
    pub sum: String,
    /// The compiler's first warnings about the source, if it was built quietly.
    pub warnings: String,
}

impl Built {
    /// A hash of the contents of the inputs, wherever they lie.
    pub fn code(&self) -> String {
        digest(self.inputs.iter().map(|input| &input.digest))
    }
}

pub fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    ["cpp", "cc", "cxx", "c++"].iter().any(|known| extension == *known)
}

pub fn is_library(path: &Path) -> bool {
    path.extension() == Some("so".as_ref())
}

impl Recipe {
    /// A source text that this program carries.
    pub fn built_in(name: &str, text: &str) -> Result<Self> {
        Ok(Self { files: vec![cache::store(name, text)?], flags: Vec::new() })
    }

    pub fn name(&self) -> String {
        self.files.iter().map(|file| file.display()).join(" ")
    }

    /// Compiles the files, unless the cache has them or they are a library already.
    pub fn build(&self) -> Result<Built> {
        self.build_with(false, || say(format_args!("compiling {}", self.name())))
    }

    /// As [`build`](Self::build), but of the compiler's output only the first error or warnings are kept, in
    /// what this gives. It calls `announce` before it compiles.
    pub fn build_quietly(&self, announce: impl Fn()) -> Result<Built> {
        self.build_with(true, announce)
    }

    fn build_with(&self, quiet: bool, announce: impl Fn()) -> Result<Built> {
        for file in &self.files {
            let shown = file.display();
            ensure!(
                fs::metadata(file).context(shown.to_string())?.is_file(),
                "{shown} is not a file"
            );
            if is_library(file) {
                ensure!(self.files.len() == 1, "{shown} is built already, so it must come alone");
                ensure!(
                    self.flags.is_empty(),
                    "{shown} is built already, so flags for the compiler do not apply"
                );
                return adopt(&path::absolute(file)?);
            }
            ensure!(
                is_source(file),
                "{shown} is not a C++ file or a library: its name does not end in .cpp or .so"
            );
        }
        let sources: Vec<_> = self
            .files
            .iter()
            .map(path::absolute)
            .unique_by(|path| path.as_ref().ok().cloned())
            .try_collect()?;
        let compiler = Compiler::find()?;
        let mut command = Command::new(compiler.path);
        command
            .args(compiler.flags)
            .args(["-shared", "-static-intel", "-Wl,--no-undefined", "-I"])
            .arg(cache::store_all(&HEADERS)?)
            .args(&sources)
            .args(&self.flags);

        // Flags and variables can hold relative paths, so with either the current folder counts.
        let steering = STEERING.map(env::var_os);
        let is_steered = !self.flags.is_empty() || steering.iter().any(Option::is_some);
        let place = is_steered.then(env::current_dir).transpose()?;
        let folder = cache::folder()?.join(digest([format!("{command:?} {steering:?} {place:?}")]));
        if let Some(built) = cached(&folder) {
            return Ok(built);
        }
        fs::create_dir_all(&folder).context(folder.display().to_string())?;
        for _ in 0..MOST_BUILDS {
            announce();
            if let Some(built) =
                self.compile(&command, &sources, &folder, quiet).context(self.name())?
            {
                return Ok(built);
            }
        }
        bail!("{}: a file that it reads keeps changing while it is compiled", self.name())
    }

    /// Compiles into the cache's `folder`. It gives `None` if an input was edited meanwhile, since the
    /// old code would then be kept under the new content.
    fn compile(
        &self,
        command: &Command,
        sources: &[PathBuf],
        folder: &Path,
        quiet: bool,
    ) -> Result<Option<Built>> {
        let scratch = tempfile::tempdir_in(folder)?;
        let [clock, headers, rules, made] =
            ["clock", "headers", "rules", "library"].map(|name| scratch.path().join(name));
        let now = || fs::write(&clock, "now").and_then(|()| Input::of(&clock, None));
        let (began, compiler) = (now()?, Path::new(command.get_program()));
        let sink = || if quiet { Stdio::piped() } else { io::stderr().into() };
        let output = Command::new(compiler)
            .args(command.get_args())
            .args(["-Xclang", "-sys-header-deps", "-Xclang", "-header-include-file", "-Xclang"])
            .arg(&headers)
            .args(["-Xlinker", "--dependency-file", "-Xlinker"])
            .args([&rules, Path::new("-o"), &made])
            .stdin(Stdio::null())
            .stdout(sink())
            .stderr(sink())
            .output()
            .with_context(|| format!("cannot run {} (see SYCL_CLOCK_CXX)", compiler.display()))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let cause = said.lines().find(|line| line.contains("error") || line.contains("undefined"));
        let message = ["it does not compile"].into_iter().chain(cause).join(": ");
        ensure!(output.status.success(), message);
        let rules = fs::read(rules).context("the flags make no library")?;

        // A file among the flags can be a source, an object, or after `@` a list of more flags.
        let named = self
            .flags
            .iter()
            .map(|flag| flag.as_bytes())
            .map(|flag| flag.strip_prefix(b"@").unwrap_or(flag));
        let configuration =
            env::var_os("ICPXCFG").map_or(compiler.with_extension("cfg"), PathBuf::from);
        let others = named
            .map(|name| PathBuf::from(OsStr::from_bytes(name)))
            .chain([compiler.into(), configuration]);
        let paths = (sources.iter().cloned())
            .chain(inputs::headers(&fs::read(headers).unwrap_or_default()))
            .chain(inputs::linked(&rules))
            .chain(others.filter(|path| path.is_file()));
        let paths: Vec<_> = paths.map(path::absolute).try_collect()?;
        let inputs: Vec<_> =
            paths.iter().unique().map(|path| Input::of(path, None)).try_collect()?;
        let ended = now()?;
        if inputs.iter().any(|input| input.changed_between(&began, &ended)) {
            return Ok(None);
        }
        let library = library_in(folder, &inputs);
        let sum = digest([fs::read(&made)?]);
        let warnings = said
            .lines()
            .filter(|line| line.contains(": warning: "))
            .unique()
            .take(MOST_WARNINGS)
            .join("\n");
        fs::write(library.with_extension("warnings"), &warnings)?;
        fs::write(library.with_extension("sum"), &sum)?;
        fs::rename(made, &library)?;
        write_list(folder, &inputs)?;
        Ok(Some(Built { library, inputs, sum, warnings }))
    }
}

fn library_in(folder: &Path, inputs: &[Input]) -> PathBuf {
    let parts = inputs
        .iter()
        .flat_map(|input| [input.path.as_os_str().as_bytes(), input.digest.as_bytes()]);
    folder.join(digest(parts)).with_extension("so")
}

fn write_list(folder: &Path, inputs: &[Input]) -> io::Result<()> {
    saving::write(&folder.join("inputs.json"), |out| Ok(serde_json::to_writer(out, inputs)?))
}

/// Finds the library of the inputs as they are now, if the cache has it and it is undamaged.
fn cached(folder: &Path) -> Option<Built> {
    let known: Vec<Input> =
        serde_json::from_slice(&fs::read(folder.join("inputs.json")).ok()?).ok()?;
    let inputs: Vec<_> =
        known.iter().map(|input| Input::of(&input.path, Some(input))).try_collect().ok()?;
    let library = library_in(folder, &inputs);
    let sum = fs::read_to_string(library.with_extension("sum")).ok()?;
    (sum == digest([fs::read(&library).ok()?])).then_some(())?;
    if inputs != known {
        // The new stamps only spare the next run some hashing.
        let _ = write_list(folder, &inputs);
    }
    let warnings = fs::read_to_string(library.with_extension("warnings")).unwrap_or_default();
    Some(Built { library, inputs, sum, warnings })
}

/// Takes a library that is built. Its code includes that of the libraries which it alone loads.
fn adopt(library: &Path) -> Result<Built> {
    let own = fs::read_to_string("/proc/self/maps")?;
    let listing =
        Command::new("ldd").arg(library).stdin(Stdio::null()).output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&listing.stdout).into_owned();
    let loaded = listing.lines().filter_map(|line| line.trim().split_once(" => "));
    let loaded = loaded.filter(|(name, _)| !own.contains(&format!("/{name}")));
    let paths = loaded.filter_map(|(_, place)| Some(Path::new(place.rsplit_once(" (")?.0)));
    let inputs: Vec<_> =
        [library].into_iter().chain(paths).map(|path| Input::of(path, None)).try_collect()?;
    Ok(Built {
        library: library.into(),
        sum: inputs[0].digest.clone(),
        inputs,
        warnings: String::new(),
    })
}

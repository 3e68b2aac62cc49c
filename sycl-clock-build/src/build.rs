//! The builder that a build script calls.

use crate::{
    Toolchain, device_code,
    error::{Error, Result},
    link,
};
use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process,
};

/// A change to one of these variables rebuilds the kernels. `PATH` is left out, because it differs
/// between shells and editors, and each would rebuild what the other had built.
const WATCHED: [&str; 6] = [
    "SYCL_CLOCK_CXX",
    "SYCL_CLOCK_TARGETS",
    "SYCL_CLOCK_CUDA_PATH",
    "SYCL_CLOCK_LINK",
    "CMPLR_ROOT",
    "ONEAPI_ROOT",
];

/// SYCL sources that are compiled, device-linked together and linked into the crate.
///
/// Relative paths start at the crate's root. The sources can include `<sycl_clock_export.hpp>`.
#[derive(Clone, Debug, Default)]
pub struct Build {
    files: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    flags: Vec<String>,
    targets: Vec<String>,
    libraries: Vec<PathBuf>,
}

impl Build {
    /// A build with no sources yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a source file. A change to it, or to a header that it includes, rebuilds it.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.files.push(path.as_ref().to_owned());
        self
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, dir: impl AsRef<Path>) -> &mut Self {
        self.includes.push(dir.as_ref().to_owned());
        self
    }

    /// Defines a preprocessor macro.
    pub fn define(&mut self, name: &str, value: &str) -> &mut Self {
        self.flag(&format!("-D{name}={value}"))
    }

    /// Adds one argument for compiling and device-linking. It follows [`Toolchain::flags`], and so
    /// overrides them.
    pub fn flag(&mut self, flag: &str) -> &mut Self {
        self.flags.push(flag.to_owned());
        self
    }

    /// Adds a device target such as `spir64`, `intel_gpu_pvc` or `nvidia_gpu_sm_90`. With none,
    /// [`Toolchain::targets`] decides.
    pub fn target(&mut self, target: &str) -> &mut Self {
        self.targets.push(target.to_owned());
        self
    }

    /// Links the shared library at this path, such that binaries find it as they find the SYCL
    /// runtime. Add a library before those that it needs.
    pub fn library(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.libraries.push(path.as_ref().to_owned());
        self
    }

    /// Builds everything into a library called `name`, and tells Cargo to link it. On docs.rs it
    /// does nothing. On failure it prints why, with the compiler's own messages, and ends the build
    /// script.
    pub fn compile(&self, name: &str) {
        if env::var_os("DOCS_RS").is_some() {
            return;
        }
        if let Err(error) = self.run(name) {
            eprintln!("error: {error}");
            process::exit(1);
        }
    }

    fn run(&self, name: &str) -> Result<()> {
        for variable in WATCHED {
            println!("cargo::rerun-if-env-changed={variable}");
        }
        if self.files.is_empty() {
            return Err(Error::Setting(format!("`{name}` has no source: call Build::file")));
        }
        let out_dir = env::var_os("OUT_DIR")
            .ok_or_else(|| Error::Setting("OUT_DIR is not set: call this from build.rs".into()))?;
        let dir = Path::new(&out_dir).join(format!("sycl-{name}"));
        fs::create_dir_all(&dir).map_err(Error::at(&dir))?;
        let toolchain = Toolchain::find()?;
        println!("cargo::rerun-if-changed={}", toolchain.compiler().display());

        let targets = if self.targets.is_empty() { &toolchain.targets() } else { &self.targets };
        let mut flags = toolchain.flags(targets);
        for include in &self.includes {
            let include = path::absolute(include).map_err(Error::at(include))?;
            flags.push(format!("-I{}", include.display()));
        }
        // These let `sycl-clock profile` name a kernel's line. The device's code stays as it is.
        if env::var_os("DEBUG").is_some_and(|debug| debug != "false") {
            flags.extend(["-Xarch_host", "-gline-tables-only"].map(String::from));
        }
        flags.extend_from_slice(&self.flags);

        let objects = device_code::compile(&toolchain, &existing(&self.files)?, flags, &dir)?;
        link::link(&toolchain, name, &objects, &existing(&self.libraries)?, &dir)
    }
}

/// Makes the paths absolute, and fails on the first that does not exist.
fn existing(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let check = |path| fs::metadata(path).and(path::absolute(path)).map_err(Error::at(path));
    paths.iter().map(check).collect()
}

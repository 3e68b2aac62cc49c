//! Finds DPC++ and knows where its parts lie.

use crate::error::{Error, Result};
use std::{
    env,
    ffi::OsString,
    path::{self, Path, PathBuf},
    process::Command,
};

/// The folder under the user's cache that `scripts/with-sycl` fills.
const CACHED: &str = "sycl-clock/dpcpp-2025.3.2";

/// An installed DPC++ compiler and its runtime.
#[derive(Clone, Debug)]
pub struct Toolchain {
    compiler: PathBuf,
    root: PathBuf,
}

impl Toolchain {
    /// Takes the first of: the compiler that built `sycl-clock` (in a dependent's build script),
    /// `SYCL_CLOCK_CXX`, `CMPLR_ROOT`, `ONEAPI_ROOT`, `icpx` on `PATH`, `/opt/intel/oneapi`,
    /// `~/intel/oneapi`, and what `scripts/with-sycl` installed. Never downloads.
    pub fn find() -> Result<Self> {
        Self::search(&|name| env::var_os(name).filter(|value| !value.is_empty()))
    }

    fn search(var: &dyn Fn(&str) -> Option<OsString>) -> Result<Self> {
        if let Some(compiler) = var("DEP_SYCL_CLOCK_COMPILER").or_else(|| var("SYCL_CLOCK_CXX")) {
            return Self::at(compiler.as_ref());
        }
        let under = |name: &str, rest: &str| var(name).map(|root| Path::new(&root).join(rest));
        let on_path =
            which::which_in_global("icpx", var("PATH")).ok().and_then(|mut all| all.next());
        let cached = under("XDG_CACHE_HOME", CACHED)
            .or_else(|| under("HOME", ".cache").map(|cache| cache.join(CACHED)))
            .filter(|prefix| prefix.join(".complete").is_file());
        let latest = "compiler/latest/bin/icpx";
        let places = [
            ("$CMPLR_ROOT/bin/icpx".into(), under("CMPLR_ROOT", "bin/icpx")),
            (format!("$ONEAPI_ROOT/{latest}"), under("ONEAPI_ROOT", latest)),
            ("icpx on PATH".into(), on_path),
            (
                format!("/opt/intel/oneapi/{latest}"),
                Some(Path::new("/opt/intel/oneapi").join(latest)),
            ),
            (format!("~/intel/oneapi/{latest}"), under("HOME", &format!("intel/oneapi/{latest}"))),
            (
                format!("a finished install in ${{XDG_CACHE_HOME:-~/.cache}}/{CACHED}"),
                cached.map(|prefix| prefix.join("bin/icpx")),
            ),
        ];
        let mut looked_for = vec!["$SYCL_CLOCK_CXX".to_owned()];
        for (place, compiler) in places {
            match compiler {
                Some(compiler) if compiler.is_file() => return Self::at(&compiler),
                _ => looked_for.push(place),
            }
        }
        Err(Error::NoToolchain { looked_for })
    }

    fn at(compiler: &Path) -> Result<Self> {
        // Symbolic links are followed to find the root, which is one or two folders above the
        // compiler's own. The compiler is still run by its given name, since that selects C or C++.
        let real = compiler.canonicalize().map_err(Error::at(compiler))?;
        let root = real.ancestors().skip(2).take(2).find(|dir| dir.join("lib/libsycl.so").exists());
        let Some(root) = root else {
            return Err(Error::Setting(format!(
                "{} is not a DPC++ compiler: there is no lib/libsycl.so beside its bin folder",
                compiler.display()
            )));
        };
        let compiler = path::absolute(compiler).map_err(Error::at(compiler))?;
        Ok(Self { compiler, root: root.to_owned() })
    }

    /// The path of `icpx`.
    pub fn compiler(&self) -> &Path {
        &self.compiler
    }

    /// The folder that holds `sycl/sycl.hpp`.
    pub fn include_dir(&self) -> PathBuf {
        self.root.join("include")
    }

    /// The first line of the compiler's `--version`.
    pub fn version(&self) -> Result<String> {
        let output = Command::new(&self.compiler).arg("--version").output();
        let stdout = output.map_err(Error::at(&self.compiler))?.stdout;
        Ok(String::from_utf8_lossy(&stdout).lines().next().unwrap_or_default().to_owned())
    }

    /// The device targets that `SYCL_CLOCK_TARGETS` asks for, or `spir64`.
    pub fn targets(&self) -> Vec<String> {
        let list = env::var("SYCL_CLOCK_TARGETS").unwrap_or_default();
        let names = list.split([',', ' ']).filter(|name| !name.is_empty());
        let targets: Vec<_> = names.map(str::to_owned).collect();
        if targets.is_empty() { vec!["spir64".to_owned()] } else { targets }
    }

    /// The flags that every kernel is compiled and device-linked with, for these targets.
    pub fn flags(&self, targets: &[String]) -> Vec<String> {
        let fixed = [
            "-fsycl",
            "-std=c++17",
            "-O3",
            "-fPIC",
            // icpx otherwise reorders sums and assumes that there is no NaN.
            "-fp-model=precise",
            "-ffp-contract=fast",
            "-Wno-overriding-option",
            // Otherwise a kernel that a device cannot build makes all in its file fail.
            "-fsycl-device-code-split=per_kernel",
        ];
        let mut flags = Vec::from(fixed.map(str::to_owned));
        flags.push(format!("-fsycl-targets={}", targets.join(",")));
        if targets.iter().any(|target| target.contains("nvidia")) {
            flags.extend(env::var("SYCL_CLOCK_CUDA_PATH").map(|dir| format!("--cuda-path={dir}")));
        }
        flags
    }

    pub(crate) fn bin_dir(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// The named library of the compiler's own, if this toolchain has it.
    pub(crate) fn library(&self, file: &str) -> Option<PathBuf> {
        Some(self.root.join("lib").join(file)).filter(|path| path.exists())
    }

    /// The runtime's libraries, in the order in which they must be loaded. The C++ library comes
    /// first: if the system's older one loads, the CPU device vanishes.
    #[doc(hidden)]
    pub fn runtime_libraries(&self) -> Vec<PathBuf> {
        let mut libraries = Vec::from_iter(self.library("libstdc++.so.6"));
        libraries.extend(self.sibling_libraries());
        libraries.extend(self.library("libsycl.so").and_then(|link| link.canonicalize().ok()));
        libraries
    }

    /// Libraries that the runtime loads later, and that Intel's installer puts in components of
    /// their own, where only `setvars.sh` would make the loader look. Dependencies come first.
    fn sibling_libraries(&self) -> Vec<PathBuf> {
        let Some(oneapi) = self.root.ancestors().nth(2) else { return Vec::new() };
        [
            "tcm/latest/lib/libhwloc.so.15",
            "umf/latest/lib/libumf.so.1",
            "tbb/latest/lib/libtbb.so.12",
        ]
        .iter()
        .map(|library| oneapi.join(library))
        .filter(|library| library.exists())
        .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::{fs, os::unix::fs::PermissionsExt};

    fn install(root: &Path) {
        for file in ["bin/icpx", "lib/libsycl.so"] {
            let file = root.join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
    }

    fn search(vars: &[(&str, &Path)]) -> Result<Toolchain> {
        Toolchain::search(&|name| vars.iter().find(|v| v.0 == name).map(|v| v.1.into()))
    }

    #[test]
    fn an_explicit_compiler_beats_cmplr_root_and_must_exist() {
        let dir = tempfile::tempdir().unwrap();
        let (mine, system) = (dir.path().join("my tools"), dir.path().join("system"));
        install(&mine);
        install(&system);
        let icpx = mine.join("bin/icpx");
        let found = search(&[("CMPLR_ROOT", &system), ("SYCL_CLOCK_CXX", &icpx)]).unwrap();
        assert_eq!(found.compiler(), icpx);
        assert_eq!(search(&[("CMPLR_ROOT", &system)]).unwrap().compiler(), system.join("bin/icpx"));
        let error = search(&[("CMPLR_ROOT", &system), ("SYCL_CLOCK_CXX", "/no/icpx".as_ref())]);
        assert!(error.unwrap_err().to_string().starts_with("/no/icpx"));
    }

    #[test]
    fn the_search_of_path_passes_over_a_file_that_is_not_a_program() {
        let dir = tempfile::tempdir().unwrap();
        let roots = ["data", "program"].map(|name| dir.path().join(name));
        roots.iter().for_each(|root| install(root));
        let icpx = roots[1].join("bin/icpx");
        fs::set_permissions(&icpx, fs::Permissions::from_mode(0o755)).unwrap();
        let path = env::join_paths(roots.map(|root| root.join("bin"))).unwrap();
        assert_eq!(search(&[("PATH", path.as_ref())]).unwrap().compiler(), icpx);
    }

    #[test]
    fn an_interrupted_install_is_not_used() {
        let home = tempfile::tempdir().unwrap();
        let prefix = home.path().join(".cache").join(CACHED);
        install(&prefix);
        match search(&[("HOME", home.path())]) {
            // This machine has a system oneAPI, which comes first either way.
            Ok(found) => assert!(found.compiler().starts_with("/opt/intel")),
            Err(error) => {
                let message = error.to_string();
                assert!(message.contains("$CMPLR_ROOT") && message.contains("with-sycl"));
                fs::write(prefix.join(".complete"), "").unwrap();
                assert!(search(&[("HOME", home.path())]).unwrap().compiler().starts_with(prefix));
            }
        }
    }
}

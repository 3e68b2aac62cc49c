//! Puts the observer's files where a program can load them, and names them in its environment.

use super::attach::{self, places_of_cupti};
use crate::{Error, Result};
use rustix::{
    fs::{StatVfsMountFlags, statvfs},
    process::geteuid,
};
use sha2::{Digest, Sha256};
use std::{
    env,
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    process::Command,
};

const OBSERVER: &str = "libsycl_clock_observer.so";
const STARTER: &str = "libsycl_clock_starter.so";
const FLOOR: &str = "sycl-clock-floor";

#[cfg(has_observer)]
const FILES: [(&str, &[u8]); 3] = [
    (OBSERVER, attach::OBSERVER),
    (STARTER, include_bytes!(concat!(env!("OUT_DIR"), "/libsycl_clock_starter.so"))),
    (FLOOR, include_bytes!(concat!(env!("OUT_DIR"), "/sycl-clock-floor"))),
];
/// A build for documentation compiles no C++.
#[cfg(not(has_observer))]
const FILES: [(&str, &[u8]); 3] = [(OBSERVER, attach::OBSERVER), (STARTER, &[]), (FLOOR, &[])];

/// The bits of a mode that let others write, and that keep them from replacing what is not theirs.
const OTHERS_WRITE: u32 = 0o022;
const STICKY: u32 = 0o1000;

/// The folder that holds the observer's files.
#[derive(Clone)]
pub struct Installed(PathBuf);

impl Installed {
    /// Uses the user's cache, or else a temporary folder.
    pub fn new() -> Result<Self> {
        let user = geteuid();
        let temporary = [env::temp_dir(), "/dev/shm".into()];
        let temporary =
            temporary.map(|folder| folder.join(format!("sycl-clock-{}", user.as_raw())));
        let cache = dirs::cache_dir().map(|cache| cache.join("sycl-clock/observer"));
        // Root's program may become another user, who cannot enter root's home.
        let (first, last) = if user.is_root() { (None, cache) } else { (cache, None) };
        let mut causes = String::new();
        for place in first.into_iter().chain(temporary).chain(last) {
            match Self::at(&place) {
                Ok(installed) => return Ok(installed),
                Err(cause) => causes += &format!("\n  {}: {cause}", place.display()),
            }
        }
        Err(Error::invalid(format!(
            "there is no folder from which the program could load the observer. Set TMPDIR to one \
             of your own. These were tried:{causes}"
        )))
    }

    fn at(place: &Path) -> io::Result<Self> {
        let digest = FILES.iter().fold(Sha256::new(), |all, file| all.chain_update(file.1));
        let name: String =
            digest.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        DirBuilder::new().recursive(true).mode(0o755).create(place.join(&name))?;
        let folder = place.join(name).canonicalize()?;
        if folder.as_os_str().as_bytes().iter().any(|byte| b" :;".contains(byte)) {
            return Err(io::Error::other("the loaders split a path at a space or a colon"));
        } else if statvfs(&folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
            return Err(io::Error::other("it is mounted with noexec"));
        }
        for (index, step) in folder.ancestors().enumerate() {
            let found = step.metadata()?;
            let is_shared =
                found.mode() & OTHERS_WRITE != 0 && (index == 0 || found.mode() & STICKY == 0);
            if is_shared || ![0, geteuid().as_raw()].contains(&found.uid()) {
                return Err(io::Error::other(format!("others can write to {}", step.display())));
            }
        }
        for (name, content) in FILES {
            let path = folder.join(name);
            let is_safe = path.metadata().is_ok_and(|found| found.mode() & 0o777 == 0o755);
            if !is_safe || fs::read(&path)? != content {
                let draft = tempfile::NamedTempFile::new_in(&folder)?;
                fs::write(&draft, content)?;
                fs::set_permissions(&draft, Permissions::from_mode(0o755))?;
                draft.into_temp_path().persist(path)?;
            }
        }
        Ok(Self(folder))
    }

    pub fn floor_program(&self) -> PathBuf {
        self.0.join(FLOOR)
    }

    /// Has a command load the observer, and open its channels in the folder `inbox`. It gives a
    /// sentence for each source that another tool holds.
    pub fn observe(&self, command: &mut Command, inbox: &Path) -> Vec<&'static str> {
        let observer = self.0.join(OBSERVER);
        command.env("SYCL_CLOCK_OBSERVER_FOLDER", inbox).env("SYCL_CLOCK_TAP", &observer);
        command.env("SYCL_CLOCK_OBSERVER_CUPTI", places_of_cupti());
        command.env("ZE_ENABLE_TRACING_LAYER", "1");
        let last = |variable, own: &Path| {
            let list = others_in(variable).into_iter().chain([own.into()]);
            list.collect::<Vec<OsString>>().join(OsStr::new(":"))
        };
        command.env("OPENCL_LAYERS", last("OPENCL_LAYERS", &observer));
        command.env("LD_PRELOAD", last("LD_PRELOAD", &self.0.join(STARTER)));
        // AddressSanitizer aborts if any library is loaded before it, although the starter replaces
        // none of its functions. The user's own options come later, and so still hold.
        let mut options = OsString::from("verify_asan_link_order=0:");
        options.push(env::var_os("ASAN_OPTIONS").unwrap_or_default());
        command.env("ASAN_OPTIONS", options);

        // Many libraries ask for these two as they load, so a part that is missing is not named.
        let ranges = [
            cfg!(has_nvtx).then_some((
                "NVTX_INJECTION64_PATH",
                "NVTX_INJECTION64_PATH names another tool, so NVTX's ranges are not seen",
            )),
            cfg!(has_itt).then_some((
                "INTEL_LIBITTNOTIFY64",
                "INTEL_LIBITTNOTIFY64 names another tool, so ITT's tasks are not seen",
            )),
        ];
        let mut held = Vec::new();
        let tools = [
            (
                "CUDA_INJECTION64_PATH",
                "CUDA_INJECTION64_PATH names another tool, such as Nsight, so work on CUDA is not \
                 seen. Run the program without that tool",
            ),
            (
                "KOKKOS_TOOLS_LIBS",
                "KOKKOS_TOOLS_LIBS names another tool, so Kokkos's labels are not seen",
            ),
        ];
        for (variable, sentence) in tools.into_iter().chain(ranges.into_iter().flatten()) {
            if others_in(variable).is_empty() {
                command.env(variable, &observer);
            } else {
                held.push(sentence);
            }
        }
        held
    }
}

/// The libraries that a variable lists, but for those of an outer `profile`, and the observer in
/// a parent's memory.
fn others_in(variable: &str) -> Vec<OsString> {
    let list = env::var_os(variable).unwrap_or_default();
    let is_other = |path: &PathBuf| {
        path != Path::new("")
            && !path.starts_with("/proc")
            && !path.ends_with(OBSERVER)
            && !path.ends_with(STARTER)
    };
    env::split_paths(&list).filter(is_other).map(PathBuf::into_os_string).collect()
}

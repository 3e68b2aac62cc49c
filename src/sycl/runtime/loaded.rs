//! Finds a runtime, and loads the C++ that suits it. build/loadable.rs describes those libraries.

use super::mapped::only_one;
use crate::{
    Error, Result,
    base::{build_facts, lock::lock},
    observer::attach::load_from_memory,
};
use libloading::os::unix::{Library, RTLD_LAZY};
use std::{
    error::Error as _,
    ffi::{CStr, c_char, c_int},
    fs, mem,
    path::PathBuf,
    sync::{Mutex, OnceLock},
};

/// The name of each runtime, and the back end that was built for it.
static BACK_ENDS: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/loadable/back_ends.rs"));
static KERNELS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/loadable/kernels.rs"));

static PREFERRED: OnceLock<fn() -> Result<Vec<PathBuf>>> = OnceLock::new();
static RELEASE: OnceLock<String> = OnceLock::new();

/// Intel's compiler signs what it builds with this and its version, and it builds the runtime.
const SIGNATURE: &str = "Intel(R) oneAPI DPC++/C++ Compiler ";
const RTLD_NOLOAD: c_int = 4;
const NONE: &str = "no SYCL runtime of oneAPI 2025 or 2026 can be loaded. Source the setvars.sh of \
    oneAPI, or run `pip install intel-sycl-rt intel-opencl-rt` in this environment";

unsafe extern "C" {
    static mut sycl_clock_rust_needs: usize;
    static sycl_clock_rust_offers: usize;
    static sycl_clock_blanks: [usize; 3];
}

/// Names the libraries to load, in their order, if the process has no runtime by then.
pub fn prefer(libraries: fn() -> Result<Vec<PathBuf>>) {
    let _ = PREFERRED.set(libraries);
}

/// The runtime's release, as its compiler names it.
pub fn release() -> String {
    RELEASE.get().cloned().unwrap_or_default()
}

/// Makes the bridge usable. After a failure it tries again, since a runtime can come at any time.
pub fn load() -> Result<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    if RELEASE.get().is_some() {
        return Ok(());
    }
    let path = only_one()?.map_or_else(load_runtime, Ok)?;
    let release = fs::read(&path).ok().and_then(|bytes| signature_in(&bytes));
    let release = release.unwrap_or("an unknown release".into());
    let refusal = |why: &dyn std::fmt::Display| {
        Error::other(format!("the SYCL runtime {path}, of {release}, cannot be used: {why}"))
    };
    // SAFETY: With this flag nothing is loaded.
    let is_loaded =
        |name: &str| unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_NOLOAD) }.is_ok();
    let Some((_, back_end)) = BACK_ENDS.iter().find(|(name, _)| is_loaded(name)) else {
        let known = Vec::from_iter(BACK_ENDS.iter().map(|(name, _)| *name)).join(" or ");
        return Err(refusal(&format_args!("this build of sycl-clock needs {known}")));
    };
    let mut libraries = Vec::new();
    let kernels = if runs_built_kernels(&release) { KERNELS } else { &[] };
    for bytes in kernels.iter().chain([back_end]) {
        // SAFETY: The build made the library for this runtime.
        let loaded = unsafe { load_from_memory(bytes) };
        libraries
            .push(loaded.map_err(|why| refusal(&format_args!("it may be too old ({why})")))?.0);
    }
    // SAFETY: They are the build's, and nothing has used the bridge, since `RELEASE` is not set.
    unsafe { connect(&libraries) }.map_err(|why| refusal(&why))?;
    mem::forget(libraries);
    RELEASE.get_or_init(|| release);
    Ok(())
}

/// Loads the preferred runtime, or else the latest on the loader's path, and gives its file.
fn load_runtime() -> Result<String> {
    // SAFETY: These are the system's libraries and Intel's, which are made to be loaded.
    let open = |path: PathBuf| match unsafe { Library::new(path) } {
        Ok(library) => Ok(library.into_raw()),
        Err(error) => Err(error.source().unwrap_or(&error).to_string()),
    };
    // The runtime's libimf.so uses libm without naming it.
    let _ = open("libm.so.6".into());
    let preferred = PREFERRED.get().map_or(Ok(Vec::new()), |libraries| libraries())?;
    let causes = if preferred.is_empty() {
        Vec::from_iter(BACK_ENDS.iter().rev().map_while(|(name, _)| open(name.into()).err()))
    } else {
        Vec::from_iter(preferred.into_iter().find_map(|path| open(path).err()))
    };
    only_one()?
        .ok_or_else(|| Error::other(format!("{NONE}. The loader says: {}", causes.join("; "))))
}

fn signature_in(bytes: &[u8]) -> Option<String> {
    let text =
        bytes.split(|&byte| byte == 0).find(|text| text.starts_with(SIGNATURE.as_bytes()))?;
    Some(String::from_utf8_lossy(text).into())
}

/// A runtime runs what the compiler of its release has built, and the earlier ones of its year.
fn runs_built_kernels(release: &str) -> bool {
    let version = |signature: &str| {
        let mut parts = signature.strip_prefix(SIGNATURE)?.split('.').map(str::parse::<u32>);
        parts.next()?.ok().zip(parts.next()?.ok())
    };
    let versions = version(release).zip(version(build_facts::TOOLCHAIN));
    versions.is_some_and(|(runtime, compiler)| runtime.0 == compiler.0 && runtime >= compiler)
}

/// Fills both sides' tables, and each export from the first library that has it.
///
/// # Safety
/// The libraries are those of the build, with a back end last, and no thread uses the bridge.
unsafe fn connect(libraries: &[libloading::Library]) -> std::result::Result<(), libloading::Error> {
    // SAFETY: The build gives the tables these layouts, and as many needs as the other side offers.
    unsafe {
        let table = |name| libraries[libraries.len() - 1].get::<*mut usize>(name).map(|it| *it);
        for (offers, needs) in [
            (table("sycl_clock_cpp_offers")?.cast_const(), &raw mut sycl_clock_rust_needs),
            (&raw const sycl_clock_rust_offers, table("sycl_clock_cpp_needs")?),
        ] {
            needs.copy_from(offers, (0..).take_while(|&index| *offers.add(index) != 0).count());
        }
        let blanks = (0..).map(|index| *(&raw const sycl_clock_blanks).add(index));
        for [name, blank, size] in blanks.take_while(|[name, ..]| *name != 0) {
            let name = CStr::from_ptr(name as *const c_char);
            if let Some(export) = libraries.iter().find_map(|it| it.get::<*const u8>(name).ok()) {
                (blank as *mut u8).copy_from(*export, size);
            }
        }
    }
    Ok(())
}

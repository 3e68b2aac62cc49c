//! Loads the observer into this process, so that the timers get its records.
//!
//! CUPTI and Level Zero's tracer can start at any time. OpenCL's loader takes its layers from a
//! variable, once, so the observer is named there while the crate starts SYCL.

use super::{
    exit::unless_exiting,
    record::{Api, Request, Tag},
    wheels,
};
use libloading::Library;
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Resource, getrlimit},
};
use std::{
    env,
    error::Error,
    ffi::{CString, OsString, c_char},
    fs::{self, File},
    io::Write,
    os::{fd::IntoRawFd, unix::ffi::OsStringExt},
    path::PathBuf,
    sync::LazyLock,
};

#[cfg(has_observer)]
pub const OBSERVER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libsycl_clock_observer.so"));
#[cfg(not(has_observer))]
pub const OBSERVER: &[u8] = &[];

/// Gets a record's tag, and the address and length of the rest.
pub type Sink = unsafe extern "C" fn(Tag, *const u8, usize);

pub struct Attached {
    library: Library,
    #[cfg_attr(not(feature = "sycl"), expect(dead_code))]
    path: PathBuf,
    cupti: CString,
}

/// Gives the observer, or why there is none. It stays loaded, and idle unless it is asked to record.
pub fn attached() -> Result<&'static Attached, String> {
    static ATTACHED: LazyLock<Result<Attached, String>> = LazyLock::new(|| {
        Attached::load().map_err(|cause| format!("commands are not seen, since {cause}"))
    });
    ATTACHED.as_ref().map_err(String::clone)
}

/// Loads a shared library that this program carries, and gives a path by which others can too.
///
/// # Safety
/// Its constructors must be sound.
pub unsafe fn load_from_memory(bytes: &[u8]) -> Result<(Library, PathBuf), Box<dyn Error>> {
    if getrlimit(Resource::Fsize).current.is_some_and(|most| most < bytes.len() as u64) {
        // Writing past the limit would kill the process.
        return Err("the limit on a file's size (`ulimit -f`) is too low".into());
    }
    let mut file = File::from(memfd_create("sycl-clock", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    // The file stays open, and the path names this process. So it can never mean another file,
    // even to a child that inherits it.
    let path = fs::canonicalize("/proc/self")?.join(format!("fd/{}", file.into_raw_fd()));
    // SAFETY: The caller vouches for the library.
    let library = unsafe { Library::new(&path) };
    Ok((library.map_err(|error| error.source().unwrap_or(&error).to_string())?, path))
}

impl Attached {
    fn load() -> Result<Self, Box<dyn Error>> {
        if env::var_os("SYCL_CLOCK_OBSERVER_FOLDER").is_some() {
            return Err("`sycl-clock profile` has the drivers' records".into());
        } else if !cfg!(has_observer) {
            return Err("this build lacks the observer, as its warning explained".into());
        }
        // SAFETY: The library is the one that the build made, and its constructors touch only itself.
        let (library, path) = unsafe { load_from_memory(OBSERVER) }?;
        let attached = Self { library, path, cupti: CString::new(places_of_cupti().into_vec())? };
        attached.send_to(None);
        Ok(attached)
    }

    /// Names the function that gets the records. The child of a `fork` must do so again.
    pub fn send_to(&self, sink: Option<Sink>) {
        type Attach = unsafe extern "C" fn(Option<Sink>, *const c_char);
        // SAFETY: cpp/observer/channel.cpp defines it so, and the text lives as long as the process.
        unsafe {
            let _ = self.library.get::<Attach>("sycl_clock_attach").map(|attach| {
                attach(sink, self.cupti.as_ptr());
            });
        }
    }

    /// Has the next launch of each kernel counted by a plan. An empty one ends that.
    pub fn count(&self, plan: &str) {
        let plan = CString::new(plan).unwrap_or_default();
        // SAFETY: cpp/observer/counting.cpp defines it so, and copies the text.
        unsafe {
            let count = self.library.get::<unsafe extern "C" fn(*const c_char)>("sycl_clock_count");
            let _ = count.map(|count| count(plan.as_ptr()));
        }
    }

    /// Passes a request to the source of an API, and gives its answer.
    pub fn ask(&self, api: Api, request: Request) -> bool {
        let name = match api {
            Api::OpenCl => "sycl_clock_opencl",
            Api::LevelZero => "sycl_clock_level_zero",
            _ => "sycl_clock_cuda",
        };
        // SAFETY: Each source defines its function so.
        let ask = unsafe { self.library.get::<extern "C" fn(Request) -> bool>(name) };
        ask.is_ok_and(|ask| unless_exiting(|| ask(request)))
    }
}

#[cfg(feature = "sycl")]
impl Attached {
    /// Adds the observer to the layers that OpenCL will load, or takes it off that list again.
    pub fn offer_layer(&self, is_offered: bool) {
        const VARIABLE: &str = "OPENCL_LAYERS";
        let others = env::var_os(VARIABLE).unwrap_or_default();
        let others = env::split_paths(&others).filter(|it| *it != self.path && *it != *"");
        let layers = env::join_paths(others.chain(is_offered.then(|| self.path.clone())));
        // SAFETY: Rust's own readers of the environment are locked out. Those in C are at the same
        // risk whenever SYCL starts, since its adapters set variables too.
        unsafe {
            match layers.unwrap_or_default() {
                none if none.is_empty() => env::remove_var(VARIABLE),
                layers => env::set_var(VARIABLE, layers),
            }
        }
    }

    /// Says whether the OpenCL queues that this thread makes are to stay without profiling.
    pub fn spare_queues(&self, spares: bool) {
        // SAFETY: cpp/observer/opencl/layer.cpp defines it so.
        let spare = unsafe { self.library.get::<extern "C" fn(bool)>("sycl_clock_spare_queues") };
        let _ = spare.map(|spare| spare(spares));
    }
}

/// The patterns by which the observer looks for CUPTI, if the program has none of its own. Each has
/// a colon after it. The machine's toolkit comes before the installed copy, which may be too old for
/// its GPU.
pub fn places_of_cupti() -> OsString {
    let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os);
    let folders = toolkits
        .chain(["/usr/local/cuda".into()])
        .map(PathBuf::from)
        .flat_map(|toolkit| ["lib64", "extras/CUPTI/lib64"].map(|folder| toolkit.join(folder)))
        .chain(wheels::nvidia_folders());
    const INSTALLED: Option<&str> =
        if cfg!(loads_runtime) { None } else { option_env!("SYCL_CLOCK_INSTALLED_CUPTI") };
    let installed = INSTALLED.map(PathBuf::from);
    let pattern = |folder: PathBuf| folder.join("libcupti.so.*").into_os_string();
    let named = env::var_os("SYCL_CLOCK_CUPTI").filter(|path| !path.is_empty());
    let places = named.map_or_else(
        || {
            let by_name = ["libcupti.so.13", "libcupti.so.12"].map(OsString::from);
            folders.map(pattern).chain(by_name).chain(installed.map(pattern)).collect()
        },
        |path| vec![path],
    );
    places.into_iter().flat_map(|place| [place, ":".into()]).collect()
}

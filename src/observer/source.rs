//! Finds the user's line in the stacks that the observer took at a kernel's first launches.

use crate::base::demangle::demangle;
use addr2line::Loader;
use regex::Regex;
use std::{
    collections::HashMap,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
    time::SystemTime,
};

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?x){text}")).expect("it is valid")
}

// A call is not the user's if its library, its function or its source file matches one of these.
static LIBRARIES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(ld-linux.* | lib(
            c | dl | pthread | stdc\+\+ | gcc_s | [at]san | ffi | i?g?omp5? | tbb\w*
            | sycl | sycl_clock_\w+ | ur_\w+ | xpti\w* | pti_\w+ | OpenCL | intelocl | ze_\w+
            | cuda | cudart | cupti | cublas\w* | cufft | curand | cusparse | cusolver | cudnn\w* | nccl
            | mkl_\w+ | onemath\w* | dnnl | ccl | kokkos\w+ | DPCTL\w+
        )[-.].*)$",
    )
});
static NAMESPACES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^_Z+N?[KRO]*(St | \d+(
            sycl | syclcompat | dpct | oneapi | Kokkos\w* | RAJA | alpaka | thrust | cub | cl
            | __gnu_cxx | __pstl | sycl_clock | cxxbridge1 | rust
        )[\dIE])
        | ^_ZL?\d+(__device_stub | cudaLaunch) | ^_*(cudaLaunch | cudart | libcudart | device_stub)
        | ^<?(sycl_clock | cudarc | core | std | alloc)(:: | \$)
        | ^(_start | __libc_start\w*)$",
    )
});
static FILES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"/include/(sycl | syclcompat | dpct | CL | c\+\+ | thrust | cub | RAJA | alpaka)/
        | /oneapi/(dpl | mkl | math)/ | /Kokkos\w*_\w+\.[ch]pp$ | /sycl_clock\w*\.hpp$
        | /cuda_runtime\.h$ | \.stub\.c$ | ^/rustc/ | /registry/src/",
    )
});

/// A program or a library, as it was when the stack was taken.
#[derive(PartialEq, Eq, Hash)]
struct Binary {
    path: PathBuf,
    modified: Option<SystemTime>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|found| found.modified()).ok()
}

/// The return addresses of the calls that led to a launch, from the innermost out.
#[derive(Clone)]
pub struct Stack(Vec<(u64, Arc<Binary>)>);

impl Stack {
    /// Reads the text of a record, and leaves out the libraries that are known not to be the user's.
    pub fn new(text: &[u8]) -> Self {
        let mut binaries = HashMap::new();
        let call = |call: &[u8]| {
            let (address, path) = call.split_at(call.iter().position(|&byte| byte == b' ')?);
            let path = PathBuf::from(OsStr::from_bytes(&path[1..]));
            let binary = binaries.entry(path).or_insert_with_key(|path| {
                let is_known = LIBRARIES.is_match(&path.file_name()?.to_string_lossy());
                (!is_known)
                    .then(|| Arc::new(Binary { path: path.clone(), modified: modified(path) }))
            });
            Some((str::from_utf8(address).ok()?.parse().ok()?, binary.clone()?))
        };
        Self(text.split(|&byte| byte == 0).filter_map(call).collect())
    }
}

/// The symbols and line tables that have been read so far.
#[derive(Default)]
pub struct Sources(HashMap<Arc<Binary>, Option<Loader>>);

impl Sources {
    /// Gives `path:line` of the innermost call that is the user's, or else that call's function.
    pub fn of(&mut self, stacks: &[Stack]) -> Option<String> {
        stacks.iter().find_map(|stack| {
            for (address, binary) in &stack.0 {
                // A file that has been built again since would give wrong lines.
                let loader = self.0.entry(binary.clone()).or_insert_with(|| {
                    Loader::new(&binary.path)
                        .ok()
                        .filter(|_| modified(&binary.path) == binary.modified)
                });
                // A return address belongs to what follows the call.
                match place_of(loader.as_ref()?, address.saturating_sub(1)) {
                    Place::Users(place) => return Some(place),
                    Place::Library => {}
                    Place::Unknown => return None,
                }
            }
            None
        })
    }
}

enum Place {
    Users(String),
    Library,
    /// The binary is stripped. A call further out would be named in place of the true one.
    Unknown,
}

fn place_of(loader: &Loader, address: u64) -> Place {
    let is_library =
        |symbol: &str| NAMESPACES.is_match(symbol) || NAMESPACES.is_match(&function_of(symbol));
    // One address has a frame for each function that was inlined there, and then the real one's.
    let (mut frames, mut has_lines) = (loader.find_frames(address).ok(), false);
    let mut users = Vec::new();
    while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
        let Some((file, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
            continue;
        };
        has_lines = true;
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        if !FILES.is_match(file) && !name.is_some_and(|name| is_library(&name)) {
            users.push(line.map(|line| format!("{file}:{line}")));
        }
    }
    let symbol = loader.find_symbol(address);
    // With only line tables, a function of Rust has its whole name in the symbol alone.
    let is_rusts = symbol.is_some_and(|it| NAMESPACES.is_match(&function_of(it)));
    match (users.into_iter().next(), symbol) {
        _ if is_rusts => Place::Library,
        (Some(Some(place)), _) => Place::Users(place),
        (None, _) if has_lines => Place::Library,
        (_, Some(symbol)) if is_library(symbol) => Place::Library,
        (_, Some(symbol)) => Place::Users(function_of(symbol)),
        (_, None) => Place::Unknown,
    }
}

fn function_of(symbol: &str) -> String {
    // A symbol of Rust is also a valid one of C++, but ends in a hash.
    static RUSTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^_R | 17h[0-9a-f]{16}E"));
    let name = match RUSTS.is_match(symbol) {
        true => addr2line::demangle(symbol, addr2line::gimli::DW_LANG_Rust),
        false => demangle(symbol),
    };
    name.unwrap_or_else(|| symbol.into())
}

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
        r"^_Z+N?[KRO]*(
            St | 4sycl | 10syclcompat | 4dpct | 6oneapi | 6Kokkos | 10KokkosBlas | 12KokkosSparse
            | 4RAJA | 6alpaka | 6thrust | 3cub | 2cl | 9__gnu_cxx | 6__pstl | 10sycl_clock | 4rust
        )
        | ^_ZL?\d+(__device_stub | cudaLaunch) | ^_*(cudaLaunch | cudart | libcudart | device_stub)
        | ^sycl_clock\$ | ^(_start | __libc_start\w*)$",
    )
});
static CRATES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^<?(sycl_clock | cudarc | core | std | alloc)::"));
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
    let symbol = loader.find_symbol(address);
    // With only line tables, a function of Rust has its whole name in the symbol alone.
    if symbol.and_then(of_rust).is_some_and(|name| CRATES.is_match(&name)) {
        return Place::Library;
    }
    // One address has a frame for each function that was inlined there, and then the real one's.
    let (mut frames, mut has_lines) = (loader.find_frames(address).ok(), false);
    let mut users = Vec::new();
    while let Some(frame) = frames.as_mut().and_then(|frames| frames.next().ok()?) {
        let Some((file, line)) = frame.location.and_then(|at| Some((at.file?, at.line))) else {
            continue;
        };
        has_lines = true;
        let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
        if !FILES.is_match(file) && !name.is_some_and(|name| NAMESPACES.is_match(&name)) {
            users.push(line.map(|line| format!("{file}:{line}")));
        }
    }
    match (users.into_iter().next(), symbol) {
        (Some(Some(place)), _) => Place::Users(place),
        (None, _) if has_lines => Place::Library,
        (_, Some(symbol)) if NAMESPACES.is_match(symbol) => Place::Library,
        (_, Some(symbol)) => Place::Users(
            of_rust(symbol).or_else(|| demangle(symbol)).unwrap_or_else(|| symbol.into()),
        ),
        (_, None) => Place::Unknown,
    }
}

fn of_rust(symbol: &str) -> Option<String> {
    // A symbol of Rust is also a valid one of C++, but ends in a hash.
    static RUSTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^_R | 17h[0-9a-f]{16}E"));
    addr2line::demangle(
        Some(symbol).filter(|it| RUSTS.is_match(it))?,
        addr2line::gimli::DW_LANG_Rust,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_only_begins_as_a_librarys_does_is_the_users() {
        for symbol in
            ["_ZN4sycl3_V15queue4waitEv", "_ZZN6Kokkos4Impl1fEvENKUlvE_clEv", "_ZNSt6thread4joinEv"]
        {
            assert!(NAMESPACES.is_match(symbol), "{symbol}");
        }
        for symbol in [
            "_ZN12KokkosStreamIdE4copyEv",
            "_Z8syclInitv",
            "_ZN4core4stepEv",
            "_Z5solveIfESt6vectorIT_Ev",
        ] {
            assert!(!NAMESPACES.is_match(symbol) && of_rust(symbol).is_none(), "{symbol}");
        }
    }
}

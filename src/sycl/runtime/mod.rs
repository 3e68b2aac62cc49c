//! The SYCL runtime of this process. A build is either linked to one, or loads one when it is first
//! needed.

#[cfg(loads_runtime)]
mod loaded;

use crate::{Error, Result};
#[cfg(loads_runtime)]
pub use loaded::{load, prefer, release};
use std::{collections::BTreeSet, fs};

/// Makes the bridge usable.
#[cfg(not(loads_runtime))]
pub fn load() -> Result<()> {
    Ok(())
}

/// Names the libraries to load, in their order, if the process has no runtime by then.
#[cfg(not(loads_runtime))]
pub fn prefer(_: fn() -> Vec<std::path::PathBuf>) {}

/// The runtime's release, as its compiler names it.
#[cfg(not(loads_runtime))]
pub fn release() -> String {
    crate::base::build_facts::TOOLCHAIN.into()
}

/// Gives the file of the process's runtime, if it has one. Two are an error, since an object of one
/// would crash the other.
pub fn only_one() -> Result<Option<String>> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    let paths = maps.lines().filter_map(|line| line.get(line.find('/')?..));
    let is_runtime =
        |path: &&str| path.rsplit('/').next().is_some_and(|it| it.starts_with("libsycl.so"));
    let mut found = BTreeSet::from_iter(paths.filter(is_runtime)).into_iter();
    match (found.next(), found.next()) {
        (Some(one), Some(other)) => Err(Error::other(format!(
            "this process has two SYCL runtimes, {one} and {other}, which cannot share a queue. \
             Use libraries and a compiler of one release of oneAPI"
        ))),
        (one, _) => Ok(one.map(str::to_owned)),
    }
}

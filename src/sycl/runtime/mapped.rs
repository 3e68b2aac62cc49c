//! Finds the runtime that the process has.

use crate::{Error, Result};
use std::{collections::BTreeSet, fs};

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

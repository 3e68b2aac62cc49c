//! The CMake package, which builds benchmarks within a user's own project.

use super::{cache, compiler::Compiler, library::HEADERS};
use anyhow::{Context, Result};
use itertools::Itertools;
use std::{env, path::PathBuf};

const CONFIG: &str = include_str!("../../../../cmake/sycl_clockConfig.cmake");
const VERSION: &str = include_str!("../../../../cmake/sycl_clockConfigVersion.cmake");
const REGIONS: &str = include_str!("../../../../cpp/include/sycl_clock_regions.hpp");

/// Writes the package into the cache, and gives its folder.
pub fn package() -> Result<PathBuf> {
    let quoted = |text: &str| {
        format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$"))
    };
    let path = |path: PathBuf| path.to_str().map(quoted).context("CMake needs paths in UTF-8");
    let compiler = Compiler::find()?;
    // The project chooses its own standard of C++.
    let flags = compiler.flags.iter().filter(|flag| !flag.starts_with("-std="));
    let flags = flags.map(|flag| quoted(flag)).join(" ");
    let facts = format!(
        "set(SYCL_CLOCK_VERSION {})\nset(SYCL_CLOCK_COMMAND {})\nset(SYCL_CLOCK_COMPILER {})\nset(SYCL_CLOCK_FLAGS {flags})\n",
        env!("CARGO_PKG_VERSION"),
        path(env::current_exe()?)?,
        path(compiler.path)?,
    );
    let own = [
        ("sycl_clockConfig.cmake", CONFIG.as_bytes()),
        ("sycl_clockConfigVersion.cmake", VERSION.as_bytes()),
        ("sycl_clock_facts.cmake", facts.as_bytes()),
        ("sycl_clock_regions.hpp", REGIONS.as_bytes()),
    ];
    cache::store_all(&[own, HEADERS].concat())
}

//! The compiler that builds the user's files, and the runtime that goes with it.

use anyhow::Result;
use std::{env, path::PathBuf};
use sycl_clock::private::{self, build_facts};
use sycl_clock_build::{Error, Toolchain};

pub struct Compiler {
    pub path: PathBuf,
    pub flags: Vec<String>,
}

impl Compiler {
    /// A command that is linked to a runtime has its compiler and flags. Any other looks for the
    /// user's.
    pub fn find() -> Result<Self> {
        let Some((path, flags)) = build_facts::COMPILER else {
            let toolchain = Toolchain::find()?;
            let flags = toolchain.flags(&toolchain.targets());
            return Ok(Self { path: toolchain.compiler().into(), flags });
        };
        let named = env::var_os("SYCL_CLOCK_CXX").filter(|path| !path.is_empty());
        let flags = flags.split('\t').map(str::to_owned).collect();
        Ok(Self { path: named.unwrap_or(path.into()).into(), flags })
    }
}

/// Has the library take the runtime of the user's compiler, or else the one that pip has installed
/// beside the command. Nothing is looked for or loaded until it is needed.
pub fn choose_runtime() {
    fn beside() -> Option<PathBuf> {
        Some(env::current_exe().ok()?.parent()?.with_file_name("lib"))
    }
    beside().inspect(|folder| private::use_wheels_in(folder));
    private::prefer_runtime(|| match Toolchain::find() {
        Ok(toolchain) => Ok(toolchain.runtime_libraries()),
        Err(Error::NoToolchain { .. }) => {
            private::offer_cpu_driver();
            Ok(Vec::from_iter(beside().map(|it| it.join("libsycl.so")).filter(|it| it.exists())))
        }
        Err(error) => Err(sycl_clock::Error::other(error)),
    });
}

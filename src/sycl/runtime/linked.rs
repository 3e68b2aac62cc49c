//! A build that is linked to its runtime has nothing to load. Its twin is `loaded`.

use crate::{Result, base::build_facts};
use std::path::PathBuf;

pub fn load() -> Result<()> {
    Ok(())
}

/// Does nothing, since the runtime is chosen already.
pub fn prefer(_: fn() -> Result<Vec<PathBuf>>) {}

pub fn release() -> String {
    build_facts::TOOLCHAIN.into()
}

//! The command's folder in the user's cache.

use anyhow::{Context, Result};
use itertools::Itertools;
use sha2::{Digest, Sha256};
use std::{fs, path::PathBuf};

pub fn folder() -> Result<PathBuf> {
    let cache =
        dirs::cache_dir().context("there is no cache folder: set HOME or XDG_CACHE_HOME")?;
    Ok(cache.join("sycl-clock/benchmarks"))
}

/// Writes a file into the cache, in a folder that is named by the content's hash.
pub fn store(name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
    Ok(store_all(&[(name, content.as_ref())])?.join(name))
}

/// Writes files into one such folder, and gives that. A file that is there and whole is left alone.
pub fn store_all(files: &[(&str, &[u8])]) -> Result<PathBuf> {
    let place = folder()?.join(digest(files.iter().map(|file| file.1)));
    fs::create_dir_all(&place).context(place.display().to_string())?;
    for (name, content) in files {
        let path = place.join(name);
        if !fs::read(&path).is_ok_and(|found| found == *content) {
            sycl_clock::private::saving::write(&path, |out| out.write_all(content))
                .context(path.display().to_string())?;
        }
    }
    Ok(place)
}

pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let all = parts.into_iter().map(Sha256::digest).fold(Sha256::new(), Sha256::chain_update);
    format!("{:02x}", all.finalize()[..16].iter().format(""))
}

//! Reads a saved file, which holds results or a profile.

use anyhow::{Context, Result, anyhow, ensure};
use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};
use sycl_clock::{profile::Profile, results::Results};

/// A pipe is copied no further than this, which is just past what the library reads.
const MOST_COPIED: u64 = (256 << 20) + 1;

pub enum Saved {
    Results(Box<Results>),
    Profile(Profile),
}

pub fn load(path: &Path) -> Result<Saved> {
    if path.metadata().is_ok_and(|found| found.is_file() || found.is_dir()) {
        return either(path);
    }
    // A pipe can be read only once, and its kind is not known before that.
    let (shown, folder) = (path.display().to_string(), tempfile::tempdir()?);
    let copy = folder.path().join(path.file_name().unwrap_or("input".as_ref()));
    let copied = File::open(path)
        .and_then(|pipe| io::copy(&mut pipe.take(MOST_COPIED), &mut File::create(&copy)?));
    copied.context(shown.clone())?;
    either(&copy)
        .map_err(|error| anyhow!(error.to_string().replace(&copy.display().to_string(), &shown)))
}

fn either(path: &Path) -> Result<Saved> {
    let mut start = [0; 4];
    let _ = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    ensure!(
        !matches!(&start, b"\x7fELF" | [b'#', b'!', b'/' | b' ', _]),
        "{0} is a program, and not a saved file. Compare programs with `sycl-clock compare --program \
         {0} --program OTHER`, or save a profile with `sycl-clock profile --save FILE -- {0}`",
        path.display()
    );
    Results::load(path).map(|results| Saved::Results(results.into())).or_else(|as_results| {
        let neither = |as_profile| anyhow!("as results: {as_results}\nas a profile: {as_profile}");
        Profile::load([path]).map(Saved::Profile).map_err(neither)
    })
}

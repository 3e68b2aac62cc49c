//! What a command prints and writes. Its files are checked at once, so that a mistake shows before
//! the work and not after it.

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use itertools::Itertools;
use std::{
    fs::File,
    io::Write,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{self, Path, PathBuf},
};
use sycl_clock::private::saving;

/// A disk counts as full if it has no room for this much, which is a few rows of results.
const LEAST_ROOM: usize = 16 << 10;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
    #[value(alias = "gbench")]
    GoogleBenchmark,
}

#[derive(Args)]
pub struct Output {
    /// What to print
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// Print every column, and do not fit tables into 100 characters
    #[arg(long)]
    pub wide: bool,
    /// Also write one self-contained page, with plots
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    pub html: Option<PathBuf>,
}

pub fn new_file(text: &str) -> Result<PathBuf> {
    let path = path::absolute(text)?;
    ensure!(!path.is_dir(), "it is a folder");
    ensure!(path.parent().is_some_and(|folder| folder.is_dir()), "its folder does not exist");
    // Opening a pipe would wait for its reader, and closing it would end that one's input.
    let is_pipe = path.metadata().is_ok_and(|found| found.file_type().is_fifo());
    if path.exists() && !is_pipe {
        let opened = File::options().append(true).open(&path);
        opened.and_then(|mut file| file.write(&[])).context("it cannot be written")?;
    }
    if let Some(real) = saving::replaceable(&path)? {
        let trial =
            saving::draft_for(&real).and_then(|mut draft| draft.write_all(&[b' '; LEAST_ROOM]));
        trial.map_err(|error| anyhow::anyhow!("its folder cannot be written: {}", error.kind()))?;
    }
    Ok(text.into())
}

/// Refuses an output that is also an input, or another output.
pub fn check_apart(inputs: &[&Path], outputs: &[&Path]) -> Result<()> {
    // A file that exists is known by its numbers, and a new one by its place.
    let identity = |path: &Path| match path.metadata() {
        Ok(found) => found.is_file().then(|| Ok((found.dev(), found.ino()))),
        Err(_) => Some(Err(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?))),
    };
    let are_one = |a: &Path, b: &Path| identity(a).is_some() && identity(a) == identity(b);
    for (output, input) in outputs.iter().cartesian_product(inputs) {
        ensure!(
            !are_one(output, input),
            "{} is an input, and would be overwritten",
            output.display()
        );
    }
    for [a, b] in outputs.iter().array_combinations() {
        ensure!(!are_one(a, b), "{} is named for two outputs", a.display());
    }
    Ok(())
}

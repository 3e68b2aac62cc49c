//! Copies a user's project, so that each build of it has a folder of its own.

use super::{cache, git};
use anyhow::{Context, Result, ensure};
use std::{
    env,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

/// If a larger file is read-only, the copy links to it.
const LARGEST_COPIED: u64 = 16 << 20;
/// A project of more files or bytes than this is likely a home folder, and is refused.
const MOST_FILES: usize = 200_000;
const MOST_BYTES: u64 = 4 << 30;
/// The times of copied files lie so far apart, and before the present.
const AGE: Duration = Duration::from_secs(60);
/// A folder with one of these is a build's or a cache. CMake's would lead a build back to the original.
const MARKS: [&str; 2] = ["CMakeCache.txt", "CACHEDIR.TAG"];

/// The git repository around the current folder, or else that folder.
#[derive(Clone)]
pub struct Project {
    pub root: PathBuf,
    /// The current folder, from the root.
    pub within: PathBuf,
}

/// Whether a compiler has made this file.
pub fn is_built(path: &Path) -> bool {
    let mut start = [0; 4];
    let _ = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    [*b"\x7fELF", *b"!<ar"].contains(&start)
}

impl Project {
    pub fn here() -> Result<Self> {
        let here = env::current_dir()?;
        let root = git::root_around(&here).unwrap_or(here.clone());
        Ok(Self { within: here.strip_prefix(&root).unwrap_or("".as_ref()).into(), root })
    }

    /// Copies the files under `root`. What git does not track becomes older than what it does, and what
    /// a compiler has made older still, so that `make` builds those anew. The folder is named after
    /// `key` if it can be, since its path can end up in the code.
    pub fn copy(&self, root: &Path, key: &str) -> Result<TempDir> {
        let (copies, now) = (cache::folder()?.join("projects"), SystemTime::now());
        fs::create_dir_all(&copies).context(copies.display().to_string())?;
        let name = cache::digest([root.as_os_str().as_encoded_bytes(), key.as_bytes()]);
        let copy = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(&copies);
        let copy = copy.or_else(|_| tempfile::tempdir_in(&copies))?;
        let tracked = git::tracked(&self.root).unwrap_or_default();
        let is_wanted = |entry: &DirEntry| {
            let is_marked = || MARKS.iter().any(|mark| entry.path().join(mark).exists());
            let is_left = entry.file_name() == ".git" || entry.path() == copies;
            !(is_left || entry.file_name() == MARKS[0] || entry.file_type().is_dir() && is_marked())
        };
        let entries = WalkDir::new(root).min_depth(1).into_iter().filter_entry(is_wanted);
        let mut bytes = 0;
        // What cannot be listed, or has just gone, is left out.
        for (count, entry) in entries.flatten().enumerate() {
            ensure!(
                count < MOST_FILES && bytes < MOST_BYTES,
                "each build gets a copy of {}, and that is over the limit of 200,000 files or 4 GiB. \
                 Large files that are read-only do not count",
                root.display()
            );
            let name = entry.path().strip_prefix(root)?;
            let time = now - AGE * if tracked.contains(name) { 1 } else { 2 };
            match copy_one(&entry, &copy.path().join(name), [root, copy.path()], time) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                copied => bytes += copied.context(entry.path().display().to_string())?,
            }
        }
        fs::create_dir_all(copy.path().join(&self.within))?;
        Ok(copy)
    }
}

/// Gives the bytes that it has copied.
fn copy_one(
    entry: &DirEntry,
    to: &Path,
    [root, copy]: [&Path; 2],
    time: SystemTime,
) -> io::Result<u64> {
    let (from, kind) = (entry.path(), entry.file_type());
    if kind.is_dir() {
        return fs::create_dir(to).map(|()| 0);
    } else if kind.is_symlink() {
        // A link within the project leads to the copy, and any other to where it led.
        let target = fs::canonicalize(from).or_else(|_| fs::read_link(from))?;
        return symlink(target.strip_prefix(root).map_or(target.clone(), |it| copy.join(it)), to)
            .map(|()| 0);
    }
    let is_built = kind.is_file() && is_built(from);
    let is_data =
        |found: fs::Metadata| found.len() > LARGEST_COPIED && found.permissions().readonly();
    if !kind.is_file() || (!is_built && is_data(entry.metadata()?)) {
        return symlink(from, to).map(|()| 0);
    }
    let bytes = fs::copy(from, to)?;
    File::open(to)?.set_modified(if is_built { time - 2 * AGE } else { time })?;
    Ok(bytes)
}

pub fn is_written(path: &Path, since: SystemTime) -> bool {
    // A file's time can lag the clock a little.
    let is_late = |time| time + Duration::from_millis(50) > since;
    path.metadata().and_then(|found| found.modified()).is_ok_and(is_late)
}

/// Lists the files in a folder that have been written since a time.
pub fn written(root: &Path, since: SystemTime) -> Vec<PathBuf> {
    let is_new = |entry: &DirEntry| entry.file_type().is_file() && is_written(entry.path(), since);
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().flatten();
    entries.filter(is_new).map(DirEntry::into_path).collect()
}

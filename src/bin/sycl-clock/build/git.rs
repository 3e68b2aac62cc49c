//! What git knows of a file, and the files of another revision.

use super::cache;
use anyhow::{Context, Result, ensure};
use std::{
    collections::HashSet,
    ffi::OsStr,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

/// The mode of a submodule in git's listing of a tree.
const SUBMODULE: &[u8] = b"160000 commit ";

fn git(folder: &Path, arguments: &[&str]) -> Command {
    let mut git = Command::new("git");
    // A git hook sets these for its own repository, which need not be the file's.
    git.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").env_remove("GIT_WORK_TREE");
    git.arg("-C").arg(folder).arg("--no-optional-locks").args(arguments).stdin(Stdio::null());
    git
}

fn output(git: &mut Command) -> Result<Vec<u8>> {
    let done = git.output().context("cannot run git")?;
    ensure!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr).trim());
    Ok(done.stdout)
}

fn line(folder: &Path, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8(output(&mut git(folder, arguments))?)?.trim_end_matches('\n').to_owned())
}

/// The root of the working tree that a file lies in.
pub fn root_of(file: &Path) -> Result<PathBuf> {
    let folder = file.canonicalize().context(file.display().to_string())?.with_file_name("");
    root_around(&folder).context(file.display().to_string())
}

pub fn root_around(folder: &Path) -> Result<PathBuf> {
    Ok(line(folder, &["rev-parse", "--show-toplevel"])?.into())
}

/// Lists the files that git tracks.
pub fn tracked(root: &Path) -> Result<HashSet<PathBuf>> {
    let listing = output(&mut git(root, &["ls-files", "-z", "--recurse-submodules"]))?;
    Ok(listing.split(|&byte| byte == 0).map(|name| OsStr::from_bytes(name).into()).collect())
}

pub fn commit(root: &Path, revision: &str) -> Result<String> {
    let name = format!("{revision}^{{commit}}");
    line(root, &["rev-parse", "--verify", "--quiet", "--end-of-options", &name]).map_err(|_| {
        anyhow::anyhow!("git knows no revision `{revision}`; a shallow clone may have to fetch it")
    })
}

/// Whether a tracked file differs from the commit, or one of `sources` is not tracked.
pub fn is_dirty(root: &Path, sources: &[PathBuf]) -> Result<bool> {
    let changed = line(root, &["status", "--porcelain", "--untracked-files=no"])?;
    let mut untracked =
        git(root, &["--literal-pathspecs", "ls-files", "--others", "--exclude-standard", "--"]);
    let inside = sources
        .iter()
        .filter_map(|source| source.canonicalize().ok())
        .filter(|source| source.starts_with(root));
    Ok(!changed.is_empty() || !output(untracked.args(inside).arg(".git"))?.is_empty())
}

/// Gives a folder in the cache that holds the files of a commit. The repository is left as it is.
pub fn tree(root: &Path, commit: &str) -> Result<PathBuf> {
    let trees = cache::folder()?.join("trees");
    // A submodule that is checked out later gives another tree.
    let mut parts = Vec::new();
    list_parts(root, commit, Path::new(""), &mut parts)?;
    let tree = trees.join(cache::digest(parts.iter().map(|part| format!("{part:?}"))));
    if !tree.exists() {
        fs::create_dir_all(&trees).context(trees.display().to_string())?;
        let draft = tempfile::tempdir_in(&trees)?;
        for (path, commit) in &parts {
            check_out(&root.join(path), commit, &draft.path().join(path))?;
        }
        // If this fails because another run has just made the tree, that one serves.
        fs::rename(draft.path(), &tree)
            .or_else(|error| if tree.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(tree)
}

/// Unlike `git archive`, this leaves out no file.
fn check_out(root: &Path, commit: &str, into: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let index = scratch.path().join("index");
    output(
        git(root, &["read-tree", "--no-sparse-checkout", commit]).env("GIT_INDEX_FILE", &index),
    )?;
    output(
        git(root, &["checkout-index", "--all", "--prefix"])
            .arg(into.join(""))
            .env("GIT_INDEX_FILE", &index),
    )?;
    Ok(())
}

/// Lists the repository at `within` and the submodules in it that are checked out, each with its commit.
fn list_parts(
    root: &Path,
    commit: &str,
    within: &Path,
    parts: &mut Vec<(PathBuf, String)>,
) -> Result<()> {
    parts.push((within.into(), commit.into()));
    let listing = output(&mut git(&root.join(within), &["ls-tree", "-rz", commit]))?;
    for entry in listing.split(|&byte| byte == 0).filter_map(|entry| entry.strip_prefix(SUBMODULE))
    {
        let tab =
            entry.iter().position(|&byte| byte == b'\t').context("git's listing is damaged")?;
        let (commit, path) =
            (str::from_utf8(&entry[..tab])?, Path::new(OsStr::from_bytes(&entry[tab + 1..])));
        let path = within.join(path);
        if root.join(&path).join(".git").exists() {
            list_parts(root, commit, &path, parts)
                .with_context(|| format!("the submodule {}", path.display()))?;
        }
    }
    Ok(())
}

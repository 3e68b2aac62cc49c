//! The two sides of a comparison, each with its own headers and libraries. If both read the same
//! ones, a change in them would go unseen.

use super::{
    git,
    library::{Built, Recipe, is_library},
};
use anyhow::{Context, Result, ensure};
use std::{
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// The flags that a path follows, in the same word or as the next one.
const BEFORE_A_PATH: [&str; 9] =
    ["-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-Wl,-rpath,", "-I", "-L", "@"];

/// The baseline and the candidate.
pub struct Sides {
    pub recipes: [Recipe; 2],
    /// The folders that correspond to each other, and hold each side's files.
    roots: [PathBuf; 2],
    /// The baseline's commit, if it is a revision.
    pub commit: Option<String>,
}

/// Gives the flags with each path in them replaced, where `new` has a replacement.
fn with_paths(flags: &[OsString], new: impl Fn(&Path) -> Option<PathBuf>) -> Vec<OsString> {
    let replace = |flag: &OsString| {
        let bytes = flag.as_bytes();
        let prefix = BEFORE_A_PATH.into_iter().find(|prefix| bytes.starts_with(prefix.as_bytes()));
        let path = &bytes[prefix.map_or(0, str::len)..];
        let path = Some(path).filter(|path| !path.is_empty() && !path.starts_with(b"-"))?;
        let mut replaced = OsString::from(prefix.unwrap_or(""));
        replaced.push(new(Path::new(OsStr::from_bytes(path)))?);
        Some(replaced)
    };
    let after_macro =
        |index: usize| index > 0 && (flags[index - 1] == "-D" || flags[index - 1] == "-U");
    let each = flags.iter().enumerate();
    each.map(|(index, flag)| replace(flag).filter(|_| !after_macro(index)).unwrap_or(flag.clone()))
        .collect()
}

fn folder_of(file: &Path) -> Result<PathBuf> {
    let file = std::path::absolute(file)?;
    file.with_file_name("").canonicalize().context(file.display().to_string())
}

impl Sides {
    /// Two sets of files. A relative path among the flags is each side's own if it exists beside both,
    /// or equally far above both.
    pub fn of_files(files: [&[PathBuf]; 2], flags: &[OsString]) -> Result<Self> {
        let [a, b] = [folder_of(&files[0][0])?, folder_of(&files[1][0])?];
        let levels: Vec<_> = a.ancestors().zip(b.ancestors()).take_while(|(a, b)| a != b).collect();
        let own = |path: &Path, side: usize| {
            let mut pairs = levels.iter().map(|(a, b)| [a.join(path), b.join(path)]);
            let pair =
                pairs.find(|pair| path.is_relative() && pair.iter().all(|one| one.exists()))?;
            pair.into_iter().nth(side)
        };
        let recipes = [0, 1].map(|side| Recipe {
            files: files[side].to_vec(),
            flags: with_paths(flags, |path| own(path, side)),
        });
        let apart = levels.iter().find(|(a, b)| a.file_name() != b.file_name());
        let roots = apart.map_or([a.clone(), b.clone()], |(a, b)| [a.into(), b.into()]);
        Ok(Self { recipes, roots, commit: None })
    }

    /// The files as they are, against those of them that a git revision has, which may be none.
    pub fn against(revision: &str, files: &[PathBuf], flags: &[OsString]) -> Result<Self> {
        ensure!(
            !files.iter().any(|file| is_library(file)),
            "--against builds C++ files. Build the library of each revision, and compare the two"
        );
        let root = git::root_of(&files[0])?.canonicalize()?;
        let commit = git::commit(&root, revision)?;
        let tree = git::tree(&root, &commit)?;
        let then = |path: &Path| {
            Some(tree.join(path.canonicalize().ok()?.strip_prefix(&root).ok()?))
                .filter(|path| path.exists())
        };
        for file in files {
            file.metadata().context(file.display().to_string())?;
            ensure!(
                file.canonicalize()?.starts_with(&root),
                "{} is not in the repository of {}",
                file.display(),
                files[0].display()
            );
        }
        let old = files.iter().filter_map(|file| then(file));
        let baseline = Recipe { files: old.collect(), flags: with_paths(flags, then) };
        let candidate = Recipe { files: files.to_vec(), flags: flags.to_vec() };
        Ok(Self { recipes: [baseline, candidate], roots: [tree, root], commit: Some(commit) })
    }

    /// Lists the candidate's files that the baseline was built from, where its own differ, or where a
    /// revision has none.
    pub fn borrowed(&self, baseline: &Built) -> Vec<PathBuf> {
        let [own, theirs] = &self.roots;
        let is_borrowed = |path: &PathBuf| {
            let Some(within) = path.strip_prefix(theirs).ok().filter(|_| !path.starts_with(own))
            else {
                return false;
            };
            fs::read(own.join(within))
                .map_or(self.commit.is_some(), |own| fs::read(path).ok() != Some(own))
        };
        let cache = super::cache::folder().and_then(|folder| Ok(folder.canonicalize()?)).ok();
        let paths = baseline.inputs.iter().filter_map(|input| input.path.canonicalize().ok());
        paths
            .filter(|path| !cache.iter().any(|cache| path.starts_with(cache)))
            .filter(is_borrowed)
            .collect()
    }
}

//! Writes a file whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

/// Linux follows no longer chain of symbolic links than this.
const MOST_LINKS: usize = 40;

/// Writes a temporary file beside the real one and renames it, so that no reader sees half a file,
/// and a failure leaves an older one whole. Links to it and its mode are kept. What cannot be
/// [replaced](replaceable), such as a pipe, is written through.
pub fn write(
    path: &Path,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let Some(real) = replaceable(path)? else {
        let mut out = BufWriter::new(File::create(path)?);
        return content(&mut out).and_then(|()| out.flush());
    };
    let mut out = BufWriter::new(draft_for(&real)?);
    content(&mut out)?;
    let draft = out.into_inner()?;
    if let Ok(old) = real.metadata() {
        // Only root may give a file to someone else. For others the draft stays their own.
        let _ = std::os::unix::fs::fchown(&draft, Some(old.uid()), Some(old.gid()));
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.persist(real)?;
    Ok(())
}

/// Makes a temporary file beside `real`. The user's umask decides its mode, as for any new file.
pub fn draft_for(real: &Path) -> io::Result<NamedTempFile> {
    let mode = Permissions::from_mode(0o666);
    tempfile::Builder::new().permissions(mode).tempfile_in(real.with_file_name("."))
}

/// Follows symbolic links to the file that `path` stands for, which need not exist. It gives `None`
/// if a rename would not do: for a pipe, a device, a file of several names, or one that a process
/// has open, as behind `/dev/stdout`.
pub fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    if path.metadata().is_ok_and(|found| !found.is_file() || found.nlink() > 1) {
        return Ok(None);
    }
    let mut real = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&real) else { return Ok(Some(real)) };
        if real.with_file_name(".").canonicalize()?.starts_with("/proc") {
            return Ok(None);
        }
        real = real.with_file_name(next);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

//! Finds out where results come from.

use crate::{
    build::{Built, Recipe, git},
    program::whole::Program,
};
use std::time::SystemTime;
use sycl_clock::results::Provenance;

/// The date and the host alone, for results that come from no file.
pub fn of_now() -> Provenance {
    let mut provenance = Provenance::default();
    provenance.date = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    provenance.host = sysinfo::System::host_name().unwrap_or_default();
    provenance
}

/// A program's commands stand in the place of flags.
pub fn of_program(program: &Program) -> Provenance {
    let (mut provenance, root) = (of_now(), &program.project.root);
    (provenance.flags, provenance.commit) = (program.settings(), git::commit(root, "HEAD").ok());
    provenance.dirty = git::is_dirty(root, &[]).ok();
    provenance
}

/// `flags` are the compiler's flags as the user gave them.
pub fn of_build(recipe: &Recipe, flags: &[std::ffi::OsString], built: &Built) -> Provenance {
    let mut provenance = of_now();
    provenance.flags = flags.iter().map(|flag| flag.to_string_lossy().into_owned()).collect();
    provenance.code_hash = Some(built.code());
    // A file that is in no repository has no commit, and that is no error.
    if let Ok(root) = git::root_of(&recipe.files[0]) {
        let sources = recipe.files.iter().filter(|file| crate::build::is_source(file));
        provenance.commit = git::commit(&root, "HEAD").ok();
        provenance.dirty = git::is_dirty(&root, &sources.cloned().collect::<Vec<_>>()).ok();
    }
    provenance
}

//! Uses the drivers and libraries that pip has installed beside the command or the Python package.

use std::{
    env,
    path::{Path, PathBuf},
    sync::OnceLock,
};

static LIBRARIES: OnceLock<PathBuf> = OnceLock::new();

/// Names the environment's folder `lib`.
pub fn use_wheels_in(folder: &Path) {
    let _ = LIBRARIES.set(folder.into());
}

/// A pattern for the folders of NVIDIA's wheels.
pub fn nvidia_folders() -> Option<PathBuf> {
    Some(LIBRARIES.get()?.join("python*/site-packages/nvidia/*/lib"))
}

/// Names the CPU driver to OpenCL's loader, since its wheel cannot register it.
pub fn offer_cpu_driver() {
    let driver = LIBRARIES.get().map(|folder| folder.join("libintelocl.so"));
    let is_chosen =
        env::vars_os().any(|(name, _)| name.as_encoded_bytes().starts_with(b"OCL_ICD_"));
    if let Some(driver) = driver.filter(|driver| !is_chosen && driver.exists()) {
        // SAFETY: The reasons are those of `Attached::offer_layer`.
        unsafe { env::set_var("OCL_ICD_FILENAMES", driver) };
    }
}

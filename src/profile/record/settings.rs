//! What a profiler prints and writes, and under which name.

use crate::{Error, Result, profile::Format};
use std::{
    env, fs,
    path::PathBuf,
    sync::atomic::{AtomicUsize, Ordering},
};

const OUTPUTS: &str = "SYCL_CLOCK_PROFILE";
const FOLDER: &str = "SYCL_CLOCK_PROFILE_DIR";
/// The most events in a trace that the environment asks for. They make a file of about 20 MB.
const TRACE_EVENTS: usize = 200_000;

/// What a [`Profiler`](crate::profile::Profiler) does when it finishes. By default it prints its
/// report and writes no file.
///
/// ```
/// # use sycl_clock::profile::{Format, Settings};
/// # let folder = tempfile::tempdir().unwrap();
/// # let folder = folder.path();
/// let profiler = Settings::new().save(Format::Json).trace(100_000).folder(folder).start()?;
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(super) quiet: bool,
    pub(super) formats: Vec<Format>,
    pub(super) trace_events: usize,
    folder: PathBuf,
}

impl Settings {
    /// Makes the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Turns off the printed report.
    pub fn quiet(self) -> Self {
        Self { quiet: true, ..self }
    }

    /// Also writes a file of this format.
    pub fn save(mut self, format: Format) -> Self {
        match format {
            Format::Trace if self.trace_events == 0 => self.trace_events = TRACE_EVENTS,
            Format::Trace => {}
            _ if self.formats.contains(&format) => {}
            _ => self.formats.push(format),
        }
        self
    }

    /// Also writes a Chrome/Perfetto trace of at most `most_events` events, or none for 0. A region
    /// is one event and a kernel two, each 40 bytes in memory and about 100 in the file.
    pub fn trace(self, most_events: usize) -> Self {
        Self { trace_events: most_events, ..self }
    }

    /// Sets the folder for the files, in place of the current one. It is created if need be.
    pub fn folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    /// Adds what the environment asks for, and makes sure that the folder can be written.
    pub(super) fn with_environment(self) -> Result<Self> {
        let outputs = env::var_os(OUTPUTS).unwrap_or_default();
        let mut settings = self.with_outputs(&outputs.to_string_lossy())?;
        if let Some(folder) = env::var_os(FOLDER).filter(|folder| !folder.is_empty()) {
            settings.folder = folder.into();
        }
        if !settings.formats.is_empty() || settings.trace_events > 0 {
            // The path is made absolute, since the program may change its current folder.
            let prepare = || {
                let folder = std::path::absolute(settings.folder.join("."))?;
                fs::create_dir_all(&folder)?;
                tempfile::tempfile_in(&folder).map(|_| folder)
            };
            settings.folder = prepare().map_err(|cause| Error::file(&settings.folder, cause))?;
        }
        Ok(settings)
    }

    fn with_outputs(self, list: &str) -> Result<Self> {
        let mut words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
        words.try_fold(self, |settings, word| match word.to_ascii_lowercase().as_str() {
            "json" => Ok(settings.save(Format::Json)),
            "kokkos-dat" => Ok(settings.save(Format::KokkosDat)),
            "kokkos-json" => Ok(settings.save(Format::KokkosJson)),
            "trace" => Ok(settings.save(Format::Trace)),
            "quiet" => Ok(settings.quiet()),
            _ => Err(Error::invalid(format!(
                "{OUTPUTS} holds {word:?}, \
                 which is not json, trace, kokkos-dat, kokkos-json or quiet"
            ))),
        })
    }

    pub(super) fn path(&self, name: &str, extension: &str) -> PathBuf {
        self.folder.join(format!("{name}.{extension}"))
    }

    /// Chooses a name for this profiler's files. A number follows for a process's later profilers,
    /// or if an old file has the name.
    pub(super) fn unused_name(&self) -> String {
        static NAMED: AtomicUsize = AtomicUsize::new(0);
        let process = process_name(std::process::id(), rank());
        loop {
            let name = match NAMED.fetch_add(1, Ordering::Relaxed) {
                0 => process.clone(),
                earlier => format!("{process}-{}", earlier + 1),
            };
            let mut extensions = Format::ALL.into_iter().map(Format::extension);
            if !extensions.any(|extension| self.path(&name, extension).exists()) {
                return name;
            }
        }
    }
}

/// The variables in which Open MPI, PMIx, MPICH, Intel MPI, PALS and Slurm give a process its rank,
/// in the order of their trust.
pub(super) const RANKS: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"];

pub(super) fn rank() -> Option<u32> {
    RANKS.into_iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

/// Names a process of this machine. The host and the process id tell processes apart, and the rank
/// does so for containers that share both.
pub(super) fn process_name(pid: u32, rank: Option<u32>) -> String {
    let host = sysinfo::System::host_name().unwrap_or("host".into());
    let host = host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    format!("{host}-{pid}{}", rank.map(|rank| format!("-rank{rank}")).unwrap_or_default())
}

//! Shares a tuning among the ranks of a job that `mpirun` or `srun` has started.
//!
//! Each rank saves the results of its share in a file of its own, and holds a lock while it works.
//! So they need a shared folder, and no MPI library. Rank 0 then races the best of all shares.

use crate::{args, build::cache::digest, output::say, status::is_interrupted};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rustix::fs::{FlockOperation, flock};
use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

/// The variables with a process's rank, the number of ranks and its rank on its own machine, under Open
/// MPI, under MPICH and Intel MPI, and under Slurm.
const LAUNCHERS: [[&str; 3]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
];
/// A rank that has not begun this long after rank 0 is taken to have died.
const LATEST_START: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);

pub struct Job {
    pub rank: usize,
    pub size: usize,
    local_rank: usize,
    /// The ranks' files are named after this one.
    base: PathBuf,
    began: Instant,
    lock: Option<File>,
}

/// Lists the ranks' files for the file `base` whose names end in `ending` after the rank.
pub fn files_of(base: &Path, ending: &str) -> Vec<PathBuf> {
    let start = format!("{}.rank", base.file_name().unwrap_or_default().display());
    let is_named = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let rank = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(ending));
        rank.is_some_and(|rank| rank.parse::<usize>().is_ok())
    };
    let entries = fs::read_dir(base.with_file_name(".")).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(is_named).collect()
}

/// Deletes the ranks' files, once `base` has all that they hold.
pub fn clear(base: &Path) {
    for file in ["", ".lock", ".before"].iter().flat_map(|ending| files_of(base, ending)) {
        let _ = fs::remove_file(file);
    }
}

impl Job {
    /// Joins the job that this process is a rank of, if that has several.
    pub fn join(args: &args::Tune) -> Result<Option<Self>> {
        let number = |name: &str| env::var(name).ok()?.parse::<usize>().ok();
        let found = LAUNCHERS.iter().find_map(|names| Some((number(names[0])?, number(names[1])?)));
        let Some((rank, size)) = found.filter(|&(rank, size)| size > 1 && rank < size) else {
            return Ok(None);
        };
        let local_rank = LAUNCHERS.iter().find_map(|names| number(names[2])).unwrap_or(rank);
        let words = env::args_os().skip(1).map(|word| word.into_encoded_bytes());
        let base = args.save.clone().unwrap_or_else(|| format!(".tune-{}", digest(words)).into());
        let mut job = Self { rank, size, local_rank, base, began: Instant::now(), lock: None };
        if !args.resume {
            let _ = fs::remove_file(job.file(rank, ""));
        }
        // The file gets its name only once it is locked, so that it never shows a rank as ended.
        let path = job.file(rank, ".lock");
        let lock = || {
            let draft = tempfile::NamedTempFile::new_in(path.with_file_name("."))?;
            flock(&draft, FlockOperation::LockExclusive)?;
            anyhow::Ok(draft.persist(&path)?)
        };
        let cure = "the ranks need a shared folder that takes locks, which --save can name";
        job.lock = Some(lock().with_context(|| format!("{cure}: {}", path.display()))?);
        Ok(Some(job))
    }

    pub fn base(&self) -> &Path {
        &self.base
    }

    pub fn file(&self, rank: usize, ending: &str) -> PathBuf {
        let mut name = self.base.clone().into_os_string();
        name.push(format!(".rank{rank}{ending}"));
        name.into()
    }

    /// Takes this rank's own device, among those that are like the one that would be chosen.
    pub fn choose_device(&self, choice: &mut args::DeviceChoice) {
        // Where there is no SYCL device, a program may still find one of another API.
        let all = choice.selector().rank().unwrap_or_default();
        let kind = |one: &sycl_clock::sycl::Candidate| {
            (one.score.is_some(), one.device.info().api, one.device.info().name.clone())
        };
        let alike = all.iter().filter(|one| kind(one) == kind(&all[0])).map(|one| one.index);
        let alike = alike.sorted().collect_vec();
        if alike.len() > 1 && all[0].score.is_some() {
            choice.device = Some(alike[self.local_rank % alike.len()].to_string());
        }
        if self.local_rank == alike.len().max(1) {
            say("a machine has more ranks than devices, so some disturb each other's times");
        }
    }

    /// Waits until every rank has ended its share, or has died.
    pub fn wait(&mut self) -> Result<()> {
        self.lock = None;
        for rank in 1..self.size {
            let has_ended = || match File::open(self.file(rank, ".lock")) {
                Ok(file) => flock(file, FlockOperation::NonBlockingLockShared).is_ok(),
                Err(_) => self.began.elapsed() > LATEST_START,
            };
            while !has_ended() {
                ensure!(!is_interrupted(), "interrupted");
                thread::sleep(POLL);
            }
        }
        Ok(())
    }
}

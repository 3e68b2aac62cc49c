//! Keeps a run's results on disk while they come, so that even a killed command loses no row.

use anyhow::Result;
use std::{
    fs,
    path::{Path, PathBuf},
    sync::mpsc::{self, Sender},
    thread::{self, JoinHandle},
    time::Instant,
};
use sycl_clock::{
    private::saving,
    results::{Provenance, Results},
};

/// Rows arrive at once, but the file is written again only after this many times as long as the last
/// writing took. So a long run spends a fixed small share of its time on it.
const REST_IN_WRITINGS: u32 = 20;

/// Collects the rows on a thread of its own, which goes on when a benchmark hangs.
pub struct Keeper {
    rows: Sender<Results>,
    thread: JoinHandle<Results>,
    path: Option<PathBuf>,
}

/// Where an older file of that name stays until the run is whole.
fn older(real: &Path) -> PathBuf {
    let mut name = real.as_os_str().to_owned();
    name.push(".before");
    name.into()
}

impl Keeper {
    pub fn start(path: Option<&Path>, provenance: Provenance) -> Self {
        // A pipe or a device is written only once, at the end.
        let real = path.and_then(|path| saving::replaceable(path).ok()?);
        let (rows, arrivals) = mpsc::channel::<Results>();
        let thread = thread::spawn(move || {
            let (mut all, mut next_writing, mut is_saved) = (Results::new(), Instant::now(), true);
            (all.provenance, all.partial) = (Some(provenance), true);
            let mut is_first = true;
            loop {
                let arrival = match is_saved {
                    true => arrivals.recv().map_err(Into::into),
                    false => arrivals
                        .recv_timeout(next_writing.saturating_duration_since(Instant::now())),
                };
                match arrival {
                    Ok(mut row) => {
                        all.results.append(&mut row.results);
                        all.unmeasured.append(&mut row.unmeasured);
                        is_saved = false;
                    }
                    Err(mpsc::RecvTimeoutError::Disconnected) if is_saved || !is_first => {
                        return all;
                    }
                    Err(_) => {
                        let began = Instant::now();
                        // A failure shows when the whole results are saved.
                        if let Some(real) = &real
                            && (!std::mem::take(&mut is_first) || set_aside(real))
                        {
                            let _ = all.save(real);
                        }
                        (is_saved, next_writing) =
                            (true, Instant::now() + REST_IN_WRITINGS * began.elapsed());
                    }
                }
            }
        });
        Self { rows, thread, path: path.map(Path::to_owned) }
    }

    /// Adds the rows that `fill` makes.
    pub fn add(&self, fill: impl FnOnce(&mut Results)) {
        let mut row = Results::new();
        fill(&mut row);
        self.rows.send(row).expect("the thread ends only when the keeper does");
    }

    /// Gives all rows, and a function that saves them for the last time.
    pub fn finish(self) -> (Results, impl FnOnce(&Results) -> Result<()>) {
        drop(self.rows);
        let save = move |results: &Results| {
            let has_rows = !(results.results.is_empty() && results.unmeasured.is_empty());
            let Some(path) = self.path.filter(|_| has_rows || !results.partial) else {
                return Ok(());
            };
            results.save(&path)?;
            if let Some(real) = saving::replaceable(&path)?.filter(|_| !results.partial) {
                // There is none if the file is new.
                let _ = fs::remove_file(older(&real));
            }
            Ok(())
        };
        (self.thread.join().expect("the thread does not panic"), save)
    }
}

/// Keeps a copy of a file that is about to be replaced, unless that is partial too. It tells whether
/// the file may now be replaced.
fn set_aside(real: &Path) -> bool {
    !real.exists()
        || Results::load(real).is_ok_and(|old| old.partial)
        || fs::copy(real, older(real)).is_ok()
}

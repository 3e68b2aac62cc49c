//! The command's side of a *worker*, the child process that runs one file's benchmarks. It starts
//! the worker, sends it requests, and survives its crashes.

pub use super::process::Halt;
use super::{
    library::{Declared, Kind},
    outputs::Wanted,
    process::Process,
    protocol::{Assignment, Reply, Request},
};
use crate::{
    args::{Axis, Benchmarks, Effort},
    status::is_interrupted,
};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use std::{collections::BTreeMap, path::PathBuf, time::Duration};
use sycl_clock::{Measurement, results::Id, tune::Output};
use tempfile::{NamedTempFile, TempPath};

/// The time that a worker gets to start, and that a benchmark gets on top of its sampling. It is
/// generous, since it has to cover the compilation of kernels and is only meant to catch a hang.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// The default time limit grows by this many times the user's budget, since a comparison can take
/// four times its planned turns.
const TIMEOUT_IN_BUDGETS: u32 = 4;

const TIMED_OUT: &str = "timed out after";

pub fn timed_out(limit: Duration) -> String {
    format!("{TIMED_OUT} {} (--timeout)", humantime::format_duration(limit))
}

/// Whether a reason is that of a time limit other than this one.
pub fn is_other_timeout(why: &str, limit: Duration) -> bool {
    why.starts_with(TIMED_OUT) && why != timed_out(limit)
}

/// A compiled file, and the process that runs it. After a failure, the next benchmark gets a new
/// process.
pub struct Worker {
    library: PathBuf,
    device: Option<String>,
    reads_counters: bool,
    timeout: Duration,
    process: Option<Process>,
    pub names: Vec<String>,
}

impl Worker {
    pub fn timeout(args: &Benchmarks) -> Duration {
        let sampling = args.effort.budget.unwrap_or_default().saturating_mul(TIMEOUT_IN_BUDGETS);
        args.timeout.unwrap_or(PATIENCE.saturating_add(sampling))
    }

    pub fn start(source: &str, library: PathBuf, args: &Benchmarks) -> Result<Self> {
        let mut worker = Self {
            library,
            device: args.choice.device.clone(),
            timeout: Self::timeout(args),
            reads_counters: args.effort.reads_counters,
            process: None,
            names: Vec::new(),
        };
        worker.process = Some(worker.spawn()?);
        ensure!(!worker.names.is_empty(), "{source} has no SYCL_CLOCK_BENCH(function);");
        if let Some(name) = worker.names.iter().duplicates().next() {
            bail!("{source} registers `{name}` twice");
        }
        Ok(worker)
    }

    fn spawn(&mut self) -> Result<Process> {
        let mut process =
            Process::spawn(&self.library, self.device.as_deref(), self.reads_counters)?;
        match process.reply(&mut PATIENCE.max(self.timeout)) {
            Ok(Some(Reply::Ready(names))) => self.names = names,
            Err(Halt::Failed(why)) => bail!("cannot start the benchmarks: {why}"),
            _ => bail!("cannot start the benchmarks: opening the device and the file does not end"),
        }
        Ok(process)
    }

    pub fn trial(&mut self, name: &str) -> Trial<'_> {
        Trial {
            left: self.timeout,
            worker: self,
            id: name.into(),
            read: Read::default(),
            wanted: None,
        }
    }
}

/// One run of one benchmark's function.
pub struct Trial<'a> {
    worker: &'a mut Worker,
    /// What remains of the benchmark's time limit.
    left: Duration,
    /// The benchmark's name, with the parameters that it has read so far.
    pub id: Id,
    pub read: Read,
    /// The outputs that it is to give, with their file.
    wanted: Option<(Wanted, TempPath)>,
}

/// The parameters that a benchmark has read so far.
#[derive(Default)]
pub struct Read {
    pub kinds: BTreeMap<String, Kind>,
    /// Those that took the first of several presets, in their order.
    pub axes: Vec<Axis>,
    /// The sets of parameters that it zips.
    pub zipped: Vec<Vec<String>>,
}

impl Read {
    /// What a program reads, which is all that it is given.
    pub fn of_all<'a>(names: impl Iterator<Item = &'a String>) -> Self {
        Self { kinds: names.map(|name| (name.clone(), Kind::Text)).collect(), ..Self::default() }
    }

    /// Adds the values that the axes took, so that another benchmark can run with the same.
    pub fn with_first_values(&self, assignment: &Assignment) -> Assignment {
        let first = self.axes.iter().map(|axis| (axis.name.clone(), axis.values[0].clone()));
        assignment.clone().into_iter().chain(first).collect()
    }

    /// Gives the axes and the zipped sets of both runs. Where both have an axis, `later`'s holds.
    pub fn with_axes_of(&self, later: &Self) -> Self {
        let axes = later.axes.iter().chain(&self.axes).unique_by(|axis| &axis.name).cloned();
        let zipped = later.zipped.iter().chain(&self.zipped).cloned().collect();
        Self { kinds: BTreeMap::new(), axes: axes.collect(), zipped }
    }
}

impl Trial<'_> {
    /// Makes a trial that runs while this one waits in its `exec`, and must end before it goes on.
    pub fn within(&mut self, name: &str) -> Trial<'_> {
        self.worker.trial(name)
    }

    /// Has the benchmark give its outputs for the random input of this seed, once it has finished.
    pub fn want_outputs(&mut self, seed: u64) -> Result<(), Halt> {
        let file = NamedTempFile::new()?.into_temp_path();
        self.wanted = Some((Wanted { seed, file: file.to_path_buf() }, file));
        Ok(())
    }

    pub fn outputs(&self) -> Result<Vec<Output>, Halt> {
        Ok(self.wanted.as_ref().map_or(Ok(Vec::new()), |wanted| wanted.0.read())?)
    }

    /// Runs the benchmark until it calls `exec`, where it waits to be measured.
    pub fn begin(&mut self, assignment: &Assignment) -> Result<(), Halt> {
        let index = self.worker.names.iter().position(|name| *name == self.id.name);
        let index = index.ok_or_else(|| Halt::Skipped("it is not in this file".into()))?;
        let wanted = self.wanted.as_ref().map(|wanted| wanted.0.clone());
        match self.ask(&Request::Begin(index, assignment.clone(), wanted))? {
            Reply::AtExec => Ok(()),
            Reply::Done(Declared { failed_check: Some(why), .. }) => Err(Halt::Failed(why)),
            Reply::Done(Declared { skipped: Some(why), .. }) => Err(Halt::Skipped(why)),
            _ => Err(Halt::Failed("it returns without calling exec".into())),
        }
    }

    pub fn measure(&mut self, effort: Effort) -> Result<Measurement, Halt> {
        self.measurement(&Request::Measure(effort))
    }

    /// Measures the trial that this one runs [`within`](Self::within).
    pub fn measure_outer(&mut self, effort: Effort) -> Result<Measurement, Halt> {
        self.measurement(&Request::MeasureOuter(effort))
    }

    fn measurement(&mut self, request: &Request) -> Result<Measurement, Halt> {
        match self.ask(request)? {
            Reply::Measured(measurement) => Ok(*measurement),
            _ => Err(Halt::Failed("it left exec early".into())),
        }
    }

    /// Runs the rest of the benchmark, and copies the work that it declared into `measurement`. If
    /// its check of the output failed, this returns the reason.
    pub fn finish(&mut self, measurement: &mut Measurement) -> Result<Option<String>, Halt> {
        match self.ask(&Request::Finish)? {
            Reply::Done(Declared { skipped: Some(why), failed_check: None, .. }) => {
                Err(Halt::Skipped(why))
            }
            Reply::Done(Declared { flops, bytes, elements, failed_check, .. }) => {
                measurement.declare(flops, bytes, elements)?;
                Ok(failed_check)
            }
            _ => Err(Halt::Failed("it did not leave exec".into())),
        }
    }

    /// Ends a benchmark that waits in its `exec`, without running the rest of it.
    pub fn abandon(&mut self) {
        if self.worker.process.is_some() {
            let _ = self.ask(&Request::Abandon);
        }
    }

    fn ask(&mut self, request: &Request) -> Result<Reply, Halt> {
        let mut process = match self.worker.process.take() {
            Some(process) => process,
            None => self.worker.spawn().map_err(|error| match is_interrupted() {
                true => Halt::Interrupted,
                false => Halt::Failed(error.to_string()),
            })?,
        };
        process.send(request);
        loop {
            match process.reply(&mut self.left)? {
                Some(Reply::Param(name, kind, value, values)) => {
                    self.id.params.insert(name.clone(), value);
                    if self.read.kinds.insert(name.clone(), kind).is_none() && values.len() > 1 {
                        self.read.axes.push(Axis { name, values });
                    }
                }
                Some(Reply::Zip(name, is_first)) => match self.read.zipped.last_mut() {
                    Some(set) if !is_first => set.push(name),
                    _ => self.read.zipped.push(vec![name]),
                },
                Some(reply) => {
                    self.worker.process = Some(process);
                    return Ok(reply);
                }
                None => return Err(Halt::Failed(timed_out(self.worker.timeout))),
            }
        }
    }
}

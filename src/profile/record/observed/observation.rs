//! The profiling of one program, with all its processes.

use super::{
    process::Observed,
    summing::{Fate, Summing},
    window::{Choice, Switch, Window},
};
use crate::{
    Error, Result,
    observer::{
        channel::{Channel, Inbox},
        clock::now_ns,
        device::Device,
        floor,
        install::Installed,
        metrics,
        source::Sources,
    },
    profile::{Process, Profile, record::settings::RANKS},
};
use itertools::Itertools;
use std::{env, iter, path::Path, process::Command, time::SystemTime};

/// What `sycl-clock profile` needs of the library. It is no part of the API.
pub struct Observation {
    installed: Installed,
    inbox: Inbox,
    trace_events: usize,
    choice: Choice,
    /// The window with which a new process begins.
    window: Window,
    running: Vec<(Channel, Observed)>,
    /// It holds the processes that have ended.
    taken: Taken,
}

/// All that has been taken in of a program up to some moment.
#[derive(Clone)]
pub struct Taken {
    command: Vec<String>,
    date: String,
    processes: Vec<(Observed, Fate)>,
    /// What the user should know that is of no one process.
    notes: Vec<String>,
    /// Floors are measured only once the program has ended, since they would disturb each other.
    installed: Option<Installed>,
    has_failed: bool,
}

impl Observation {
    /// Prepares a command to be profiled, with a timeline of so many events for each process. The
    /// delay counts from now.
    pub fn of(command: &mut Command, trace_events: usize, choice: Choice) -> Result<Self> {
        let installed = Installed::new()?;
        let inbox = Inbox::new().map_err(|cause| Error::file(&env::temp_dir(), cause))?;
        let notes = installed.observe(command, inbox.path()).into_iter().map_into().collect();
        command.env("SYCL_CLOCK_OBSERVER_VARIABLES", RANKS.join(" ") + " ");
        const PLANS: &str = "SYCL_CLOCK_OBSERVER_COUNTERS";
        command.env_remove(PLANS);
        if choice.counters.is_some() {
            command
                .env(PLANS, String::from_iter(metrics::plans().into_iter().map(|it| it.1 + "\n")));
            metrics::offer_metrics(command);
        }
        let words = iter::once(command.get_program()).chain(command.get_args());
        let taken = Taken {
            command: words.map(|word| word.to_string_lossy().into()).collect(),
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            processes: Vec::new(),
            notes,
            installed: None,
            has_failed: false,
        };
        let window = Window::new(&choice, now_ns());
        Ok(Self { installed, inbox, trace_events, choice, window, running: Vec::new(), taken })
    }

    /// The temporary folder in which the processes open their channels.
    pub fn folder(&self) -> &Path {
        self.inbox.path()
    }

    /// Takes in what the processes have written. Unless it is called every few milliseconds, they
    /// have to wait.
    pub fn read(&mut self) {
        for channel in self.inbox.take_new() {
            let observed = Observed::new(self.trace_events, &self.choice, self.window.clone());
            match channel {
                Ok(channel) => self.running.push((channel, observed)),
                Err(cause) => {
                    self.taken.notes.push(format!("a process's records cannot be read: {cause}"))
                }
            }
        }
        let ended = self.running.extract_if(.., |(channel, process)| {
            // This is asked first, so that nothing can be written after the last reading.
            let is_alive = channel.is_alive();
            process.read(channel);
            !is_alive
        });
        self.taken.processes.extend(ended.map(|(_, process)| (process, Fate::Ended)));
    }

    /// Pauses or resumes every process, and those that are yet to start.
    pub fn set_paused(&mut self, is_paused: bool) {
        let (now_ns, running) = (now_ns(), self.running.iter_mut().map(|(_, it)| &mut it.window));
        running.chain([&mut self.window]).for_each(|it| it.plan(now_ns, Switch::Paused(is_paused)));
    }

    /// Gives what there is while the program runs.
    pub fn so_far(&mut self) -> Taken {
        self.read();
        let mut taken = self.taken.clone();
        taken.processes.extend(self.running.iter().map(|(_, it)| (it.clone(), Fate::GoesOn)));
        taken
    }

    /// Gives what there is once the program has ended.
    pub fn finish(mut self, has_failed: bool) -> Taken {
        self.read();
        let running = self.running.into_iter().map(|(_, it)| (it, Fate::OutlivesProgram));
        self.taken.processes.extend(running);
        Taken { installed: Some(self.installed), has_failed, ..self.taken }
    }
}

impl Taken {
    /// Gives the profile with no floors taken off and no source lines, which is quick.
    pub fn preview(&self) -> Result<Profile> {
        Ok(Self { installed: None, ..self.clone() }.sum(&|_| false, &mut None)?.0)
    }

    /// Gives the profile, and the notes that are of no process in it. `is_net` chooses by their
    /// names the kernels that have the floor taken off.
    pub fn profile(self, is_net: &dyn Fn(&str) -> bool) -> Result<(Profile, Vec<String>)> {
        self.sum(is_net, &mut Some(Sources::default()))
    }

    fn sum(
        mut self,
        is_net: &dyn Fn(&str) -> bool,
        sources: &mut Option<Sources>,
    ) -> Result<(Profile, Vec<String>)> {
        let (mut observed, idle): (Vec<_>, Vec<_>) =
            self.processes.into_iter().partition(|(process, _)| process.has_rows());
        self.notes.extend(idle.iter().flat_map(|(it, fate)| it.notes_of_observer(*fate)).unique());
        observed.sort_by_key(|(process, _)| (process.rank, process.began_ns));
        let origin_ns = observed.iter().map(|(process, _)| process.began_ns).min().unwrap_or(0);

        let mut floors = Vec::<(Device, Option<f64>)>::new();
        let mut processes = Vec::<Process>::new();
        for (observed, fate) in observed {
            let mut troubles = Vec::new();
            let floor_of = &mut |device: &Device| {
                if let Some(known) = floors.iter().find(|known| known.0 == *device) {
                    return known.1;
                }
                let floor = floor::measure(self.installed.as_ref()?, device).map_err(|why| {
                    troubles.push(format!(
                        "no time on {} is net, since an empty kernel could not be timed: {why}",
                        device.model.trim()
                    ));
                });
                floors.push((device.clone(), floor.ok()));
                floor.ok()
            };
            let mut process =
                observed.finish(fate, &mut Summing { floor_of, is_net, sources, origin_ns });
            process.notes.append(&mut troubles);
            (process.command, process.date) = (self.command.clone(), Some(self.date.clone()));
            process.partial |= self.has_failed;
            // A process that calls `exec` keeps its id.
            let earlier = processes.iter().filter(|other| other.pid == process.pid).count();
            process.name.extend((earlier > 0).then(|| format!("-{}", earlier + 1)));
            processes.push(process);
        }
        Ok((processes.try_into()?, self.notes))
    }
}

//! The profiling of one program, with all its processes.

use super::process::Observed;
use crate::{
    Error, Result,
    observer::{
        channel::{Channel, Inbox},
        device::Device,
        floor,
        install::Installed,
    },
    profile::{Process, Profile, Row, record::settings::RANKS},
};
use itertools::Itertools;
use std::{env, path::Path, process::Command};

/// What `sycl-clock profile` needs of the library. It is no part of the API.
pub struct Observation {
    installed: Installed,
    inbox: Inbox,
    trace_events: usize,
    running: Vec<(Channel, Observed)>,
    ended: Vec<Observed>,
    /// What the user should know that is of no one process.
    notes: Vec<String>,
}

impl Observation {
    /// Prepares a command to be profiled, with a timeline of so many calls for each process.
    pub fn of(command: &mut Command, trace_events: usize) -> Result<Self> {
        let installed = Installed::new()?;
        let inbox = Inbox::new().map_err(|cause| Error::file(&env::temp_dir(), cause))?;
        let notes = installed.observe(command, inbox.path()).into_iter().map_into().collect();
        command.env("SYCL_CLOCK_OBSERVER_VARIABLES", RANKS.join(" ") + " ");
        Ok(Self { installed, inbox, trace_events, running: Vec::new(), ended: Vec::new(), notes })
    }

    /// The temporary folder in which the processes open their channels.
    pub fn folder(&self) -> &Path {
        self.inbox.path()
    }

    /// Takes in what the processes have written. Unless it is called every few milliseconds, they
    /// have to wait.
    pub fn read(&mut self) {
        for channel in self.inbox.take_new() {
            match channel {
                Ok(channel) => self.running.push((channel, Observed::new(self.trace_events))),
                Err(cause) => {
                    self.notes.push(format!("a process's records cannot be read: {cause}"))
                }
            }
        }
        let ended = self.running.extract_if(.., |(channel, process)| {
            // This is asked first, so that nothing can be written after the last reading.
            let is_alive = channel.is_alive();
            process.read(channel);
            !is_alive
        });
        self.ended.extend(ended.map(|(_, process)| process));
    }

    /// Gives the profile, once the program has ended, and the notes that are of no process in it.
    /// `is_net` chooses the kernels that have the floor taken off.
    pub fn finish(mut self, is_net: impl Fn(&Row) -> bool) -> Result<(Profile, Vec<String>)> {
        self.read();
        for (_, mut process) in self.running {
            process.outlive_program();
            self.ended.push(process);
        }
        let (mut observed, idle): (Vec<_>, Vec<_>) =
            self.ended.into_iter().partition(Observed::has_rows);
        self.notes.extend(idle.iter().flat_map(Observed::notes_of_observer).unique());
        observed.sort_by_key(|process| (process.rank, process.began_ns));
        let origin_ns = observed.iter().map(|process| process.began_ns).min().unwrap_or(0);

        let mut floors = Vec::<(Device, Option<f64>)>::new();
        let mut processes = Vec::<Process>::new();
        for observed in observed {
            let mut troubles = Vec::new();
            let floor_of = |device: &Device| {
                if let Some(known) = floors.iter().find(|known| known.0 == *device) {
                    return known.1;
                }
                let floor = floor::measure(&self.installed, device).map_err(|why| {
                    troubles.push(format!(
                        "no time on {} is net, since an empty kernel could not be timed: {why}",
                        device.model.trim()
                    ));
                });
                floors.push((device.clone(), floor.ok()));
                floor.ok()
            };
            let mut process = observed.finish(floor_of, &is_net, origin_ns);
            process.notes.append(&mut troubles);
            // A process that calls `exec` keeps its id.
            let earlier = processes.iter().filter(|other| other.pid == process.pid).count();
            process.name.extend((earlier > 0).then(|| format!("-{}", earlier + 1)));
            processes.push(process);
        }
        Ok((processes.try_into()?, self.notes))
    }
}

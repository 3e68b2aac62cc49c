//! Joins the records of this process into the logs that the engine reads.

use super::{
    attach::attached,
    hub::{Entry, HUB, Hub, Listener, MOST_ENTRIES, Source},
    metrics::{self, Values},
    record::{Action, Api, Outcome, Place, Ran, Submitted},
};
use crate::{
    Error, Fault, Result,
    backend::{
        records::{Call, Counted, Kind, Log, PATIENCE, Recorder, Run, Seen},
        stamps::Interval,
    },
    base::lock::lock,
};
use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

/// Between two looks at an unfinished command, the thread sleeps for this share of the time that it has waited.
const PAUSE_SHARE: f64 = 0.02;

pub fn recorder(api: Api) -> Box<dyn Recorder> {
    let (mut hub, thread) = (lock(&HUB), rustix::thread::gettid().as_raw_pid() as u32);
    let id = hub.listeners.last_key_value().map_or(0, |(id, _)| id + 1);
    hub.listeners.insert(id, Listener { thread, entries: None });
    Box::new(Own { api, id, thread, source: None, strangers: HashSet::new(), patience: PATIENCE })
}

struct Own {
    api: Api,
    id: usize,
    thread: u32,
    source: Option<Source>,
    /// The threads that have work of their own.
    strangers: HashSet<u32>,
    patience: Duration,
}

/// The records of one command, and its position.
struct Joined(Submitted, Vec<Ran>, usize);

impl Own {
    fn replace_entries(&self, entries: Option<Vec<Entry>>) {
        lock(&HUB).listeners.entry(self.id).and_modify(|own| own.entries = entries);
    }

    /// Gives the commands so far, and a log that lacks only those.
    fn join(&mut self, hub: &Hub, calls_from: usize) -> Result<(Vec<Joined>, Log)> {
        let entries = hub.listeners[&self.id].entries.as_deref().unwrap_or_default();
        if entries.len() == MOST_ENTRIES {
            return Err(Error::invalid("a call has over a million commands: time a part of it"));
        }
        let is_measuring = |thread| hub.listeners.values().any(|other| other.thread == thread);
        let (mut commands, mut indices, mut log) = (Vec::new(), HashMap::new(), Log::default());
        for (position, entry) in entries.iter().enumerate() {
            match *entry {
                Entry::Submitted(Submitted { thread, .. })
                    if thread != self.thread && is_measuring(thread) => {}
                Entry::Submitted(Submitted { thread, .. })
                    if thread != self.thread
                        && (position < calls_from || self.strangers.contains(&thread)) =>
                {
                    self.strangers.insert(thread);
                    log.is_partial = true;
                }
                Entry::Submitted(submitted) => {
                    indices.insert(submitted.id, commands.len());
                    commands.push(Joined(submitted, Vec::new(), position));
                }
                Entry::Ran(ran) => {
                    indices.get(&ran.id).into_iter().for_each(|&at| commands[at].1.push(ran))
                }
                Entry::Waited { thread } => {
                    log.waits.extend((thread == self.thread).then_some(position))
                }
            }
        }
        Ok((commands, log))
    }
}

impl Recorder for Own {
    /// A record costs a launch more on the others, and CUPTI slows a kernel of many blocks.
    fn is_free(&self) -> bool {
        self.api == Api::OpenCl
    }

    fn begin(&mut self) -> std::result::Result<(), String> {
        if self.source.is_none() {
            self.source = Some(Source::start(self.api)?);
        }
        self.replace_entries(Some(Vec::new()));
        Ok(())
    }

    fn position(&self) -> usize {
        lock(&HUB).listeners[&self.id].entries.as_ref().map_or(0, Vec::len)
    }

    fn end(&mut self, calls_from: usize) -> Result<Log> {
        let began = Instant::now();
        // CUPTI gives a graph's records one by one, and none for a copy that has nothing to do.
        let is_cuda = self.api == Api::Cuda;
        let is_open = |Joined(submitted, ran, _): &Joined| {
            ran.is_empty() || (is_cuda && submitted.work.action == Action::Graph)
        };
        let (mut commands, mut log) = loop {
            let any_left = self.source.as_ref().is_some_and(Source::read);
            let (commands, log) = self.join(&lock(&HUB), calls_from)?;
            if !any_left || !commands.iter().any(is_open) {
                break (commands, log);
            } else if began.elapsed() >= self.patience {
                self.patience = Duration::ZERO;
                break (commands, Log { is_partial: true, ..log });
            }
            thread::sleep(began.elapsed().mul_f64(PAUSE_SHARE));
        };
        self.replace_entries(None);
        // A launch with no work-item is no command.
        commands.retain(|Joined(Submitted { work, .. }, ran, _)| match ran.first() {
            _ if work.global[..work.dimensions.into()].contains(&0) => false,
            Some(ran) => ran.outcome != Outcome::Withdrawn,
            None => work.is_launch() || log.is_partial,
        });
        let (hub, mut origins) = (lock(&HUB), HashMap::new());
        let seen = commands.iter().map(|command| seen(&hub, command, self.thread, &mut origins));
        log.commands = seen.collect::<Result<_>>()?;
        Ok(log)
    }

    fn count(&mut self, call: &mut Call) -> Result<std::result::Result<Counted, String>> {
        // The hardware has one set of counters.
        static COUNTING: Mutex<()> = Mutex::new(());
        struct Ending;
        impl Drop for Ending {
            fn drop(&mut self) {
                let _ = attached().map(|observer| observer.count(""));
            }
        }
        if self.api == Api::OpenCl {
            return Ok(Err(metrics::NOT_ON_OPENCL.into()));
        }
        let (_alone, mut values) = (lock(&COUNTING), HashMap::<_, Values>::new());
        let (observer, _source) = match attached().and_then(|it| Ok((it, Source::start(self.api)?)))
        {
            Ok(started) => started,
            Err(why) => return Ok(Err(why)),
        };
        lock(&HUB).latest_note =
            "no counters are read, since the call launches no kernel of its own".into();
        for (_, plan) in metrics::plans().into_iter().filter(|plan| plan.0 == self.api) {
            let ending = Ending;
            call(&mut || observer.count(&plan))?;
            drop(ending);
            let mut hub = lock(&HUB);
            for (id, text) in std::mem::take(&mut hub.counted) {
                hub.kernel(id)
                    .inspect(|kernel| values.entry(kernel.name.clone()).or_default().add(&text));
            }
        }
        let counters = |(name, values)| Some((name, metrics::counters(self.api, &values)?));
        let counted = Counted::from_iter(values.into_iter().filter_map(counters));
        Ok(if counted.is_empty() { Err(lock(&HUB).latest_note.clone()) } else { Ok(counted) })
    }

    fn rest(&mut self) {
        self.source = None;
    }
}

impl Drop for Own {
    fn drop(&mut self) {
        lock(&HUB).listeners.remove(&self.id);
    }
}

/// For each device, one reading of its clock and where that lies on the log's axis.
type Origins = HashMap<u32, (u64, i64)>;

fn seen(hub: &Hub, command: &Joined, thread: u32, origins: &mut Origins) -> Result<Seen> {
    let Joined(submitted, records, position) = command;
    let mut runs = Vec::new();
    for ran in records.iter().filter(|ran| ran.outcome == Outcome::Timed) {
        let Some(device) = hub.devices.get(&ran.device) else { continue };
        let ns = match device.stamps(ran).checked(submitted.at_ns, ran.seen_ns) {
            // An empty kernel can end within a tick.
            Err(Fault::Unresolved) => 0,
            checked => checked.map_err(Error::Timestamps)?.0,
        };
        let own_ns = ran.anchor_ns + device.ns_between(ran.anchor_ticks, ran.start_ticks);
        let (ticks, at_ns) = *origins.entry(ran.device).or_insert((ran.start_ticks, own_ns));
        let start_ns = at_ns + device.ns_between(ticks, ran.start_ticks);
        let work = if ran.work.action == Action::Same { submitted.work } else { ran.work };
        let kernels = match work.action {
            Action::Graph => work.global[0] as u32,
            _ => work.is_launch().into(),
        };
        runs.push(Run { time: Interval { start_ns, end_ns: start_ns + ns }, kernels });
    }
    // CUPTI describes a command fully only once it has run.
    let work = match &records[..] {
        [ran] if ran.work.action != Action::Same && submitted.work.action != Action::Graph => {
            ran.work
        }
        _ => submitted.work,
    };
    let kernel = hub.kernel(work.kernel);
    let kind = match work.action {
        Action::Graph => Kind::Graph,
        _ if work.is_launch() => kernel.map_or(Kind::Kernel, |kernel| kernel.kind),
        Action::Map => Kind::Download,
        _ if work.to == Place::Host => Kind::Download,
        _ => Kind::Transfer,
    };
    let bare = || format!("[{:?}]", work.action).to_lowercase().into();
    Ok(Seen {
        kind,
        name: kernel.map_or_else(bare, |kernel| kernel.name.clone()),
        spill_bytes: kernel.and_then(|kernel| kernel.spill_bytes).unwrap_or(0),
        private_bytes: kernel.and_then(|kernel| kernel.private_bytes).unwrap_or(0),
        resources: kernel
            .zip(records.first().and_then(|ran| hub.devices.get(&ran.device)))
            .map(|(kernel, device)| device.with_occupancy(kernel.resources, &work))
            .unwrap_or_default(),
        bytes: work.bytes,
        position: *position,
        is_of_other_thread: submitted.thread != thread,
        queue: records.first().filter(|ran| ran.device != 0).map(|ran| (ran.device, ran.queue)),
        runs,
    })
}

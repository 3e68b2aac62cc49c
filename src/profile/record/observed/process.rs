//! Turns the records of one process into its profile.

use super::{kokkos, tally::Tally};
use crate::{
    observer::{
        channel::Channel,
        clock::Anchor,
        commands::{Command, Commands},
        device::Device,
        names::Kernel,
        record::{Cost, Outcome, Push, Ran, Record},
    },
    profile::{
        HostCosts, Kind, Process, Row,
        model::times::seconds,
        record::{
            ledger::{Ledger, MOST_PATHS, Thread},
            placement::Placed,
            settings::{RANKS, process_name},
            trace::Trace,
        },
    },
};
use itertools::Itertools;
use rustix::time::{ClockId, clock_gettime};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

#[derive(Default)]
pub struct Observed {
    pub rank: Option<u32>,
    /// The ledger's times count from here.
    pub began_ns: i64,
    /// When the process began to exit, if it did so in order.
    exited_ns: Option<i64>,
    /// When its channel was last read.
    read_ns: i64,
    outlives_program: bool,
    lost: u64,
    pid: u32,
    program: String,
    notes: BTreeSet<String>,
    costs: HostCosts,
    ledger: Ledger,
    devices: BTreeMap<u32, (Device, Anchor)>,
    kernels: HashMap<u32, Kernel>,
    /// Each command notes the node of the region that it was submitted in.
    commands: Commands<usize>,
    /// By node and device.
    tallies: BTreeMap<(usize, u32), Tally>,
    /// The numbers of the queues in the trace.
    lanes: HashMap<(u32, u64), usize>,
    /// For each thread, what it has open: the ledger's serial, and whether it is a dispatch.
    open: HashMap<u32, Vec<(Option<u64>, bool)>>,
    /// The nodes of Kokkos's dispatches, and whether each has held a region.
    dispatches: BTreeMap<usize, bool>,
    /// The names behind the labels of dispatches, where those are mangled.
    labels: HashMap<String, Option<String>>,
}

fn thread(id: u32) -> Thread {
    Thread { number: id as usize, title: |number| format!("thread {number}") }
}

impl Observed {
    pub fn new(trace_events: usize) -> Self {
        let mut observed = Self::default();
        observed.ledger.trace = Trace::new(trace_events);
        observed
    }

    pub fn read(&mut self, channel: &mut Channel) {
        if !channel.drain(|record| self.take(record)) {
            self.ledger.remark("records were damaged, so calls are missing");
        }
        self.lost = channel.lost();
        self.read_ns = Duration::try_from(clock_gettime(ClockId::Monotonic))
            .unwrap_or_default()
            .as_nanos() as i64;
    }

    pub fn outlive_program(&mut self) {
        self.outlives_program = self.exited_ns.is_none();
    }

    pub fn take(&mut self, record: Record) {
        let text = String::from_utf8_lossy;
        match record {
            Record::Started(started, program) => {
                (self.began_ns, self.pid) = (started.at_ns, started.pid);
                self.program = text(program).into();
            }
            // The variables come in the order of their trust.
            Record::Variable(variable) => {
                let variable = text(variable);
                let rank = variable.split_once('=').filter(|(name, _)| RANKS.contains(name));
                self.rank = self.rank.or_else(|| rank?.1.parse().ok());
            }
            Record::Device(device, facts) => {
                self.devices.insert(device.id, (Device::new(device, facts), Anchor::default()));
            }
            Record::Kernel(kernel, symbol) => {
                self.kernels.insert(kernel.id, Kernel::new(kernel, &text(symbol)));
            }
            Record::Submitted(submitted) => {
                let region = self.ledger.innermost(thread(submitted.thread));
                if let Some(oldest) = self.commands.submitted(&submitted, region) {
                    self.count(&oldest, Err("over a million later commands were unfinished too"));
                }
            }
            Record::Ran(ran) => {
                if let Some(command) = self.commands.ran(&ran) {
                    self.count(&command, ran.outcome.why_untimed().map_or(Ok(&ran), Err));
                }
            }
            Record::Push(push, name) => self.push(push, &text(name)),
            Record::Pop(pop) => match self.open.get_mut(&pop.thread).and_then(Vec::pop) {
                Some((Some(serial), _)) => {
                    self.ledger.close(thread(pop.thread), serial, pop.at_ns - self.began_ns);
                }
                Some((None, _)) => {}
                None => self.ledger.remark("a region was closed on a thread that had none open"),
            },
            Record::Spent(spent) => {
                *match spent.cost {
                    Cost::Jit => &mut self.costs.jit_seconds,
                    Cost::Allocation => &mut self.costs.allocation_seconds,
                    _ => &mut self.costs.waiting_seconds,
                } += seconds(spent.ns);
            }
            Record::Note(note) => drop(self.notes.insert(text(note).into())),
            Record::Exited(exited) => self.exited_ns = Some(exited.at_ns),
        }
    }

    fn push(&mut self, push: Push, label: &str) {
        let (on, kind) = (thread(push.thread), kokkos::kind_of(push.scope));
        let mut name = label;
        if !matches!(kind, Kind::Region | Kind::Copy) {
            if !self.labels.contains_key(label) && self.labels.len() < MOST_PATHS {
                self.labels.insert(label.into(), kokkos::demangle_label(label));
            }
            name = self.labels.get(label).and_then(Option::as_deref).unwrap_or(label);
        }
        self.dispatches
            .entry(self.ledger.innermost(on))
            .and_modify(|has_region| *has_region = true);
        let serial = self.ledger.open(on, name, kind, push.at_ns - self.began_ns);
        if serial.is_some() && kind != Kind::Region {
            self.dispatches.entry(self.ledger.innermost(on)).or_default();
        }
        self.open.entry(push.thread).or_default().push((serial, kind != Kind::Region));
    }

    /// Checks a command's time, and places it.
    fn place(&mut self, command: &Command<usize>, ran: &Ran) -> Result<Placed, String> {
        let (device, anchor) =
            self.devices.get_mut(&ran.device).ok_or("its device is not known")?;
        let (stamps, submitted_ns) = (device.stamps(ran), command.submitted_ns.max(self.began_ns));
        let (ns, _) = stamps.checked(submitted_ns, ran.seen_ns).map_err(|it| it.to_string())?;
        if stamps.counter.period_ns.is_some_and(|period| ran.seen_ns - submitted_ns > ns + period) {
            self.ledger
                .remark("a call may have outlasted the device's counter, and read too short");
        }
        Ok(Placed::at(anchor.start_ns(device, ran, submitted_ns, ns) - self.began_ns, ns))
    }

    /// Counts a command, with the record of its time or the reason why it has none.
    fn count(&mut self, command: &Command<usize>, ran: Result<&Ran, &str>) {
        let Command { noted: parent, work, .. } = command;
        if self.kernels.get(&work.kernel).is_some_and(|kernel| kernel.kind.is_instrument()) {
            return;
        }
        let placed = ran.map_err(String::from).and_then(|ran| self.place(command, ran));
        let placed =
            placed.map_err(|why| self.ledger.remark(&format!("a call went untimed: {why}")));
        let (kernel, kind) = (
            self.kernels.get(&work.kernel),
            if work.is_launch() { Kind::ParFor } else { Kind::Copy },
        );
        let name = match kernel {
            Some(kernel) => &*kernel.name,
            None => &work.description(),
        };
        let (node, Ran { device, queue, .. }) =
            (self.ledger.node(*parent, name, kind), ran.copied().unwrap_or_default());
        let tally =
            self.tallies.entry((node, device)).or_insert_with(|| Tally::new(*parent, name, kind));
        tally.add(work, kernel, placed.ok().map(|placed| placed.ns));
        if let Ok(placed) = placed {
            // Queues are numbered only while the trace has room, so that their number is bounded.
            let (known, trace) = (self.lanes.len(), &self.ledger.trace);
            let has_room = trace.spans.len() < trace.most;
            let lane =
                if has_room { *self.lanes.entry((device, queue)).or_insert(known) } else { 0 };
            // A command of a dispatch goes by that one's label.
            let shown = if self.dispatches.contains_key(parent) { *parent } else { node };
            tally.spans.extend(self.ledger.place(shown, placed, lane, || format!("queue {lane}")));
            self.ledger.busy.make_room();
        }
    }

    pub fn has_rows(&self) -> bool {
        self.ledger.tree.nodes.len() > 1 || self.commands.any_unanswered()
    }

    /// What the observer had to say in a process that submitted nothing.
    pub fn notes_of_observer(&self) -> Vec<String> {
        let notes =
            self.notes.iter().cloned().chain(self.ending().filter(|_| self.outlives_program));
        notes.map(|note| format!("{}: {note}", self.program)).collect()
    }

    fn ending(&self) -> Option<String> {
        self.exited_ns.is_none().then(|| match self.outlives_program {
            true => "the process still ran when the program ended, so its later calls are missing"
                .into(),
            false => "the process did not exit in order, but its calls are all counted".into(),
        })
    }

    /// Gives the profile. Its timeline counts from `origin_ns`.
    pub fn finish(
        mut self,
        mut floor_of: impl FnMut(&Device) -> Option<f64>,
        is_net: &impl Fn(&Row) -> bool,
        origin_ns: i64,
    ) -> Process {
        for command in self.commands.take_unanswered() {
            self.count(&command, Err(Outcome::Unfinished.why_untimed().unwrap_or_default()));
        }
        let now = self.exited_ns.unwrap_or(self.read_ns) - self.began_ns;
        for (id, open) in &self.open {
            let dispatches = open.iter().filter(|open| open.1).filter_map(|open| open.0);
            dispatches.for_each(|serial| self.ledger.close(thread(*id), serial, now));
        }
        let used = self.tallies.keys().filter_map(|(_, id)| Some((*id, &self.devices.get(id)?.0)));
        let used: BTreeMap<_, _> = used.collect();
        self.ledger.hardware = used.values().map(|device| device.hardware()).dedup().collect();
        let floors = used.into_iter().filter_map(|(id, device)| Some((id, floor_of(device)?)));
        let floors: BTreeMap<_, _> = floors.collect();
        let net_share = self.take_off(&floors, is_net);
        self.merge_tallies();

        let mut process = self.ledger.process(now);
        process.in_kernels_seconds *= net_share;
        process.timeline.spans.iter_mut().for_each(|span| {
            span.start_ns += (self.began_ns - origin_ns) as u64;
        });
        let lost = format!("{} records are lost, since the command was held up", self.lost);
        let notes = self.ending().into_iter().chain((self.lost > 0).then_some(lost));
        Process {
            name: process_name(self.pid, self.rank),
            rank: self.rank,
            pid: Some(self.pid),
            host_costs: Some(self.costs),
            bias_seconds: floors.into_values().reduce(f64::max).map(|ns| ns / 1e9),
            notes: notes.chain(self.notes).chain(process.notes).collect(),
            ..process
        }
    }

    /// Makes the kernels' times net, and gives the share of all commands' time that is left.
    fn take_off(&mut self, floors: &BTreeMap<u32, f64>, is_net: &impl Fn(&Row) -> bool) -> f64 {
        let total = |tallies: &BTreeMap<_, Tally>| {
            tallies.values().map(|tally| tally.row.times.total_seconds).sum::<f64>()
        };
        let before = total(&self.tallies);
        for ((_, device), tally) in &mut self.tallies {
            let label = self
                .dispatches
                .get(&tally.parent)
                .map(|_| Row::new(self.ledger.tree.nodes[tally.parent].name.clone(), Kind::ParFor));
            let is_chosen = is_net(&tally.row) || label.is_some_and(|label| is_net(&label));
            if tally.row.kind == Kind::Copy || !is_chosen {
                continue;
            }
            let has_no_time = tally.row.times.timed() == 0.0;
            let Some(floor_ns) = floors.get(device).copied().or(has_no_time.then_some(0.0)) else {
                continue;
            };
            if !tally.take_off(floor_ns / 1e9) {
                self.notes
                    .insert("a kernel whose time is 0 took no longer than an empty one".into());
            }
            for &span in &tally.spans {
                let span = &mut self.ledger.trace.spans[span];
                span.end = span.start.max(span.end - floor_ns as i64);
            }
        }
        if before > 0.0 { total(&self.tallies) / before } else { 1.0 }
    }

    /// Moves the tallies into the ledger's tree. A dispatch that ran on the host, or that holds
    /// regions, stays a region.
    fn merge_tallies(&mut self) {
        let mut by_parent = self.tallies.iter().into_group_map_by(|(_, tally)| tally.parent);
        let (tree, demangled) =
            (&mut self.ledger.tree, BTreeSet::from_iter(self.labels.values().flatten()));
        for (&node, &has_region) in &self.dispatches {
            let inside = by_parent.get(&node).into_iter().flatten().map(|(_, tally)| &tally.row);
            let folded = kokkos::fold(tree.nodes[node].times.calls, &inside.collect_vec());
            if let Some(mut row) = folded.filter(|_| !has_region) {
                by_parent.remove(&node);
                row.details.demangled = demangled.contains(&tree.nodes[node].name);
                tree.nodes[node].times = Default::default();
                tree.merge(node, &row);
            } else {
                tree.nodes[node].kind = Kind::Region;
            }
        }
        for (&(node, _), tally) in by_parent.into_values().flatten() {
            tree.merge(node, &tally.row);
        }
    }
}

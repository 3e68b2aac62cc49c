//! Takes in the records of one process.

use super::{
    counting::Counting,
    regions::{Regions, thread},
    sweep::{State, Sweep},
    tally::Tally,
    window::{Choice, Switch, Window},
};
use crate::{
    observer::{
        channel::Channel,
        clock::{Anchor, now_ns},
        commands::{Command, Commands},
        device::Device,
        names::Kernel,
        record::{Answer, Cost, Question, Ran, Record, Spent, Submitted, Work},
        source::Stack,
    },
    profile::{
        HostCosts, Idle, Kind,
        model::{times::seconds, tree::ROOT},
        record::{ledger::Ledger, placement::Placed, settings::RANKS, trace::Trace},
    },
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

/// What is noted of a command as it is submitted.
#[derive(Clone, Copy, Default)]
pub struct Noted {
    /// The node of the region that it was submitted in.
    parent: usize,
    is_left_out: bool,
    /// If its counters are read, which changes its time, this is its id.
    counted: Option<u64>,
    /// Where its submission is in the trace.
    span: Option<usize>,
}

/// One thread of the process.
#[derive(Clone, Default)]
struct Caller {
    /// What it last submitted.
    latest: (Noted, Work),
    /// Whether it has submitted anything since its last wait.
    is_ahead: bool,
    /// When its last call of the driver returned.
    returned: i64,
}

/// Its times count from `began_ns`, but for those whose name ends in `_ns`.
#[derive(Clone)]
pub struct Observed {
    pub rank: Option<u32>,
    pub began_ns: i64,
    /// When the process began to exit, if it did so in order.
    pub(super) exited_ns: Option<i64>,
    /// When its channel was last read.
    pub(super) read_ns: i64,
    pub(super) lost: u64,
    pub(super) pid: u32,
    pub(super) program: String,
    pub(super) notes: BTreeSet<String>,
    pub(super) costs: HostCosts,
    /// It has only the counts, until the end.
    pub(super) idle: Idle,
    pub(super) sweep: Sweep,
    pub(super) ledger: Ledger,
    pub(super) regions: Regions,
    pub(super) window: Window,
    pub(super) devices: BTreeMap<u32, (Device, Anchor)>,
    kernels: HashMap<u32, Kernel>,
    /// By the kernel's name.
    pub(super) stacks: HashMap<Arc<str>, Vec<Stack>>,
    pub(super) commands: Commands<Noted>,
    /// By node and device.
    pub(super) tallies: BTreeMap<(usize, u32), Tally>,
    /// The numbers of the queues in the trace.
    lanes: HashMap<(u32, u64), usize>,
    callers: HashMap<u32, Caller>,
    has_launched: bool,
    pub(super) counting: Counting,
    /// The answer that the process waits for, after the serial number of its question.
    answer: Option<(u64, Answer)>,
    /// The launches whose counters were read, and that are in their rows.
    pub(super) counted: BTreeSet<u64>,
    /// The least time that the host has needed for a launch.
    pub(super) launch: Option<i64>,
    skip_first: u64,
    /// The calls of each kernel that have been submitted so far, and those that have been skipped.
    skipped: HashMap<Arc<str>, [u64; 2]>,
    /// The skipped calls, by the node of the region that they were in.
    pub(super) skipped_in: BTreeMap<usize, u64>,
    /// The commands that do not count.
    pub(super) left_out: u64,
}

impl Observed {
    pub fn new(trace_events: usize, choice: &Choice, window: Window) -> Self {
        let (mut ledger, mut regions) = (Ledger::default(), Regions::default());
        ledger.trace = Trace::new(trace_events);
        regions.chosen = choice.regions.iter().map(|name| (name.clone(), false)).collect();
        let (rank, began_ns, exited_ns, read_ns, lost, pid, program, notes) = Default::default();
        let (costs, idle, sweep, devices, kernels, stacks, commands, tallies) = Default::default();
        let (lanes, callers, has_launched, skipped, skipped_in, left_out) = Default::default();
        let (mut counting, answer, counted, launch): (Counting, _, _, _) = Default::default();
        counting.chooser = choice.counters.clone();
        #[rustfmt::skip]
        let mut observed = Self {
            rank, began_ns, exited_ns, read_ns, lost, pid, program, notes, costs, idle, sweep,
            ledger, regions, window, devices, kernels, stacks, commands, tallies, lanes, callers,
            has_launched, skip_first: choice.skip_first, skipped, skipped_in, left_out, counting,
            answer, counted, launch,
        };
        observed.follow_window(0);
        observed
    }

    pub fn read(&mut self, channel: &mut Channel) {
        if !channel.drain(|record| self.take(record)) {
            self.ledger.remark("records were damaged, so calls are missing");
        }
        self.answer.take().into_iter().for_each(|(serial, answer)| channel.answer(serial, answer));
        (self.lost, self.read_ns) = (channel.lost(), now_ns());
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
            Record::Stack(stack, calls) => {
                if let Some(kernel) = self.kernels.get(&stack.kernel) {
                    self.stacks.entry(kernel.name.clone()).or_default().push(Stack::new(calls));
                }
            }
            Record::Submitted(submitted) => self.submitted(&submitted),
            Record::Ran(ran) => {
                if let Some(command) = self.commands.ran(&ran) {
                    let why = ran.outcome.why_untimed().filter(|_| command.noted.counted.is_none());
                    self.count(&command, why.map_or(Ok(&ran), Err));
                }
            }
            Record::Push(push, name) => {
                let at = self.advance(push.at_ns);
                if self.regions.push(&mut self.ledger, push, &text(name), at) {
                    self.switch(Switch::InRegion(true), at);
                }
            }
            Record::Pop(pop) => {
                let at = self.advance(pop.at_ns);
                if self.regions.pop(&mut self.ledger, pop, at) {
                    self.switch(Switch::InRegion(false), at);
                }
            }
            Record::Pause(pause) => {
                let at = self.advance(pause.at_ns);
                self.switch(Switch::Paused(pause.is_paused != 0), at);
            }
            Record::Question(question) => self.question(&question),
            Record::Counted(counted, metrics) => {
                self.kernels
                    .get(&counted.kernel)
                    .inspect(|it| self.counting.add(it, &text(metrics)));
                let [start, end] =
                    [counted.began_ns, counted.ended_ns].map(|ns| ns - self.began_ns);
                self.sweep.add(State::RunningLeftOut, start, end);
            }
            Record::Spent(spent) => self.spent(&spent),
            Record::Note(note) => drop(self.notes.insert(text(note).into())),
            Record::Exited(exited) => self.exited_ns = Some(exited.at_ns),
        }
        if self.sweep.is_due() {
            self.sweep.make_room(self.commands.unanswered_ns().map(|ns| ns - self.began_ns));
        }
    }

    /// Makes the switches that are due by a time, and gives that time in the ledger's terms.
    pub(super) fn advance(&mut self, now_ns: i64) -> i64 {
        while let Some((at_ns, switch)) = self.window.take_due(now_ns) {
            self.switch(switch, (at_ns - self.began_ns).max(0));
        }
        (now_ns - self.began_ns).max(0)
    }

    fn switch(&mut self, switch: Switch, at: i64) {
        self.window.apply(switch);
        self.follow_window(at);
    }

    fn follow_window(&mut self, at: i64) {
        let is_paused = !self.window.is_open();
        if is_paused != self.ledger.pauses.is_paused() {
            self.sweep.set_paused(is_paused, self.ledger.pauses.toggle(at));
        }
    }

    fn question(&mut self, question: &Question) {
        let asked = self.advance(question.at_ns);
        self.sweep.add(State::RunningLeftOut, asked, now_ns() - self.began_ns);
        let is_due = self.window.is_open() && self.regions.admits(question.thread);
        let answer = self.kernels.get(&question.work.kernel).map_or(Answer::Never, |kernel| {
            let launches = self.skipped.get(&kernel.name).map_or(0, |launches| launches[0]);
            self.counting.answer(question, kernel, is_due && launches >= self.skip_first)
        });
        self.answer = Some((question.serial, answer));
    }

    fn submitted(&mut self, submitted: &Submitted) {
        self.advance(submitted.at_ns);
        if let Some(kernel) =
            self.kernels.get(&submitted.work.kernel).filter(|_| self.skip_first > 0)
        {
            self.skipped.entry(kernel.name.clone()).or_default()[0] += 1;
        }
        let caller = self.callers.entry(submitted.thread).or_default();
        let noted = Noted {
            counted: (submitted.is_counted != 0).then_some(submitted.id),
            parent: self.ledger.innermost(thread(submitted.thread)),
            is_left_out: !self.window.is_open() || !self.regions.admits(submitted.thread),
            span: None,
        };
        (caller.latest, caller.is_ahead) = ((noted, submitted.work), true);
        self.has_launched |= submitted.work.is_launch();
        if let Some(oldest) = self.commands.submitted(submitted, noted) {
            self.count(&oldest, Err("over a million later commands were unfinished too"));
        }
    }

    fn spent(&mut self, spent: &Spent) {
        let end = self.advance(spent.ended_ns);
        let caller = self.callers.entry(spent.thread).or_default();
        // The commands of a list are submitted in one call, and each tells the whole of it.
        let start = (spent.began_ns - self.began_ns).max(caller.returned).min(end);
        caller.returned = end;
        let (noted, work) = caller.latest;
        let counted = self.ledger.pauses.counted_lately(start, end);
        let (state, name, total) = match spent.cost {
            Cost::Jit => (State::Jit, "[JIT compilation]", &mut self.costs.jit_seconds),
            Cost::Allocation => {
                self.idle.allocations += u64::from(self.has_launched && counted > 0);
                (State::Allocating, "[allocation]", &mut self.costs.allocation_seconds)
            }
            Cost::Waiting => {
                self.idle.waits += u64::from(std::mem::take(&mut caller.is_ahead) && counted > 0);
                (State::Waiting, "[wait]", &mut self.costs.waiting_seconds)
            }
            _ => return self.submitting(spent, noted, &work, [start, end]),
        };
        *total += seconds(counted);
        self.sweep.add(state, start, end);
        if counted > 0 && self.ledger.trace.is_on() {
            let node = self.ledger.node(ROOT, name, Kind::Region);
            self.ledger.trace_on_host(thread(spent.thread), node, start, end);
        }
    }

    fn submitting(&mut self, spent: &Spent, noted: Noted, work: &Work, [start, end]: [i64; 2]) {
        let state = if work.is_launch() { State::Launching } else { State::Copying };
        self.sweep.add(state, start, end);
        if work.is_launch() && noted.counted.is_none() && end > start {
            self.launch = Some(self.launch.unwrap_or(i64::MAX).min(end - start));
        }
        if noted.is_left_out || !self.ledger.trace.is_on() || self.is_instrument(work) {
            return;
        }
        let node = self.node_of(noted.parent, work);
        let shown = self.regions.shown(noted.parent, node);
        let span = self.ledger.trace_on_host(thread(spent.thread), shown, start, end);
        self.commands.noted(spent.command).into_iter().for_each(|noted| noted.span = span);
    }

    fn is_instrument(&self, work: &Work) -> bool {
        self.kernels.get(&work.kernel).is_some_and(|kernel| kernel.kind.is_instrument())
    }

    fn node_of(&mut self, parent: usize, work: &Work) -> usize {
        let kind = if work.is_launch() { Kind::ParFor } else { Kind::Copy };
        match self.kernels.get(&work.kernel) {
            Some(kernel) => self.ledger.node(parent, &kernel.name, kind),
            None => self.ledger.node(parent, &work.description(), kind),
        }
    }

    /// Checks a command's time, and places it.
    fn place(&mut self, command: &Command<Noted>, ran: &Ran) -> Result<Placed, String> {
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

    /// Counts a call of a kernel among its first, and tells whether it is one of those.
    fn skips(&mut self, work: &Work) -> bool {
        let kernel = self.kernels.get(&work.kernel).filter(|_| self.skip_first > 0);
        let skipped =
            kernel.map(|kernel| &mut self.skipped.entry(kernel.name.clone()).or_default()[1]);
        skipped.filter(|skipped| **skipped < self.skip_first).map(|it| *it += 1).is_some()
    }

    /// Counts a command, with the record of its time or the reason why it has none.
    pub(super) fn count(&mut self, command: &Command<Noted>, ran: Result<&Ran, &str>) {
        let Command { noted: Noted { parent, is_left_out, counted, span }, work, .. } = command;
        // CUPTI runs a kernel several times to count it, with copies in between.
        if self.is_instrument(work)
            || counted.is_some_and(|id| !work.is_launch() || !self.counted.insert(id))
        {
            return;
        }
        let Ran { device, queue, .. } = ran.copied().unwrap_or_default();
        let ran = counted.map_or(ran, |_| Err("its counters were read"));
        let placed = ran.map_err(String::from).and_then(|ran| self.place(command, ran));
        if self.skips(work) | *is_left_out {
            *self.skipped_in.entry(*parent).or_default() += u64::from(!*is_left_out);
            self.left_out += 1;
            return placed
                .iter()
                .for_each(|it| self.sweep.add(State::RunningLeftOut, it.start, it.end));
        }
        let placed =
            placed.map_err(|why| self.ledger.remark(&format!("a call went untimed: {why}")));
        let node = self.node_of(*parent, work);
        let row = &self.ledger.tree.nodes[node].row;
        let tally = self.tallies.entry((node, device)).or_insert_with(|| Tally::new(*parent, row));
        let on = self.devices.get(&device).map(|(device, _)| device);
        tally.add(work, self.kernels.get(&work.kernel), on, placed.ok().map(|placed| placed.ns));
        let submitted = command.submitted_ns - self.began_ns;
        let Ok(placed) = placed else {
            if counted.is_none() {
                self.sweep.add_untimed(submitted.max(0));
            }
            return;
        };
        // Queues are numbered only while the trace has room, so that their number is bounded.
        let (known, has_room) = (self.lanes.len(), self.ledger.trace.has_room(*span));
        let lane = if has_room { *self.lanes.entry((device, queue)).or_insert(known) } else { 0 };
        let (shown, title) = (self.regions.shown(*parent, node), || format!("queue {lane}"));
        tally.spans.extend(self.ledger.place(shown, placed, *span, lane, title));
        self.ledger.busy.make_room();
        // A kernel that another kernel has launched was never submitted.
        let submitted = if submitted < 0 { placed.start } else { submitted };
        self.sweep.add_command(shown, submitted, placed.start, placed.end);
    }
}

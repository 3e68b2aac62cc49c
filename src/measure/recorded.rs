//! Reads what the calls of one batch did from its records.
//!
//! A call's *busy time* is the time for which any of its commands ran, less what the record of an
//! empty kernel reads for each launch. It is the net time, unless the call has work that no record
//! shows.

use super::Command;
use crate::{
    backend::records::{Kind, Log, Seen},
    base::stats::mean_near_median,
};
use std::{collections::BTreeMap, ops::Range};

/// A copy of no more than this sets one number.
const WORD_BYTES: u64 = 8;

/// What the records show of a batch.
pub struct Recorded {
    pub calls: Vec<Call>,
    /// What the record of an empty kernel reads.
    pub empty_ns: f64,
    /// Whether the closure's thread waited for the device.
    pub has_waited: bool,
    /// Whether another thread submitted one of the commands.
    pub has_other_thread: bool,
    /// Whether anything reached the driver once the last call had returned, as what the runtime has
    /// held back behind a host task does. Another thread submits that, or the one that waits.
    pub has_late_command: bool,
    pub has_other_device: bool,
    /// Whether another queue began while the gate held the timed one, which then ended last.
    pub is_skewed: bool,
    /// Whether there was work that is neither counted nor known to be another's.
    pub is_partial: bool,
}

#[derive(Clone, Default)]
pub struct Call {
    /// Its commands by name, the longest first.
    pub commands: Vec<Command>,
    pub count: usize,
    pub launches: u32,
    pub has_graph: bool,
    /// It is `None` if a command has no timestamps.
    pub busy: Option<Busy>,
}

#[derive(Clone, Copy, Default)]
pub struct Busy {
    pub ns: f64,
    /// The time from the start of the first command to the end of the last.
    pub span_ns: f64,
    /// The kernels that did not run beside an earlier command. A call that only copies has one.
    pub launches: f64,
}

impl Call {
    pub fn has_other_queue(&self) -> bool {
        self.commands.iter().any(|command| command.on_other_queue)
    }
}

/// What is known of a batch beside its log.
pub struct Context<'a> {
    /// The positions in the log between which each call was made.
    pub calls: &'a [Range<usize>],
    /// The position at which the timer had queued all, and began to wait.
    pub queued: usize,
    /// Whether the timed queue stands for an out-of-order one, whose commands the driver spreads over
    /// queues of its own.
    pub is_unordered: bool,
    /// The idle time between two launches. It matters only where one record spans a whole graph.
    pub gap_ns: f64,
    pub tick_ns: f64,
    pub is_on_host_cores: bool,
}

impl Recorded {
    /// Gives `None` if the log lacks even the timer's own kernels.
    pub fn new(log: &Log, context: &Context) -> Option<Self> {
        let (from, to) = (context.calls.first()?.start, context.calls.last()?.end);
        let (before, after) =
            log.commands.split_at(log.commands.partition_point(|one| one.position < from));
        let pace = before.iter().rfind(|one| one.kind == Kind::Pace)?;
        let (own, released_ns) = (pace.queue?, pace.runs.first()?.time.end_ns);
        let empties = log.commands.iter().filter(|one| one.kind == Kind::Empty);
        let empties = empties.flat_map(|one| &one.runs).map(|run| run.time.ns());
        let empty_ns = mean_near_median(empties.clone(), context.tick_ns)?;
        // There a launch that follows another finds the runtime's code in the caches.
        let fastest_ns = empties.fold(empty_ns, f64::min);
        let later_ns = if context.is_on_host_cores { fastest_ns } else { empty_ns };

        // A driver may give a queue's copies to another engine, which the gate holds all the same.
        let is_early = |one: &Seen| one.runs.iter().any(|run| run.time.start_ns < released_ns);
        let is_elsewhere = |command: &Seen| {
            command.queue.is_some_and(|queue| queue != own)
                && (is_early(command) || (command.kind.is_launch() && !context.is_unordered))
        };
        let mut by_call = vec![Vec::<&Seen>::new(); context.calls.len()];
        // On an integrated GPU, the runtime sets a reduction's counter through a queue of its own
        // while it submits the kernel. That costs the host time, and the device none.
        let is_set_up = |one: &Seen| {
            one.kind == Kind::Transfer && (1..=WORD_BYTES).contains(&one.bytes) && is_elsewhere(one)
        };
        let is_late =
            |one: &Seen| one.position >= if one.is_of_other_thread { to } else { context.queued };
        for command in after.iter().filter(|one| !is_set_up(one)) {
            let index = context.calls.partition_point(|call| call.start <= command.position) - 1;
            let is_work = match command.is_of_other_thread || is_late(command) {
                true => !command.kind.is_instrument(),
                false => context.calls[index].contains(&command.position),
            };
            // Level Zero runs one graph as several lists, of which nothing more is known.
            let is_list = |one: &Seen| one.kind == Kind::Graph && one.queue.is_none();
            let goes_on = is_list(command) && by_call[index].last().is_some_and(|it| is_list(it));
            by_call[index].extend((is_work && !goes_on).then_some(command));
        }
        let any = |test: &dyn Fn(&Seen) -> bool| by_call.iter().flatten().any(|one| test(one));
        let end_ns = |one: &&&Seen| one.runs.iter().map(|run| run.time.end_ns).max();
        let last = by_call.iter().flatten().max_by_key(end_ns);
        Some(Self {
            empty_ns,
            is_skewed: any(&is_early) && last.is_some_and(|one| !is_elsewhere(one)),
            has_waited: log.waits.iter().any(|position| (from..to).contains(position))
                || any(&|one| one.kind == Kind::Download),
            has_other_thread: any(&|one| one.is_of_other_thread),
            // On an out-of-order queue the closing mark waits for any host task.
            has_late_command: any(&is_late) || (!context.is_unordered && after.iter().any(is_late)),
            has_other_device: any(&|one| one.queue.is_some_and(|queue| queue.0 != own.0)),
            is_partial: log.is_partial || any(&|one| one.runs.is_empty() && is_elsewhere(one)),
            calls: by_call
                .iter()
                .map(|commands| Call {
                    commands: list(commands, later_ns, is_elsewhere),
                    count: commands.len(),
                    launches: commands.iter().filter(|one| one.kind.is_launch()).count() as u32,
                    has_graph: commands.iter().any(|one| one.kind == Kind::Graph),
                    busy: busy(commands, [empty_ns, later_ns], context.gap_ns),
                })
                .collect(),
        })
    }
}

/// Takes an empty kernel's time for the first launch, and for each later one.
fn busy(commands: &[&Seen], [first_ns, later_ns]: [f64; 2], gap_ns: f64) -> Option<Busy> {
    if commands.iter().any(|command| command.runs.is_empty()) {
        return None;
    }
    let mut runs: Vec<_> = commands.iter().flat_map(|command| &command.runs).collect();
    runs.sort_by_key(|run| run.time.start_ns);
    let Some(first) = runs.first() else { return Some(Busy::default()) };
    let (mut end_ns, mut ns, mut launches) = (first.time.start_ns, 0.0, 0.0);
    for run in &runs {
        if run.time.start_ns >= end_ns {
            launches += f64::from(run.kernels);
            ns -= gap_ns * f64::from(run.kernels.saturating_sub(1));
        }
        ns += (run.time.end_ns - end_ns.max(run.time.start_ns)).max(0) as f64;
        end_ns = end_ns.max(run.time.end_ns);
    }
    let (launches, span_ns) = (launches.max(1.0), (end_ns - first.time.start_ns) as f64);
    Some(Busy { ns: ns - first_ns - (launches - 1.0) * later_ns, span_ns, launches })
}

fn list(commands: &[&Seen], empty_ns: f64, is_elsewhere: impl Fn(&Seen) -> bool) -> Vec<Command> {
    let mut groups = BTreeMap::<_, (u32, Option<f64>, &Seen)>::new();
    for command in commands {
        let key = (&command.name, is_elsewhere(command));
        let group = groups.entry(key).or_insert((0, Some(0.0), command));
        let runs = command.runs.iter().map(|run| run.time.ns() - empty_ns * f64::from(run.kernels));
        let ns = runs.reduce(|sum, ns| sum + ns);
        (group.0, group.1) = (group.0 + 1, group.1.zip(ns).map(|(sum, ns)| sum + ns.max(0.0)));
    }
    let total = groups.values().map(|group| group.1).sum::<Option<f64>>().filter(|&ns| ns > 0.0);
    let is_sole = groups.len() == 1;
    let command = |((name, on_other_queue), (count, ns, first)): (_, (_, _, &Seen))| Command {
        name: str::to_owned(name),
        count,
        share: if is_sole { Some(1.0) } else { total.zip(ns).map(|(all, ns): (_, f64)| ns / all) },
        on_other_queue,
        spill_bytes: first.spill_bytes,
        private_bytes: first.private_bytes,
        resources: first.resources,
        counters: None,
    };
    let groups = groups.into_iter().map(|((name, elsewhere), group)| ((&**name, elsewhere), group));
    let mut listed: Vec<_> = groups.map(command).collect();
    listed.sort_by(|a, b| b.share.unwrap_or(0.0).total_cmp(&a.share.unwrap_or(0.0)));
    listed
}

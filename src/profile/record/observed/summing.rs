//! Turns what was taken in of a process into its profile.

use super::{kokkos, process::Observed, tally::Tally};
use crate::{
    observer::{
        device::Device,
        metrics::NOT_ON_OPENCL,
        record::{Api, Outcome},
        source::Sources,
    },
    profile::{
        Cause, Gap, Idle, Kind, Process, Row, model::times::seconds, record::settings::process_name,
    },
};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

const MISSED: &str = "a kernel has no counters, since its launches that count were few and came after many \
    that do not. Choose it with --filter alone";

/// How the processes of one program are summed up.
pub struct Summing<'a> {
    /// Gives what an empty kernel reads on a device, in nanoseconds.
    pub floor_of: &'a mut dyn FnMut(&Device) -> Option<f64>,
    /// Tells by its name whether a kernel has the floor taken off.
    pub is_net: &'a dyn Fn(&str) -> bool,
    /// Without it, no kernel gets its source line.
    pub sources: &'a mut Option<Sources>,
    /// The timelines count from here.
    pub origin_ns: i64,
}

/// What became of a process that did not exit in order.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Ended,
    /// It runs, and so does the program.
    GoesOn,
    OutlivesProgram,
}

impl Observed {
    pub fn has_rows(&self) -> bool {
        let has_regions = self.ledger.serial > 0;
        has_regions
            || !self.tallies.is_empty()
            || self.left_out > 0
            || self.commands.unanswered_ns().next().is_some()
    }

    /// What the observer had to say in a process that submitted nothing.
    pub fn notes_of_observer(&self, fate: Fate) -> Vec<String> {
        let ending = self.ending(fate).filter(|_| fate == Fate::OutlivesProgram);
        let notes = self.notes.iter().cloned().chain(ending);
        notes.map(|note| format!("{}: {note}", self.program)).collect()
    }

    fn ending(&self, fate: Fate) -> Option<String> {
        let note = match fate {
            Fate::Ended => "the process did not exit in order, but its calls are all counted",
            Fate::GoesOn => "the process is still running, so its latest calls are missing",
            Fate::OutlivesProgram => {
                "the process still ran when the program ended, so its later calls are missing"
            }
        };
        self.exited_ns.is_none().then(|| note.into())
    }

    pub fn finish(mut self, fate: Fate, summing: &mut Summing) -> Process {
        for command in self.commands.take_unanswered() {
            match fate {
                Fate::GoesOn => self.sweep.add_untimed(command.submitted_ns - self.began_ns),
                _ => {
                    self.count(&command, Err(Outcome::Unfinished.why_untimed().unwrap_or_default()))
                }
            }
        }
        let now = self.advance(self.exited_ns.unwrap_or(self.read_ns));
        self.regions.close_dispatches(&mut self.ledger, now);
        let used = self.tallies.keys().filter_map(|(_, id)| Some((*id, &self.devices.get(id)?.0)));
        let used: BTreeMap<_, _> = used.collect();
        if self.counting.chooser.is_some() && used.values().any(|device| device.api == Api::OpenCl)
        {
            self.notes.insert(NOT_ON_OPENCL.into());
        }
        self.ledger.hardware = used.values().map(|device| device.hardware()).dedup().collect();
        let floors =
            used.into_iter().filter_map(|(id, device)| Some((id, (summing.floor_of)(device)?)));
        let floors: BTreeMap<_, _> = floors.collect();
        let net_share = self.take_off(&floors, summing.is_net);
        for tally in self.tallies.values_mut() {
            let stacks = self.stacks.get(&*tally.row.name);
            tally.row.details.source =
                stacks.and_then(|stacks| summing.sources.as_mut()?.of(stacks));
            let (details, launch_ns) = (&mut tally.row.details, self.launch.unwrap_or(0) as f64);
            details.counters =
                self.counting.counters(&tally.row.name, &details.resources, launch_ns);
        }
        if self.tallies.values().any(|tally| self.counting.has_missed(&tally.row.name)) {
            self.notes.insert(MISSED.into());
        }
        self.merge_tallies();

        let (mut process, shift) = (self.ledger.process(now), self.began_ns - summing.origin_ns);
        self.sweep.finish(now.max(self.ledger.latest), fate != Fate::Ended);
        let floors_seconds = process.in_kernels_seconds * (1.0 - net_share);
        process.in_kernels_seconds *= net_share;
        let counted = seconds(now.max(self.ledger.latest) - self.sweep.left_out_ns);
        process.total_seconds = counted.max(process.in_kernels_seconds);
        process.timeline.spans.iter_mut().for_each(|span| span.start_ns += shift as u64);
        process.timeline.sort();
        let idle_seconds = process.total_seconds - process.in_kernels_seconds;
        Process {
            name: process_name(self.pid, self.rank),
            rank: self.rank,
            pid: Some(self.pid),
            host_costs: Some(self.costs),
            bias_seconds: floors.into_values().reduce(f64::max).map(|ns| ns / 1e9),
            partial: self.exited_ns.is_none() || self.lost > 0,
            idle: Some(self.idle(idle_seconds, floors_seconds, shift)),
            notes: [self.own_notes(fate), process.notes].concat(),
            ..process
        }
    }

    fn own_notes(&self, fate: Fate) -> Vec<String> {
        let (lost, left_out) = (self.lost, self.left_out);
        let absent = self.regions.chosen.iter().filter(|(_, has_come)| !**has_come);
        let counts = [
            (lost, format!("{lost} records are lost, since the command was held up")),
            (left_out, format!("the calls that were chosen not to count number {left_out}")),
        ];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0).map(|(_, note)| note);
        (self.ending(fate).into_iter().chain(counts))
            .chain(absent.map(|(name, _)| format!("no region was named \"{name}\"")))
            .chain(self.notes.iter().cloned())
            .collect()
    }

    /// The floors that came off the kernels are a cost of their launches.
    fn idle(&self, idle_seconds: f64, floors_seconds: f64, shift: i64) -> Idle {
        let known = self.sweep.idle_ns.iter().filter(|(cause, _)| **cause != Cause::Unexplained);
        let mut shares = BTreeMap::from_iter(known.map(|(&cause, &ns)| (cause, seconds(ns))));
        *shares.entry(Cause::Launches).or_default() += floors_seconds;
        // A command that was no longer waited for can turn out to have run through idle time.
        let explained: f64 = shares.values().sum();
        shares.values_mut().for_each(|seconds| *seconds *= (idle_seconds / explained).min(1.0));
        shares.insert(Cause::Unexplained, idle_seconds - explained);
        // What is under half a nanosecond comes from rounding.
        shares.retain(|_, seconds| *seconds > 5e-10);
        let gaps = self.sweep.longest.iter().filter_map(|gap| {
            let [before, after] =
                gap.nodes.map(|node| self.ledger.tree.nodes[node].row.name.clone());
            let cause = *gap.ns.iter().max_by_key(|(_, ns)| **ns)?.0;
            let [start_seconds, seconds] = [gap.start + shift, gap.length()].map(seconds);
            Some(Gap { start_seconds, seconds, before, after, cause })
        });
        Idle { seconds: shares, gaps: gaps.collect(), ..self.idle }
    }

    /// Makes the kernels' times net, and gives the share of all commands' time that is left.
    fn take_off(&mut self, floors: &BTreeMap<u32, f64>, is_net: &dyn Fn(&str) -> bool) -> f64 {
        let total = |tallies: &BTreeMap<_, Tally>| {
            tallies.values().map(|tally| tally.row.times.total_seconds).sum::<f64>()
        };
        let before = total(&self.tallies);
        for (&(node, device), tally) in &mut self.tallies {
            let shown = &self.ledger.tree.nodes[self.regions.shown(tally.parent, node)].row;
            if tally.row.kind == Kind::Copy || !(is_net(&tally.row.name) || is_net(&shown.name)) {
                continue;
            }
            let has_no_time = tally.row.times.timed() == 0.0;
            let Some(floor_ns) = floors.get(&device).copied().or(has_no_time.then_some(0.0)) else {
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
            (&mut self.ledger.tree, BTreeSet::from_iter(self.regions.labels.values().flatten()));
        for (&node, &has_region) in &self.regions.dispatches {
            let inside = by_parent.get(&node).into_iter().flatten().map(|(_, tally)| &tally.row);
            let dispatch = &mut tree.nodes[node].row;
            // A call of the dispatch whose commands were skipped is skipped too.
            let (inside, skipped) = (inside.collect_vec(), self.skipped_in.get(&node).copied());
            let counted = inside.iter().map(|row| row.times.calls as f64).sum::<f64>();
            let share = counted / (counted + skipped.unwrap_or(0) as f64).max(1.0);
            let folded = kokkos::fold((dispatch.times.calls as f64 * share).ceil() as u64, &inside);
            if let Some(mut row) = folded.filter(|_| !has_region) {
                by_parent.remove(&node);
                row.details.demangled = demangled.contains(&dispatch.name);
                *dispatch = Row { name: dispatch.name.clone(), kind: dispatch.kind, ..row };
            } else {
                dispatch.kind = Kind::Region;
            }
        }
        for (&(node, _), tally) in by_parent.into_values().flatten() {
            tree.nodes[node].row.merge(&tally.row);
        }
    }
}

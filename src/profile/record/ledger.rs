//! The *ledger* holds all that a running profiler has gathered, in bounded memory. Its times are
//! nanoseconds since the profiler's start.

use super::{
    busy_time::BusyTime,
    pauses::Pauses,
    placement::Placed,
    trace::{Span, Trace, Track},
};
use crate::{
    Hardware,
    profile::{
        Kind, Process,
        model::{
            times::seconds,
            tree::{MOST_DEPTH, ROOT, Tree},
        },
    },
};
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicUsize, Ordering},
    thread,
};

/// The most nodes in the tree. Past this, new names share one row, so that a program which puts a
/// counter in its names cannot make memory grow without bound.
pub const MOST_PATHS: usize = 65_536;
const OTHER_NAMES: &str = "(other names)";
/// The most distinct remarks that are kept. Their texts can hold names, so they need a bound too.
const MOST_REMARKS: usize = 100;
/// The time in kernels is called an estimate if it can be off by over one part in this many. A
/// smaller doubt would not change how a profile is read.
const DOUBT_ONE_IN: i64 = 1_000;

/// A region that has begun.
#[derive(Clone)]
struct Open {
    serial: u64,
    node: usize,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    is_loose: bool,
    start: i64,
    /// What the clock of the time that counts read then.
    counted: i64,
    /// Its place in the trace, if that had room. One that began in a pause has not been offered yet.
    span: Option<Option<usize>>,
}

impl Open {
    /// The time that counts until `end`. A region that lay within a pause has none, and is no call.
    fn ns(&self, pauses: &Pauses, end: i64) -> Option<i64> {
        Some((pauses.counted(end) - self.counted).max(0))
            .filter(|&ns| ns > 0 || !pauses.is_paused())
    }
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub tree: Tree,
    pub busy: BusyTime,
    pub trace: Trace,
    pub hardware: Vec<Hardware>,
    /// For each thread that is in a region, its regions from the outermost in.
    open: BTreeMap<usize, Vec<Open>>,
    pub pauses: Pauses,
    /// The number of regions so far.
    pub serial: u64,
    /// How often each thing that deserves a note has happened.
    remarks: BTreeMap<String, u64>,
    /// The end of the latest kernel.
    pub latest: i64,
}

/// A thread of the profiled program.
#[derive(Clone, Copy)]
pub struct Thread {
    pub number: usize,
    /// Gives the title of its track, from its number.
    pub title: fn(usize) -> String,
}

impl Thread {
    pub fn current() -> Self {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static NUMBER: usize = THREADS.fetch_add(1, Ordering::Relaxed));
        let title =
            |number| format!("host {number}: {}", thread::current().name().unwrap_or("thread"));
        Self { number: NUMBER.with(|number| *number), title }
    }
}

impl Ledger {
    /// Counts one occurrence of something that the report should mention in its notes.
    pub fn remark(&mut self, text: &str) {
        let known = self.remarks.len() < MOST_REMARKS || self.remarks.contains_key(text);
        let text = if known { text } else { "there were more kinds of trouble than are listed" };
        match self.remarks.get_mut(text) {
            Some(count) => *count += 1,
            None => drop(self.remarks.insert(text.to_owned(), 1)),
        }
    }

    /// The node of a thread's innermost region.
    pub fn innermost(&self, thread: Thread) -> usize {
        let innermost = self.open.get(&thread.number).and_then(|open| open.last());
        innermost.map_or(ROOT, |region| region.node)
    }

    /// Finds or adds the node of this name under a parent.
    pub fn node(&mut self, parent: usize, name: &str, kind: Kind) -> usize {
        if self.tree.nodes.len() <= MOST_PATHS {
            return self.tree.find_or_add(parent, name, kind);
        }
        self.tree.find(parent, name, kind).unwrap_or_else(|| {
            self.remark(&format!("past 65,536 rows, a new name counts as {OTHER_NAMES}"));
            self.tree.find_or_add(ROOT, OTHER_NAMES, kind)
        })
    }

    /// Begins a region, and gives the serial number that [`close`](Self::close) takes. A region
    /// that is nested too deep gives `None`.
    pub fn open(&mut self, thread: Thread, name: &str, kind: Kind, start: i64) -> Option<u64> {
        self.open_in(self.innermost(thread), thread, (name, kind), start, false)
    }

    /// Begins a region that may overlap others of its sort, and so lies in none of them.
    #[cfg(feature = "cli")]
    pub fn open_loose(
        &mut self,
        thread: Thread,
        name: &str,
        kind: Kind,
        start: i64,
    ) -> Option<u64> {
        let open = self.open.get(&thread.number).into_iter().flatten();
        let parent = open.take_while(|region| !region.is_loose).last().map_or(ROOT, |it| it.node);
        self.open_in(parent, thread, (name, kind), start, true)
    }

    fn open_in(
        &mut self,
        parent: usize,
        thread: Thread,
        (name, kind): (&str, Kind),
        start: i64,
        is_loose: bool,
    ) -> Option<u64> {
        let depth =
            |open: &Vec<Open>| open.last().map_or(0, |region| self.tree.nodes[region.node].depth);
        if self.open.get(&thread.number).map_or(0, |open| depth(open).max(open.len())) >= MOST_DEPTH
        {
            self.remark(&format!("a region more than {MOST_DEPTH} deep was left out"));
            return None;
        }
        let node = self.node(parent, name, kind);
        // The region enters the trace as it begins, so that it is there even if the trace fills up.
        let is_traced = !self.pauses.is_paused();
        let span = is_traced.then(|| self.trace_on_host(thread, node, start, i64::MAX));
        self.serial += 1;
        let region = Open {
            serial: self.serial,
            node,
            is_loose,
            start,
            counted: self.pauses.counted(start),
            span,
        };
        self.open.entry(thread.number).or_default().push(region);
        Some(self.serial)
    }

    /// Closes one region of a thread, whether or not it is the innermost.
    pub fn close(&mut self, thread: Thread, serial: u64, end: i64) {
        let Some(open) = self.open.get_mut(&thread.number) else { return };
        let Some(index) = open.iter().rposition(|region| region.serial == serial) else { return };
        let region = open.remove(index);
        if open.is_empty() {
            self.open.remove(&thread.number);
        }
        let ns = region.ns(&self.pauses, end);
        ns.inspect(|&ns| self.tree.nodes[region.node].row.add_call(&[], Some(ns)));
        let span = region.span.unwrap_or_else(|| {
            ns.and_then(|_| self.trace_on_host(thread, region.node, region.start, end))
        });
        if let Some(span) = span.and_then(|span| self.trace.spans.get_mut(span)) {
            span.end = end;
        }
    }

    pub fn trace_on_host(
        &mut self,
        thread: Thread,
        node: usize,
        start: i64,
        end: i64,
    ) -> Option<usize> {
        let Thread { number, title } = thread;
        self.trace
            .add(Span { track: Track::Thread(number), node, start, end, submission: None }, || {
                title(number)
            })
    }

    /// Records one call on the lane of this number and name.
    pub fn kernel(&mut self, node: usize, call: Option<Placed>, (lane, name): (usize, &str)) {
        self.tree.nodes[node].row.add_call(&[], call.map(|call| call.ns));
        call.map(|call| self.place(node, call, None, lane, || name.to_owned()));
    }

    /// Notes when a call kept a lane busy, and gives its index in the trace.
    pub fn place(
        &mut self,
        node: usize,
        Placed { start, end, .. }: Placed,
        submission: Option<usize>,
        lane: usize,
        title: impl FnOnce() -> String,
    ) -> Option<usize> {
        self.busy.add(start, end);
        self.latest = self.latest.max(end);
        self.trace.add(Span { track: Track::Lane(lane), node, start, end, submission }, title)
    }

    /// Gives the figures so far. Regions that are still open count as ending at `now`.
    pub fn process(&self, now: i64) -> Process {
        let (mut tree, mut notes) = (self.tree.clone(), Vec::new());
        for region in self.open.values().flatten() {
            let (row, Some(ns)) = (&mut tree.nodes[region.node].row, region.ns(&self.pauses, now))
            else {
                continue;
            };
            row.add_call(&[], Some(ns));
            notes.push(format!("region \"{}\" was left open, and counts until the end", row.name));
        }
        notes.dedup();
        notes.extend(self.remarks.iter().map(|(text, count)| match count {
            1 => format!("once, {text}"),
            _ => format!("{count} times, {text}"),
        }));
        let in_kernels = self.busy.total_ns();
        if self.busy.doubt_ns > in_kernels / DOUBT_ONE_IN {
            let doubt = seconds(self.busy.doubt_ns);
            notes.push(format!("the time in kernels is an estimate, to within {doubt:.6} seconds"));
        }
        let timeline = self.trace.timeline(&tree, now.max(self.latest));
        notes.extend(timeline.note());
        Process {
            hardware: self.hardware.clone(),
            total_seconds: seconds(now.max(self.latest)),
            in_kernels_seconds: seconds(in_kernels),
            tree: tree.rows(),
            notes,
            timeline,
            pid: Some(std::process::id()),
            ..Process::default()
        }
    }
}

//! Gathers a timeline of bounded size.

use crate::profile::model::{
    timeline::{self, Timeline},
    tree::Tree,
};
use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap},
};

/// One horizontal line of the timeline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Track {
    Thread(usize),
    Lane(usize),
}

/// One bar of the timeline. Its times are nanoseconds since the profiler's start.
#[derive(Clone)]
pub struct Span {
    pub track: Track,
    pub node: usize,
    pub start: i64,
    /// The end of the span, which is `i64::MAX` for a region that is still open.
    pub end: i64,
    /// For a command, the index of its submission.
    pub submission: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Trace {
    most: usize,
    pub spans: Vec<Span>,
    tracks: BTreeMap<Track, String>,
    dropped: u64,
}

impl Trace {
    pub fn new(most: usize) -> Self {
        Self { most, ..Self::default() }
    }

    pub fn is_on(&self) -> bool {
        self.most > 0
    }

    /// A command whose submission is in the trace has room past the limit, since it can be read long
    /// after the host has filled that.
    pub fn has_room(&self, submission: Option<usize>) -> bool {
        self.spans.len() < self.most.saturating_mul(1 + usize::from(submission.is_some()))
    }

    /// Adds a span and gives its index, or gives `None` if the trace is full or turned off.
    pub fn add(&mut self, span: Span, track_name: impl FnOnce() -> String) -> Option<usize> {
        if self.has_room(span.submission) {
            self.tracks.entry(span.track).or_insert_with(track_name);
            self.spans.push(span);
            return Some(self.spans.len() - 1);
        }
        self.dropped += u64::from(self.is_on());
        None
    }

    /// Viewers cannot draw spans that straddle each other, as those of an out-of-order queue do. So
    /// a lane has as many tracks as it needs, and this gives each span the first that is free.
    fn levels(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(self.spans.iter().enumerate());
        order.retain(|(_, span)| matches!(span.track, Track::Lane(_)));
        order.sort_by_key(|(_, span)| (span.track, span.start));
        let mut levels = vec![0; self.spans.len()];
        for lane in order.chunk_by(|a, b| a.1.track == b.1.track) {
            let (mut busy, mut free) = (BinaryHeap::new(), BTreeSet::new());
            for &(index, span) in lane {
                while let Some(&Reverse((end, level))) = busy.peek()
                    && end <= span.start
                {
                    busy.pop();
                    free.insert(level);
                }
                levels[index] = free.pop_first().unwrap_or(busy.len());
                busy.push(Reverse((span.end, levels[index])));
            }
        }
        levels
    }

    /// Gives the timeline so far, in which any open region ends `now`.
    pub fn timeline(&self, tree: &Tree, now: i64) -> Timeline {
        let levels = self.levels();
        let used: BTreeSet<_> = self.spans.iter().map(|span| span.track).zip(&levels).collect();
        let track = |&(track, &level): &(Track, &usize)| timeline::Track {
            name: match level {
                0 => self.tracks[&track].clone(),
                _ => format!("{} ({})", self.tracks[&track], level + 1),
            },
            on_host: matches!(track, Track::Thread(_)),
        };
        let tracks: HashMap<_, _> = used.iter().zip(0..).collect();
        let (mut names, mut indices) = (Vec::new(), HashMap::new());
        let span = |(span, level): (&Span, &usize)| timeline::Span {
            track: tracks[&(span.track, level)],
            name: *indices.entry(span.node).or_insert_with(|| {
                let row = &tree.nodes[span.node].row;
                names.push((row.name.clone(), row.kind));
                names.len() - 1
            }),
            start_ns: span.start as u64,
            duration_ns: (span.end.min(now) - span.start).max(0) as u64,
            submission: span.submission,
        };
        let spans = self.spans.iter().zip(&levels).map(span).collect();
        Timeline { tracks: used.iter().map(track).collect(), names, spans, dropped: self.dropped }
    }
}

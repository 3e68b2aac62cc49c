//! When each call ran.

use super::times::Kind;
use serde::{Deserialize, Serialize};

/// The first calls of a process, each at its time. It is empty unless a trace was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timeline {
    /// The horizontal lines: one for each thread and one for each queue.
    pub tracks: Vec<Track>,
    /// The names and the kinds that the spans refer to.
    pub names: Vec<(String, Kind)>,
    /// The calls, in about the order in which they were made.
    pub spans: Vec<Span>,
    /// The number of later calls that it does not hold.
    pub dropped: u64,
}

/// One horizontal line of a [`Timeline`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Track {
    /// Its title.
    pub name: String,
    /// Whether it is a thread of the host. A kernel's span on such a track is its submission.
    pub on_host: bool,
}

/// One call on a [`Timeline`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Span {
    /// Its index in [`Timeline::tracks`].
    pub track: usize,
    /// Its index in [`Timeline::names`].
    pub name: usize,
    /// When it began, counted from the start of the profile.
    pub start_ns: u64,
    /// How long it lasted.
    pub duration_ns: u64,
    /// For a command, the index in [`Timeline::spans`] of its submission, which comes before it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submission: Option<usize>,
}

impl Timeline {
    pub(crate) fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Keeps only so many spans.
    pub(crate) fn truncate(&mut self, most: usize) {
        self.dropped = self.dropped.saturating_add(self.spans.len().saturating_sub(most) as u64);
        self.spans.truncate(most);
    }

    /// Orders the spans by their starts, but has each command follow its submission. Any first part
    /// of the timeline then has both, however far the host ran ahead.
    #[cfg(feature = "cli")]
    pub(crate) fn sort(&mut self) {
        let mut order = Vec::from_iter(0..self.spans.len());
        order.sort_by_key(|&index| {
            self.spans[self.spans[index].submission.unwrap_or(index)].start_ns
        });
        let mut places = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, &index)| places[index] = place);
        let moved = |span: Span| Span { submission: span.submission.map(|at| places[at]), ..span };
        self.spans = order.into_iter().map(|index| moved(self.spans[index])).collect();
    }

    /// Says that calls are missing, if any are.
    pub(crate) fn note(&self) -> Option<String> {
        let (held, dropped) = (self.spans.len(), self.dropped);
        (dropped > 0)
            .then(|| format!("the trace is cut: it holds {held} events, and lacks {dropped}"))
    }

    /// Tells whether every span has a track and a name, and any submission that it names.
    pub(crate) fn is_whole(&self) -> bool {
        self.spans.iter().enumerate().all(|(index, span)| {
            span.track < self.tracks.len()
                && span.name < self.names.len()
                && span.submission < Some(index)
        })
    }
}

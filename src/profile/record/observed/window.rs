//! Which stretches of a process's time count.

use super::counting::Chooser;
use std::time::Duration;

/// What the user has chosen to count. By default that is everything.
#[derive(Clone, Default)]
pub struct Choice {
    /// Counting begins this long after the program's start.
    pub delay: Duration,
    /// It ends this much later.
    pub duration: Option<Duration>,
    /// The program begins in a pause.
    pub is_paused: bool,
    /// So many of each kernel's first calls are left out.
    pub skip_first: u64,
    /// If there are any, only what is submitted within a region of one of these names counts.
    pub regions: Vec<String>,
    /// The kernels whose hardware counters are read.
    pub counters: Option<Chooser>,
}

#[derive(Clone, Copy)]
pub enum Switch {
    /// The delay has passed, or the duration has.
    OnTime(bool),
    Paused(bool),
    /// A chosen region has begun, or has ended.
    InRegion(bool),
}

/// Time counts while the window is open.
#[derive(Clone)]
pub struct Window {
    /// The switches that are due at times on the host's clock, the latest first.
    planned: Vec<(i64, Switch)>,
    is_on_time: bool,
    is_paused: bool,
    /// The chosen regions that are open on any thread, if regions were chosen.
    regions: Option<usize>,
}

impl Window {
    /// The program starts at the time `start_ns`.
    pub fn new(choice: &Choice, start_ns: i64) -> Self {
        let mut window = Self {
            planned: Vec::new(),
            // Linux tells a process's start only to 10 ms, so it can seem to precede the program's.
            is_on_time: false,
            is_paused: choice.is_paused,
            regions: (!choice.regions.is_empty()).then_some(0),
        };
        let after = |time: Duration| {
            start_ns.saturating_add(time.as_nanos().try_into().unwrap_or(i64::MAX))
        };
        window.plan(after(choice.delay), Switch::OnTime(true));
        if let Some(duration) = choice.duration {
            window.plan(after(choice.delay.saturating_add(duration)), Switch::OnTime(false));
        }
        window
    }

    pub fn plan(&mut self, at_ns: i64, switch: Switch) {
        let index = self.planned.partition_point(|later| later.0 > at_ns);
        self.planned.insert(index, (at_ns, switch));
    }

    /// Takes the earliest switch that is due by this time.
    pub fn take_due(&mut self, now_ns: i64) -> Option<(i64, Switch)> {
        self.planned.pop_if(|earliest| earliest.0 <= now_ns)
    }

    pub fn apply(&mut self, switch: Switch) {
        match switch {
            Switch::OnTime(is_on_time) => self.is_on_time = is_on_time,
            Switch::Paused(is_paused) => self.is_paused = is_paused,
            Switch::InRegion(true) => self.regions = self.regions.map(|open| open + 1),
            Switch::InRegion(false) => self.regions = self.regions.map(|open| open - 1),
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_on_time && !self.is_paused && self.regions != Some(0)
    }
}

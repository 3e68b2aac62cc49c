//! Checks a device's stamps, and puts them on the host's time axis.
//!
//! No offset between the two clocks is kept, so none can drift. A call is placed as early as three
//! facts allow: it began after its submission, its distance from its neighbours is what the device
//! says, and it had ended when the host saw that it had.

use crate::{
    Fault,
    backend::stamps::{DRIFT, Stamps},
};

/// A call with a usable time. Times on the host's axis count from the start of the profile.
#[derive(Clone, Copy, Debug)]
pub struct Placed {
    /// The call's duration on the device's clock.
    pub ns: i64,
    pub start: i64,
    pub end: i64,
    /// The device's time from the end of the previous call to the start of this one, if known.
    gap: Option<i64>,
}

impl Placed {
    #[cfg(feature = "cli")]
    pub fn at(start: i64, ns: i64) -> Self {
        Self { ns, start, end: start + ns, gap: None }
    }
}

/// Places the calls of one queue on the host's time axis, one after another.
#[derive(Default)]
pub struct Axis {
    /// When the latest call was submitted, and when it ended on the device's clock.
    latest: Option<(i64, i64)>,
    /// The end of the latest call on the host's axis.
    end: i64,
    /// The end of the latest batch.
    settled: i64,
}

impl Axis {
    /// Begins with a mark that was submitted at the time `submitted`. Without it, a queue whose
    /// calls all wait for other work would have them placed where they were submitted.
    pub fn begin(&mut self, mark: &Stamps, submitted: i64) {
        (self.latest, self.end) = (Some((submitted, mark.end_ns)), submitted);
    }

    /// Checks and places the next call. The host submitted it at the time `submitted`, and saw that
    /// it had ended at the time `seen`.
    pub fn next(
        &mut self,
        stamps: &Stamps,
        submitted: i64,
        seen: i64,
    ) -> Result<(Placed, Option<Fault>), Fault> {
        let ((ns, fault), period) = (stamps.checked(submitted, seen)?, stamps.counter.period_ns);
        let gap = self.latest.and_then(|(submitted, end_ns)| {
            let gap = stamps.start_ns.wrapping_sub(end_ns);
            let most = stamps.most_between(submitted, seen);
            ((0..=most).contains(&gap) && period.is_none_or(|period| most < period)).then_some(gap)
        });
        let start = submitted.max(self.end + gap.map_or(0, |gap| gap - gap / DRIFT));
        (self.latest, self.end) = (Some((submitted, stamps.start_ns.wrapping_add(ns))), start + ns);
        Ok((Placed { ns, start, end: start + ns, gap }, fault))
    }

    /// Corrects the places of a batch of calls. It works backward from the last, since a later
    /// call's place narrows down those of the calls before it.
    pub fn settle<'a>(
        &mut self,
        batch: impl DoubleEndedIterator<Item = &'a mut Placed>,
        seen: i64,
    ) {
        let (mut earliest_end, mut latest_end, mut last) = (0, seen, None);
        for call in batch.rev() {
            call.end = call.end.max(earliest_end).min(latest_end).max(self.settled);
            call.start = (call.end - call.ns).max(self.settled);
            earliest_end = call.gap.map_or(0, |gap| call.start - gap - gap / DRIFT);
            latest_end = call.start;
            last.get_or_insert(call.end);
        }
        self.end = last.unwrap_or(self.end);
        self.settled = self.end;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        backend::scripted::{MS, US},
        backend::stamps::Counter,
    };

    const SECOND: i64 = 1_000 * MS;
    const PERIOD: i64 = 52 << 32;

    /// The worst error in placing batches of calls, each given as its submission, start and end.
    fn worst_error(ppm: i64, batches: impl Iterator<Item = Vec<[i64; 3]>>) -> i64 {
        let device = |ns: i64| 777 * SECOND + ns + ns * ppm / 1_000_000;
        let (mut axis, mut worst) = (Axis::default(), 0);
        for calls in batches {
            let seen = calls.last().unwrap()[2] + 20 * US;
            let place = |&[submitted, start, end]: &[i64; 3]| {
                let stamps = Stamps::between(device(start), device(end), Counter::new(1.0));
                axis.next(&stamps, submitted, seen).unwrap().0
            };
            let mut placed: Vec<_> = calls.iter().map(place).collect();
            axis.settle(placed.iter_mut(), seen);
            let errors = placed.iter().zip(calls).map(|(placed, call)| placed.start - call[1]);
            worst = errors.map(i64::abs).fold(worst, i64::max);
        }
        worst
    }

    #[test]
    fn ten_hours_on_a_fast_or_slow_device_clock_do_not_drift() {
        for ppm in [-100, 100] {
            let burst = |second: i64| {
                let call = |index: i64| {
                    let start = second * SECOND + 5 * US + index * MS;
                    [second * SECOND + index * US, start, start + 900 * US]
                };
                (0..10).map(call).collect()
            };
            let worst = worst_error(ppm, (0..36_000).map(burst));
            assert!(worst < 10 * US, "{worst} ns at {ppm} ppm");
        }
    }

    #[test]
    fn a_device_that_is_never_idle_for_hours_does_not_run_ahead_of_the_host() {
        let call = |index: i64| [(index - 3).max(0), index, index + 1].map(|at| at * 100 * MS);
        let worst = worst_error(100, (0..36_000).map(|at| vec![call(2 * at), call(2 * at + 1)]));
        assert!(worst < 50 * US, "{worst} ns");
    }

    #[test]
    fn a_kernel_that_waited_for_its_compiler_is_placed_where_it_ran() {
        let calls = vec![[0, 300 * MS, 301 * MS], [302 * MS, 302 * MS + 5 * US, 303 * MS]];
        assert!(worst_error(0, [calls].into_iter()) < 10 * US);
    }

    #[test]
    fn a_call_that_is_read_ten_minutes_late_gains_no_period() {
        let counter = Counter::new(52.0).wrapping_at(32);
        let read = |start, end| {
            let placed =
                Axis::default().next(&Stamps::between(start, end, counter), 0, 600 * SECOND);
            placed.map(|(placed, fault)| (placed.ns, fault))
        };
        assert_eq!(read(520, 5_720), Ok((5_200, None)));
        assert_eq!(read(PERIOD - 520, 1_040), Ok((1_560, Some(Fault::Wrapped))));
        assert_eq!(read(5_720, 520), Err(Fault::Reversed));
        assert_eq!(read(520, 520 + PERIOD - 52), Err(Fault::Unresolved));
    }
}

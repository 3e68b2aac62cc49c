//! Decides which candidates stay in a race.
//!
//! Candidates are ranked by measured time and not by net time, since a candidate that launches more
//! kernels really pays for each launch.

use crate::{
    Measurement, Verdict, Warning,
    base::stats::{Sorted, Z99, median},
    measure::{cost, series::LONG_NS},
};

/// After one look, a candidate is dropped only if even its fastest sample exceeds the leader's time
/// by this share. One interruption could spoil that look, and seldom spoils several, so after `n`
/// looks the share is divided by `n` cubed.
const FIRST_MARGIN: f64 = 1.0;
/// The margin also has this many times the share by which two looks at one candidate usually differ.
/// Of many equal candidates, the leader is ahead by up to that much through luck alone.
const NOISES: f64 = 3.0;
/// From this many looks on, candidates are also held against the leader round by round, which cancels
/// drift. An equal one loses so many rounds in a row less than once in 200 times.
const FEWEST_PAIRED: usize = 8;
/// These say that a look may have been slow through no fault of the candidate.
const EXCUSES: [Warning; 4] =
    [Warning::LowClock, Warning::Throttled, Warning::BusyCores, Warning::Ungated];

/// A candidate that has entered the race.
pub struct Entrant {
    pub number: usize,
    /// One look for each round that it took part in, and at least one.
    pub looks: Vec<Measurement>,
    pub has_failed: bool,
    /// Whether others may have been dropped for being slower than this one.
    pub has_led: bool,
    /// Its long run, once it has been about to win.
    pub verified: Option<Measurement>,
}

impl Entrant {
    pub fn new(number: usize, look: Measurement) -> Self {
        Self { number, looks: vec![look], has_failed: false, has_led: false, verified: None }
    }

    /// The mean of its long run, if slow calls lift that. It takes the place of the looks' times,
    /// which hold those calls or not by chance.
    pub fn lifted_mean_ns(&self) -> Option<f64> {
        self.verified.as_ref().and_then(cost::lifted_mean_ns)
    }

    fn times(&self) -> impl Iterator<Item = f64> {
        self.looks.iter().map(|look| self.lifted_mean_ns().unwrap_or(look.median_ns))
    }

    pub fn time(&self) -> f64 {
        median(self.times())
    }

    /// The least time that it can fairly be said to take.
    fn least(&self) -> f64 {
        match &self.looks[..] {
            [only] if only.warnings.iter().any(|warning| EXCUSES.contains(warning)) => 0.0,
            // A second sample could contradict a single one. The host's time of a short call is one,
            // unless that call was all that ran.
            [only]
                if only.samples < 2
                    && (only.median_ns > LONG_NS || only.first_call_ns >= only.wall_ns) =>
            {
                0.0
            }
            [only] if self.lifted_mean_ns().is_none() => {
                only.samples_ns.iter().copied().fold(only.host_ns, f64::min)
            }
            _ => self.times().fold(f64::INFINITY, f64::min),
        }
    }

    /// How it stands to the leader round by round, which is unclear until there are enough rounds.
    fn verdict(&self, leader: &[f64], threshold: f64) -> Verdict {
        if self.looks.len() < FEWEST_PAIRED {
            return Verdict::Unclear;
        }
        let speedups = Sorted::new(self.times().zip(leader).map(|(own, leader)| leader / own));
        Verdict::of(speedups.median(), speedups.interval(Z99), threshold)
    }
}

pub fn sort(racers: &mut [&mut Entrant]) {
    // Times are never negative, so their bits are in the same order as they are.
    racers.sort_by_cached_key(|racer| racer.time().to_bits());
}

/// Drops the racers that are clearly slower than the leader, and tells whether more rounds would
/// change nothing. A difference within `threshold` counts as none. There is at least one racer.
pub fn judge(racers: &mut Vec<&mut Entrant>, threshold: f64) -> bool {
    sort(racers);
    racers[0].has_led = true;
    let (leader, time) = (racers[0].times().collect::<Vec<_>>(), racers[0].time());
    let margin = threshold.max(FIRST_MARGIN / leader.len().pow(3) as f64) + NOISES * noise(racers);
    let verdict = |racer: &Entrant| racer.verdict(&leader, threshold);
    racers.retain(|racer| {
        racer.least() <= time * (1.0 + margin) && verdict(racer) != Verdict::Slower
    });
    racers[1..].iter().all(|racer| verdict(racer) == Verdict::Same)
}

/// Puts the winner first among racers that are sorted. Of those within `threshold` of the fastest, it
/// is the `preset`, or else the earliest, so that chance does not decide.
pub fn break_tie(racers: &mut [&mut Entrant], preset: Option<usize>, threshold: f64) {
    let limit = racers[0].time() * (1.0 + threshold);
    let level = racers.iter().enumerate().take_while(|(_, racer)| racer.time() <= limit);
    let first = level.min_by_key(|(_, racer)| (Some(racer.number) != preset, racer.number));
    let place = first.map_or(0, |first| first.0);
    racers[..=place].rotate_right(1);
}

/// The share by which a racer's time usually changes from one look to the next.
fn noise(racers: &[&mut Entrant]) -> f64 {
    let steps = racers.iter().flat_map(|racer| racer.looks.windows(2));
    let shares = steps.map(|two| (two[1].median_ns / two[0].median_ns).ln().abs());
    let shares: Vec<_> = shares.filter(|share| share.is_finite()).collect();
    if shares.is_empty() { 0.0 } else { median(shares) }
}

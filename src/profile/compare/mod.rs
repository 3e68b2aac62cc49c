//! Compares two profiles: each kernel with its counterpart, and the total device time.

mod pairing;
mod speedup;
#[cfg(test)]
mod tests;

use crate::{
    Verdict,
    profile::{Kind, Profile, Row},
};
use pairing::Basis;
pub use speedup::Change;
use speedup::Side;

/// A row with a smaller share of the device time than this, on both sides, fails nothing.
const NEGLIGIBLE: f64 = 0.01;

/// A row of the baseline and its counterpart in the candidate. One of the two may be missing.
#[allow(missing_docs, reason = "it is no part of the API")]
pub struct Pair {
    pub rows: [Option<Row>; 2],
    pub basis: Basis,
    /// How one call has changed, if both sides have times.
    pub change: Option<Change>,
    /// One side's times are net, and the other's floor is not known.
    pub is_unlike: bool,
    pub is_negligible: bool,
}

/// What `sycl-clock compare` needs of the library. It is no part of the API.
#[allow(missing_docs)]
pub struct Changes {
    /// The pair whose total time moved the most comes first.
    pub pairs: Vec<Pair>,
    /// The device time of each side's chosen rows.
    pub seconds: [f64; 2],
    pub total: Option<Change>,
    /// Whether each side was cut short.
    pub partial: [bool; 2],
}

impl Changes {
    /// Compares the kernels and copies whose names are chosen.
    pub fn between(
        profiles: &[Profile; 2],
        is_chosen: &dyn Fn(&str) -> bool,
        threshold: f64,
    ) -> Self {
        let rows = profiles.each_ref().map(|profile| {
            let mut rows = profile.rows();
            rows.retain(|row| row.kind != Kind::Region);
            rows
        });
        // A kernel is chosen by either of its names.
        let mut paired = pairing::pair(rows);
        paired.retain(|(rows, _)| rows.iter().flatten().any(|row| is_chosen(&row.name)));
        let floors = profiles.each_ref().map(Profile::bias_seconds);
        let (mut pairs, mut total) = (Vec::new(), speedup::Total::default());
        for (rows, basis) in paired {
            let sides = Side::both(&rows, floors);
            let change = match &sides {
                Some([Some(baseline), Some(candidate)]) => {
                    speedup::of(baseline, candidate, threshold)
                }
                _ => None,
            };
            let is_unlike = sides.is_none();
            total.add(&sides.unwrap_or_else(|| Side::as_read(&rows)), change);
            pairs.push(Pair { rows, basis, change, is_unlike, is_negligible: false });
        }
        let of = |row: &Option<Row>| row.as_ref().map_or(0.0, |row| row.times.total_seconds);
        let moved = |pair: &Pair| (of(&pair.rows[0]) - of(&pair.rows[1])).abs();
        pairs.sort_by(|a, b| moved(b).total_cmp(&moved(a)));
        let least = NEGLIGIBLE * total.seconds[0].max(total.seconds[1]);
        for pair in &mut pairs {
            let is_timed = pair.rows.iter().flatten().all(|row| row.times.timed() > 0.0);
            pair.is_negligible = is_timed && pair.rows.iter().all(|row| of(row) < least);
        }
        let partial = profiles.each_ref().map(|side| side.processes().iter().any(|it| it.partial));
        // The sum of a part of the calls says nothing of the whole.
        let verdict = |change: Change| match partial {
            [false, false] => change,
            _ => Change { verdict: Verdict::Unclear, ..change },
        };
        Self { pairs, seconds: total.seconds, total: total.change(threshold).map(verdict), partial }
    }

    /// Whether the candidate is slower. If the comparison is `strict`, doubts fail it too.
    pub fn fails(&self, strict: bool) -> bool {
        let weighty = || self.pairs.iter().filter(|pair| !pair.is_negligible);
        let sure = weighty().filter(|pair| pair.basis != Basis::Doubtful);
        let mut changes = sure.filter_map(|pair| pair.change).chain(self.total);
        // A program has many kernels of few calls, so only one that moved needs a clear verdict.
        let is_open = |change: Option<Change>| {
            change.is_none_or(|it| it.verdict == Verdict::Unclear && it.has_moved)
        };
        let is_in_doubt = self.partial.contains(&true)
            || is_open(self.total)
            || self.total.is_some_and(|it| it.verdict == Verdict::Unclear && it.has_few_calls)
            || weighty().any(|pair| pair.basis == Basis::Doubtful || is_open(pair.change));
        changes.any(|change| change.verdict == Verdict::Slower) || (strict && is_in_doubt)
    }
}

impl Pair {
    /// Whether it is not certain that the two rows are of one kernel.
    pub fn is_doubtful(&self) -> bool {
        self.basis == Basis::Doubtful
    }
}

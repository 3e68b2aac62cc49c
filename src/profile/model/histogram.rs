//! The times of any number of calls in bounded memory, from which quantiles follow.

use serde::{Deserialize, Serialize};

/// A bin holds the times that agree in their exponent and in so many more bits. It is then at most
/// 0.8% wide, and all times from a nanosecond to an hour fit in 5,400 bins.
const BITS: u32 = 7;

/// Each bin has the mean of its times in seconds, and their number. The shortest comes first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(Vec<(f64, u64)>);

impl Histogram {
    pub fn add(&mut self, seconds: f64, calls: u64) {
        let bin = |seconds: f64| seconds.to_bits() >> (f64::MANTISSA_DIGITS - 1 - BITS);
        match self.0.binary_search_by_key(&bin(seconds), |known| bin(known.0)) {
            Ok(index) => {
                let (mean, count) = &mut self.0[index];
                *count = count.saturating_add(calls);
                *mean += (seconds - *mean) * (calls as f64 / (*count).max(1) as f64);
            }
            Err(index) => self.0.insert(index, (seconds, calls)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|&(seconds, calls)| self.add(seconds, calls));
    }

    /// Makes every time shorter by so much, but not negative.
    #[cfg(feature = "cli")]
    pub fn take_off(&mut self, seconds: f64) {
        let before = std::mem::take(&mut self.0);
        before.into_iter().for_each(|(mean, calls)| self.add((mean - seconds).max(0.0), calls));
    }

    pub fn calls(&self) -> u64 {
        self.0.iter().map(|bin| bin.1).fold(0, u64::saturating_add)
    }

    pub fn times(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|bin| bin.0)
    }

    /// The time of the call that has so many shorter ones.
    pub fn at_rank(&self, mut rank: u64) -> Option<f64> {
        let holds = |bin: &&(f64, u64)| rank.checked_sub(bin.1).map(|rest| rank = rest).is_none();
        self.0.iter().find(holds).map(|bin| bin.0)
    }

    pub fn median(&self) -> Option<f64> {
        let calls = self.calls();
        Some((self.at_rank(calls.checked_sub(1)? / 2)? + self.at_rank(calls / 2)?) / 2.0)
    }

    /// The shortest time that no more than one call in a hundred exceeds.
    pub fn p99(&self) -> Option<f64> {
        let calls = self.calls();
        self.at_rank(calls.checked_sub(1 + calls / 100)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_of_merged_parts_are_within_a_bin_of_the_true_ones_in_few_bins() {
        let (mut random, mut parts) = (fastrand::Rng::with_seed(1), <[Histogram; 2]>::default());
        let mut times = Vec::from_iter((0..100_000).map(|_| 1e-6 * 1e6_f64.powf(random.f64())));
        times.iter().enumerate().for_each(|(index, &time)| parts[index % 2].add(time, 1));
        let [mut all, other] = parts;
        all.merge(&other);
        times.sort_by(f64::total_cmp);
        assert!((all.median().unwrap() / times[50_000] - 1.0).abs() < 0.008);
        assert!((all.p99().unwrap() / times[98_999] - 1.0).abs() < 0.008);
        assert!(all.calls() == 100_000 && all.0.len() < 2_600, "{}", all.0.len());
        assert_eq!([Histogram::default().median(), Histogram::default().p99()], [None; 2]);
    }
}

//! Order statistics, which assume nothing about the shape of timing noise.

/// The normal quantile of a two-sided 95% interval.
pub const Z95: f64 = 1.96;
/// The normal quantile of a two-sided 99% interval.
pub const Z99: f64 = 2.576;

/// The fewest samples whose range is a 95% interval for their median.
pub const FEWEST_SAMPLES: usize = 6;
/// The standard deviation of normal noise is this many times its median absolute deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;
/// A series is cut into at most this many blocks. That keeps them long, and leaves enough of them
/// for a 95% interval.
const BLOCKS: usize = 10;

/// The mean of the values within a clock's `tick` of their median. Outliers do not move it, and unlike
/// the median it can lie between two ticks.
pub fn mean_near_median(values: impl IntoIterator<Item = f64>, tick: f64) -> Option<f64> {
    let Sorted(values) = Sorted::new(values);
    let middle = [values.get(values.len().checked_sub(1)? / 2)?, &values[values.len() / 2]];
    let near = values.iter().filter(|&value| (middle[0] - tick..=middle[1] + tick).contains(value));
    Some(near.clone().sum::<f64>() / near.count() as f64)
}

/// Values in ascending order, of which there is at least one.
pub struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self(values)
    }

    pub fn values(&self) -> &[f64] {
        &self.0
    }

    pub fn median(&self) -> f64 {
        let len = self.0.len();
        (self.0[(len - 1) / 2] + self.0[len / 2]) / 2.0
    }

    /// The median absolute deviation, scaled to equal the standard deviation of normal noise.
    pub fn spread(&self) -> f64 {
        let centre = self.median();
        MAD_TO_DEVIATION * median(self.0.iter().map(|value| (value - centre).abs()))
    }

    /// Gives the sign test's confidence interval for the median, at the normal quantile `z`. With
    /// few values it is their whole range.
    pub fn interval(&self, z: f64) -> [f64; 2] {
        let outside = outside_interval(self.0.len() as f64, z);
        [self.0[outside], self.0[self.0.len() - 1 - outside]]
    }

    /// Cuts the values into a low and a high group, with the least variance left within the groups.
    /// Each has at least `least` values, and the result is `None` if there are too few for that.
    pub fn split(&self, least: usize) -> Option<(Self, Self)> {
        let (len, total) = (self.0.len(), self.0.iter().sum::<f64>());
        let sums = self.0.iter().scan(0.0, |sum, value| {
            *sum += value;
            Some(*sum)
        });
        let separation = |&(low, sum): &(usize, f64)| {
            let (low, high) = (low as f64, (len - low) as f64);
            low * high * (sum / low - (total - sum) / high).powi(2)
        };
        let cuts = (1..len).zip(sums).filter(|&(cut, _)| cut >= least && len - cut >= least);
        let (cut, _) = cuts.max_by(|a, b| separation(a).total_cmp(&separation(b)))?;
        Some((Self(self.0[..cut].to_vec()), Self(self.0[cut..].to_vec())))
    }
}

/// The sign test's interval for the median of `len` values leaves out so many at either end.
pub fn outside_interval(len: f64, z: f64) -> usize {
    (((len + 1.0 - z * len.sqrt()) / 2.0) as usize).saturating_sub(1)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Sorted::new(values).median()
}

/// Gives a 95% interval for the median of a series. Neighbours in time are alike, which makes the
/// plain interval too narrow, so it is widened to that of the medians of consecutive blocks.
pub fn series_interval(series: &[f64]) -> [f64; 2] {
    let [low, high] = Sorted::new(series.iter().copied()).interval(Z95);
    let blocks = series.chunks(series.len().div_ceil(BLOCKS));
    let [block_low, block_high] =
        Sorted::new(blocks.map(|block| median(block.iter().copied()))).interval(Z95);
    [low.min(block_low), high.max(block_high)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_takes_the_ranks_of_the_sign_test() {
        let ranks = |len: u32, z| Sorted::new((1..=len).map(f64::from)).interval(z);
        assert_eq!(ranks(1, Z95), [1.0, 1.0]);
        assert_eq!(ranks(10, Z95), [2.0, 9.0]);
        assert_eq!(ranks(100, Z95), [40.0, 61.0]);
        assert_eq!(ranks(100, Z99), [37.0, 64.0]);
    }

    #[test]
    fn the_interval_of_a_correlated_series_covers_the_true_median() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut covered = 0;
        for _ in 0..400 {
            let mut level = 0.0;
            let mut next = |_| {
                level = 0.8 * level + rng.f64() - 0.5;
                level
            };
            let [low, high] = series_interval(&(0..300).map(&mut next).collect::<Vec<_>>());
            covered += usize::from(low <= 0.0 && 0.0 <= high);
        }
        assert!(covered >= 372, "{covered} of 400");
    }
}

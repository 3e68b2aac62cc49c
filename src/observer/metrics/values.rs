//! The metrics that the observer has read for a kernel.

use std::collections::{BTreeMap, HashMap};

/// For each launch that was counted, the values of each metric: one for each tile of the device.
#[derive(Clone, Default)]
pub struct Values(Vec<HashMap<String, Vec<f64>>>);

impl Values {
    /// Adds the text of a record.
    pub fn add(&mut self, text: &str) {
        let mut launch = HashMap::<_, Vec<_>>::new();
        for (name, bits) in text.lines().filter_map(|line| line.split_once(' ')) {
            let value = bits.parse().map(f64::from_bits).ok().filter(|it| it.is_finite());
            value.into_iter().for_each(|value| launch.entry(name.into()).or_default().push(value));
        }
        self.0.push(launch);
    }

    /// Of a metric that several launches have, the first one's count.
    fn first(&self, name: &str) -> Option<&Vec<f64>> {
        self.0.iter().find_map(|launch| launch.get(name))
    }

    /// Gives those of the launch that has a metric.
    pub fn beside(&self, name: &str) -> Self {
        Self(Vec::from_iter(self.0.iter().find(|launch| launch.contains_key(name)).cloned()))
    }

    pub fn sum(&self, name: &str) -> Option<f64> {
        Some(self.first(name)?.iter().sum())
    }

    pub fn mean(&self, name: &str) -> Option<f64> {
        Some(self.sum(name)? / self.first(name)?.len() as f64)
    }

    /// Gives a percentage as a share.
    pub fn share(&self, name: &str) -> Option<f64> {
        Some(self.mean(name)? / 100.0)
    }
}

/// Sums the figures of each name, as far as they are known.
pub fn by_name<'a, T: Default + std::ops::AddAssign>(
    figures: impl IntoIterator<Item = (&'a str, Option<T>)>,
) -> BTreeMap<String, T> {
    let mut sums = BTreeMap::<String, T>::new();
    for (name, figure) in figures {
        figure.into_iter().for_each(|figure| *sums.entry(name.into()).or_default() += figure);
    }
    sums
}

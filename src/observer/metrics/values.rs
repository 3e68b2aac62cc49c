//! The metrics that the observer has read for a kernel.

use std::collections::{BTreeMap, HashMap};

/// Each metric has a value for each tile of the device.
#[derive(Clone, Default)]
pub struct Values(HashMap<String, Vec<f64>>);

impl Values {
    /// Adds the text of a record. Of a metric that two launches have, the first one's stays.
    pub fn add(&mut self, text: &str) {
        let mut new = HashMap::<_, Vec<_>>::new();
        for (name, bits) in text.lines().filter_map(|line| line.split_once(' ')) {
            let value = bits.parse().map(f64::from_bits).ok().filter(|it| it.is_finite());
            value.into_iter().for_each(|value| new.entry(name).or_default().push(value));
        }
        new.into_iter().for_each(|(name, values)| _ = self.0.entry(name.into()).or_insert(values));
    }

    pub fn sum(&self, name: &str) -> Option<f64> {
        Some(self.0.get(name)?.iter().sum())
    }

    pub fn mean(&self, name: &str) -> Option<f64> {
        Some(self.sum(name)? / self.0[name].len() as f64)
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

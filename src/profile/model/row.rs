//! A row of a profile.

use super::{
    details::Details,
    sizes::Size,
    times::{Kind, Times},
};
use serde::{Deserialize, Serialize};

/// A kernel or a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Row {
    /// The name, as it was given.
    pub name: String,
    /// Whether it is a region, or which sort of kernel.
    pub kind: Kind,
    /// In a tree, this is the number of regions around the row. In a flat list it is 0.
    pub depth: usize,
    /// Device time for a kernel, and host time for a region.
    pub times: Times,
    /// What else is known of it.
    #[serde(default, skip_serializing_if = "Details::is_empty")]
    pub details: Details,
    /// Its calls by their size, where the file holds single calls' times.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<Size>,
}

impl Row {
    /// Makes a row that is in no region, and has no calls yet.
    pub fn new(name: String, kind: Kind) -> Self {
        let (times, details, sizes) = Default::default();
        Self { name, kind, depth: 0, times, details, sizes }
    }

    /// Adds a call that took so many nanoseconds, or that has no time.
    pub(crate) fn add_call(&mut self, size: &[u64], ns: Option<i64>) {
        let call = Times::of_call(ns);
        self.times.add(&call);
        Size::among(&mut self.sizes, size).add_call(&call);
    }

    /// Adds the calls of another row.
    pub(crate) fn merge(&mut self, other: &Self) {
        match self.times.calls {
            0 => self.details = other.details.clone(),
            _ => self.details.add(&other.details),
        }
        self.times.add(&other.times);
        other.sizes.iter().for_each(|size| Size::among(&mut self.sizes, &size.size).merge(size));
    }

    /// All its calls as one group.
    pub(crate) fn of_any_size(&self) -> Size {
        let mut all = Size::default();
        self.sizes.iter().for_each(|size| all.merge(size));
        Size { times: self.times, ..all }
    }

    pub(crate) fn set_quantiles(&mut self) {
        self.times.set_quantiles(&self.of_any_size().histogram);
        self.sizes.iter_mut().for_each(|size| size.times.set_quantiles(&size.histogram));
    }
}

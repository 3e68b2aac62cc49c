//! The field of a slice of candidates. Those that lie side by side in it count as near each other.

use super::Field;
use crate::{Error, Measurement, Result, Warning};
use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

/// How a candidate is to be measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Plain,
    /// It is checked first.
    Checked,
    /// The run is long, and the check follows it.
    Verified,
}

pub struct List<M> {
    measure: M,
    undrawn: BTreeSet<usize>,
    /// All candidates, in the reverse of the order in which they are drawn by chance.
    shuffled: Vec<usize>,
    /// The way of each candidate's next look, if it has had one.
    ways: BTreeMap<usize, Way>,
    /// Whether other threads work on the device even while the preset runs, and so on their own.
    has_other_threads: bool,
    pub failures: BTreeMap<usize, Error>,
}

impl<M: FnMut(usize, Duration, Way) -> Result<Measurement>> List<M> {
    /// The first candidate is the preset, and is drawn first so that a short race still has it.
    pub fn new(count: usize, measure: M) -> Self {
        let mut shuffled: Vec<_> = (0..count).rev().collect();
        fastrand::shuffle(&mut shuffled[..count.saturating_sub(1)]);
        let (ways, has_other_threads, failures) = Default::default();
        Self { measure, undrawn: (0..count).collect(), shuffled, ways, has_other_threads, failures }
    }

    fn take(&mut self, candidate: usize, budget: Duration, way: Way) -> Option<Measurement> {
        if self.failures.contains_key(&candidate) {
            return None;
        }
        let look = (self.measure)(candidate, budget, way);
        let look = look.map_err(|error| self.failures.insert(candidate, error)).ok()?;
        self.has_other_threads |= candidate == 0 && look.warnings.contains(&Warning::UncountedWork);
        Some(look)
    }
}

impl<M: FnMut(usize, Duration, Way) -> Result<Measurement>> Field for List<M> {
    type Error = Error;

    fn draw(&mut self, near: Option<usize>) -> Result<Option<usize>> {
        let Self { undrawn, shuffled, .. } = self;
        let drawn = match near {
            Some(near) => {
                let around = undrawn.range(..near).next_back().into_iter();
                let around = around.chain(undrawn.range(near..).next());
                around.copied().min_by_key(|other| other.abs_diff(near))
            }
            None => std::iter::from_fn(|| shuffled.pop()).find(|next| undrawn.contains(next)),
        };
        Ok(drawn.filter(|drawn| undrawn.remove(drawn)))
    }

    fn look(&mut self, candidate: usize, budget: Duration) -> Result<Option<Measurement>> {
        let way = self.ways.get(&candidate).copied().unwrap_or(Way::Checked);
        self.ways.entry(candidate).or_insert(Way::Plain);
        Ok(self.take(candidate, budget, way))
    }

    fn verify(&mut self, candidate: usize, budget: Duration) -> Result<Option<Measurement>> {
        self.ways.insert(candidate, Way::Checked);
        let mut look = self.take(candidate, budget, Way::Verified);
        for look in look.iter_mut().filter(|_| self.has_other_threads) {
            look.warnings.retain(|warning| *warning != Warning::UncountedWork);
        }
        Ok(look)
    }

    fn reject(&mut self, candidate: usize, reason: &str) {
        self.failures.insert(candidate, Error::invalid(reason));
    }
}

//! The settings and entry points of a race.

use super::{
    Field, Output, Tuning,
    list::{List, Way},
    race::Race,
};
use crate::{Backend, Bench, Error, Measurement, Result};
use std::time::{Duration, Instant};

/// Races candidates to find the fastest.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tuner {
    bench: Bench,
    budget: Option<Duration>,
}

impl Tuner {
    /// Sees every candidate, however long that takes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the cache, the declared work and the threshold from `bench`. Candidates within the
    /// threshold of the winner are tied with it.
    pub fn bench(self, bench: Bench) -> Self {
        Self { bench, ..self }
    }

    /// Sets the time for the whole race. If that is too short for all candidates, the race draws some
    /// at random and then searches near the best so far. A look that has begun is not cut short.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Finds the candidate with which `work` is fastest. The first one is the *preset*, against which
    /// the winner's speed-up is measured. A candidate whose work fails is listed and cannot win, and
    /// it is an error if all fail.
    pub fn tune<B: Backend, C, T>(
        &self,
        backend: &B,
        candidates: &[C],
        mut work: impl FnMut(&B, &C) -> Result<T>,
    ) -> Result<Tuning> {
        let work = |backend: &B, (): &mut (), candidate: &C| work(backend, candidate);
        self.tune_with_check(backend, candidates, &mut (), |_, (), _| Ok(()), work)
    }

    /// As [`tune`](Self::tune), but a candidate must first pass `check`. That should clear the output,
    /// run the candidate, and fail if the output is wrong. Both closures get `state`, which holds
    /// what they both change. The winner is checked again after many calls, and several times more.
    pub fn tune_with_check<B: Backend, C, S, T>(
        &self,
        backend: &B,
        candidates: &[C],
        state: &mut S,
        mut check: impl FnMut(&B, &mut S, &C) -> Result<()>,
        mut work: impl FnMut(&B, &mut S, &C) -> Result<T>,
    ) -> Result<Tuning> {
        self.tune_by(backend, candidates.len(), |number, bench, way| {
            let candidate = &candidates[number];
            if way == Way::Checked {
                check(backend, state, candidate)?;
            }
            let look = bench.measure(backend, |backend| work(backend, state, candidate))?;
            if way == Way::Verified {
                check(backend, state, candidate)?;
            }
            Ok(look)
        })
    }

    /// As [`tune`](Self::tune), but each candidate's [`Output`] must equal the preset's. `renew`
    /// clears the output, and fills the input with random numbers from a seed. `output` reads the
    /// result of the latest call. The winner is checked again after many calls, with a new seed.
    pub fn tune_with_output<B: Backend, C, S, T>(
        &self,
        backend: &B,
        candidates: &[C],
        state: &mut S,
        mut renew: impl FnMut(&B, &mut S, u64) -> Result<()>,
        mut work: impl FnMut(&B, &mut S, &C) -> Result<T>,
        mut output: impl FnMut(&B, &mut S) -> Result<Output>,
    ) -> Result<Tuning> {
        let mut reference = None;
        self.tune_by(backend, candidates.len(), |number, bench, way| {
            if way == Way::Verified || reference.is_none() {
                reference = None;
                renew(backend, state, fastrand::u64(..))?;
            }
            let look = bench.measure(backend, |it| work(it, state, &candidates[number]))?;
            let mut output_of = |number: usize, seed| {
                renew(backend, state, seed)?;
                work(backend, state, &candidates[number])?;
                backend.finish()?;
                output(backend, state)
            };
            if way != Way::Plain {
                let (seed, right) = match &reference {
                    Some(known) => known,
                    None => {
                        let seed = fastrand::u64(..);
                        &*reference.insert((seed, output_of(0, seed)?))
                    }
                };
                if let Some(how) = output_of(number, *seed)?.mismatch(right) {
                    return Err(Error::invalid(format!("its output is not the preset's: {how}")));
                }
            }
            Ok(look)
        })
    }

    fn tune_by<B: Backend>(
        &self,
        backend: &B,
        count: usize,
        mut measure: impl FnMut(usize, Bench, Way) -> Result<Measurement>,
    ) -> Result<Tuning> {
        if count == 0 {
            return Err(Error::invalid("there is no candidate to tune"));
        }
        let mut list = List::new(count, |number, budget, way| {
            let with = if way == Way::Verified { Bench::long } else { Bench::budget };
            measure(number, with(self.bench.clone(), budget), way)
        });
        let tuning = self.race_by(&mut list, Some(0), &|| backend.now())?;
        let failures: Vec<_> = list.failures.into_iter().collect();
        match tuning {
            Some(tuning) => Ok(Tuning { failures, ..tuning }),
            None => {
                let (count, first) = (failures.len(), &failures[0].1);
                Err(Error::invalid(format!(
                    "all {count} candidates failed, the first with: {first}"
                )))
            }
        }
    }

    /// Races the candidates of a field, and gives `None` if all that it drew failed. The `preset` is
    /// only the baseline of the speed-up, unless the field draws it too.
    pub fn race<F: Field>(
        &self,
        field: &mut F,
        preset: Option<usize>,
    ) -> std::result::Result<Option<Tuning>, F::Error> {
        self.race_by(field, preset, &Instant::now)
    }

    fn race_by<F: Field>(
        &self,
        field: &mut F,
        preset: Option<usize>,
        now: &dyn Fn() -> Instant,
    ) -> std::result::Result<Option<Tuning>, F::Error> {
        self.budget.into_iter().fold(self.bench.clone(), Bench::budget).check()?;
        if self.bench.sustained {
            return Err(Error::invalid(
                "a tuning is made of short measurements, so it cannot be sustained",
            )
            .into());
        }
        let (threshold, budget) = (self.bench.threshold, self.budget);
        Race { field, preset, threshold, budget, now, began: now() }.run()
    }
}

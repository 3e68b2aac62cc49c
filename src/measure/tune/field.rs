//! What goes into a race, and what comes out of it.

use crate::{Comparison, Error, Measurement};
use std::time::Duration;

/// The candidates of a race, which it knows by their numbers. Implement this for candidates that a
/// slice and a closure cannot express, such as those that run in other processes.
pub trait Field {
    /// An error that ends the whole race.
    type Error: From<Error>;

    /// Chooses a candidate that has not been drawn yet, or gives `None` if there is none. When time
    /// is short, the race asks for one that is `near` its leader. Otherwise the choice should be
    /// random, unless all will be drawn anyway.
    fn draw(&mut self, near: Option<usize>) -> Result<Option<usize>, Self::Error>;

    /// Measures a candidate with this [budget](crate::Bench::budget). It gives `None` if the
    /// candidate has failed, which takes it out of the race.
    fn look(
        &mut self,
        candidate: usize,
        budget: Duration,
    ) -> Result<Option<Measurement>, Self::Error>;

    /// Measures a candidate that is about to win, over enough calls to show its rare slow ones but
    /// for no longer than `budget`, and checks its result afterwards. By default this is a look.
    fn verify(
        &mut self,
        candidate: usize,
        budget: Duration,
    ) -> Result<Option<Measurement>, Self::Error> {
        self.look(candidate, budget)
    }

    /// Tells that a candidate is out of the race although it could be measured, and why.
    fn reject(&mut self, candidate: usize, reason: &str);
}

/// The outcome of a race. It prints as a table.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The number of the fastest candidate. A tie goes to the preset, and then to the lowest number.
    pub winner: usize,
    /// The others that could not be told from it, the fastest first.
    pub tied: Vec<usize>,
    /// The winner against the preset, from turns after the race. There is none if the preset failed.
    /// If the preset has won, the speed-up is exactly 1.
    pub comparison: Option<Comparison>,
    /// Every candidate that was seen and did not fail. The winner comes first, then those that are
    /// tied with it, and then the others by their time. One that was dropped early has few samples.
    pub ranking: Vec<(usize, Measurement)>,
    /// The candidates that failed, with their errors. It is empty after
    /// [`Tuner::race`](super::Tuner::race), whose field knows them.
    pub failures: Vec<(usize, Error)>,
}

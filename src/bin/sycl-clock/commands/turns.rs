//! Measures two benchmarks in turns. In a *turn*, each side is measured once.

use crate::{args::Effort, worker::client::Halt};
use std::time::Duration;
use sycl_clock::{
    Comparison, Measurement, Warning,
    private::{flattery, lifted_mean_ns},
};

/// The budget is divided among this many turns, which is the fewest that
/// [`Comparison::in_turns`](sycl_clock::Comparison::in_turns) takes.
const TURNS: u32 = 12;
/// The default budget of each side, which is that of a single measurement.
const BUDGET: Duration = Duration::from_millis(400);
/// The budget of each side with `--quick`. A single measurement's 35 ms would leave a turn under 3
/// ms.
const QUICK_BUDGET: Duration = Duration::from_millis(100);
/// The budget of each side with `--sustained`. The turns follow each other, so the load never stops.
const SUSTAINED_BUDGET: Duration = Duration::from_secs(32);

/// Compares the sides 0 and 1 of `measure`. A long run of each comes first. If that shows slow calls
/// that matter, and does so again, every turn is a long run, and gives its mean.
pub fn compare(
    asked: Effort,
    threshold: f64,
    mut measure: impl FnMut(usize, Effort) -> Result<Measurement, Halt>,
) -> Result<Comparison, Halt> {
    let budget = asked.budget.unwrap_or(match (asked.quick, asked.sustained) {
        (true, _) => QUICK_BUDGET,
        (_, true) => SUSTAINED_BUDGET,
        _ => BUDGET,
    });
    let turn = (budget / TURNS).max(Duration::from_micros(1));
    let short = Effort { budget: Some(turn), reads_counters: false, ..asked };
    let long = Effort { budget: Some(budget.min(BUDGET)), is_long: true, ..short };
    let (first, mut by_means) = ([measure(0, long)?, measure(1, long)?], false);
    for side in (0..2).filter(|&side| lifted_mean_ns(&first[side]).is_some()) {
        by_means = by_means || lifted_mean_ns(&measure(side, long)?).is_some();
    }
    let mut comparison = Comparison::in_turns(threshold, |side| {
        let mut figures = measure(side, if by_means { long } else { short })?;
        figures.median_ns =
            figures.calls.filter(|_| by_means).map_or(figures.median_ns, |it| it.mean_ns);
        Ok::<_, Halt>(figures)
    })?;
    // Only the very first call can show that the input is used up.
    for (figures, first) in
        [&mut comparison.baseline, &mut comparison.candidate].into_iter().zip(&first)
    {
        let slow_start = flattery(first).filter(|warning| *warning == Warning::SlowFirstCall);
        for warnings in [&mut figures.warnings, &mut comparison.warnings] {
            warnings.extend(slow_start.filter(|warning| !warnings.contains(warning)));
        }
    }
    Ok(comparison)
}

//! Measures two benchmarks in turns. In a *turn*, each side is measured once.

use crate::args::Effort;
use std::time::Duration;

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

/// The effort for one side's part of a turn.
pub fn effort(asked: Effort) -> Effort {
    let budget = asked.budget.unwrap_or(match (asked.quick, asked.sustained) {
        (true, _) => QUICK_BUDGET,
        (_, true) => SUSTAINED_BUDGET,
        _ => BUDGET,
    });
    Effort {
        budget: Some((budget / TURNS).max(Duration::from_micros(1))),
        reads_counters: false,
        ..asked
    }
}

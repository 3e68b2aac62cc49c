//! The tables of a profile's idle time.

use super::{Cell, Table, names::ShortNames};
use itertools::Itertools;
use sycl_clock::profile::Idle;

pub fn tables(idle: &Idle, names: &ShortNames) -> [Table; 2] {
    let (mut causes, all) =
        (Table::titled("What the device waited for"), idle.seconds.values().sum::<f64>());
    for (cause, &seconds) in idle.seconds.iter().sorted_by(|a, b| b.1.total_cmp(a.1)) {
        causes.row([
            ("cause", Cell::text(cause)),
            ("idle", Cell::seconds(seconds)),
            ("% of idle", Cell::Number(100.0 * seconds / all.max(f64::MIN_POSITIVE))),
        ]);
    }
    let mut gaps = Table::titled("Longest gaps");
    for gap in &idle.gaps {
        gaps.row([
            ("idle", Cell::seconds(gap.seconds)),
            ("at", Cell::seconds(gap.start_seconds)),
            ("from", names.cell(&gap.before)),
            ("to", names.cell(&gap.after)),
            ("mostly", Cell::text(gap.cause)),
        ]);
    }
    [causes, gaps]
}

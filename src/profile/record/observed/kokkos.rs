//! A *dispatch* is one of Kokkos's labelled loops or deep copies. It begins and ends as a region
//! does, and becomes a row with the device time of the commands in it.

use crate::{
    observer::{names::readable, record::Scope},
    profile::{Kind, Row, Times},
};

pub fn kind_of(scope: Scope) -> Kind {
    match scope {
        Scope::ParallelFor => Kind::ParFor,
        Scope::ParallelReduce => Kind::ParRed,
        Scope::ParallelScan => Kind::ParScan,
        Scope::DeepCopy => Kind::Copy,
        _ => Kind::Region,
    }
}

/// Kokkos names a loop that has no label by the types of its functor and its tag.
pub fn demangle_label(label: &str) -> Option<String> {
    match label.split_once('/') {
        Some((functor, tag)) => Some(format!("{}/{}", readable(functor)?, readable(tag)?)),
        None => readable(label),
    }
}

/// Makes one row of the commands `inside` so many calls of a dispatch.
pub fn fold(calls: u64, inside: &[&Row]) -> Option<Row> {
    let longest =
        inside.iter().max_by(|a, b| a.times.total_seconds.total_cmp(&b.times.total_seconds));
    let mut row = (*longest?).clone();
    if inside.len() > 1 || row.times.calls != calls {
        // Which commands belong to which call is not recorded, so no single call's time is known.
        row.times = Times {
            calls,
            untimed_calls: inside.iter().map(|row| row.times.untimed_calls).max()?.min(calls),
            total_seconds: inside.iter().map(|row| row.times.total_seconds).sum(),
            ..Times::default()
        };
        row.sizes.clear();
        let sum =
            |of: fn(&&Row) -> Option<u64>| inside.iter().filter_map(of).reduce(u64::saturating_add);
        (row.details.bytes, row.details.timed_bytes) =
            (sum(|row| row.details.bytes), sum(|row| row.details.timed_bytes));
    }
    Some(row)
}

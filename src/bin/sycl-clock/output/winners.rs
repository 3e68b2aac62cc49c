//! The winners of a tuning, as a table and as notes.

use super::{Cell, Table, id_columns};
use itertools::Itertools;
use std::collections::HashMap;
use sycl_clock::results::{Against, Best, Id, Results};

pub(super) fn ratio(ratio: impl Into<Option<f64>>) -> Cell {
    let ratio = ratio.into().filter(|ratio| !ratio.is_nan());
    ratio.map_or(Cell::Empty, |ratio| Cell::Shown(format!("{ratio:.3}"), ratio))
}

/// The cells that tell how a benchmark stands to its baseline.
pub(super) fn standing(against: Option<&Against>) -> [(&'static str, Cell); 4] {
    let interval = against.and_then(|against| against.interval);
    [
        ("speed-up", ratio(against.and_then(|against| against.speedup))),
        ("at least", ratio(interval.map(|ends| ends[0]))),
        ("at most", ratio(interval.map(|ends| ends[1]))),
        ("verdict", against.map_or(Cell::Empty, |against| Cell::verdict(against.verdict))),
    ]
}

/// Marks the winners, and those that are tied with one.
pub(super) fn places(results: &Results) -> HashMap<&Id, Cell> {
    let all = || results.best.iter().flatten();
    let tied = all().flat_map(|best| &best.tied).map(|id| (id, Cell::text("tied")));
    tied.chain(all().map(|best| (&best.id, Cell::Good("winner".into())))).collect()
}

pub(super) fn table(results: &Results, own: &[&str]) -> Option<Table> {
    let best = results.best.as_ref().filter(|best| !best.is_empty())?;
    let times: HashMap<_, _> = results.results.iter().map(|it| (&it.id, &it.measurement)).collect();
    let id_cells = id_columns::cells(best.iter().map(|best| &best.id), own);
    let mut table = Table::titled("Winners").with_minor(&["at most", "at least"]);
    for Best { id, tied, against, seen, candidates, .. } in best {
        let time = times.get(id).map_or(Cell::Empty, |it| Cell::Time(it.median_ns));
        let is_preset = against.as_ref().is_some_and(|against| against.baseline == *id);
        let against = against.as_ref().filter(|_| !is_preset);
        let over = against.iter().map(|against| &against.baseline).join("");
        let rest = [
            ("over", Cell::text(if is_preset { "none: it is the preset" } else { &over })),
            ("tied", Cell::Count(tied.len() as u64)),
            ("seen", Cell::text(format!("{seen} of {candidates}"))),
        ];
        let cells = [("median", time)].into_iter().chain(standing(against)).chain(rest);
        table.row(id_cells(id).into_iter().chain(cells.map(|(name, cell)| (name.into(), cell))));
    }
    Some(table)
}

pub(super) fn note(results: &Results) -> Option<String> {
    let all = || results.best.iter().flatten();
    let (seen, candidates): (u64, u64) =
        (all().map(|best| best.seen).sum(), all().map(|best| best.candidates).sum());
    (seen < candidates).then(|| {
        format!("the budget let {seen} of {candidates} candidates be seen, so a faster one may be among the rest")
    })
}

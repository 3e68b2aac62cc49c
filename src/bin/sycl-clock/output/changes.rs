//! Turns the comparison of two profiles into a document.

use super::{Cell, Document, Table, comparisons::SIDES, names::ShortNames};
use itertools::Itertools;
use serde_json::json;
use sycl_clock::{
    Verdict,
    profile::{Change, Changes, Pair, Profile, Row},
};

const MINOR: [&str; 4] = ["at most", "at least", "calls before", "calls after"];

pub fn document(
    changes: &Changes,
    profiles: &[Profile; 2],
    names: &ShortNames,
    threshold: f64,
) -> Document<'static> {
    let (mut table, mut entries) =
        (Table::titled("Kernels that changed").with_minor(&MINOR), Vec::new());
    let (listed, unchanged): (Vec<_>, Vec<_>) =
        changes.pairs.iter().partition(|it| has_changed(it));
    for pair in listed {
        let Pair { rows, change, is_negligible, .. } = pair;
        let Some(row) = rows.iter().flatten().last() else { continue };
        let [old, new] = rows.each_ref().map(|row| row.as_ref().map(|row| row.times));
        let finding = match (change, rows) {
            (Some(change), _) => change.verdict.to_string(),
            (_, [None, _]) => "new".into(),
            (_, [_, None]) => "gone".into(),
            _ if pair.is_unlike => "only one side is exact".into(),
            _ => "untimed".into(),
        };
        entries.push(json!({
            "name": row.name, "kind": row.kind, "baseline": old, "candidate": new,
            "speedup": change.map(|it| it.speedup), "interval": change.map(|it| it.interval),
            "change": finding, "baseline_name": former_name(pair), "paired_by": pair.basis,
            "negligible": is_negligible,
        }));
        let means = [old, new].map(|times| times.and_then(|times| times.mean_seconds()));
        let remarks = [(*is_negligible, "negligible"), (pair.is_doubtful(), "doubtful pair")];
        let rest = [
            ("calls before", old.map_or(Cell::Empty, |times| Cell::Count(times.calls))),
            ("calls after", new.map_or(Cell::Empty, |times| Cell::Count(times.calls))),
            ("change", change.map_or(Cell::text(&finding), |it| Cell::verdict(it.verdict))),
            ("was", former_name(pair).map_or(Cell::Empty, |name| names.cell(name))),
            ("notes", Cell::text(remarks.iter().filter(|it| it.0).map(|it| it.1).join(", "))),
        ];
        table.row(
            [("name", names.cell(&row.name))]
                .into_iter()
                .chain(figures(*change, means))
                .chain(rest),
        );
    }
    let mut total = Table::titled("Total device time");
    let verdict = changes.total.map_or(Verdict::Unclear, |it| it.verdict);
    total.row(
        figures(changes.total, changes.seconds.map(Some))
            .into_iter()
            .chain([("change", Cell::verdict(verdict))]),
    );

    let renamed = unchanged.iter().filter(|pair| former_name(pair).is_some()).count();
    let of_those = (renamed > 0).then(|| format!("; of those, {renamed} had another name"));
    let mut notes = vec![format!(
        "{} changed, and {} did not{}",
        entries.len(),
        unchanged.len(),
        of_those.unwrap_or_default()
    )];
    notes.extend(doubts(changes, profiles));
    let json = json!({
        "schema": 1, "threshold": threshold, "changed": entries, "unchanged": unchanged.len(),
        "total": {
            "baseline_seconds": changes.seconds[0], "candidate_seconds": changes.seconds[1],
            "speedup": changes.total.map(|it| it.speedup),
            "interval": changes.total.map(|it| it.interval), "change": verdict,
        },
        "notes": notes,
    });
    Document { tables: vec![table, total], notes, ..Document::new("Comparison of profiles", json) }
}

/// The time of a negligible row is often noise, so only a verdict lists it.
fn has_changed(pair: &Pair) -> bool {
    let ([Some(old), Some(new)], Some(change)) = (&pair.rows, pair.change) else { return true };
    let has_moved = change.has_moved && !(pair.is_negligible && change.verdict == Verdict::Unclear);
    let calls = |row: &Row| row.sizes.iter().map(|group| group.times.calls).collect_vec();
    let has_other_mix = !old.sizes.is_empty() && !new.sizes.is_empty() && calls(old) != calls(new);
    has_moved || has_other_mix || old.times.calls != new.times.calls || pair.is_doubtful()
}

fn former_name(pair: &Pair) -> Option<&str> {
    let [Some(old), Some(new)] = &pair.rows else { return None };
    (old.name != new.name).then_some(&old.name)
}

fn figures(change: Option<Change>, seconds: [Option<f64>; 2]) -> [(&'static str, Cell); 5] {
    let [old, new] = change.map_or(seconds, |change| change.seconds.map(Some));
    let ratio = |of: fn(Change) -> f64| {
        change.map(of).map_or(Cell::Empty, |ratio| Cell::Shown(format!("{ratio:.3}"), ratio))
    };
    [
        ("baseline", Cell::seconds(old)),
        ("candidate", Cell::seconds(new)),
        ("speed-up", ratio(|it| it.speedup)),
        ("at least", ratio(|it| it.interval[0])),
        ("at most", ratio(|it| it.interval[1])),
    ]
}

fn doubts(changes: &Changes, profiles: &[Profile; 2]) -> Vec<String> {
    let cut = SIDES.iter().zip(changes.partial).filter(|side| side.1);
    let mut notes = cut
        .map(|(side, _)| {
            format!("the {side} was cut short, or its program failed, so the total has no verdict")
        })
        .collect_vec();
    if changes.total.is_some_and(|it| it.has_few_calls) {
        notes.push(
            "most of the time is in kernels of under six calls, so only a large change shows"
                .into(),
        );
    }
    let devices = profiles.each_ref().map(|profile| {
        let hardware = profile.processes().iter().flat_map(|process| &process.hardware);
        // Earlier releases saw only SYCL, and said so.
        hardware.map(|it| it.to_string().replace("(SYCL on ", "(")).sorted().dedup().join("; ")
    });
    if devices[0] != devices[1] {
        notes.push(format!("the devices differ: {}", devices.join(" against ")));
    }
    notes
}

//! Turns measurements into a document.

use super::{
    Cell, Document, Table,
    figures::{self, RATES},
    google, id_columns, kernels, names, provenance,
    table::name_of,
    winners,
};
use anyhow::Result;
use itertools::Itertools;
use serde_json::json;
use sycl_clock::{
    CallTimes, Command, Hardware, Warning,
    results::{Id, Record, Results},
};

pub(super) const CUT_SHORT: &str = "interrupted: these are the benchmarks that had finished";
/// The headings of the table's own columns, which no parameter's may be.
const OWN: [&str; 25] = [
    "place",
    "over",
    "tied",
    "seen",
    "median",
    "margin %",
    "floor",
    "net",
    "host",
    "samples",
    "mean",
    "min",
    "p99",
    "max",
    "GFLOP/s",
    "GB/s",
    "M elements/s",
    "speed-up",
    "at least",
    "at most",
    "verdict",
    "cache",
    "conditions",
    "measured on",
    "notes",
];

const MINOR: [&str; 11] = [
    "conditions",
    "samples",
    "cache",
    "host",
    "min",
    "max",
    "floor",
    "p99",
    "at most",
    "at least",
    "margin %",
];

/// Lists cases that were not measured, each with what stands against it.
pub fn list(cases: &[(Id, Option<String>)]) -> Document<'static> {
    let (id_cells, mut table) =
        (id_columns::cells(cases.iter().map(|case| &case.0), &OWN), Table::default());
    for (id, note) in cases {
        table.row(
            id_cells(id)
                .into_iter()
                .chain([("notes".into(), note.as_ref().map_or(Cell::Empty, Cell::text))]),
        );
    }
    let entry = |(id, note): &(Id, _)| json!({"name": id.name, "params": id.params, "note": note});
    let mut document = Document::new(
        "Benchmarks",
        json!({"schema": 1, "benchmarks": cases.iter().map(entry).collect_vec()}),
    );
    document.tables.push(table);
    document
}

/// The document of several runs, each under its name, whose rows are `merged`.
pub fn of_runs<'a>(merged: &'a Results, runs: &'a [(String, Results)]) -> Result<Document<'a>> {
    let mut document = document(merged)?;
    document.page_tables =
        vec![provenance::table(runs.iter().map(|(name, run)| (&**name, &run.provenance)))];
    document.figures = Box::new(|| {
        Ok(figures::histories(runs)?.into_iter().chain(figures::of_results(merged)?).collect())
    });
    Ok(document)
}

/// Gives the table's title if all its figures come from the same hardware, and else `None`.
pub(super) fn sole<'a>(mut hardware: impl Iterator<Item = &'a Hardware>) -> Option<String> {
    hardware.all_equal_value().ok().map(Hardware::to_string)
}

pub fn document(results: &Results) -> Result<Document<'_>> {
    let measurements = || results.results.iter().map(|record| &record.measurement);
    let device = sole(measurements().map(|measurement| &measurement.hardware));
    let ids = results.results.iter().map(|record| &record.id);
    let id_cells =
        id_columns::cells(ids.chain(results.unmeasured.iter().map(|other| &other.id)), &OWN);

    let has_slow_calls = measurements().any(|m| m.warnings.contains(&Warning::RareSlowCalls));
    let has_baseline = results.results.iter().any(|record| record.against.is_some());
    let places = winners::places(results);
    let mut table = Table::titled(device.as_deref().unwrap_or_default()).with_minor(&MINOR);
    for Record { id, measurement: m, failed_check, against, .. } in &results.results {
        let warnings = m.warnings.iter().map(name_of);
        let notes = match failed_check {
            Some(why) => {
                Cell::Bad([format!("CHECK FAILED: {why}")].into_iter().chain(warnings).join(", "))
            }
            None => Cell::text(warnings.format(", ")),
        };
        let reach = 50.0 * (m.interval_ns[1] - m.interval_ns[0]) / m.median_ns.abs().max(1.0);
        let times = [
            ("median", Cell::Time(m.median_ns.max(0.0))),
            // One sample shows nothing of how far the next would differ.
            (
                "margin %",
                if m.samples > 1 { Cell::Shown(format!("{reach:.1}"), reach) } else { Cell::Empty },
            ),
            ("floor", Cell::Time(m.floor_ns)),
            ("net", Cell::Time(m.net_ns.max(0.0))),
            ("host", Cell::Time(m.host_ns)),
            ("samples", Cell::Count(m.samples as u64)),
        ];
        // These would only widen the table, unless the median is not the whole story.
        let calls = m.calls;
        let of_calls =
            |field: fn(CallTimes) -> f64| calls.map(field).map_or(Cell::Empty, Cell::Time);
        let spread = [
            ("mean", of_calls(|calls| calls.mean_ns)),
            ("min", of_calls(|calls| calls.min_ns)),
            ("p99", of_calls(|calls| calls.p99_ns)),
            ("max", of_calls(|calls| calls.max_ns)),
        ];
        let rates = RATES.map(|(unit, rate)| (unit, rate(m).map_or(Cell::Empty, Cell::Number)));
        let standing = winners::standing(against.as_ref()).into_iter().filter(|_| has_baseline);
        let place =
            results.best.iter().map(|_| ("place", places.get(id).cloned().unwrap_or(Cell::Empty)));
        let rest = [
            ("cache", Cell::name_of(m.cache)),
            ("measured on", if device.is_some() { Cell::Empty } else { Cell::text(&m.hardware) }),
            ("notes", notes),
        ];
        let conditions = m.conditions.iter().map(|now| ("conditions", Cell::text(now)));
        let cells = place
            .chain(times)
            .chain(spread.into_iter().filter(|_| has_slow_calls))
            .chain(rates)
            .chain(standing)
            .chain(conditions)
            .chain(rest)
            .map(|(name, cell)| (name.into(), cell));
        table.row(id_cells(id).into_iter().chain(cells));
    }
    // A tuning can skip thousands of candidates, so they are only counted.
    let (skipped, listed): (Vec<_>, Vec<_>) =
        results.unmeasured.iter().partition(|other| other.skipped && results.best.is_some());
    for other in listed {
        let note = match other.skipped {
            true => Cell::Text(format!("skipped: {}", other.reason)),
            false => Cell::Bad(format!("FAILED: {}", other.reason)),
        };
        table.row(id_cells(&other.id).into_iter().chain([("notes".into(), note)]));
    }

    let mut document = Document::new("Benchmarks", serde_json::to_value(results)?);
    document.tables.push(table);
    // A tuning has too many rows for their commands to be read.
    document.tables.extend(commands(&results.results).filter(|_| results.best.is_none()));
    document.tables.extend(kernels::tables(&counted(results)));
    document.tables.extend(winners::table(results, &OWN));
    // In a tuning, those that were dropped have few samples on purpose, and need no advice.
    let advised =
        results.results.iter().filter(|it| places.is_empty() || places.contains_key(&it.id));
    document.warn(advised.flat_map(|record| record.measurement.warnings.iter().copied()));
    document.notes.extend(measurements().filter_map(|m| m.unseen.clone()).unique());
    document.notes.extend(skipped.first().map(|first| {
        format!(
            "{} of the candidates were skipped, such as {}: {}",
            skipped.len(),
            first.id,
            first.reason
        )
    }));
    document.notes.extend(winners::note(results));
    document.notes.extend(results.partial.then(|| CUT_SHORT.to_owned()));
    document.page_tables.push(provenance::table([("", &results.provenance)]));
    document.google = Some(Box::new(|| google::json(results)));
    document.figures = Box::new(|| {
        let roofline = kernels::roofline(&counted(results), results.peaks)?;
        Ok(roofline.into_iter().chain(figures::of_results(results)?).collect())
    });
    Ok(document)
}

/// A kernel goes by its benchmark's name, unless that has several.
fn counted(results: &Results) -> Vec<kernels::Counted<'_>> {
    let mut counted = Vec::new();
    for Record { id, measurement, .. } in &results.results {
        let commands = measurement
            .commands
            .iter()
            .filter_map(|one| Some((&*one.name, one.counters.as_ref()?)));
        let short = names::shorten(commands.clone().map(|one| one.0));
        let title =
            |name| if short.len() > 1 { format!("{id}: {}", short[name]) } else { id.to_string() };
        counted.extend(commands.map(|(name, counters)| (title(name), counters)));
    }
    counted
}

/// Lists the commands of the benchmarks whose calls submit several, that spill, or that ran on a GPU.
fn commands(records: &[Record]) -> Option<Table> {
    let is_plain = |commands: &[Command]| match commands {
        [Command { count: 1, spill_bytes: 0, resources, .. }] => resources.simd_width.is_none(),
        _ => commands.is_empty(),
    };
    let listed =
        records.iter().filter(|record| !is_plain(&record.measurement.commands)).collect_vec();
    let all = || {
        listed
            .iter()
            .flat_map(|record| record.measurement.commands.iter().map(move |one| (record, one)))
    };
    let short = names::shorten(all().map(|(_, command)| &*command.name));
    let mut table = Table::titled("Commands of one call").with_minor(&[
        "local",
        "limited by",
        "SIMD",
        "private",
        "registers",
    ]);
    for (
        record,
        Command {
            name, count, share, on_other_queue, spill_bytes, private_bytes, resources, ..
        },
    ) in all()
    {
        let percent =
            share.map(|share| Cell::Shown(format!("{:.1}", 100.0 * share), 100.0 * share));
        let cells = [
            ("benchmark", Cell::text(&record.id)),
            ("command", Cell::Short(short[name].clone(), name.clone())),
            ("count", Cell::Count((*count).into())),
            ("share %", percent.unwrap_or(Cell::Empty)),
            ("other queue", if *on_other_queue { Cell::flag(true) } else { Cell::Empty }),
            ("spilled", kernels::count(Some(*spill_bytes))),
            ("private", kernels::count(Some(*private_bytes))),
        ];
        table.row(cells.into_iter().chain(kernels::resources(resources)));
    }
    (!listed.is_empty()).then_some(table)
}

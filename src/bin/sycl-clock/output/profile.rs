//! Turns a profile into a document.

use super::{
    Cell, Document, Table, findings, idle,
    kernels::{self, count},
    names::{self, ShortNames},
    shares, timeline,
};
use crate::args::Rows;
use itertools::Itertools;
use serde_json::{Value, json};
use sycl_clock::{
    Nanos,
    profile::{Branch, Details, Kind, Profile, Row},
};

/// A table prints so many rows unless the user asks for another number.
const TOP: usize = 20;
const MINOR: [&str; 13] = [
    "min",
    "max",
    "% of program",
    "average",
    "type",
    "p99",
    "slowest process",
    "exact",
    "local",
    "limited by",
    "SIMD",
    "private",
    "bytes",
];

pub fn document(profile: &Profile, wanted: Rows) -> Document<'_> {
    let (summary, rows, branches) = (profile.summary(), profile.rows(), profile.branches());
    let (names, idle) = (ShortNames::of(&rows), profile.idle());
    let top = Some(wanted.top.unwrap_or(TOP)).filter(|&top| top > 0).unwrap_or(usize::MAX);
    let mut tables = vec![flat(profile, &rows, &names, top, wanted.by_size)];
    tables.extend(
        branches.iter().any(|branch| branch.row.depth > 0).then(|| tree(&branches, &names, top)),
    );
    tables.extend(kernels::tables(&counted(&rows, &names)));
    tables.push(totals(profile));
    tables.extend(idle.iter().flat_map(|idle| idle::tables(idle, &names)));
    let findings =
        idle.iter().flat_map(|it| findings::of(&summary, it, &rows, &names)).collect_vec();
    let notes = bias_note(profile, &rows).into_iter().chain(profile.notes()).collect_vec();
    let json = json!({
        "schema": 1, "summary": summary, "rows": without_bins(&rows),
        "tree": without_bins(&profile.tree()), "imbalance": imbalance(profile), "notes": notes,
        "idle": idle, "findings": findings,
    });
    // Kokkos's layout has no room for what the observer tells besides times.
    let is_plain = summary.host_costs.is_none() && wanted.top.is_none() && !wanted.by_size;
    Document {
        tables,
        notes,
        facts: facts(profile),
        findings: findings.into_iter().map(|finding| finding.text).collect(),
        leads_with_figures: true,
        text: is_plain.then(|| profile.to_string()),
        figures: Box::new(move || {
            let timeline = timeline::figure(profile.processes(), &rows, &names);
            let roofline = kernels::roofline(&counted(&rows, &names), None)?;
            Ok([shares::figure(&summary, &rows, &names)]
                .into_iter()
                .chain(roofline)
                .chain(timeline)
                .collect())
        }),
        ..Document::new("Profile", json)
    }
}

fn counted<'a>(rows: &'a [Row], names: &ShortNames) -> Vec<kernels::Counted<'a>> {
    rows.iter()
        .filter_map(|row| Some((names.get(&row.name), row.details.counters.as_ref()?)))
        .collect()
}

/// A report has the quantiles of each size, and only a saved profile needs the histograms.
fn without_bins(rows: &[Row]) -> Value {
    let of_row = |row: &Row| {
        let mut json = json!(row);
        let sizes = row.sizes.iter().map(|group| json!({"size": group.size, "times": group.times}));
        json["sizes"] = sizes.collect();
        json
    };
    rows.iter().map(of_row).collect()
}

fn imbalance(profile: &Profile) -> Value {
    let mut imbalance = profile.imbalance();
    imbalance.iter_mut().flat_map(|it| &mut it.rows).for_each(|(row, _)| row.sizes.clear());
    json!(imbalance)
}

fn devices(profile: &Profile) -> String {
    let hardware = profile.processes().iter().flat_map(|process| &process.hardware);
    hardware.map(ToString::to_string).unique().join("; ")
}

fn facts(profile: &Profile) -> Vec<(&'static str, String)> {
    let (summary, processes) = (profile.summary(), profile.processes().iter());
    let words = processes.clone().map(|process| &process.command).filter(|words| !words.is_empty());
    let commands =
        words.unique().filter_map(|it| shlex::try_join(it.iter().map(|word| &**word)).ok());
    let (total, busy) = (Nanos(summary.total_seconds * 1e9), summary.percent_in_kernels);
    let facts = [
        ("Command", commands.take(TOP).join("; ")),
        ("Date", processes.filter_map(|process| process.date.clone()).min().unwrap_or_default()),
        ("Device", devices(profile)),
        ("Time", format!("{total}, with a device busy for {busy:.1}% of it")),
    ];
    facts.into_iter().filter(|fact| !fact.1.is_empty()).collect()
}

/// Gives a row for each size of a row's calls.
fn by_size(row: &Row) -> Vec<Row> {
    if row.sizes.len() < 2 {
        return vec![row.clone()];
    }
    let mut whole = row.clone();
    let groups = std::mem::take(&mut whole.sizes).into_iter().map(|group| {
        let (mut part, size) = (whole.clone(), Some(group.size).filter(|size| !size.is_empty()));
        let (details, timed) = (&mut part.details, group.times.calls - group.times.untimed_calls);
        let bytes = |calls: u64| {
            Some(size.as_ref().filter(|_| row.kind == Kind::Copy)?[0].saturating_mul(calls))
        };
        (details.bytes, details.timed_bytes) = (bytes(group.times.calls), bytes(timed));
        // Only the largest launch's work-group is known.
        details.local_range.take_if(|_| size != details.global_range);
        (details.global_range, details.ranges_vary) =
            (size.filter(|_| row.kind != Kind::Copy), false);
        part.times = group.times;
        part
    });
    groups.collect()
}

fn flat(profile: &Profile, rows: &[Row], names: &ShortNames, top: usize, splits: bool) -> Table {
    let (summary, imbalance) = (profile.summary(), profile.imbalance().filter(|_| !splits));
    let split = splits.then(|| {
        let parts = rows.iter().flat_map(by_size);
        parts
            .sorted_by(|a, b| b.times.total_seconds.total_cmp(&a.times.total_seconds))
            .collect_vec()
    });
    let rows = split.as_deref().unwrap_or(rows);
    let mut table =
        Table::titled("Regions and kernels").with_minor(&MINOR).split_at("bytes", "Their details");
    // Regions have the time of the host, and so must not take the kernels' places.
    let mut places = [0, 0];
    let is_spare = |row: &Row| {
        let place = &mut places[usize::from(row.kind == Kind::Region)];
        *place += 1;
        *place > top
    };
    let spare = rows.iter().map(is_spare).collect_vec();
    if spare.contains(&true) {
        let share: f64 =
            shares::commands(rows).skip(top).map(|row| summary.percent_of_kernels(row)).sum();
        table.when_short = format!(
            ", without {} more that have {:.1}% of the device time (--top 0 prints all)",
            spare.iter().filter(|&&is_spare| is_spare).count(),
            share.abs()
        );
    }
    for (index, row) in rows.iter().enumerate() {
        let spread = imbalance.as_ref().map(|imbalance| imbalance.rows[index].1);
        let slowest = spread.map(|spread| &profile.processes()[spread.slowest].name);
        // A region has the host's time, which only Kokkos's layout sets against that of the kernels.
        let share = (row.kind != Kind::Region || summary.host_costs.is_none())
            .then(|| summary.percent_of_kernels(row));
        let cells = [
            ("name", names.cell(&row.name)),
            ("source", source(&row.details)),
            ("type", Cell::text(row.kind)),
            ("total", Cell::seconds(row.times.total_seconds)),
            ("calls", Cell::Count(row.times.calls)),
            ("average", Cell::seconds(row.times.mean_seconds())),
            ("median", Cell::seconds(row.times.median_seconds)),
            ("p99", Cell::seconds(row.times.p99_seconds)),
            ("min", Cell::seconds(row.times.min_seconds)),
            ("max", Cell::seconds(row.times.max_seconds)),
            ("% of kernels", share.map_or(Cell::Empty, Cell::Number)),
            ("% of program", Cell::Number(summary.percent_of_program(row))),
            ("% imbalance", spread.map_or(Cell::Empty, |spread| Cell::Number(spread.percent))),
            ("slowest process", slowest.map_or(Cell::Empty, Cell::text)),
        ];
        table.row(cells.into_iter().chain(details(row).filter(|_| summary.host_costs.is_some())));
        if spare[index] {
            table.spare_row();
        }
    }
    table
}

fn source(details: &Details) -> Cell {
    let Some(whole) = &details.source else { return Cell::Empty };
    let short = match details.source_line() {
        Some(_) => whole.rsplit('/').next().unwrap_or(whole).into(),
        None => names::shorten([&**whole].into_iter()).into_values().collect(),
    };
    Cell::Short(short, whole.clone())
}

fn details(Row { times, details, .. }: &Row) -> impl Iterator<Item = (&'static str, Cell)> {
    let Details { global_range, local_range, .. } = details;
    let rate = details.timed_bytes.filter(|_| times.total_seconds > 0.0);
    let sides = |range: &Vec<u64>| range.iter().join("x");
    let range = global_range.as_ref().map(|global| {
        let local = local_range.as_ref().map(|local| format!(" / {}", sides(local)));
        format!(
            "{}{}{}",
            if details.ranges_vary { "to " } else { "" },
            sides(global),
            local.unwrap_or_default()
        )
    });
    [
        ("bytes", count(details.bytes)),
        (
            "GB/s",
            rate.map_or(Cell::Empty, |bytes| {
                Cell::Number(bytes as f64 / times.total_seconds / 1e9)
            }),
        ),
        ("range", range.map_or(Cell::Empty, Cell::Text)),
        ("private", count(details.private_bytes)),
        ("spilled", count(details.spill_bytes)),
        ("untimed", count(Some(times.untimed_calls))),
        ("exact", if details.exact { Cell::flag(true) } else { Cell::Empty }),
    ]
    .into_iter()
    .chain(kernels::resources(&details.resources))
}

/// It prints the `top` longest rows. A region counts with the longest of its own time and the
/// times within it, so no row is printed without those around it.
fn tree(branches: &[Branch], names: &ShortNames, top: usize) -> Table {
    let (mut weights, mut path) = (vec![0.0_f64; branches.len()], Vec::new());
    for (index, Branch { row, .. }) in branches.iter().enumerate() {
        path.truncate(row.depth);
        path.push(index);
        path.iter().for_each(|&step| weights[step] = weights[step].max(row.times.total_seconds));
    }
    let order = (0..branches.len()).sorted_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    let printed = order.take(top).sorted().collect_vec();
    let mut table = Table::titled("Tree");
    table.keeps_order = true;
    if branches.len() > top {
        table.when_short = format!(", without {} more rows", branches.len() - top);
    }
    for (index, Branch { row, own_seconds, device_seconds, .. }) in branches.iter().enumerate() {
        table.row([
            ("name", Cell::Text("│ ".repeat(row.depth) + &*names.get(&row.name))),
            ("type", Cell::text(row.kind)),
            ("calls", Cell::Count(row.times.calls)),
            ("inclusive", Cell::seconds(row.times.total_seconds)),
            ("own", Cell::seconds(*own_seconds)),
            ("on the device", Cell::seconds(*device_seconds)),
        ]);
        if printed.binary_search(&index).is_err() {
            table.spare_row();
        }
    }
    table
}

fn totals(profile: &Profile) -> Table {
    let (summary, mut table) = (profile.summary(), Table::titled("Summary"));
    let (costs, processes) = (summary.host_costs, profile.processes());
    let outside = if costs.is_some() { "device idle" } else { "outside kernels" };
    let has_copies = summary.copy_calls > 0;
    let of_copies = |cell| if has_copies { cell } else { Cell::Empty };
    let (inside, share) =
        if has_copies { ("device busy", "% busy") } else { ("in kernels", "% in kernels") };
    table.row([
        ("processes", Cell::Count(processes.len() as u64)),
        ("devices", costs.map_or(Cell::Empty, |_| Cell::text(devices(profile)))),
        ("total", Cell::seconds(summary.total_seconds)),
        (inside, Cell::seconds(summary.in_kernels_seconds)),
        (outside, Cell::seconds(summary.outside_kernels_seconds)),
        (share, Cell::Number(summary.percent_in_kernels)),
        ("kernel calls", Cell::Count(summary.kernel_calls)),
        (
            "sum of kernels",
            of_copies(Cell::seconds(summary.summed_kernel_seconds - summary.copy_seconds)),
        ),
        ("copy calls", of_copies(Cell::Count(summary.copy_calls))),
        ("sum of copies", of_copies(Cell::seconds(summary.copy_seconds))),
        ("host, in JIT compilation", Cell::seconds(costs.map(|costs| costs.jit_seconds))),
        ("host, in allocation", Cell::seconds(costs.map(|costs| costs.allocation_seconds))),
        ("host, waiting", Cell::seconds(costs.map(|costs| costs.waiting_seconds))),
    ]);
    if costs.is_some() { table.sideways() } else { table }
}

/// Says how much too long the times are that are not net, if there are any.
fn bias_note(profile: &Profile, rows: &[Row]) -> Option<String> {
    profile.summary().host_costs?;
    let mut timed = rows.iter().filter(|row| row.times.mean_seconds().is_some());
    timed.find(|row| row.kind != Kind::Region && !row.details.exact)?;
    let which =
        if rows.iter().any(|row| row.details.exact) { "that is not marked exact " } else { "" };
    let excess = profile
        .bias_seconds()
        .map_or("an empty kernel's time, which was not measured".into(), |seconds| {
            format!("about {}, which is what an empty kernel reads", Nanos(seconds * 1e9))
        });
    Some(format!("each call {which}reads too long by {excess}"))
}

//! Turns a profile into a document.

use super::{Cell, Document, Table, names, timeline};
use itertools::Itertools;
use serde_json::json;
use std::collections::HashMap;
use sycl_clock::{
    Nanos,
    profile::{Branch, Details, Kind, Profile, Row},
};

/// The short forms of the names that are C++ types.
pub struct ShortNames(HashMap<String, String>);

impl ShortNames {
    pub fn of<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        Self(names::shorten(rows.filter(|row| row.details.demangled).map(|row| &*row.name)))
    }

    pub fn get(&self, name: &str) -> String {
        self.0.get(name).map_or(name, |short| short).to_owned()
    }

    pub fn cell(&self, name: &str) -> Cell {
        self.0.get(name).map_or(Cell::text(name), |short| Cell::Short(short.clone(), name.into()))
    }
}

pub fn time(seconds: impl Into<Option<f64>>) -> Cell {
    seconds.into().map_or(Cell::Empty, |seconds| Cell::Time(seconds * 1e9))
}

pub fn document(profile: &Profile) -> Document<'_> {
    let (summary, rows, branches) = (profile.summary(), profile.rows(), profile.branches());
    let (names, imbalance) = (ShortNames::of(rows.iter()), profile.imbalance());
    let mut tables = vec![flat(profile, &rows, &names)];
    tables.extend(
        branches.iter().any(|branch| branch.row.depth > 0).then(|| tree(&branches, &names)),
    );
    tables.push(totals(profile));
    let notes = bias_note(profile, &rows).into_iter().chain(profile.notes()).collect_vec();
    let json = json!({
        "schema": 1, "summary": summary, "rows": rows, "tree": profile.tree(),
        "imbalance": imbalance, "notes": notes,
    });
    Document {
        tables,
        notes,
        // Kokkos's layout has no room for what the observer tells besides times.
        text: summary.host_costs.is_none().then(|| profile.to_string()),
        figures: Box::new(move || {
            Ok(timeline::figures(profile.processes(), &|name| names.get(name)))
        }),
        ..Document::new("Profile", json)
    }
}

fn flat(profile: &Profile, rows: &[Row], names: &ShortNames) -> Table {
    let (summary, imbalance) = (profile.summary(), profile.imbalance());
    let mut table = Table::titled("Regions and kernels");
    for (index, row) in rows.iter().enumerate() {
        let spread = imbalance.as_ref().map(|imbalance| imbalance.rows[index].1);
        let slowest = spread.map(|spread| &profile.processes()[spread.slowest].name);
        // A region has the host's time, which only Kokkos's layout sets against that of the kernels.
        let share = (row.kind != Kind::Region || summary.host_costs.is_none())
            .then(|| summary.percent_of_kernels(row));
        let cells = [
            ("name", names.cell(&row.name)),
            ("type", Cell::text(row.kind)),
            ("total", time(row.times.total_seconds)),
            ("calls", Cell::Count(row.times.calls)),
            ("average", time(row.times.mean_seconds())),
            ("min", time(row.times.min_seconds)),
            ("max", time(row.times.max_seconds)),
            ("% of kernels", share.map_or(Cell::Empty, Cell::Number)),
            ("% of program", Cell::Number(summary.percent_of_program(row))),
            ("% imbalance", spread.map_or(Cell::Empty, |spread| Cell::Number(spread.percent))),
            ("slowest process", slowest.map_or(Cell::Empty, Cell::text)),
        ];
        table.row(
            cells
                .into_iter()
                .chain(details(row).into_iter().filter(|_| summary.host_costs.is_some())),
        );
    }
    table
}

fn details(Row { times, details, .. }: &Row) -> [(&'static str, Cell); 7] {
    let Details { global_range, local_range, .. } = details;
    let count =
        |count: Option<u64>| count.filter(|&count| count > 0).map_or(Cell::Empty, Cell::Count);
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
}

fn tree(branches: &[Branch], names: &ShortNames) -> Table {
    let mut table = Table::titled("Tree");
    table.keeps_order = true;
    for Branch { row, own_seconds, device_seconds, .. } in branches {
        table.row([
            ("name", Cell::Text("│ ".repeat(row.depth) + &names.get(&row.name))),
            ("type", Cell::text(row.kind)),
            ("calls", Cell::Count(row.times.calls)),
            ("inclusive", time(row.times.total_seconds)),
            ("own", time(*own_seconds)),
            ("on the device", time(*device_seconds)),
        ]);
    }
    table
}

fn totals(profile: &Profile) -> Table {
    let (summary, mut table) = (profile.summary(), Table::titled("Summary"));
    let (costs, processes) = (summary.host_costs, profile.processes());
    let devices = processes.iter().flat_map(|process| &process.hardware).map(ToString::to_string);
    let outside = if costs.is_some() { "device idle" } else { "outside kernels" };
    let has_copies = summary.copy_calls > 0;
    let of_copies = |cell| if has_copies { cell } else { Cell::Empty };
    let (inside, share) =
        if has_copies { ("device busy", "% busy") } else { ("in kernels", "% in kernels") };
    table.row([
        ("processes", Cell::Count(processes.len() as u64)),
        ("devices", Cell::text(devices.unique().filter(|_| costs.is_some()).join("; "))),
        ("total", time(summary.total_seconds)),
        (inside, time(summary.in_kernels_seconds)),
        (outside, time(summary.outside_kernels_seconds)),
        (share, Cell::Number(summary.percent_in_kernels)),
        ("kernel calls", Cell::Count(summary.kernel_calls)),
        ("sum of kernels", of_copies(time(summary.summed_kernel_seconds - summary.copy_seconds))),
        ("copy calls", of_copies(Cell::Count(summary.copy_calls))),
        ("sum of copies", of_copies(time(summary.copy_seconds))),
        ("host, in JIT compilation", time(costs.map(|costs| costs.jit_seconds))),
        ("host, in allocation", time(costs.map(|costs| costs.allocation_seconds))),
        ("host, waiting", time(costs.map(|costs| costs.waiting_seconds))),
    ]);
    if costs.is_some() { table.sideways() } else { table }
}

/// What an empty kernel reads. With several devices it is the most of any.
pub fn bias_seconds(profile: &Profile) -> Option<f64> {
    profile.processes().iter().filter_map(|process| process.bias_seconds).reduce(f64::max)
}

/// Says how much too long the times are that are not net, if there are any.
fn bias_note(profile: &Profile, rows: &[Row]) -> Option<String> {
    profile.summary().host_costs?;
    let mut timed = rows.iter().filter(|row| row.times.mean_seconds().is_some());
    timed.find(|row| row.kind != Kind::Region && !row.details.exact)?;
    let which =
        if rows.iter().any(|row| row.details.exact) { "that is not marked exact " } else { "" };
    let excess = bias_seconds(profile)
        .map_or("an empty kernel's time, which was not measured".into(), |seconds| {
            format!("about {}, which is what an empty kernel reads", Nanos(seconds * 1e9))
        });
    Some(format!("each call {which}reads too long by {excess}"))
}

//! What `run` and `profile` show of a kernel besides its time: its resources and its counters.

use super::{
    Cell, Table,
    plot::{self, Figure, Point},
};
use anyhow::Result;
use itertools::Itertools;
use std::collections::BTreeMap;
use sycl_clock::{Counters, Resources, results::Peaks};

/// A table names so many of a kernel's stalls.
const MOST_STALLS: usize = 2;

pub fn count(count: Option<u64>) -> Cell {
    count.filter(|&count| count > 0).map_or(Cell::Empty, Cell::Count)
}

fn percent(share: Option<f64>) -> Cell {
    share.map_or(Cell::Empty, |share| Cell::Shown(format!("{:.1}", 100.0 * share), 100.0 * share))
}

pub fn resources(of: &Resources) -> [(&'static str, Cell); 5] {
    [
        ("SIMD", count(of.simd_width.map(u64::from))),
        ("registers", count(of.registers.map(u64::from))),
        ("local", count(of.local_bytes)),
        ("occupancy %", percent(of.occupancy)),
        ("limited by", of.limited_by.map_or(Cell::Empty, Cell::text)),
    ]
}

/// A kernel's short name and its counters.
pub type Counted<'a> = (String, &'a Counters);

pub fn tables(kernels: &[Counted]) -> [Table; 2] {
    let (mut figures, mut bounds) = (
        Table::titled("Counters of one launch").with_minor(&["hits", "written", "bytes read"]),
        Table::titled("What bounds each kernel"),
    );
    for (name, counters) in kernels {
        let rate = |work: Option<u64>| {
            work.filter(|&work| work > 0)
                .map_or(Cell::Empty, |work| Cell::Number(work as f64 / counters.ns))
        };
        let shares = |of: &BTreeMap<String, f64>, most| {
            let greatest = of.iter().sorted_by(|a, b| b.1.total_cmp(a.1)).take(most);
            Cell::text(
                greatest.map(|(name, share)| format!("{name} {:.0}%", 100.0 * share)).join(", "),
            )
        };
        let at_most = if counters.operations_are_bounds { ", at most" } else { "" };
        let operations = counters
            .operations
            .iter()
            .map(|(of, &all)| (format!("{of}{at_most}"), count(Some(all))));
        let cells = [
            ("name", Cell::text(name)),
            ("time", Cell::Time(counters.ns)),
            ("bytes read", count(counters.bytes_read)),
            ("written", count(counters.bytes_written)),
            ("GB/s", rate(counters.bytes())),
            ("hits", shares(&counters.cache_hits, usize::MAX)),
            ("occupancy %", percent(counters.occupancy)),
            ("waits for", shares(&counters.stalls, MOST_STALLS)),
            ("GFLOP/s", rate(counters.flops())),
        ];
        figures
            .row(cells.map(|(name, cell)| (name.to_owned(), cell)).into_iter().chain(operations));
        bounds.row([("name", Cell::text(name)), ("diagnosis", Cell::text(&counters.diagnosis))]);
    }
    [figures.split_at("GFLOP/s", "Operations of that launch"), bounds]
}

/// Places the kernels that both compute and move bytes, under the device's peaks as it tells them,
/// or else under the `measured` ones.
pub fn roofline(kernels: &[Counted], measured: Option<Peaks>) -> Result<Option<Figure>> {
    let told = |(_, it): &Counted| Some(Peaks::new(it.peak_gflops?, it.peak_gigabytes_per_second?));
    let dot = |(name, counters): &Counted| {
        let flops = counters.flops().filter(|&flops| flops > 0)? as f64;
        let (x, y) = (flops / counters.bytes()? as f64, flops / counters.ns);
        (x.is_finite() && y.is_finite()).then(|| (name.clone(), vec![Point { x, y, bar: [y; 2] }]))
    };
    let dots = kernels.iter().filter_map(dot).take(plot::MOST_LINES).collect_vec();
    let peaks = kernels.iter().find_map(told).or(measured).filter(|_| !dots.is_empty());
    let lacking = kernels.iter().filter(|it| dot(it).is_none()).map(|it| &it.0).join(", ");
    let mut source = "The work is as the hardware counted it.".to_owned();
    if !lacking.is_empty() {
        source += &format!(" These have no operations or no bytes, and so no place: {lacking}.");
    }
    peaks.map(|peaks| plot::roofline(peaks, &dots, &source)).transpose()
}

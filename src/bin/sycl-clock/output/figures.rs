//! Chooses the plots of a page of results. Their number stays small however many rows there are.

use super::plot::{self, Figure, Line, Point};
use anyhow::Result;
use itertools::Itertools;
use std::{collections::HashMap, time::UNIX_EPOCH};
use sycl_clock::{
    Measurement, Warning,
    results::{Record, Results},
};

/// The most plots of sweeps, and of histograms. With more a page would not be read.
const MOST_SWEEPS: usize = 12;
pub const MOST_HISTOGRAMS: usize = 12;
/// The most benchmarks whose history is plotted.
const MOST_HISTORIES: usize = 100;

pub type Rate = fn(&Measurement) -> Option<f64>;
pub const RATES: [(&str, Rate); 3] = [
    ("GFLOP/s", Measurement::gflops),
    ("GB/s", Measurement::gigabytes_per_second),
    ("M elements/s", |measurement| Some(measurement.elements_per_second()? / 1e6)),
];

/// A point of a time, or of a rate, with the bar that the median's interval gives it.
fn point(x: f64, m: &Measurement, rate: Option<Rate>) -> Option<Point> {
    let Some(rate) = rate else { return Some(Point { x, y: m.median_ns, bar: m.interval_ns }) };
    let y = rate(m)?;
    Some(Point {
        x,
        y,
        bar: m.interval_ns.map(|ns| if ns > 0.0 { y * m.median_ns / ns } else { y }),
    })
}

pub fn of_results(results: &Results) -> Result<Vec<Figure>> {
    let records = &results.results;
    let mut figures = sweeps(records)?;
    if let Some(peaks) = results.peaks {
        let dot = |Record { id, measurement: m, .. }: &Record| {
            let intensity = m.flops? as f64 / m.bytes? as f64;
            Some((id.name.clone(), point(intensity, m, Some(Measurement::gflops))?))
        };
        let lines = lines(records.iter().filter_map(dot));
        figures.push(plot::roofline(
            peaks,
            &lines[..lines.len().min(plot::MOST_LINES)],
            "The work is as declared, and the peaks are measured.",
        )?);
    }
    // Of many rows, only those whose samples have a shape that is worth a look get a histogram.
    let odd = [Warning::Drifting, Warning::TwoModes, Warning::Noisy];
    let is_shown = |record: &&Record| {
        records.len() <= MOST_HISTOGRAMS
            || record.measurement.warnings.iter().any(|one| odd.contains(one))
    };
    for Record { id, measurement, .. } in records.iter().filter(is_shown).take(MOST_HISTOGRAMS) {
        figures.push(plot::histogram(&id.to_string(), &measurement.samples_ns)?);
    }
    Ok(figures)
}

/// Plots each row against the one of its numeric parameters that takes the most values, or of those
/// the widest. There is a line for each benchmark and setting of the other parameters.
fn sweeps(records: &[Record]) -> Result<Vec<Figure>> {
    let numbers = records.iter().flat_map(|record| &record.id.params);
    let numbers =
        numbers.filter_map(|(name, value)| Some((name, value.as_f64()?.to_bits()))).unique();
    let spread = numbers
        .into_grouping_map()
        .fold((0, 0), |(count, most), _, bits| (count + 1, bits.max(most)));
    let swept = |record: &'_ Record| {
        let numeric = record.id.params.iter().filter(|(_, value)| value.is_number());
        numeric.map(|(name, _)| name.clone()).max_by_key(|name| spread[name])
    };
    let groups: HashMap<_, _> =
        records.iter().filter_map(|record| Some((swept(record)?, record))).into_group_map();
    let mut figures = Vec::new();
    for (parameter, records) in
        groups.iter().sorted_by_key(|(name, records)| (!records.len(), *name))
    {
        let rates = RATES.map(|(unit, rate)| (unit, Some(rate)));
        for (unit, rate) in [("time", None)].into_iter().chain(rates) {
            let on_line = |record: &&Record| {
                let mut others = record.id.clone();
                let x = others.params.remove(parameter)?.as_f64()?;
                Some((others.to_string(), point(x, &record.measurement, rate)?))
            };
            let mut lines = lines(records.iter().filter_map(on_line));
            lines.retain(|line| line.1.len() > 1);
            for lines in lines.chunks(plot::MOST_LINES).take(MOST_SWEEPS - figures.len()) {
                figures.push(plot::sweep(parameter, unit, lines)?);
            }
        }
    }
    Ok(figures)
}

/// Plots the time of each benchmark that was measured at several dates.
pub fn histories(runs: &[(String, Results)]) -> Result<Vec<Figure>> {
    let date = |run: &Results| {
        let date = humantime::parse_rfc3339(&run.provenance.as_ref()?.date).ok()?;
        Some(date.duration_since(UNIX_EPOCH).ok()?.as_secs_f64())
    };
    let dated = runs.iter().filter_map(|(_, run)| Some((date(run)?, run)));
    let rows = dated.flat_map(|(date, run)| {
        run.results.iter().map(move |record| (record.id.to_string(), (date, record)))
    });
    let mut figures = Vec::new();
    for (name, rows) in rows.into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        if figures.len() < MOST_HISTORIES && !rows.iter().map(|row| row.0).all_equal() {
            let on_device = |&(date, record): &(f64, &Record)| {
                Some((
                    record.measurement.hardware.device.clone(),
                    point(date, &record.measurement, None)?,
                ))
            };
            figures.push(plot::history(&name, &lines(rows.iter().filter_map(on_device)))?);
        }
    }
    Ok(figures)
}

/// Gathers points into lines, in the order in which their names first come.
fn lines(points: impl Iterator<Item = (String, Point)>) -> Vec<Line> {
    let drawable = points.filter(|(_, point)| point.x.is_finite() && point.y.is_finite());
    let numbered =
        drawable.enumerate().map(|(index, (name, point))| (name, (index, point))).into_group_map();
    let line = |(name, points): (String, Vec<(usize, Point)>)| {
        (
            name,
            points.into_iter().map(|point| point.1).sorted_by(|a, b| a.x.total_cmp(&b.x)).collect(),
        )
    };
    numbered.into_iter().sorted_by_key(|(_, points)| points[0].0).map(line).collect()
}

//! Turns comparisons into a document.

use super::{
    Cell, Document, Table,
    figures::MOST_HISTOGRAMS,
    id_columns, plot, provenance,
    results::{CUT_SHORT, sole},
    table::name_of,
    winners::ratio,
};
use crate::status;
use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;
use sycl_clock::{
    Comparison, Verdict,
    results::{Id, Provenance},
};

pub const SIDES: [&str; 2] = ["baseline", "candidate"];
/// The headings of the table's own columns, which no parameter's may be.
const OWN: [&str; 9] = [
    "baseline",
    "candidate",
    "baseline net",
    "candidate net",
    "speed-up",
    "at least",
    "at most",
    "verdict",
    "notes",
];
/// The most comparisons in one plot, which keeps it about as tall as a screen.
const ROWS: usize = 25;
/// The most comparisons that are plotted. Those that differ come first.
const MOST_PLOTTED: usize = 8 * ROWS;
/// The machine counts as busy if other processes used this many cores.
const BUSY_CORES: f64 = 0.5;

#[derive(Default)]
pub struct Compared {
    pub pairs: Vec<(Id, Comparison)>,
    pub left: Vec<Left>,
    pub provenance: [Option<Provenance>; 2],
}

/// How much a problem counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Remark,
    /// It could hide a regression, and fails a strict comparison.
    Doubt,
    Failure,
}

/// A benchmark that has no comparison, or one with something wrong besides its time.
#[derive(Serialize)]
pub struct Left {
    #[serde(flatten)]
    pub id: Id,
    /// Whether this makes the command exit with a failure.
    pub failed: bool,
    pub reason: String,
    #[serde(skip)]
    pub weight: Weight,
}

impl Compared {
    pub fn leave(&mut self, id: &Id, weight: Weight, reason: String) {
        self.left.push(Left { id: id.clone(), failed: weight == Weight::Failure, reason, weight });
    }

    fn is_same_code(&self) -> bool {
        let [Some(a), Some(b)] = &self.provenance else { return false };
        a.code_hash.is_some() && (&a.code_hash, &a.flags) == (&b.code_hash, &b.flags)
    }

    /// Says how the two sides differ in other things than their times.
    fn differences(&self) -> Vec<String> {
        let mut notes = Vec::from_iter(
            self.is_same_code().then(|| "both sides built to the same code".to_owned()),
        );
        if let [Some(a), Some(b)] = &self.provenance {
            let facts = provenance::facts(a).into_iter().zip(provenance::facts(b));
            let shown = |text: &str| if text.is_empty() { "none".into() } else { text.to_owned() };
            let differing = facts.filter(|(a, b)| a != b);
            notes.extend(
                differing.map(|((fact, a), (_, b))| {
                    format!("{fact}: {} against {}", shown(&a), shown(&b))
                }),
            );
        }
        let busy = |side: usize| {
            let cores = self
                .pairs
                .iter()
                .filter_map(|(_, pair)| [&pair.baseline, &pair.candidate][side].busy_cores);
            cores.sum::<f64>() / self.pairs.len() as f64
        };
        if busy(0).max(busy(1)) >= BUSY_CORES {
            notes.push(format!("other processes kept {:.1} cores busy for the baseline, and {:.1} for the candidate", busy(0), busy(1)));
        }
        notes
    }
}

#[derive(Serialize)]
struct Entry<'a> {
    #[serde(flatten)]
    id: &'a Id,
    #[serde(flatten)]
    comparison: &'a Comparison,
}

pub fn document(compared: &Compared, threshold: f64) -> Result<Document<'_>> {
    let Compared { pairs, left, provenance: origins } = compared;
    let sides = pairs.iter().flat_map(|(_, pair)| [&pair.baseline, &pair.candidate]);
    let mut table = Table::titled(sole(sides.map(|side| &side.hardware)).unwrap_or_default())
        .with_minor(&["baseline net", "candidate net", "at most", "at least"]);
    let id_cells = id_columns::cells(
        pairs.iter().map(|pair| &pair.0).chain(left.iter().map(|left| &left.id)),
        &OWN,
    );
    for (id, pair) in pairs {
        let net = |ns| if pair.of_net_times { Cell::Time(ns) } else { Cell::Empty };
        let cells = [
            ("baseline", Cell::Time(pair.baseline.median_ns)),
            ("candidate", Cell::Time(pair.candidate.median_ns)),
            ("baseline net", net(pair.baseline.net_ns)),
            ("candidate net", net(pair.candidate.net_ns)),
            ("speed-up", ratio(pair.speedup)),
            ("at least", ratio(pair.interval[0])),
            ("at most", ratio(pair.interval[1])),
            ("verdict", Cell::verdict(pair.verdict)),
            ("notes", Cell::text(pair.warnings.iter().map(name_of).join(", "))),
        ];
        table.row(id_cells(id).into_iter().chain(cells.map(|(name, cell)| (name.into(), cell))));
    }
    for Left { id, failed, reason, .. } in left {
        let note = if *failed { Cell::Bad } else { Cell::Text };
        table.row(id_cells(id).into_iter().chain([("notes".into(), note(reason.clone()))]));
    }

    let entries = pairs.iter().map(|(id, comparison)| Entry { id, comparison }).collect_vec();
    let json = json!({
        "schema": 1, "threshold": threshold, "comparisons": entries, "problems": left,
        "same_code": compared.is_same_code(), "differences": compared.differences(),
        "provenance": {"baseline": origins[0], "candidate": origins[1]},
    });
    let mut document = Document::new("Comparison", json);
    document.tables.push(table);
    document.page_tables.push(provenance::table(SIDES.into_iter().zip(origins)));
    document.notes = compared.differences();
    document.warn(pairs.iter().flat_map(|(_, pair)| pair.warnings.iter().copied()));
    document.notes.extend(status::is_interrupted().then(|| CUT_SHORT.to_owned()));
    document.figures = Box::new(move || {
        let rated = pairs.iter().filter(|pair| !pair.1.speedup.is_nan());
        let plotted = rated
            .sorted_by_key(|pair| pair.1.verdict == Verdict::Same)
            .take(MOST_PLOTTED)
            .cloned()
            .collect_vec();
        let mut figures: Vec<_> =
            plotted.chunks(ROWS).map(|pairs| plot::intervals(pairs, threshold)).try_collect()?;
        for (id, pair) in plotted.iter().take(MOST_HISTOGRAMS / 2) {
            figures.push(plot::histogram(&format!("{id}, baseline"), &pair.baseline.samples_ns)?);
            figures.push(plot::histogram(&format!("{id}, candidate"), &pair.candidate.samples_ns)?);
        }
        Ok(figures)
    });
    Ok(document)
}

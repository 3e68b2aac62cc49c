//! Finds each kernel of one profile in another, where its name may have moved.
//!
//! A compiler numbers the lambdas of a function, so one more of them renames those after it. The
//! names that differ only in such numbers are a *family*.

use crate::profile::{Kind, Row};
use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use std::{collections::BTreeMap, sync::LazyLock};

/// Of the rows whose names have moved, only so many of each side's longest are looked for.
const MOST_SOUGHT: usize = 300;
/// Only so many letters of each end of a name count for its likeness.
const MOST_LETTERS: usize = 100;
/// Two rows with fewer points of likeness than this are of different kernels.
const LEAST_POINTS: f64 = 4.0;
/// A pair is sure with this many, and this many more than either row has with any other.
const SURE_POINTS: f64 = 7.0;
const SURE_LEAD: f64 = 1.5;
/// Times that differ by this factor, or by more, earn no points.
const UNLIKE_RATIO: f64 = 4.0;

/// What two rows were paired by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Name,
    Source,
    Likeness,
    Doubtful,
}

/// Each side has its longest row first.
pub fn pair(sides: [Vec<Row>; 2]) -> Vec<([Option<Row>; 2], Basis)> {
    let mut families = BTreeMap::<_, [Vec<&Row>; 2]>::new();
    for (side, rows) in sides.iter().enumerate() {
        for row in rows.iter().sorted_by_key(|row| &row.name) {
            families.entry((family(&row.name), row.kind)).or_default()[side].push(row);
        }
    }
    let moved =
        BTreeMap::from_iter(families.into_iter().map(|(key, rows)| (key, has_moved(&rows))));
    let (mut by_name, mut sought) = (BTreeMap::<_, [Option<Row>; 2]>::new(), [vec![], vec![]]);
    for (side, rows) in sides.into_iter().enumerate() {
        for row in rows {
            if moved[&(family(&row.name), row.kind)]
                && row.kind != Kind::Copy
                && sought[side].len() < MOST_SOUGHT
            {
                sought[side].push(row);
            } else {
                let pair = by_name.entry((row.name.clone(), row.kind)).or_default();
                pair[side] = Some(row);
            }
        }
    }
    by_name.into_values().map(|rows| (rows, Basis::Name)).chain(by_likeness(sought)).collect()
}

/// Whether the names of a family may stand for other kernels than they did. Each side is in the
/// order of its names.
fn has_moved(sides: &[Vec<&Row>; 2]) -> bool {
    let [a, b] = sides.each_ref().map(|rows| rows.iter());
    let shape = |row: &&'_ Row| (row.times.calls, row.details.global_range.clone());
    let line = |row: &&Row| row.details.source_line().map(|(_, line)| line);
    let order =
        |rows: &[&Row]| (0..rows.len()).sorted_by_key(|&index| line(&rows[index])).collect_vec();
    !a.clone().map(|row| &row.name).eq(b.clone().map(|row| &row.name))
        || (a.len() > 1 && (!a.map(shape).eq(b.map(shape)) || order(&sides[0]) != order(&sides[1])))
}

fn family(name: &str) -> String {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(#|\$_)\d+").expect("it is valid"));
    NUMBER.replace_all(name, "$1").into()
}

/// Pairs the two rows that are most alike, then the two of the rest, and so on.
fn by_likeness(sides: [Vec<Row>; 2]) -> Vec<([Option<Row>; 2], Basis)> {
    let [before, after] = sides.each_ref().map(|rows| rows.iter().map(Traits::of).collect_vec());
    let points =
        before.iter().map(|a| after.iter().map(|b| a.points(b)).collect_vec()).collect_vec();
    let candidates = (0..before.len()).cartesian_product(0..after.len());
    let candidates = candidates.filter(|&(a, b)| points[a][b] >= LEAST_POINTS);
    let [mut old, mut new] = sides.clone().map(|rows| rows.into_iter().map(Some).collect_vec());
    let mut pairs = Vec::new();
    for (a, b) in candidates.sorted_by(|x, y| points[y.0][y.1].total_cmp(&points[x.0][x.1])) {
        if old[a].is_none() || new[b].is_none() {
            continue;
        }
        let rows = [old[a].take(), new[b].take()];
        let of_old =
            (0..old.len()).filter(|&other| old[other].is_some()).map(|other| points[other][b]);
        let of_new =
            (0..new.len()).filter(|&other| new[other].is_some()).map(|other| points[a][other]);
        let next_best = of_old.chain(of_new).fold(0.0, f64::max);
        let basis = match (&before[a], &after[b]) {
            _ if points[a][b] < SURE_POINTS.max(next_best + SURE_LEAD) => Basis::Doubtful,
            (a, b) if a.row.name == b.row.name => Basis::Name,
            (a, b) if a.line.is_some() && a.line == b.line => Basis::Source,
            _ => Basis::Likeness,
        };
        pairs.push((rows, basis));
    }
    let gone = old.into_iter().flatten().map(|row| [Some(row), None]);
    let added = new.into_iter().flatten().map(|row| [None, Some(row)]);
    pairs.extend(gone.chain(added).map(|rows| (rows, Basis::Name)));
    pairs
}

/// What a row is recognised by.
struct Traits<'a> {
    row: &'a Row,
    family: String,
    ends: String,
    /// The function, or the name of the file, since two builds can lie in different folders.
    place: Option<&'a str>,
    line: Option<(&'a str, u32)>,
}

impl<'a> Traits<'a> {
    fn of(row: &'a Row) -> Self {
        let line = row
            .details
            .source_line()
            .map(|(path, line)| (path.rsplit_once('/').map_or(path, |(_, file)| file), line));
        let (family, place) = (family(&row.name), line.map(|line| line.0));
        let tail = family.chars().skip(MOST_LETTERS).tail(MOST_LETTERS);
        let ends = family.chars().take(MOST_LETTERS).chain(tail).collect();
        Self { row, family, ends, place: place.or(row.details.source.as_deref()), line }
    }

    fn points(&self, other: &Self) -> f64 {
        let [a, b] = [self.row, other.row];
        let typical = |row: &Row| row.times.median_seconds.or(row.times.mean_seconds());
        let ratio = typical(a).zip(typical(b)).map(|(a, b)| (a / b).ln().abs());
        let closeness = ratio.map_or(0.0, |ratio| (1.0 - ratio / UNLIKE_RATIO.ln()).max(0.0));
        let range = &a.details.global_range;
        let signs = [
            // Lines move as a file is edited, so no one sign is proof.
            (self.line.is_some() && self.line == other.line, 3.0),
            (self.place.is_some() && self.place == other.place, 1.0),
            (self.family == other.family, 3.0),
            (a.name == b.name, 0.5),
            (a.times.calls == b.times.calls, if a.times.calls > 1 { 2.0 } else { 1.0 }),
            (range.is_some() && *range == b.details.global_range, 1.0),
        ];
        let points: f64 = signs.iter().filter(|sign| sign.0).map(|sign| sign.1).sum();
        points + 3.0 * closeness + 2.0 * strsim::sorensen_dice(&self.ends, &other.ends)
    }
}

//! The first columns of a table of benchmarks, which hold a row's name and its parameters.

use super::Cell;
use crate::args::value_text;
use itertools::Itertools;
use std::collections::HashSet;
use sycl_clock::results::Id;

/// With more names than this, parameters share one column, since most cells would be empty.
const MOST_COLUMNS: usize = 16;

/// What a heading comes to in CSV, less the `_ns` of a time.
fn bare(heading: &str) -> String {
    sycl_clock::private::text::plain_text(heading)
        .replace(' ', "_")
        .trim_end_matches("_ns")
        .trim_start_matches('\'')
        .to_owned()
}

/// Gives the function that makes a row's first cells. A parameter whose name any of the table's `own`
/// columns has, in any format, gets the heading `param NAME`.
pub fn cells<'a, I: Iterator<Item = &'a Id>>(
    all: I,
    own: &[&str],
) -> impl Fn(&Id) -> Vec<(String, Cell)> + use<'a, I> {
    let names =
        all.flat_map(|id| id.params.keys()).unique().take(MOST_COLUMNS + 1).cloned().collect_vec();
    let mut taken: HashSet<_> = own.iter().chain(&["name"]).map(|heading| bare(heading)).collect();
    let mut heading = |name: &String| {
        let mut heading = name.clone();
        while !taken.insert(bare(&heading)) {
            heading.insert_str(0, "param ");
        }
        heading
    };
    let columns = names.iter().map(|name| (heading(name), name.clone())).collect_vec();
    move |id| {
        let mut cells = vec![("name".into(), Cell::text(&id.name))];
        if columns.len() > MOST_COLUMNS {
            let params =
                id.params.iter().map(|(name, value)| format!("{name}={}", value_text(value)));
            cells.push(("parameters".into(), Cell::text(params.format(", "))));
            return cells;
        }
        for (heading, name) in &columns {
            let cell = id.params.get(name).map_or(Cell::Empty, |value| match value.as_f64() {
                Some(number) => Cell::Shown(value.to_string(), number),
                None => Cell::text(value_text(value)),
            });
            cells.push((heading.clone(), cell));
        }
        cells
    }
}

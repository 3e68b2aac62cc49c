//! Tables of typed cells, in which users' text stays text in every format.

use crate::text::plain_lines;
use anyhow::Result;
use comfy_table::{
    CellAlignment, Color, ColumnConstraint, ContentArrangement, LineStyle, TableStyle, presets,
};
use itertools::Itertools;
use serde::Serialize;
use std::{
    collections::{HashMap, HashSet},
    fmt::Display,
    iter,
};
use sycl_clock::{Nanos, Verdict, private::text::plain_text};

/// A table for a terminal is no wider than this, unless the user asks for that.
const WIDTH: u16 = 100;
/// A column is left out only if text would otherwise be wrapped at fewer characters than this.
const LEAST_TEXT: u16 = 48;
/// A column of up to so many characters is never wrapped, since that would cut its words.
const UNWRAPPED: u16 = 14;

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Text(String),
    Good(String),
    Bad(String),
    Count(u64),
    Number(f64),
    /// A time in nanoseconds.
    Time(f64),
    /// A number, with the text that people see in its place.
    Shown(String, f64),
    /// A short form of a text for people, and the whole text.
    Short(String, String),
}

impl Cell {
    pub fn text(text: impl Display) -> Self {
        Some(text.to_string()).filter(|text| !text.is_empty()).map_or(Self::Empty, Self::Text)
    }

    pub fn seconds(seconds: impl Into<Option<f64>>) -> Self {
        seconds.into().map_or(Self::Empty, |seconds| Self::Time(seconds * 1e9))
    }

    pub fn verdict(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self::Good(verdict.to_string()),
            Verdict::Slower => Self::Bad(verdict.to_string()),
            _ => Self::text(verdict),
        }
    }

    pub fn flag(flag: bool) -> Self {
        Self::text(if flag { "yes" } else { "no" })
    }

    pub fn name_of(variant: impl Serialize) -> Self {
        Self::text(name_of(variant))
    }

    pub(super) fn number(&self) -> Option<f64> {
        match self {
            Self::Count(count) => Some(*count as f64),
            Self::Number(number) | Self::Time(number) | Self::Shown(_, number) => Some(*number),
            _ => None,
        }
    }

    pub(super) fn for_people(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Text(text)
            | Self::Good(text)
            | Self::Bad(text)
            | Self::Shown(text, _)
            | Self::Short(text, _) => plain_text(text),
            Self::Count(count) => count.to_string(),
            Self::Number(number) if number.abs() < 1.0 => format!("{number:.4}"),
            Self::Number(number) => format!("{number:.2}"),
            Self::Time(ns) => Nanos(*ns).to_string(),
        }
    }

    fn for_csv(&self) -> String {
        match self {
            Self::Number(number) | Self::Time(number) => number.to_string(),
            Self::Shown(text, _) if text.parse::<i64>().is_ok() => text.clone(),
            Self::Shown(_, number) => number.to_string(),
            // A spreadsheet would run text with such a start as a formula, so it gets a quote
            // first.
            Self::Text(text) | Self::Good(text) | Self::Bad(text) | Self::Short(_, text) => {
                let formula = text.trim_start().starts_with(['=', '+', '-', '@']);
                format!("{}{}", if formula { "'" } else { "" }, plain_lines(text))
            }
            Self::Empty | Self::Count(_) => self.for_people(),
        }
    }
}

/// Gives the name that an enum's variant has in JSON, with spaces for underscores.
pub fn name_of(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().replace('_', " ")
}

pub fn markdown_text(text: &str) -> String {
    let text = plain_text(text);
    let padded = iter::once(' ').chain(text.chars()).chain([' ']);
    let escape = |(before, c, after): (char, char, char)| match c {
        '_' if before.is_alphanumeric() && after.is_alphanumeric() => c.into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    };
    padded.tuple_windows().map(escape).collect()
}

#[derive(Clone, Default)]
pub struct Table {
    pub(super) title: String,
    columns: Vec<String>,
    positions: HashMap<String, usize>,
    rows: Vec<HashMap<usize, Cell>>,
    /// The rows that only CSV and pages have, where there are too many to print.
    spare: HashSet<usize>,
    /// What follows the title where those are left out.
    pub(super) when_short: String,
    /// The columns with which further parts begin, and the titles of those.
    parts: Vec<(&'static str, &'static str)>,
    /// The columns after the first that every part repeats.
    further_keys: usize,
    /// The columns that a terminal's table does without if it is too wide, from the first to go.
    minor: &'static [&'static str],
    sideways: bool,
    /// Whether the order of the rows means something, so that a page must not sort them.
    pub(super) keeps_order: bool,
}

impl Table {
    pub fn titled(title: impl Display) -> Self {
        Self { title: title.to_string(), ..Self::default() }
    }

    /// Adds a row of cells under their columns' names. Columns keep the order of first mention.
    pub fn row(&mut self, cells: impl IntoIterator<Item = (impl Into<String>, Cell)>) {
        let place = |(name, cell): (_, Cell)| {
            let position =
                self.positions.entry(Into::into(name)).or_insert_with_key(|name: &String| {
                    self.columns.push(name.clone());
                    self.columns.len() - 1
                });
            (*position, cell)
        };
        let row = cells.into_iter().map(place).collect();
        self.rows.push(row);
    }

    /// Leaves the latest row out of what is printed for people.
    pub fn spare_row(&mut self) {
        self.spare.insert(self.rows.len() - 1);
    }

    /// Shows the columns from this one on as a table of their own, except in CSV. It repeats the
    /// first column, and leaves out the rows that have nothing in it.
    pub fn split_at(mut self, column: &'static str, title: &'static str) -> Self {
        self.parts.push((column, title));
        self
    }

    /// Names the columns that can go if the table is too wide, from the least important.
    pub fn with_minor(self, minor: &'static [&'static str]) -> Self {
        Self { minor, ..self }
    }

    /// Has the parts repeat so many of the first columns.
    pub fn keyed_by(self, columns: usize) -> Self {
        Self { further_keys: columns - 1, ..self }
    }

    /// The tables that people see.
    pub(super) fn parts(&self) -> Vec<Self> {
        let later = self
            .parts
            .iter()
            .filter_map(|&(column, title)| Some((*self.positions.get(column)?, title)));
        let starts = iter::once((0, &*self.title)).chain(later).chain([(usize::MAX, "")]);
        let part = |((from, title), (to, _)): ((usize, &str), (usize, _))| {
            let mut part = Self {
                title: title.into(),
                rows: Vec::new(),
                spare: HashSet::new(),
                ..self.clone()
            };
            for (index, row) in self.rows.iter().enumerate() {
                let is_own = |position: &usize| (from..to).contains(position);
                if from == 0
                    || row.iter().any(|(position, cell)| is_own(position) && *cell != Cell::Empty)
                {
                    part.spare.extend(self.spare.contains(&index).then_some(part.rows.len()));
                    part.rows.push(
                        row.clone()
                            .into_iter()
                            .filter(|it| it.0 <= self.further_keys || is_own(&it.0))
                            .collect(),
                    );
                }
            }
            part.when_short.retain(|_| from == 0);
            part
        };
        starts.tuple_windows().map(part).collect()
    }

    /// Shows each row as a column, except in CSV. That suits a few rows of many cells.
    pub fn sideways(self) -> Self {
        Self { sideways: true, keeps_order: true, ..self }
    }

    fn column(&self, position: usize) -> impl Iterator<Item = &Cell> {
        self.rows.iter().map(move |row| row.get(&position).unwrap_or(&Cell::Empty))
    }

    /// Gives the head and the rows as people see them, without the columns that are empty.
    pub(super) fn grid(&self, with_spare: bool) -> Vec<Vec<Cell>> {
        let is_shown = |index: &usize| with_spare || !self.spare.contains(index);
        let column = |(position, name): (usize, &String)| {
            let cells = || {
                self.column(position)
                    .enumerate()
                    .filter(|(index, _)| is_shown(index))
                    .map(|it| it.1.clone())
            };
            let used = cells().any(|cell| cell != Cell::Empty);
            used.then(|| iter::once(Cell::text(name)).chain(cells()).collect_vec())
        };
        let columns = self.columns.iter().enumerate().filter_map(column).collect_vec();
        if self.sideways || columns.is_empty() {
            return columns;
        }
        let row = |index: usize| columns.iter().map(|column| column[index].clone()).collect();
        (0..columns[0].len()).map(row).collect()
    }

    /// Whether a column of the grid is set flush right.
    pub(super) fn is_numeric(&self, grid: &[Vec<Cell>], column: usize) -> bool {
        !self.sideways && grid.iter().any(|row| row[column].number().is_some())
    }

    /// Unless it `is_wide`, it leaves out minor columns and wraps text until it fits.
    pub(super) fn terminal(&self, is_wide: bool) -> String {
        let mut grid = self.grid(false);
        let mut table = self.draw(&grid, Cell::for_people);
        let width = table.width().unwrap_or(WIDTH).min(WIDTH);
        let mut widths = table.column_max_content_widths();
        let all = widths.len();
        for name in self.minor.iter().filter(|_| !is_wide) {
            let needed = widths.iter().map(|&width| usize::from(width.min(LEAST_TEXT)) + 2);
            let is_too_wide = needed.sum::<usize>() >= width.into();
            let place = grid.iter().take(1).flatten().position(|head| *head == Cell::text(name));
            if let Some(place) = place.filter(|_| is_too_wide) {
                grid.iter_mut().for_each(|row| drop(row.remove(place)));
                widths.remove(place);
            }
        }
        if widths.len() < all {
            table = self.draw(&grid, Cell::for_people);
        }
        table.load_style(TableStyle::new().header_separator(LineStyle::new(' ', '-', ' ', ' ')));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((1, 0));
            if widths[index] <= UNWRAPPED || self.is_numeric(&grid, index) {
                column.set_constraint(ColumnConstraint::ContentWidth);
            }
        }
        if !is_wide {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        let more = (widths.len() < all).then_some("  (--wide has more columns)\n");
        self.titled_text(plain_text(&self.title), "\n", &table) + more.unwrap_or_default()
    }

    pub(super) fn markdown(&self) -> String {
        let mut table = self.draw(&self.grid(false), |cell| markdown_text(&cell.for_people()));
        table.load_style(presets::ASCII_MARKDOWN).force_no_tty();
        self.titled_text(markdown_text(&self.title), "\n\n", &table)
    }

    fn titled_text(&self, title: String, gap: &str, table: &comfy_table::Table) -> String {
        match (table.header(), &*title) {
            (None, _) => String::new(),
            (_, "") => table.trim_fmt() + "\n",
            _ => format!("{title}{}{gap}{}\n", self.when_short, table.trim_fmt()),
        }
    }

    fn draw(&self, grid: &[Vec<Cell>], text: fn(&Cell) -> String) -> comfy_table::Table {
        let drawn = |cell: &Cell| match (cell, comfy_table::Cell::new(text(cell))) {
            (Cell::Good(_), drawn) => drawn.fg(Color::Green),
            (Cell::Bad(_), drawn) => drawn.fg(Color::Red),
            (_, drawn) => drawn,
        };
        let mut table = comfy_table::Table::new();
        let mut rows = grid.iter().map(|row| row.iter().map(drawn).collect_vec());
        if let Some(head) = rows.next() {
            table.set_header(head).add_rows(rows);
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            if self.is_numeric(grid, index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
    }

    /// Renders the table as CSV. Numbers have no unit, and the name of a column of times ends in
    /// `_ns`.
    pub(super) fn csv(&self) -> Result<String> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let name = |(position, name): (usize, &String)| {
            let is_time = self.column(position).any(|cell| matches!(cell, Cell::Time(_)));
            Cell::text(name.replace(' ', "_") + if is_time { "_ns" } else { "" }).for_csv()
        };
        if !self.rows.is_empty() {
            writer.write_record(self.columns.iter().enumerate().map(name))?;
        }
        for row in &self.rows {
            let cell = |position| row.get(&position).map(Cell::for_csv).unwrap_or_default();
            writer.write_record((0..self.columns.len()).map(cell))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_fits_by_losing_minor_columns_and_then_by_wrapping_text() {
        let mut table = Table::default().with_minor(&["first", "second"]);
        let long = |width: usize| Cell::text("word ".repeat(width / 5).trim());
        let cells = [("name", long(200)), ("first", long(30)), ("second", long(30))];
        table.row(cells.into_iter().chain([("time", Cell::Time(1500.0))]));
        let (narrow, wide) = (table.terminal(false), table.terminal(true));
        assert!(narrow.lines().all(|line| line.chars().count() <= WIDTH.into()), "{narrow}");
        let has = ["first", "second", "1.500 µs", "--wide"].map(|text| narrow.contains(text));
        assert_eq!((has, narrow.matches("word").count()), ([false, true, true, true], 46));
        assert_eq!((wide.lines().count(), wide.matches("word").count()), (3, 52));
    }
}

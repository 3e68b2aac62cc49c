//! Renders a document as one self-contained HTML page.

use super::{Cell, Table, plot::Figure};
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sycl_clock::private::text::plain_text;

const STYLE: &str = include_str!("page.css");

/// A click on a heading sorts the rows by its column, and another turns them round. Cells of numbers
/// carry their value, since their text has units. Empty cells always come last.
const SORT: &str = "\
const head = event.target.closest('th'); if (!head) return; \
const sign = head.ariaSort == 'ascending' ? -1 : 1, body = this.tBodies[0]; \
for (const other of head.parentNode.cells) other.ariaSort = null; \
head.ariaSort = sign == 1 ? 'ascending' : 'descending'; \
const order = new Intl.Collator(undefined, {numeric: true}).compare; \
const rows = [...body.rows].map(row => { const cell = row.cells[head.cellIndex]; \
  return {row, text: cell.textContent, value: +cell.dataset.value} }); \
rows.sort((a, b) => !a.text - !b.text || sign * (a.value - b.value || order(a.text, b.text))); \
body.textContent = ''; for (const {row} of rows) body.append(row)";

pub struct Content<'a> {
    pub title: &'a str,
    pub facts: &'a [(&'a str, String)],
    pub findings: &'a [String],
    pub tables: Vec<Table>,
    pub listings: &'a [(String, String)],
    pub notes: &'a [String],
    pub leads_with_figures: bool,
}

pub fn render(content: &Content, figures: &[Figure]) -> String {
    let Content { title, facts, findings, tables, listings, notes, leads_with_figures } = content;
    let tables = html! {
        @for one in tables { (table(one)) }
        ul { @for note in *notes { li { (plain_text(note)) } } }
        @for (title, code) in *listings { details { summary { (plain_text(title)) } pre { (code) } } }
    };
    let figures = html! {
        @for (section, figures) in &figures.iter().chunk_by(|figure| &figure.section) {
            h2 { (section) }
            @for figure in figures {
                // Whatever drew the figure has already escaped the text in it.
                figure {
                    figcaption { (plain_text(&figure.caption)) }
                    (PreEscaped(&figure.svg))
                }
            }
        }
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "sycl-clock: " (title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (title) }
                dl { @for (name, value) in *facts { dt { (name) } dd { (plain_text(value)) } } }
                @if !findings.is_empty() {
                    h2 { "Findings" }
                    ol.findings { @for finding in *findings { li { (plain_text(finding)) } } }
                }
                @if *leads_with_figures { (figures) (tables) } @else { (tables) (figures) }
            }
        }
    };
    page.into_string()
}

fn table(table: &Table) -> Markup {
    let grid = table.grid(true);
    let width = grid.first().map_or(0, Vec::len);
    let numeric = (0..width).map(|column| table.is_numeric(&grid, column)).collect_vec();
    let Some((head, rows)) = grid.split_first() else { return html! {} };
    let sorts = !table.keeps_order && rows.len() > 1;
    html! {
        h3 { (plain_text(&table.title)) }
        table onclick=[sorts.then_some(SORT)] {
            thead { tr {
                @for (cell, &number) in head.iter().zip(&numeric) {
                    th.number[number] { @if sorts { button { (cell.for_people()) } } @else { (cell.for_people()) } }
                }
            } }
            tbody { @for row in rows { tr {
                @for (cell, &number) in row.iter().zip(&numeric) { (data(cell, number)) }
            } } }
        }
    }
}

fn data(cell: &Cell, number: bool) -> Markup {
    let (good, bad) = (matches!(cell, Cell::Good(_)), matches!(cell, Cell::Bad(_)));
    let whole = if let Cell::Short(_, whole) = cell { Some(plain_text(whole)) } else { None };
    html! {
        @if *cell == Cell::Empty { td {} } @else {
            td.number[number].good[good].bad[bad] title=[whole] data-value=[cell.number()] { (cell.for_people()) }
        }
    }
}

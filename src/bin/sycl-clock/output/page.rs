//! Renders a document as one self-contained HTML page.

use super::{Cell, Table, plot::Figure};
use itertools::Itertools;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sycl_clock::private::text::plain_text;

const STYLE: &str = "\
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em auto; padding: 0 1em; max-width: 84em; \
  color: #222; background: #fff }
table { border-collapse: collapse; display: block; overflow-x: auto; margin-bottom: 1em }
th, td { padding: .25em .7em; border-bottom: 1px solid #ddd; text-align: left }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
th button { all: unset; cursor: pointer } th button:focus-visible { outline: auto }
[aria-sort=ascending]::after { content: ' ▲' } [aria-sort=descending]::after { content: ' ▼' }
.good { color: #007a4d } .bad { color: #c22; font-weight: 600 }
figure { display: inline-block; margin: 0 1em 1.5em 0; vertical-align: top; max-width: 100% }
figcaption { font-weight: 600; width: 0; min-width: 100%; overflow-wrap: anywhere }
figure > svg { max-width: 100%; height: auto }
figure:has(.timeline) { display: block }
.timeline { overflow-x: auto } .timeline svg { width: 100%; font-size: 13px }
.timeline line { stroke: #ddd }";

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

pub fn render<'a>(
    title: &str,
    tables: impl Iterator<Item = &'a Table>,
    notes: &[String],
    figures: &[Figure],
) -> String {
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
                @for one in tables { (table(one)) }
                ul { @for note in notes { li { (plain_text(note)) } } }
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
            }
        }
    };
    page.into_string()
}

fn table(table: &Table) -> Markup {
    let grid = table.grid();
    let width = grid.first().map_or(0, Vec::len);
    let numeric = (0..width).map(|column| table.is_numeric(&grid, column)).collect_vec();
    let Some((head, rows)) = grid.split_first() else { return html! {} };
    let sorts = !table.keeps_order && rows.len() > 1;
    html! {
        p { (plain_text(&table.title)) }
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

//! Draws a bar for each kernel's share of the device time, for the HTML page.

use super::{names::ShortNames, plot::Figure};
use maud::html;
use sycl_clock::{
    Nanos,
    private::text::plain_text,
    profile::{Kind, Row, Summary},
};

/// The rest share one bar.
const MOST_BARS: usize = 12;
/// Successive hues this far apart, which is the golden angle, stay distinct for longest.
const HUE_STEP: usize = 137;
const FIRST_HUE: usize = 210;

/// The colour of the kernel or copy that has so many longer ones.
pub fn colour(rank: usize) -> String {
    format!("hsl({} 60% 48%)", (FIRST_HUE + rank * HUE_STEP) % 360)
}

pub fn commands(rows: &[Row]) -> impl Iterator<Item = &Row> + Clone {
    rows.iter().filter(|row| row.kind != Kind::Region)
}

pub fn figure(summary: &Summary, rows: &[Row], names: &ShortNames) -> Figure {
    let longest = commands(rows).take(MOST_BARS).enumerate();
    let longest =
        longest.map(|(rank, row)| (names.get(&row.name), row.times.total_seconds, colour(rank)));
    let others = commands(rows).skip(MOST_BARS).map(|row| row.times.total_seconds);
    let rest = (format!("{} others", others.clone().count()), "#999".to_owned());
    let bars = longest.chain(others.reduce(|a, b| a + b).map(|seconds| (rest.0, seconds, rest.1)));
    let markup = html! {
        div.shares { @for (name, seconds, colour) in bars {
            @let percent = 100.0 * seconds / summary.summed_kernel_seconds.max(f64::MIN_POSITIVE);
            span.name { (plain_text(&name)) }
            span { span.bar style=(format!("width: {percent:.2}%; background: {colour}")) {} }
            span.number { (format!("{percent:.1}%, {}", Nanos(seconds * 1e9))) }
        } }
    };
    Figure {
        section: "Share of the device time".into(),
        caption: String::new(),
        svg: markup.into_string(),
    }
}

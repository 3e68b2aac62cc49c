//! Draws the timelines of a profile for the HTML page.

use super::plot::Figure;
use itertools::Itertools;
use maud::html;
use sycl_clock::{
    Nanos,
    private::text::plain_text,
    profile::{Process, Span},
};

/// The page draws no more calls than this in all, so that a browser stays quick.
const MOST_SPANS: usize = 20_000;
/// The height of one line of bars or of text, in pixels.
const LINE: usize = 18;
/// The axis is divided into this many parts.
const TICKS: u64 = 8;
/// A bar is at least this share of the width, so that a short call does not vanish.
const THINNEST_PERCENT: f64 = 0.005;
/// Successive hues this far apart, which is the golden angle, stay distinct for longest.
const HUE_STEP: usize = 137;
/// The slider widens the drawing by a power of two, within a frame that scrolls.
const ZOOM: &str = "this.parentNode.querySelector('svg').style.width = 100 * 2 ** this.value + '%'";

/// Gives a figure for each process that has a timeline, on one axis. `name` shortens a name.
pub fn figures(processes: &[Process], name: &dyn Fn(&str) -> String) -> Vec<Figure> {
    let drawn = processes.iter().filter(|process| !process.timeline.spans.is_empty()).collect_vec();
    let most = (MOST_SPANS / drawn.len().max(1)).max(1);
    let spans =
        |process: &'_ Process| process.timeline.spans.iter().take(most).copied().collect_vec();
    let ends = drawn
        .iter()
        .flat_map(|process| spans(process))
        .flat_map(|span| [span.start_ns, end(&span)]);
    let (first, last) = ends.minmax().into_option().unwrap_or_default();
    let figure = |process: &&Process| draw(process, &spans(process), [first, last], name);
    drawn.iter().take(MOST_SPANS).map(figure).collect()
}

fn end(span: &Span) -> u64 {
    span.start_ns.saturating_add(span.duration_ns)
}

fn draw(
    process: &Process,
    spans: &[Span],
    [first, last]: [u64; 2],
    name: &dyn Fn(&str) -> String,
) -> Figure {
    let (timeline, width_ns) = (&process.timeline, (last - first).max(1));
    let percent = |ns: u64| 100.0 * ns as f64 / width_ns as f64;
    // Each track has a line for its title, and one for each call that is under way at one time.
    let (mut titles, mut bars, mut lines) = (Vec::new(), Vec::new(), 1);
    let tracks = spans.iter().into_group_map_by(|span| span.track);
    for (track, spans) in tracks.into_iter().sorted_by_key(|(track, _)| *track) {
        titles.push((&timeline.tracks[track].name, lines));
        let mut busy_until = Vec::new();
        for span in spans.into_iter().sorted_by_key(|span| (span.start_ns, !span.duration_ns)) {
            let free = busy_until.iter().position(|&until| until <= span.start_ns);
            let line = free.unwrap_or(busy_until.len());
            busy_until.resize(busy_until.len().max(line + 1), 0);
            busy_until[line] = end(span);
            bars.push((span, lines + 1 + line));
        }
        lines += 1 + busy_until.len();
    }
    let names = timeline.names.iter().map(|(full, _)| plain_text(&name(full))).collect_vec();
    let markup = html! {
        input type="range" min="0" max="12" step="0.5" value="0" aria-label="Zoom" oninput=(ZOOM);
        div.timeline { svg height=((lines + 1) * LINE) {
            @for tick in 0..TICKS {
                @let (ns, x) = (width_ns / TICKS * tick, format!("{}%", percent(width_ns / TICKS * tick)));
                line x1=(x) x2=(x) y1="0" y2="100%" {}
                text x=(x) dx="3" y="13" { (Nanos((first + ns) as f64).to_string()) }
            }
            @for (title, line) in titles { text x="3" y=((line + 1) * LINE - 4) { (plain_text(title)) } }
            @for (span, line) in bars {
                rect x=(format!("{:.5}%", percent(span.start_ns - first))) y=(line * LINE) height=(LINE - 2)
                    width=(format!("{:.5}%", percent(span.duration_ns).max(THINNEST_PERCENT)))
                    fill=(format!("hsl({} 60% 48%)", span.name * HUE_STEP % 360)) {
                    title { (names[span.name]) ": " (Nanos(span.duration_ns as f64).to_string()) }
                }
            }
        } }
    };
    let missing = timeline.dropped.saturating_add((timeline.spans.len() - spans.len()) as u64);
    let rest =
        if missing > 0 { format!(", and not the {missing} later ones") } else { String::new() };
    let caption = format!(
        "{}: {} calls{rest}. Point at a bar for its name, and use the slider to zoom.",
        process.name,
        spans.len()
    );
    Figure { section: "Timeline".into(), caption, svg: markup.into_string() }
}

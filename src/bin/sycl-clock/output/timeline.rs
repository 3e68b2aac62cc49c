//! Lays out the timelines of a profile for the HTML page. timeline.js draws them.

use super::{names::ShortNames, plot::Figure, shares};
use itertools::Itertools;
use maud::{PreEscaped, html};
use serde_json::json;
use std::collections::HashMap;
use sycl_clock::{
    private::text::plain_text,
    profile::{Kind, Process, Row},
};

/// The page holds no more events than this in all, which keeps it to about a megabyte.
pub const MOST_SPANS: usize = 20_000;
/// The legend names so many, those with the most time first.
const MOST_IN_LEGEND: usize = 16;
/// A track has no more lines than this, and deeper regions share the last.
const MOST_LINES: usize = 16;
/// The colours of what the observer saw the host do. Any other region has the last.
const OF_HOST: [(&str, &str); 3] =
    [("[JIT compilation]", "#333"), ("[allocation]", "#e0b000"), ("[wait]", "#d5d5d5")];
const OF_REGION: &str = "#9aa7b8";

/// Gives one figure for all the processes that have a timeline.
pub fn figure(processes: &[Process], rows: &[Row], names: &ShortNames) -> Option<Figure> {
    let drawn = processes.iter().filter(|process| !process.timeline.spans.is_empty()).collect_vec();
    let most = MOST_SPANS.checked_div(drawn.len())?.max(1);
    let ranks: HashMap<_, _> = shares::commands(rows).map(|row| &*row.name).zip(0..).collect();
    // Each kind of bar has its name, its colour and its time. Each line may have a title.
    let (mut kinds, mut known) = (Vec::<(String, String, u64)>::new(), HashMap::new());
    let (mut titles, mut bars, mut missing) = (Vec::new(), Vec::new(), 0_u64);
    for Process { name: process, timeline, .. } in drawn.iter().take(MOST_SPANS) {
        let (spans, first) = (&timeline.spans[..most.min(timeline.spans.len())], bars.len());
        missing = missing
            .saturating_add(timeline.dropped)
            .saturating_add((timeline.spans.len() - spans.len()) as u64);
        bars.resize(first + spans.len(), json!(null));
        let tracks = spans.iter().enumerate().into_group_map_by(|(_, span)| span.track);
        for (track, spans) in tracks.into_iter().sorted_by_key(|(track, _)| *track) {
            let title = plain_text(&timeline.tracks[track].name);
            titles.push(if drawn.len() > 1 {
                format!("{}: {title}", plain_text(process))
            } else {
                title
            });
            let mut busy_until = Vec::new();
            for (index, span) in
                spans.into_iter().sorted_by_key(|(_, it)| (it.start_ns, !it.duration_ns))
            {
                let free = busy_until.iter().position(|&until| until <= span.start_ns);
                let line = free.unwrap_or(busy_until.len()).min(MOST_LINES - 1);
                busy_until.resize(busy_until.len().max(line + 1), 0);
                busy_until[line] = span.start_ns.saturating_add(span.duration_ns);

                let named @ (name, kind) = &timeline.names[span.name];
                let of_host =
                    OF_HOST.iter().find(|known| known.0 == name).map_or(OF_REGION, |it| it.1);
                let rank = ranks.get(&**name).filter(|_| *kind != Kind::Region);
                let kind = *known.entry(named).or_insert_with(|| {
                    let colour = rank.map_or(of_host.into(), |&rank| shares::colour(rank));
                    kinds.push((plain_text(&names.get(name)), colour, 0));
                    kinds.len() - 1
                });
                kinds[kind].2 = kinds[kind].2.saturating_add(span.duration_ns);
                let submission = span.submission.map(|index| first + index);
                bars[first + index] =
                    json!([titles.len() + line, kind, span.start_ns, span.duration_ns, submission]);
            }
            titles.resize(titles.len() + busy_until.len(), String::new());
        }
    }
    let markup = html! {
        div.timeline data-content=(json!({"titles": titles, "kinds": kinds, "bars": bars})) {
            p.controls {
                @for (action, label) in [("in", "Zoom in"), ("out", "Zoom out"), ("all", "Show all")] {
                    button data-action=(action) { (label) } " "
                }
                output {}
            }
            canvas tabindex="0" role="img" aria-label="The timeline" {}
            p.legend { @for (name, colour, _) in kinds.iter().sorted_by_key(|kind| !kind.2).take(MOST_IN_LEGEND) {
                span { i style=(format!("background: {colour}")) {} (name) } " "
            } }
        }
        script { (PreEscaped(include_str!("timeline.js"))) }
    };
    let rest =
        if missing > 0 { format!(", and not the {missing} later ones") } else { String::new() };
    let caption = format!(
        "{} events{rest}. Drag to pan, and scroll to zoom. Point at a bar for its name and its submission.",
        bars.len()
    );
    Some(Figure { section: "Timeline".into(), caption, svg: markup.into_string() })
}

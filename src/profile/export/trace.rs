//! Writes timelines in the JSON that Perfetto and Chrome's tracing read.

use crate::profile::{Kind, Process};
use serde_json::json;
use std::{
    collections::HashSet,
    io::{self, Write},
};

/// A longer name is cut, so that the number of events bounds the file's size.
const MOST_NAME_BYTES: usize = 256;

pub fn write(processes: &[Process], out: &mut dyn Write) -> io::Result<()> {
    let dropped =
        processes.iter().map(|process| process.timeline.dropped).fold(0, u64::saturating_add);
    let about = json!({"dropped_events": dropped});
    write!(out, "{{\"displayTimeUnit\":\"ns\",\"otherData\":{about},\"traceEvents\":[")?;
    let (mut separator, micros) = ("\n", |ns: u64| ns as f64 / 1e3);
    let mut emit = |event| write!(out, "{}{event}", std::mem::replace(&mut separator, ",\n"));
    for (number, Process { name, pid, timeline, .. }) in (1..).zip(processes) {
        // Processes of different machines can have the same id.
        let pid = pid.filter(|_| processes.len() == 1).unwrap_or(number);
        emit(json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": name}}))?;
        for (tid, track) in (1..).zip(&timeline.tracks) {
            let args = json!({"name": short(&track.name)});
            emit(json!({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": args}))?;
        }
        // An arrow leads from the event that has an id as its `flow_out` to each that has it as its
        // `flow_in`.
        let linked = HashSet::<_>::from_iter(timeline.spans.iter().filter_map(|it| it.submission));
        for (index, span) in timeline.spans.iter().enumerate() {
            let (name, kind) = &timeline.names[span.name];
            let submits = timeline.tracks[span.track].on_host && *kind != Kind::Region;
            let mut event = json!({
                "ph": "X", "pid": pid, "tid": span.track + 1, "name": short(name),
                "cat": if submits { json!("Submit") } else { json!(kind) },
                "ts": micros(span.start_ns), "dur": micros(span.duration_ns),
            });
            let from = linked.contains(&index).then_some((index, "flow_out"));
            if let Some((submission, end)) = span.submission.map(|it| (it, "flow_in")).or(from) {
                event["bind_id"] =
                    format!("{:#x}", u64::from(number) << 32 | submission as u64).into();
                event[end] = true.into();
            }
            emit(event)?;
        }
        if let Some(note) = timeline.note() {
            let at = micros(timeline.spans.iter().map(|span| span.start_ns).max().unwrap_or(0));
            emit(json!({"ph": "i", "s": "g", "pid": pid, "tid": 0, "name": note, "ts": at}))?;
        }
    }
    writeln!(out, "\n]}}")
}

fn short(name: &str) -> String {
    match (0..=MOST_NAME_BYTES).rev().find_map(|at| name.split_at_checked(at)) {
        Some((head, rest)) if !rest.is_empty() => format!("{head}..."),
        _ => name.to_owned(),
    }
}

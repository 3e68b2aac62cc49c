//! Records that no device here writes, on an exact clock.

use super::process::Observed;
use crate::{
    observer::record::*,
    profile::{Process, Row},
};

const FLOOR_NS: f64 = 600.0;
const SECOND: i64 = 1_000_000_000;

/// A process with one device, and the kernels 1 and 2.
fn process(tick_ns: f64, bits: u32) -> Observed {
    let mut observed = Observed::new(100);
    observed.take(Record::Device(Device { tick_ns, id: 1, bits, api: Api::Cuda }, b"card"));
    for (id, symbol) in [(1, &b"_Z5firstIfEvPT_"[..]), (2, b"second")] {
        observed.take(Record::Kernel(Kernel { id, private_bytes: -1, spill_bytes: -1 }, symbol));
    }
    observed
}

fn launch(kernel: u32) -> Work {
    Work { action: Action::Kernel, kernel, ..Work::default() }
}

fn submit(observed: &mut Observed, id: u64, at_ns: i64, work: Work) {
    observed.take(Record::Submitted(Submitted { id, at_ns, work, thread: 1 }));
}

/// A record whose start is at the time `start_ns` on the host's clock.
fn ran(id: u64, [start_ticks, end_ticks]: [u64; 2], start_ns: i64) -> Ran {
    let (anchor_ticks, anchor_ns, seen_ns) = (start_ticks, start_ns, start_ns + SECOND);
    Ran {
        id,
        start_ticks,
        end_ticks,
        anchor_ticks,
        anchor_ns,
        seen_ns,
        device: 1,
        ..Ran::default()
    }
}

fn finish(mut observed: Observed) -> Process {
    observed.take(Record::Exited(Exited { at_ns: 1_000 * SECOND }));
    observed.finish(|_| Some(FLOOR_NS), &|_: &Row| true, 0)
}

/// Each row's name, calls, untimed calls and total in nanoseconds.
fn rows(process: &Process) -> Vec<(&str, u64, u64, f64)> {
    let total = |row: &Row| (row.times.total_seconds * 1e9).round();
    process
        .tree
        .iter()
        .map(|row| (&*row.name, row.times.calls, row.times.untimed_calls, total(row)))
        .collect()
}

#[test]
fn the_floor_comes_off_kernels_and_not_off_copies_however_old_the_clock_is() {
    let (mut observed, old) = (process(1.0, 64), u64::MAX - 10_000);
    submit(&mut observed, 1, 0, launch(1));
    submit(&mut observed, 2, 0, Work { action: Action::Copy, bytes: 8, ..Work::default() });
    observed.take(Record::Ran(ran(1, [old, old + 2_101], 0)));
    observed.take(Record::Ran(ran(2, [old + 3_000, old + 4_000], 3_000)));
    let process = finish(observed);
    assert_eq!(
        rows(&process),
        [("first<float>(float*)", 1, 0, 1_501.0), ("[copy]", 1, 0, 1_000.0)]
    );
    let spans = process.timeline.spans.iter().map(|span| (span.start_ns, span.duration_ns));
    assert_eq!(Vec::from_iter(spans), [(0, 1_501), (3_000, 1_000)]);
    assert_eq!((process.in_kernels_seconds * 1e9).round(), 2_501.0);
}

#[test]
fn a_graphs_commands_lie_in_the_region_of_its_launch_and_a_capture_is_no_call() {
    let mut observed = process(1.0, 64);
    submit(&mut observed, 1, 0, launch(2));
    observed.take(Record::Ran(Ran { id: 1, outcome: Outcome::Withdrawn, ..Ran::default() }));
    observed.take(Record::Push(Push { at_ns: 0, thread: 1, scope: Scope::Region }, b"step"));
    submit(&mut observed, 2, 0, Work { action: Action::Graph, ..Work::default() });
    observed.take(Record::Pop(Pop { at_ns: 50, thread: 1 }));
    for start in [0, 2_000, 4_000] {
        observed.take(Record::Ran(Ran {
            work: launch(2),
            ..ran(2, [start, start + 1_600], start as i64)
        }));
    }
    assert_eq!(rows(&finish(observed)), [("step", 1, 0, 50.0), ("second", 3, 0, 3_000.0)]);
}

#[test]
fn a_wrap_is_corrected_and_impossible_timestamps_are_untimed() {
    let (mut observed, period) = (process(50.0, 32), 1 << 32);
    let ticks = [[period - 10, 42], [500, 400], [7, 7], [0, 100 * SECOND as u64 / 50]];
    for (id, ticks) in (1..).zip(ticks) {
        submit(&mut observed, id, 0, launch(2));
        observed.take(Record::Ran(ran(id, ticks, 0)));
    }
    submit(&mut observed, 9, 0, launch(2));
    let process = finish(observed);
    assert_eq!(rows(&process), [("second", 5, 4, 2_000.0)]);
    assert_eq!(process.notes.iter().filter(|note| note.contains("went untimed")).count(), 4);
}

#[test]
fn a_kernel_no_longer_than_the_floor_and_a_late_reading_are_labelled() {
    let mut observed = process(50.0, 32);
    submit(&mut observed, 1, 0, launch(2));
    observed.take(Record::Ran(Ran { seen_ns: 300 * SECOND, ..ran(1, [0, 10], 0) }));
    let process = finish(observed);
    assert_eq!(
        (rows(&process), process.tree[0].times.min_seconds),
        (vec![("second", 1, 0, 0.0)], None)
    );
    let notes = process.notes.join("\n");
    assert!(
        notes.contains("no longer than an empty one") && notes.contains("outlasted"),
        "{notes}"
    );
}

#[test]
fn neighbours_keep_their_distance_while_the_clocks_drift_apart() {
    let mut observed = process(1.0, 64);
    // The device's clock gains a part in 10,000, and each anchor is off by up to 9 µs.
    let starts = (0..50).flat_map(|second| [0, 1_000].map(|ns| SECOND + second * SECOND + ns));
    for (id, start) in (1..).zip(starts.clone()) {
        let ticks = (start + start / SECOND * 100_000) as u64;
        submit(&mut observed, id, start - 20_000, launch(2));
        observed.take(Record::Ran(ran(id, [ticks, ticks + 900], start - id as i64 % 10 * 1_000)));
    }
    let spans = finish(observed).timeline.spans;
    assert!(spans.chunks(2).all(|pair| pair[1].start_ns - pair[0].start_ns == 1_000));
    assert!(
        spans.iter().zip(starts).all(|(span, start)| span.start_ns.abs_diff(start as u64) < 10_000)
    );
}

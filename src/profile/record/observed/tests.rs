//! Records that no device here writes, on an exact clock.

use super::{
    process::Observed,
    summing::{Fate, Summing},
    window::{Choice, Switch, Window},
};
use crate::{
    observer::record::*,
    profile::{Cause, Process, Row},
};

const FLOOR_NS: f64 = 600.0;
const SECOND: i64 = 1_000_000_000;

/// A process with one device, and the kernels 1 and 2.
fn process(tick_ns: f64, bits: u32) -> Observed {
    choosing(&Choice::default(), tick_ns, bits)
}

fn choosing(choice: &Choice, tick_ns: f64, bits: u32) -> Observed {
    let mut observed = Observed::new(100, choice, Window::new(choice, 0));
    observed.take(Record::Device(
        Device {
            tick_ns,
            id: 1,
            bits,
            api: Api::Cuda,
            core: Core {
                work_items: 2048,
                work_groups: 32,
                registers: 65_536,
                local_bytes: 233_472,
                reserved_bytes: 1024,
            },
        },
        b"card",
    ));
    for (id, symbol) in [(1, &b"_Z5firstIfEvPT_"[..]), (2, b"second")] {
        observed.take(Record::Kernel(
            Kernel {
                id,
                private_bytes: -1,
                spill_bytes: -1,
                local_bytes: 16_384,
                registers: 72,
                simd_width: 32,
            },
            symbol,
        ));
    }
    observed
}

fn launch(kernel: u32) -> Work {
    Work { action: Action::Kernel, kernel, ..Work::default() }
}

fn submit(observed: &mut Observed, id: u64, at_ns: i64, work: Work) {
    observed.take(Record::Submitted(Submitted { id, at_ns, work, thread: 1, is_counted: 0 }));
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
    let (floor_of, sources) = (&mut |_: &_| Some(FLOOR_NS), &mut Default::default());
    observed
        .finish(Fate::Ended, &mut Summing { floor_of, is_net: &|_| true, sources, origin_ns: 0 })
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
    observed.take(Record::Push(Push { thread: 1, ..Push::default() }, b"step"));
    submit(&mut observed, 2, 0, Work { action: Action::Graph, ..Work::default() });
    observed.take(Record::Pop(Pop { at_ns: 50, thread: 1, ..Pop::default() }));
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

const US: i64 = 1_000;

/// A thread that works through its steps one after another.
struct Script {
    observed: Observed,
    now: i64,
    id: u64,
}

impl Script {
    fn new(choice: Choice) -> Self {
        Self { observed: choosing(&choice, 1.0, 64), now: 0, id: 0 }
    }

    fn spend(&mut self, cost: Cost, us: i64) {
        let (began_ns, ended_ns) = (self.now, self.now + us * US);
        self.observed.take(Record::Spent(Spent {
            began_ns,
            ended_ns,
            command: self.id,
            thread: 1,
            cost,
        }));
        self.now = ended_ns;
    }

    /// Submitting takes 3 µs, the start 2 more, and the wait outlasts the command by 4. The record
    /// of its time is given back.
    fn run(&mut self, work: Work, us: i64) -> Ran {
        let start = self.now + 5 * US;
        self.id += 1;
        submit(&mut self.observed, self.id, self.now, work);
        self.spend(Cost::Submitting, 3);
        self.spend(Cost::Waiting, 2 + us + 4);
        ran(self.id, [start, start + us * US].map(|ns| ns as u64), start)
    }

    fn kernel(&mut self, us: i64) {
        let ran = self.run(launch(2), us);
        self.observed.take(Record::Ran(ran));
    }

    fn push(&mut self, name: &str, key: u64) {
        let push = Push { at_ns: self.now, key, thread: 1, scope: Scope::Range };
        self.observed.take(Record::Push(push, name.as_bytes()));
    }

    fn pop(&mut self, key: u64, thread: u32) {
        self.observed.take(Record::Pop(Pop { at_ns: self.now, key, thread, can_travel: 1 }));
    }
}

fn idle_us(process: &Process) -> Vec<(Cause, i64)> {
    let causes = process.idle.iter().flat_map(|idle| &idle.seconds);
    causes.map(|(&cause, seconds)| (cause, (seconds * 1e6).round() as i64)).collect()
}

#[test]
fn idle_time_is_shared_out_exactly_however_late_the_records_come() {
    for (steps, lateness) in [(10, 0), (40_000, 9_000)] {
        let (mut script, mut late) = (Script::new(Choice::default()), Vec::new());
        script.now = SECOND;
        script.spend(Cost::Jit, 700);
        for step in 0..steps {
            script.now += if step == 5 { 2_500 } else { 2_000 } * US;
            script.spend(Cost::Allocation, 30);
            late.push(script.run(launch(2), 1_000));
            late.push(script.run(Work { action: Action::Copy, bytes: 8, ..Work::default() }, 50));
            if late.len() > lateness {
                late.drain(..).for_each(|ran| script.observed.take(Record::Ran(ran)));
            }
        }
        late.drain(..).for_each(|ran| script.observed.take(Record::Ran(ran)));
        let (rest, process) = (1_001 * SECOND - script.now, finish(script.observed));
        let expected = [
            (Cause::Jit, 700),
            (Cause::Allocation, 30 * steps),
            (Cause::Copies, 3 * steps),
            (Cause::Launches, 76 * steps / 10),
            (Cause::Waits, 8 * steps),
            (Cause::Program, 2_000 * steps + 500),
            (Cause::StartAndExit, rest / US),
        ];
        assert_eq!(idle_us(&process), expected);
        let idle = process.idle.unwrap();
        let longest = &idle.gaps[0];
        assert_eq!(
            (&*longest.before, &*longest.after, longest.cause),
            ("[copy]", "second", Cause::Program)
        );
        assert_eq!((longest.seconds * 1e6).round(), 2_539.0);
        assert_eq!([idle.waits, idle.allocations], [2 * steps as u64, steps as u64 - 1]);
    }
}

#[test]
fn a_command_without_a_time_or_one_that_is_slow_to_start_leaves_time_unexplained() {
    let mut script = Script::new(Choice::default());
    let untimed = Ran { outcome: Outcome::NoTimestamps, ..script.run(launch(2), 500) };
    script.observed.take(Record::Ran(untimed));
    script.now += 70 * US;
    submit(&mut script.observed, 9, script.now, launch(2));
    let start = script.now + 4_000 * US;
    script.observed.take(Record::Ran(ran(9, [0, 10_000], start)));
    let causes = idle_us(&finish(script.observed));
    assert!(
        causes.contains(&(Cause::Unexplained, 509 + 3_000))
            && causes.contains(&(Cause::Program, 70)),
        "{causes:?}"
    );
}

#[test]
fn a_full_trace_has_the_command_of_each_submission_right_after_it() {
    let mut script = Script::new(Choice::default());
    let late = Vec::from_iter((0..500).map(|_| script.run(launch(2), 10)));
    late.into_iter().for_each(|ran| script.observed.take(Record::Ran(ran)));
    let spans = finish(script.observed).timeline.spans;
    let links = spans.iter().map(|span| span.submission);
    assert!(links.eq((0..50).flat_map(|call| [None, Some(3 * call), None])), "{spans:?}");
}

#[test]
fn each_way_to_choose_counts_the_same_calls_and_only_their_time() {
    let after = |us| std::time::Duration::from_micros(us);
    let choices = [
        Choice { delay: after(3 * 9_009), duration: Some(after(5 * 109)), ..Choice::default() },
        Choice { regions: vec!["solve".into()], ..Choice::default() },
        Choice { is_paused: true, ..Choice::default() },
    ];
    for choice in choices {
        let (is_paused, mut script) = (choice.is_paused, Script::new(choice));
        script.push("all", 1);
        (0..3).for_each(|_| script.kernel(9_000));
        script.push("solve, op_id = 7", 2);
        if is_paused {
            script.observed.take(Record::Pause(Pause { at_ns: script.now, is_paused: 0 }));
        }
        (0..5).for_each(|_| script.kernel(100));
        if is_paused {
            script.observed.window.plan(script.now, Switch::Paused(true));
        }
        script.pop(2, 7);
        script.push("later", 1);
        script.kernel(9_000);
        (0..2).for_each(|_| script.pop(1, 1));
        let process = finish(script.observed);
        assert_eq!(
            rows(&process),
            [("all", 1, 0, 545e3), ("solve", 1, 0, 545e3), ("second", 5, 0, 497e3)]
        );
        assert_eq!((process.total_seconds * 1e6).round(), 545.0);
        assert_eq!((process.host_costs.unwrap().waiting_seconds * 1e6).round(), 530.0);
        assert_eq!(idle_us(&process), [(Cause::Launches, 28), (Cause::Waits, 20)]);
    }
}

#[test]
fn the_median_ignores_a_warm_up_and_skipping_leaves_it_out() {
    for (skip_first, calls, p99_us) in [(0, 120, 29_999.4), (20, 100, 99.4)] {
        let mut script = Script::new(Choice { skip_first, ..Choice::default() });
        (0..120).for_each(|call| script.kernel(if call < 20 { 30_000 } else { 100 }));
        let times = finish(script.observed).tree[0].times;
        let us = |seconds: Option<f64>| (seconds.unwrap() * 1e7).round() / 10.0;
        assert_eq!(
            (times.calls, us(times.median_seconds), us(times.p99_seconds)),
            (calls, 99.4, p99_us)
        );
    }
}

#[test]
fn an_nvidia_gpus_occupancy_follows_from_the_work_group_and_the_kernels_resources() {
    use crate::Limiter::*;
    // A core has registers for 28 warps of this kernel, and local memory for 13 of its work-groups.
    for (items, warps, limiter) in
        [(256, 24, Registers), (128, 28, Registers), (32, 13, LocalMemory)]
    {
        let mut script = Script::new(Choice::default());
        let ran = script.run(Work { local: [items, 1, 1], ..launch(2) }, 10);
        script.observed.take(Record::Ran(ran));
        let resources = finish(script.observed).tree[0].details.resources;
        assert_eq!(
            (resources.occupancy, resources.limited_by),
            (Some(f64::from(warps) / 64.0), Some(limiter))
        );
    }
}

//! Timing a queue that C++ owns, with or without order and profiling. Times are only bounded from
//! below, and benches/interop.rs shows how close they come.
#![allow(clippy::undocumented_unsafe_blocks, reason = "every call stays within its buffers")]

#[path = "../../support/child.rs"]
mod child;

use std::{
    rc::Rc,
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};
use sycl_clock::{
    Bench, Cache, Error, GpuClock, Method, Warning, benchmark_sycl_kernel,
    profile::{Kind, Settings},
    sycl::{DeviceBuffer, Queue},
};
use sycl_clock_testbed::*;

const MS: u64 = 1_000_000;
const WHILE: Duration = Duration::from_millis(40);

/// Gives each kind of queue, with its kernels compiled. The tests take turns, since each waits for
/// the whole device.
fn programs() -> impl Iterator<Item = Program> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock();
    let kinds = [(false, false), (false, true), (true, false), (true, true)].into_iter();
    kinds.map(|(in_order, profiling)| Program::new(in_order, profiling)).inspect(move |program| {
        let _kept = &turn;
        program.spin(0, 1).unwrap();
        program.queue.wait().unwrap();
    })
}

#[test]
fn a_lap_covers_the_owners_kernels() {
    for program in programs() {
        let mut clock = GpuClock::new(&program.queue).unwrap();
        let lap = clock.time(|_| program.spin(MS, 3)).unwrap();
        assert!(
            lap.fault.is_none() && lap.device >= Duration::from_micros(2900),
            "{program:?} {lap}"
        );
        let rate = benchmark_sycl_kernel(&program.queue, 5, |_| program.spin(MS, 1)).unwrap();
        assert!(rate.total.device >= Duration::from_micros(990), "{program:?} {rate}");
    }
}

#[test]
fn a_loop_on_a_queue_that_only_its_owner_knows_is_refused() {
    for program in programs() {
        let timed = Queue::on_default_device().unwrap();
        let refusal = benchmark_sycl_kernel(&timed, 3, |_| program.spin(0, 1)).unwrap_err();
        assert!(refusal.to_string().contains("another queue"), "{program:?} {refusal}");
    }
}

#[test]
fn a_lap_covers_a_kernel_that_waits_for_a_host_task() {
    for program in programs() {
        let mut clock = GpuClock::new(&program.queue).unwrap();
        let work = |_: &_| {
            unsafe { program_spin_after_a_task(program.owned, MS) };
            Ok(())
        };
        let lap = clock.time(work).unwrap();
        assert!(lap.device >= Duration::from_millis(10), "{program:?} {lap}");
    }
}

/// On an out-of-order queue the calls would otherwise run side by side, and each read too short.
#[test]
fn the_engine_keeps_the_owners_calls_apart() {
    for program in programs() {
        for (cache, launches) in [(Cache::Warm, 1), (Cache::Warm, 3), (Cache::Cold, 1)] {
            let work = |_: &_| program.spin(MS / 5, launches);
            let result = Bench::new().cache(cache).measure(&program.queue, work).unwrap();
            let context = format!("{program:?} {result}");
            assert!(result.median_ns > 0.19e6 * f64::from(launches), "{context}");
            assert!(!result.warnings.contains(&Warning::NoWork), "{context}");
            let [command] = &result.commands[..] else { panic!("{context}") };
            assert_eq!((command.count, command.on_other_queue), (launches, false), "{context}");
        }
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn in_exact_time_the_engine_gates_the_owners_calls() {
    if !child::in_child(&[("STAND_IN_FAULTS", "exact")]) {
        return;
    }
    // The two out-of-order queues come first, and their times are put together from the records.
    let methods = [Method::Recorded, Method::Recorded, Method::GatedBatch, Method::GatedBatch];
    for (program, method) in programs().zip(methods) {
        for (cache, launches) in [(Cache::Warm, 1), (Cache::Warm, 3), (Cache::Cold, 1)] {
            let work = |_: &_| program.spin(MS / 5, launches);
            let result = Bench::quick().cache(cache).measure(&program.queue, work).unwrap();
            assert_eq!(result.method, method, "{program:?} {result}");
        }
    }
}

#[test]
fn the_engine_counts_work_that_is_in_a_host_task_or_behind_one() {
    for program in programs() {
        let on_cpu = !program.queue.device().info().kind.is_gpu();
        let sleep = || unsafe { program_sleep(program.owned) };
        let calls: [&dyn Fn(); _] =
            [&sleep, &|| unsafe { program_spin_after_a_task(program.owned, 0) }, &|| {
                program.spin(0, 1).map(|()| sleep()).unwrap()
            }];
        // Beside a GPU's kernels, a task that none of them waits for is no part of its time.
        for (index, call) in calls.iter().take(if on_cpu { 3 } else { 2 }).enumerate() {
            let work = |_: &_| {
                call();
                Ok(())
            };
            let result = Bench::quick().samples(3).measure(&program.queue, work).unwrap();
            assert!(result.median_ns > 5e6, "{index}: {program:?} {result}");
        }
    }
}

#[test]
fn the_owners_waits_and_barriers_cover_its_kernels_during_a_measurement_and_after_an_error() {
    const LONG: Duration = Duration::from_millis(5);
    for (program, way) in programs().flat_map(|program| {
        let program = Rc::new(program);
        (0..4).map(move |way| (program.clone(), way))
    }) {
        let mut began = Instant::now();
        let wait = |began: Instant| {
            unsafe { program_wait(program.owned, way) };
            assert!(began.elapsed() >= LONG * 9 / 10, "{way}: {program:?}");
        };
        let spin = || program.spin(LONG.as_nanos() as u64, 1);
        let waiting = |_: &_| {
            let began = Instant::now();
            spin().map(|()| wait(began))
        };
        Bench::quick().samples(1).measure(&program.queue, waiting).unwrap();

        let failing = |_: &_| {
            began = Instant::now();
            spin().and(Err::<(), _>(Error::other("mine")))
        };
        Bench::quick().measure(&program.queue, failing).unwrap_err();
        wait(began);
    }
}

#[test]
fn neither_of_two_threads_that_wait_during_a_measurement_returns_early() {
    const LONG: Duration = Duration::from_millis(5);
    for program in programs() {
        let (queue, mut calls) = (&program.queue, 0);
        let work = |_: &_| {
            let began = Instant::now();
            calls += 1;
            program.spin(LONG.as_nanos() as u64, 1)?;
            let wait = || queue.wait().map(|()| began.elapsed());
            let waits = thread::scope(|scope| {
                [scope.spawn(wait), scope.spawn(wait)].map(|thread| thread.join().unwrap().unwrap())
            });
            assert!(waits.iter().all(|&wait| wait >= LONG * 9 / 10), "{program:?} {waits:?}");
            Ok(())
        };
        Bench::quick().samples(3).measure(queue, work).unwrap();
        assert!(calls > 3);
    }
}

#[test]
fn a_call_too_long_for_a_gate_is_timed_whole() {
    for program in programs() {
        let bench = Bench::quick().samples(2);
        let result = bench.measure(&program.queue, |_| program.spin(20_000, 300)).unwrap();
        assert!(result.median_ns > 5.7e6, "{program:?} {result}");
    }
}

#[test]
fn rusts_work_and_the_owners_take_turns() {
    for program in programs() {
        let mut x = DeviceBuffer::<f32>::zeroed(&program.queue, 1).unwrap();
        let pointer = x.pointer_at(0).unwrap().get();
        sycl_clock::check::spin(&program.queue, WHILE).unwrap();
        x.fill(10.0).unwrap();
        unsafe { program_step(program.owned, pointer) };
        assert_eq!(x.to_vec().unwrap(), [11.0], "{program:?}");

        program.spin(WHILE.as_nanos() as u64, 1).unwrap();
        let before = Instant::now();
        x.fill(0.0).unwrap().wait().unwrap();
        assert!(before.elapsed() >= WHILE / 2, "{program:?}");
    }
}

#[test]
fn a_lane_times_the_owners_kernels_and_rusts_commands() {
    for program in programs() {
        let profiler = Settings::new().quiet().start().unwrap();
        let mut x = DeviceBuffer::<f32>::zeroed(&program.queue, 1 << 16).unwrap();
        let mut lane = profiler.lane(&program.queue).unwrap();
        for _ in 0..3 {
            lane.kernel("spin", Kind::ParFor, |_| program.spin(2 * MS, 1)).unwrap();
            lane.command("fill", Kind::ParFor, |_| x.fill(1.0)).unwrap();
        }
        let profile = profiler.finish().unwrap();
        let rows = profile.processes()[0].rows();
        let seconds = |name| rows.iter().find(|row| row.name == name).unwrap().times.total_seconds;
        assert!(seconds("spin") > 5.9e-3 && seconds("fill") > 0.0, "{program:?} {profile}");
    }
}

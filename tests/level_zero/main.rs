//! The known faults of Intel's GPUs and drivers, as the stand-in driver shows them through the real
//! Level Zero adapters. `scripts/test-level-zero` runs these tests.

mod cards;
#[path = "../support/child.rs"]
mod child;
mod counters;

use serde_json::Value;
use std::{env, process::Command, time::Duration};
use sycl_clock::{
    Bench, Error, Fault, GpuClock, Method, Warning,
    check::{clock_rate, spin, timestamp_cost},
    sycl::{Api, DeviceBuffer, Queue},
};

const MS: Duration = Duration::from_millis(1);

fn queue() -> Queue {
    let queue = Queue::on_default_device().unwrap();
    let info = queue.device().info();
    assert!(info.api == Api::LevelZero && info.name.contains("stand-in"), "{info}");
    queue
}

/// Gives a queue in a child process whose driver has these faults, and `None` in the parent.
fn queue_with(faults: &str) -> Option<Queue> {
    child::in_child(&[("STAND_IN_FAULTS", faults)]).then(queue)
}

/// The exit code and the JSON of the command, on a driver that has these faults.
fn command_with(faults: &str, arguments: &[&str]) -> (i32, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sycl-clock"));
    command.args(arguments).args(["--format", "json"]).env("STAND_IN_FAULTS", faults);
    let output = command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let json = serde_json::from_slice::<Value>(&output.stdout);
    let json = json.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    assert!(json.to_string().contains("stand-in"), "{json}");
    (output.status.code().unwrap(), json)
}

#[test]
#[ignore = "needs the stand-in driver"]
fn timestamps_have_the_counters_true_tick() {
    let queue = queue();
    let fill = DeviceBuffer::zeroed(&queue, 1 << 20).unwrap().fill(1.0_f32).unwrap();
    let is_max = env::var("STAND_IN_CARD").unwrap().starts_with("max");
    let ticks =
        (queue.device().info().timer_resolution_ns, fill.timestamps().unwrap().resolution_ns);
    assert_eq!(ticks, if is_max { (80, 80.0) } else { (52, 1e9 / 19.2e6) });
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_lap_across_a_wrap_of_the_counter_keeps_its_time() {
    let Some(queue) = queue_with("wrap") else { return };
    let mut clock = GpuClock::new(&queue).unwrap();
    // The counter has 64 bits from Xe2 on, and its wrap needs no correction.
    let can_wrap = !matches!(&*env::var("STAND_IN_CARD").unwrap(), "b-series" | "lunar-lake");
    let mut wraps = 0;
    for _ in 0..30 {
        let lap = clock.time(|queue| spin(queue, 100 * MS)).unwrap();
        assert!(90 * MS <= lap.device && lap.device <= lap.host, "{lap}");
        assert!(lap.fault.is_none_or(|fault| fault == Fault::Wrapped), "{lap}");
        wraps += u32::from(lap.fault.is_some());
    }
    assert_eq!(wraps > 0, can_wrap);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_gate_that_never_sees_the_host_becomes_a_delay_and_is_named() {
    let measure = |queue: &Queue| Bench::new().measure(queue, |queue| spin(queue, MS)).unwrap();
    if let Some(queue) = queue_with("blind-gate") {
        let blind = measure(&queue);
        assert!(blind.method == Method::Delayed && blind.net_ns > 0.9e6, "{blind:?}");
    } else {
        assert_eq!(measure(&queue()).method, Method::GatedBatch);
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn check_fails_on_a_clock_that_runs_slow_or_fast() {
    for (faults, rate, way) in [("clock=0.8", 0.8, "% slow"), ("clock=1.03", 1.03, "% fast")] {
        let (code, json) = command_with(faults, &["check"]);
        assert!(code == 1 && json["problems"][0].as_str().unwrap().contains(way), "{json}");
        assert!((json["clock_rate"].as_f64().unwrap() / rate - 1.0).abs() < 0.02, "{json}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn kernels_read_the_clock_under_a_compiler_from_before_april_2026() {
    let Some(queue) = queue_with("old-compiler") else { return };
    assert!(timestamp_cost(&queue, 1_000, 1).unwrap().mean.ticks > 0.0);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn without_a_clock_in_kernels_timing_works_and_check_says_so_in_a_sentence() {
    if let Some(queue) = queue_with("no-clock") {
        assert!(matches!(spin(&queue, MS), Err(Error::Unsupported { .. })));
        let mut x = DeviceBuffer::zeroed(&queue, 1 << 20).unwrap();
        assert!(Bench::quick().measure(&queue, |_| x.fill(1.0_f32)).unwrap().net_ns > 0.0);
        assert!(clock_rate(&queue).unwrap() > 0.9);
    } else {
        let (code, json) = command_with("no-clock", &["check"]);
        let problem = json["problems"].as_array().unwrap().last().unwrap().as_str().unwrap();
        assert!(code == 1 && problem.contains("has no clock that kernels can read, so"), "{json}");
        assert!(!problem.contains('\n'), "{problem}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn an_old_driver_gets_immediate_command_lists() {
    let Some(queue) = queue_with("old-driver") else { return };
    let result = Bench::new().measure(&queue, |queue| spin(queue, MS / 10)).unwrap();
    assert_eq!(result.method, Method::GatedBatch);
    // It cannot be asked about its lists either, so the gate alone answers.
    assert!(result.warnings.contains(&Warning::NoRecords) && result.unseen.is_some(), "{result}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_launch_without_an_event_has_the_floor_of_one() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/level-zero/sycl/events.cpp");
    // An event then costs hundreds of times what a launch does, which no load on the host can hide.
    let (code, json) = command_with("signal=2000us", &["run", file, "--filter=event"]);
    let pays_for_an_event = |row: usize| json["results"][row]["floor_ns"].as_f64().unwrap() > 1e6;
    // The legacy adapter signals an event of its own for every launch.
    let is_legacy = env::var("STAND_IN_ADAPTER").unwrap() == "legacy";
    assert_eq!((code, [0, 1].map(pays_for_an_event)), (0, [true, is_legacy]), "{json}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_clock_that_rises_late_is_waited_for_and_the_sensors_are_recorded() {
    let Some(queue) = queue_with("ramp=150ms") else { return };
    let result = Bench::new().measure(&queue, |queue| spin(queue, MS)).unwrap();
    assert!(!result.warnings.contains(&Warning::LowClock), "{result}");
    let now = result.conditions.unwrap();
    let top = queue.device().info().clock_mhz;
    // The stand-in's two tiles draw 150 and 300 W.
    let has_both = env::var("ZE_FLAT_DEVICE_HIERARCHY").is_ok_and(|it| it == "COMPOSITE")
        && env::var("STAND_IN_CARD").unwrap() == "max-1550";
    let watts = if has_both { 450.0 } else { 150.0 };
    assert_eq!((now.clock_mhz, now.top_clock_mhz, now.power_watts), (top, top, Some(watts)));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn heat_and_spills_are_named_and_heat_is_no_fault_under_sustained_load() {
    let Some(queue) = queue_with("hot,spills") else { return };
    let [short, long] = [Bench::new(), Bench::sustained().budget(2_000 * MS)]
        .map(|bench| bench.measure(&queue, |queue| spin(queue, MS)).unwrap());
    assert!(
        [Warning::LowClock, Warning::Spills].iter().all(|one| short.warnings.contains(one)),
        "{short}"
    );
    assert_eq!(short.commands[0].spill_bytes, 256);
    assert!(long.sustained && !long.warnings.contains(&Warning::LowClock), "{long}");
    assert_eq!(long.conditions.unwrap().throttle_reasons, ["thermal"]);
}

//! What sets one card apart from another. Each test chooses its own card.

use crate::{MS, child, command_with, queue};
use serde_json::Value;
use std::{
    pin::pin,
    process::Command,
    task::{Context, Waker},
    thread,
};
use sycl_clock::{
    Bench, Method, Warning,
    check::{readings, spin},
    profile::{Kind, Profiler},
    sycl::{
        DeviceBuffer, DeviceKind, Queue, Selector, devices, gpu_selector_by_cu, physical_devices,
    },
};

/// The variables that choose a card, with the adapter that DPC++ takes for it.
fn card<'a>(name: &'a str, faults: &'a str) -> [(&'a str, &'a str); 3] {
    let is_v2 = if matches!(name, "b-series" | "lunar-lake") { "1" } else { "0" };
    [("STAND_IN_CARD", name), ("STAND_IN_FAULTS", faults), ("SYCL_UR_USE_LEVEL_ZERO_V2", is_v2)]
}

/// Gives a queue in a child process that has this card, and `None` in the parent.
fn queue_on(name: &str, faults: &str) -> Option<Queue> {
    child::in_child(&card(name, faults)).then(queue)
}

/// What the driver reports while the command runs a file.
fn reports(name: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sycl-clock"));
    command.arg("run").args(arguments).envs(card(name, "reports"));
    let output = command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{said}");
    said
}

fn watts(queue: &Queue) -> Option<f64> {
    let result = Bench::new().budget(1_000 * MS).measure(queue, |queue| spin(queue, MS)).unwrap();
    let now = result.conditions.expect("the sensors are not read");
    assert_eq!(now.clock_mhz, queue.device().info().clock_mhz);
    now.power_watts
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_sensors_of_a_card_before_xe2_are_read() {
    let Some(queue) = queue_on("a-series", "") else { return };
    assert_eq!(watts(&queue), Some(150.0));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_reduction_is_gated_although_an_integrated_gpu_sets_its_counter_on_another_queue() {
    if child::in_child(&card("lunar-lake", "")) {
        let run = ["run", "tests/cli/misleading.cpp", "--filter=then_a_reduction<200000>"];
        let (_, json) = command_with("prompt-gate", &run);
        let row = &json["results"][0];
        assert!(row["method"] != "ungated" && row["commands"][2].is_null(), "{row}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn each_tile_is_a_device_with_its_own_power() {
    let Some(_) = queue_on("max-1550", "") else { return };
    let tiles = devices().unwrap();
    let each: Vec<_> = tiles.iter().map(|tile| watts(&Queue::new(tile).unwrap())).collect();
    assert_eq!(each, [Some(150.0), Some(300.0)]);
    assert_eq!(physical_devices().unwrap().len(), 2);
    assert_eq!(gpu_selector_by_cu().select().unwrap().info().compute_units, 512);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_composite_card_is_one_device_with_the_power_of_both_tiles() {
    let variables = [&card("max-1550", "")[..], &[("ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE")]];
    let Some(queue) = child::in_child(&variables.concat()).then(queue) else { return };
    assert_eq!((devices().unwrap().len(), queue.device().info().compute_units), (1, 1_024));
    assert_eq!(watts(&queue), Some(450.0));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn an_integrated_gpu_is_chosen_and_has_sensors() {
    let Some(queue) = queue_on("lunar-lake", "") else { return };
    for selector in [Selector::default(), Selector::gpu(), gpu_selector_by_cu()] {
        assert_eq!(selector.select().unwrap().info().kind, DeviceKind::IntegratedGpu);
    }
    assert_eq!(watts(&queue), Some(150.0));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn neither_the_memory_roof_nor_a_flush_of_the_caches_can_be_compressed() {
    let said =
        reports("b-series", &["cpp/kernels/peaks.cpp", "--filter=memory", "--quick", "--cold"]);
    assert!(!said.contains("compressed"), "{said}");
    let of_zeros =
        reports("b-series", &["tests/level-zero/sycl/events.cpp", "--filter=zeros", "--quick"]);
    assert!(of_zeros.contains("compressed"), "{of_zeros}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_rate_beyond_the_memorys_is_impossible() {
    let Some(queue) = queue_on("b-series", "") else { return };
    // That is 4,000 GB/s at most, which the caches could give.
    let result = Bench::new().bytes(80_000_000_000).measure(&queue, |queue| spin(queue, 20 * MS));
    assert!(result.unwrap().warnings.contains(&Warning::ImpossibleRate));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_short_ring_holds_the_host_only_while_its_length_is_found() {
    let said = reports(
        "iris-xe",
        &["tests/level-zero/sycl/events.cpp", "--filter=with_event", "--samples=100"],
    );
    // That takes up to six trials.
    assert!((2..=6).contains(&said.matches("a full ring").count()), "{said}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_call_longer_than_the_ring_is_not_said_to_wait() {
    let Some(queue) = queue_on("iris-xe", "") else { return };
    for (launches, method) in [(1, Method::GatedBatch), (100, Method::Recorded)] {
        let work = |queue: &_| (0..launches).try_for_each(|_| spin(queue, MS / 100));
        let result = Bench::new().measure(&queue, work).unwrap();
        assert!(
            result.method == method && !result.warnings.contains(&Warning::Ungated),
            "{result}"
        );
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn work_that_the_runtime_batches_on_another_queue_is_counted_or_named() {
    for (immediate, is_counted) in [(None, true), (Some("0"), false)] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sycl-clock"));
        command.args(["run", "tests/cli/misleading.cpp", "--filter=side_queue", "--format=json"]);
        command.envs(card("iris-xe", "")).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.envs(immediate.map(|value| ("UR_L0_USE_IMMEDIATE_COMMANDLISTS", value)));
        let json: Value = serde_json::from_slice(&command.output().unwrap().stdout).unwrap();
        let row = &json["results"][0];
        let is_named = row["warnings"].to_string().contains("uncounted_work");
        assert!(if is_counted { row["net_ns"].as_f64() > Some(495e3) } else { is_named }, "{row}");
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_write_back_after_each_launch_is_in_the_floor() {
    let Some(queue) = queue_on("a-series", "write-back=20ms") else { return };
    let mut x = DeviceBuffer::zeroed(&queue, 1).unwrap();
    let result = Bench::new().measure(&queue, |_| x.fill(1.0_f32)).unwrap();
    assert!(result.floor_ns > 10e6, "{result}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_clock_that_the_user_has_pinned_is_not_low() {
    let Some(queue) = queue_on("b-series", "pinned") else { return };
    let result = Bench::new().measure(&queue, |queue| spin(queue, MS)).unwrap();
    assert!(!result.warnings.contains(&Warning::LowClock), "{result}");
    assert_eq!(result.conditions.unwrap().throttle_reasons, ["setting"]);
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_known_duration_holds_after_the_clock_has_risen() {
    let Some(queue) = queue_on("a-series", "ramp=3s") else { return };
    spin(&queue, MS).unwrap();
    thread::sleep(3_100 * MS);
    let net_ns = readings(&queue, &Bench::new(), MS).unwrap().engine.net_ns;
    assert!(net_ns > 0.9e6, "{net_ns}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_limit_on_one_allocation_is_named() {
    let Some(queue) = queue_on("a-series", "") else { return };
    let error = DeviceBuffer::<u8>::zeroed(&queue, 5 << 30).unwrap_err().to_string();
    assert!(error.contains("4294959104") && error.contains("RELAXED_ALLOCATION"), "{error}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn the_engine_asks_about_no_kernel_that_is_running() {
    let Some(queue) = queue_on("b-series", "impatient") else { return };
    let result = Bench::new().measure(&queue, |queue| spin(queue, MS / 100)).unwrap();
    assert!(result.method == Method::GatedBatch && result.commands.len() == 1, "{result}");
}

#[test]
#[ignore = "needs the stand-in driver"]
fn nor_does_a_lane() {
    let Some(queue) = queue_on("b-series", "impatient") else { return };
    spin(&queue, MS).unwrap();
    let profiler = Profiler::start().unwrap();
    let mut lane = profiler.lane(&queue).unwrap();
    for _ in 0..300 {
        lane.kernel("spin", Kind::ParFor, |queue| spin(queue, MS)).unwrap();
    }
    drop(lane);
    assert!(profiler.snapshot().to_string().contains("300"));
}

#[test]
#[ignore = "needs the stand-in driver"]
fn polling_a_future_does_not_wait_for_its_kernel() {
    let Some(queue) = queue_on("b-series", "") else { return };
    let mut x = DeviceBuffer::zeroed(&queue, 1).unwrap();
    x.fill(1.0_f32).unwrap();
    spin(&queue, 2_000 * MS).unwrap();
    let mut ended = pin!(x.fill(2.0).unwrap().into_future());
    assert!(ended.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    pollster::block_on(ended).unwrap();
}

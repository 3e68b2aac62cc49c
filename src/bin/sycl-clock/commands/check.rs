//! `sycl-clock check` tests the timer against kernels of known duration.

use crate::{
    args,
    commands::place::AnyBackend,
    output::{Cell, Document, Table},
    status::Status,
};
use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};
use std::{env, time::Duration};
use sycl_clock::{
    Backend, Bench, Error, Measurement, Nanos,
    check::{Readings, TimestampCost, clock_rate, readings, timestamp_cost},
};

/// The true durations of the test kernels. They range from about the cost of a launch to far above
/// it.
const TRUTHS_US: [u64; 5] = [1, 2, 10, 100, 1_000];
/// A *net time*, which is the measured time less that of an empty kernel, passes if its error is
/// within this many nanoseconds plus this share of the truth. That is loose enough for a busy
/// machine, and far less than any other method's error.
const TOLERANCE: (f64, f64) = (500.0, 0.01);
/// The share by which the rate of the device's clock may differ from the host's. A wrong rate
/// scales every time, so this equals the share in [`TOLERANCE`].
const RATE_TOLERANCE: f64 = 0.01;
/// How often the cost of a timestamp is measured. Five show whether it varies, and fit on a line.
const PROBE_REPEATS: u32 = 5;
/// The prefixes of the environment variables that steer the runtime and its drivers. The report
/// lists those that are set.
const PREFIXES: [&str; 7] = ["SYCL_", "ONEAPI_DEVICE", "UR_", "ZE_", "OCL_", "CL_", "CUDA_VISIBLE"];

pub fn run(args: &args::Check) -> Result<Status> {
    let (document, passed) = match args.place.open()? {
        AnyBackend::Sycl(queue) => check(&queue, args.reads, json!(queue.device().info())),
        AnyBackend::Cuda(stream) => check(&stream, args.reads, Value::Null),
        AnyBackend::Host(host) => check(&host, args.reads, Value::Null),
    }?;
    document.emit(&args.output)?;
    Ok(Status::of(!passed))
}

fn passes(reading: &Readings) -> bool {
    let allowed_ns = TOLERANCE.0 + TOLERANCE.1 * reading.truth_ns + reading.truth_error_ns;
    (reading.engine.net_ns - reading.truth_ns).abs() <= allowed_ns
}

fn each_repeat(cost: &TimestampCost) -> Cell {
    Cell::text(format!("{:.2}", cost.repeats.iter().map(|repeat| repeat.ticks).format(" ")))
}

/// All that the check found. An error counts as a finding too, since the check exists to find them.
#[derive(Default)]
struct Findings {
    /// The measurement of a closure that submits nothing.
    idle: Option<Measurement>,
    rate: Option<f64>,
    cost: Option<TimestampCost>,
    all: Vec<Readings>,
    problems: Vec<String>,
}

impl Findings {
    fn pass(&self) -> bool {
        self.problems.is_empty() && self.all.iter().all(passes)
    }

    /// Runs the steps of the check. It stops at the first error, since each step needs what the one
    /// before it has shown to work.
    fn gather<B: Backend>(&mut self, backend: &B, reads: u32) -> sycl_clock::Result<()> {
        self.idle = Some(Bench::new().measure(backend, |_| Ok(()))?);
        let rate = *self.rate.insert(clock_rate(backend)?);
        if (rate - 1.0).abs() > RATE_TOLERANCE {
            let (way, effect) = if rate < 1.0 { ("slow", "short") } else { ("fast", "long") };
            self.problems.push(format!(
                "the device's clock runs {:.1}% {way} against the host's, so every device time is \
                 that much too {effect}",
                100.0 * (rate - 1.0).abs()
            ));
        }
        self.cost = Some(timestamp_cost(backend, reads, PROBE_REPEATS)?);
        for truth in TRUTHS_US.map(Duration::from_micros) {
            self.all.push(readings(backend, &Bench::new(), truth)?);
        }
        Ok(())
    }
}

fn check<B: Backend>(backend: &B, reads: u32, device: Value) -> Result<(Document<'static>, bool)> {
    let mut findings = Findings::default();
    match findings.gather(backend, reads) {
        Ok(()) => {}
        Err(usage @ Error::Invalid(_)) => return Err(usage.into()),
        Err(Error::Unsupported { device, feature, .. }) if feature.starts_with("clock") => {
            findings.problems.push(format!(
                "{device} has no {feature}, so no kernel of known duration can check the timer \
                 here, though timing itself needs no such clock"
            ));
        }
        Err(other) => findings.problems.push(other.to_string()),
    }
    let passed = findings.pass();
    let Findings { idle, rate, cost, all, problems } = findings;

    let mut errors = Table::titled("What each method reads, less the kernel's true duration")
        .with_minor(&["it moved by"]);
    for reading in &all {
        let error = |ns: f64| Cell::Time(ns - reading.truth_ns);
        let verdict =
            if passes(reading) { Cell::Good("ok".into()) } else { Cell::Bad("off".into()) };
        errors.row([
            ("truth", Cell::Time(reading.truth_ns)),
            (
                "it moved by",
                Some(reading.truth_error_ns).filter(|&ns| ns > 0.0).map_or(Cell::Empty, Cell::Time),
            ),
            ("host + wait", error(reading.host_ns)),
            ("two markers", error(reading.markers_ns)),
            ("1 versus 100", error(reading.slope_ns)),
            ("measured", error(reading.engine.median_ns)),
            ("net", error(reading.engine.net_ns)),
            ("verdict", verdict),
        ]);
    }

    let hardware = backend.hardware();
    let system = sysinfo::System::kernel_version().unwrap_or_default();
    let variables =
        env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    let variables = variables.filter(|line| PREFIXES.iter().any(|prefix| line.starts_with(prefix)));
    let variables = variables.sorted().collect_vec();
    let first = all.first().map(|reading| &reading.engine);
    let time = |ns: Option<f64>| ns.map_or(Cell::Empty, Cell::Time);
    let of_probe = |what: fn(&_) -> Cell| cost.as_ref().map_or(Cell::Empty, what);
    let mut facts = Table::titled("The device and its timer");
    facts.row([
        ("device", Cell::text(&hardware.device)),
        ("back end", Cell::text(&hardware.backend)),
        ("driver", Cell::text(&hardware.driver)),
        ("toolchain", Cell::text(&hardware.toolchain)),
        ("sycl-clock", Cell::text(env!("CARGO_PKG_VERSION"))),
        ("Linux", Cell::text(&system)),
        ("variables", Cell::text(variables.join(" "))),
        ("method", idle.as_ref().map_or(Cell::Empty, |idle| Cell::name_of(idle.method))),
        ("clock rate, over the host's", rate.map_or(Cell::Empty, Cell::Number)),
        ("resolution of a sample", time(first.or(idle.as_ref()).map(|one| one.resolution_ns))),
        ("launch, on the device", time(idle.as_ref().map(|idle| idle.floor_ns))),
        ("launch, on the host", time(first.map(|first| first.submit_ns))),
        ("timestamp in a kernel", of_probe(|cost| Cell::Time(cost.mean.microseconds * 1e3))),
        ("timestamp, in ticks", of_probe(|cost| Cell::Number(cost.mean.ticks))),
        ("each repeat, in ticks", of_probe(each_repeat)),
        ("tick", of_probe(|cost| Cell::Time(cost.tick_ns))),
        ("smallest step", of_probe(|cost| Cell::Time(cost.step_ns))),
        ("spread over work-groups", time(cost.as_ref().and_then(|cost| cost.group_spread_ns))),
    ]);

    let json = json!({
        "schema": 1, "passed": passed, "problems": problems, "version": env!("CARGO_PKG_VERSION"),
        "linux": &system, "variables": variables, "hardware": hardware, "device": device,
        "floor_ns": idle.as_ref().map(|idle| idle.floor_ns), "timestamp": cost, "readings": all,
        "clock_rate": rate, "method": idle.as_ref().map(|idle| idle.method),
    });
    let mut document = Document::new("The timer's self-test", json);
    document.tables = vec![errors, facts.sideways()];
    let off = all.iter().filter(|reading| !passes(reading));
    document.warn(off.flat_map(|reading| reading.engine.warnings.iter().copied()));
    let within = format!("within {} + {}% of the truth", Nanos(TOLERANCE.0), 100.0 * TOLERANCE.1);
    let report = "report it with the output of `sycl-clock check --format json`";
    let verdict = match &problems[..] {
        [] if passed => format!("passed: every net time is {within}"),
        [] => format!(
            "failed: not every net time is {within}. If that holds on an idle device too, {report}"
        ),
        causes => format!("failed: {}. If that is a surprise, {report}", causes.join("; ")),
    };
    document.notes.push(verdict);
    Ok((document, passed))
}

#[cfg(test)]
mod tests {
    use super::*;
    use sycl_clock::Host;

    #[test]
    fn one_reading_past_the_tolerance_on_either_side_or_one_problem_fails_the_check() {
        let reading = readings(&Host::new(), &Bench::quick(), Duration::from_micros(100)).unwrap();
        let findings = |errors_ns: [f64; 2]| {
            let all = errors_ns.map(|error_ns| {
                let mut reading = reading.clone();
                reading.engine.net_ns = reading.truth_ns + error_ns;
                reading
            });
            Findings { all: all.into(), ..Findings::default() }
        };
        let verdicts = [[-1_499.0, 1_499.0], [0.0, 1_501.0], [-1_501.0, 0.0], [f64::NAN, 0.0]];
        assert_eq!(verdicts.map(|errors| findings(errors).pass()), [true, false, false, false]);
        assert!(!Findings { problems: vec!["no clock".into()], ..findings([0.0; 2]) }.pass());
    }
}

//! The engine against kernels of known duration: its error, its time to an answer, and how often
//! its verdicts are right.

use std::time::Duration;
use sycl_clock::{
    Backend, Bench, Result, Verdict,
    check::{self, spin},
    cuda::Stream,
    sycl::Queue,
};

const TRUTHS_US: [u64; 5] = [1, 2, 10, 100, 1000];
const RUNS: usize = 9;
const COMPARISONS: usize = 100;

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    report("SYCL", &queue, if queue.device().info().kind.is_gpu() { 2 } else { 10 })?;
    match Stream::new(0) {
        Ok(stream) => report("CUDA", &stream, 2)?,
        Err(why) => eprintln!("CUDA is left out: {why}"),
    }
    Ok(())
}

fn report<B: Backend>(name: &str, backend: &B, percent_slower: u32) -> Result<()> {
    // The first measurement builds the timer's kernels, and warms the device.
    Bench::quick().measure(backend, |backend| spin(backend, Duration::ZERO))?;
    let runs = |truth| -> Result<Vec<_>> {
        let read = |_| check::readings(backend, &Bench::new(), Duration::from_micros(truth));
        (0..RUNS).map(read).collect()
    };
    let runs = TRUTHS_US.into_iter().map(runs).collect::<Result<Vec<_>>>()?;
    println!("# timers\nTimer | {} µs", TRUTHS_US.map(|us| us.to_string()).join(" µs | "));
    let row = |label: &str, digits: usize, figure: fn(&check::Readings) -> f64| {
        let cells = runs.iter().map(|runs| {
            let mut figures: Vec<_> = runs.iter().map(figure).collect();
            format!("{:.digits$}", figures.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1)
        });
        println!("{name}, {label} | {}", Vec::from_iter(cells).join(" | "));
    };
    row("the host's clock and a wait", 1, |all| all.host_ns / 1e3);
    row("`GpuClock`", 1, |all| all.markers_ns / 1e3);
    row("`benchmark_sycl_kernel`", 1, |all| all.slope_ns / 1e3);
    row("`Bench`, measured", 2, |all| all.engine.median_ns / 1e3);
    row("`Bench`, net", 2, |all| all.engine.net_ns / 1e3);
    row("`Bench`, ms to answer", 1, |all| all.engine.wall_ns / 1e6);

    let kinds = [Verdict::Faster, Verdict::Same, Verdict::Unclear, Verdict::Slower];
    println!("# verdicts\nCandidate | {}", kinds.map(|kind| kind.to_string()).join(" | "));
    let base = Duration::from_micros(50);
    for percent in [0, percent_slower] {
        let candidate = base * (100 + percent) / 100;
        let compare = |_| Bench::new().compare(backend, |b| spin(b, base), |b| spin(b, candidate));
        let all = (0..COMPARISONS).map(compare).collect::<Result<Vec<_>>>()?;
        let count = |kind| all.iter().filter(|one| one.verdict == kind).count().to_string();
        println!("{name}, {percent}% slower | {}", kinds.map(count).join(" | "));
    }
    Ok(())
}

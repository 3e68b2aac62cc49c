//! How true the engine is on each kind of adopted queue, and what awaiting an event costs beside
//! waiting for it.

use rustix::time::{ClockId, clock_gettime};
use std::time::{Duration, Instant};
use sycl_clock::{Bench, Result, check::spin, sycl::Queue};
use sycl_clock_testbed::Program;

const RUNS: usize = 9;
const TRUTHS_NS: [u64; 4] = [2_000, 10_000, 100_000, 1_000_000];
const AWAITED: Duration = Duration::from_millis(200);

fn median(run: impl FnMut(usize) -> Result<f64>) -> Result<f64> {
    let mut values = (0..RUNS).map(run).collect::<Result<Vec<_>>>()?;
    Ok(*values.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1)
}

fn busy_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    println!(
        "# adopted\nQueue | {} µs",
        TRUTHS_NS.map(|ns| (ns / 1000).to_string()).join(" µs | ")
    );
    for (in_order, profiling) in [(true, true), (true, false), (false, true), (false, false)] {
        let program = Program::new(in_order, profiling);
        let order = if in_order { "in order" } else { "out of order" };
        print!("{order}{}", if profiling { ", profiling" } else { "" });
        for ns in TRUTHS_NS {
            let measure = |_| Bench::new().measure(&program.queue, |_| program.spin(ns, 1));
            let error_ns = median(|run| Ok(measure(run)?.net_ns - ns as f64))?;
            print!(" | {:+.2}", error_ns / 1e3);
        }
        println!();
    }

    println!("# awaiting\nWay | Cores kept busy | Ends late by, ms");
    for (name, is_awaited) in [("wait", false), ("await", true)] {
        let mut cores = Vec::new();
        let late_ms = median(|_| {
            let (began, busy) = (Instant::now(), busy_seconds());
            spin(&queue, AWAITED)?;
            let end = queue.barrier()?;
            if is_awaited { pollster::block_on(end) } else { end.wait() }?;
            cores.push((busy_seconds() - busy) / began.elapsed().as_secs_f64());
            Ok((began.elapsed().as_secs_f64() - AWAITED.as_secs_f64()) * 1e3)
        })?;
        let cores = median(|run| Ok(cores[run]))?;
        println!("`{name}` | {cores:.2} | {late_ms:.2}");
    }
    Ok(())
}

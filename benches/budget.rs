//! How closely `benchmark_sycl_kernel` keeps a 1 s budget, and whether its memory stays flat.

use std::{
    env, fs,
    process::Command,
    time::{Duration, Instant},
};
use sycl_clock::{GpuClock, Limit, Result, benchmark_sycl_kernel, check::spin, sycl::Queue};

fn main() -> Result<()> {
    // A kernel is cold only once in a process, so each duration gets its own.
    if let Some(ns) = env::args().nth(1).and_then(|ns| ns.parse().ok()) {
        return cold_then_warm(Duration::from_nanos(ns));
    }
    let mut seconds: Vec<f64> = Vec::new();
    for ns in ["0", "2000", "1000000", "30000000", "125000000"] {
        let output = Command::new(env::current_exe().unwrap()).arg(ns).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        seconds.extend(printed.lines().map(|line| line.parse::<f64>().unwrap()));
    }
    seconds.sort_by(f64::total_cmp);

    let (queue, began, mut mib) = (Queue::on_default_device()?, Instant::now(), Vec::new());
    benchmark_sycl_kernel(&queue, Limit::default(), |queue| {
        if began.elapsed().as_secs() > mib.len() as u64 {
            mib.push(resident_mib());
        }
        spin(queue, Duration::ZERO)
    })?;
    println!("# budget\nA budget of 1 s takes, s | Resident MiB after 1 s | After 10 s");
    let ([least, .., most], [first, .., last]) = (&seconds[..], &mib[..]) else { unreachable!() };
    println!("{least:.3} to {most:.3} | {first:.1} | {last:.1}");
    Ok(())
}

/// Prints the seconds that each takes, less the JIT.
fn cold_then_warm(kernel: Duration) -> Result<()> {
    let queue = Queue::on_default_device()?;
    GpuClock::new(&queue)?; // Builds the marker, which is JIT too.
    for _ in 0..2 {
        let began = Instant::now();
        let result =
            benchmark_sycl_kernel(&queue, Duration::from_secs(1), |queue| spin(queue, kernel))?;
        let jit = result.first_call.saturating_sub(result.calibration.unwrap().t1);
        println!("{}", (began.elapsed() - jit).as_secs_f64());
    }
    Ok(())
}

fn resident_mib() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

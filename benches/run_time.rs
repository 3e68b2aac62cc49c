//! How near `run_time` lands to its budget, how busy it keeps the device, and what each standard
//! workload achieves. It runs on SYCL, and on CUDA where that is present.

use std::time::Duration;
use sycl_clock::{
    Bench, Error, Result,
    check::spin,
    cuda::Stream,
    sycl::Queue,
    workload::{Registry, Settings, Target, Task, run_time},
};

const BUDGET: Duration = Duration::from_millis(500);

/// A kernel that runs for a known time on the device's own clock.
struct Spin<B>(B, Duration);

impl<B: Target> Task for Spin<B> {
    fn submit(&mut self) -> Result<()> {
        spin(&self.0, self.1)
    }

    fn verify(&mut self) -> Result<()> {
        Err(Error::other("a spin has no output"))
    }
}

/// Gives how far past its budget the last queue ended, and how busy the idlest one was. Busy time is
/// the calls times the kernel's known duration, so every gap counts against it.
fn spins<B: Target>(queues: &[B], call: Duration) -> Result<String> {
    let mut registry = Registry::empty();
    registry.register("spin", move |queue: &B, _| Ok(Spin(queue.clone(), call)))?;
    let prepare = |queue| registry.find("spin")?.prepare(queue, &Settings::new());
    let run = run_time(&mut queues.iter().map(prepare).collect::<Result<Vec<_>>>()?, BUDGET)?;
    let (mut late, mut busy) = (f64::MIN, f64::MAX);
    for (&calls, lap) in run.calls.iter().zip(&run.laps) {
        late = late.max(lap.host.div_duration_f64(BUDGET) - 1.0);
        busy = busy.min(calls as f64 * call.div_duration_f64(lap.host));
    }
    Ok(format!("{:+.1}%, {:.1}%", 100.0 * late, 100.0 * busy))
}

/// Gives the µs of one call.
fn standard<B: Target>(queue: &B, name: &str, shape: &str) -> Result<String> {
    let settings = Settings::new().shape(shape.parse()?);
    let mut workload = Registry::standard().find(name)?.prepare(queue, &settings)?;
    workload.verify()?;
    Ok(format!("{:.1}", Bench::quick().measure(queue, |_| workload.submit())?.median_ns / 1e3))
}

fn report<B: Target>(backend: &str, queues: [B; 2], is_gpu: bool) -> Result<()> {
    let cells = [(1, 10), (1, 1_000), (2, 1_000), (1, 120_000)]
        .map(|(count, micros)| spins(&queues[..count], Duration::from_micros(micros)));
    println!("# run time\nBack end | 10 µs | 1 ms | 1 ms on two queues | 120 ms");
    println!("{backend} | {}", cells.into_iter().collect::<Result<Vec<_>>>()?.join(" | "));

    let (cube, rows, flat) = match is_gpu {
        true => ("8x1024x1024", "16384x1024", "16777216"),
        false => ("8x128x128", "256x1024", "1048576"),
    };
    let workloads = [
        ("MatMulSimple2D", cube),
        ("MatMulGeneral", "32x32x32"),
        ("FFT", rows),
        ("AXPY", flat),
        ("InplaceCompute", flat),
        ("GenerateRandomNumber", flat),
        ("ScatterAdd", flat),
    ];
    let cells = workloads.iter().map(|(name, shape)| standard(&queues[0], name, shape));
    println!("# workloads\nBack end | {}", workloads.map(|(name, _)| name).join(" | "));
    println!("{backend} | {}", cells.collect::<Result<Vec<_>>>()?.join(" | "));
    Ok(())
}

fn main() -> Result<()> {
    let queues = [Queue::on_default_device()?, Queue::on_default_device()?];
    let is_gpu = queues[0].device().info().kind.is_gpu();
    report("SYCL", queues, is_gpu)?;
    match Stream::new(0) {
        Ok(stream) => report("CUDA", [stream, Stream::new(0)?], true)?,
        Err(why) => eprintln!("CUDA is left out: {why}"),
    }
    Ok(())
}

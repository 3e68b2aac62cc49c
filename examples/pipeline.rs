//! Overlaps copies with GEMM on two queues, and writes a trace that shows it.
//!
//! Many matrices in pinned host memory are each multiplied by one on the device. The device has room
//! for two of them, so that one can be copied while the other is multiplied. Run it as
//! `cargo run --release --example pipeline [SIDE [FOLDER]]`, and open the trace in Perfetto.

use clap::Parser;
use std::{path::PathBuf, time::Instant};
use sycl_clock::{
    Nanos, Result, Tolerance,
    gemm::{Gemm, Shape},
    profile::{Format, Kind, Profiler, Settings, Span, Timeline},
    sycl::{DeviceBuffer, HostBuffer, Queue},
};

const STEPS: usize = 16;

#[derive(Parser)]
struct Options {
    /// The side of each matrix. The default suits the device.
    #[arg(value_parser = clap::value_parser!(u16).range(1..=8192))]
    side: Option<u16>,
    /// The folder for the trace.
    #[arg(default_value = "target/pipeline")]
    folder: PathBuf,
}

struct Pipeline {
    gemm: Gemm<f32>,
    weights: DeviceBuffer<f32>,
    inputs: HostBuffer<f32>,
    outputs: HostBuffer<f32>,
    /// These have two halves, which the steps use in turn.
    x: DeviceBuffer<f32>,
    y: DeviceBuffer<f32>,
}

impl Pipeline {
    /// The weights are twice the identity, so the results are easy to check.
    fn new(queue: &Queue, side: usize) -> Result<Self> {
        let len = side * side;
        let doubling =
            Vec::from_iter((0..len).map(|at| if at % (side + 1) == 0 { 2.0 } else { 0.0 }));
        Ok(Self {
            gemm: Gemm::new(queue, Shape::new(side, side, side))?,
            weights: DeviceBuffer::from_slice(queue, &doubling)?,
            inputs: HostBuffer::random(queue, STEPS * len, 1)?,
            outputs: HostBuffer::zeroed(queue, STEPS * len)?,
            x: DeviceBuffer::zeroed(queue, 2 * len)?,
            y: DeviceBuffer::zeroed(queue, 2 * len)?,
        })
    }

    /// Runs all steps, checks their results, and gives the time that they took.
    ///
    /// The buffers keep the two queues in order by themselves. The calls of `wait_for` are here for
    /// the trace: a lane times all that its closure submits, and so would show a wait as work.
    async fn run(&mut self, copies: &Queue, profiler: &Profiler) -> Result<Nanos> {
        let Self { gemm, weights, inputs, outputs, x, y } = self;
        let (products, len) = (weights.queue(), weights.len());
        let (part, half) = (|step| step * len..(step + 1) * len, |step| step % 2);
        outputs.host_slice()?.fill(f32::NAN);
        // A lane's first mark ties its kernels to the host's clock, and the wait has it run at once.
        let lane = |queue: &Queue| profiler.lane(queue).and_then(|new| queue.wait().map(|()| new));
        let (mut copying, mut multiplying) = (lane(copies)?, lane(products)?);

        let (began, mut multiplied) = (Instant::now(), Vec::new());
        for step in 0..=STEPS {
            if step < STEPS {
                let (mut to, from) = (x.view_mut(part(half(step)))?, inputs.view(part(step))?);
                to = to.on(copies);
                let uploaded = copying.kernel("upload", Kind::Copy, |_| to.copy_from(from))?;
                products.wait_for(&uploaded)?;
                let (a, c) = (x.view(part(half(step)))?, y.view_mut(part(half(step)))?);
                let product = |_: &_| gemm.run_on_views(1.0, a, weights.view(..)?, 0.0, c);
                multiplying.kernel("gemm", Kind::ParFor, product)?;
                multiplied.push(products.barrier()?);
            }
            // Each download goes after the next upload, which it would otherwise hold up.
            if let Some(last) = step.checked_sub(1) {
                copies.wait_for(&multiplied[last])?;
                let mut to = outputs.view_mut(part(last))?.on(copies);
                copying
                    .kernel("download", Kind::Copy, |_| to.copy_from(y.view(part(half(last)))?))?;
            }
        }
        copies.barrier()?.await?;
        let taken = Nanos::from(began.elapsed());

        let doubled = Vec::from_iter(inputs.host_slice()?.iter().map(|input| 2.0 * input));
        Tolerance::new(0.0, 0.0).check(outputs.host_slice()?, &doubled)?;
        Ok(taken)
    }
}

/// The share of the copies' time during which a product ran too.
fn overlap(timeline: &Timeline) -> f64 {
    let of_kind = |kind| {
        let is_wanted = move |span: &&Span| {
            !timeline.tracks[span.track].on_host && timeline.names[span.name].1 == kind
        };
        timeline.spans.iter().filter(is_wanted).map(|s| [s.start_ns, s.start_ns + s.duration_ns])
    };
    let shared = |[start, end]: [u64; 2]| {
        of_kind(Kind::ParFor).map(move |[from, to]| end.min(to).saturating_sub(start.max(from)))
    };
    let copying_ns: u64 = of_kind(Kind::Copy).map(|[start, end]| end - start).sum();
    of_kind(Kind::Copy).flat_map(shared).sum::<u64>() as f64 / copying_ns as f64
}

fn main() -> Result<()> {
    let Options { side, folder } = Options::parse();
    let products = Queue::on_default_device()?;
    let (device, copies) = (products.device(), Queue::new(products.device())?);
    let side = side.unwrap_or(if device.info().kind.is_gpu() { 4096 } else { 512 });
    println!("{device}; {STEPS} products of {side} x {side}");

    let mut pipeline = Pipeline::new(&products, side.into())?;
    // The first run compiles the kernels.
    pollster::block_on(pipeline.run(&copies, &Settings::new().quiet().start()?))?;
    for (name, queue) in [("one queue", &products), ("two queues", &copies)] {
        let profiler = Settings::new().quiet().save(Format::Trace).folder(&folder).start()?;
        let taken = pollster::block_on(pipeline.run(queue, &profiler))?;
        let profile = profiler.finish()?;
        let process = &profile.processes()[0];
        let percent = 100.0 * overlap(&process.timeline);
        let trace = folder.join(format!("{}.{}", process.name, Format::Trace.extension()));
        println!("{name}: {taken}, {percent:.0}% of the copying beside GEMM; {}", trace.display());
    }
    Ok(())
}

//! What data and the length of the load do to a bf16 product, and how close `Bench::sustained` comes
//! to a plain loop of two seconds. Its argument is the size of the matrices.

use std::{env, thread, time::Duration};
use sycl_clock::{
    Bench, Nanos, Result, benchmark_sycl_kernel,
    gemm::{Gemm, Problem, Shape, bf16},
    sycl::Queue,
};

const LOOP: Duration = Duration::from_secs(2);
/// The device rests this long before each way of measuring, so that none inherits another's heat.
const REST: Duration = Duration::from_secs(2);

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    let size = env::args().find_map(|argument| argument.parse().ok()).unwrap_or(8192);
    let shape = Shape::new(size, size, size);
    let (mut gemm, mut problem) =
        (Gemm::<bf16>::new(&queue, shape)?, Problem::random(&queue, shape, 1)?);
    println!(
        "# load\nData | Default | Sustained | A loop from rest | The next loop | Sustained at"
    );
    for data in ["random", "zeros"] {
        let mut measure = |bench: Bench| {
            thread::sleep(REST);
            bench.measure(&queue, |_| problem.run(&mut gemm))
        };
        let (brief, sustained) = (measure(Bench::new())?, measure(Bench::sustained())?);
        thread::sleep(REST);
        let mut run = || benchmark_sycl_kernel(&queue, LOOP, |_| problem.run(&mut gemm));
        let times =
            [brief.median_ns, sustained.median_ns, run()?.average_ns(), run()?.average_ns()];
        let conditions = sustained.conditions.map(|now| now.to_string()).unwrap_or_default();
        println!("{data} | {} | {conditions}", times.map(|ns| Nanos(ns).to_string()).join(" | "));
        problem.a.fill(bf16::ZERO)?;
        problem.b.fill(bf16::ZERO)?;
    }
    Ok(())
}

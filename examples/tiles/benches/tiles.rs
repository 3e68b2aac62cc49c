use criterion::{Criterion, Throughput};
use sycl_clock::{
    DeviceBencher, Error, Result, Tolerance, bf16,
    sycl::{DeviceBuffer, Matrix, MatrixMut, Queue},
    tune::Tuner,
};
use tiles::Gemm;

const N: usize = 256;

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    let [a, b] = [1, 2].map(|seed| DeviceBuffer::<bf16>::random(&queue, N * N, seed));
    let (a, b, mut c) = (a?, b?, DeviceBuffer::<f32>::zeroed(&queue, N * N)?);
    let run = |queue: &Queue, c: &mut DeviceBuffer<f32>, gemm: &Gemm| {
        let (a, b) = (Matrix::new(&a, N, N)?, Matrix::new(&b, N, N)?);
        // SAFETY: The function checks the shapes, and stays within them.
        unsafe { gemm.launch(queue, a, b, MatrixMut::new(c, N, N)?) }
    };

    let (x, y) = (a.to_vec()?, b.to_vec()?);
    let term = |at: usize, k: usize| x[at / N * N + k].to_f32() * y[k * N + at % N].to_f32();
    let expected: Vec<f32> = (0..N * N).map(|at| (0..N).map(|k| term(at, k)).sum()).collect();
    let check = |queue: &Queue, c: &mut DeviceBuffer<f32>, gemm: &Gemm| {
        c.fill(f32::NAN)?;
        run(queue, c, gemm)?;
        Tolerance::new(1e-3, 1e-3).check(&c.to_vec()?, &expected).map_err(Error::other)
    };
    let all = Gemm::all();
    let tuning = Tuner::new().tune_with_check(&queue, &all, &mut c, check, run)?;
    println!("{}", tuning.table(&all));
    assert!(tuning.failures.is_empty());

    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("gemm");
    group.throughput(Throughput::Elements(2 * N.pow(3) as u64));
    group.bench_function("tuned", |bencher| {
        bencher.iter_device(&queue, |queue| run(queue, &mut c, &all[tuning.winner]))
    });
    group.finish();
    Ok(())
}

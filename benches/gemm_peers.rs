//! The default GEMM beside the vendors' libraries, on the same random data and in turns: cuBLAS on
//! an NVIDIA GPU, and on the CPU device each CBLAS library whose path is given.
//!
//! `cargo bench --bench gemm_peers -- /path/to/libmkl_rt.so.2 /path/to/libopenblas.so.0`

use libloading::Library;
use std::{env, error::Error, ffi::c_void, ptr, time::Duration};
use sycl_clock::{
    Backend, Bench, Host, Tolerance,
    cuda::{Stream, cudarc::driver::DevicePtr},
    gemm::{Element, Gemm, Problem, Shape, bf16},
    sycl::{Api, Queue},
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
const TURNS: usize = 7;

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    println!("# gemm\nShape | Ours | Peer | Its rate | Ratio");
    if queue.device().info().api == Api::Cuda {
        let cublas = Cublas::new()?;
        for sides in [[4096; 3], [8192; 3], [1000; 3], [4097; 3], [256, 256, 32768]] {
            cublas.race::<f32>(&queue, sides, "f32", 0)?;
        }
        return cublas.race::<bf16>(&queue, [4096; 3], "bf16", 14);
    }
    let paths: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if paths.is_empty() {
        eprintln!("not run: give the path of a CBLAS library");
    }
    paths.iter().try_for_each(|path| {
        [1024, 2048].into_iter().try_for_each(|size| race_cblas(&queue, size, path))
    })
}

/// Times both in turns and prints their median GFLOP/s. Ours is left with its result in C.
fn race<T: Element<Sum = f32>, B: Backend>(
    label: &str,
    (queue, shape, problem): (&Queue, Shape, &mut Problem<T>),
    peer_backend: &B,
    mut peer: impl FnMut(&B) -> sycl_clock::Result<()>,
) -> Result<()> {
    let mut gemm = Gemm::new(queue, shape)?;
    problem.verify(&mut gemm, 1.0, 0.0)?;
    let bench = Bench::new().budget(Duration::from_millis(300)).flops(shape.flops());
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        rates[0].extend(bench.measure(queue, |_| problem.run(&mut gemm))?.gflops());
        rates[1].extend(bench.measure(peer_backend, &mut peer)?.gflops());
        // Lets a CPU library's threads stop spinning before ours need the cores.
        std::thread::sleep(Duration::from_millis(if queue.device().info().kind.is_gpu() {
            0
        } else {
            300
        }));
    }
    let [ours, theirs] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[rates.len() / 2]
    });
    println!("{shape} | {ours:.0} | {label} | {theirs:.0} | {:.2}", ours / theirs);
    Ok(())
}

/// Shows that the peer was timed on the same product.
fn same_product(ours: &[f32], theirs: &[f32], k: usize) -> Result<()> {
    Ok(Tolerance::new(0.0, 1e-6 * k as f64).check(theirs, ours)?)
}

fn race_cblas(queue: &Queue, size: usize, path: &str) -> Result<()> {
    type Sgemm = unsafe extern "C" fn(
        i32,
        i32,
        i32,
        i32,
        i32,
        i32,
        f32,
        *const f32,
        i32,
        *const f32,
        i32,
        f32,
        *mut f32,
        i32,
    );
    const ROW_MAJOR: i32 = 101;
    const AS_IS: i32 = 111;
    // SAFETY: The user names a CBLAS library. It is never unloaded, since its threads live on.
    let sgemm: Sgemm = unsafe { *Box::leak(Box::new(Library::new(path)?)).get(b"cblas_sgemm")? };
    let shape = Shape::new(size, size, size);
    let mut problem = Problem::<f32>::random(queue, shape, 1)?;
    let (a, b, mut c, n) =
        (problem.a.to_vec()?, problem.b.to_vec()?, vec![0.0; size * size], size as i32);
    race(
        path.rsplit('/').next().unwrap_or(path),
        (queue, shape, &mut problem),
        &Host::new(),
        |_| {
            // SAFETY: All three are n × n.
            unsafe {
                sgemm(
                    ROW_MAJOR,
                    AS_IS,
                    AS_IS,
                    n,
                    n,
                    n,
                    1.0,
                    a.as_ptr(),
                    n,
                    b.as_ptr(),
                    n,
                    0.0,
                    c.as_mut_ptr(),
                    n,
                )
            };
            Ok(())
        },
    )?;
    same_product(&problem.c.to_vec()?, &c, size)
}

#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    *mut c_void, i32, i32, i32, i32, i32, *const f32, u64, i32, i32, u64, i32, i32,
    *const f32, u64, i32, i32, i32, i32,
) -> i32;

struct Cublas {
    stream: Stream,
    handle: *mut c_void,
    gemm: GemmEx,
}

impl Cublas {
    fn new() -> Result<Self> {
        let (stream, mut handle) = (Stream::new(0)?, ptr::null_mut());
        // SAFETY: These are the signatures in cublas_api.h, and the library is never unloaded.
        unsafe {
            let library = Box::leak(Box::new(Library::new("libcublas.so")?));
            let create =
                library.get::<unsafe extern "C" fn(*mut *mut c_void) -> i32>(b"cublasCreate_v2")?;
            let set_stream = library.get::<unsafe extern "C" fn(*mut c_void, *mut c_void) -> i32>(
                b"cublasSetStream_v2",
            )?;
            assert_eq!(
                (create(&mut handle), set_stream(handle, stream.cu_stream().cast())),
                (0, 0)
            );
            Ok(Self { gemm: *library.get(b"cublasGemmEx")?, stream, handle })
        }
    }

    /// `data_type` is the `cudaDataType` of `T`.
    fn race<T: Element<Sum = f32>>(
        &self,
        queue: &Queue,
        [m, n, k]: [usize; 3],
        name: &str,
        data_type: i32,
    ) -> Result<()> {
        /// `CUBLAS_COMPUTE_32F`, which does not allow TF32.
        const FULL_F32: i32 = 68;
        let (shape, stream) = (Shape::new(m, n, k), &self.stream);
        let mut problem = Problem::<T>::random(queue, shape, 1)?;
        let upload = |matrix: Vec<T>| stream.clone_htod(bytemuck::cast_slice::<T, u8>(&matrix));
        let (a, b, c) = (
            upload(problem.a.to_vec()?)?,
            upload(problem.b.to_vec()?)?,
            stream.alloc_zeros::<f32>(m * n)?,
        );
        let (at_a, at_b, at_c) =
            (a.device_ptr(stream).0, b.device_ptr(stream).0, c.device_ptr(stream).0);
        let [rows, columns, depth] = [m, n, k].map(|side| side as i32);
        race(&format!("cuBLAS {name}"), (queue, shape, &mut problem), stream, |_| {
            // SAFETY: The matrices have these sides. cuBLAS is column-major, so it computes Bᵀ Aᵀ.
            let status = unsafe {
                (self.gemm)(
                    self.handle,
                    0,
                    0,
                    columns,
                    rows,
                    depth,
                    &1.0,
                    at_b,
                    data_type,
                    columns,
                    at_a,
                    data_type,
                    depth,
                    &0.0,
                    at_c,
                    0,
                    columns,
                    FULL_F32,
                    -1,
                )
            };
            assert_eq!(status, 0);
            Ok(())
        })?;
        same_product(&problem.c.to_vec()?, &stream.clone_dtoh(&c)?, k)
    }
}

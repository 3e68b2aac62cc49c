//! The safe launcher of the GEMM kernels.

use super::{
    Shape, Variant, bf16,
    choice::{Choice, Precision, choose},
};
use crate::{
    Error, Result,
    sycl::{Buffer, DeviceBuffer, Pod, Pointer, Queue, View, ViewMut, memory},
};
use std::fmt;

/// NVIDIA's matrix units take bf16 from compute capability 8.0 on.
const BF16_CAPABILITY: u32 = 80;

/// Operands that start at a multiple of this many bytes need no scratch memory beyond the shape's.
const ALIGNED: usize = 16;

/// The design, sizes and layout of a product. This mirrors `job` in cpp/kernels/gemm.cpp.
type Job = [usize; 11];
type Launch<T, S> =
    unsafe fn(&Queue, Job, S, View<T>, View<T>, S, ViewMut<S>, &mut DeviceBuffer<T>) -> Result<()>;
/// It takes the addresses of A and B, and stores the number of elements of scratch memory.
type CountScratch = unsafe fn(&Queue, Job, [usize; 2], Pointer<usize>) -> Result<()>;

/// What A and B can hold: `f32`, `f64` or [`bf16`].
pub trait Element: Real + Kernels<Self::Sum> {
    /// The type of alpha, beta and C. It is `f32` for `bf16`, and otherwise the element's own type.
    type Sum: Real;
}

pub trait Real: Pod + Into<f64> + Send + Sync {
    const EPSILON: f64;
    fn round(value: f64) -> Self;
}

pub trait Kernels<Sum: Pod>: Pod {
    const PRECISION: Precision;
    const LAUNCH: Launch<Self, Sum>;
    const COUNT_SCRATCH: CountScratch;
}

macro_rules! element {
    ($type:ty, $sum:ty, $precision:ident, $round:expr, $launch:ident, $count_scratch:ident) => {
        crate::kernels! {
            fn $launch(
                job: Job, alpha: $sum, a: View<$type>, b: View<$type>,
                beta: $sum, c: ViewMut<$sum>, scratch: &mut DeviceBuffer<$type>,
            );
            fn $count_scratch(job: Job, operands: [usize; 2], elements: Pointer<usize>);
        }
        impl Element for $type {
            type Sum = $sum;
        }
        impl Real for $type {
            const EPSILON: f64 = <$sum>::EPSILON as f64;
            fn round(value: f64) -> Self {
                $round(value)
            }
        }
        impl Kernels<$sum> for $type {
            const PRECISION: Precision = Precision::$precision;
            const LAUNCH: Launch<Self, $sum> = $launch;
            const COUNT_SCRATCH: CountScratch = $count_scratch;
        }
    };
}
element!(f32, f32, Single, |value| value as f32, builtin_gemm_f32, builtin_gemm_scratch_f32);
element!(f64, f64, Double, |value| value, builtin_gemm_f64, builtin_gemm_scratch_f64);
element!(bf16, f32, Brain, bf16::from_f64, builtin_gemm_bf16, builtin_gemm_scratch_bf16);

/// A kernel chosen for one shape on one queue, with the scratch memory that it needs. It prints as
/// the kernel's name.
#[derive(derive_more::Debug)]
#[debug("Gemm({shape}, {self})")]
pub struct Gemm<T: Element> {
    shape: Shape,
    choice: Choice,
    job: Job,
    scratch: DeviceBuffer<T>,
}

impl<T: Element> Gemm<T> {
    /// Chooses the fastest variant for this shape and device.
    pub fn new(queue: &Queue, shape: Shape) -> Result<Self> {
        Self::with_variant(queue, shape, Variant::Auto)
    }

    /// Uses the given variant. A device that lacks the fp64, the matrix units or the room that it
    /// needs gives [`Error::Unsupported`].
    pub fn with_variant(queue: &Queue, shape: Shape, variant: Variant) -> Result<Self> {
        shape.lengths()?;
        let choice = choose(queue.device().info(), &shape, T::PRECISION, variant)?;
        let capability = if T::PRECISION == Precision::Brain { BF16_CAPABILITY } else { 0 };
        queue.device().check_built_for(capability)?;
        Self::with_choice(queue, shape, choice)
    }

    fn with_choice(queue: &Queue, shape: Shape, choice: Choice) -> Result<Self> {
        let (Shape { m, n, k, batch, .. }, [lda, ldb, ldc]) = (shape, shape.leading());
        let [transpose_a, transpose_b] = shape.transposed.map(usize::from);
        let (design, splits) = (choice.design as usize, choice.splits);
        let job = [design, splits, m, n, k, lda, ldb, ldc, transpose_a, transpose_b, batch];
        let mut gemm = Self { shape, choice, job, scratch: Buffer::zeroed(queue, 0)? };
        gemm.make_room_for([0, 0]).map(|()| gemm)
    }

    /// Enlarges the scratch memory if operands at these addresses need more.
    fn make_room_for(&mut self, operands: [usize; 2]) -> Result<()> {
        let (queue, mut elements) = (self.scratch.queue(), 0);
        if self.shape.m > 0 && self.shape.n > 0 {
            // SAFETY: This function runs on the host, and only writes the count.
            unsafe { T::COUNT_SCRATCH(queue, self.job, operands, Pointer::new(&mut elements)) }?;
        }
        if elements > self.scratch.len() {
            self.scratch = Buffer::zeroed(queue, elements)?;
        }
        Ok(())
    }

    /// Submits the product, and returns without waiting. With a `beta` of 0, C is not read.
    ///
    /// A buffer that is too short for the shape, or that the queue cannot reach, is an error. C
    /// cannot be an operand:
    ///
    /// ```compile_fail,E0502
    /// # use sycl_clock::{gemm::Gemm, sycl::DeviceBuffer};
    /// # fn f(gemm: &mut Gemm<f32>, mut a: DeviceBuffer<f32>) {
    /// gemm.run(1.0, &a, &a, 0.0, &mut a);
    /// # }
    /// ```
    pub fn run(
        &mut self,
        alpha: T::Sum,
        a: &Buffer<T, impl memory::Kind>,
        b: &Buffer<T, impl memory::Kind>,
        beta: T::Sum,
        c: &mut Buffer<T::Sum, impl memory::Kind>,
    ) -> Result<()> {
        self.run_on_views(alpha, a.into(), b.into(), beta, c.into())
    }

    /// As [`run`](Self::run), on parts of buffers.
    pub fn run_on_views(
        &mut self,
        alpha: T::Sum,
        a: View<T, impl memory::Kind>,
        b: View<T, impl memory::Kind>,
        beta: T::Sum,
        c: ViewMut<T::Sum, impl memory::Kind>,
    ) -> Result<()> {
        let (shape, needed) = (self.shape, self.shape.lengths()?);
        for ((name, has), needs) in
            [("A", a.len()), ("B", b.len()), ("C", c.len())].iter().zip(needed)
        {
            if *has < needs {
                let why = format!("{name} has {has} elements, and {shape} needs {needs}");
                return Err(Error::invalid(why));
            }
        }
        if needed[2] == 0 {
            return Ok(());
        }
        let (a, b, c) = (a.any_kind(), b.any_kind(), c.any_kind());
        if !(a.address() | b.address()).is_multiple_of(ALIGNED) {
            self.make_room_for([a.address(), b.address()])?;
        }
        let queue = self.scratch.queue().clone();
        // SAFETY: The kernels stay within the lengths just checked and the scratch that they asked
        // for. They write only C and the scratch, which are borrowed mutably.
        unsafe { T::LAUNCH(&queue, self.job, alpha, a, b, beta, c, &mut self.scratch) }
    }
}

impl<T: Element> fmt::Display for Gemm<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.choice {
            Choice { design, splits: 1 } => f.pad(&format!("{design:?}")),
            Choice { design, splits } => f.pad(&format!("{design:?}, k in {splits} parts")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gemm::{Problem, choice::Design};

    /// The choice would give each of these to some GPUs only.
    #[test]
    fn every_gpu_tile_is_right_on_this_device() {
        let queue = Queue::on_default_device().unwrap();
        let shape = Shape::new(131, 259, 70).transposed(false, true);
        let mut problem = Problem::<f32>::random(&queue, shape, 1).unwrap();
        let has_room = queue.device().info().local_memory_bytes >= 76_800;
        let teams = has_room.then_some(Design::GpuTeams);
        for design in
            [Design::GpuSmall, Design::GpuMedium, Design::GpuLarge].into_iter().chain(teams)
        {
            for splits in [1, 3] {
                let mut gemm = Gemm::with_choice(&queue, shape, Choice { design, splits }).unwrap();
                problem.verify(&mut gemm, 0.5, 2.0).unwrap();
            }
        }
    }

    /// The choice gives these to Intel GPUs only, but the CPU device has their sub-groups too.
    #[test]
    fn every_xe_tile_is_right_on_a_device_with_sub_groups_of_16() {
        fn verify<T: Element<Sum: From<f32>>>(queue: &Queue, designs: [Design; 2]) {
            for (transpose, splits) in [(false, 1), (true, 3)] {
                for transpose_b in [false, true] {
                    let shape = Shape::new(131, 259, 70).transposed(transpose, transpose_b);
                    let mut problem = Problem::<T>::random(queue, shape, 1).unwrap();
                    for choice in designs.map(|design| Choice { design, splits }) {
                        let mut gemm = Gemm::with_choice(queue, shape, choice).unwrap();
                        problem.verify(&mut gemm, 0.5.into(), 2.0.into()).unwrap();
                    }
                }
            }
        }
        let queue = Queue::on_default_device().unwrap();
        let info = queue.device().info();
        if info.sub_group_sizes.contains(&16) {
            verify::<f32>(&queue, [Design::XeSmall, Design::XeLarge]);
            if info.has_fp64 {
                verify::<f64>(&queue, [Design::XeSmall, Design::XeMedium]);
            }
        }
    }

    /// Product `i` of the batch is `i + 1` times a matrix of ones, by `i + 2` times another.
    #[test]
    fn every_design_keeps_the_products_of_a_batch_apart() {
        use Design::{Cpu256, GpuMedium, GpuSmall, Naive, Tiled};
        let (queue, [m, n, k]) = (Queue::on_default_device().unwrap(), [70, 131, 37]);
        let stack = |len, value: &dyn Fn(usize) -> usize| {
            Vec::from_iter((0..3 * len).map(|at| value(at / len) as f32))
        };
        let [a, b] = [stack(m * k, &|i| i + 1), stack(k * n, &|i| i + 2)]
            .map(|values| DeviceBuffer::from_slice(&queue, &values).unwrap());
        for (design, splits) in [(Naive, 1), (Tiled, 1), (Cpu256, 1), (GpuSmall, 1), (GpuMedium, 3)]
        {
            for transposed in [false, true] {
                let shape = Shape::new(m, n, k).transposed(transposed, transposed);
                let (shape, choice) = (shape.batch(3), Choice { design, splits });
                let mut c = DeviceBuffer::zeroed(&queue, 3 * m * n).unwrap();
                let mut gemm = Gemm::<f32>::with_choice(&queue, shape, choice).unwrap();
                gemm.run(1.0, &a, &b, 0.0, &mut c).unwrap();
                assert!(c.to_vec().unwrap() == stack(m * n, &|i| k * (i + 1) * (i + 2)), "{gemm}");
            }
        }
    }

    /// The choice gives a CPU only one of these. The shape spans several blocks on every side.
    #[test]
    fn every_cpu_tile_is_right_on_this_device() {
        let queue = Queue::on_default_device().unwrap();
        let shape = Shape::new(197, 263, 1030);
        let mut problem = Problem::<f32>::random(&queue, shape, 1).unwrap();
        for design in [Design::Cpu256, Design::Cpu512] {
            let mut gemm = Gemm::with_choice(&queue, shape, Choice { design, splits: 1 }).unwrap();
            problem.verify(&mut gemm, 0.5, 2.0).unwrap();
        }
    }
}

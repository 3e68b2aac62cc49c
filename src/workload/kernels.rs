//! What the standard workloads need of a back end.

pub(crate) use super::function::Function;
use crate::{Error, Result};
use rustfft::{FftNum, num_traits::Float};
use std::sync::Arc;
use sysinfo::System;

/// `f32` or `f64`.
pub(crate) trait Real: bytemuck::Pod + FftNum + Float + Into<f64> {
    /// The type's name in C.
    #[cfg_attr(not(any(feature = "sycl", feature = "cuda")), expect(dead_code))]
    const NAME: &str;

    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    const NAME: &str = "float";

    fn nearest(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    const NAME: &str = "double";

    fn nearest(value: f64) -> Self {
        value
    }
}

/// `batch` products of a row-major `m` by `k` matrix with a `k` by `m` one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Product {
    pub batch: usize,
    pub m: usize,
    pub k: usize,
}

impl Product {
    pub fn input_len(self) -> usize {
        self.batch * self.m * self.k
    }

    pub fn output_len(self) -> usize {
        self.batch.saturating_mul(self.m).saturating_mul(self.m)
    }
}

/// Forward, unscaled transforms of `rows` rows. A complex number is two numbers of an array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transform {
    pub rows: usize,
    pub len: usize,
    pub complex: bool,
}

impl Transform {
    /// The number of complex outputs of one row. For real input, about half are left out, since
    /// they are conjugates of the others.
    pub fn bins(self) -> usize {
        if self.complex { self.len } else { self.len / 2 + 1 }
    }

    pub fn input_len(self) -> usize {
        (self.rows * self.len).saturating_mul(1 + usize::from(self.complex))
    }

    pub fn output_len(self) -> usize {
        (self.rows * self.bins()).saturating_mul(2)
    }
}

/// Submits a kernel on its inputs and its output, and returns without waiting. It panics if their
/// number or lengths are not those that it was made for.
pub(crate) type Launch<A> = Box<dyn FnMut(&[A], &mut A) -> Result<()> + Send>;

/// The kernels of one back end in one precision. Every length has passed [`check_len`].
pub(crate) trait Kernels<T: Real>: Clone + Send + 'static {
    type Array: Send + 'static;
    type Indices: Send + Sync + 'static;

    /// Checks that the device has this precision, and can hold so many bytes.
    fn admit(&self, bytes: u128) -> Result<()>;
    /// Waits for the queue. Only a back end whose arrays and kernels do not wait when they are
    /// dropped needs this.
    fn settle(&self) {}
    fn zeros(&self, len: usize) -> Result<Self::Array>;
    /// Waits, and copies an array to the host.
    fn download(&self, array: &Self::Array) -> Result<Vec<T>>;
    /// Draws `len` indices below `len`.
    fn indices(&self, len: usize, seed: u64) -> Result<Self::Indices>;
    fn download_indices(&self, indices: &Self::Indices) -> Result<Vec<u32>>;

    /// Fills the output with the next uniform numbers of a sequence.
    fn uniform(&self, seed: u64) -> Result<Launch<Self::Array>>;
    fn matmul(&self, product: Product) -> Result<Launch<Self::Array>>;
    fn fft(&self, transform: Transform) -> Result<Launch<Self::Array>>;
    fn axpy(&self, factor: T) -> Result<Launch<Self::Array>>;
    /// Applies the function, or else `exp(-x)`, to the output.
    fn map(&self, function: Option<&Function>) -> Result<Launch<Self::Array>>;
    fn scatter_add(&self, indices: Arc<Self::Indices>) -> Result<Launch<Self::Array>>;
}

/// Refuses an array that is too long, since the kernels and NVIDIA's libraries index with 32-bit
/// integers.
pub(crate) fn check_len(len: usize) -> Result<()> {
    // The margin lets a launch round the length up to whole work-groups.
    const LONGEST: usize = (1 << 31) - 1024;
    if len <= LONGEST {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the shape is too large: it needs an array of {len} numbers, and the most is {LONGEST}"
    )))
}

/// Checks that the host has this much memory available. Linux promises more than it has, and kills
/// the process that touches it.
pub(crate) fn check_host_memory(bytes: u128) -> Result<()> {
    let mut system = System::new();
    system.refresh_memory();
    // A system that does not tell its memory reports none at all.
    let fits = system.total_memory() == 0 || bytes <= system.available_memory().into();
    if fits { Ok(()) } else { Err(Error::Allocation { bytes, limit: None }) }
}

/// Collects `len` values on the host, or tells that there is no room for them.
pub(crate) fn try_vec<E>(len: usize, value: impl FnMut(usize) -> E) -> Result<Vec<E>> {
    let (mut values, bytes) = (Vec::new(), len as u128 * size_of::<E>() as u128);
    check_host_memory(bytes)?;
    values.try_reserve_exact(len).map_err(|_| Error::Allocation { bytes, limit: None })?;
    values.extend((0..len).map(value));
    Ok(values)
}

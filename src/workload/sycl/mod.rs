//! The standard workloads' kernels on a SYCL queue.

mod exports;
mod fft;
mod fft_rows;

use crate::{
    Error, Result,
    gemm::{Element, Gemm, Shape},
    sycl::{DeviceBuffer, DeviceInfo, DeviceKind, ErrorCode, Kernel, Program, Queue, Range},
    workload::kernels::{Function, Kernels, Launch, Product, Real, Transform, check_host_memory},
};
use exports::{Exports, workload_indices};
use std::sync::Arc;

/// The work-group size for a user's function. It is a multiple of the usual sub-group sizes, and
/// within the usual limit of a device.
const GROUP: usize = 256;

/// A product with fewer rows than this would leave over three quarters of the tuned GEMM's smallest
/// tile empty, and gets a kernel with smaller tiles.
const FEWEST_ROWS_FOR_GEMM: usize = 32;

/// A user's function as a kernel, once `REAL` and `EXPRESSION` are replaced.
const MAP_SOURCE: &str = r#"
#include <sycl/sycl.hpp>
namespace ext = sycl::ext::oneapi;
using real = REAL;
extern "C" SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((ext::experimental::nd_range_kernel<1>))
void map_REAL(real* values, unsigned n) {
  const size_t i = ext::this_work_item::get_nd_item<1>().get_global_id(0);
  if (i < n) {
    const real x = values[i];
    values[i] = (EXPRESSION);
  }
}
"#;

fn admit<T>(device: &DeviceInfo, bytes: u128) -> Result<()> {
    if size_of::<T>() == 8 && !device.has_fp64 {
        Err(Error::unsupported(&device.name, "double precision (fp64)"))
    } else if bytes > device.global_memory_bytes.into() {
        Err(Error::Allocation { bytes, limit: None })
    } else if device.kind == DeviceKind::Cpu {
        check_host_memory(bytes)
    } else {
        Ok(())
    }
}

fn compile<T: Real>(queue: &Queue, function: &Function) -> Result<Kernel> {
    let expression = function.source("sycl::")?;
    let source = MAP_SOURCE.replace("REAL", T::NAME).replace("EXPRESSION", &expression);
    match Program::from_source(queue, &source, &[]) {
        // This code means that the runtime has no compiler. An error in the source would have the
        // code `Build`.
        Err(Error::Sycl { code: ErrorCode::Invalid, message }) => Err(Error::unsupported(
            &queue.device().info().name,
            format!("run-time SYCL compiler, which a user's function needs ({message})"),
        )),
        program => program?.kernel(&format!("map_{}", T::NAME)),
    }
}

fn download<E: bytemuck::Pod>(buffer: &DeviceBuffer<E>) -> Result<Vec<E>> {
    check_host_memory((buffer.len() * size_of::<E>()) as u128)?;
    buffer.to_vec()
}

impl<T: Real + Element<Sum = T>> Kernels<T> for Queue
where
    Self: Exports<T>,
{
    type Array = DeviceBuffer<T>;
    type Indices = DeviceBuffer<u32>;

    fn admit(&self, bytes: u128) -> Result<()> {
        admit::<T>(self.device().info(), bytes)
    }

    fn zeros(&self, len: usize) -> Result<Self::Array> {
        // A plan or an earlier array may have taken the room since the workload was admitted.
        admit::<T>(self.device().info(), len as u128 * size_of::<T>() as u128)?;
        DeviceBuffer::zeroed(self, len)
    }

    fn download(&self, array: &Self::Array) -> Result<Vec<T>> {
        download(array)
    }

    fn indices(&self, len: usize, seed: u64) -> Result<Self::Indices> {
        let mut indices = DeviceBuffer::zeroed(self, len)?;
        // SAFETY: The kernel writes `len` elements, which the buffer has.
        unsafe { workload_indices(self, &mut indices, len as u32, seed) }?;
        Ok(indices)
    }

    fn download_indices(&self, indices: &Self::Indices) -> Result<Vec<u32>> {
        download(indices)
    }

    fn uniform(&self, seed: u64) -> Result<Launch<Self::Array>> {
        let (queue, mut drawn) = (self.clone(), 0_u64);
        Ok(Box::new(move |_, out| {
            let len = out.len() as u32;
            // SAFETY: The kernel writes `len` elements, which the buffer has.
            unsafe { queue.launch_uniform(out, len, seed, drawn) }?;
            drawn = drawn.wrapping_add(len.into());
            Ok(())
        }))
    }

    fn matmul(&self, product: Product) -> Result<Launch<Self::Array>> {
        if product.m >= FEWEST_ROWS_FOR_GEMM {
            if self.device().info().kind == DeviceKind::Cpu {
                // The kernel for a CPU keeps padded copies of both inputs, under twice their size.
                check_host_memory(4 * (product.input_len() * size_of::<T>()) as u128)?;
            }
            let shape = Shape::new(product.m, product.m, product.k).batch(product.batch);
            let mut gemm = Gemm::new(self, shape)?;
            return Ok(Box::new(move |inputs, c| {
                gemm.run(T::one(), &inputs[0], &inputs[1], T::zero(), c)
            }));
        }
        let queue = self.clone();
        let [batch, m, k] = [product.batch, product.m, product.k].map(|len| len as u32);
        Ok(Box::new(move |inputs, c| {
            let (a, b, input_len) = (&inputs[0], &inputs[1], product.input_len());
            assert_eq!([a.len(), b.len(), c.len()], [input_len, input_len, product.output_len()]);
            // SAFETY: The arrays have the sizes of the product.
            unsafe { queue.launch_matmul(a, b, c, batch, m, k) }
        }))
    }

    fn fft(&self, transform: Transform) -> Result<Launch<Self::Array>> {
        let mut plan = fft::Plan::new(self, transform)?;
        Ok(Box::new(move |inputs, out| plan.submit(&inputs[0], out)))
    }

    fn axpy(&self, factor: T) -> Result<Launch<Self::Array>> {
        let queue = self.clone();
        Ok(Box::new(move |inputs, y| {
            let x = &inputs[0];
            assert_eq!(x.len(), y.len());
            // SAFETY: Both arrays have this length.
            unsafe { queue.launch_axpy(factor, x, y, x.len() as u32) }
        }))
    }

    fn map(&self, function: Option<&Function>) -> Result<Launch<Self::Array>> {
        let queue = self.clone();
        let Some(function) = function else {
            return Ok(Box::new(move |_, x| {
                let len = x.len() as u32;
                // SAFETY: The array has this length.
                unsafe { queue.launch_decay(x, len) }
            }));
        };
        let kernel = compile::<T>(self, function)?;
        Ok(Box::new(move |_, x| {
            let len = x.len();
            let range = Range::new([len.next_multiple_of(GROUP)]).in_groups_of([GROUP]);
            // SAFETY: The arguments match the source, which touches `len` elements. The expression
            // is only arithmetic.
            unsafe { kernel.launch(&queue, range, &[&x, &(len as u32)]) }.map(drop)
        }))
    }

    fn scatter_add(&self, indices: Arc<Self::Indices>) -> Result<Launch<Self::Array>> {
        let queue = self.clone();
        Ok(Box::new(move |inputs, y| {
            let x = &inputs[0];
            assert_eq!([x.len(), y.len()], [indices.len(); 2]);
            // SAFETY: All three arrays have this length, and `indices` drew each index below it.
            unsafe { queue.launch_scatter_add(&indices, x, y, x.len() as u32) }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_without_fp64_refuses_doubles_only() {
        let queue = Queue::on_default_device().unwrap();
        let device = DeviceInfo { has_fp64: false, ..queue.device().info().clone() };
        let error = admit::<f64>(&device, 8).unwrap_err();
        assert!(matches!(&error, Error::Unsupported { feature, .. } if feature.contains("fp64")));
        admit::<f32>(&device, 8).unwrap();
        admit::<f64>(&DeviceInfo { has_fp64: true, ..device }, 8).unwrap();
    }

    #[test]
    fn more_memory_than_the_device_has_is_refused() {
        let queue = Queue::on_default_device().unwrap();
        let device = DeviceInfo { global_memory_bytes: 99, ..queue.device().info().clone() };
        assert!(matches!(
            admit::<f32>(&device, 100),
            Err(Error::Allocation { bytes: 100, limit: None })
        ));
    }

    #[test]
    fn the_generator_is_splitmix64() {
        let queue = Queue::on_default_device().unwrap();
        let mut drawn = DeviceBuffer::<f32>::zeroed(&queue, 1).unwrap();
        let mut draw = Kernels::<f32>::uniform(&queue, 0).unwrap();
        // The leading 24 bits of its first outputs for seed 0.
        for bits in [0xe2_20a8, 0x6e_789e, 0x06_c45d] {
            draw(&[], &mut drawn).unwrap();
            assert_eq!(drawn.to_vec().unwrap(), [bits as f32 / (1 << 24) as f32]);
        }

        // One long draw, in which each work-item makes several numbers, gives what short ones do.
        let draws = |len: usize| {
            let mut drawn = DeviceBuffer::<f32>::zeroed(&queue, len).unwrap();
            let mut draw = Kernels::<f32>::uniform(&queue, 5).unwrap();
            let next = |_| draw(&[], &mut drawn).and_then(|()| drawn.to_vec()).unwrap();
            (0..3_000 / len).flat_map(next).collect::<Vec<_>>()
        };
        assert!(draws(3_000) == draws(100));
    }
}

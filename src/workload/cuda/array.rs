//! The arrays of the CUDA workloads.

use crate::{Error, Result, cuda::Stream, workload::kernels::try_vec};
use cudarc::driver::{CudaSlice, DevicePtr, DeviceRepr, ValidAsZeroBits, sys::CUresult};

/// Device memory that only the stream that allocated it uses, and frees after its work.
///
/// Kernels get its address, since cudarc would record a timed event after each use of the slice.
pub(crate) struct Array<E> {
    pub slice: CudaSlice<E>,
    pub address: u64,
}

impl<E> Array<E> {
    pub fn len(&self) -> usize {
        self.slice.len()
    }
}

impl<E: DeviceRepr + ValidAsZeroBits + bytemuck::Pod> Array<E> {
    pub fn zeros(stream: &Stream, len: usize) -> Result<Self> {
        let slice = stream.alloc_zeros(len).map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                Error::Allocation { bytes: len as u128 * size_of::<E>() as u128, limit: None }
            }
            _ => error.into(),
        })?;
        let address = slice.device_ptr(stream).0;
        Ok(Self { slice, address })
    }

    pub fn download(&self) -> Result<Vec<E>> {
        let (mut values, stream) = (try_vec(self.len(), |_| E::zeroed())?, self.slice.stream());
        stream.memcpy_dtoh(&self.slice, &mut values)?;
        stream.synchronize()?;
        Ok(values)
    }
}

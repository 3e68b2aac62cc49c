//! Takes over the queues and streams of other Python libraries.

use crate::error::raised;
use pyo3::prelude::*;
use std::sync::{Mutex, TryLockError};
use sycl_clock::{
    Error, Result,
    cuda::{self, cudarc::driver},
};

/// A value of one type for SYCL, or of another for CUDA.
pub enum Either<S, C> {
    Sycl(S),
    Cuda(C),
}

/// Evaluates the same generic code for either variant.
macro_rules! either {
    ($value:expr, $name:ident => $body:expr) => {
        match $value {
            $crate::queue::Either::Sycl($name) => $body,
            $crate::queue::Either::Cuda($name) => $body,
        }
    };
}
pub(crate) use either;

#[cfg(feature = "sycl")]
pub type Sycl = sycl_clock::sycl::Queue;
/// A build without SYCL needs some back end's type here, and never makes a value of it.
#[cfg(not(feature = "sycl"))]
pub type Sycl = cuda::Stream;

type Backend = Either<Sycl, cuda::Stream>;

/// Runs `work` without Python's lock. The thread's current CUDA device is left as it was, since
/// PyTorch and CuPy take theirs from it.
pub fn detached<T: Send>(py: Python, on_cuda: bool, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        let before = on_cuda.then(driver::result::ctx::get_current).and_then(|found| found.ok()?);
        let outcome = work();
        if let Some(context) = before {
            // SAFETY: The context was current a moment ago, and its library keeps it alive. This
            // fails only if the device has failed, which its next use reports.
            let _ = unsafe { driver::result::ctx::set_current(context) };
        }
        outcome
    })
}

/// Calls a Python function. A function that is written in C would not notice Ctrl-C by itself.
pub fn call(function: &Py<PyAny>) -> Result<()> {
    Python::attach(|py| py.check_signals().and_then(|()| function.bind(py).call0().map(drop)))
        .map_err(Error::other)
}

/// Holds something of a back end, lends it to one user at a time, and drops it without Python's
/// lock.
pub struct Held<S: Send, C: Send> {
    value: Mutex<Option<Either<S, C>>>,
    on_cuda: bool,
}

impl<S: Send, C: Send> Held<S, C> {
    pub fn new(value: Either<S, C>) -> Self {
        Self { on_cuda: matches!(value, Either::Cuda(_)), value: Mutex::new(Some(value)) }
    }

    /// Runs `work` on the value, without Python's lock.
    pub fn with<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Either<S, C>) -> Result<T> + Send,
    ) -> PyResult<T> {
        let lend = || {
            let mut value = match self.value.try_lock() {
                Ok(value) => value,
                Err(TryLockError::Poisoned(left)) => left.into_inner(),
                Err(TryLockError::WouldBlock) => {
                    return Err(Error::other("this queue is being measured already"));
                }
            };
            work(value.as_mut().ok_or_else(|| Error::other("this queue has been let go"))?)
        };
        detached(py, self.on_cuda, lend).map_err(raised)
    }

    /// Drops the value, which uses its queue one last time.
    pub fn close(&self, py: Python) {
        let take = || self.value.lock().unwrap_or_else(|left| left.into_inner()).take();
        detached(py, self.on_cuda, || drop(take()));
    }
}

impl<S: Send, C: Send> Drop for Held<S, C> {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}

/// A queue that can be timed. It keeps what the engine has learned about it.
#[pyclass(frozen, module = "sycl_clock._native")]
pub struct Queue(pub Held<Sycl, cuda::Stream>);

#[pymethods]
impl Queue {
    /// Shares the `sycl::queue` at this address.
    #[staticmethod]
    fn sycl(py: Python, address: usize) -> PyResult<Self> {
        Ok(Self(Held::new(py.detach(|| adopt_sycl(address)).map_err(raised)?)))
    }

    /// Borrows the stream with this handle, in the primary context of the device.
    #[staticmethod]
    fn cuda(py: Python, device: usize, handle: usize) -> PyResult<Self> {
        // This comes first, since cudarc would panic if the driver were missing.
        cuda::device_count().map_err(raised)?;
        let adopt = || {
            let context = driver::CudaContext::new(device)?;
            // SAFETY: `_queues.py` takes the handle from a stream of PyTorch or CuPy, which use the
            // primary context, and closes this value while it still holds that stream.
            cuda::Stream::adopt(unsafe { context.wrap_borrowed_stream(handle as _) })
        };
        Ok(Self(Held::new(Either::Cuda(detached(py, true, adopt).map_err(raised)?))))
    }

    /// Calls `work` once, and tells what `sycl_clock::private::nearness_of_work` does.
    fn nearness(&self, py: Python, work: Py<PyAny>) -> PyResult<Option<(u8, u32)>> {
        let nearness = |backend: &mut Backend| either!(backend, it => sycl_clock::private::nearness_of_work(it, || call(&work)));
        self.0.with(py, nearness)
    }

    fn close(&self, py: Python) {
        self.0.close(py);
    }
}

#[cfg(feature = "sycl")]
fn adopt_sycl(address: usize) -> Result<Backend> {
    sycl_clock::private::only_one_runtime()?;
    // SAFETY: `_queues.py` takes the address from a live queue of dpctl or PyTorch, whose runtime is
    // the process's only one. The docs forbid other threads to use the queue meanwhile.
    Ok(Either::Sycl(unsafe { Sycl::adopt(address as _) }?))
}

#[cfg(not(feature = "sycl"))]
fn adopt_sycl(_: usize) -> Result<Backend> {
    Err(Error::other(
        "this sycl_clock was built for CUDA only: install it again without --no-default-features",
    ))
}

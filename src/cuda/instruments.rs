//! The timer's own kernels on a CUDA stream, and the memory that they use.
//!
//! The trait `Instruments` and the enum `Instrument` in src/backend/instruments.rs explain them.

use super::launch::launch;
use crate::{
    Hardware, Result,
    backend::{
        Instrument, Learned, PACE_STEPS,
        cuda_events::EventPool,
        flush_bytes,
        health::{Limits, NVIDIA_OPERATIONS, Sensors},
        nvml,
    },
    base::lock::lock,
};
use cudarc::driver::{CudaEvent, CudaFunction, CudaSlice, CudaStream, DevicePtr, result, sys};
use std::sync::{
    Arc, Mutex, OnceLock,
    atomic::{AtomicU64, Ordering},
};

/// The threads in a block of the flush kernel, each of which reads one word. This is a whole number
/// of warps, and within every CUDA device's limit.
const FLUSH_BLOCK: u32 = 256;

pub(super) struct StreamInstruments {
    pub stream: Arc<CudaStream>,
    pub hardware: Hardware,
    pub learned: Learned,
    pub events: EventPool<CudaEvent>,
    sensors: OnceLock<Option<Box<dyn Sensors>>>,
    limits: OnceLock<Option<Limits>>,
    empty: CudaFunction,
    gate: CudaFunction,
    pace: CudaFunction,
    flush: CudaFunction,
    spin: CudaFunction,
    probe: CudaFunction,
    /// The address of the flag that opens the gate. It is in pinned host memory, which the device
    /// sees at the same address.
    flag: usize,
    /// The word that the pace kernel writes.
    sink: CudaSlice<u64>,
    /// The zeros that a flush reads, which are allocated on first use.
    zeros: Mutex<Option<CudaSlice<u64>>>,
}

impl StreamInstruments {
    pub fn new(stream: Arc<CudaStream>) -> Result<Self> {
        let context = stream.context();
        let module = context.load_module(include_str!("instruments.ptx").into())?;
        let mut version = 0;
        // SAFETY: The pointer is to a live integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
        Ok(Self {
            hardware: Hardware {
                backend: "CUDA".into(),
                device: context.name()?,
                driver: format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
                toolchain: String::new(),
            },
            learned: Learned::default(),
            events: EventPool::new(),
            sensors: OnceLock::new(),
            limits: OnceLock::new(),
            empty: module.load_function("sycl_clock_empty")?,
            gate: module.load_function("sycl_clock_gate")?,
            pace: module.load_function("sycl_clock_pace")?,
            flush: module.load_function("sycl_clock_flush")?,
            spin: module.load_function("spin")?,
            probe: module.load_function("sycl_clock_probe")?,
            sink: stream.alloc_zeros(1)?,
            zeros: Mutex::new(None),
            // SAFETY: The eight bytes are written before anything reads them.
            flag: unsafe {
                let flag = result::malloc_host(8, sys::CU_MEMHOSTALLOC_DEVICEMAP)?.cast::<u64>();
                flag.write(1);
                flag as usize
            },
            stream,
        })
    }

    /// Opens the gate, and tells whether it was closed. Every wait calls this first, so that none
    /// lasts until the gate's limit.
    pub fn open_gate(&self) -> bool {
        self.flag().swap(1, Ordering::SeqCst) == 0
    }

    fn flag(&self) -> &AtomicU64 {
        // SAFETY: It is aligned host memory that lives as long as `self`. The host touches it only
        // through this atomic, and the device only reads it.
        unsafe { AtomicU64::from_ptr(self.flag as *mut u64) }
    }

    fn address(&self, words: &CudaSlice<u64>) -> u64 {
        words.device_ptr(&self.stream).0
    }

    pub fn submit(&self, instrument: Instrument) -> Result<()> {
        let (kernel, words): (_, &[u64]) = match instrument {
            Instrument::Empty => (&self.empty, &[]),
            Instrument::Pace => (&self.pace, &[self.address(&self.sink), PACE_STEPS.into()]),
            Instrument::Spin(ticks) => (&self.spin, &[ticks]),
            Instrument::Flush => return self.flush(),
        };
        // SAFETY: The arguments match the PTX. Only the pace kernel touches memory: its one word.
        unsafe { launch(&self.stream, kernel, [1, 1], words) }
    }

    pub fn gate(&self, most_reads: u64) -> Result<()> {
        self.flag().store(0, Ordering::SeqCst);
        // SAFETY: The arguments match the PTX, and the flag outlives the stream's work.
        unsafe { launch(&self.stream, &self.gate, [1, 1], &[self.flag as u64, most_reads]) }
    }

    fn flush(&self) -> Result<()> {
        let mut zeros = lock(&self.zeros);
        let zeros = match &mut *zeros {
            Some(zeros) => zeros,
            empty => {
                let size = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
                let bytes = flush_bytes(self.stream.context().attribute(size)? as u64);
                empty.insert(self.stream.alloc_zeros(bytes / size_of::<u64>())?)
            }
        };
        let grid = [zeros.len() as u32 / FLUSH_BLOCK, FLUSH_BLOCK];
        // SAFETY: The argument matches the PTX, and there are no more threads than words.
        unsafe { launch(&self.stream, &self.flush, grid, &[self.address(zeros)]) }
    }

    pub fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>> {
        let out = self.stream.alloc_zeros(4 * groups as usize)?;
        // SAFETY: The arguments match the PTX, and each block writes its four words.
        unsafe {
            launch(&self.stream, &self.probe, [groups, 1], &[self.address(&out), reads.into()])
        }?;
        Ok(self.stream.clone_dtoh(&out)?.as_chunks().0.to_vec())
    }

    pub fn sensors(&self) -> Option<&dyn Sensors> {
        let find =
            || nvml::sensors(self.stream.context().uuid().ok()?.bytes.map(|byte| byte as u8));
        self.sensors.get_or_init(find).as_deref()
    }

    /// The driver is slow to tell its clock rate, so the answer is kept.
    pub fn limits(&self) -> Option<Limits> {
        *self.limits.get_or_init(|| self.ask_limits())
    }

    fn ask_limits(&self) -> Option<Limits> {
        use sys::CUdevice_attribute::*;
        let ask =
            |attribute| self.stream.context().attribute(attribute).ok().map(|value| value as u32);
        let (units, khz) =
            (ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?, ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?);
        let cache_bytes = ask(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into();
        Some(Limits {
            memory_gigabytes_per_second: self.sensors().and_then(Sensors::memory_rate),
            ..Limits::new(units, khz / 1000, NVIDIA_OPERATIONS, cache_bytes)
        })
    }
}

impl Drop for StreamInstruments {
    fn drop(&mut self) {
        // If the wait fails, the device may still be reading the flag, so it is leaked.
        if self.stream.synchronize().is_ok() {
            // SAFETY: The flag came from `malloc_host`, and the only stream that read it is idle.
            let _ = unsafe { result::free_host(self.flag as *mut _) };
        }
    }
}

//! The timer's own kernels on a SYCL queue. Their source is cpp/kernels/instruments.cpp.
//!
//! The trait `Instruments` and the enum `Instrument` in src/backend/instruments.rs explain them.

use super::{
    Api, Buffer, DeviceBuffer, DeviceKind, ErrorCode, Event, Pointer, Queue,
    allocation::allocate,
    ffi::{self, UsmKind},
    raw_queue::ENDED_WORD,
    runtime, sysman,
    timeline::Mark,
};
use crate::{
    Backend, Error, Hardware, Result,
    backend::{
        Instrument, Instruments, KernelClock, Learned, PACE_STEPS, Stamping, flush_bytes,
        health::{Limits, NVIDIA_OPERATIONS, Sensors},
        nvml,
    },
    base::machine,
};
use std::sync::OnceLock;

/// The operations in a cycle of an Intel GPU's vector engine, which is what its matrix unit does on
/// 2-bit numbers.
const INTEL_OPERATIONS: u32 = 4_096;

crate::kernels! {
    fn builtin_gate(opened: Pointer<u64>, has_ended: Pointer<u64>, most_reads: u64) -> Event;
    fn builtin_pace(sink: Pointer<u64>, steps: u32);
    fn builtin_flush(words: Pointer<u64>, count: usize);
    fn builtin_spin_nanoseconds(ticks: u64);
    fn builtin_spin_cycles(ticks: u64);
    fn builtin_probe_nanoseconds(out: &mut DeviceBuffer<u64>, groups: u32, reads: u32);
    fn builtin_probe_cycles(out: &mut DeviceBuffer<u64>, groups: u32, reads: u32);
}

impl Backend for Queue {
    fn synchronize(&self) -> Result<()> {
        self.0.open_gate();
        self.device().synchronize()?;
        Ok(self.0.raw.throw_pending()?)
    }

    fn hardware(&self) -> Hardware {
        let info = self.device().info();
        Hardware {
            backend: format!("SYCL on {}", info.api),
            device: info.name.clone(),
            driver: info.driver.clone(),
            toolchain: runtime::release(),
        }
    }
}

impl Instruments for Queue {
    fn stamping(&self) -> Stamping {
        let is_stamped = self.api() == Api::OpenCl && self.has_profiling();
        if is_stamped { Stamping::Commands } else { Stamping::Marks }
    }

    fn learned(&self) -> &Learned {
        &self.0.learned
    }

    fn limits(&self) -> Option<Limits> {
        let info = self.device().info();
        let operations = match (info.kind, info.api) {
            (DeviceKind::Cpu, _) => return Limits::of_host(),
            _ if info.clock_mhz == 0 => return None,
            (_, Api::Cuda) => NVIDIA_OPERATIONS,
            (kind, Api::LevelZero | Api::OpenCl) if kind.is_gpu() => INTEL_OPERATIONS,
            _ => return None,
        };
        let stated = self.device().0.level_zero.memory_gigabytes_per_second;
        Some(Limits {
            memory_gigabytes_per_second: self
                .sensors()
                .and_then(Sensors::memory_rate)
                .or((stated > 0).then_some(stated.into())),
            ..Limits::new(info.compute_units, info.clock_mhz, operations, info.cache_bytes)
        })
    }

    fn runs_on_host_cores(&self) -> bool {
        self.device().info().kind == DeviceKind::Cpu
    }

    fn has_uneven_launches(&self) -> bool {
        self.api() == Api::Cuda && !self.0.raw.is_unordered()
    }

    fn may_queue_few(&self) -> bool {
        self.api() != Api::Cuda && !self.runs_on_host_cores()
    }

    fn sensors(&self) -> Option<&dyn Sensors> {
        let device = self.device();
        let find = || match self.api() {
            Api::Cuda => nvml::sensors(device.info().uuid?),
            Api::LevelZero => sysman::sensors(
                device.info().uuid?,
                device.0.level_zero.handle,
                device.0.level_zero.tile,
            ),
            _ => None,
        };
        device.0.sensors.get_or_init(find).as_deref()
    }

    fn submit(&self, instrument: Instrument) -> Result<()> {
        match instrument {
            Instrument::Empty => {
                // It touches no memory, and its turns with an adopted queue would count in the floor.
                ffi::skip_turns(true);
                let submitted = self.empty_kernel();
                ffi::skip_turns(false);
                submitted.map(drop)
            }
            Instrument::Pace => {
                let sink = once(&self.0.sink, || allocate::<u64>(self, UsmKind::Device, 1))?;
                // SAFETY: The kernel writes the one element, which outlives the queue's work.
                unsafe { builtin_pace(self, sink, PACE_STEPS) }
            }
            Instrument::Flush => self.flush(),
            Instrument::Spin(ticks) => {
                let spin = self.for_clock([builtin_spin_nanoseconds, builtin_spin_cycles])?;
                // SAFETY: The kernel touches no memory.
                unsafe { spin(self, ticks) }.map_err(|error| self.blame_clock(error))
            }
        }
    }

    fn close_gate(&self, most_reads: u64) -> Result<Mark> {
        let flag = once(&self.0.flag, || {
            let address = allocate::<u64>(self, UsmKind::Host, ENDED_WORD + 1)?;
            // SAFETY: The address is that of fresh host memory of this size.
            unsafe { (address as *mut u64).write(1) };
            Ok(address)
        })?;
        self.0.close_gate();
        let has_ended = Pointer::new(flag.get().wrapping_add(ENDED_WORD));
        // SAFETY: The kernel touches only these two words, which outlive the queue's work.
        Ok(Mark::Command(unsafe { builtin_gate(self, flag, has_ended, most_reads) }?.raw))
    }

    fn open_gate(&self, _: &Mark) -> bool {
        let running = self.0.gate_is_running();
        self.0.open_gate() && running
    }

    fn sit_out(&self, gate: &Mark) -> Result<()> {
        gate.wait()
    }

    fn kernel_clock(&self) -> Result<KernelClock> {
        match (self.api(), self.device().info().kind) {
            (Api::Cuda, _) | (Api::OpenCl, DeviceKind::Cpu) => Ok(KernelClock::Nanoseconds),
            (Api::LevelZero | Api::OpenCl, kind) if kind.is_gpu() => Ok(KernelClock::Cycles),
            _ => Err(self.no_clock()),
        }
    }

    fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>> {
        let probe = self.for_clock([builtin_probe_nanoseconds, builtin_probe_cycles])?;
        let mut out = Buffer::zeroed(self, 4 * groups as usize)?;
        // SAFETY: Each group writes its four elements.
        unsafe { probe(self, &mut out, groups, reads) }.map_err(|error| self.blame_clock(error))?;
        Ok(out.to_vec()?.as_chunks().0.to_vec())
    }
}

impl Queue {
    fn flush(&self) -> Result<()> {
        let info = self.device().info();
        let on_cpu = info.kind == DeviceKind::Cpu;
        let bytes =
            flush_bytes(if on_cpu { *machine::LARGEST_CACHE_BYTES } else { info.cache_bytes });
        let count = bytes / size_of::<u64>();
        let words = once(&self.0.ballast, || allocate::<u64>(self, UsmKind::Device, count))?;
        // SAFETY: The kernel stays within the allocation, which outlives the queue's work.
        unsafe { builtin_flush(self, words, count) }
    }

    /// Chooses the kernel that reads this device's clock.
    fn for_clock<K>(&self, [nanoseconds, cycles]: [K; 2]) -> Result<K> {
        Ok(if self.kernel_clock()? == KernelClock::Cycles { cycles } else { nanoseconds })
    }

    fn no_clock(&self) -> Error {
        Error::unsupported(&self.device().info().name, "clock that kernels can read")
    }

    /// Turns a failed build into the error that the device has no clock, since a driver without one
    /// fails only when it builds a kernel that reads it. If the driver cannot build the empty
    /// kernel either, the clock is not the cause.
    fn blame_clock(&self, error: Error) -> Error {
        let is_build = matches!(error, Error::Sycl { code: ErrorCode::Build, .. });
        if is_build && self.empty_kernel().is_ok() { self.no_clock() } else { error }
    }
}

/// Allocates on first use. If two threads race to do so, the loser's allocation is leaked.
fn once(cell: &OnceLock<usize>, allocate: impl FnOnce() -> Result<usize>) -> Result<Pointer<u64>> {
    let address = cell.get().copied().map_or_else(allocate, Ok)?;
    Ok(Pointer::new(*cell.get_or_init(|| address) as *mut u64))
}

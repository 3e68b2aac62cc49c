//! A device that the observer has announced, and its clock.

use super::record::{self, Api, Core, Ran, Work};
use crate::{
    Hardware, Resources,
    backend::{
        resources::Room,
        stamps::{Counter, Stamps},
    },
};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::PathBuf};

/// A device, as the observer found it.
#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub api: Api,
    pub model: String,
    version: String,
    /// The API's library, as the process had it.
    pub library: PathBuf,
    /// The OpenCL driver, or CUPTI.
    pub driver: PathBuf,
    tick_ns: f64,
    bits: u32,
    core: Core,
}

impl Device {
    pub fn new(record: record::Device, text: &[u8]) -> Self {
        let mut parts = text.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let [model, version, library, driver] = [(); 4].map(|()| parts.next().unwrap_or_default());
        Self {
            api: record.api,
            model: model.to_string_lossy().into(),
            version: version.to_string_lossy().into(),
            library: library.into(),
            driver: driver.into(),
            tick_ns: record.tick_ns,
            bits: record.bits.clamp(1, u64::BITS),
            core: record.core,
        }
    }

    pub fn hardware(&self) -> Hardware {
        Hardware {
            backend: self.api.name().into(),
            device: self.model.trim().into(),
            driver: self.version.clone(),
            toolchain: String::new(),
        }
    }

    /// Adds the occupancy that a launch allows, if the driver has told what that depends on.
    pub fn with_occupancy(&self, resources: Resources, work: &Work) -> Resources {
        // An NVIDIA GPU's core has four parts, and gives out its resources in steps of these sizes.
        const PARTS: u64 = 4;
        const REGISTER_STEP: u64 = 256;
        const LOCAL_STEP: u64 = 128;
        let room = || {
            let (core, width) = (&self.core, u64::from(resources.simd_width.filter(|&it| it > 0)?));
            let registers =
                (u64::from(resources.registers?) * width).next_multiple_of(REGISTER_STEP);
            let local_bytes = resources.local_bytes? + u64::from(core.reserved_bytes);
            Some(Room {
                threads: Some(u64::from(core.work_items) / width).filter(|&it| it > 0)?,
                threads_with_registers: (u64::from(core.registers) / PARTS)
                    .checked_div(registers)?
                    * PARTS,
                threads_of_group: work
                    .local
                    .map(u64::from)
                    .into_iter()
                    .fold(1, u64::saturating_mul)
                    .div_ceil(width),
                local_bytes: core.local_bytes.into(),
                local_bytes_of_group: local_bytes.next_multiple_of(LOCAL_STEP),
                groups: core.work_groups.into(),
                groups_with_barriers: None,
            })
        };
        let (occupancy, limited_by) = room().map(|room| room.occupancy()).unzip();
        Resources { occupancy, limited_by: limited_by.flatten(), ..resources }
    }

    /// The time from one reading of the device's clock to another, the shorter way round.
    pub fn ns_between(&self, from_ticks: u64, to_ticks: u64) -> i64 {
        let Stamps { end_ns, counter, .. } = self.between(from_ticks, to_ticks);
        counter.period_ns.map_or(end_ns, |period| counter.unwrapped(end_ns, period / 2))
    }

    /// A command's timestamps, counted from its start, so that a clock's age costs no digits.
    pub fn stamps(&self, ran: &Ran) -> Stamps {
        self.between(ran.start_ticks, ran.end_ticks)
    }

    fn between(&self, from_ticks: u64, to_ticks: u64) -> Stamps {
        let [from, to] = [from_ticks, to_ticks].map(|ticks| ticks & (u64::MAX >> (64 - self.bits)));
        let ns = (to.wrapping_sub(from) as i64 as f64 * self.tick_ns).round() as i64;
        Stamps::between(0, ns, Counter::new(self.tick_ns).wrapping_at(self.bits))
    }
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenCl => "OpenCL",
            Self::LevelZero => "Level Zero",
            _ => "CUDA",
        }
    }
}

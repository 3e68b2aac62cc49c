//! A device that the observer has announced, and its clock.

use super::record::{self, Api, Ran};
use crate::{
    Hardware,
    backend::stamps::{Counter, Stamps},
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

//! Platforms and devices.

use super::{
    Api, DeviceInfo, event_clock::EventClock, ffi, missing_gpu, raw_queue::LiveQueues, runtime,
};
use crate::{
    Error, Result,
    backend::health::Sensors,
    base::{build_facts, lock::lock},
    observer::attach::attached,
};
use cxx::UniquePtr;
use std::{
    env,
    sync::{Arc, Mutex, OnceLock},
};

/// A SYCL device. Clones are cheap.
#[derive(Clone, derive_more::Debug, derive_more::Display)]
#[debug("{:?}", _0.info)]
#[display("{}", _0.info)]
pub struct Device(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub raw: UniquePtr<ffi::Device>,
    pub queues: LiveQueues,
    info: DeviceInfo,
    clock: EventClock,
    pub level_zero: ffi::LevelZeroFacts,
    pub largest_allocation: u64,
    pub sensors: OnceLock<Option<Box<dyn Sensors>>>,
    /// The index, the name and the version of the device's platform.
    platform: (usize, String, String),
}

impl Device {
    /// The device's properties.
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// Whether a question about a running kernel's event can wait for that kernel, for up to 5 s.
    /// Intel's driver does so for the events with timestamps that the adapter `v2` makes.
    pub(super) fn answers_late(&self) -> bool {
        self.0.platform.1.ends_with("Level-Zero V2")
    }

    pub(super) fn clock(&self) -> &EventClock {
        &self.0.clock
    }

    /// Waits for every [`Queue`](super::Queue) on this device. Errors of their work stay with each
    /// queue until its own next wait.
    pub fn synchronize(&self) -> Result<()> {
        self.0.queues.drain()
    }

    /// On an NVIDIA GPU, checks that this crate's kernels were built for compute capability `least`
    /// or later. The runtime would only say that it cannot find them.
    pub(crate) fn check_built_for(&self, least: u32) -> Result<()> {
        let targets = build_facts::TARGETS.split(',');
        let mut built = targets.filter_map(|target| {
            target.strip_prefix("nvidia_gpu_sm_")?.trim_end_matches('a').parse().ok()
        });
        if self.info().api != Api::Cuda || built.any(|capability: u32| capability >= least) {
            return Ok(());
        }
        let target = format!("nvidia_gpu_sm_{}", self.info().architecture.replace('.', ""));
        let lacking =
            format!("kernels in this build: build it with SYCL_CLOCK_TARGETS=spir64,{target}");
        Err(Error::unsupported(&self.info().name, lacking))
    }

    /// Finds `raw` among the listed devices. One that is not listed, such as a sub-device, gets a
    /// new `Device`.
    pub(super) fn find(raw: UniquePtr<ffi::Device>) -> Result<Self> {
        let listed = devices()?.into_iter().find(|device| device.0.raw.is(&raw));
        listed.map_or_else(|| Self::describe(raw), Ok)
    }

    fn describe(raw: UniquePtr<ffi::Device>) -> Result<Self> {
        let facts = raw.facts()?;
        let info = DeviceInfo::from_facts(&facts);
        let platform = (facts.platform, facts.platform_name, facts.platform_version);
        let clock = EventClock::new(info.api, info.timer_resolution_ns, &facts.level_zero);
        let (level_zero, largest_allocation) = (facts.level_zero, facts.largest_allocation);
        let (queues, sensors) = Default::default();
        Ok(Self(Arc::new(Inner {
            raw,
            queues,
            info,
            clock,
            level_zero,

            largest_allocation,
            sensors,
            platform,
        })))
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.0.raw.is(&other.0.raw)
    }
}

/// Has OpenCL load the observer if other code starts it before [`devices`] is called.
pub fn offer_layer() {
    attached().iter().for_each(|observer| observer.offer_layer(true));
}

/// Every device that the runtime offers, in its order. The list can be empty.
///
/// Under OpenCL, [`Bench`](crate::Bench) sees commands only if this crate was the first to start
/// SYCL. So a program whose C++ makes the first queue should call this before that.
pub fn devices() -> Result<Vec<Device>> {
    // A failure is cached too. If it were asked again, the runtime would ignore a bad
    // `ONEAPI_DEVICE_SELECTOR`.
    static LIST: Mutex<Option<std::result::Result<Vec<Device>, String>>> = Mutex::new(None);
    runtime::load()?;
    let list = || {
        offer_layer();
        let count = ffi::device_count();
        attached().iter().for_each(|observer| observer.offer_layer(false));
        (0..count?).map(|index| Device::describe(ffi::device_at(index)?)).collect()
    };
    let explain = |error: Error| match env::var("ONEAPI_DEVICE_SELECTOR") {
        Ok(value) => format!("{error} (ONEAPI_DEVICE_SELECTOR is `{value}`)"),
        Err(_) => error.to_string(),
    };
    let mut known = lock(&LIST);
    let listed = match known.as_ref() {
        Some(listed) => listed,
        None => known.insert(match list() {
            Err(Error::Exiting) => return Err(Error::Exiting),
            listed => Result::map_err(listed, explain),
        }),
    };
    listed.clone().map_err(Error::DeviceList)
}

/// Explains each Intel or NVIDIA GPU that is on the PCI bus although [`devices`] has none of that
/// vendor. Each sentence names the parts that are missing, and says how to get them.
pub fn missing_gpus() -> Result<Vec<String>> {
    Ok(missing_gpu::explain(&devices()?.iter().map(Device::info).collect::<Vec<_>>()))
}

/// The devices grouped by card, since one card is listed once for each API that can drive it.
pub fn physical_devices() -> Result<Vec<Vec<Device>>> {
    Ok(group_by_card(devices()?, Device::info))
}

fn group_by_card<D>(devices: Vec<D>, info: impl Fn(&D) -> &DeviceInfo) -> Vec<Vec<D>> {
    // Without UUIDs, the nth card of a model under one API is taken for the nth under another.
    let same_card = |a: &DeviceInfo, b: &DeviceInfo| {
        a.api != b.api && a.uuid.zip(b.uuid).map_or(a.name == b.name, |(a, b)| a == b)
    };
    let mut cards: Vec<Vec<D>> = Vec::new();
    for device in devices {
        match cards.iter_mut().find(|card| card.iter().all(|d| same_card(info(d), info(&device)))) {
            Some(card) => card.push(device),
            None => cards.push(vec![device]),
        }
    }
    cards
}

/// One driver and its devices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Platform {
    /// The driver's name.
    pub name: String,
    /// The version of the API that it implements.
    pub version: String,
    /// Its devices.
    pub devices: Vec<Device>,
}

/// Every platform that has a device.
pub fn platforms() -> Result<Vec<Platform>> {
    let platform = |devices: &[Device]| {
        let (_, name, version) = devices[0].0.platform.clone();
        Platform { name, version, devices: devices.to_vec() }
    };
    Ok(devices()?.chunk_by(|a, b| a.0.platform.0 == b.0.platform.0).map(platform).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_card_under_two_apis_and_its_twin_are_two_physical_devices() {
        let arc = |api, uuid: Option<u8>| DeviceInfo {
            name: "Arc A770".into(),
            api,
            uuid: uuid.map(|byte| [byte; 16]),
            ..DeviceInfo::default()
        };
        let sizes =
            |list| group_by_card(list, |info| info).iter().map(Vec::len).collect::<Vec<_>>();
        let (zero, cl) = (Api::LevelZero, Api::OpenCl);
        assert_eq!(sizes(vec![arc(zero, Some(1)), arc(zero, Some(2)), arc(cl, Some(2))]), [1, 2]);
        assert_eq!(sizes(vec![arc(zero, None), arc(zero, None), arc(cl, None)]), [2, 1]);
    }
}

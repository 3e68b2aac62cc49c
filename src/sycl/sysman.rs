//! Reads an Intel GPU's sensors through Sysman, the part of Level Zero that manages devices.

use crate::{
    backend::health::{Conditions, SETTING, Sensors, throttle_reasons},
    base::lock::lock,
};
use libloading::Library;
use std::{
    env, ptr,
    sync::{LazyLock, Mutex},
};

type Handle = usize;

/// The bits of `zes_freq_throttle_reason_flag_t`.
const REASONS: [(&str, u64); 4] = [
    ("power", 0x1 | 0x2 | 0x4 | 0x10 | 0x200),
    ("thermal", 0x8 | 0x100),
    ("hardware", 0x40 | 0x80),
    (SETTING, SOFTWARE_RANGE),
];
const SOFTWARE_RANGE: u64 = 0x20;
/// The frequency domain of the cores, beside which there are those of memory and media.
const CORES: u32 = 0;
/// The types of the structures below.
const POWER_PROPERTIES: u32 = 0xd;
const FREQUENCY_PROPERTIES: u32 = 0x9;
const FREQUENCY_STATE: u32 = 0x1b;
/// The energy counter moves in steps, so the driver's guide asks for this long between two readings.
const LEAST_ENERGY_SPAN_US: u64 = 100_000;

/// This is `zes_freq_properties_t`.
#[derive(Default)]
#[repr(C)]
struct Properties {
    structure_type: u32,
    next: usize,
    domain: u32,
    on_subdevice: u8,
    subdevice: u32,
    abilities: [u8; 2],
    least_mhz: f64,
    most_mhz: f64,
}

/// This is `zes_power_properties_t`.
#[derive(Default)]
#[repr(C)]
struct PowerProperties {
    structure_type: u32,
    next: usize,
    on_subdevice: u8,
    subdevice: u32,
    abilities: [u8; 2],
    limits: [i32; 3],
}

/// This is `zes_freq_state_t`. A figure that the driver does not know is negative.
#[derive(Default)]
#[repr(C)]
struct State {
    structure_type: u32,
    next: usize,
    voltage_and_targets: [f64; 4],
    actual_mhz: f64,
    throttle_reasons: u32,
}

/// This is `zes_power_energy_counter_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Energy {
    microjoules: u64,
    microseconds: u64,
}

// SAFETY: The runtime has loaded this library already.
static LOADER: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libze_loader.so.1") }.ok());

/// # Safety
/// `F` must be the function's type.
unsafe fn function<F: Copy>(name: &str) -> Option<F> {
    // SAFETY: The caller vouches for the type, and the library is never unloaded.
    unsafe { LOADER.as_ref()?.get::<F>(name) }.ok().map(|function| *function)
}

/// Asks for a count of handles, and then for the handles.
fn list(ask: impl Fn(&mut u32, *mut Handle) -> i32) -> Vec<Handle> {
    let mut count = 0;
    ask(&mut count, ptr::null_mut());
    let mut handles = vec![0; count as usize];
    let filled = count > 0 && ask(&mut count, handles.as_mut_ptr()) == 0;
    handles.truncate(if filled { count as usize } else { 0 });
    handles
}

struct Gpu {
    frequency: Handle,
    top_clock_mhz: u32,
    power: Option<Handle>,
    /// The reading of the energy counter that the next power is counted from, and the power up to it.
    energy: Mutex<Option<(Energy, Option<f64>)>>,
}

type Domains = extern "C" fn(Handle, &mut u32, *mut Handle) -> i32;

/// Finds the sensors of the GPU with this UUID, handle of Level Zero and number of its tile.
pub fn sensors(uuid: [u8; 16], device: Handle, tile: u32) -> Option<Box<dyn Sensors>> {
    // The adapters set this variable before Xe2. The driver may then refuse `zesInit`, and the
    // device's own handle serves Sysman too.
    let is_old_way = env::var_os("ZES_ENABLE_SYSMAN").is_some_and(|value| value == "1");
    let the_old_way = || {
        // SAFETY: ze_api.h gives this signature.
        let tiles = unsafe { function::<Domains>("zeDeviceGetSubDevices") }?;
        let is_whole = !list(|count, handles| tiles(device, count, handles)).is_empty();
        Gpu::new(device, (!is_whole).then_some(tile))
    };
    let gpu = is_old_way.then(the_old_way).flatten().or_else(|| by_uuid(uuid))?;
    Some(Box::new(gpu))
}

fn by_uuid(uuid: [u8; 16]) -> Option<Gpu> {
    type Drivers = extern "C" fn(&mut u32, *mut Handle) -> i32;
    type Find = extern "C" fn(Handle, Uuid, &mut Handle, &mut u8, &mut u32) -> i32;
    #[repr(C)]
    struct Uuid([u8; 16]);
    // SAFETY: zes_api.h gives these signatures.
    let (start, drivers, find) = unsafe {
        (
            function::<extern "C" fn(u32) -> i32>("zesInit")?,
            function::<Drivers>("zesDriverGet")?,
            function::<Find>("zesDriverGetDeviceByUuidExp")?,
        )
    };
    (start(0) == 0).then_some(())?;
    let (mut device, mut is_part, mut part) = (0, 0, 0);
    let mut drivers = list(|count, handles| drivers(count, handles)).into_iter();
    drivers.find(|&driver| find(driver, Uuid(uuid), &mut device, &mut is_part, &mut part) == 0)?;
    Gpu::new(device, (is_part != 0).then_some(part))
}

impl Gpu {
    /// Takes a handle of Sysman, and a tile unless the whole card is meant.
    fn new(device: Handle, tile: Option<u32>) -> Option<Self> {
        type Describe<P> = extern "C" fn(Handle, &mut P) -> i32;
        // SAFETY: zes_api.h gives these signatures.
        let (frequencies, describe, powers, describe_power) = unsafe {
            (
                function::<Domains>("zesDeviceEnumFrequencyDomains")?,
                function::<Describe<Properties>>("zesFrequencyGetProperties")?,
                function::<Domains>("zesDeviceEnumPowerDomains")?,
                function::<Describe<PowerProperties>>("zesPowerGetProperties")?,
            )
        };
        let of_cores = |frequency| {
            let mut it = Properties { structure_type: FREQUENCY_PROPERTIES, ..Default::default() };
            let fits = describe(frequency, &mut it) == 0
                && it.domain == CORES
                && (it.on_subdevice == 0 || tile.is_none_or(|tile| it.subdevice == tile));
            fits.then_some((frequency, it.most_mhz as u32))
        };
        let domains = list(|count, handles| frequencies(device, count, handles));
        let (frequency, top_clock_mhz) = domains.into_iter().find_map(of_cores)?;
        let is_of_tile = |power: &&Handle| {
            let mut it = PowerProperties { structure_type: POWER_PROPERTIES, ..Default::default() };
            describe_power(**power, &mut it) == 0
                && it.on_subdevice != 0
                && tile == Some(it.subdevice)
        };
        let domains = list(|count, handles| powers(device, count, handles));
        let power = domains.iter().find(is_of_tile).or(domains.first()).copied();
        Some(Self { frequency, top_clock_mhz, power, energy: Mutex::new(None) })
    }

    /// Whether a user has limited the clock, which the driver gives as no reason for throttling.
    fn is_limited(&self) -> bool {
        type Read = extern "C" fn(Handle, &mut [f64; 2]) -> i32;
        // SAFETY: zes_api.h gives this signature, whose structure is the least and the most MHz.
        let read = unsafe { function::<Read>("zesFrequencyGetRange") };
        let mut range = [0.0; 2];
        read.is_some_and(|read| read(self.frequency, &mut range) == 0)
            && (1..self.top_clock_mhz).contains(&(range[1] as u32))
    }

    /// The mean power over the latest span between readings that was long enough.
    fn watts(&self) -> Option<f64> {
        type Read = extern "C" fn(Handle, &mut Energy) -> i32;
        // SAFETY: zes_api.h gives this signature.
        let read = unsafe { function::<Read>("zesPowerGetEnergyCounter") }?;
        let (mut now, mut latest) = (Energy::default(), lock(&self.energy));
        (read(self.power?, &mut now) == 0).then_some(())?;
        let (before, watts) = latest.get_or_insert((now, None));
        let us = now.microseconds.abs_diff(before.microseconds);
        if us >= LEAST_ENERGY_SPAN_US {
            let used = now.microjoules.checked_sub(before.microjoules);
            (*before, *watts) = (now, used.map(|microjoules| microjoules as f64 / us as f64));
        }
        *watts
    }
}

impl Sensors for Gpu {
    fn read(&self) -> Option<Conditions> {
        type Read = extern "C" fn(Handle, &mut State) -> i32;
        // SAFETY: zes_api.h gives this signature.
        let read = unsafe { function::<Read>("zesFrequencyGetState") }?;
        let mut state = State { structure_type: FREQUENCY_STATE, ..State::default() };
        let power_watts = self.watts();
        let setting = if self.is_limited() { SOFTWARE_RANGE } else { 0 };
        // A card that has gone to sleep reads 0.
        (read(self.frequency, &mut state) == 0 && state.actual_mhz > 0.0).then(|| Conditions {
            clock_mhz: state.actual_mhz as u32,
            top_clock_mhz: self.top_clock_mhz,
            power_watts,
            throttle_reasons: throttle_reasons(
                u64::from(state.throttle_reasons) | setting,
                &REASONS,
            ),
        })
    }
}

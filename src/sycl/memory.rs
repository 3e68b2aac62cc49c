//! Where a [`Buffer`](super::Buffer) lives.

use sealed::Sealed;

/// Memory on the device, which the host reaches by copying.
#[derive(Debug)]
pub enum Device {}
/// Pinned memory on the host, which the device can reach.
#[derive(Debug)]
pub enum Host {}
/// Memory that the runtime moves to wherever it is used.
#[derive(Debug)]
pub enum Shared {}

/// A kind of memory: [`Device`], [`Host`] or [`Shared`].
pub trait Kind: Sealed {}
impl Kind for Device {}
impl Kind for Host {}
impl Kind for Shared {}

/// A kind of memory that the host can use directly: [`Host`] or [`Shared`].
pub trait HostVisible: Kind {}
impl HostVisible for Host {}
impl HostVisible for Shared {}

mod sealed {
    use crate::sycl::ffi::UsmKind;

    pub trait Sealed: Send + Sync + 'static {
        const USM: u8;
    }
    impl Sealed for super::Device {
        const USM: u8 = UsmKind::Device.repr;
    }
    impl Sealed for super::Host {
        const USM: u8 = UsmKind::Host.repr;
    }
    impl Sealed for super::Shared {
        const USM: u8 = UsmKind::Shared.repr;
    }
}

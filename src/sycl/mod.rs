//! The SYCL back end: devices, queues, events, buffers and kernels.
//!
//! Safe code here cannot race with the device or reach freed memory. Queues are in-order, work on
//! different queues is put in order where it shares a buffer, and a buffer waits for its work before
//! it is read or freed. Only launching a kernel that this crate did not write is `unsafe`, and taking
//! over a queue or memory from other code.

mod allocation;
mod argument;
mod buffer;
mod completion;
pub(crate) mod device;
mod device_info;
mod element;
mod event;
mod event_clock;
mod family;
mod ffi;
mod foreign;
mod instruments;
mod matrix;
pub mod memory;
mod missing_gpu;
mod native;
mod program;
mod queue;
mod random;
mod range;
mod raw_queue;
pub(crate) mod runtime;
mod selector;
mod sysman;
mod timeline;
mod uses;
mod view;
mod view_mut;

pub use crate::base::error_code::ErrorCode;
pub use argument::{Argument, AsView, AsViewMut, LocalMemory, Pointer};
pub use buffer::{Buffer, DeviceBuffer, HostBuffer, SharedBuffer};
pub use bytemuck::Pod;
pub use completion::Completion;
pub use device::{Device, Platform, devices, missing_gpus, physical_devices, platforms};
pub use device_info::{Api, DeviceInfo, DeviceKind};
pub use event::{Event, Timestamps};
#[doc(hidden)]
pub use family::{Family, Member};
#[doc(hidden)]
pub use foreign::{Export, Returned, call_export};
pub use matrix::{Matrix, MatrixMut};
pub use native::Native;
pub use program::{Kernel, Program};
pub use queue::Queue;
pub use random::Random;
pub use range::Range;
pub use selector::{Candidate, Selector, gpu_selector_by_cu};
pub(crate) use timeline::Mark;
pub use view::View;
pub use view_mut::ViewMut;

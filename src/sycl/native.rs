//! The handles by which a driver knows a queue or an event.

use super::{Api, Event, Queue};
use crate::Result;
use std::{ffi::c_void, ptr};

/// A queue's handles, for calling its driver directly. They are lent for as long as the queue lives,
/// so release none of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Native {
    /// The handles of Level Zero. One of the last two is null.
    #[non_exhaustive]
    LevelZero {
        /// A `ze_driver_handle_t`.
        driver: *mut c_void,
        /// A `ze_device_handle_t`.
        device: *mut c_void,
        /// A `ze_context_handle_t`.
        context: *mut c_void,
        /// An immediate `ze_command_list_handle_t`, which every queue that this crate makes has.
        command_list: *mut c_void,
        /// A `ze_command_queue_handle_t`, which an adopted queue can have instead.
        command_queue: *mut c_void,
    },
    /// The handles of OpenCL.
    #[non_exhaustive]
    OpenCl {
        /// A `cl_platform_id`.
        platform: *mut c_void,
        /// A `cl_device_id`.
        device: *mut c_void,
        /// A `cl_context`.
        context: *mut c_void,
        /// A `cl_command_queue`.
        queue: *mut c_void,
    },
    /// The handles of CUDA's driver.
    #[non_exhaustive]
    Cuda {
        /// A `CUdevice`.
        device: i32,
        /// A `CUcontext`.
        context: *mut c_void,
        /// A `CUstream`.
        stream: *mut c_void,
    },
}

impl Queue {
    /// The driver's handles. For an adopted out-of-order queue, they are those of the in-order queue
    /// that Rust submits to. An API other than these three is an error.
    pub fn native(&self) -> Result<Native> {
        let raw = self.0.raw.native()?;
        let [platform, device, context, queue] =
            [raw.platform, raw.device, raw.context, raw.queue].map(|handle| handle as *mut c_void);
        Ok(match self.device().info().api {
            Api::LevelZero => {
                let none = ptr::null_mut();
                let [command_list, command_queue] =
                    if raw.is_list { [queue, none] } else { [none, queue] };
                Native::LevelZero { driver: platform, device, context, command_list, command_queue }
            }
            Api::Cuda => Native::Cuda { device: raw.device as i32, context, stream: queue },
            _ => Native::OpenCl { platform, device, context, queue },
        })
    }
}

impl Event {
    /// The driver's `ze_event_handle_t`, `cl_event` or `CUevent`, which is lent for as long as this
    /// event lives. That of a host task is an error, or null.
    pub fn native(&self) -> Result<*mut c_void> {
        Ok(self.raw.native()? as *mut c_void)
    }
}

//! The parts of a *technique*, which is one way to time a batch of calls.
//!
//! A *mark* is a point in the queue whose time the device records. The *floor* is the time of an
//! empty kernel.

use crate::{Method, backend::stamps::Stamps};

/// How the kernels of a batch are laid out between marks, and how their times are read.
pub struct Technique {
    pub method: Method,
    /// The most calls in a batch.
    pub largest_batch: u32,
    /// The empty kernels that each batch runs to find the floor.
    pub floor_kernels: u32,
    /// Whether each call always has marks of its own. If not, every stretch ends with an empty kernel, so
    /// that the step from a kernel to a mark is the same in all of them, and cancels.
    pub marks_each_call: bool,
    /// Whether work runs apart from the host, so that it can be late, or go to another queue.
    pub has_queue: bool,
    /// Gives the times of one call from a stretch that holds so many, each of so many launches.
    pub read: fn(&Overheads, &Stretch, u32, u32) -> Reading,
}

/// The part of a queue between two marks.
pub struct Stretch {
    /// The stretch's time, which has been checked against the host's.
    pub ns: f64,
    pub stamps: Stamps,
}

/// What a batch shows of the time that is not the kernels' own.
pub struct Overheads {
    /// A stretch with no work in it. Its time is the overhead that the other stretches have too.
    pub reference: Stretch,
    /// The stretch that gives the floor. It holds so many empty kernels.
    pub floor: Stretch,
    pub floor_launches: f64,
}

/// The times of one call.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub device_ns: f64,
    pub floor_ns: f64,
    /// The step in which `device_ns` moves.
    pub resolution_ns: f64,
}

//! Calling C++ functions that `SYCL_CLOCK_EXPORT` has exported.

use super::{
    Argument, Event, Queue,
    allocation::{self, Ending},
    argument::{Described, Kind},
    element::{Element, Number},
};
use crate::{Error, Result};
use std::slice;

/// Declares C++ functions that a build script compiled with `sycl-clock-build`.
///
/// ```cpp
/// #include <sycl_clock_export.hpp>
///
/// sycl::event scale(sycl::queue& q, float* x, float by, size_t n) {
///   return q.parallel_for(n, [=](sycl::id<1> i) { x[i] *= by; });
/// }
/// SYCL_CLOCK_EXPORT(scale);
/// ```
///
/// ```ignore
/// sycl_clock::kernels! {
///     pub fn scale(x: &mut DeviceBuffer<f32>, by: f32, n: usize) -> Event;
/// }
/// let event = unsafe { scale(&queue, &mut x, 2.0, n) }?;
/// ```
///
/// Each becomes an `unsafe fn` that takes a [`&Queue`](crate::sycl::Queue) first and returns a
/// [`Result`](crate::Result). Parameters are [`Argument`](crate::sycl::Argument)s. Leave out
/// `-> Event` if the C++ function returns nothing, or if you do not need its event.
///
/// A C++ exception is an error. So is a buffer that the queue cannot reach, and a declaration
/// that differs from the C++ one in the number, size, kind or constness of its parameters, or in
/// the kind of number behind a pointer.
///
/// # Safety
/// The caller of a declared function vouches that it stays within its buffers, writes to none that
/// is passed by shared reference, and uses them only in work on the queue that it is given.
#[macro_export]
macro_rules! kernels {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $event:ty)?;
    )*) => {$(
        $(#[$attribute])*
        ///
        /// # Safety
        /// The C++ function stays within its buffers, writes to none that is passed by shared
        /// reference, and uses them only in work on `queue`.
        #[allow(clippy::too_many_arguments, unused_parens)]
        $visibility unsafe fn $name(
            queue: &$crate::sycl::Queue,
            $($parameter: $type),*
        ) -> $crate::Result<($($event)?)> {
            unsafe extern "C" {
                #[link_name = concat!("sycl_clock_export_", stringify!($name))]
                static mut EXPORT: $crate::sycl::Export;
            }
            let export = &raw const EXPORT;
            // SAFETY: The C++ macro defines it, nothing writes it once there is a queue, and the
            // caller vouches for the function.
            unsafe {
                $crate::sycl::call_export(queue, stringify!($name), &*export, [$(&$parameter),*])
            }
        }
    )*};
}

/// Describes an exported function. It mirrors `sycl_clock::detail::entry` in
/// `sycl_clock_export.hpp`.
#[repr(C)]
pub struct Export {
    call: usize,
    parameters: *const Parameter,
    parameter_count: u32,
    returns_event: bool,
}

// SAFETY: It points only at constants.
unsafe impl Sync for Export {}

/// Describes one parameter of an export. It mirrors `sycl_clock::detail::parameter`.
#[repr(C)]
struct Parameter {
    kind: u32,
    size: u32,
}

impl Parameter {
    #[inline]
    fn describe(&self) -> (Kind, Element) {
        let (kind, number) = (self.kind & 0xFF, self.kind >> 8);
        let number = match (kind, number) {
            (2, _) | (_, 1) => Some(Number::Integer),
            (3, _) | (_, 2) => Some(Number::Float),
            (_, 3) => Some(Number::Bfloat),
            _ => None,
        };
        let kind = match kind {
            0 | 1 => Kind::Pointer { writable: kind == 0 },
            5 | 6 => Kind::Matrix { writable: kind == 5 },
            _ => Kind::Value,
        };
        (kind, Element { bytes: self.size as usize, number })
    }

    /// The usual pairs are told apart in a few instructions, since each line of code that a launch
    /// runs through misses the caches.
    #[inline]
    fn accepts(&self, argument: &Described) -> bool {
        let number = argument.element.number.map_or(0, |number| number as u32);
        let usual = match argument.kind {
            Kind::Pointer { writable } => Some(u32::from(!writable) | number << 8),
            Kind::Value if number == Number::Integer as u32 => Some(2),
            Kind::Value if number == Number::Float as u32 => Some(3 | number << 8),
            _ => None,
        };
        (usual == Some(self.kind) && argument.element.bytes == self.size as usize)
            || self.accepts_otherwise(argument.kind, argument.element)
    }

    #[cold]
    fn mismatch(&self, kernel: &str, index: usize, given: (Kind, Element)) -> Error {
        let [cpp, rust] = [self.describe(), given].map(in_words);
        let mismatch = format!("argument {} is {cpp} in C++, and {rust} in Rust", index + 1);
        Error::Signature { kernel: kernel.to_owned(), mismatch }
    }

    #[cold]
    fn accepts_otherwise(&self, given: Kind, of: Element) -> bool {
        let (kind, element) = self.describe();
        let fits = element.fits(of);
        match (kind, given) {
            (Kind::Pointer { writable: needed }, Kind::Pointer { writable })
            | (Kind::Pointer { writable: needed }, Kind::Matrix { writable })
            | (Kind::Matrix { writable: needed }, Kind::Matrix { writable }) => {
                (writable || !needed) && (fits || element.bytes == 0)
            }
            (Kind::Value, Kind::Value) => {
                // Rust has no 16-bit float of its own, so programs pass the bits of one.
                let bits = Element { bytes: 2, number: Some(Number::Integer) };
                let both = [element, of];
                fits || (both.contains(&bits) && element.bytes == of.bytes)
            }
            _ => false,
        }
    }
}

fn in_words((kind, element): (Kind, Element)) -> String {
    let access = |writable| if writable { "a writable" } else { "a read-only" };
    match kind {
        Kind::Pointer { writable } => {
            format!("{} pointer to {}", access(writable), element.as_elements())
        }
        Kind::Matrix { writable } => {
            format!("{} matrix of {}", access(writable), element.as_elements())
        }
        Kind::Value => element.as_value(),
        Kind::Local => "local memory".into(),
    }
}

/// What a declared function can return.
pub trait Returned: Sized {
    /// Whether the C++ function must return an event.
    const NEEDS_EVENT: bool;
    /// Makes the result.
    fn from_event(event: impl FnOnce() -> Event) -> Self;
}

impl Returned for () {
    const NEEDS_EVENT: bool = false;
    fn from_event(_: impl FnOnce() -> Event) {}
}

impl Returned for Event {
    const NEEDS_EVENT: bool = true;
    fn from_event(event: impl FnOnce() -> Event) -> Self {
        event()
    }
}

/// # Safety
/// `export` must have been made by `SYCL_CLOCK_EXPORT`, and its function must keep the contract of
/// [`kernels!`].
#[inline(always)]
pub unsafe fn call_export<R: Returned, const N: usize>(
    queue: &Queue,
    name: &str,
    export: &Export,
    arguments: [&dyn Argument; N],
) -> Result<R> {
    let mismatch = |what: String| Err(Error::Signature { kernel: name.to_owned(), mismatch: what });
    if cfg!(loads_runtime) && export.call == 0 {
        return Err(Error::unsupported(
            &format!("the runtime of {}", super::runtime::release()),
            format!(
                "GEMM or workloads in this build: use the runtime of {}, or build sycl-clock with \
                 the compiler of your runtime",
                crate::base::build_facts::TOOLCHAIN
            ),
        ));
    }
    // SAFETY: The C++ macro points this at a constant array of this length.
    let parameters =
        unsafe { slice::from_raw_parts(export.parameters, export.parameter_count as usize) };
    if parameters.len() != N {
        let taken = parameters.len();
        return mismatch(format!("C++ takes {taken} arguments after the queue, Rust passes {N}"));
    }
    if R::NEEDS_EVENT && !export.returns_event {
        return mismatch("C++ returns nothing, Rust expects an event".into());
    }
    let (mut addresses, mut accesses) = ([0; N], [None; N]);
    for (index, (argument, parameter)) in arguments.iter().zip(parameters).enumerate() {
        let argument = argument.describe();
        if !parameter.accepts(&argument) {
            return Err(parameter.mismatch(name, index, (argument.kind, argument.element)));
        }
        addresses[index] = argument.bytes.as_ptr() as usize;
        accesses[index] = argument.access;
    }
    let event = allocation::submit(queue, &accesses, Ending::Unknown, || {
        // SAFETY: Each address holds a value of its parameter's size, borrowed for this call.
        Ok(unsafe { queue.0.raw.call(export.call, &addresses) }?)
    })?;
    Ok(R::from_event(|| Event::new(queue, event)))
}

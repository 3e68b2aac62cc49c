//! What can be passed to a kernel.

use super::allocation::Access;
use bytemuck::Pod;
use std::{any::TypeId, marker::PhantomData};

/// A kernel's argument: a [`Buffer`](super::Buffer) by reference, a view of one, a [`Pointer`], a number or other
/// [`Pod`] by value, or [`LocalMemory`].
pub trait Argument: Sealed {}

pub trait Sealed {
    fn describe(&self) -> Described<'_>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pointer { writable: bool },
    Integer,
    Float,
    Struct,
    Local,
}

/// An argument without its Rust type, as it is checked and passed to C++.
pub struct Described<'a> {
    pub(super) kind: Kind,
    /// The size in bytes of the value, of one element behind the pointer, or of the local memory.
    pub(super) size: usize,
    /// The value, or the pointer, as the kernel receives it.
    pub(super) bytes: &'a [u8],
    /// What a kernel may do to the buffer behind it.
    pub(super) access: Option<Access<'a>>,
}

pub(super) fn pointer<'a, T>(
    address: &'a usize,
    writable: bool,
    access: Option<Access<'a>>,
) -> Described<'a> {
    let bytes = bytemuck::bytes_of(address);
    Described { kind: Kind::Pointer { writable }, size: size_of::<T>(), bytes, access }
}

impl<T: Pod> Argument for T {}
impl<T: Pod> Sealed for T {
    fn describe(&self) -> Described<'_> {
        macro_rules! is {
            ($($number:ty),*) => { $(TypeId::of::<T>() == TypeId::of::<$number>())||* };
        }
        let kind = if is!(f32, f64) {
            Kind::Float
        } else if is!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize) {
            Kind::Integer
        } else {
            Kind::Struct
        };
        Described { kind, size: size_of::<T>(), bytes: bytemuck::bytes_of(self), access: None }
    }
}

/// A pointer that a device can follow, into part of a buffer or into memory that C++ allocated.
/// Nothing checks that it stays valid.
#[derive(Debug)]
pub struct Pointer<T>(usize, PhantomData<fn() -> T>);

impl<T> Pointer<T> {
    /// Wraps a pointer to unified shared memory.
    pub fn new(pointer: *mut T) -> Self {
        Self(pointer as usize, PhantomData)
    }

    /// The pointer, for your own bindings.
    pub fn get(self) -> *mut T {
        self.0 as *mut T
    }
}

impl<T> Copy for Pointer<T> {}
impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Argument for Pointer<T> {}
impl<T> Sealed for Pointer<T> {
    fn describe(&self) -> Described<'_> {
        pointer::<T>(&self.0, true, None)
    }
}

/// Memory that each work-group of a run-time [`Kernel`](super::Kernel) has to itself.
#[derive(Clone, Copy, Debug)]
pub struct LocalMemory(usize);

impl LocalMemory {
    /// Asks for room for `len` elements of `T`.
    pub fn of<T: Pod>(len: usize) -> Self {
        Self(len.saturating_mul(size_of::<T>()))
    }
}

impl Argument for LocalMemory {}
impl Sealed for LocalMemory {
    fn describe(&self) -> Described<'_> {
        Described { kind: Kind::Local, size: self.0, bytes: &[], access: None }
    }
}

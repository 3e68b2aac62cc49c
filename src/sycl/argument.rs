//! What can be passed to a kernel.

use super::{allocation::Access, element::Element};
use bytemuck::{NoUninit, Pod};
use std::marker::PhantomData;

/// A kernel's argument: a [`Buffer`](super::Buffer) by reference, a view of one, a [`Matrix`](super::Matrix), a
/// [`Pointer`], a number, `bool` or [`Pod`] struct by value, or [`LocalMemory`].
pub trait Argument: Sealed {}

/// A buffer or a view, of any kind of memory, that a kernel reads. Declare a parameter as
/// `impl AsView<T>` to take both.
pub trait AsView<T>: Argument {}

/// The same, for one that a kernel writes.
pub trait AsViewMut<T>: Argument {}

pub trait Sealed {
    fn describe(&self) -> Described<'_>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pointer {
        writable: bool,
    },
    /// Its bytes begin with the pointer.
    Matrix {
        writable: bool,
    },
    Value,
    Local,
}

/// An argument without its Rust type, as it is checked and passed to C++.
pub struct Described<'a> {
    pub(super) kind: Kind,
    /// That of the value, or of one element behind the pointer. Local memory counts as one element.
    pub(super) element: Element,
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
    Described { kind: Kind::Pointer { writable }, element: Element::of::<T>(), bytes, access }
}

impl<T: NoUninit> Argument for T {}
impl<T: NoUninit> Sealed for T {
    fn describe(&self) -> Described<'_> {
        let bytes = bytemuck::bytes_of(self);
        Described { kind: Kind::Value, element: Element::of::<T>(), bytes, access: None }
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
        let element = Element { bytes: self.0, number: None };
        Described { kind: Kind::Local, element, bytes: &[], access: None }
    }
}

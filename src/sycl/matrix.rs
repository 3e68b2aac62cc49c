//! Views whose elements are arranged in rows.

use super::{
    Argument, Buffer, DeviceBuffer, Event, Pointer, View, ViewMut,
    argument::{self, Described, Kind},
    memory,
    view::bounded,
};
use crate::{Error, Result};
use bytemuck::Pod;
use std::{marker::PhantomData, ops::RangeBounds};

crate::kernels! {
    fn builtin_copy_rows(
        to: Pointer<u8>, to_stride: usize, from: Pointer<u8>, from_stride: usize, width: usize,
        rows: usize,
    ) -> Event;
}

/// A [`View`] as a matrix that is stored row by row. Its *stride* is the number of elements from the
/// start of one row to that of the next.
///
/// As a kernel's argument it gives a `sycl_clock::matrix<const T>`, or a pointer to its first element.
///
/// ```
/// # use sycl_clock::sycl::*;
/// let queue = Queue::on_default_device()?;
/// let x = DeviceBuffer::from_slice(&queue, &[1, 2, 3, 4, 5, 6])?;
/// let right = Matrix::new(&x, 2, 3)?.block(.., 1..)?;
/// assert_eq!((right.stride(), right.to_vec()?), (3, vec![2, 3, 5, 6]));
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Matrix({} by {}, {:?})", self.rows(), self.columns(), span.queue)]
pub struct Matrix<'a, T: Pod, K: memory::Kind = memory::Device> {
    /// It reaches from the first element to the last.
    span: View<'a, T, K>,
    /// The address, rows, columns and stride, as `sycl_clock::matrix` has them.
    words: [usize; 4],
}

impl<T: Pod, K: memory::Kind> Copy for Matrix<'_, T, K> {}
impl<T: Pod, K: memory::Kind> Clone for Matrix<'_, T, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T: Pod, K: memory::Kind> Matrix<'a, T, K> {
    /// Arranges a buffer or a view, which must have exactly so many elements.
    pub fn new(elements: impl Into<View<'a, T, K>>, rows: usize, columns: usize) -> Result<Self> {
        let elements = elements.into();
        if rows.checked_mul(columns) != Some(elements.len()) {
            let len = elements.len();
            return Err(Error::invalid(format!("{len} elements are not {rows} by {columns}")));
        }
        Self::with_stride(elements, rows, columns, columns)
    }

    /// Arranges elements with gaps between the rows. Those after the last row are left out.
    pub fn with_stride(
        elements: impl Into<View<'a, T, K>>,
        rows: usize,
        columns: usize,
        stride: usize,
    ) -> Result<Self> {
        let elements = elements.into();
        let len = match (rows as u128, columns as u128) {
            (0, _) | (_, 0) => 0,
            (rows, columns) => (rows - 1) * stride as u128 + columns,
        };
        if stride < columns || len > elements.len() as u128 {
            return Err(Error::invalid(format!(
                "{} elements cannot hold {rows} rows of {columns} with a stride of {stride}",
                elements.len()
            )));
        }
        let span = elements.view(..len as usize)?;
        Ok(Self { span, words: [span.address, rows, columns, stride] })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.words[1]
    }

    /// The number of elements in a row.
    pub fn columns(&self) -> usize {
        self.words[2]
    }

    /// The number of elements from the start of one row to that of the next.
    pub fn stride(&self) -> usize {
        self.words[3]
    }

    /// The part in these rows and columns. A range that reaches past the end is an error.
    pub fn block(
        self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let rows = bounded(rows, self.rows(), "rows")?;
        let columns = bounded(columns, self.columns(), "columns")?;
        let is_empty = rows.is_empty() || columns.is_empty();
        let first = if is_empty { 0 } else { rows.start * self.stride() + columns.start };
        Self::with_stride(self.span.view(first..)?, rows.len(), columns.len(), self.stride())
    }

    /// Copies the elements out, row after row and without gaps, and waits.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        if self.has_no_gaps() {
            return self.span.to_vec();
        }
        let mut packed = DeviceBuffer::zeroed(self.span.queue, self.rows() * self.columns())?;
        MatrixMut::new(&mut packed, self.rows(), self.columns())?.copy_from(*self)?;
        packed.to_vec()
    }

    fn has_no_gaps(&self) -> bool {
        self.span.len() == self.rows() * self.columns()
    }

    fn describe_as(&self, writable: bool) -> Described<'_> {
        let pointer = argument::pointer::<T>(&self.words[0], writable, self.span.access(writable));
        let bytes = bytemuck::bytes_of(&self.words);
        Described { kind: Kind::Matrix { writable }, bytes, ..pointer }
    }
}

/// A [`ViewMut`] as a matrix that is stored row by row.
///
/// As a kernel's argument it gives a `sycl_clock::matrix<T>`, or a pointer to its first element.
///
/// ```
/// # use sycl_clock::sycl::*;
/// let queue = Queue::on_default_device()?;
/// let column = DeviceBuffer::from_slice(&queue, &[7, 8])?;
/// let mut x = DeviceBuffer::zeroed(&queue, 6)?;
/// MatrixMut::new(&mut x, 2, 3)?.block_mut(.., 1..2)?.copy_from(Matrix::new(&column, 2, 1)?)?;
/// assert_eq!(x.to_vec()?, [0, 7, 0, 0, 8, 0]);
/// # sycl_clock::Result::Ok(())
/// ```
///
/// No block can be read while another is written:
///
/// ```compile_fail,E0502
/// # use sycl_clock::sycl::*;
/// # fn f(mut x: MatrixMut<f32>) -> sycl_clock::Result<()> {
/// let source = x.block(..2, ..2)?;
/// x.block_mut(1..3, 1..3)?.copy_from(source)?;
/// # Ok(()) }
/// ```
#[derive(derive_more::Debug)]
#[debug("MatrixMut({} by {}, {:?})", _0.rows(), _0.columns(), _0.span.queue)]
pub struct MatrixMut<'a, T: Pod, K: memory::Kind = memory::Device>(
    Matrix<'a, T, K>,
    PhantomData<&'a mut [T]>,
);

impl<'a, T: Pod, K: memory::Kind> MatrixMut<'a, T, K> {
    /// As [`Matrix::new`].
    pub fn new(
        elements: impl Into<ViewMut<'a, T, K>>,
        rows: usize,
        columns: usize,
    ) -> Result<Self> {
        Ok(Self(Matrix::new(elements.into().into_view(), rows, columns)?, PhantomData))
    }

    /// As [`Matrix::with_stride`].
    pub fn with_stride(
        elements: impl Into<ViewMut<'a, T, K>>,
        rows: usize,
        columns: usize,
        stride: usize,
    ) -> Result<Self> {
        let whole = Matrix::with_stride(elements.into().into_view(), rows, columns, stride)?;
        Ok(Self(whole, PhantomData))
    }

    /// The whole, to read or to ask about its shape.
    pub fn as_matrix(&self) -> Matrix<'_, T, K> {
        self.0
    }

    /// A part to read.
    pub fn block(
        &self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<Matrix<'_, T, K>> {
        self.0.block(rows, columns)
    }

    /// A part to write. With `.., ..` it lends the whole, as to a kernel in a loop.
    pub fn block_mut(
        &mut self,
        rows: impl RangeBounds<usize>,
        columns: impl RangeBounds<usize>,
    ) -> Result<MatrixMut<'_, T, K>> {
        Ok(MatrixMut(self.0.block(rows, columns)?, PhantomData))
    }

    /// Submits a copy from a matrix of the same shape, as [`ViewMut::copy_from`] does. The gaps
    /// between the rows stay as they are.
    pub fn copy_from<S: memory::Kind>(&mut self, source: Matrix<T, S>) -> Result<Event> {
        let (to, queue) = (self.0, self.0.span.queue);
        self.check_shape(source.rows(), source.columns())?;
        if to.has_no_gaps() && source.has_no_gaps() {
            return self.span().copy_from(source.span);
        } else if !source.span.allocation.is_reached_by(queue)? {
            let at_home = Matrix { span: source.span.on(&source.span.allocation.home), ..source };
            let near = DeviceBuffer::from_slice(queue, &at_home.to_vec()?)?;
            return self.copy_from(Matrix::new(&near, to.rows(), to.columns())?);
        }
        // Only the stride of a single row can overflow, and that is never used.
        let [to_stride, from_stride, width] = [to.stride(), source.stride(), to.columns()]
            .map(|elements| elements.wrapping_mul(size_of::<T>()));
        let [target, from] = [to.words[0], source.words[0]].map(|at| Pointer::new(at as *mut u8));
        self.span().submit(source.span.access(false), || {
            // SAFETY: The rows lie within the two views, and the borrows keep those apart.
            unsafe {
                builtin_copy_rows(queue, target, to_stride, from, from_stride, width, to.rows())
            }
            .map(|event| event.raw)
        })
    }

    /// Copies `data` in, which has the rows without gaps, and waits.
    pub fn write(&mut self, data: &[T]) -> Result<()> {
        if self.0.has_no_gaps() {
            return self.span().write(data);
        }
        let packed: DeviceBuffer<T> = Buffer::from_slice(self.0.span.queue, data)?;
        self.copy_from(Matrix::new(&packed, self.0.rows(), self.0.columns())?)?.wait()
    }

    fn check_shape(&self, rows: usize, columns: usize) -> Result<()> {
        let own = [self.0.rows(), self.0.columns()];
        if own == [rows, columns] {
            return Ok(());
        }
        let why = format!("cannot copy {rows} by {columns} elements to {} by {}", own[0], own[1]);
        Err(Error::invalid(why))
    }

    fn span(&mut self) -> ViewMut<'_, T, K> {
        // SAFETY: A block borrows its whole matrix, so the gaps between its rows are its own too.
        unsafe { ViewMut::new(self.0.span) }
    }
}

impl<T: Pod, K: memory::Kind> Argument for Matrix<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for Matrix<'_, T, K> {
    fn describe(&self) -> Described<'_> {
        self.describe_as(false)
    }
}

impl<T: Pod, K: memory::Kind> Argument for MatrixMut<'_, T, K> {}
impl<T: Pod, K: memory::Kind> argument::Sealed for MatrixMut<'_, T, K> {
    fn describe(&self) -> Described<'_> {
        self.0.describe_as(true)
    }
}

#[cfg(feature = "ndarray")]
mod arrays {
    use super::*;
    use crate::sycl::Queue;
    use ndarray::{Array2, ArrayView2, AsArray, Dimension};

    impl<T: Pod, K: memory::Kind> Buffer<T, K> {
        /// Allocates a copy of an array, row by row whatever its own layout is. It needs the
        /// feature `ndarray`.
        pub fn from_array<'a, D: Dimension>(
            queue: &Queue,
            array: impl AsArray<'a, T, D>,
        ) -> Result<Self> {
            Self::from_slice(queue, &array.into().iter().copied().collect::<Vec<_>>())
        }
    }

    impl<T: Pod, K: memory::Kind> Matrix<'_, T, K> {
        /// Copies the elements out, and waits. It needs the feature `ndarray`.
        pub fn to_array(&self) -> Result<Array2<T>> {
            let array = Array2::from_shape_vec((self.rows(), self.columns()), self.to_vec()?);
            array.map_err(|cause| Error::invalid(cause.to_string()))
        }
    }

    impl<T: Pod, K: memory::Kind> MatrixMut<'_, T, K> {
        /// Copies an array of the same shape in, and waits. It needs the feature `ndarray`.
        pub fn write_array<'a>(&mut self, array: impl Into<ArrayView2<'a, T>>) -> Result<()> {
            let array = array.into();
            self.check_shape(array.nrows(), array.ncols())?;
            self.write(&array.iter().copied().collect::<Vec<_>>())
        }
    }
}

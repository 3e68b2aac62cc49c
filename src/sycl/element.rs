//! What a kernel's argument holds, as far as Rust and C++ can be held against each other.

/// The type of a value, or of the elements behind a pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Element {
    /// It is 0 for `void`.
    pub bytes: usize,
    /// It is `None` for anything but a number that both languages know.
    pub number: Option<Number>,
}

/// The sign of an integer is left out, since C++ lets either kind be read as the other. The values
/// are those of `sycl_clock_export.hpp`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer = 1,
    Float,
    Bfloat,
}

impl Element {
    #[inline]
    pub fn of<T>() -> Self {
        macro_rules! is {
            ($($number:ty),*) => { $(typeid::of::<T>() == typeid::of::<$number>())||* };
        }
        let number = match () {
            () if is!(f32, f64) => Some(Number::Float),
            () if is!(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64, isize) => {
                Some(Number::Integer)
            }
            #[cfg(feature = "half")]
            () if is!(half::f16) => Some(Number::Float),
            #[cfg(feature = "half")]
            () if is!(half::bf16) => Some(Number::Bfloat),
            () => None,
        };
        Self { bytes: size_of::<T>(), number }
    }

    /// Whether nothing shows that the two differ.
    #[inline]
    pub fn fits(self, other: Self) -> bool {
        self.bytes == other.bytes && self.number.zip(other.number).is_none_or(|(a, b)| a == b)
    }

    /// Its name as a single value.
    pub fn as_value(self) -> String {
        let kind = match self.number {
            Some(Number::Integer) => "an integer",
            Some(Number::Float) => "a float",
            Some(Number::Bfloat) => "a bfloat16",
            None => "a struct",
        };
        format!("{kind} of {} bytes", self.bytes)
    }

    /// Its name as the elements of an array.
    pub fn as_elements(self) -> String {
        let kind = match self.number {
            Some(Number::Integer) => "integer ",
            Some(Number::Float) => "float ",
            Some(Number::Bfloat) => "bfloat16 ",
            None => "",
        };
        format!("{kind}{}-byte elements", self.bytes)
    }
}

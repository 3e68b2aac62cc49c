//! Calling the C++ functions that `SYCL_CLOCK_EXPORT_FAMILY` has exported together.

use super::Export;
use std::{
    ffi::{CStr, c_char},
    slice,
};

/// Declares a *family*: C++ functions with the same parameters, such as the instances of a template.
///
/// ```cpp
/// template <int Group>
/// sycl::event scale(sycl::queue& q, float* x, float by, size_t n) { ... }
/// SYCL_CLOCK_EXPORT_FAMILY(scale, scale<64>, scale<128>, scale<256>);
/// ```
///
/// ```ignore
/// sycl_clock::kernel_family! {
///     pub struct Scale = fn scale(x: &mut DeviceBuffer<f32>, by: f32, n: usize) -> Event;
/// }
/// let all = Scale::all();
/// let tuning = Tuner::new().tune(&queue, &all, |q, it| unsafe { it.launch(q, &mut x, 2.0, n) })?;
/// println!("{}", tuning.table(&all));
/// ```
///
/// A value of the struct is one of the functions, and prints as C++ names it. `all` lists them in
/// their order, and `launch` calls one as [`kernels!`](crate::kernels) would.
#[macro_export]
macro_rules! kernel_family {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $family:ident =
            fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $event:ty)?;
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug)]
        $visibility struct $family($crate::sycl::Member);

        impl $family {
            /// All of the family, in the order of the export.
            pub fn all() -> ::std::vec::Vec<Self> {
                unsafe extern "C" {
                    #[link_name = concat!("sycl_clock_family_", stringify!($name))]
                    static FAMILY: $crate::sycl::Family;
                }
                // SAFETY: The C++ macro defines this constant.
                unsafe { FAMILY.members() }.map(Self).collect()
            }

            /// Calls the function.
            ///
            /// # Safety
            /// It stays within its buffers, writes to none that is passed by shared reference, and
            /// uses them only in work on `queue`.
            #[allow(clippy::too_many_arguments, unused_parens)]
            pub unsafe fn launch(
                &self,
                queue: &$crate::sycl::Queue,
                $($parameter: $type),*
            ) -> $crate::Result<($($event)?)> {
                let $crate::sycl::Member { name, export } = self.0;
                // SAFETY: The C++ macro has made the export, and the caller vouches for the function.
                unsafe { $crate::sycl::call_export(queue, name, export, [$(&$parameter),*]) }
            }
        }

        impl ::std::fmt::Display for $family {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.0.name)
            }
        }
    )*};
}

/// It mirrors `sycl_clock::detail::family` in `sycl_clock_export.hpp`.
#[repr(C)]
pub struct Family {
    exports: *const Export,
    count: usize,
    /// The macro's arguments, as they were written.
    names: *const c_char,
}

/// One function of a family.
#[derive(Clone, Copy, derive_more::Debug)]
#[debug("{name}")]
pub struct Member {
    /// Its name in C++.
    pub name: &'static str,
    /// The function.
    pub export: &'static Export,
}

impl Family {
    /// # Safety
    /// `SYCL_CLOCK_EXPORT_FAMILY` must have made it.
    pub unsafe fn members(&self) -> impl Iterator<Item = Member> + use<> {
        // SAFETY: The macro points these at constants.
        let (exports, names) = unsafe {
            (slice::from_raw_parts(self.exports, self.count), CStr::from_ptr(self.names))
        };
        let names = names_in(names.to_str().unwrap_or_default(), exports.len());
        names.into_iter().zip(exports).map(|(name, export)| Member { name, export })
    }
}

/// Splits a list at the commas outside brackets. If that does not give so many names, as where a
/// `<<` is taken for brackets, each has the whole list as its name.
fn names_in(list: &str, count: usize) -> Vec<&str> {
    let (mut angles, mut others) = (0, 0);
    let ends_name = |character| {
        match character {
            '(' | '[' | '{' => others += 1,
            ')' | ']' | '}' => others -= 1,
            '<' if others == 0 => angles += 1,
            '>' if others == 0 => angles -= 1,
            _ => {}
        }
        character == ',' && (angles, others) == (0, 0)
    };
    let names: Vec<_> = list.split(ends_name).map(str::trim).collect();
    if names.len() == count { names } else { vec![list; count] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_end_only_at_commas_outside_brackets() {
        let names = ["a::f<1, g<2, 3>>", "f<(1 << 2), (3 > 2)>", "plain"];
        assert_eq!(names_in(&names.join(", "), 3), names);
        assert_eq!(names_in("f<1 << 2>, f<3>", 2), ["f<1 << 2>, f<3>"; 2]);
    }
}

//! What the build script found. Each text is empty in a build for documentation, which has no
//! toolchain.

/// The first line of the SYCL compiler's `--version`.
pub const TOOLCHAIN: &str = or_empty(option_env!("SYCL_CLOCK_TOOLCHAIN"));
/// The device targets of the crate's kernels, with commas between them.
pub const TARGETS: &str = or_empty(option_env!("SYCL_CLOCK_BUILT_FOR"));
/// The path of that compiler, and its flags for kernels with tabs between them. A build that loads
/// its runtime is made to be moved, and has none.
#[cfg(feature = "cli")]
pub const COMPILER: Option<(&str, &str)> = if cfg!(loads_runtime) {
    None
} else {
    Some((or_empty(option_env!("SYCL_CLOCK_COMPILER")), or_empty(option_env!("SYCL_CLOCK_FLAGS"))))
};

const fn or_empty(fact: Option<&str>) -> &str {
    if let Some(fact) = fact { fact } else { "" }
}

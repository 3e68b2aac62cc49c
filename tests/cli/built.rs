//! What the tests build with the SYCL compiler itself.

use crate::Outcome;
use std::{fs, process::Command, sync::LazyLock};

/// The object of tests/cli/chain.cpp.
pub static CHAIN: LazyLock<String> = LazyLock::new(|| {
    let flags = Vec::from_iter(option_env!("SYCL_CLOCK_FLAGS").unwrap_or_default().split('\t'));
    build("chain.o", &["tests/cli/chain.cpp"], &[&flags[..], &["-c"]].concat())
});

/// Builds the first of the inputs, and gives the path of the output. CI runs these tests many times
/// over, so a build that is newer than its inputs and the command is kept.
pub fn build(name: &str, inputs: &[&str], flags: &[&str]) -> String {
    let output = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let mut compile = Command::new(option_env!("SYCL_CLOCK_COMPILER").unwrap_or("icpx"));
    compile.args(["-fsycl", "-fsycl-device-code-split=per_kernel", "-O1", "-Icpp/include"]);
    let changed = |path: &str| fs::metadata(path).and_then(|found| found.modified()).ok();
    let mut all = inputs.iter().chain(&[env!("CARGO_BIN_EXE_sycl-clock")]);
    if all.any(|input| changed(input) >= changed(&output)) {
        Outcome::of(compile.args(flags).args([inputs[0], "-o", &output])).exits(0);
    }
    output
}

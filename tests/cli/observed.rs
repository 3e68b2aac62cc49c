//! What the tests of `sycl-clock profile` share.

use crate::{Outcome, built::build, command};
use std::{env, fs, path::Path, process::Command, sync::LazyLock};
use sycl_clock::profile::{Profile, Row};

pub static PROGRAM: LazyLock<&str> = LazyLock::new(|| {
    // The program finds the runtime where this test does.
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let runtime = maps.split_whitespace().find_map(|path| path.split_once("/libsycl.so"));
    let rpath = format!("-Wl,--disable-new-dtags,-rpath,{}", runtime.unwrap().0);
    let inputs = ["tests/observer/program.cpp", "tests/observer/spin.hpp"];
    build("observed-program", &inputs, &["-Xarch_host", "-gline-tables-only", &rpath]).leak()
});

/// Runs the command with these arguments, and gives what it printed and the profile that it saved.
pub fn watch(options: &[&str], program: &[&str]) -> (Outcome, Profile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut watcher = command(&["profile", "--save", file.path().to_str().unwrap()]);
    // scripts/check-observer puts a sanitized observer in place through this.
    let wrapper = env::var_os("SYCL_CLOCK_TEST_WRAPPER");
    let outcome = Outcome::of(watcher.args(options).arg("--").args(wrapper).args(program));
    let profile = Profile::load([&file]).unwrap_or_else(|_| panic!("{}", outcome.stderr));
    (outcome, profile)
}

pub fn scenario(arguments: &[&str]) -> Profile {
    let (outcome, profile) = watch(&[], &[&[*PROGRAM], arguments].concat());
    outcome.exits(0);
    profile
}

#[track_caller]
pub fn row(profile: &Profile, ending: &str) -> Row {
    let row = profile.rows().into_iter().find(|row| row.name.ends_with(ending));
    row.unwrap_or_else(|| panic!("no {ending} in\n{profile}"))
}

/// The row of the kernel that spins for so many ticks.
#[track_caller]
pub fn spin(profile: &Profile, ticks: u64) -> Row {
    row(profile, &format!("){ticks}>"))
}

/// Builds a file of tests/observer that uses no SYCL, with the system's compiler. It finds the
/// drivers' loaders and OpenCL's header in the toolchain.
pub fn build_plain(source: &str, name: &str, flags: &[&str]) -> String {
    let compiler = Path::new(option_env!("SYCL_CLOCK_COMPILER").unwrap_or_default());
    let root = compiler.ancestors().nth(2).unwrap().display();
    let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    let mut compile = Command::new("c++");
    compile.args(["-std=c++17", &format!("tests/observer/{source}"), "-o", &program]);
    compile.args([format!("-idirafter{root}/include"), format!("-L{root}/lib")]).args(flags);
    Outcome::of(compile.arg(format!("-Wl,--disable-new-dtags,-rpath,{root}/lib"))).exits(0);
    program
}

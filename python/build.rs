//! Tells the loader where the package finds the SYCL runtime.

use std::{env, path::Path};

fn main() {
    let Some(compiler) = env::var_os("DEP_SYCL_CLOCK_COMPILER") else { return };
    // Intel's wheels put the runtime in the environment's `lib`, three folders above the package.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,$ORIGIN/../../..");
    if let Some(toolchain) = Path::new(&compiler).ancestors().nth(2) {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-rpath,{}/lib", toolchain.display());
    }
}

//! Builds the C++ shim, the crate's own kernels and the observer.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    println!("cargo::rustc-check-cfg=cfg(has_observer)");
    #[cfg(all(feature = "cuda", not(feature = "sycl")))]
    if std::env::var_os("DOCS_RS").is_none() {
        observer::build(None).expect("only the command needs the observer");
    }
    #[cfg(feature = "sycl")]
    if std::env::var_os("DOCS_RS").is_none()
        && let Err(error) = sycl::build()
    {
        eprintln!("error: {error}");
        eprintln!(
            "Without DPC++, `--no-default-features` builds the other back ends, \
             and DOCS_RS=1 the docs."
        );
        std::process::exit(1);
    }
}

#[cfg(any(feature = "sycl", feature = "cuda"))]
#[path = "build/observer.rs"]
mod observer;

#[cfg(feature = "sycl")]
#[path = "build/targets.rs"]
mod targets;

#[cfg(feature = "sycl")]
mod sycl {
    use crate::{observer, targets::Targets};
    use std::{env, error::Error, fs, path::Path, thread};
    use sycl_clock_build::{Build, Toolchain};

    pub fn build() -> Result<(), Box<dyn Error>> {
        let toolchain = Toolchain::find()?;
        let targets = Targets::new(&toolchain.targets())?;
        println!("cargo::metadata=compiler={}", toolchain.compiler().display());
        println!("cargo::rustc-env=SYCL_CLOCK_TOOLCHAIN={}", toolchain.version()?);
        println!("cargo::rustc-env=SYCL_CLOCK_COMPILER={}", toolchain.compiler().display());
        println!("cargo::rustc-env=SYCL_CLOCK_BUILT_FOR={}", toolchain.targets().join(","));
        let flags = toolchain.flags(&toolchain.targets());
        println!("cargo::rustc-env=SYCL_CLOCK_FLAGS={}", flags.join("\t"));
        thread::scope(|scope| {
            scope.spawn(|| {
                if cfg!(any(feature = "gemm", feature = "workloads")) {
                    kernels("cpp/kernels/gemm.cpp", &targets.gemm)
                        .flag("-fno-sycl-id-queries-fit-in-int")
                        .compile("sycl_clock_gemm");
                }
            });
            if cfg!(feature = "workloads") {
                kernels("cpp/kernels/workloads.cpp", &targets.workloads)
                    .compile("sycl_clock_workloads");
            }
            kernels("cpp/kernels/instruments.cpp", &targets.instruments)
                // A fill can have more than 2^31 elements.
                .flag("-fno-sycl-id-queries-fit-in-int")
                .compile("sycl_clock_instruments");
            observer::build(Some(toolchain.include_dir()))?;
            shim(&toolchain)
        })
    }

    fn kernels(file: &str, targets: &[String]) -> Build {
        let mut build = Build::new();
        build.file(file);
        for target in targets {
            build.target(target);
        }
        build
    }

    fn shim(toolchain: &Toolchain) -> Result<(), Box<dyn Error>> {
        println!("cargo::rerun-if-changed=cpp/shim");
        println!("cargo::rerun-if-changed=src/sycl/ffi.rs");
        // One unit, since parsing the SYCL headers is most of the cost of each.
        let unit = Path::new(&env::var("OUT_DIR")?).join("shim.cpp");
        fs::write(&unit, observer::includes("cpp/shim")?)?;
        cxx_build::bridge("src/sycl/ffi.rs")
            .file(unit)
            .includes([".", "cpp/shim"])
            .flag("-isystem")
            .flag(toolchain.include_dir())
            .define("SYCL_DISABLE_FSYCL_SYCLHPP_WARNING", None)
            .std("c++17")
            .opt_level(2)
            // Without this, no function that has a symbol of its own is inlined.
            .flag("-fno-semantic-interposition")
            .debug(false)
            .link_lib_modifier("+whole-archive")
            .try_compile("sycl_clock_shim")?;
        Ok(())
    }
}

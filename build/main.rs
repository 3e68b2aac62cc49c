//! Builds the C++ shim, the crate's own kernels and the observer.

mod guides;
#[cfg(feature = "sycl")]
mod kernels;
#[cfg(feature = "sycl")]
mod loadable;
#[cfg(any(feature = "sycl", feature = "cuda"))]
mod native;
#[cfg(any(feature = "sycl", feature = "cuda"))]
mod observer;
#[cfg(feature = "sycl")]
mod sycl;
#[cfg(feature = "sycl")]
mod targets;

fn main() {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-env-changed=DOCS_RS");
    println!("cargo::rustc-check-cfg=cfg(has_observer, has_nvtx, has_itt, loads_runtime)");
    // Otherwise an edit of a guide would compile the C++ again.
    if std::env::var_os("DOCS_RS").is_some() {
        println!("cargo::rerun-if-changed=docs");
    }
    if let Err(error) = guides::write() {
        println!("cargo::warning=rustdoc will lack the guides: {error}");
    }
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

//! Users' own C++: exported functions, and a queue that C++ owns.
#![allow(clippy::undocumented_unsafe_blocks, reason = "every call stays within its buffers")]

use std::{env, fs, path::Path, process::Command, ptr};
use sycl_clock::{
    Bench, Error, GpuClock, Method, Warning, benchmark_sycl_kernel,
    sycl::{DeviceBuffer, ErrorCode, Queue},
};
use sycl_clock_testbed::*;

fn queue_and_counter() -> (Queue, DeviceBuffer<f32>) {
    let queue = Queue::on_default_device().unwrap();
    let counter = DeviceBuffer::zeroed(&queue, 1).unwrap();
    (queue, counter)
}

#[test]
fn buffers_and_structs_reach_the_function_and_its_event_comes_back() {
    let (queue, _) = queue_and_counter();
    let x = DeviceBuffer::from_slice(&queue, &[1.0, 2.0, 3.0]).unwrap();
    let mut y = DeviceBuffer::zeroed(&queue, 3).unwrap();
    let times = unsafe { affine(&queue, &mut y, &x, [2.0, 0.5], 3) }.unwrap().timestamps().unwrap();
    assert!(times.start_ns <= times.end_ns);
    assert_eq!(y.to_vec().unwrap(), [2.5, 4.5, 6.5]);
    let (other, _) = queue_and_counter();
    unsafe { affine(&other, &mut y, &x, [3.0, 0.0], 3) }.unwrap();
    assert_eq!(y.to_vec().unwrap(), [3.0, 6.0, 9.0]);
}

#[test]
fn a_function_is_timed_whether_it_returns_an_event_or_nothing() {
    let (queue, mut x) = queue_and_counter();
    benchmark_sycl_kernel(&queue, 10, |queue| unsafe { touch_once(queue, &mut x) }).unwrap();
    benchmark_sycl_kernel(&queue, 10, |queue| unsafe { touch_in_cpp_loop(queue, &mut x, 2) })
        .unwrap();
    assert_eq!(x.to_vec().unwrap(), [33.0]);
    let one = Bench::quick().measure(&queue, |queue| unsafe { touch_once(queue, &mut x) }).unwrap();
    let many = Bench::quick()
        .measure(&queue, |queue| unsafe { touch_in_cpp_loop(queue, &mut x, 200) })
        .unwrap();
    assert!(one.median_ns > 0.0 && many.median_ns > one.median_ns, "{one}\n{many}");
}

#[test]
fn a_function_that_waits_in_cpp_sits_out_the_gate_and_is_named() {
    let (queue, mut x) = queue_and_counter();
    let result =
        Bench::quick().measure(&queue, |queue| unsafe { touch_and_wait(queue, &mut x) }).unwrap();
    assert!(
        result.method == Method::Ungated && result.warnings.contains(&Warning::Ungated),
        "{result}"
    );
}

#[test]
fn exceptions_of_any_type_become_errors() {
    let (queue, _) = queue_and_counter();
    let error = |what| unsafe { throws(&queue, what) }.unwrap_err();
    assert_eq!(error(0).to_string(), "C++ exception: from the function");
    assert!(
        matches!(error(1), Error::Sycl { code: ErrorCode::NdRange, message, .. } if message == "from SYCL")
    );
    assert!(matches!(error(2), Error::Exception(_)));
}

#[test]
fn an_exception_in_a_host_task_comes_out_of_the_next_wait_once() {
    let (queue, counter) = queue_and_counter();
    unsafe { throws(&queue, 3) }.unwrap();
    drop(counter); // This waits too, and must not lose the error.
    assert_eq!(queue.wait().unwrap_err().to_string(), "C++ exception: from a task");
    queue.wait().unwrap();
    unsafe { throws(&queue, 3) }.unwrap();
    drop(queue); // Nor does one that is never collected abort the process.
}

#[test]
fn a_declaration_that_differs_from_the_cpp_is_refused() {
    let (queue, mut x) = queue_and_counter();
    let mut doubles = DeviceBuffer::<f64>::zeroed(&queue, 1).unwrap();
    macro_rules! refused {
        ($expected:literal, $name:ident($($parameter:ident: $type:ty = $value:expr),*) $(-> $event:ty)?) => {{
            sycl_clock::kernels! { fn $name($($parameter: $type),*) $(-> $event)?; }
            let message = unsafe { $name(&queue, $($value),*) }.unwrap_err().to_string();
            assert!(message.contains($expected), "{message}");
        }};
    }
    refused!("takes 1 arguments", throws());
    refused!("an integer of 8 bytes in Rust", throws(what: i64 = 0));
    refused!("a float of 4 bytes in Rust", throws(what: f32 = 0.0));
    refused!("read-only pointer", touch_once(x: &DeviceBuffer<f32> = &x));
    refused!("8-byte elements in Rust", touch_once(x: &mut DeviceBuffer<f64> = &mut doubles));
    refused!("an integer of 8 bytes in Rust", touch_once(x: usize = 0));
    refused!("returns nothing", touch_and_wait(x: &mut DeviceBuffer<f32> = &mut x) -> sycl_clock::sycl::Event);
}

#[test]
fn work_that_cpp_submits_to_its_own_queue_is_timed() {
    let owned = program_open(true, true);
    let queue = unsafe { Queue::adopt(owned) }.unwrap();
    let x = DeviceBuffer::<f32>::zeroed(&queue, 1).unwrap();
    let step = |_: &Queue| x.pointer_at(0).map(|x| unsafe { program_step(owned, x.get()) });
    let lap = GpuClock::new(&queue).unwrap().time(step).unwrap();
    assert!(lap.fault.is_none() && x.to_vec().unwrap() == [1.0], "{lap}");
    assert!(!Bench::quick().measure(&queue, step).unwrap().warnings.contains(&Warning::NoWork));
    unsafe { program_close(owned) };
    assert!(x.to_vec().unwrap()[0] > 1.0);
}

#[test]
fn a_null_queue_is_refused() {
    assert!(matches!(unsafe { Queue::adopt(ptr::null()) }, Err(Error::Invalid(_))));
}

#[test]
fn a_shared_library_that_links_the_crate_loads_in_a_host_without_libm() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (source, host) = (folder.join("host.c"), folder.join("host-without-libm"));
    let code =
        "#include <dlfcn.h>\nint main(int n, char** v) { return !dlopen(v[n - 1], RTLD_NOW); }";
    fs::write(&source, code).unwrap();
    assert!(
        Command::new("cc").arg(source).arg("-ldl").arg("-o").arg(&host).status().unwrap().success()
    );
    // `cargo test` builds the example.
    let library = env::current_exe().unwrap().with_file_name("../examples/libpeer_kernels.so");
    let output = Command::new(host).arg(&library).output().unwrap();
    assert!(output.status.success(), "{library:?}: {output:?}");
}

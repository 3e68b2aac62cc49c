//! Devices, queues, events and buffers.

#[path = "support/child.rs"]
mod child;

use child::in_child;
use std::{process, sync::mpsc, thread, time::Duration};
use sycl_clock::{
    Bench, Error, GpuClock, benchmark_sycl_kernel,
    check::spin,
    sycl::{self, Buffer, DeviceBuffer, HostBuffer, Queue, Selector, memory},
};

fn queue() -> Queue {
    Queue::on_default_device().unwrap()
}

#[test]
fn every_device_is_on_one_platform_and_in_the_ranking() {
    let devices = sycl::devices().unwrap();
    let on_platforms: Vec<_> =
        sycl::platforms().unwrap().into_iter().flat_map(|p| p.devices).collect();
    assert_eq!(on_platforms, devices);
    assert_eq!(sycl::physical_devices().unwrap().concat().len(), devices.len());
    let ranking = sycl::gpu_selector_by_cu().rank().unwrap();
    assert_eq!(
        (ranking.len(), &ranking[0].device),
        (devices.len(), &sycl::gpu_selector_by_cu().select().unwrap())
    );
    let info = devices[0].info();
    assert!(
        info.compute_units > 0 && info.global_memory_bytes > 0 && !info.sub_group_sizes.is_empty()
    );
    assert_eq!(Selector::name(&info.name.to_uppercase()).select().unwrap().info().name, info.name);
    assert!(Selector::index(devices.len()).select().unwrap_err().to_string().contains(&info.name));
}

#[test]
fn no_device_is_an_error() {
    if in_child(&[("ONEAPI_DEVICE_SELECTOR", "!*:*")]) {
        assert_eq!(sycl::devices().unwrap(), []);
        assert!(matches!(Queue::on_default_device(), Err(Error::NoDevice { .. })));
    }
}

#[test]
fn a_garbage_device_selector_is_an_error_every_time() {
    if in_child(&[("ONEAPI_DEVICE_SELECTOR", "garbage;;:")]) {
        for _ in 0..2 {
            let message = Queue::on_default_device().unwrap_err().to_string();
            assert!(message.contains("ONEAPI_DEVICE_SELECTOR is `garbage;;:`"), "{message}");
        }
    }
}

fn round_trip<K: memory::Kind>(queue: &Queue) {
    let mut buffer = Buffer::<u32, K>::zeroed(queue, 1001).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [0; 1001]);
    buffer.fill(0xdead_beef).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [0xdead_beef; 1001]);
    let data: Vec<u32> = (0..1001).collect();
    buffer.copy_from(&DeviceBuffer::from_slice(queue, &data).unwrap()).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), data);

    let mut empty = Buffer::<f64, K>::zeroed(queue, 0).unwrap();
    empty.fill(1.0).unwrap().wait().unwrap();
    assert!(empty.to_vec().unwrap().is_empty());
}

#[test]
fn each_kind_of_buffer_fills_and_copies() {
    round_trip::<memory::Device>(&queue());
    round_trip::<memory::Host>(&queue());
    round_trip::<memory::Shared>(&queue());
}

#[test]
fn elements_of_any_size_fill() {
    fn filled<const N: usize>() {
        let value: [u8; N] = std::array::from_fn(|index| index as u8 + 1);
        let mut buffer = DeviceBuffer::<[u8; N]>::zeroed(&queue(), 37).unwrap();
        buffer.fill(value).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [value; 37]);
    }
    for test in [
        filled::<0>,
        filled::<1>,
        filled::<2>,
        filled::<3>,
        filled::<8>,
        filled::<12>,
        filled::<16>,
        filled::<32>,
    ] {
        test();
    }
}

#[test]
fn impossible_allocations_are_errors() {
    for len in [1 << 40, (1 << 62) + 1, usize::MAX] {
        let error = DeviceBuffer::<f32>::zeroed(&queue(), len).unwrap_err();
        assert!(matches!(error, Error::Allocation { bytes, .. } if bytes == 4 * len as u128));
    }
    assert!(matches!(
        HostBuffer::<f32>::zeroed(&queue(), (1 << 62) + 1),
        Err(Error::Allocation { .. })
    ));
}

#[test]
fn copies_check_their_length_and_take_another_queues_buffer() {
    let (mine, other) = (queue(), queue());
    let mut buffer = DeviceBuffer::<u8>::zeroed(&mine, 4).unwrap();
    assert!(matches!(buffer.write(&[0; 5]), Err(Error::Invalid(_))));
    assert!(matches!(buffer.read(&mut [0; 3]), Err(Error::Invalid(_))));
    assert!(matches!(buffer.pointer_at(5), Err(Error::Invalid(_))));
    assert!(matches!(
        buffer.copy_from(&DeviceBuffer::zeroed(&mine, 3).unwrap()),
        Err(Error::Invalid(_))
    ));
    buffer.copy_from(&DeviceBuffer::from_slice(&other, &[7; 4]).unwrap()).unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [7; 4]);
}

#[test]
fn threads_share_a_queue() {
    let queue = queue();
    thread::scope(|scope| {
        for id in 0..2 {
            let queue = &queue;
            scope.spawn(move || {
                let mut buffer = DeviceBuffer::<u32>::zeroed(queue, 256).unwrap();
                for round in 0..500 {
                    buffer.fill(2 * round + id).unwrap();
                    queue.wait().unwrap();
                    assert_eq!(buffer.to_vec().unwrap()[255], 2 * round + id);
                }
            });
        }
    });
}

#[test]
fn a_thread_that_submits_while_the_process_exits_does_not_crash_it() {
    if in_child(&[]) {
        let (started, wait_for_start) = mpsc::channel();
        thread::spawn(move || {
            let queue = queue();
            let mut buffer = DeviceBuffer::<u32>::zeroed(&queue, 1 << 16).unwrap();
            loop {
                match buffer.fill(1).and(spin(&queue, Duration::from_micros(20))) {
                    // Without a clock inside kernels, the fills alone keep the runtime busy.
                    Ok(()) | Err(Error::Exiting | Error::Unsupported { .. }) => {
                        _ = started.send(())
                    }
                    Err(_) => process::abort(),
                }
            }
        });
        assert_eq!(wait_for_start.iter().take(100).count(), 100);
    }
}

#[test]
fn events_have_timestamps_only_with_profiling() {
    // Under CUDA only a young process has timestamps fine enough for these fills.
    if !in_child(&[]) {
        return;
    }
    let mut buffer = DeviceBuffer::<u8>::zeroed(&queue(), 64 << 20).unwrap();
    let (first, second) = (buffer.fill(1).unwrap(), buffer.fill(2).unwrap());
    let (first_times, second_times) = (first.timestamps().unwrap(), second.timestamps().unwrap());
    assert!(
        first_times.start_ns < first_times.end_ns && first_times.end_ns <= second_times.start_ns
    );
    assert_eq!(
        first.duration().unwrap(),
        Duration::from_nanos(first_times.end_ns - first_times.start_ns)
    );

    let plain = Queue::without_profiling(buffer.queue().device()).unwrap();
    let fill = DeviceBuffer::<u8>::zeroed(&plain, 4).unwrap().fill(1).unwrap();
    assert!(matches!(fill.duration(), Err(Error::NoProfiling)));
    assert!(matches!(GpuClock::new(&plain), Err(Error::NoProfiling)));
    assert!(matches!(benchmark_sycl_kernel(&plain, 1, |_| Ok(())), Err(Error::NoProfiling)));
    assert!(matches!(Bench::quick().measure(&plain, |_| Ok(())), Err(Error::NoProfiling)));
}

#[test]
#[ignore = "needs an NVIDIA GPU, and 70 s"]
fn a_short_kernel_reads_the_same_once_the_cuda_adapters_timestamps_have_coarsened() {
    let queue = queue();
    assert_eq!(queue.device().info().api, sycl::Api::Cuda);
    let net = || {
        Bench::new().measure(&queue, |queue| spin(queue, Duration::from_micros(10))).unwrap().net_ns
    };
    let young = net();
    thread::sleep(Duration::from_secs(70));
    let fill = DeviceBuffer::<u8>::zeroed(&queue, 4).unwrap().fill(1).unwrap();
    assert!(fill.timestamps().unwrap().resolution_ns > 7_000.0);
    assert!((net() - young).abs() < 500.0);
}

/// SYCL wraps the body of every kernel in a `HostKernel`, whichever compiler builds it.
#[test]
#[cfg(not(loads_runtime))]
fn the_shim_holds_no_kernel_since_its_compiler_makes_no_device_code() {
    let has_kernels = |archive: &str| {
        let bytes = std::fs::read(format!("{}/libsycl_clock_{archive}.a", env!("OUT_DIR")));
        String::from_utf8_lossy(&bytes.unwrap()).contains("HostKernel")
    };
    assert!(has_kernels("instruments") && !has_kernels("shim"));
}

#[test]
fn a_plain_timer_refuses_or_labels_work_that_goes_to_another_queue() {
    use sycl_clock::{Fault, GpuClock, benchmark_sycl_kernel};
    let [timed, other] = [(); 2].map(|()| Queue::on_default_device().unwrap());
    let [mut here, mut there] =
        [&timed, &other].map(|queue| DeviceBuffer::<u32>::zeroed(queue, 1 << 16).unwrap());
    let mut clock = GpuClock::new(&timed).unwrap();
    let refusals = [
        clock.time(|_| there.fill(1)).map(drop),
        benchmark_sycl_kernel(&timed, 3, |_| there.fill(1)).map(drop),
    ];
    assert!(refusals.into_iter().all(|one| one.unwrap_err().to_string().contains("another queue")));
    let both = benchmark_sycl_kernel(&timed, 3, |_| here.fill(1).and(there.fill(1))).unwrap();
    assert!(both.to_string().contains("another queue"), "{both}");

    // Between a start and a stop a program may well use other queues, as long as it uses this one.
    for uses_its_own in [false, true] {
        clock.start().unwrap();
        there.fill(2).unwrap();
        uses_its_own.then(|| here.fill(2).unwrap());
        assert_eq!(clock.stop().unwrap().fault != Some(Fault::OtherQueue), uses_its_own);
    }
}

#[test]
fn a_random_buffer_follows_its_seed_and_fills_its_range() {
    let queue = Queue::on_default_device().unwrap();
    let draw = |seed| DeviceBuffer::<f32>::random(&queue, 4096, seed).unwrap().to_vec().unwrap();
    let values = draw(1);
    assert!(values == draw(1) && values != draw(2));
    let [least, most] = [f32::min, f32::max].map(|pick| values.iter().copied().fold(0.0, pick));
    assert!((-1.0..-0.99).contains(&least) && (0.99..=1.0).contains(&most));
    let bytes = DeviceBuffer::<u8>::random(&queue, 4096, 1).unwrap().to_vec().unwrap();
    assert!(bytes.contains(&0) && bytes.contains(&255));
}

#[test]
fn another_thread_can_exit_while_devices_are_listed_or_a_kernel_is_timed() {
    for ms in (0..12).map(|step| (step * step * 4).to_string()) {
        if in_child(&[("EXIT_AFTER_MS", &ms)]) {
            let ms = std::env::var("EXIT_AFTER_MS").unwrap().parse().unwrap();
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(ms));
                process::exit(0)
            });
            loop {
                let timed = Queue::on_default_device().and_then(|queue| {
                    let mut buffer = DeviceBuffer::<u32>::zeroed(&queue, 1 << 16)?;
                    sycl_clock::Bench::quick().measure(&queue, |_| buffer.fill(1))
                });
                if let Some(error) = timed.err().filter(|error| !matches!(error, Error::Exiting)) {
                    panic!("{error}");
                }
            }
        }
    }
}

#[test]
fn threads_that_measure_while_main_returns_leave_the_heap_intact() {
    for _ in 0..4 {
        if in_child(&[]) {
            let (started, wait_for_start) = mpsc::channel();
            for started in [started.clone(), started] {
                thread::spawn(move || {
                    let queue = queue();
                    let mut buffer = DeviceBuffer::<u32>::zeroed(&queue, 1 << 12).unwrap();
                    let mut measure = || Bench::quick().measure(&queue, |_| buffer.fill(1));
                    started.send(measure().is_ok()).unwrap();
                    drop(started);
                    loop {
                        _ = measure();
                    }
                });
            }
            return assert_eq!(Vec::from_iter(wait_for_start), [true; 2]);
        }
    }
}

#[test]
fn a_child_that_is_forked_while_another_thread_waits_exits_at_once() {
    unsafe extern "C" {
        fn fork() -> i32;
        safe fn alarm(seconds: u32) -> u32;
        safe fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
    }
    if !in_child(&[]) {
        return;
    }
    let queue = queue();
    let buffer = DeviceBuffer::<u32>::zeroed(&queue, 4).unwrap();
    spin(&queue, Duration::from_millis(500)).unwrap();
    let waiter = thread::spawn({
        let queue = queue.clone();
        move || queue.wait()
    });
    thread::sleep(Duration::from_millis(100));
    // SAFETY: The child takes no lock that the waiting thread can hold.
    let (child, mut status) = (unsafe { fork() }, 0);
    if child == 0 {
        // The signal ends a child that waits for its parent's work, which an exit does for 10 s.
        alarm(5);
        let is_refused = matches!(buffer.to_vec(), Err(Error::Exiting));
        drop(buffer);
        process::exit(if is_refused { 7 } else { 1 });
    }
    assert_eq!((waitpid(child, &mut status, 0), status), (child, 7 << 8));
    waiter.join().unwrap().unwrap();
    assert_eq!(buffer.to_vec().unwrap(), [0; 4]);
}

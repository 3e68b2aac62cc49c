//! Buffers and events that cross from one context or device to another.

use crate::{WHILE, child::in_child, queues};
use std::thread;
use sycl_clock::{
    Error,
    check::spin,
    gemm::{Gemm, Shape},
    sycl::{self, DeviceBuffer, HostBuffer, Queue, SharedBuffer},
};
use sycl_clock_testbed::*;

#[test]
fn another_contexts_buffer_is_refused_by_kernels_and_copied_through_the_host() {
    let ([queue], apart) = (queues(), Program::in_own_context());
    assert!(!queue.reaches(&apart.queue).unwrap());
    // This is longer than one piece of such a copy.
    let len = (16 << 20) / size_of::<f32>() + 3;
    let mut there = DeviceBuffer::<f32>::zeroed(&apart.queue, len + 1).unwrap();
    let mut pinned = HostBuffer::<f32>::zeroed(&apart.queue, 1).unwrap();
    let mut here = DeviceBuffer::zeroed(&queue, len).unwrap();
    let mut gemm = Gemm::<f32>::new(&queue, Shape::new(1, 1, 1)).unwrap();
    let refusals = [
        unsafe { touch_once(&queue, &mut there) }.map(drop),
        pinned.view_mut(..).unwrap().on(&queue).fill(1.0).map(drop),
        gemm.run(1.0, &here, &here, 0.0, &mut there),
    ];
    assert!(refusals.iter().all(|refusal| matches!(refusal, Err(Error::WrongQueue))));

    let values = Vec::from_iter((0..=len).map(|index| index as f32));
    there.write(&values).unwrap();
    here.copy_from(&DeviceBuffer::zeroed(&queue, len).unwrap()).unwrap();
    here.view_mut(..).unwrap().copy_from(there.view(1..).unwrap()).unwrap().wait().unwrap();
    assert!(here.to_vec().unwrap() == values[1..]);
}

#[test]
fn a_queue_waits_for_an_event_of_another_context() {
    let ([queue], apart) = (queues(), Program::in_own_context());
    let held = Held::new(&queue);
    apart.queue.wait_for(&queue.barrier().unwrap()).unwrap();
    let after = apart.queue.barrier().unwrap();
    thread::sleep(WHILE);
    assert!(!after.is_complete().unwrap());
    drop(held);
    after.wait().unwrap();
}

/// Copies from one card to the other while the source is busy, and tells whether the host waited.
fn copy_waits() -> bool {
    // Each tile of a card may be a device, so the first and the last lie on different cards.
    let devices = sycl::devices().unwrap();
    // With profiling, a question about a running kernel could wait for it.
    let [one, other] =
        [0, devices.len() - 1].map(|at| Queue::without_profiling(&devices[at]).unwrap());
    let [mut from, mut to] = [&one, &other].map(|queue| DeviceBuffer::zeroed(queue, 4).unwrap());
    let mut shared = SharedBuffer::<f32>::zeroed(&one, 4).unwrap();
    assert!(matches!(shared.view_mut(..).unwrap().on(&other).fill(1.0), Err(Error::WrongQueue)));
    let is_reached = other.reaches(&one).unwrap();
    assert_eq!(unsafe { touch_once(&other, &mut from) }.is_ok(), is_reached);

    let busy = Queue::new(one.device()).unwrap();
    spin(&busy, 10 * WHILE).unwrap();
    one.wait_for(&busy.barrier().unwrap()).unwrap();
    let fill = from.fill(3.0).unwrap();
    to.copy_from(&from).unwrap();
    let waited = fill.is_complete().unwrap();
    assert_eq!((to.to_vec().unwrap(), waited), (vec![3.0; 4], !is_reached));
    waited
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_copy_between_peers_is_direct() {
    if in_child(&[("STAND_IN_FAULTS", "two-cards")]) {
        assert!(!copy_waits());
    }
}

#[test]
#[ignore = "needs the stand-in driver"]
fn a_copy_between_cards_without_peer_access_passes_through_the_host() {
    if in_child(&[("STAND_IN_FAULTS", "two-cards,no-peers")]) {
        assert!(copy_waits());
    }
}

//! The ways in which work on several queues, and the host, could race for a buffer.

use crate::{WHILE, queues};
use std::{array, thread, time::Duration};
use sycl_clock::{
    check::spin,
    sycl::{Argument, Buffer, DeviceBuffer, HostBuffer, Queue, SharedBuffer, memory},
};
use sycl_clock_testbed::*;

const LEN: usize = 64;

/// A buffer, and what it would hold if all work ran at once.
struct Modelled<K: memory::Kind>(Buffer<f32, K>, [f32; LEN]);

impl<K: memory::Kind> Modelled<K> {
    fn new(queue: &Queue) -> Self {
        Self(Buffer::zeroed(queue, LEN).unwrap(), [0.0; LEN])
    }

    /// Does one random thing to a random part, on one of the queues.
    fn step<S: memory::Kind>(
        &mut self,
        other: &Modelled<S>,
        queue: &Queue,
        rng: &mut fastrand::Rng,
    ) {
        let (len, value) = (rng.usize(1..=LEN), f32::from(rng.u8(..)));
        let [to, from] = [(); 2].map(|()| rng.usize(..=LEN - len)).map(|start| start..start + len);
        let (mut part, model) = (self.0.view_mut(to.clone()).unwrap().on(queue), &mut self.1[to]);
        let (source, its_model) = (other.0.view(from.clone()).unwrap(), &other.1[from]);
        match rng.u8(..16) {
            0..4 => part.fill(value).map(|_| model.fill(value)),
            4..9 => part.copy_from(source).map(|_| model.copy_from_slice(its_model)),
            9..14 => {
                model.iter_mut().zip(its_model).for_each(|(y, x)| *y = x + 1.0);
                unsafe { affine(queue, part, source, [1.0, 1.0], len) }
            }
            14 => part.write(its_model).map(|()| model.copy_from_slice(its_model)),
            _ => source.on(queue).to_vec().map(|read| assert_eq!(read, its_model)),
        }
        .unwrap();
    }
}

sycl_clock::kernels! {
    /// Declared so, it takes any two kinds of memory.
    fn affine(y: impl Argument, x: impl Argument, line: [f32; 2], n: usize);
}

#[test]
fn random_work_on_three_queues_gives_what_running_it_in_turn_would() {
    let queues = queues::<3>();
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let [mut a, mut b] = array::from_fn(|home| Modelled::<memory::Device>::new(&queues[home]));
        let mut pinned = Modelled::<memory::Host>::new(&queues[2]);
        for _ in 0..120 {
            let queue = &queues[rng.usize(..3)];
            // This lets work on the other queues get ahead.
            spin(queue, Duration::from_micros(rng.choice([0, 0, 50, 400]).unwrap())).unwrap();
            match rng.u8(..14) {
                0..3 => a.step(&b, queue, &mut rng),
                3..6 => b.step(&a, queue, &mut rng),
                6..9 => a.step(&pinned, queue, &mut rng),
                9..12 => pinned.step(&b, queue, &mut rng),
                12 => {
                    let part = rng.usize(..LEN / 2)..rng.usize(LEN / 2..=LEN);
                    let slice = pinned.0.view_mut(part.clone()).unwrap().host_slice().unwrap();
                    assert_eq!(slice, &pinned.1[part.clone()], "seed {seed}");
                    slice.reverse();
                    pinned.1[part].reverse();
                }
                // The old buffer is freed, and the next allocation may well get its memory.
                _ => b = Modelled::new(queue),
            }
        }
        assert_eq!([a.0.to_vec().unwrap(), b.0.to_vec().unwrap()], [a.1, b.1], "seed {seed}");
        assert_eq!(pinned.0.host_slice().unwrap(), pinned.1, "seed {seed}");
    }
}

#[test]
fn threads_read_one_buffer_on_their_own_queues_and_a_later_write_waits_for_them_all() {
    let queues = queues::<3>();
    for round in 0..20 {
        let mut source = DeviceBuffer::from_slice(&queues[0], &[round; LEN]).unwrap();
        let mut copies = queues.each_ref().map(|queue| DeviceBuffer::zeroed(queue, LEN).unwrap());
        thread::scope(|scope| {
            for copy in &mut copies {
                scope.spawn(|| {
                    spin(copy.queue(), Duration::from_micros(500)).unwrap();
                    copy.copy_from(&source).unwrap();
                });
            }
        });
        source.view_mut(..).unwrap().on(&queues[round % 3]).fill(usize::MAX).unwrap();
        assert!(copies.iter().all(|copy| copy.to_vec().unwrap() == [round; LEN]));
    }
}

#[test]
fn a_drop_and_a_host_slice_wait_for_work_on_another_queue() {
    let [home, other] = queues();
    let mut x = DeviceBuffer::<u32>::zeroed(&home, LEN).unwrap();
    spin(&other, WHILE).unwrap();
    let fill = x.view_mut(..).unwrap().on(&other).fill(1).unwrap();
    drop(x);
    assert!(fill.is_complete().unwrap());

    let mut shared = SharedBuffer::<u32>::zeroed(&home, LEN).unwrap();
    spin(&other, WHILE).unwrap();
    shared.view_mut(..).unwrap().on(&other).fill(2).unwrap();
    assert_eq!(shared.host_slice().unwrap(), [2; LEN]);
}

#[test]
fn work_that_a_function_submits_after_its_event_or_before_it_throws_is_waited_for() {
    let [home, other] = queues();
    let mut x = DeviceBuffer::<f32>::zeroed(&home, 1).unwrap();
    for (round, throws) in [(1.0, 0), (2.0, 1), (3.0, 0)] {
        assert_eq!(unsafe { touch_late(&other, &mut x, throws) }.is_err(), throws == 1);
        assert_eq!(x.to_vec().unwrap(), [round]);
    }
}

#[test]
fn a_raw_pointer_on_the_buffers_queue_takes_its_turn_with_other_queues() {
    let [home, other] = queues();
    let mut x = DeviceBuffer::<f32>::zeroed(&home, 1).unwrap();
    for round in 1..=3 {
        spin(&other, WHILE).unwrap();
        x.view_mut(..).unwrap().on(&other).fill(round as f32).unwrap();
        let pointer = x.pointer_at(0).unwrap();
        unsafe { program_spin(home.as_ptr(), 1_000_000, 1) };
        unsafe { program_step(home.as_ptr(), pointer.get()) };
        assert_eq!(x.view(..).unwrap().on(&other).to_vec().unwrap(), [round as f32 + 1.0]);
    }
}

#[test]
fn a_queue_waits_for_an_event_and_the_host_does_not() {
    let [first, second] = queues();
    let mut x = DeviceBuffer::<u8>::zeroed(&second, 1).unwrap();
    let held = Held::new(&first);
    let end = first.barrier().unwrap();
    second.wait_for(&end).unwrap();
    let after = x.fill(0).unwrap();
    thread::sleep(WHILE);
    assert!(!after.is_complete().unwrap());
    drop(held);
    after.wait().unwrap();
    assert!(end.is_complete().unwrap());
}

/// It would hang if one half waited for the other, which is held until the end.
#[test]
fn one_half_is_copied_and_lent_to_the_host_while_work_on_the_other_is_held_up() {
    let [copies, products] = queues();
    let mut x = DeviceBuffer::<u32>::zeroed(&copies, 2).unwrap();
    let mut pinned = HostBuffer::from_slice(&copies, &[1, 2]).unwrap();
    x.view_mut(..1).unwrap().on(&products).fill(0).unwrap().wait().unwrap();
    let held = Held::new(&products);
    let late = x.view_mut(..1).unwrap().on(&products).copy_from(pinned.view(..1).unwrap()).unwrap();
    x.view_mut(1..).unwrap().copy_from(pinned.view(1..).unwrap()).unwrap();
    pinned.view_mut(1..).unwrap().host_slice().unwrap()[0] = 7;
    assert!(!late.is_complete().unwrap());
    drop(held);
    assert_eq!([x.to_vec().unwrap(), pinned.to_vec().unwrap()], [[1, 2], [1, 7]]);
}

//! Events as futures.

use crate::{WHILE, queues};
use std::{
    pin::pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Wake, Waker},
    thread,
};
use sycl_clock::{check::spin, sycl::DeviceBuffer};
use sycl_clock_testbed::{Held, throws};

struct Sending(mpsc::Sender<()>);

impl Wake for Sending {
    fn wake(self: Arc<Self>) {
        self.0.send(()).unwrap();
    }
}

fn waker() -> (Waker, mpsc::Receiver<()>) {
    let (sender, receiver) = mpsc::channel();
    (Arc::new(Sending(sender)).into(), receiver)
}

#[test]
fn only_the_latest_waker_is_woken_and_only_once_the_command_has_ended() {
    let [queue] = queues();
    let held = Held::new(&queue);
    let mut future = pin!(queue.barrier().unwrap().into_future());
    let ((old, old_wakes), (new, wakes)) = (waker(), waker());
    for waker in [&old, &new] {
        assert!(future.as_mut().poll(&mut Context::from_waker(waker)).is_pending());
    }
    assert!(wakes.recv_timeout(WHILE).is_err());
    drop(held);
    wakes.recv().unwrap();
    assert!(matches!(future.poll(&mut Context::from_waker(&new)), Poll::Ready(Ok(()))));
    assert!(old_wakes.try_recv().is_err() && wakes.try_recv().is_err());
}

#[test]
fn a_dropped_future_and_a_waker_that_panics_hold_up_no_other() {
    let [queue] = queues();
    let held = Held::new(&queue);
    let event = queue.barrier().unwrap();
    let (panics, _) = waker();
    let mut futures = [(); 2].map(|()| Box::pin((&event).into_future()));
    for future in &mut futures {
        assert!(future.as_mut().poll(&mut Context::from_waker(&panics)).is_pending());
    }
    let [dropped, _kept] = futures;
    drop((dropped, held));
    spin(&queue, WHILE).unwrap();
    pollster::block_on(queue.barrier().unwrap()).unwrap();
    assert!(event.is_complete().unwrap());
}

#[test]
fn a_future_goes_to_another_thread_and_ends_after_the_work() {
    let [queue] = queues();
    let mut x = DeviceBuffer::<u32>::zeroed(&queue, 4).unwrap();
    spin(&queue, WHILE).unwrap();
    let task = async move {
        let fill = x.fill(7)?;
        (&fill).await?;
        fill.is_complete()
    };
    assert!(thread::spawn(|| pollster::block_on(task)).join().unwrap().unwrap());
}

#[test]
fn an_error_of_the_queues_work_comes_out_of_the_await() {
    let [queue] = queues();
    unsafe { throws(&queue, 3) }.unwrap();
    let error = pollster::block_on(queue.barrier().unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "C++ exception: from a task");
}

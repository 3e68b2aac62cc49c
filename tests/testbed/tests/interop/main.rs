//! Views, several queues, awaited events, native handles and borrowed memory.
#![allow(clippy::undocumented_unsafe_blocks, reason = "every call stays within its buffers")]

mod awaiting;
#[path = "../../../support/child.rs"]
mod child;
mod devices;
mod matrices;
mod native;
mod order;
mod views;

use std::time::Duration;
use sycl_clock::{check::spin, sycl::Queue};

/// This is long enough that work which fails to wait for it overtakes it.
const WHILE: Duration = Duration::from_millis(40);

/// Gives queues of one context, whose spinning kernel has been compiled.
fn queues<const N: usize>() -> [Queue; N] {
    [(); N].map(|()| {
        let queue = Queue::on_default_device().unwrap();
        spin(&queue, Duration::ZERO).and_then(|()| queue.wait()).map(|()| queue).unwrap()
    })
}

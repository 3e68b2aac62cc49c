//! What a launch costs from a Rust loop, against the same launch from a C++ loop.

use std::time::Instant;
use sycl_clock::{
    Result,
    sycl::{DeviceBuffer, Queue, Selector},
};
use sycl_clock_testbed::{touch_in_cpp_loop, touch_once};

const LAUNCHES: u32 = 500;
const TURNS: usize = 401;

fn main() -> Result<()> {
    let device = Selector::default().select()?;
    println!("# launch\nQueue | From Rust, µs | From C++, µs | Ratio");
    for queue in [Queue::new(&device)?, Queue::without_profiling(&device)?] {
        let mut x = DeviceBuffer::zeroed(&queue, 1)?;
        let mut time = |from_rust| {
            let began = Instant::now();
            // SAFETY: The kernel touches the buffer's one element.
            unsafe {
                if from_rust {
                    (0..LAUNCHES).try_for_each(|_| touch_once(&queue, &mut x).map(drop))?;
                } else {
                    touch_in_cpp_loop(&queue, &mut x, LAUNCHES)?;
                }
            }
            queue.wait().map(|()| began.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES))
        };
        let mut columns = [Vec::new(), Vec::new(), Vec::new()];
        for turn in 0..TURNS {
            let (first, second) = (time(turn % 2 == 0)?, time(turn % 2 == 1)?);
            let (rust, cpp) = if turn % 2 == 0 { (first, second) } else { (second, first) };
            columns
                .iter_mut()
                .zip([rust, cpp, rust / cpp])
                .for_each(|(column, value)| column.push(value));
        }
        let [rust, cpp, ratio] =
            columns.map(|mut column| *column.select_nth_unstable_by(TURNS / 2, f64::total_cmp).1);
        let kind = if queue.has_profiling() { "with" } else { "without" };
        println!("{kind} profiling | {rust:.2} | {cpp:.2} | {ratio:.3}");
    }
    Ok(())
}

//! Keeps requests away from the observer once the process has begun to exit. Another thread may
//! still be measuring, and CUPTI crashes if it is called after its destructors.

use std::{
    ffi::c_int,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

/// The exit waits no longer for a request, whose driver may have hung.
const PATIENCE: Duration = Duration::from_secs(1);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
static REQUESTS: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Makes a request and gives its answer, or `false` if it is too late.
pub fn unless_exiting(request: impl FnOnce() -> bool) -> bool {
    /// Handlers run in the reverse of their order, and a driver adds some in its first calls. So
    /// ours is added again after each of the first requests.
    const EARLY_REQUESTS: usize = 16;
    static MADE: AtomicUsize = AtomicUsize::new(0);
    REQUESTS.fetch_add(1, SeqCst);
    let answer = !IS_EXITING.load(SeqCst) && request();
    if MADE.fetch_add(1, SeqCst) < EARLY_REQUESTS {
        atexit(sycl_clock_end_requests);
    }
    REQUESTS.fetch_sub(1, SeqCst);
    answer
}

/// In a build with SYCL, cpp/exit_hooks.cpp calls this before any handler.
#[unsafe(no_mangle)]
extern "C" fn sycl_clock_end_requests() {
    let (began, was_exiting) = (Instant::now(), IS_EXITING.swap(true, SeqCst));
    while !was_exiting && REQUESTS.load(SeqCst) > 0 && began.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

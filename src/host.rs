//! The host back end, which times code on the calling thread.

use crate::{
    Backend, Hardware, Result,
    backend::{
        GateFacts, Instrument, Instruments, Learned, PACE_STEPS, Stamping, Submission, Timeline,
        flush_bytes,
        health::Limits,
        stamps::{Counter, Stamps},
    },
    base::machine::{LARGEST_CACHE_BYTES, PROCESSOR},
};
use std::{
    env,
    hint::black_box,
    iter,
    sync::{Arc, LazyLock, OnceLock},
    thread,
    time::Instant,
};

/// A cache line has 64 bytes, and reading one word of it loads them all.
const WORDS_IN_A_LINE: usize = 8;
/// The clock's step is the smallest of this many, since any one of them can be interrupted.
const STEP_TRIES: usize = 16;

/// The calling thread as a device: work is done when its closure returns, and device time equals
/// host time.
#[derive(Clone, Debug, Default)]
pub struct Host {
    learned: Arc<Learned>,
    flush: Arc<OnceLock<Vec<u64>>>,
}

impl Host {
    /// Makes the back end.
    pub fn new() -> Self {
        Self::default()
    }
}

fn clock() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

fn smallest_step() -> u64 {
    let step = || {
        let before = clock();
        iter::repeat_with(clock).find(|&now| now != before).map_or(0, |now| now - before)
    };
    iter::repeat_with(step).take(STEP_TRIES).min().unwrap_or(0)
}

impl Backend for Host {
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn hardware(&self) -> Hardware {
        Hardware {
            backend: "host".into(),
            device: PROCESSOR.clone(),
            driver: env::consts::OS.into(),
            toolchain: String::new(),
        }
    }
}

impl Timeline for Host {
    type Mark = u64;

    fn mark(&self) -> Result<u64> {
        Ok(clock())
    }

    fn has_passed(&self, _: &u64) -> Result<bool> {
        Ok(true)
    }

    fn wait_until(&self, _: Option<&u64>) -> Result<()> {
        Ok(())
    }

    fn stamps(&self, &from: &u64, &to: &u64) -> Result<Stamps> {
        static TICK: LazyLock<u64> = LazyLock::new(smallest_step);
        Ok(Stamps::between(from as i64, to as i64, Counter::new(*TICK as f64)))
    }
}

impl Submission for Host {}

impl Instruments for Host {
    fn stamping(&self) -> Stamping {
        Stamping::Host
    }

    /// There is no queue to hold, so a gate does nothing and always counts as having held.
    fn learned(&self) -> &Learned {
        self.learned.gate.get_or_init(|| GateFacts { read_ns: 1.0, opens: true, room: None });
        &self.learned
    }

    fn limits(&self) -> Option<Limits> {
        Limits::of_host()
    }

    #[inline]
    fn submit(&self, instrument: Instrument) -> Result<()> {
        match instrument {
            Instrument::Empty => black_box(()),
            Instrument::Pace => {
                let step = |value: u32, step| value.wrapping_mul(value).wrapping_add(step);
                black_box((0..PACE_STEPS).fold(black_box(PACE_STEPS), step));
            }
            Instrument::Flush => {
                // The words are ones, since untouched zeros would all share one page of memory.
                let words = || vec![1; flush_bytes(*LARGEST_CACHE_BYTES) / size_of::<u64>()];
                black_box(
                    self.flush.get_or_init(words).iter().step_by(WORDS_IN_A_LINE).sum::<u64>(),
                );
            }
            Instrument::Spin(ticks) => {
                let start = clock();
                while clock() - start < ticks {}
            }
        }
        Ok(())
    }

    fn close_gate(&self, _: u64) -> Result<u64> {
        self.mark()
    }

    fn open_gate(&self, _: &u64) -> bool {
        true
    }

    fn sit_out(&self, _: &u64) -> Result<()> {
        Ok(())
    }

    fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>> {
        let probe = || {
            let first = clock();
            let last = (0..reads).fold(first, |_, _| black_box(clock()));
            [first, last - first, smallest_step(), 0]
        };
        let mut readings = vec![[0; 4]; groups as usize];
        thread::scope(|scope| {
            for reading in &mut readings {
                scope.spawn(|| *reading = probe());
            }
        });
        Ok(readings)
    }
}

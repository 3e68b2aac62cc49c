//! A simulated device on a simulated clock. It lets tests see faults that no device at hand has.

mod records;
mod script;

pub use script::Script;

use super::{
    HostTimes, Instrument, Instruments, KernelClock, Learned, Stamping, Submission, Timeline,
    health::{Conditions, Limits, Sensors},
    records::{Kind, Recorder},
    stamps::{Counter, Interval, Stamps},
};
use crate::{Backend, Error, Hardware, Result};
use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

pub const US: i64 = 1_000;
pub const MS: i64 = 1_000_000;
/// What every command costs the device, beyond its own duration.
pub const OVERHEAD_NS: i64 = 1_500;
/// What a launch costs more while it is recorded.
const RECORD_NS: i64 = 250;
const OTHER_THREADS_QUEUE: u64 = 2;

impl Script {
    pub fn start(self) -> Scripted {
        let state = Mutex::new(State { slowdown: 1, ..State::default() });
        Scripted(Arc::new(Shared {
            script: self,
            origin: Instant::now(),
            state,
            learned: Learned::default(),
        }))
    }
}

/// When a command started and ended, once it has run.
type Times = Arc<Mutex<(i64, i64)>>;

/// What is recorded: a command with the number of its queue, or a wait.
enum Entry {
    Ran(Kind, u64, Times),
    Waited,
}

struct Command {
    submitted: i64,
    ns: i64,
    /// The time before the next command can start, beyond the usual.
    rest_ns: i64,
    times: Times,
}

#[derive(Default)]
struct State {
    now: i64,
    pending: Vec<Command>,
    last: Times,
    gate_closed: i64,
    /// When the pending gate gives up or was opened.
    gate_ends: i64,
    slowdown: i64,
    pairs_read: u64,
    longest_backlog: usize,
    flushes: usize,
    log: Option<Vec<Entry>>,
    /// The commands that the driver sees only at the next wait.
    held_back: Option<Vec<Entry>>,
    host_times: HostTimes,
    /// When the other queue has ended its work.
    other_queue_ends: i64,
    lean_users: i32,
    /// The next pace kernel ends as soon as it starts.
    skips_pace: bool,
}

struct Shared {
    script: Script,
    origin: Instant,
    state: Mutex<State>,
    learned: Learned,
}

#[derive(Clone)]
pub struct Scripted(Arc<Shared>);

pub struct Mark {
    submitted: i64,
    times: Times,
    previous: Times,
    _counted: Scripted,
}

impl Scripted {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap()
    }

    pub fn kernel(&self, ns: i64) -> Result<()> {
        let slowed_ns = if self.is_recording() { self.0.script.slowed_by_records_ns } else { 0 };
        self.enqueue(Some(Kind::Kernel), ns + slowed_ns)
    }

    /// Runs a kernel on another queue of the device, where it starts at once.
    pub fn kernel_elsewhere(&self, ns: i64) -> Result<()> {
        self.kernel_on(1, ns)
    }

    /// The same, as another thread does it.
    pub fn kernel_of_other_thread(&self, ns: i64) -> Result<()> {
        self.kernel_on(OTHER_THREADS_QUEUE, ns)
    }

    fn kernel_on(&self, queue: u64, ns: i64) -> Result<()> {
        let state = &mut *self.state();
        state.now += self.0.script.launch_ns;
        let start = state.now.max(state.other_queue_ends) + OVERHEAD_NS / 3;
        state.other_queue_ends = start + ns + OVERHEAD_NS * 2 / 3;
        let times = Arc::new(Mutex::new((start, state.other_queue_ends)));
        state
            .log
            .iter_mut()
            .for_each(|log| log.push(Entry::Ran(Kind::Kernel, queue, times.clone())));
        Ok(())
    }

    /// Holds the queue as a host task does, which no record shows.
    pub fn host_task(&self, ns: i64) -> Result<()> {
        self.state().host_times.tasks_ns += US;
        self.enqueue(None, ns)
    }

    /// The same on a runtime with many threads for such tasks, whose processor time is not seen. It
    /// holds later commands back, and the thread that next waits gives them to the driver.
    pub fn pooled_host_task(&self, ns: i64) -> Result<()> {
        self.state().held_back.get_or_insert_default();
        self.enqueue(None, ns)
    }

    /// Computes on the calling thread.
    pub fn compute(&self, ns: i64) {
        self.state().host_times.caller_ns += ns;
        self.sleep(ns);
    }

    pub fn is_recording(&self) -> bool {
        self.state().log.is_some()
    }

    fn enqueue(&self, kind: Option<Kind>, ns: i64) -> Result<()> {
        let Script { launch_step_ns: step, jitter_ns, stamping, .. } = self.0.script;
        let ns = if self.clock_is_low() { ns * 4 / 3 } else { ns };
        let state = &mut *self.state();
        let rest_ns = fastrand::Rng::with_seed(state.now as u64).i64(0..=jitter_ns)
            + if step > 0 { step - ns.rem_euclid(step) } else { 0 }
            + if state.log.is_some() && stamping == Stamping::Marks { RECORD_NS } else { 0 };
        state.now += self.0.script.launch_ns;
        state.last = Times::default();
        let (ns, times) = (ns * state.slowdown, state.last.clone());
        if let Some((log, kind)) = state.log.as_mut().zip(kind) {
            state.held_back.as_mut().unwrap_or(log).push(Entry::Ran(kind, 0, times.clone()));
        }
        state.pending.push(Command { submitted: state.now, ns, rest_ns, times });
        state.longest_backlog = state.longest_backlog.max(state.pending.len());
        Ok(())
    }

    fn clock_is_low(&self) -> bool {
        self.0.script.ramps_after_ns.is_some_and(|ns| self.state().now < ns)
    }

    pub fn sleep(&self, ns: i64) {
        self.state().now += ns;
    }

    /// Makes every later kernel `slowdown` times slower, as a lowered core clock does.
    pub fn throttle(&self, slowdown: i64) {
        self.state().slowdown = slowdown;
    }

    /// Makes the next pace kernel read as impossibly fast.
    pub fn skip_pace(&self) {
        self.state().skips_pace = true;
    }

    pub fn is_lean(&self) -> bool {
        self.state().lean_users > 0
    }

    pub fn seconds(&self) -> f64 {
        self.state().now as f64 / 1e9
    }

    pub fn longest_backlog(&self) -> usize {
        self.state().longest_backlog
    }

    pub fn flushes(&self) -> usize {
        self.state().flushes
    }

    pub fn gate_is_closed(&self) -> bool {
        let state = self.state();
        state.gate_ends > state.now
    }

    /// Counts the marks that have not been dropped, given that one `GpuClock` holds the device.
    pub fn live_marks(&self) -> usize {
        Arc::strong_count(&self.0) - 2
    }

    fn stamp(&self, ns: i64) -> i64 {
        let Script { tick_ns, bits, frozen, clock_rate, .. } = self.0.script;
        let ticks = if frozen { 0 } else { (ns as f64 * clock_rate) as i64 / tick_ns };
        bits.map_or(ticks, |bits| ticks % (1 << bits)) * tick_ns
    }
}

impl Backend for Scripted {
    fn synchronize(&self) -> Result<()> {
        self.finish()
    }

    fn hardware(&self) -> Hardware {
        Hardware { device: "scripted".into(), ..Hardware::default() }
    }
}

impl Timeline for Scripted {
    type Mark = Mark;

    fn now(&self) -> Instant {
        let ns = if self.0.script.frozen { 0 } else { self.state().now };
        self.0.origin + Duration::from_nanos(ns as u64)
    }

    /// The device runs nothing until it is waited for.
    fn has_passed(&self, _: &Mark) -> Result<bool> {
        Ok(false)
    }

    /// Like a wait in foreign code, this does not open a closed gate, and lasts until the gate
    /// ends.
    fn wait_until(&self, _: Option<&Mark>) -> Result<()> {
        let state = &mut *self.state();
        let held_back = state.held_back.take().into_iter().flatten();
        if let Some(log) = &mut state.log {
            log.extend(held_back.chain([Entry::Waited]));
        }
        let mut free = 0;
        for command in state.pending.drain(..) {
            if command.submitted > state.gate_closed {
                free = free.max(state.gate_ends);
            }
            let start = free.max(command.submitted) + OVERHEAD_NS / 3;
            free = start + command.ns + OVERHEAD_NS * 2 / 3;
            *command.times.lock().unwrap() = (start, free);
            free += command.rest_ns;
        }
        state.now = state.now.max(free).max(state.gate_ends) + US;
        Ok(())
    }

    fn mark(&self) -> Result<Mark> {
        let previous = self.state().last.clone();
        self.enqueue(Some(Kind::Empty), 0)?;
        let state = self.state();
        Ok(Mark {
            submitted: state.now,
            times: state.last.clone(),
            previous,
            _counted: self.clone(),
        })
    }

    fn stamps(&self, from: &Mark, to: &Mark) -> Result<Stamps> {
        let script = &self.0.script;
        let read = |times: &Times| {
            let (start, end) = *times.lock().unwrap();
            (self.stamp(start), self.stamp(end))
        };
        let (closing, previous) = (read(&to.times), read(&to.previous));
        let mut pair =
            [read(&from.times).1, if script.early_markers { to.submitted } else { closing.0 }];
        let mut state = self.state();
        state.pairs_read += 1;
        if state.pairs_read.checked_rem(script.reverse_every) == Some(0) {
            pair.reverse();
        }
        let counter = Counter::new(script.tick_ns as f64);
        let last = Interval { start_ns: previous.0, end_ns: previous.1 };
        let known = script.stamping == Stamping::Commands
            && script.gives_events
            && !Arc::ptr_eq(&to.previous, &from.times);
        if script.gives_differences {
            let ms = ((pair[1] - pair[0]) as f64 / 1e6) as f32;
            pair = [0, (f64::from(ms) * 1e6).round() as i64];
        }
        Ok(Stamps {
            is_relative: script.gives_differences,
            start_ns: pair[0],
            end_ns: pair[1],
            counter: script.bits.map_or(counter, |bits| counter.wrapping_at(bits)),
            marker_ns: closing.1 - closing.0,
            last_command: known.then_some(last),
        })
    }
}

impl Submission for Scripted {
    fn set_lean(&self, lean: bool) -> Result<()> {
        self.state().lean_users += if lean { 1 } else { -1 };
        if self.0.script.lean_fails { Err(Error::other("the device is lost")) } else { Ok(()) }
    }

    fn recorder(&self) -> Option<Box<dyn Recorder>> {
        self.0.script.has_records.then(|| Box::new(records::Of(self.clone())) as _)
    }

    fn is_unordered(&self) -> bool {
        self.0.script.is_unordered
    }

    fn host_times(&self) -> Result<HostTimes> {
        let HostTimes { caller_ns, tasks_ns } = self.state().host_times;
        Ok(HostTimes { caller_ns, tasks_ns: tasks_ns + 1 })
    }
}

impl Sensors for Scripted {
    fn read(&self) -> Option<Conditions> {
        let clock_mhz = if self.clock_is_low() { 1_500 } else { 2_000 };
        Some(Conditions { clock_mhz, top_clock_mhz: 2_000, ..Conditions::default() })
    }
}

impl Instruments for Scripted {
    fn stamping(&self) -> Stamping {
        self.0.script.stamping
    }

    fn runs_on_host_cores(&self) -> bool {
        self.0.script.is_cpu
    }

    fn has_uneven_launches(&self) -> bool {
        self.0.script.launch_step_ns > 0
    }

    /// It does 1,000 GFLOP/s, moves 256 GB/s from its cache of 1 MiB, and 100 from its memory.
    fn limits(&self) -> Option<Limits> {
        let memory_gigabytes_per_second = Some(100.0);
        Some(Limits { memory_gigabytes_per_second, ..Limits::new(1, 1_000, 1_000, 1 << 20) })
    }

    fn sensors(&self) -> Option<&dyn Sensors> {
        self.0.script.ramps_after_ns.map(|_| self as _)
    }

    fn pause(&self, duration: Duration) {
        self.sleep(duration.as_nanos() as i64);
    }

    fn sit_out(&self, _: &Mark) -> Result<()> {
        self.finish()
    }

    fn learned(&self) -> &Learned {
        &self.0.learned
    }

    fn close_gate(&self, most_reads: u64) -> Result<Mark> {
        let mut state = self.state();
        state.gate_closed = state.now;
        state.gate_ends = state.now + most_reads as i64 * US;
        let (times, previous) = Default::default();
        Ok(Mark { submitted: state.now, times, previous, _counted: self.clone() })
    }

    fn open_gate(&self, _: &Mark) -> bool {
        let mut state = self.state();
        let held = state.gate_ends > state.now;
        if !self.0.script.blind_gates {
            state.gate_ends = state.gate_ends.min(state.now);
        }
        held
    }

    fn submit(&self, instrument: Instrument) -> Result<()> {
        match instrument {
            Instrument::Empty => self.enqueue(Some(Kind::Empty), 0),
            Instrument::Pace => {
                let skipped = std::mem::take(&mut self.state().skips_pace);
                self.enqueue(Some(Kind::Pace), if skipped { 0 } else { 30 * US })
            }
            Instrument::Flush => {
                self.state().flushes += 1;
                self.enqueue(Some(Kind::OtherInstrument), 700 * US)
            }
            // A cycle takes half a nanosecond.
            Instrument::Spin(ticks) => self.kernel(
                ticks as i64 / if self.kernel_clock()? == KernelClock::Cycles { 2 } else { 1 },
            ),
        }
    }

    fn kernel_clock(&self) -> Result<KernelClock> {
        self.0
            .script
            .kernel_clock
            .ok_or_else(|| Error::unsupported("scripted", "clock that kernels can read"))
    }

    fn probe(&self, groups: u32, reads: u32) -> Result<Vec<[u64; 4]>> {
        self.kernel_clock()?;
        let ticks = u64::from(!self.0.script.frozen) * 20;
        Ok((0..groups)
            .map(|group| [u64::from(group) * 7, u64::from(reads) * ticks, ticks, 0])
            .collect())
    }
}

//! What the profiler costs: time a launch, memory over a long run, and merging files.

use std::{
    fs,
    hint::black_box,
    time::{Duration, Instant},
};
use sycl_clock::{
    Backend, Error, Host, Result,
    check::spin,
    cuda::{Stream, cudarc::driver::sys::CUevent_flags},
    profile::{Format, Kind, Profile, Profiler, Settings},
    sycl::{Event, Queue},
};

/// The launches between two waits. Without the waits, a bare queue slows down as its backlog grows.
const LAUNCHES: u32 = 1_000;
const NAMES: [&str; 4] = ["assemble", "relax", "residual", "update"];
/// How often each way of launching takes its turn.
const TURNS: usize = 201;
/// The kernels in each of the files that are merged.
const KERNELS: usize = 100;

sycl_clock::kernels! {
    fn builtin_empty() -> Event;
}

/// The crate's empty kernel: the cheapest launch, beside which the profiler shows most.
fn empty(queue: &Queue) -> Result<Event> {
    // SAFETY: It touches no memory.
    unsafe { builtin_empty(queue) }
}

fn idle(backend: &impl Backend) -> Result<()> {
    spin(backend, Duration::ZERO)
}

fn profiler() -> Result<Profiler> {
    Settings::new().quiet().start()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A label, and what makes one launch under a name.
type Way<'a> = (&'a str, &'a mut dyn FnMut(&str) -> Result<()>);

/// The ways take turns in a rotating order, and each is compared with the first in the same round.
/// A lane reads what one turn leaves unread in its next, so all of its work is timed.
fn compare(backend: &impl Backend, ways: &mut [Way]) -> Result<()> {
    let mut micros = vec![Vec::new(); ways.len()];
    for round in 0..=TURNS {
        for way in (round..round + ways.len()).map(|way| way % micros.len()).collect::<Vec<_>>() {
            let began = Instant::now();
            NAMES.iter().cycle().take(LAUNCHES as usize).try_for_each(|name| ways[way].1(name))?;
            backend.synchronize()?;
            if round > 0 {
                micros[way].push(began.elapsed().as_secs_f64() * 1e6 / f64::from(LAUNCHES));
            }
        }
    }
    let (beside, launch) = (ways[0].0, median(micros[0].clone()));
    for ((label, _), own) in ways.iter().zip(&micros).skip(1) {
        let more = median(own.iter().zip(&micros[0]).map(|(own, first)| own - first).collect());
        println!("{beside} | {launch:.2} | `{label}` | {more:+.2}");
    }
    Ok(())
}

/// Each way has a queue of its own, since a lane changes how a queue under CUDA launches.
fn sycl_launches(bare: &Queue) -> Result<()> {
    let profiler = profiler()?;
    let lane = || profiler.lane(&Queue::new(bare.device())?);
    let (mut commands, mut kernels) = (lane()?, lane()?);
    let ways: &mut [Way] = &mut [
        ("a SYCL queue with profiling", &mut |_| empty(bare).map(drop)),
        ("Lane::command", &mut |name| commands.command(name, Kind::ParFor, empty)),
        ("Lane::kernel", &mut |name| kernels.kernel(name, Kind::ParFor, empty).map(drop)),
    ];
    compare(bare, ways)?;
    check_calls(&profiler)
}

/// A stream has no profiling mode. What stands for it is an event on either side of each launch.
fn cuda_launches(stream: &Stream) -> Result<()> {
    let event = || stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
    let (profiler, from, to) = (profiler()?, event()?, event()?);
    let mut lane = profiler.lane(stream)?;
    let ways: &mut [Way] = &mut [
        ("a CUDA stream with two events", &mut |_| {
            from.record(stream)?;
            idle(stream)?;
            Ok(to.record(stream)?)
        }),
        ("Lane::kernel", &mut |name| lane.kernel(name, Kind::ParFor, idle)),
    ];
    compare(stream, ways)?;
    check_calls(&profiler)
}

fn host_launches() -> Result<()> {
    let (profiler, host) = (profiler()?, Host::new());
    let mut lane = profiler.lane(&host)?;
    let ways: &mut [Way] = &mut [
        ("a call on the host", &mut |_| idle(&host)),
        ("Lane::kernel", &mut |name| lane.kernel(name, Kind::ParFor, idle)),
        ("Profiler::region", &mut |name| {
            let _region = profiler.region(name);
            idle(&host)
        }),
    ];
    compare(&host, ways)?;
    check_calls(&profiler)
}

/// Requires that the launches were timed, and not merely let through.
fn check_calls(profiler: &Profiler) -> Result<()> {
    let profile = profiler.finish()?;
    let untimed: u64 = profile.rows().iter().map(|row| row.times.untimed_calls).sum();
    assert!(untimed == 0 && profile.summary().kernel_calls > 0, "{profile}");
    Ok(())
}

fn resident_mib() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status").map_err(Error::other)?;
    let kib = |line: &str| line.strip_prefix("VmRSS:")?.replace("kB", "").trim().parse().ok();
    let kib: Option<f64> = status.lines().find_map(kib);
    Ok(kib.ok_or_else(|| Error::other("/proc/self/status has no VmRSS"))? / 1024.0)
}

/// Nothing but the lane ever waits for the device.
fn memory(queue: &Queue) -> Result<()> {
    let (profiler, mut cells) = (profiler()?, Vec::new());
    let mut lane = profiler.lane(queue)?;
    for (done, name) in (1..=1_000_000).zip(NAMES.iter().cycle()) {
        let _region = profiler.region("step");
        lane.command(name, Kind::ParFor, empty)?;
        if [1, 100_000, 1_000_000].contains(&done) {
            cells.push(format!("{:.1} MiB", resident_mib()?));
        }
    }
    println!("# lane memory\nAfter 1 launch | 100,000 | 1 million\n{}", cells.join(" | "));
    check_calls(&profiler)
}

/// One rank's profile, with ten kernels to a region.
fn rank() -> Result<Profile> {
    let profiler = profiler()?;
    let mut lane = profiler.lane(&Host::new())?;
    for first in (0..KERNELS).step_by(10) {
        let _region = profiler.region(&format!("Solver::phase<{first}>"));
        for kernel in first..first + 10 {
            let name = format!("Solver::apply<Stencil<{kernel}>>");
            lane.kernel(&name, Kind::ParFor, |host| spin(host, Duration::from_micros(1)))?;
        }
    }
    profiler.finish()
}

/// Reads files from the page cache, and makes their report.
fn merge() -> Result<()> {
    let folder = tempfile::tempdir().map_err(Error::other)?;
    let path = |index| folder.path().join(format!("rank{index}.json"));
    (0..2000).try_for_each(|index| rank()?.save(path(index), Format::Json))?;
    let cell = |count| {
        let time = |_| {
            let began = Instant::now();
            black_box(Profile::load((0..count).map(path))?.to_string());
            Ok(began.elapsed().as_secs_f64())
        };
        Ok(format!("{:.2} s", median((0..3).map(time).collect::<Result<_>>()?)))
    };
    let cells = [500, 1000, 2000].into_iter().map(cell).collect::<Result<Vec<_>>>()?;
    println!("# merge\n500 files | 1,000 | 2,000\n{}", cells.join(" | "));
    Ok(())
}

fn main() -> Result<()> {
    let queue = Queue::on_default_device()?;
    // It comes first, so that nothing else has raised the resident memory.
    memory(&queue)?;
    println!("# lanes\nBeside | A launch there | Call | Adds");
    sycl_launches(&queue)?;
    match Stream::new(0) {
        Ok(stream) => cuda_launches(&stream)?,
        Err(why) => eprintln!("CUDA is left out: {why}"),
    }
    if !queue.device().info().kind.is_gpu() {
        host_launches()?;
        merge()?;
    }
    Ok(())
}

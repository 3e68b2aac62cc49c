//! Measures a device's *floor*, which is what the record of an empty kernel reads. A program of its
//! own launches those kernels, so that the user's process runs nothing but its own.

use super::{
    channel::Inbox,
    device::Device,
    install::Installed,
    record::{Api, Outcome, Record},
};
use crate::base::stats::Sorted;
use std::{
    env,
    error::Error,
    io,
    path::PathBuf,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

/// The program takes under a second. It is given up after this long, as on a device that has hung.
const LIMIT: Duration = Duration::from_secs(20);
/// The slowest and the fastest of the launches are left out, one in so many at either end.
const TRIMMED_ONE_IN: usize = 10;

/// Gives the floor in nanoseconds. It is a mean, since a tick can be longer than the error allowed.
pub fn measure(installed: &Installed, device: &Device) -> Result<f64, Box<dyn Error>> {
    let inbox = Inbox::new()?;
    let mut command = Command::new(installed.floor_program());
    command.arg(device.api.name()).arg(&device.library).arg(&device.model);
    installed.observe(&mut command, inbox.path());
    // The program may have found its driver, and what that needs, by means of its own.
    let known = env::var_os("LD_LIBRARY_PATH");
    let folders = [&device.library, &device.driver].into_iter().filter_map(|path| path.parent());
    let folders = known.iter().flat_map(env::split_paths).chain(folders.map(PathBuf::from));
    command.env("LD_LIBRARY_PATH", env::join_paths(folders)?);
    if device.api == Api::OpenCl {
        command.env("OCL_ICD_FILENAMES", &device.driver);
    } else if device.api == Api::Cuda {
        command.env("SYCL_CLOCK_OBSERVER_CUPTI", format!("{}:", device.driver.display()));
    }
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let deadline = Instant::now() + LIMIT;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill()?;
    let status = child.wait()?;

    let mut times = Vec::new();
    for channel in inbox.take_new() {
        channel?.drain(|record| match record {
            Record::Ran(ran) if ran.outcome == Outcome::Timed => {
                times.push(device.ns_between(ran.start_ticks, ran.end_ticks) as f64);
            }
            _ => {}
        });
    }
    if times.is_empty() {
        let said = child.stdout.take().map_or(Ok(String::new()), io::read_to_string)?;
        return Err(format!("{} ({status})", said.lines().last().unwrap_or("no time")).into());
    }
    let (trimmed, times) = (times.len() / TRIMMED_ONE_IN, Sorted::new(times));
    let kept = &times.values()[trimmed..times.values().len() - trimmed];
    Some(kept.iter().sum::<f64>() / kept.len() as f64)
        .filter(|&ns| ns >= 0.0)
        .ok_or("its timestamps run backwards".into())
}

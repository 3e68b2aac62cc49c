//! Lets another process pause a profile, resume it, or ask for it, through a socket in the folder
//! of its channels. Only the user can enter that.

use super::witness;
use crate::args::Action;
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use itertools::Itertools;
use std::{
    fs::File,
    io::{self, Read, Write},
    os::{
        fd::AsRawFd,
        unix::net::{UnixListener, UnixStream},
    },
    path::{Path, PathBuf},
    thread,
    time::Duration,
};
use sycl_clock::profile::{Format, Observation, Profile, Taken};

/// The command gives a caller this long to say what it wants, and is held up for as long.
const PATIENCE: Duration = Duration::from_millis(200);
/// A caller waits this long for the answer, in case the command has been stopped.
const LONGEST_ANSWER: Duration = Duration::from_secs(60);
const DONE: u8 = b'+';
const FAILED: u8 = b'-';

/// A socket's path must be short, so it is named through the open folder.
fn socket_in(folder: &File) -> PathBuf {
    format!("/proc/self/fd/{}/control", folder.as_raw_fd()).into()
}

pub struct Listener(UnixListener);

impl Listener {
    pub fn new(folder: &Path) -> io::Result<Self> {
        let listener = UnixListener::bind(socket_in(&File::open(folder)?))?;
        listener.set_nonblocking(true).map(|()| Self(listener))
    }

    /// Does what a caller asks, if there is one. A caller that has gone harms no profile.
    pub fn serve(&self, observation: &mut Observation) -> io::Result<()> {
        let (mut caller, mut request) = (self.0.accept()?.0, [0]);
        caller.set_read_timeout(Some(PATIENCE))?;
        caller.read_exact(&mut request)?;
        match Action::value_variants().get(usize::from(request[0])) {
            Some(Action::Report) => {
                // The records must go on being read while the report is made.
                let taken = observation.so_far();
                return thread::Builder::new().spawn(move || answer(caller, taken)).map(drop);
            }
            Some(&action) => observation.set_paused(action == Action::Pause),
            None => return Ok(()),
        }
        caller.write_all(&[DONE])
    }
}

fn answer(mut caller: UnixStream, taken: Taken) -> io::Result<()> {
    let saved = || {
        let file = tempfile::NamedTempFile::new()?;
        taken.profile(&|_| false)?.0.save(&file, Format::Json)?;
        anyhow::Ok(std::fs::read(file)?)
    };
    match saved() {
        Ok(profile) => caller.write_all(&[&[DONE], &profile[..]].concat()),
        Err(error) => write!(caller, "{}{error:#}", char::from(FAILED)),
    }
}

/// Asks the command that has this id or that watches this process, or else the user's only one.
/// The answer to a request for a report is the profile.
pub fn ask(action: Action, process: Option<u32>) -> Result<Option<Profile>> {
    let folder = match (&witness::find(process)[..], process) {
        ([(_, folder)], _) | ([(_, folder), ..], Some(_)) => File::open(folder)?,
        ([], Some(id)) => {
            bail!("process {id} is no `sycl-clock profile` of yours, and runs under none")
        }
        ([], None) => bail!("no `sycl-clock profile` of yours is running on this machine"),
        (all, None) => bail!(
            "several profiles are being taken, so name one: {}",
            all.iter().map(|it| it.0).join(", ")
        ),
    };
    let exchange = || {
        let (mut command, mut answer) = (UnixStream::connect(socket_in(&folder))?, Vec::new());
        command.set_read_timeout(Some(LONGEST_ANSWER))?;
        command.write_all(&[action as u8])?;
        command.read_to_end(&mut answer).map(|_| answer)
    };
    match exchange().context("`sycl-clock profile` does not answer")?.split_first() {
        Some((&DONE, [])) => Ok(None),
        Some((&DONE, profile)) => {
            let mut file = tempfile::NamedTempFile::new()?;
            file.write_all(profile)?;
            Ok(Some(Profile::load([&file])?))
        }
        Some((_, why)) => bail!("{}", String::from_utf8_lossy(why)),
        None => bail!("the program ended before the answer came"),
    }
}

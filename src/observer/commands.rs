//! Joins the two records of each command: the one of its submission, and the one of what became of
//! it.

use super::record::{self, Action, Api, Outcome, Ran, Submitted, Work};
use crate::{
    Hardware,
    backend::stamps::{Counter, Stamps},
};
use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    mem,
    os::unix::ffi::OsStrExt,
    path::PathBuf,
};

/// With more commands than this unanswered, the oldest is given up, so that memory stays bounded.
const MOST_UNANSWERED: usize = 1 << 20;
/// At least so many of CUPTI's answered submissions are kept, since a graph's is answered once for
/// each of its commands.
const KEPT_ANSWERED: usize = 1 << 15;

/// A device, as the observer found it.
#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub api: Api,
    pub model: String,
    version: String,
    /// The API's library, as the process had it.
    pub library: PathBuf,
    /// The OpenCL driver, or CUPTI.
    pub driver: PathBuf,
    tick_ns: f64,
    bits: u32,
}

impl Device {
    pub fn new(record: record::Device, text: &[u8]) -> Self {
        let mut parts = text.split(|&byte| byte == 0).map(OsStr::from_bytes);
        let [model, version, library, driver] = [(); 4].map(|()| parts.next().unwrap_or_default());
        Self {
            api: record.api,
            model: model.to_string_lossy().into(),
            version: version.to_string_lossy().into(),
            library: library.into(),
            driver: driver.into(),
            tick_ns: record.tick_ns,
            bits: record.bits.clamp(1, u64::BITS),
        }
    }

    pub fn hardware(&self) -> Hardware {
        Hardware {
            backend: self.api.name().into(),
            device: self.model.trim().into(),
            driver: self.version.clone(),
            toolchain: String::new(),
        }
    }

    /// The time from one reading of the device's clock to another, the shorter way round.
    pub fn ns_between(&self, from_ticks: u64, to_ticks: u64) -> i64 {
        let Stamps { end_ns, counter, .. } = self.between(from_ticks, to_ticks);
        counter.period_ns.map_or(end_ns, |period| counter.unwrapped(end_ns, period / 2))
    }

    /// A command's timestamps, counted from its start, so that a clock's age costs no digits.
    pub fn stamps(&self, ran: &Ran) -> Stamps {
        self.between(ran.start_ticks, ran.end_ticks)
    }

    fn between(&self, from_ticks: u64, to_ticks: u64) -> Stamps {
        let [from, to] = [from_ticks, to_ticks].map(|ticks| ticks & (u64::MAX >> (64 - self.bits)));
        let ns = (to.wrapping_sub(from) as i64 as f64 * self.tick_ns).round() as i64;
        Stamps::between(0, ns, Counter::new(self.tick_ns).wrapping_at(self.bits))
    }
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenCl => "OpenCL",
            Self::LevelZero => "Level Zero",
            _ => "CUDA",
        }
    }
}

impl Outcome {
    /// Why a command has no time, unless it has one.
    pub fn why_untimed(self) -> Option<&'static str> {
        Some(match self {
            Self::Timed => return None,
            Self::Unfinished => {
                "the command had not ended, or was not yet read, as the process ended"
            }
            Self::NoProfiling => "the queue could not be given profiling",
            Self::NoTimestamps => "the driver gives no timestamps for this kind of command",
            Self::Overwritten => {
                "its event or its list was used again before the command had ended"
            }
            _ => "the command ended with an error",
        })
    }
}

/// A command, with what the reader noted as it was submitted.
#[derive(Clone, Copy, Default)]
pub struct Command<Noted> {
    pub noted: Noted,
    pub submitted_ns: i64,
    pub work: Work,
}

#[derive(Default)]
pub struct Commands<Noted> {
    unanswered: BTreeMap<u64, Command<Noted>>,
    /// The newer and the older of the answered ones.
    answered: [HashMap<u64, Command<Noted>>; 2],
    /// The latest id that was given up.
    given_up: Option<u64>,
}

impl<Noted: Copy + Default> Commands<Noted> {
    /// Gives a command that had to be given up to make room.
    pub fn submitted(&mut self, record: &Submitted, noted: Noted) -> Option<Command<Noted>> {
        let command = Command { noted, submitted_ns: record.at_ns, work: record.work };
        self.unanswered.insert(record.id, command);
        if self.unanswered.len() <= MOST_UNANSWERED {
            return None;
        }
        let (id, oldest) = self.unanswered.pop_first()?;
        self.given_up = Some(id);
        Some(oldest)
    }

    /// Gives the command that a record is about, unless it never ran or has been counted already.
    pub fn ran(&mut self, ran: &Ran) -> Option<Command<Noted>> {
        let first = self.unanswered.remove(&ran.id);
        if ran.outcome == Outcome::Withdrawn {
            return None;
        } else if ran.work.action == Action::Same {
            return first;
        }
        let [newer, older] = &mut self.answered;
        if let Some(command) = first {
            if newer.len() >= KEPT_ANSWERED {
                mem::swap(newer, older);
                newer.clear();
            }
            newer.insert(ran.id, command);
        }
        let known = first.or_else(|| newer.get(&ran.id).or(older.get(&ran.id)).copied());
        // A kernel that another kernel has launched was never submitted.
        let command = known.or_else(|| (self.given_up < Some(ran.id)).then(Command::default))?;
        Some(Command { work: ran.work, ..command })
    }

    pub fn any_unanswered(&self) -> bool {
        !self.unanswered.is_empty()
    }

    /// Takes the commands of which nothing more was heard.
    pub fn take_unanswered(&mut self) -> impl Iterator<Item = Command<Noted>> + use<Noted> {
        mem::take(&mut self.unanswered).into_values()
    }
}

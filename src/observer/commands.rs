//! Joins the two records of each command: the one of its submission, and the one of what became of
//! it.

use super::record::{Action, Outcome, Ran, Submitted, Work};
use std::{
    collections::{BTreeMap, HashMap},
    mem,
};

/// With more commands than this unanswered, the oldest is given up, so that memory stays bounded.
const MOST_UNANSWERED: usize = 1 << 20;
/// At least so many of CUPTI's answered submissions are kept, since a graph's is answered once for
/// each of its commands.
const KEPT_ANSWERED: usize = 1 << 15;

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

#[derive(Clone, Default)]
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

    /// What was noted of a command that is unanswered.
    pub fn noted(&mut self, id: u64) -> Option<&mut Noted> {
        self.unanswered.get_mut(&id).map(|command| &mut command.noted)
    }

    /// When the unanswered commands were submitted, in the order of their ids.
    pub fn unanswered_ns(&self) -> impl Iterator<Item = i64> {
        self.unanswered.values().map(|command| command.submitted_ns)
    }

    /// Takes the commands of which nothing more was heard.
    pub fn take_unanswered(&mut self) -> impl Iterator<Item = Command<Noted>> + use<Noted> {
        mem::take(&mut self.unanswered).into_values()
    }
}

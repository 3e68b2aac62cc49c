//! Finds the candidates that `--card` leaves out, since a kernel of theirs would spill there.

use crate::inspect::{
    cards::Card,
    kernels::{Code, name_of},
    ocloc::Ocloc,
    report::Launch,
};
use anyhow::{Context, Result, ensure};
use std::{collections::HashSet, path::PathBuf};
use sycl_clock::Command;

/// Spills do not depend on the launch, and one this small fits every card.
const ANY_LAUNCH: Launch = Launch { work_group: 1, local_bytes: 0 };

pub struct Spills {
    card: &'static Card,
    ocloc: Ocloc,
}

impl Spills {
    pub fn on(card: &str) -> Result<Self> {
        let card = Card::named(card).with_context(|| format!("--card {card}"))?;
        Ok(Self { card, ocloc: Ocloc::find(None)? })
    }

    /// Says why a candidate is unfit for the card, if it is. It launches `commands`, whose code is in
    /// `files`. If those were not seen, every kernel there counts.
    pub fn fault(&self, files: &[PathBuf], commands: &[Command]) -> Result<Option<String>> {
        let launched: HashSet<_> = commands.iter().map(|command| &*command.name).collect();
        let is_launched = |symbol: &&String| {
            launched.is_empty() || launched.contains(name_of(symbol).trim_end_matches("[rounded]"))
        };
        // Of a program's files, most have no device code.
        let codes = Vec::from_iter(files.iter().filter_map(|file| Code::of(file).ok()));
        ensure!(!codes.is_empty(), "--card finds no code for Intel GPUs in what is built");
        for code in codes {
            let chosen = code.symbols().filter(is_launched).map(|symbol| &**symbol).collect();
            for kernel in code.inspect(&chosen, &[self.card], &self.ocloc, ANY_LAUNCH)? {
                let card = self.card.name;
                match (kernel.problem, kernel.spill_bytes) {
                    (Some(why), _) => return Ok(Some(format!("{card} cannot run it: {why}"))),
                    (_, Some(bytes @ 1..)) => {
                        return Ok(Some(format!("it would spill {bytes} bytes on {card}")));
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }
}

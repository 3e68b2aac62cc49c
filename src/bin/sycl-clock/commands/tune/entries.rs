//! The candidates of one group, as the library's race sees them. For each look a benchmark runs
//! anew, so only one candidate at a time holds memory, and a crash touches no other.

use super::{
    groups::Preset,
    ledger::{Ledger, Row},
    space::{Block, Space},
    variants::{self, Variants},
};
use crate::{
    args::Effort,
    commands::sweep::{Covered, Sweep},
    output::say,
    worker::{
        client::{Halt, Read},
        library::Kind,
        protocol::{Assignment, parse_value},
    },
};
use anyhow::{Error, Result, bail, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;
use std::{
    collections::{HashMap, HashSet, VecDeque},
    time::Duration,
};
use sycl_clock::{
    Measurement,
    private::text::plain_text,
    results::{Against, Best, Id},
    tune::{Field, Tuner},
};

/// While it looks for more variants to build at once, a draw sets no more candidates aside than this.
const MOST_AHEAD: usize = 64;

struct Candidate {
    name: String,
    /// Its parameters and its macros.
    values: Assignment,
    /// The preset has none.
    point: Option<u64>,
    /// Its name with the values that it read, once that is known.
    id: Option<Id>,
    /// Its figures from when it passed its check, which hold the work that it declares.
    checked: Option<Measurement>,
}

/// What all groups share.
pub struct Shared<'a> {
    pub sweep: &'a Sweep,
    pub variants: Variants<'a>,
    pub ledger: Ledger,
    pub effort: Effort,
    /// Whether there is a time budget, so that not every candidate may be seen.
    pub samples_space: bool,
    pub bar: ProgressBar,
}

pub struct Entries<'a, 'b> {
    shared: &'b mut Shared<'a>,
    space: Space,
    /// Points that are drawn before any other.
    ahead: VecDeque<u64>,
    /// The points that the saved run has an outcome for.
    saved: HashMap<u64, Id>,
    candidates: Vec<Candidate>,
    /// These find the points that repeat a candidate, since its benchmark ignores what they differ in.
    covered: HashMap<String, Covered>,
    seen: HashSet<Id>,
    repeats: u64,
}

impl<'a, 'b> Entries<'a, 'b> {
    /// Runs the race of one group. It gives `None` if no candidate was right.
    pub fn race(
        shared: &'b mut Shared<'a>,
        tuner: &Tuner,
        (mut space, preset): (Space, Option<Preset>),
    ) -> Result<Option<Best>> {
        let saved = shared.ledger.saved.keys().filter_map(|id| Some((space.find(id)?, id.clone())));
        let saved: HashMap<_, _> = saved.collect();
        let start = preset.as_ref().and_then(|preset| space.closest(&preset.id));
        let ahead = saved.keys().copied().sorted().chain(start);
        let ahead = ahead.filter_map(|point| space.take(point)).collect();
        let preset = preset.map(|Preset { values, id }| Candidate::new(&id.name, values, None));
        let (candidates, (covered, seen)) = (Vec::from_iter(preset), Default::default());
        let preset = (!candidates.is_empty()).then_some(0);
        let mut entries =
            Self { shared, space, ahead, saved, candidates, covered, seen, repeats: 0 };

        let Some(tuning) = tuner.race(&mut entries, preset)? else { return Ok(None) };
        let id = |number: usize| entries.candidates[number].id.clone().unwrap_or_default();
        for (number, measurement) in tuning.ranking {
            entries.shared.ledger.rank(&id(number), measurement);
        }
        let mut best = Best::default();
        (best.id, best.tied) = (id(tuning.winner), tuning.tied.into_iter().map(id).collect());
        best.against = tuning.comparison.map(|comparison| Against::new(id(0), &comparison));
        (best.seen, best.candidates) =
            (entries.seen.len() as u64, entries.space.size - entries.repeats);
        Ok(Some(best))
    }

    fn next_point(&mut self, near: Option<u64>) -> Option<u64> {
        match self.shared.samples_space {
            true => near
                .and_then(|near| self.space.draw_near(near))
                .or_else(|| self.space.draw_at_random()),
            false => self.space.draw_in_order(),
        }
    }

    /// If the next candidate needs a build, this draws more, to keep every core compiling.
    fn draw_ahead(&mut self, near: Option<u64>) -> Result<()> {
        let mut unbuilt = HashSet::new();
        while let Some(point) = self.next_point(near) {
            self.ahead.push_back(point);
            let (variants, (_, values)) = (&self.shared.variants, self.space.at(point));
            unbuilt.extend((!variants.is_built(&values)).then(|| variants.of(&values)));
            if !(1..variants::compilers()).contains(&unbuilt.len())
                || self.ahead.len() == MOST_AHEAD
            {
                break;
            }
        }
        let Shared { variants, bar, .. } = &mut *self.shared;
        if unbuilt.is_empty() {
            Ok(())
        } else {
            bar.suspend(|| variants.build(&Vec::from_iter(unbuilt)))
        }
    }

    /// Takes a candidate's first look from the saved run, if that has it.
    fn recall(&mut self, number: usize) -> Result<Option<Row>> {
        let Some(id) = self.candidates[number].point.and_then(|point| self.saved.remove(&point))
        else {
            return Ok(None);
        };
        let row = self.shared.ledger.saved[&id].clone();
        if let (Some(then), Some(now)) = (row.if_right(), &self.candidates[0].checked) {
            ensure!(
                (&then.hardware, then.cache) == (&now.hardware, now.cache),
                "the saved run had another device or cache: leave out --resume to start afresh"
            );
        }
        self.seen.insert(id.clone());
        self.candidates[number].id = Some(id);
        Ok(Some(row))
    }

    /// Runs a candidate. It gives `None` if that turns out to repeat another.
    fn run(&mut self, number: usize, budget: Duration) -> Result<Option<Row>> {
        let Candidate { name, values, point, id: known, checked } = &self.candidates[number];
        let (macros, is_new) =
            (self.shared.variants.of(values), known.is_none() && point.is_some());
        let mut params = values.clone();
        params.retain(|name, _| !macros.contains_key(name));
        let effort = Effort { budget: Some(budget), ..self.shared.effort };

        let (mut id, mut read) = (with_macros(name.as_str().into(), &macros), Read::default());
        let outcome = self.shared.variants.worker(values).and_then(|worker| {
            let mut trial = worker.trial(name);
            let begun = trial.begin(&params);
            (id, read) = (with_macros(trial.id.clone(), &macros), std::mem::take(&mut trial.read));
            begun?;
            if is_new && self.seen.contains(&id) {
                trial.abandon();
                return Err(Halt::Skipped("it repeats another".into()));
            }
            let mut figures = trial.measure(effort)?;
            let Some(first) = checked else {
                return trial
                    .finish(&mut figures)
                    .map(|wrong| Row::Measured(figures.into(), wrong));
            };
            trial.abandon();
            figures.declare(first.flops, first.bytes, first.elements)?;
            Ok(Row::Measured(figures.into(), None))
        });
        let row = match outcome {
            Ok(row) => row,
            Err(Halt::Skipped(why)) => Row::Skipped(why),
            Err(Halt::Failed(why)) => Row::Failed(why),
            Err(Halt::Interrupted) => bail!("interrupted"),
        };
        if is_new && !self.admit(number, &id, read, &macros)? {
            return Ok(None);
        }
        self.candidates[number].id.get_or_insert(id);
        Ok(Some(row))
    }

    /// Notes what a new candidate read, and tells whether it differs from all others. Axes that only
    /// its own values lead the source to become more candidates.
    fn admit(&mut self, number: usize, id: &Id, read: Read, macros: &Assignment) -> Result<bool> {
        let Candidate { name, values, .. } = &self.candidates[number];
        let is_new = self.seen.insert(id.clone());
        if is_new && !read.axes.is_empty() {
            let sets = [vec![values.clone()]].into_iter().chain(self.shared.sweep.sets_in(&read)?);
            self.space.add(Block { name: name.clone(), sets: sets.collect(), others: [].into() });
        }
        let values = read.with_first_values(values);
        let kinds =
            read.kinds.into_iter().chain(macros.keys().map(|name| (name.clone(), Kind::Text)));
        self.covered.entry(name.clone()).or_default().add(&values, kinds.collect());
        self.repeats += u64::from(!is_new);
        Ok(is_new)
    }

    /// The preset is no candidate, so its outcome is only told, and only if it is a failure.
    fn note(&mut self, number: usize, row: Row) {
        let Candidate { point, id: Some(id), .. } = &self.candidates[number] else { return };
        match (point, row) {
            (Some(_), row) => self.shared.ledger.set(id, row),
            (None, Row::Measured(_, Some(why)) | Row::Skipped(why) | Row::Failed(why)) => {
                self.shared.bar.suspend(|| say(format!("there is no speed-up over {id}: {why}")))
            }
            (None, Row::Measured(_, None)) => {}
        }
    }
}

impl Candidate {
    fn new(name: &str, values: Assignment, point: Option<u64>) -> Self {
        Self { name: name.into(), values, point, id: None, checked: None }
    }
}

/// Adds the macros to the parameters. One whose value is a whole number, written plainly, is a number.
fn with_macros(id: Id, macros: &Assignment) -> Id {
    macros.iter().fold(id, |id, (name, text)| {
        let number = parse_value(name, Kind::Integer, text).ok();
        let plain = number.filter(|number| crate::args::value_text(number) == *text);
        id.param(name, plain.unwrap_or(text.as_str().into()))
    })
}

impl Field for Entries<'_, '_> {
    type Error = Error;

    fn draw(&mut self, near: Option<usize>) -> Result<Option<usize>> {
        loop {
            if self.ahead.is_empty() {
                self.draw_ahead(near.and_then(|near| self.candidates[near].point))?;
            }
            let Some(point) = self.ahead.pop_front() else { return Ok(None) };
            let (name, values) = self.space.at(point);
            if self.covered.get(name).is_some_and(|covered| covered.has(&values)) {
                self.repeats += 1;
                ensure!(!crate::status::is_interrupted(), "interrupted");
                continue;
            }
            self.candidates.push(Candidate::new(name, values, Some(point)));
            return Ok(Some(self.candidates.len() - 1));
        }
    }

    fn look(&mut self, number: usize, budget: Duration) -> Result<Option<Measurement>> {
        let row = match self.recall(number)? {
            Some(row) => Some(row),
            None => self.run(number, budget)?,
        };
        let Some(row) = row else { return Ok(None) };
        let (figures, candidate) = (row.if_right().cloned(), &mut self.candidates[number]);
        candidate.checked = candidate.checked.take().or_else(|| figures.clone());
        let bar = &self.shared.bar;
        bar.set_length(self.space.size - self.repeats);
        bar.set_position(self.seen.len() as u64);
        bar.set_message(plain_text(&candidate.id.iter().join("")));
        self.note(number, row);
        Ok(figures)
    }

    fn reject(&mut self, number: usize, reason: &str) {
        self.note(number, Row::Failed(reason.into()));
    }
}

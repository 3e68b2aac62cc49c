//! The candidates of one group, as the library's race sees them. A candidate's number is its point.

use super::{
    attempt::{Attempt, Order, Ran, attempt},
    drawing::{Drawing, Sieve},
    groups::Preset,
    ledger::{Ledger, Row},
    space::Space,
    spills::Spills,
    variants::{Subject, Variants},
};
use crate::{
    args::Effort,
    commands::sweep::Sweep,
    output::say,
    worker::{
        client::{Halt, Worker, is_other_timeout},
        outputs,
        protocol::Assignment,
    },
};
use anyhow::{Error, Result, bail, ensure};
use indicatif::ProgressBar;
use itertools::Itertools;
use std::{collections::HashMap, time::Duration};
use sycl_clock::{
    Measurement,
    private::{flattery, text::plain_text},
    results::{Against, Best, Id},
    tune::{Field, Output, Tuner},
};

/// The number of a preset that is none of the candidates.
const OUTSIDER: usize = usize::MAX;

#[derive(Default)]
struct Candidate {
    name: String,
    /// Its parameters and its macros.
    values: Assignment,
    /// Its name with the values that it read, and the hash of its code, once those are known.
    id: Option<Id>,
    code: Option<String>,
    /// Its figures from when it passed its check, which hold the work that it declares.
    checked: Option<Measurement>,
    /// Whether it is about to win, so that it is checked at every look.
    is_finalist: bool,
}

/// The candidate whose outputs are taken to be right.
struct Reference {
    number: usize,
    outputs: Vec<Output>,
}

/// What all groups share.
pub struct Shared<'a> {
    pub sweep: &'a Sweep,
    pub variants: Variants<'a>,
    pub spills: Option<Spills>,
    pub bar: ProgressBar,
}

pub struct Entries<'a, 'b> {
    shared: &'b mut Shared<'a>,
    ledger: &'b mut Ledger,
    drawing: Drawing<'b>,
    /// The points that the saved run has an outcome for.
    saved: HashMap<u64, Id>,
    candidates: HashMap<usize, Candidate>,
    preset: Option<usize>,
    reference: Option<Reference>,
    /// The seed of the random input on which outputs are compared.
    seed: u64,
}

impl<'a, 'b> Entries<'a, 'b> {
    /// Runs the race of one group. It gives `None` if no candidate was right.
    pub fn race(
        (shared, ledger): (&'b mut Shared<'a>, &'b mut Ledger),
        tuner: &Tuner,
        (space, preset): (Space, Option<Preset>),
        sieve: Sieve<'b>,
    ) -> Result<Option<Best>> {
        let saved = ledger.saved.keys().filter_map(|id| Some((space.find(id)?, id.clone())));
        let (saved, seed) = (saved.collect(), fastrand::u64(1..));
        let (drawing, (candidates, reference)) = (Drawing::new(space, sieve)?, Default::default());
        let mut entries =
            Self { shared, ledger, drawing, saved, candidates, preset: None, reference, seed };
        entries.prepare(preset)?;

        let preset = entries.preset;
        let Some(tuning) = tuner.race(&mut entries, preset)? else { return Ok(None) };
        let id = |number: usize| entries.candidates[&number].id.clone().unwrap_or_default();
        for (number, measurement) in tuning.ranking {
            entries.ledger.rank(&id(number), measurement);
        }
        let mut best = Best::default();
        (best.id, best.tied) = (id(tuning.winner), tuning.tied.into_iter().map(id).collect());
        best.against = preset.zip(tuning.comparison).map(|(it, won)| Against::new(id(it), &won));
        (best.seen, best.candidates) = entries.drawing.counts();
        Ok(Some(best))
    }

    /// Places the preset and what was saved, and builds all that is sure to be needed.
    fn prepare(&mut self, preset: Option<Preset>) -> Result<()> {
        let (Shared { sweep, variants, bar, .. }, drawing) = (&mut *self.shared, &mut self.drawing);
        let is_program = matches!(variants.subject, Subject::Program(_));
        let mut first = if is_program { drawing.take_first()? } else { None };
        let near = preset.as_ref().and_then(|preset| drawing.space.closest(&preset.id));
        // Each rank has raced its own share, so only its best are left.
        for (&point, id) in self.saved.iter().sorted_by_key(|saved| *saved.0) {
            if self.ledger.is_settled(id) && drawing.take(point)? {
                drawing.settle(id.clone());
                self.ledger.carry(id);
            }
        }
        if let Some(Preset { values, id }) = preset {
            if !drawing.samples() {
                bar.suspend(|| variants.build(&drawing.left()))?;
            }
            let whole =
                variants.complete(&values).map(|macros| sweep.with_values(id.clone(), &macros));
            first = whole.and_then(|id| drawing.space.find(&id));
            if !first.map_or(Ok(false), |point| drawing.take(point))? {
                (first, self.preset) = (None, Some(OUTSIDER));
                let outsider = Candidate { name: id.name, values, ..Candidate::default() };
                self.candidates.insert(OUTSIDER, outsider);
            }
        } else if !drawing.samples() {
            let all = drawing.left().into_iter().chain(first.map(|it| drawing.space.at(it).1));
            bar.suspend(|| variants.build(&all.collect_vec()))?;
        }
        drawing.ahead.extend(first);
        for point in self.saved.keys().copied().sorted().chain(near) {
            if drawing.take(point)? {
                drawing.ahead.push_back(point);
            }
        }
        if let Some(point) = first {
            self.preset = Some(self.enter(point));
        }
        Ok(())
    }

    fn enter(&mut self, point: u64) -> usize {
        let (name, values) = self.drawing.space.at(point);
        let new = Candidate { name: name.into(), values, ..Candidate::default() };
        self.candidates.entry(point as usize).or_insert(new);
        point as usize
    }

    fn candidate(&mut self, number: usize) -> &mut Candidate {
        self.candidates.get_mut(&number).expect("the race has drawn it")
    }

    /// Takes a candidate's first look from the saved run, if that has one which still holds.
    fn recall(&mut self, number: usize) -> Result<Option<Row>> {
        let id = self.saved.remove(&(number as u64)).filter(|_| self.preset != Some(number));
        let Some(id) = id else { return Ok(None) };
        let (variants, values) = (&mut self.shared.variants, &self.candidates[&number].values);
        variants.build(std::slice::from_ref(values))?;
        let timeout = match &variants.subject {
            Subject::Files(_) => Worker::timeout(variants.args),
            Subject::Program(program) => program.timeout(),
        };
        let Some(row) =
            self.ledger.recall(&id, variants.code(values), |why| !is_other_timeout(why, timeout))
        else {
            return Ok(None);
        };
        let now = self.preset.and_then(|preset| self.candidates[&preset].checked.as_ref());
        if let (Some(then), Some(now)) = (row.if_right(), now) {
            ensure!(
                (&then.hardware, then.cache) == (&now.hardware, now.cache),
                "the saved run had another device or cache: leave out --resume to start afresh"
            );
        }
        self.drawing.settle(id.clone());
        self.candidate(number).id = Some(id);
        Ok(Some(row))
    }

    /// Runs a candidate. It gives `None` if that turns out to repeat another, or to be left out.
    fn run(&mut self, number: usize, effort: Effort) -> Result<Option<(Row, Vec<Output>)>> {
        let Candidate { name, values, id, checked, is_finalist, .. } = &self.candidates[&number];
        let Shared { sweep, variants, .. } = &mut *self.shared;
        let is_new = id.is_none() && number != OUTSIDER;
        let seed = (checked.is_none() || *is_finalist).then_some(self.seed);
        let order = Order { effort: Some(effort), seed };
        let is_known = |id: &Id| is_new && self.drawing.has_seen(id);
        let Attempt { id, read, outcome } =
            attempt((sweep, variants), (name, values), order, is_known);
        ensure!(!matches!(outcome, Err(Halt::Interrupted)), "interrupted");
        if is_new && !self.drawing.admit(sweep, (&id, values), read, &variants.of(values))? {
            return Ok(None);
        }
        let done = match outcome {
            Ok(Some(Ran { mut figures, failed_check, outputs })) => {
                if let Some(first) = checked {
                    figures.declare(first.flops, first.bytes, first.elements)?;
                }
                (Row::Measured(figures.into(), failed_check), outputs)
            }
            Err(Halt::Skipped(why)) => (Row::Skipped(why), Vec::new()),
            Err(Halt::Failed(why)) => (Row::Failed(why), Vec::new()),
            Ok(None) | Err(Halt::Interrupted) => bail!("interrupted"),
        };
        self.candidate(number).id.get_or_insert(id);
        Ok(Some(done))
    }

    /// Runs a candidate, and holds its outputs against the reference's if it was checked.
    fn judge(&mut self, number: usize, effort: Effort) -> Result<Option<Row>> {
        let was_checked = self.candidates[&number].checked.is_some();
        let has_outputs = !was_checked || self.candidates[&number].is_finalist;
        let Some((mut row, outputs)) = self.run(number, effort)? else { return Ok(None) };
        if let (Row::Measured(_, wrong @ None), true) = (&mut row, has_outputs) {
            match &self.reference {
                None if outputs.is_empty() => {}
                None => {
                    if self.preset != Some(number) {
                        let id = self.candidates[&number].id.iter().join("");
                        let why = format!(
                            "the preset gives no output, so that of {id} is taken to be right"
                        );
                        self.shared.bar.suspend(|| say(why));
                    }
                    self.reference = Some(Reference { number, outputs })
                }
                Some(right) => {
                    let id = self.candidates[&right.number].id.iter().join("");
                    let how = outputs::mismatch(&outputs, &right.outputs);
                    *wrong = how.map(|how| format!("its result is not that of {id}: {how}"));
                }
            }
        }
        Ok(Some(row))
    }

    /// Notes a look, and gives its figures if the candidate can still win.
    fn take_in(&mut self, number: usize, row: Option<Row>) -> Result<Option<Measurement>> {
        let Some(mut row) = row else { return Ok(None) };
        let (shared, candidate) = (&*self.shared, &self.candidates[&number]);
        if let (Some(spills), Some(figures), None) =
            (&shared.spills, row.if_right(), &candidate.checked)
            && number != OUTSIDER
        {
            let fault =
                spills.fault(&shared.variants.files(&candidate.values), &figures.commands)?;
            row = fault.map_or(row, Row::Skipped);
        }
        let (seen, all) = self.drawing.counts();
        shared.bar.set_length(all);
        shared.bar.set_position(seen);
        shared.bar.set_message(plain_text(&candidate.id.iter().join("")));
        let code = candidate.code.clone().or_else(|| shared.variants.code(&candidate.values));
        let (figures, candidate) = (row.if_right().cloned(), self.candidate(number));
        (candidate.code, candidate.checked) = (code, candidate.checked.take().or(figures.clone()));
        self.note(number, row);
        Ok(figures)
    }

    /// An outsider's outcome is only told, and only if it is a failure.
    fn note(&mut self, number: usize, row: Row) {
        let Candidate { id: Some(id), code, .. } = &self.candidates[&number] else { return };
        match row {
            row if number != OUTSIDER => self.ledger.set(id, row, code.clone()),
            Row::Measured(_, Some(why)) | Row::Skipped(why) | Row::Failed(why) => {
                self.shared.bar.suspend(|| say(format!("there is no speed-up over {id}: {why}")))
            }
            Row::Measured(_, None) => {}
        }
    }

    fn effort(&self, budget: Duration) -> Effort {
        Effort { budget: Some(budget), ..self.shared.variants.args.effort }
    }
}

impl Field for Entries<'_, '_> {
    type Error = Error;

    fn draw(&mut self, near: Option<usize>) -> Result<Option<usize>> {
        let Shared { variants, bar, .. } = &mut *self.shared;
        let is_preset = |point| self.preset == Some(point as usize);
        let point = self.drawing.draw(near.map(|it| it as u64), variants, bar, is_preset)?;
        Ok(point.map(|point| self.enter(point)))
    }

    fn look(&mut self, number: usize, budget: Duration) -> Result<Option<Measurement>> {
        // A preset that has failed is drawn all the same.
        let Candidate { id, checked, .. } = &self.candidates[&number];
        if id.is_some() && checked.is_none() {
            return Ok(None);
        }
        let row = match self.recall(number)? {
            Some(row) => Some(row),
            None => self.judge(number, self.effort(budget))?,
        };
        self.take_in(number, row)
    }

    fn verify(&mut self, number: usize, budget: Duration) -> Result<Option<Measurement>> {
        if let Some(right) = self.reference.as_ref().map(|right| right.number) {
            let old_seed = std::mem::replace(&mut self.seed, fastrand::u64(1..));
            let was_finalist = std::mem::replace(&mut self.candidate(right).is_finalist, true);
            match self.run(right, self.effort(Duration::from_micros(1)))? {
                Some((row, outputs)) if row.if_right().is_some() => {
                    self.reference = Some(Reference { number: right, outputs })
                }
                _ => self.seed = old_seed,
            }
            self.candidate(right).is_finalist = was_finalist;
        }
        // Only a new process can show again what a candidate keeps in a static variable.
        let Candidate { values, checked, .. } = &self.candidates[&number];
        if checked.as_ref().and_then(flattery).is_some() {
            self.shared.variants.restart(values);
        }
        self.candidate(number).is_finalist = true;
        let row = self.judge(number, Effort { is_long: true, ..self.effort(budget) })?;
        self.take_in(number, row)
    }

    fn reject(&mut self, number: usize, reason: &str) {
        self.candidate(number).checked = None;
        self.note(number, Row::Failed(reason.into()));
    }
}

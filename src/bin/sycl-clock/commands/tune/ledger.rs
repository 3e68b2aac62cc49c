//! The latest outcome of every candidate, which is kept on disk so that a run can go on from it.

use crate::commands::keeping::Keeper;
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};
use sycl_clock::{
    Measurement,
    results::{Id, Provenance, Results},
};

#[derive(Clone)]
pub enum Row {
    /// The figures, and what the benchmark's check found wrong.
    Measured(Box<Measurement>, Option<String>),
    Skipped(String),
    Failed(String),
}

impl Row {
    /// The figures of a candidate that can win.
    pub fn if_right(&self) -> Option<&Measurement> {
        if let Self::Measured(measurement, None) = self { Some(measurement) } else { None }
    }
}

/// A row, with the hash of the code that gave it.
#[derive(Clone)]
pub struct Kept(Row, Option<String>);

impl Kept {
    fn add_to(self, results: &mut Results, id: Id) {
        match self.0 {
            Row::Measured(figures, wrong) => {
                let record = results.add(id, *figures);
                return (record.failed_check, record.code_hash) = (wrong, self.1);
            }
            Row::Skipped(why) => results.add_skipped(id, &why),
            Row::Failed(why) => results.add_failed(id, &why),
        }
        results.unmeasured.last_mut().into_iter().for_each(|it| it.code_hash = self.1.clone());
    }
}

pub struct Ledger {
    keeper: Keeper,
    /// The rows of the run that this one goes on from.
    pub saved: HashMap<Id, Kept>,
    /// Those of them that have lost the race of a rank's share.
    settled: HashSet<Id>,
    /// This run's rows, each with the count of rows before it.
    rows: HashMap<Id, (usize, Kept)>,
    /// The candidates of the finished races, each race's in the order of their ranks.
    ranked: Vec<Id>,
}

impl Ledger {
    /// Takes up the rows of those `earlier` files that exist.
    pub fn start(path: Option<&Path>, earlier: &[PathBuf], provenance: Provenance) -> Result<Self> {
        let old = earlier.iter().filter(|path| path.exists()).map(|path| load(path, &provenance));
        let old: Vec<_> = old.try_collect()?;
        let (keeper, (saved, settled, rows, ranked)) =
            (Keeper::start(path, provenance), Default::default());
        let mut ledger = Self { keeper, saved, settled, rows, ranked };
        old.into_iter().for_each(|results| ledger.take_up(results));
        Ok(ledger)
    }

    fn take_up(&mut self, old: Results) {
        if old.results.len() + old.unmeasured.len() > 0 {
            self.keeper.add(|all| {
                (all.results, all.unmeasured) = (old.results.clone(), old.unmeasured.clone())
            });
        }
        for it in old.results {
            let row = Row::Measured(it.measurement.into(), it.failed_check);
            self.saved.insert(it.id, Kept(row, it.code_hash));
        }
        for it in old.unmeasured {
            let row = if it.skipped { Row::Skipped } else { Row::Failed }(it.reason);
            self.saved.insert(it.id, Kept(row, it.code_hash));
        }
    }

    /// Takes up what a rank has saved, and tells whether that is its whole share. The best of such a
    /// share are to be measured anew, since another device gave their figures.
    pub fn take_share(&mut self, path: &Path, provenance: &Provenance) -> bool {
        let Ok(mut share) = load(path, provenance) else { return false };
        let is_whole = !share.partial;
        if is_whole {
            let best =
                share.best.iter().flatten().flat_map(|best| best.tied.iter().chain([&best.id]));
            let best: HashSet<_> = best.cloned().collect();
            share
                .results
                .iter_mut()
                .filter(|it| best.contains(&it.id))
                .for_each(|it| it.code_hash = None);
            let all = share
                .results
                .iter()
                .map(|it| &it.id)
                .chain(share.unmeasured.iter().map(|it| &it.id));
            self.settled.extend(all.filter(|id| !best.contains(id)).cloned());
        }
        self.take_up(share);
        is_whole
    }

    pub fn is_settled(&self, id: &Id) -> bool {
        self.settled.contains(id)
    }

    /// Makes a saved row one of this run's, as it is.
    pub fn carry(&mut self, id: &Id) {
        self.rows.insert(id.clone(), (usize::MAX, self.saved[id].clone()));
    }

    /// Gives a saved row, unless it is from other `code`, or tells of a failure that no longer `holds`.
    /// A skip costs little to repeat.
    pub fn recall(
        &mut self,
        id: &Id,
        code: Option<String>,
        holds: impl Fn(&str) -> bool,
    ) -> Option<Row> {
        let Kept(row, then) = self.saved.get(id)?.clone();
        let is_current = match &row {
            Row::Measured(..) => true,
            Row::Failed(why) => holds(why),
            Row::Skipped(_) => false,
        };
        if is_current && code.is_some() && code == then {
            return Some(row);
        }
        self.saved.remove(id);
        None
    }

    pub fn set(&mut self, id: &Id, row: Row, code: Option<String>) {
        // On disk a row is only added, so a later one goes there only if it takes back a success.
        let place = self.rows.get(id).map(|known| known.0);
        let is_on_disk = self.saved.contains_key(id) && place.is_none()
            || place.is_some() && row.if_right().is_some();
        let kept = Kept(row, code);
        if !is_on_disk {
            self.keeper.add(|all| kept.clone().add_to(all, id.clone()));
        }
        self.rows.insert(id.clone(), (place.unwrap_or(self.rows.len()), kept));
    }

    /// Gives a candidate its final figures, and the next place in the results.
    pub fn rank(&mut self, id: &Id, measurement: Measurement) {
        let code = self.rows.get(id).and_then(|(_, kept)| kept.1.clone());
        self.set(id, Row::Measured(measurement.into(), None), code);
        self.ranked.push(id.clone());
    }

    /// Gives the results, and a function that saves them. Those that are `partial` keep every row
    /// that was taken up, since the next run may need it.
    pub fn finish(mut self, partial: bool) -> (Results, impl FnOnce(&Results) -> Result<()>) {
        let (mut results, save) = self.keeper.finish();
        (results.results, results.unmeasured, results.partial) = (vec![], vec![], partial);
        for (id, row) in self.saved.into_iter().filter(|_| partial) {
            self.rows.entry(id).or_insert((usize::MAX, row));
        }
        let ranked = self.ranked.iter().filter_map(|id| self.rows.remove_entry(id)).collect_vec();
        let time = |kept: &Kept| kept.0.if_right().map_or(u64::MAX, |it| it.median_ns.to_bits());
        let rest = self.rows.into_iter().sorted_by_key(|(_, (place, kept))| (time(kept), *place));
        for (id, (_, row)) in ranked.into_iter().chain(rest) {
            row.add_to(&mut results, id);
        }
        (results, save)
    }
}

fn load(path: &Path, now: &Provenance) -> Result<Results> {
    let old = Results::load(path)?;
    let is_same = |then: Provenance| then.code_hash == now.code_hash && then.flags == now.flags;
    ensure!(
        old.provenance.clone().is_some_and(is_same),
        "{} was saved from other code or flags: leave out --resume to start afresh",
        path.display()
    );
    Ok(old)
}

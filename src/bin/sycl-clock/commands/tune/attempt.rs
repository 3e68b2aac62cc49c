//! Runs one candidate once. A benchmark's function runs anew each time, so only one candidate at a
//! time holds memory, and a crash touches no other.

use super::variants::{Subject, Variants};
use crate::{
    args::Effort,
    commands::sweep::Sweep,
    worker::{
        client::{Halt, Read},
        protocol::Assignment,
    },
};
use sycl_clock::{Measurement, results::Id, tune::Output};

/// What a run is to do.
#[derive(Clone, Copy)]
pub struct Order {
    /// Without one, a benchmark runs only as far as its `exec`, and a program not at all.
    pub effort: Option<Effort>,
    /// With a seed for its outputs, a benchmark runs to its end, and so does its check.
    pub seed: Option<u64>,
}

pub struct Attempt {
    /// Its name with the values that it read.
    pub id: Id,
    pub read: Read,
    pub outcome: Result<Option<Ran>, Halt>,
}

pub struct Ran {
    pub figures: Measurement,
    pub failed_check: Option<String>,
    pub outputs: Vec<Output>,
}

/// It is not measured if its id turns out to be one that `is_known`.
pub fn attempt(
    (sweep, variants): (&Sweep, &mut Variants),
    (name, values): (&str, &Assignment),
    order: Order,
    is_known: impl Fn(&Id) -> bool,
) -> Attempt {
    if let Subject::Program(_) = variants.subject {
        let id = sweep.with_values(name.into(), values);
        let mut run = || {
            let Some((folder, program)) = variants.folder(values)? else { return Ok(None) };
            let (figures, failed_check) = program.run(folder, values)?;
            Ok(Some(Ran { figures, failed_check, outputs: Vec::new() }))
        };
        let outcome = if order.effort.is_none() || is_known(&id) { Ok(None) } else { run() };
        return Attempt { id, read: Read::of_all(sweep.parameters()), outcome };
    }
    let (macros, mut params) = (variants.of(values), values.clone());
    params.retain(|name, _| !macros.contains_key(name));
    let (mut id, mut read) = (sweep.with_values(name.into(), &macros), Read::default());
    let outcome = variants.worker(values).and_then(|worker| {
        let mut trial = worker.trial(name);
        order.seed.map(|seed| trial.want_outputs(seed)).transpose()?;
        let begun = trial.begin(&params);
        (id, read) =
            (sweep.with_values(trial.id.clone(), &macros), std::mem::take(&mut trial.read));
        begun?;
        let Some(effort) = order.effort.filter(|_| !is_known(&id)) else {
            trial.abandon();
            return Ok(None);
        };
        let mut figures = trial.measure(effort)?;
        if order.seed.is_none() {
            trial.abandon();
            return Ok(Some(Ran { figures, failed_check: None, outputs: Vec::new() }));
        }
        let failed_check = trial.finish(&mut figures)?;
        Ok(Some(Ran { figures, failed_check, outputs: trial.outputs()? }))
    });
    Attempt { id, read, outcome }
}

//! Builds the two sides of a comparison, and measures their benchmarks in turns.

use super::{provenance, sweep::Sweep, turns};
use crate::{
    args,
    build::{Recipe, Sides},
    output::comparisons::{Compared, SIDES, Weight},
    status,
    worker::client::{Halt, Trial, Worker},
    worker::{outputs, protocol::Assignment},
};
use anyhow::{Result, ensure};
use itertools::Itertools;
use sycl_clock::Comparison;

/// No more of the files that the baseline borrowed are named than this.
const MOST_BORROWED: usize = 5;
const NEW: &str = "it is new, and so has no baseline";

pub fn compare(sides: &Sides, args: &args::Compare) -> Result<Compared> {
    let (how, recipes) = (&args.benchmarks, &sides.recipes);
    let mut sweep = Sweep::new(how)?;
    if recipes[0].files.is_empty() {
        return all_new(&recipes[1], sweep, how);
    }
    let built = [recipes[0].build()?, recipes[1].build()?];
    status::catch_interrupts()?;
    let start =
        |side: usize| Worker::start(&recipes[side].name(), built[side].library.clone(), how);
    let (mut a, mut b) = (start(0)?, start(1)?);
    sweep.select(how, &mut [&mut a, &mut b])?;
    ensure!(
        a.names.iter().any(|name| how.selects(name) && b.names.contains(name)),
        "no benchmark is in both: the baseline has {}, and the candidate has {}",
        a.names.join(", "),
        b.names.join(", ")
    );

    let mut origins =
        [0, 1].map(|side| provenance::of_build(&recipes[side], &how.flags.all(), &built[side]));
    origins[1].date = origins[0].date.clone();
    if let Some(commit) = &sides.commit {
        (origins[0].commit, origins[0].dirty) = (Some(commit.clone()), Some(false));
    }
    let mut compared = Compared { provenance: origins.map(Some), ..Compared::default() };
    let borrowed = sides.borrowed(&built[0]);
    if !borrowed.is_empty() {
        let paths = borrowed.iter().take(MOST_BORROWED).map(|path| path.display()).join(", ");
        let why = format!(
            "the baseline was built from files of the candidate's, so a change in them is not seen: {paths}"
        );
        compared.leave(&"(the build)".into(), Weight::Doubt, why);
    }

    if recipes[0].files.len() < recipes[1].files.len() {
        for name in sweep.names.extract_if(.., |name| !a.names.contains(name)) {
            compared.leave(&name.as_str().into(), Weight::Remark, NEW.into());
        }
    }

    let run = |compared: &mut Compared, name: &str, assignment: &Assignment| {
        let mut trials = [a.trial(name), b.trial(name)];
        let outcome = take_turns(&mut trials, assignment, args);
        let [baseline, mut candidate] = trials;
        let mut id = baseline.id.clone();
        id.params.extend(candidate.id.params.clone());
        match outcome {
            Ok((comparison, checks)) => {
                for (why, side) in checks.into_iter().zip(SIDES) {
                    if let Some(why) = why {
                        compared.leave(
                            &id,
                            Weight::Failure,
                            format!("the {side} failed its check: {why}"),
                        );
                    }
                }
                if baseline.id.params.iter().any(|(name, value)| id.params[name] != *value) {
                    compared.leave(
                        &id,
                        Weight::Doubt,
                        format!("the baseline ran as {}", baseline.id),
                    );
                }
                compared.pairs.push((id, comparison));
            }
            Err(halts) => {
                let both_skip = halts.iter().all(|halt| matches!(halt, Some(Halt::Skipped(_))));
                for (halt, side) in halts.into_iter().zip(SIDES) {
                    let (weight, why) = match halt {
                        None => continue,
                        Some(Halt::Interrupted) => return None,
                        Some(Halt::Failed(why)) => (Weight::Failure, format!("failed: {why}")),
                        Some(Halt::Skipped(why)) if both_skip => {
                            (Weight::Remark, format!("skipped: {why}"))
                        }
                        Some(Halt::Skipped(why)) => (Weight::Doubt, format!("skipped: {why}")),
                    };
                    compared.leave(&id, weight, format!("the {side} {why}"));
                }
            }
        }
        // The axes are the candidate's, and a parameter that either side reads makes a new case.
        candidate.read.kinds.extend(baseline.read.kinds);
        Some(candidate.read)
    };
    sweep.each(&mut compared, run, |compared, name, why| {
        compared.leave(&name.into(), Weight::Failure, why)
    })?;
    Ok(compared)
}

/// Lists the benchmarks of files that the baseline's revision lacks.
fn all_new(recipe: &Recipe, mut sweep: Sweep, how: &args::Benchmarks) -> Result<Compared> {
    let mut worker = Worker::start(&recipe.name(), recipe.build()?.library, how)?;
    sweep.select(how, &mut [&mut worker])?;
    let mut compared = Compared::default();
    sweep
        .names
        .iter()
        .for_each(|name| compared.leave(&name.as_str().into(), Weight::Remark, NEW.into()));
    Ok(compared)
}

/// For the baseline and the candidate, what its check of the output found wrong, if anything.
type FailedChecks = [Option<String>; 2];

/// Compares one benchmark of the two sides. The error says why either of them halted.
fn take_turns(
    trials: &mut [Trial; 2],
    assignment: &Assignment,
    args: &args::Compare,
) -> Result<(Comparison, FailedChecks), [Option<Halt>; 2]> {
    // When one side halts, the other still waits in its `exec`, and must be told to leave.
    let halted = |trials: &mut [Trial; 2], side: usize, halt| {
        trials[1 - side].abandon();
        if side == 0 { [Some(halt), None] } else { [None, Some(halt)] }
    };
    let seed = fastrand::u64(1..);
    trials
        .iter_mut()
        .try_for_each(|it| it.want_outputs(seed))
        .map_err(|halt| [Some(halt), None])?;
    let of_candidate = trials[1].begin(assignment).err();
    let assignment = trials[1].read.with_first_values(assignment);
    match [trials[0].begin(&assignment).err(), of_candidate] {
        [None, None] => {}
        [Some(halt), None] => return Err(halted(trials, 0, halt)),
        [None, Some(halt)] => return Err(halted(trials, 1, halt)),
        both => return Err(both),
    }
    let mut turn = 0;
    let comparison = turns::compare(args.benchmarks.effort, args.threshold, |side, effort| {
        turn = side;
        trials[side].measure(effort)
    });
    let mut comparison = comparison.map_err(|halt| halted(trials, turn, halt))?;
    let of_a =
        trials[0].finish(&mut comparison.baseline).map_err(|halt| halted(trials, 0, halt))?;
    let of_b = trials[1].finish(&mut comparison.candidate).map_err(|halt| [None, Some(halt)])?;
    let [right, own] = [0, 1].map(|side| trials[side].outputs());
    let (right, own) =
        (right.map_err(|halt| [Some(halt), None])?, own.map_err(|halt| [None, Some(halt)])?);
    let how =
        outputs::mismatch(&own, &right).filter(|_| of_a.is_none() && trials[0].id == trials[1].id);
    let differs = how.map(|how| format!("its result is not the baseline's: {how}"));
    Ok((comparison, [of_a, of_b.or(differs)]))
}

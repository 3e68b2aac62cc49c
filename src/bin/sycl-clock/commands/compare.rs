//! `sycl-clock compare` compares two sets of benchmarks, two saved results or two saved profiles.

use super::{
    changes, live, programs,
    saved::{self, Saved},
    verdict,
};
use crate::{
    args::{self, Effort},
    build::{Sides, is_library, is_source},
    output::comparisons::{Compared, SIDES, Weight, document},
    status::Status,
};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use std::{collections::HashSet, path::PathBuf};
use sycl_clock::results::Results;

/// A message lists no more names than this.
const MOST_LISTED: usize = 20;

pub fn run(args: &args::Compare) -> Result<Status> {
    let (files, flags) = (&args.files, args.benchmarks.flags.all());
    let runnable = files.iter().filter(|file| is_source(file) || is_library(file)).count();
    let mut compared = match (&args.against, &files[..]) {
        _ if !args.programs.program.is_empty() => programs::compare(args)?,
        (Some(revision), _) => live::compare(&Sides::against(revision, files, &flags)?, args)?,
        (None, [_]) => bail!("compare takes a baseline and a candidate, or --against a revision"),
        (None, _) if runnable == files.len() => {
            live::compare(&Sides::of_files(halves(files)?, &flags)?, args)?
        }
        (None, [baseline, candidate]) if runnable == 0 => {
            check_options_for_saved(&args.benchmarks)?;
            match [saved::load(baseline)?, saved::load(candidate)?] {
                [Saved::Results(a), Saved::Results(b)] => of_saved(args, [*a, *b])?,
                [Saved::Profile(a), Saved::Profile(b)] => return changes::run(args, [a, b]),
                _ => bail!(
                    "one file holds results and the other a profile, and those cannot be compared"
                ),
            }
        }
        _ => bail!(
            "compare takes two C++ files or two saved results: `run --save` makes one the other"
        ),
    };
    let fails = verdict::judge(&mut compared, args.strict);
    document(&compared, args.threshold)?.emit(&args.output)?;
    Ok(Status::of(fails))
}

/// Splits the files into the baseline's and the candidate's.
fn halves(files: &[PathBuf]) -> Result<[&[PathBuf]; 2]> {
    let halves = <[_; 2]>::from(files.split_at(files.len() / 2));
    let names = halves.map(|half| half.iter().map(|file| file.file_name()).sorted().collect_vec());
    ensure!(
        files.len() == 2 || names[0] == names[1],
        "with several files on a side, name the baseline's, and then the candidate's of the same names"
    );
    Ok(halves)
}

fn check_options_for_saved(how: &args::Benchmarks) -> Result<()> {
    ensure!(
        how.params.is_empty()
            && how.zipped.is_empty()
            && how.flags.all().is_empty()
            && (&how.choice.device, how.timeout, how.effort) == (&None, None, Effort::default()),
        "saved results are not run again: of the options for benchmarks, only --filter applies, and --exclude"
    );
    Ok(())
}

fn of_saved(args: &args::Compare, mut sides: [Results; 2]) -> Result<Compared> {
    let how = &args.benchmarks;
    let names = sides[1]
        .results
        .iter()
        .map(|record| record.id.name.clone())
        .unique()
        .take(MOST_LISTED)
        .collect_vec();
    for side in &mut sides {
        side.results.retain(|record| how.selects(&record.id.name));
        side.unmeasured.retain(|other| how.selects(&other.id.name));
    }
    ensure!(
        names.is_empty() || sides[1].results.len() + sides[1].unmeasured.len() > 0,
        "the filter matches none of: {}",
        names.join(", ")
    );
    let mut compared = Compared {
        provenance: sides.each_ref().map(|side| side.provenance.clone()),
        ..Compared::default()
    };
    // A candidate whose benchmarks all failed is a failure, not bad input.
    if !sides[1].results.is_empty() || !verdict::has_failures(&sides[1]) {
        compared.pairs = sides[0].compare(&sides[1], args.threshold)?;
    }
    let pairs = compared.pairs.iter().map(|(id, _)| id);
    let unmeasured = sides.iter().flat_map(|side| &side.unmeasured).map(|other| &other.id);
    let accounted: HashSet<_> = pairs.chain(unmeasured).cloned().collect();
    let skips = sides.each_ref().map(|side| {
        side.unmeasured
            .iter()
            .filter(|other| other.skipped)
            .map(|other| &other.id)
            .collect::<HashSet<_>>()
    });
    // Only the candidate's failures count. A broken baseline must not fail the change that mends it.
    for (index, weight) in [Weight::Doubt, Weight::Failure].into_iter().enumerate() {
        let (results, side) = (&sides[index], SIDES[index]);
        if results.partial {
            let why = format!("the {side} is partial, since its run was cut short");
            compared.leave(
                &args.files[index].display().to_string().as_str().into(),
                Weight::Failure,
                why,
            );
        }
        for record in &results.results {
            if let Some(why) = &record.failed_check {
                compared.leave(&record.id, weight, format!("the {side} failed its check: {why}"));
            } else if !accounted.contains(&record.id) {
                compared.leave(&record.id, Weight::Doubt, format!("only in the {side}"));
            }
        }
        for other in &results.unmeasured {
            let (how, weight) = match (other.skipped, skips[1 - index].contains(&other.id)) {
                (true, true) => ("skipped", Weight::Remark),
                (true, false) => ("skipped", Weight::Doubt),
                (false, _) => ("failed", weight),
            };
            compared.leave(&other.id, weight, format!("the {side} {how}: {}", other.reason));
        }
    }
    Ok(compared)
}

//! Runs the race of each group, and publishes the winners.

use super::{
    entries::{Entries, Shared},
    groups::{Groups, NAME},
    ledger::Ledger,
    variants::Variants,
};
use crate::{
    args::{self, MOST_COMBINATIONS},
    build::Recipe,
    commands::{provenance, sweep::Sweep},
    output::{self, say},
    status::{self, Status},
    worker::client::Halt,
};
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::time::{Duration, Instant};
use sycl_clock::{
    private::{saving, text::plain_text},
    results::Best,
    tune::Tuner,
};

/// A group whose share of the budget is used up already still gets this much, and so one candidate.
const LEAST_BUDGET: Duration = Duration::from_micros(1);

pub fn run(mut args: args::Tune) -> Result<Status> {
    let began = Instant::now();
    // Here the budget is that of the whole run, and the race sets that of each look.
    let (budget, macros) = (args.benchmarks.effort.budget.take(), args.take_swept_macros()?);
    let benchmarks = &args.benchmarks;
    ensure!(
        !benchmarks.effort.sustained,
        "a race is made of short looks, so it cannot be sustained"
    );
    let mut sweep = Sweep::for_tuning(benchmarks, &macros, budget.is_some())?;
    let mut all_variants = sweep.variants()?;
    if budget.is_some() {
        fastrand::shuffle(&mut all_variants[1..]);
    }

    status::catch_interrupts()?;
    let recipe = Recipe { files: args.files.clone(), flags: benchmarks.flags.all() };
    let mut variants = Variants::new(recipe.clone(), benchmarks, &macros);
    let (preset_macros, built) = variants.build_preset(&all_variants)?;
    let provenance = provenance::of_build(&recipe, &recipe.flags, built);
    let worker = match variants.worker(&preset_macros) {
        Ok(worker) => worker,
        Err(Halt::Failed(why) | Halt::Skipped(why)) => bail!("{why}"),
        Err(Halt::Interrupted) => bail!("interrupted"),
    };
    sweep.expected = args.for_each.iter().filter(|key| *key != NAME).cloned().collect();
    sweep.select(benchmarks, &mut [worker])?;
    let groups = Groups::new(&sweep, &args.for_each, preset_macros, &mut variants)?;
    let ledger = Ledger::start(args.save.as_deref(), args.resume, provenance)?;

    let bar = ProgressBar::new(0)
        .with_style(ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let (effort, samples_space) = (benchmarks.effort, budget.is_some());
    let mut shared = Shared { sweep: &sweep, variants, ledger, effort, samples_space, bar };
    let mut best = Vec::new();
    let left = budget.map(|budget| move || budget.saturating_sub(began.elapsed()));
    let built = if samples_space { Ok(()) } else { shared.variants.build(&all_variants) };
    let outcome = built.and_then(|()| race_all(&groups, &mut shared, left, &mut best));

    let (mut results, save) = shared.ledger.finish(outcome.is_err());
    drop((shared.variants, shared.bar));
    let (is_won, has_rows) = (!best.is_empty(), !results.results.is_empty());
    let header = output::header::text(&best, !args.for_each.is_empty());
    results.best = Some(best);
    let saved = save(&results);
    if outcome.is_ok() || has_rows {
        output::results::document(&results)?.emit(&args.output)?;
    }
    saved?;
    outcome?;
    if let Some(path) = args.header.as_ref().filter(|_| is_won) {
        saving::write(path, |out| out.write_all(header.as_bytes()))
            .context(path.display().to_string())?;
    }
    Ok(Status::of(!is_won))
}

/// Each group gets an equal share of the time that is `left` when it begins.
fn race_all(
    groups: &Groups,
    shared: &mut Shared,
    left: Option<impl Fn() -> Duration>,
    best: &mut Vec<Best>,
) -> Result<()> {
    for (index, group) in groups.all.iter().enumerate() {
        let (space, preset) = groups.open(group, &mut shared.variants)?;
        ensure!(
            left.is_some() || space.size <= MOST_COMBINATIONS as u64,
            "there are {} candidates, and without --budget the limit is {MOST_COMBINATIONS}",
            space.size
        );
        let share = left.as_ref().map(|left| left() / (groups.all.len() - index) as u32);
        let tuner =
            share.iter().fold(Tuner::new(), |tuner, &share| tuner.budget(share.max(LEAST_BUDGET)));
        shared.bar.set_prefix(plain_text(&group.to_string()));
        match Entries::race(shared, &tuner, (space, preset))? {
            Some(winner) => best.push(winner),
            None => shared.bar.suspend(|| say(format!("no candidate is right {group}").trim_end())),
        }
    }
    Ok(())
}

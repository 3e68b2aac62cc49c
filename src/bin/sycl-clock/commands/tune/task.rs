//! Runs the race of each group, and publishes the winners.

use super::{
    drawing::Sieve,
    entries::{Entries, Shared},
    groups::{Groups, NAME},
    ledger::Ledger,
    ranks::{self, Job},
    restrictions::Restrictions,
    spills::Spills,
    variants::{Subject, Variants},
};
use crate::{
    args::{self, Axis},
    build::Recipe,
    commands::{provenance, sweep::Sweep},
    output::{self, say},
    program::{
        template::Template,
        whole::{self, Program},
    },
    status::{self, Status},
    worker::{client::Halt, protocol::Assignment},
};
use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};
use sycl_clock::{
    private::{saving, text::plain_text},
    results::{Best, Provenance},
    tune::Tuner,
};

/// A group whose share of the budget is used up already still gets this much, and so one candidate.
const LEAST_BUDGET: Duration = Duration::from_micros(1);
/// The ranks' own races get this share of the budget, and the race of their best the rest.
const BUDGET_OF_RANKS: f64 = 0.8;

/// What a run has to race.
struct Task<'a> {
    shared: Shared<'a>,
    groups: Groups<'a>,
    began: Instant,
}

/// Takes the axes that make variants out of the options.
fn take_macros(args: &mut args::Tune) -> Result<Vec<Axis>> {
    let Some(build) = args.programs.build.clone().map(Template) else {
        return args.take_swept_macros();
    };
    let named = args.benchmarks.params.extract_if(.., |axis| build.names().contains(&&*axis.name));
    Ok(args::merged(named))
}

pub fn run(mut args: args::Tune) -> Result<Status> {
    let began = Instant::now();
    // Here the budget is that of the whole run, and the race sets that of each look.
    let (budget, macros) = (args.benchmarks.effort.budget.take(), take_macros(&mut args)?);
    ensure!(args.programs.program.len() < 2, "tune takes one --program");
    ensure!(
        !args.benchmarks.effort.sustained,
        "a tuning is made of short measurements, so it cannot be sustained"
    );
    let mut sweep = Sweep::for_tuning(&args.benchmarks, &macros)?;
    let mut restrictions = Restrictions::new(&args.conditions)?;
    if budget.is_none() && restrictions.are_none() {
        sweep.check_size()?;
    }
    let spills = args.card.as_deref().map(Spills::on).transpose()?;
    let mut job = Job::join(&args)?;
    job.iter().for_each(|job| job.choose_device(&mut args.benchmarks.choice));
    let is_allowed = |variant: &Assignment| restrictions.allow([variant]).unwrap_or(false);
    let all_variants = sweep.variants()?.into_iter().filter(is_allowed).collect_vec();

    status::catch_interrupts()?;
    sweep.expected = args.for_each.iter().filter(|key| *key != NAME).cloned().collect();
    let (mut variants, preset_macros, provenance) =
        start(&args, &macros, &mut sweep, &all_variants)?;
    let groups = Groups::new(&sweep, &args.for_each, preset_macros, &mut variants)?;
    restrictions.check_names(sweep.parameters().chain(groups.parameters()))?;
    let bar = ProgressBar::new(0)
        .with_style(ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    let mut task = Task { shared: Shared { sweep: &sweep, variants, spills, bar }, groups, began };
    let sieve = Sieve { restrictions: &restrictions, is_own: None, samples: budget.is_some() };

    let base = job.as_ref().map(|job| job.base().to_owned()).or(args.save.clone());
    let earlier = base.iter().filter(|_| args.resume);
    let earlier = earlier.flat_map(|base| [vec![base.clone()], ranks::files_of(base, "")].concat());
    let mut earlier = earlier.collect_vec();
    if let Some(job) = &mut job {
        let ledger = Ledger::start(Some(&job.file(job.rank, "")), &earlier, provenance.clone())?;
        task.race_share(job, &all_variants, ledger, sieve, budget)?;
        if job.rank > 0 {
            return Ok(Status::of(false));
        }
        job.wait()?;
        earlier.clear();
    }
    let mut ledger = Ledger::start(args.save.as_deref(), &earlier, provenance.clone())?;
    for (job, rank) in job.iter().flat_map(|job| (0..job.size).map(move |rank| (job, rank))) {
        if !ledger.take_share(&job.file(rank, ""), &provenance) {
            say(format_args!("rank {rank} did not finish, so rank 0 takes up its candidates"));
        }
    }
    let mut winners = Vec::new();
    let outcome = task.race_all(&mut ledger, sieve, budget, &mut winners);
    task.shared.bar.finish_and_clear();
    task.shared.variants.of_same_code().into_iter().for_each(say);
    let lost = task.groups.all.iter().zip(&winners).filter(|(_, winner)| winner.is_none());
    let lost = lost.map(|(group, _)| format!("no candidate is right {group}")).collect_vec();
    drop(task);
    lost.iter().for_each(|line| say(line.trim_end()));

    let (mut results, save) = ledger.finish(outcome.is_err());
    let best = winners.into_iter().flatten().collect_vec();
    let header = output::header::text(&best, !args.for_each.is_empty());
    results.best = Some(best);
    let saved = save(&results);
    if outcome.is_ok() || !results.results.is_empty() {
        output::results::document(&results)?.emit(&args.output)?;
    }
    saved?;
    outcome?;
    base.iter().for_each(|base| ranks::clear(base));
    if let Some(path) = args.header.as_ref().filter(|_| lost.is_empty()) {
        saving::write(path, |out| out.write_all(header.as_bytes()))
            .context(path.display().to_string())?;
    }
    Ok(Status::of(!lost.is_empty()))
}

/// Gives the variants, with that of the presets built and its macros, and chooses the benchmarks.
fn start<'a>(
    args: &'a args::Tune,
    macros: &'a [Axis],
    sweep: &mut Sweep,
    all_variants: &[Assignment],
) -> Result<(Variants<'a>, Assignment, Provenance)> {
    let benchmarks = &args.benchmarks;
    if !args.programs.program.is_empty() {
        let names = sweep.parameters().map(|name| &**name).collect_vec();
        let named = sweep.expected.iter().chain(benchmarks.zipped.iter().flatten());
        if let Some(name) = named.into_iter().find(|name| !names.contains(&name.as_str())) {
            bail!("there is no parameter `{name}`");
        }
        let program = Program::new(&args.programs, 0, benchmarks, &names)?;
        let provenance = provenance::of_program(&program);
        sweep.names = vec![whole::NAME.into()];
        let variants = Variants::new(Subject::Program(program.into()), benchmarks, macros);
        return Ok((variants, Assignment::new(), provenance));
    }
    let recipe = Recipe { files: args.files.clone(), flags: benchmarks.flags.all() };
    let mut variants = Variants::new(Subject::Files(recipe.clone()), benchmarks, macros);
    let (preset_macros, built) = variants.build_preset(all_variants)?;
    let provenance = provenance::of_build(&recipe, &recipe.flags, built);
    match variants.worker(&preset_macros) {
        Ok(worker) => sweep.select(benchmarks, &mut [worker])?,
        Err(Halt::Failed(why) | Halt::Skipped(why)) => bail!("{why}"),
        Err(Halt::Interrupted) => bail!("interrupted"),
    }
    Ok((variants, preset_macros, provenance))
}

impl Task<'_> {
    /// Each group gets an equal share of the `budget` that is left when it begins.
    fn race_all(
        &mut self,
        ledger: &mut Ledger,
        sieve: Sieve,
        budget: Option<Duration>,
        winners: &mut Vec<Option<Best>>,
    ) -> Result<()> {
        let Self { shared, groups, began } = self;
        for (index, group) in groups.all.iter().enumerate() {
            let field = groups.open(group, &mut shared.variants)?;
            let left = budget.map(|budget| budget.saturating_sub(began.elapsed()));
            let share =
                left.map(|left| (left / (groups.all.len() - index) as u32).max(LEAST_BUDGET));
            let tuner = share.into_iter().fold(Tuner::new(), Tuner::budget);
            shared.bar.set_prefix(plain_text(&group.to_string()));
            winners.push(Entries::race((shared, ledger), &tuner, field, sieve)?);
        }
        Ok(())
    }

    /// Races one rank's share, and saves it. Where there are enough variants, each is one rank's, so
    /// that it is built only once.
    fn race_share(
        &mut self,
        job: &Job,
        variants: &[Assignment],
        mut ledger: Ledger,
        sieve: Sieve,
        budget: Option<Duration>,
    ) -> Result<()> {
        let places: HashMap<_, _> = variants.iter().zip(0..).collect();
        let is_own = |point: u64, values: &Assignment| {
            let mut variant = values.clone();
            variant.retain(|name, _| variants.first().is_some_and(|it| it.contains_key(name)));
            let place = places.get(&variant).filter(|_| variants.len() >= job.size);
            (place.copied().unwrap_or(point) % job.size as u64) as usize == job.rank
        };
        let (sieve, mut winners) = (Sieve { is_own: Some(&is_own), ..sieve }, Vec::new());
        let budget = budget.map(|budget| budget.mul_f64(BUDGET_OF_RANKS));
        let outcome = self.race_all(&mut ledger, sieve, budget, &mut winners);
        let (mut results, save) = ledger.finish(outcome.is_err());
        results.best = Some(winners.into_iter().flatten().collect());
        save(&results).and(outcome)
    }
}

//! `sycl-clock run` times the benchmarks of C++ files, or of a library.

use crate::{
    args::{self, Benchmarks, Effort},
    build::Recipe,
    commands::{keeping::Keeper, provenance, sweep::Sweep, turns},
    output::{self, say},
    status::{self, Status},
    worker::client::{Halt, Trial, Worker},
    worker::protocol::Assignment,
};
use anyhow::{Context, Result, bail, ensure};
use sycl_clock::{
    Measurement,
    results::{Against, Peaks, Results},
};

const PEAKS: &str = include_str!("../../../../cpp/kernels/peaks.cpp");
/// The threshold of the verdicts of `--baseline`. One process leaves little drift to allow for.
const THRESHOLD: f64 = 0.01;

/// A benchmark's figures, what its check found wrong, and how it stands to the baseline.
type Row = (Measurement, Option<String>, Option<Against>);

pub fn run(mut args: args::Run) -> Result<Status> {
    args.benchmarks.effort.reads_counters = args.counters;
    let benchmarks = &args.benchmarks;
    let mut sweep = Sweep::new(benchmarks)?;
    let recipe = Recipe { files: args.files.clone(), flags: benchmarks.flags.all() };
    let built = recipe.build()?;
    status::catch_interrupts()?;
    let mut worker = Worker::start(&recipe.name(), built.library.clone(), benchmarks)?;
    if let Some(name) = &args.baseline {
        ensure!(
            worker.names.contains(name),
            "there is no benchmark `{name}`; there are: {}",
            worker.names.join(", ")
        );
    }
    sweep.select(benchmarks, &mut [&mut worker])?;
    if args.list {
        return list(&sweep, &mut worker, &args.output);
    }

    let mut keeper =
        Keeper::start(args.save.as_deref(), provenance::of_build(&recipe, &recipe.flags, &built));
    let run = |keeper: &mut Keeper, name: &str, assignment: &Assignment| {
        let baseline = args.baseline.as_deref().filter(|baseline| *baseline != name);
        let mut trial = worker.trial(name);
        match measure(&mut trial, assignment, benchmarks.effort, baseline) {
            Ok((measurement, failed_check, against)) => keeper.add(|row| {
                let record = row.add(trial.id, measurement);
                (record.failed_check, record.against) = (failed_check, against);
            }),
            Err(Halt::Skipped(why)) => keeper.add(|row| row.add_skipped(trial.id, &why)),
            Err(Halt::Failed(why)) => keeper.add(|row| row.add_failed(trial.id, &why)),
            Err(Halt::Interrupted) => return None,
        }
        Some(trial.read)
    };
    sweep
        .each(&mut keeper, run, |keeper, name, why| keeper.add(|row| row.add_failed(name, &why)))?;
    drop(worker);

    let (mut results, save) = keeper.finish();
    results.partial = status::is_interrupted();
    if args.output.html.is_some() && !results.partial {
        let no_roofline = |error: &_| say(format_args!("no roofline: {error:#}"));
        results.peaks = peaks(benchmarks).inspect_err(no_roofline).ok();
    }
    let status = publish(&results, save(&results), &args.output)?;
    let doubted = results
        .results
        .iter()
        .any(|record| !super::verdict::doubts(&record.measurement.warnings).is_empty());
    Ok(if args.strict && doubted { Status::of(true) } else { status })
}

/// Prints the results, even if they could not be `saved`.
pub fn publish(results: &Results, saved: Result<()>, output: &args::Output) -> Result<Status> {
    output::results::document(results)?.emit(output)?;
    saved?;
    Ok(Status::of(super::verdict::has_failures(results)))
}

/// Lists the cases. Each benchmark runs as far as its `exec`, since only so are its axes known.
fn list(sweep: &Sweep, worker: &mut Worker, output: &args::Output) -> Result<Status> {
    let mut cases = Vec::new();
    let look = |cases: &mut Vec<_>, name: &str, assignment: &Assignment| {
        let mut trial = worker.trial(name);
        let note = match trial.begin(assignment).map(|()| trial.abandon()) {
            Ok(()) => None,
            Err(Halt::Skipped(why)) => Some(format!("skipped: {why}")),
            Err(Halt::Failed(why)) => Some(format!("FAILED: {why}")),
            Err(Halt::Interrupted) => return None,
        };
        cases.push((trial.id, note));
        Some(trial.read)
    };
    sweep.each(&mut cases, look, |cases, name, why| {
        cases.push((name.into(), Some(format!("FAILED: {why}"))))
    })?;
    output::results::list(&cases).emit(output)?;
    Ok(Status::of(false))
}

fn measure(
    trial: &mut Trial,
    assignment: &Assignment,
    effort: Effort,
    baseline: Option<&str>,
) -> Result<Row, Halt> {
    trial.begin(assignment)?;
    let mut measurement = trial.measure(effort)?;
    let against = match baseline.map(|baseline| against(trial, baseline, assignment, effort)) {
        Some(Err(Halt::Failed(why))) => {
            // The failure has ended the process, so the benchmark starts again without its baseline.
            say(format_args!("{} has no speed-up, since its turns failed: {why}", trial.id));
            return measure(trial, assignment, effort, None);
        }
        Some(Err(Halt::Skipped(_))) | None => None,
        Some(outcome) => Some(outcome?),
    };
    let failed_check = trial.finish(&mut measurement)?;
    Ok((measurement, failed_check, against))
}

/// Starts the baseline while `trial` waits in its `exec`, and measures the two in turns.
fn against(
    trial: &mut Trial,
    baseline: &str,
    assignment: &Assignment,
    effort: Effort,
) -> Result<Against, Halt> {
    let assignment = trial.read.with_first_values(assignment);
    let mut inner = trial.within(baseline);
    inner.begin(&assignment)?;
    let comparison = turns::compare(effort, THRESHOLD, |side, effort| match side {
        0 => inner.measure(effort),
        _ => inner.measure_outer(effort),
    })?;
    inner.abandon();
    Ok(Against::new(inner.id, &comparison))
}

/// Measures the device's peak rates of arithmetic and memory traffic, for the roofline plot.
fn peaks(args: &Benchmarks) -> Result<Peaks> {
    let library = Recipe::built_in("peaks.cpp", PEAKS)?.build()?.library;
    let mut worker = Worker::start("peaks", library, args)?;
    let mut peak = |name, rate: fn(&Measurement) -> Option<f64>| match measure(
        &mut worker.trial(name),
        &Assignment::new(),
        Effort::default(),
        None,
    ) {
        Ok((measurement, None, _)) => rate(&measurement).context("a peak has no time"),
        Ok((_, Some(why), _)) | Err(Halt::Failed(why) | Halt::Skipped(why)) => bail!("{why}"),
        Err(Halt::Interrupted) => bail!("interrupted"),
    };
    let gflops = peak("arithmetic", Measurement::gflops)?;
    Ok(Peaks::new(gflops, peak("memory", Measurement::gigabytes_per_second)?))
}

//! Compares the kernels of two profiles, for `sycl-clock compare`.

use crate::{
    args,
    output::{
        Cell, Document, Table,
        profile::{ShortNames, bias_seconds, time},
    },
    status::Status,
};
use anyhow::{Result, ensure};
use itertools::{EitherOrBoth, Itertools};
use serde_json::json;
use sycl_clock::{
    Verdict,
    profile::{Kind, Profile, Row, Times},
};

/// The normal quantile of a two-sided 99% interval.
const Z99: f64 = 2.576;
/// The share by which one unchanged kernel is allowed to differ between two runs.
const DRIFT: f64 = 0.02;
/// The spread of fewer calls than this says too little about how far their mean can be trusted.
const FEWEST_CALLS: u64 = 6;

/// How a kernel's average time in the candidate stands to that in the baseline.
struct Change {
    speedup: f64,
    /// There is none if either side has too few calls, or no record of their spread.
    interval: Option<[f64; 2]>,
    verdict: Verdict,
}

impl Change {
    /// Each side has its times, and the bias that is to be taken off their mean. A bias varies from
    /// call to call by about as much as it is, so the interval grows by it.
    fn between(baseline: (&Times, f64), candidate: (&Times, f64), threshold: f64) -> Option<Self> {
        let mean = |(side, bias): (&Times, f64)| {
            side.mean_seconds().map(|mean| mean - bias).filter(|&mean| mean > 0.0)
        };
        let speedup = mean(baseline)? / mean(candidate)?;
        let doubt = DRIFT + baseline.1 / mean(baseline)? + candidate.1 / mean(candidate)?;
        // The standard error of a ratio of means, as a share of it, comes from those of the means.
        let error = |(side, bias): (&Times, f64)| {
            let calls =
                Some(side.calls - side.untimed_calls).filter(|&calls| calls >= FEWEST_CALLS)?;
            Some(side.deviation_seconds? / mean((side, bias))? / (calls as f64 - 1.0).sqrt())
        };
        let reach = error(baseline)
            .zip(error(candidate))
            .map(|(a, b)| (Z99 * a.hypot(b)).exp() * (1.0 + doubt));
        let interval = reach.map(|reach| [speedup / reach, speedup * reach]);
        let verdict = interval.map_or(Verdict::Unclear, |it| Verdict::of(speedup, it, threshold));
        Some(Self { speedup, interval, verdict })
    }
}

pub fn run(args: &args::Compare, profiles: [Profile; 2]) -> Result<Status> {
    let key = |row: &Row| (row.name.clone(), row.kind);
    let sides = profiles.each_ref().map(|profile| {
        let chosen = |row: &Row| row.kind != Kind::Region && args.benchmarks.selects(&row.name);
        profile.rows().into_iter().filter(chosen).sorted_by_key(key).collect_vec()
    });
    let pairs = sides[0].iter().merge_join_by(&sides[1], |a, b| key(a).cmp(&key(b))).collect_vec();
    ensure!(pairs.iter().any(EitherOrBoth::is_both), "the two profiles have no kernel in common");
    // The kernel whose total time moved the most comes first.
    let total = |side: Option<&&Row>| side.map_or(0.0, |row| row.times.total_seconds);
    let moved = |pair: &EitherOrBoth<&Row>| {
        (total(pair.as_ref().left()) - total(pair.as_ref().right())).abs()
    };
    let pairs = pairs.into_iter().sorted_by(|a, b| moved(b).total_cmp(&moved(a)));

    let (names, mut table) =
        (ShortNames::of(sides.iter().flatten()), Table::titled("Kernels that changed"));
    let biases = profiles.each_ref().map(bias_seconds);
    let (mut entries, mut unchanged, mut fails) = (Vec::new(), 0, false);
    for pair in pairs {
        let (Row { name, kind, .. }, (before, after)) =
            (pair.reduce(|row, _| row), pair.left_and_right());
        let [old, new] = [before, after].map(|side| side.map(|row| row.times));
        // If only one side is net, the other is made so too.
        let taken_off =
            before.zip(after).and_then(|(a, b)| match [a, b].map(|row| row.details.exact) {
                [false, true] => Some([biases[0]?, 0.0]),
                [true, false] => Some([0.0, biases[1]?]),
                _ => Some([0.0; 2]),
            });
        let change = old.zip(new).zip(taken_off).and_then(|((old, new), [from_old, from_new])| {
            Change::between((&old, from_old), (&new, from_new), args.threshold)
        });
        let (verdict, calls) = (
            change.as_ref().map(|change| change.verdict),
            [old, new].map(|side| side.map(|times| times.calls)),
        );
        // A program has many kernels of few calls, so only a mean that moved needs a clear verdict.
        let is_unmoved = change.as_ref().is_some_and(|change| {
            Verdict::of(change.speedup, [change.speedup; 2], args.threshold) == Verdict::Same
        });
        if is_unmoved && calls[0] == calls[1] {
            unchanged += 1;
            continue;
        }
        let is_judged = is_unmoved || verdict.is_some_and(|verdict| verdict != Verdict::Unclear);
        fails |= verdict == Some(Verdict::Slower) || (args.strict && !is_judged);
        let (speedup, interval) = change.map(|change| (change.speedup, change.interval)).unzip();
        let ratio = |ratio: Option<f64>| {
            ratio.map_or(Cell::Empty, |ratio| Cell::Shown(format!("{ratio:.3}"), ratio))
        };
        let finding = match (verdict, calls) {
            (Some(verdict), _) => verdict.to_string(),
            (_, [None, _]) => "new".into(),
            (_, [_, None]) => "gone".into(),
            _ if taken_off.is_none() => "only one side is exact".into(),
            _ => "untimed".into(),
        };
        entries.push(json!({
            "name": name, "kind": kind, "baseline": old, "candidate": new, "speedup": speedup,
            "interval": interval.flatten(), "change": finding,
        }));
        table.row([
            ("name", names.cell(name)),
            ("baseline", time(old.and_then(|times| times.mean_seconds()))),
            ("candidate", time(new.and_then(|times| times.mean_seconds()))),
            ("speed-up", ratio(speedup)),
            ("at least", ratio(interval.flatten().map(|ends| ends[0]))),
            ("at most", ratio(interval.flatten().map(|ends| ends[1]))),
            ("calls before", calls[0].map_or(Cell::Empty, Cell::Count)),
            ("calls after", calls[1].map_or(Cell::Empty, Cell::Count)),
            ("change", verdict.map_or(Cell::text(&finding), Cell::verdict)),
        ]);
    }

    let mut notes = vec![format!("{} changed, and {unchanged} did not", entries.len())];
    let devices = profiles.each_ref().map(|profile| {
        let hardware = profile.processes().iter().flat_map(|process| &process.hardware);
        // Earlier releases saw only SYCL, and said so.
        hardware.map(|it| it.to_string().replace("(SYCL on ", "(")).sorted().dedup().join("; ")
    });
    notes.extend(
        (devices[0] != devices[1])
            .then(|| format!("the devices differ: {}", devices.join(" against "))),
    );
    let json = json!({"schema": 1, "threshold": args.threshold, "changed": entries, "unchanged": unchanged, "notes": notes});
    let mut document = Document::new("Comparison of profiles", json);
    (document.tables, document.notes) = (vec![table], notes);
    document.emit(&args.output)?;
    Ok(Status::of(fails))
}

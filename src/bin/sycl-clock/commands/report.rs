//! `sycl-clock report` merges and prints profiles or saved results.

use super::saved::{self, Saved};
use crate::{args, output, status::Status};
use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::HashSet;
use sycl_clock::{profile::Profile, results::Results};

pub fn run(args: &args::Report) -> Result<Status> {
    let (mut profile, mut runs) = (None::<Profile>, Vec::new());
    for path in &args.files {
        match saved::load(path)? {
            Saved::Profile(one) => profile.get_or_insert_default().merge(one),
            Saved::Results(one) => runs.push((path.display().to_string(), *one)),
        }
        ensure!(
            profile.is_none() || runs.is_empty(),
            "{}: profiles and results cannot be merged",
            path.display()
        );
    }
    let has_row_options = args.rows.top.is_some() || args.rows.by_size;
    ensure!(runs.is_empty() || !has_row_options, "--top and --by-size are only for profiles");
    match (&profile, &runs[..]) {
        (Some(profile), _) => output::profile::document(profile, args.rows).emit(&args.output)?,
        (None, [(_, one)]) => output::results::document(one)?.emit(&args.output)?,
        (None, _) => output::results::of_runs(&merge(&runs), &runs)?.emit(&args.output)?,
    }
    Ok(Status::Success)
}

/// Merges the results of several files. If any benchmark is there twice, each gets a parameter that
/// names its file. That is `file`, unless a benchmark has one of that name.
fn merge(runs: &[(String, Results)]) -> Results {
    let records = || runs.iter().flat_map(|(_, one)| &one.results);
    let shared = !records().map(|record| &record.id).all_unique();
    let one_device = records().map(|record| &record.measurement.hardware).all_equal();
    let taken: HashSet<_> = records().flat_map(|record| record.id.params.keys()).collect();
    let mut key = "file".to_owned();
    while taken.contains(&key) {
        key.insert_str(0, "saved ");
    }
    let mut merged = Results::new();
    for (path, one) in runs {
        let mut one = one.clone();
        let ids = one.results.iter_mut().map(|record| &mut record.id);
        for id in ids.chain(one.unmeasured.iter_mut().map(|other| &mut other.id)).filter(|_| shared)
        {
            id.params.insert(key.clone(), path.clone().into());
        }
        merged.results.append(&mut one.results);
        merged.unmeasured.append(&mut one.unmeasured);
        merged.peaks = merged.peaks.or(one.peaks).filter(|_| one_device);
        merged.partial |= one.partial;
    }
    merged
}

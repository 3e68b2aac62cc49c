//! Compares two profiles, for `sycl-clock compare`.

use crate::{
    args,
    output::{self, names::ShortNames},
    status::Status,
};
use anyhow::{Result, ensure};
use sycl_clock::profile::{Changes, Profile};

pub fn run(args: &args::Compare, profiles: [Profile; 2]) -> Result<Status> {
    let rows = profiles.each_ref().map(Profile::rows);
    // A filter may hold a name as either side's own report prints it, or as this one does.
    let names = [&rows[0], &rows[1], &rows.concat()].map(|rows| ShortNames::of(rows));
    let [filter, exclude] = [&args.benchmarks.filter, &args.benchmarks.exclude]
        .map(|filter| filter.as_ref().map(|filter| ShortNames::choose(&names, filter)));
    let is_chosen = |name: &str| {
        filter.as_ref().is_none_or(|it| it.contains(name))
            && !exclude.as_ref().is_some_and(|it| it.contains(name))
    };
    let changes = Changes::between(&profiles, &is_chosen, args.threshold);
    let has_rows = |side: usize| changes.pairs.iter().any(|pair| pair.rows[side].is_some());
    ensure!(has_rows(0) && has_rows(1), "the two profiles have no kernel in common");
    output::changes::document(&changes, &profiles, &names[2], args.threshold).emit(&args.output)?;
    Ok(Status::of(changes.fails(args.strict)))
}

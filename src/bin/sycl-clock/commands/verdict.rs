//! What makes a run or a comparison fail.

use crate::output::{
    comparisons::{Compared, Weight},
    name_of,
};
use itertools::Itertools;
use sycl_clock::{Verdict, Warning, private::flattery, results::Results};

pub fn has_failures(results: &Results) -> bool {
    results.results.iter().any(|record| record.failed_check.is_some())
        || results.unmeasured.iter().any(|other| !other.skipped)
}

/// Names the warnings that make a figure wrong. The others are advice on a figure that is right, or
/// on the machine, which no change of the code would cure.
pub fn doubts(warnings: &[Warning]) -> String {
    use Warning::{FitsCache, LaunchBound, MiscountedWork, NearResolution, NoRecords, Spills};
    let is_advice = |warning: &&Warning| {
        matches!(
            warning,
            LaunchBound | NearResolution | FitsCache | MiscountedWork | Spills | NoRecords
        )
    };
    warnings.iter().filter(|warning| !is_advice(warning)).map(name_of).join(", ")
}

/// Adds what is wrong with the pairs to the comparison's problems, and tells whether it fails. If it
/// is `strict`, doubts fail it too.
pub fn judge(compared: &mut Compared, strict: bool) -> bool {
    let mut problems = Vec::new();
    for (id, pair) in &mut compared.pairs {
        let flattered = flattery(&pair.candidate).filter(|it| !pair.baseline.warnings.contains(it));
        let (mut add, doubts) =
            (|reason| problems.push((id.clone(), reason)), doubts(&pair.warnings));
        if pair.warnings.contains(&Warning::NoWork) {
            add("one side has no work, so there is no speed-up".to_owned());
        } else if let (Some(warning), Verdict::Faster) = (flattered, pair.verdict) {
            pair.verdict = Verdict::Unclear;
            add(format!("the candidate only seems faster: {warning}"));
        } else if strict && !doubts.is_empty() {
            add(format!("its figure is in doubt: {doubts}"));
        } else if strict && pair.verdict == Verdict::Unclear {
            add("its verdict is unclear".to_owned());
        }
    }
    problems.into_iter().for_each(|(id, reason)| compared.leave(&id, Weight::Failure, reason));
    for left in &mut compared.left {
        left.failed |= strict && left.weight == Weight::Doubt;
    }
    compared.pairs.iter().any(|(_, pair)| pair.verdict == Verdict::Slower)
        || compared.left.iter().any(|left| left.failed)
}

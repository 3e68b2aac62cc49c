//! Finds the kernels that have become worse since a baseline.

use super::report::Kernel;
use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
pub struct Regression {
    pub name: String,
    pub card: String,
    pub reason: String,
}

pub fn regressions(baseline: &[Kernel], candidate: &[Kernel]) -> Vec<Regression> {
    // A rounded twin is much like its kernel, so the two kinds are kept apart.
    let [mut old, new] = [baseline, candidate].map(|side| {
        side.iter().into_group_map_by(|kernel| (&kernel.card, kernel.name.ends_with("[rounded]")))
    });
    let found = new.into_iter().flat_map(|(group, new)| {
        worse(old.remove(&group).unwrap_or_default(), new).into_iter().map(|(kernel, reason)| {
            Regression { name: kernel.name.clone(), card: kernel.card.clone(), reason }
        })
    });
    found.sorted_by(|a, b| (&a.name, &a.card).cmp(&(&b.name, &b.card))).collect()
}

/// Pairs the kernels of one card, and gives each loss.
fn worse<'a>(mut old: Vec<&'a Kernel>, mut new: Vec<&'a Kernel>) -> Vec<(&'a Kernel, String)> {
    // Lambdas are numbered anew when one comes or goes, and their names then mean nothing.
    let symbols = |side: &[&'a Kernel]| side.iter().map(|it| &it.symbol).counts();
    let is_renumbered = symbols(&old) != symbols(&new);
    pair_by(&mut old, &mut new, |it| {
        let code = it.code_hash.as_ref().unwrap_or(&it.symbol);
        Some((code, it.resources.occupancy.map(f64::to_bits), &it.problem))
    });
    let mut pairs = pair_by(&mut old, &mut new, |it| {
        (!is_renumbered || !it.name.contains("lambda")).then_some(&it.symbol)
    });
    let nearest = |to: &Kernel, among: &[&Kernel]| {
        among.iter().map(|it| distance(to, it)).position_min_by(f64::total_cmp)
    };
    let (near, unpaired): (Vec<_>, Vec<_>) = (0..new.len())
        .map(|at| (nearest(new[at], &old).filter(|&it| nearest(old[it], &new) == Some(at)), at))
        .partition(|pair| pair.0.is_some());
    pairs.extend(near.into_iter().filter_map(|(was, is)| Some((old[was?], new[is]))));

    let mut found = Vec::new();
    for (was, is) in pairs {
        found.extend(losses(was, is).into_iter().map(|reason| (is, reason)));
    }
    // One that has no partner may still be one of those that have gone.
    let most = old.iter().filter_map(|it| it.spill_bytes).max().unwrap_or(0);
    let did_all_run = !old.is_empty() && old.iter().all(|it| it.problem.is_none());
    for kernel in unpaired.into_iter().map(|(_, at)| new[at]) {
        let reason = match (&kernel.problem, kernel.spill_bytes) {
            (Some(why), _) if did_all_run => format!("it is new or renamed, and cannot run: {why}"),
            (_, Some(bytes)) if bytes > most => format!("it is new, and spills {bytes} bytes"),
            _ => continue,
        };
        found.push((kernel, reason));
    }
    found
}

/// Takes out the pairs that have the same key. Those that share one are paired in their order.
fn pair_by<'a, Key: Eq + std::hash::Hash>(
    old: &mut Vec<&'a Kernel>,
    new: &mut Vec<&'a Kernel>,
    key: impl Fn(&'a Kernel) -> Option<Key>,
) -> Vec<(&'a Kernel, &'a Kernel)> {
    let mut waiting =
        (0..old.len()).rev().filter_map(|at| Some((key(old[at])?, at))).into_group_map();
    let (mut left, mut pairs) = (old.iter().copied().map(Some).collect_vec(), Vec::new());
    new.retain(|&kernel| {
        let partner = key(kernel).and_then(|key| left[waiting.get_mut(&key)?.pop()?].take());
        pairs.extend(partner.map(|partner| (partner, kernel)));
        partner.is_none()
    });
    *old = left.into_iter().flatten().collect();
    pairs
}

/// How unlike the instructions of two kernels are, from 0 to 1.
fn distance(a: &Kernel, b: &Kernel) -> f64 {
    let counts = [a, b].map(|it| it.instructions.values().map(|&count| count as f64));
    let all: f64 = counts.iter().cloned().flatten().sum();
    let [a, b] = counts;
    1.0 - 2.0 * a.zip(b).map(|(a, b)| a.min(b)).sum::<f64>() / all.max(1.0)
}

fn losses(old: &Kernel, new: &Kernel) -> Vec<String> {
    let is_unbuilt = old.code_hash.is_some() && new.code_hash.is_none();
    if let Some(problem) = new.problem.as_ref().filter(|_| old.problem.is_none() || is_unbuilt) {
        return vec![format!("it no longer runs: {problem}")];
    }
    let percent = |kernel: &Kernel| kernel.resources.occupancy.map(|share| 100.0 * share);
    let has_matrix =
        |kernel: &Kernel| kernel.instructions.get("matrix").is_some_and(|&count| count > 0);
    let spills = old.spill_bytes.zip(new.spill_bytes).filter(|(old, new)| new > old);
    let occupancy = percent(old).zip(percent(new)).filter(|(old, new)| new < old);
    let reasons = [
        spills.map(|(old, new)| match old {
            0 => format!("it begins to spill, with {new} bytes"),
            _ => format!("it spills {new} bytes, up from {old}"),
        }),
        occupancy.map(|(old, new)| format!("its occupancy falls from {old:.0}% to {new:.0}%")),
        (has_matrix(old) && !has_matrix(new)).then(|| "it has lost its matrix instructions".into()),
    ];
    reasons.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A kernel of no `size` does not build.
    fn kernel(name: &str, size: u64, matrix: u64, spill_bytes: u64) -> Kernel {
        let named = Kernel { name: name.into(), symbol: name.into(), ..Kernel::default() };
        match size {
            0 => Kernel { problem: Some("an error".into()), ..named },
            _ => Kernel {
                instructions: [("float".into(), size), ("matrix".into(), matrix)].into(),
                spill_bytes: Some(spill_bytes),
                code_hash: Some(format!("{size} {matrix} {spill_bytes}")),
                ..named
            },
        }
    }

    fn found(old: &[Kernel], new: &[Kernel]) -> String {
        regressions(old, new).iter().map(|it| format!("{}: {}", it.name, it.reason)).join("; ")
    }

    #[test]
    fn a_lambda_that_is_numbered_anew_is_held_against_what_it_was() {
        let old = [kernel("lambda#1", 900, 8, 64)];
        for (moved, reason) in [
            (kernel("lambda#2", 950, 8, 64), ""),
            (kernel("lambda#2", 950, 0, 64), "lambda#2: it has lost its matrix instructions"),
            (kernel("lambda#2", 950, 8, 96), "lambda#2: it spills 96 bytes, up from 64"),
        ] {
            assert_eq!(found(&old, &[kernel("lambda#1", 9, 0, 0), moved]), reason);
        }
        let broken = [kernel("lambda#1", 9, 0, 0), kernel("lambda#2", 0, 0, 0)];
        assert_eq!(
            found(&[kernel("lambda#1", 900, 0, 0)], &broken),
            "lambda#2: it is new or renamed, and cannot run: an error"
        );
    }

    #[test]
    fn a_kernel_and_its_twin_are_renamed_together() {
        let both = |name: &str, matrix| {
            [kernel(name, 90, matrix, 0), kernel(&format!("{name}[rounded]"), 99, matrix, 0)]
        };
        assert_eq!(regressions(&both("a", 8), &both("b", 0)).len(), 2);
    }

    #[test]
    fn a_problem_hides_no_other_loss() {
        let swapped = [(0, 9), (9, 0)].map(|(a, b)| [kernel("a", a, 0, 0), kernel("b", b, 0, 0)]);
        let [old, mut new] = swapped;
        new[0].code_hash = Some("other code".into());
        assert_eq!(found(&old, &new), "b: it no longer runs: an error");
        let emulated =
            |bytes| [Kernel { problem: Some("fp64".into()), ..kernel("a", 9, 0, bytes) }];
        assert_eq!(found(&emulated(0), &emulated(32)), "a: it begins to spill, with 32 bytes");
        assert_eq!(found(&emulated(0), &old[..1]), "a: it no longer runs: an error");
    }
}

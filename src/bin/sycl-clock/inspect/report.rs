//! What `sycl-clock inspect` finds, as it is saved, and how two such reports differ.

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::Path,
};
use sycl_clock::{
    Resources,
    private::files::{self, Schema},
};

const SCHEMA: Schema = Schema { format: "sycl-clock kernels", upgrades: &[] };

/// One kernel on one card. One that does not build has only its names and its `problem`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Kernel {
    pub name: String,
    pub symbol: String,
    pub card: String,
    pub ahead_of_time: bool,
    /// Why the card cannot run it.
    pub problem: Option<String>,
    #[serde(flatten)]
    pub resources: Resources,
    pub spill_bytes: Option<u64>,
    pub private_bytes: Option<u64>,
    pub has_local_arguments: bool,
    pub barriers: Option<u32>,
    /// The size that the occupancy is for, and whether the kernel requires that.
    pub work_group: Option<u64>,
    pub work_group_is_required: bool,
    pub instructions: BTreeMap<String, u64>,
    pub emulated_fp64: bool,
    pub code_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assembly: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    schema: u32,
    pub ocloc: String,
    pub kernels: Vec<Kernel>,
}

#[derive(Serialize)]
pub struct Regression {
    pub name: String,
    pub card: String,
    pub reason: String,
}

impl Report {
    pub fn new(ocloc: String, kernels: Vec<Kernel>) -> Self {
        Self { format: SCHEMA.format.into(), schema: SCHEMA.version(), ocloc, kernels }
    }

    pub fn load(path: &Path) -> Result<Self> {
        SCHEMA.parse(&files::read(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(files::write(path, |out| Ok(serde_json::to_writer_pretty(out, self)?))?)
    }

    /// Lists what has become worse since the baseline.
    pub fn regressions(&self, baseline: &Self) -> Vec<Regression> {
        // Lambdas are numbered anew when one is added, so a kernel is first known by its code.
        let code = |kernel: &'_ Kernel| {
            (
                kernel.card.clone(),
                kernel.code_hash.clone(),
                kernel.resources.occupancy.map(f64::to_bits),
                kernel.problem.clone(),
            )
        };
        let [old, new] = [baseline, self].map(|side| side.kernels.iter().map(code).counts());
        let is_changed = |kernel: &Kernel, own: &HashMap<_, usize>, other: &HashMap<_, usize>| {
            own[&code(kernel)] > other.get(&code(kernel)).copied().unwrap_or(0)
        };
        let before = baseline.kernels.iter().filter(|it| is_changed(it, &old, &new)).collect_vec();
        let after = self.kernels.iter().filter(|it| is_changed(it, &new, &old)).collect_vec();
        let key = |kernel: &'_ Kernel| (kernel.card.clone(), kernel.symbol.clone());
        let (by_name, kept) = (
            HashMap::<_, _>::from_iter(before.iter().map(|it| (key(it), *it))),
            HashSet::<_>::from_iter(after.iter().map(|it| key(it))),
        );
        let gone =
            before.iter().filter(|it| !kept.contains(&key(it))).into_group_map_by(|it| &it.card);
        let added =
            after.iter().filter(|it| !by_name.contains_key(&key(it))).counts_by(|it| &it.card);

        let mut regressions = Vec::new();
        for kernel in after.iter().copied() {
            let gone = gone.get(&kernel.card).map_or(&[][..], |gone| gone);
            let reasons = match (by_name.get(&key(kernel)), gone) {
                (Some(old), _) => losses(old, kernel),
                // If one has gone and one has come, it was renamed.
                (None, [old]) if added[&kernel.card] == 1 => losses(old, kernel),
                _ => {
                    let most = gone.iter().filter_map(|old| old.spill_bytes).max().unwrap_or(0);
                    let spills = kernel.spill_bytes.filter(|&bytes| bytes > most);
                    Vec::from_iter(
                        spills.map(|bytes| format!("it is new, and spills {bytes} bytes")),
                    )
                }
            };
            let (name, card) = (&kernel.name, &kernel.card);
            regressions.extend(reasons.into_iter().map(|reason| Regression {
                name: name.clone(),
                card: card.clone(),
                reason,
            }));
        }
        regressions
    }
}

fn losses(old: &Kernel, new: &Kernel) -> Vec<String> {
    if let Some(problem) = &new.problem {
        return Vec::from_iter(
            old.problem.is_none().then(|| format!("it no longer runs: {problem}")),
        );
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

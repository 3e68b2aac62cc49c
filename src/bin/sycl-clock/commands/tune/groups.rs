//! Divides the candidates into *groups*, each of which has a race and a winner of its own.

use super::{
    attempt::{Attempt, Order, attempt},
    space::{Block, Space, values_of},
    variants::{Subject, Variants},
};
use crate::{
    commands::sweep::{MOST_CANDIDATES, Sweep},
    worker::{
        client::{Halt, Read},
        protocol::Assignment,
    },
};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use sycl_clock::results::Id;

/// In `--for-each`, this stands for the benchmark's name.
pub const NAME: &str = "name";
/// Each race takes a tenth of a second or more, so more groups than this are likely a mistake.
const MOST_GROUPS: usize = 10_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    /// The one benchmark that it has, if each has a group of its own.
    name: Option<String>,
    pub values: Assignment,
}

/// The benchmark and the values that a speed-up is measured against.
pub struct Preset {
    pub values: Assignment,
    pub id: Id,
}

/// What a benchmark showed when it ran as far as its `exec`.
struct Probe {
    id: Id,
    read: Read,
    reached_exec: bool,
}

pub struct Groups<'a> {
    sweep: &'a Sweep,
    /// The values that every preset has: its macros, and each parameter that was given just one.
    settings: Assignment,
    probes: Vec<Probe>,
    pub all: Vec<Group>,
}

fn probe(sweep: &Sweep, variants: &mut Variants, name: &str, values: &Assignment) -> Result<Probe> {
    let order = Order { effort: None, seed: None };
    let Attempt { id, read, outcome } =
        attempt((sweep, variants), (name, values), order, |_| false);
    ensure!(!matches!(outcome, Err(Halt::Interrupted)), "interrupted");
    Ok(Probe { id, read, reached_exec: outcome.is_ok() })
}

impl<'a> Groups<'a> {
    /// `macros` are those of the presets.
    pub fn new(
        sweep: &'a Sweep,
        for_each: &[String],
        macros: Assignment,
        variants: &mut Variants,
    ) -> Result<Self> {
        let settings: Assignment = macros.into_iter().chain(sweep.settings()).collect();
        let probes = sweep.names.iter().map(|name| probe(sweep, variants, name, &settings));
        let probes: Vec<_> = probes.try_collect()?;
        let by_name = for_each.iter().any(|key| key == NAME);
        let mut all = Vec::new();
        for Probe { id, read, .. } in &probes {
            let named = |choice: &Assignment| {
                choice.clone().into_iter().filter(|(key, _)| for_each.contains(key)).collect_vec()
            };
            let sets = sweep.sets(read)?;
            let parts = sets.iter().map(|set| set.iter().map(named).unique().collect_vec());
            for values in parts.multi_cartesian_product() {
                let values = values.into_iter().flatten().collect();
                all.push(Group { name: by_name.then(|| id.name.clone()), values });
                if all.len() > MOST_GROUPS * probes.len() {
                    bail!("--for-each makes too many groups, and the limit is {MOST_GROUPS}");
                }
            }
        }
        // A benchmark that has no axis for a parameter takes its values from those that have one.
        let most = all.iter().map(|group| group.values.len()).max().unwrap_or(0);
        let all = all.into_iter().filter(|group| by_name || group.values.len() == most);
        Ok(Self { sweep, settings, probes, all: all.unique().collect() })
    }

    /// Lists the parameters that the benchmarks are known to read.
    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.probes.iter().flat_map(|probe| probe.read.kinds.keys())
    }

    /// Gives a group's candidates. Its preset is the first benchmark that gets as far as its `exec`. A
    /// program has none of its own.
    pub fn open(&self, group: &Group, variants: &mut Variants) -> Result<(Space, Option<Preset>)> {
        let values: Assignment =
            self.settings.clone().into_iter().chain(group.values.clone()).collect();
        let (mut space, mut preset) = (Space::default(), None);
        for first in &self.probes {
            let name = &first.id.name;
            if group.name.as_ref().is_some_and(|only| only != name) {
                continue;
            }
            // The source's other axes can depend on the group's values.
            let has_axes = first.read.axes.iter().any(|axis| !values.contains_key(&axis.name));
            let is_needed = values != self.settings && (has_axes || preset.is_none());
            let again =
                is_needed.then(|| probe(self.sweep, variants, name, &values)).transpose()?;
            let Probe { id, read, reached_exec } = again.as_ref().unwrap_or(first);
            if *reached_exec && preset.is_none() && matches!(variants.subject, Subject::Files(_)) {
                preset = Some(Preset { values: values.clone(), id: id.clone() });
            }
            let is_within = |choice: &Assignment| {
                choice.iter().all(|(key, value)| group.values.get(key).is_none_or(|it| it == value))
            };
            let mut sets = self.sweep.sets(&first.read.with_axes_of(read))?;
            sets.iter_mut().for_each(|set| set.retain(is_within));
            // An axis that the benchmark ignores comes back if some candidate turns out to read it.
            let is_read = |name: &String| {
                read.kinds.contains_key(name)
                    || first.read.kinds.contains_key(name)
                    || self.sweep.is_macro(name)
            };
            sets.retain(|set| !reached_exec || set.len() < 2 || set[0].keys().any(is_read));
            sets.push(vec![group.values.clone()]);
            if !sets.iter().any(Vec::is_empty) {
                space.add(Block { name: name.clone(), sets, presets: values_of(id) });
            }
        }
        ensure!(
            space.size <= MOST_CANDIDATES as u64,
            "there are over {MOST_CANDIDATES} candidates"
        );
        Ok((space, preset))
    }
}

impl std::fmt::Display for Group {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let values = self.values.iter().map(|(name, value)| format!("{name}={value}"));
        write!(f, "{}", self.name.iter().cloned().chain(values).format(" "))
    }
}

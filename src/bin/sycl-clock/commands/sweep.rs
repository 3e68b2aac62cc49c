//! Which benchmarks run, and with which values of their parameters.

use crate::{
    args::{Axis, Benchmarks, MOST_COMBINATIONS, merged, value_text},
    worker::client::{Halt, Read, Worker},
    worker::library::Kind,
    worker::protocol::{Assignment, parse_value},
};
use anyhow::{Context, Error, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use sycl_clock::{private::text::plain_text, results::Id};

/// A tuning with a time budget sees only a part of its candidates, so it can have this many.
pub const MOST_CANDIDATES: usize = 1_000_000_000_000;

/// The cases to run: each selected benchmark, with each combination of the parameters' values.
pub struct Sweep {
    pub names: Vec<String>,
    /// The axes of the command line, and the sets of parameters that it zips.
    axes: Vec<Axis>,
    zipped: Vec<Vec<String>>,
    /// The macros that a tuning sweeps.
    macros: Vec<Axis>,
    /// Further parameters that the command line names, and that must exist.
    pub expected: Vec<String>,
    most_combinations: usize,
}

/// Gives what can be chosen for each axis, or for each set of zipped ones, which change together.
fn choices(axes: &[Axis], zipped: &[Vec<String>]) -> Result<Vec<Vec<Assignment>>> {
    let mut sets: Vec<Vec<&Axis>> = axes.iter().map(|axis| vec![axis]).collect();
    for names in zipped {
        let is_named = |set: &Vec<&Axis>| set.iter().any(|axis| names.contains(&axis.name));
        if let Some(place) = sets.iter().position(is_named) {
            let joined = sets.extract_if(.., |set| is_named(set)).flatten().collect();
            sets.insert(place, joined);
        }
    }
    let choices_of = |set: &Vec<&Axis>| {
        let lengths =
            || set.iter().map(|axis| format!("`{}` has {}", axis.name, axis.values.len()));
        let is_even = set.iter().map(|axis| axis.values.len()).all_equal();
        ensure!(
            is_even,
            "zipped parameters need equally many values, but {}",
            lengths().join(" and ")
        );
        let choice = |index: usize| {
            set.iter().map(|axis| (axis.name.clone(), axis.values[index].clone())).collect()
        };
        Ok((0..set[0].values.len()).map(choice).unique().collect_vec())
    };
    sets.iter().map(choices_of).collect()
}

fn check_count(choices: &[Vec<Assignment>], most: usize) -> Result<()> {
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    ensure!(count <= most, "the parameters make {count} combinations, and the limit is {most}");
    Ok(())
}

fn combinations(sets: Vec<Vec<Assignment>>) -> impl Iterator<Item = Assignment> {
    sets.into_iter().multi_cartesian_product().map(|parts| parts.into_iter().flatten().collect())
}

impl Sweep {
    /// Checks the axes of the command line. This needs no compiled file, so a mistake shows at once.
    pub fn new(args: &Benchmarks) -> Result<Self> {
        Self::with(args, &[], MOST_COMBINATIONS)
    }

    pub fn for_tuning(args: &Benchmarks, macros: &[Axis]) -> Result<Self> {
        let is_param = |axis: &&Axis| args.params.iter().any(|param| param.name == axis.name);
        if let Some(Axis { name, .. }) = macros.iter().find(is_param) {
            bail!("`{name}` is both a parameter and a macro");
        }
        Self::with(args, macros, MOST_CANDIDATES)
    }

    /// Makes sure that a tuning can see all its candidates.
    pub fn check_size(&self) -> Result<()> {
        check_count(&self.sets(&Read::default())?, MOST_COMBINATIONS)
            .context("a part of so many can be searched with --budget, or left out with --where")
    }

    /// Lists the macros and the command line's parameters.
    pub fn parameters(&self) -> impl Iterator<Item = &String> {
        self.macros.iter().chain(&self.axes).map(|axis| &axis.name)
    }

    pub fn is_macro(&self, name: &str) -> bool {
        self.macros.iter().any(|axis| axis.name == name)
    }

    /// Adds values that no benchmark has given a type. A whole number that is written plainly is one,
    /// and all values of an axis are reals if they are numbers and one has a fraction.
    pub fn with_values(&self, id: Id, values: &Assignment) -> Id {
        values.iter().fold(id, |id, (name, text)| {
            let is = |kind, text: &String| parse_value(name, kind, text).is_ok();
            let is_real =
                self.macros.iter().chain(&self.axes).filter(|axis| axis.name == *name).any(
                    |axis| {
                        !axis.values.iter().all(|it| is(Kind::Integer, it))
                            && axis.values.iter().all(|it| is(Kind::Real, it))
                    },
                );
            let number =
                parse_value(name, if is_real { Kind::Real } else { Kind::Integer }, text).ok();
            let plain = number.filter(|number| is_real || value_text(number) == *text);
            id.param(name, plain.unwrap_or(text.as_str().into()))
        })
    }

    fn with(args: &Benchmarks, macros: &[Axis], most_combinations: usize) -> Result<Self> {
        let axes = merged(args.params.iter().cloned());
        let (zipped, macros, (names, expected)) =
            (args.zipped.clone(), macros.to_vec(), Default::default());
        let sweep = Self { names, axes, zipped, macros, expected, most_combinations };
        check_count(&sweep.sets(&Read::default())?, most_combinations)?;
        Ok(sweep)
    }

    /// Gives what can be chosen for the macros, the command line's axes, and the source's that a
    /// benchmark has `read`, in that order.
    pub fn sets(&self, read: &Read) -> Result<Vec<Vec<Assignment>>> {
        let axes = self.macros.iter().chain(&self.axes).chain(&read.axes);
        let axes = axes.unique_by(|axis| &axis.name).cloned().collect_vec();
        choices(&axes, &[&read.zipped[..], &self.zipped].concat())
    }

    /// Gives what can be chosen for the source's axes alone.
    fn sets_in(&self, read: &Read) -> Result<Vec<Vec<Assignment>>> {
        choices(&read.axes, &[&read.zipped[..], &self.zipped].concat())
    }

    /// Lists the combinations of the macros.
    pub fn variants(&self) -> Result<Vec<Assignment>> {
        let sets = choices(&self.macros, &self.zipped)?;
        Ok(combinations(sets).take(MOST_COMBINATIONS).collect())
    }

    /// Gives the parameters for which the command line has just one value.
    pub fn settings(&self) -> Assignment {
        let single = self.axes.iter().filter(|axis| axis.values.iter().all_equal());
        single.map(|axis| (axis.name.clone(), axis.values[0].clone())).collect()
    }

    /// Picks the benchmarks that the filters choose, and checks the parameters against them.
    pub fn select(&mut self, args: &Benchmarks, workers: &mut [&mut Worker]) -> Result<()> {
        let all = || workers.iter().flat_map(|worker| &worker.names).unique();
        self.names = all().filter(|name| args.selects(name)).cloned().collect();
        ensure!(!self.names.is_empty(), "the filter matches none of: {}", all().join(", "));
        self.check_parameters(workers)
    }

    /// Checks that each parameter exists, and that its values have the right type. A benchmark
    /// names its parameters only as it runs, so this runs benchmarks up to their `exec` until all
    /// are seen.
    fn check_parameters(&self, workers: &mut [&mut Worker]) -> Result<()> {
        let (mut read, mut any_reached_exec) = (BTreeSet::new(), false);
        let named = self
            .axes
            .iter()
            .map(|axis| &axis.name)
            .chain(self.zipped.iter().flatten())
            .chain(&self.expected)
            .filter(|name| !self.is_macro(name))
            .collect_vec();
        let unread = |read: &BTreeSet<String>| named.iter().find(|name| !read.contains(**name));
        for (name, index) in self.names.iter().cartesian_product(0..workers.len()) {
            self.each_case(|assignment| {
                if unread(&read).is_none() {
                    return Ok(None);
                }
                let mut trial = workers[index].trial(name);
                match trial.begin(assignment) {
                    Ok(()) => {
                        any_reached_exec = true;
                        trial.abandon();
                    }
                    Err(Halt::Interrupted) => bail!("interrupted"),
                    Err(_) => {}
                }
                for (parameter, kind) in &trial.read.kinds {
                    let values = self
                        .axes
                        .iter()
                        .filter(|axis| axis.name == *parameter)
                        .flat_map(|axis| &axis.values);
                    values
                        .map(|value| parse_value(parameter, *kind, value))
                        .try_for_each(|value| value.map(drop))
                        .map_err(Error::msg)?;
                    read.insert(parameter.clone());
                }
                Ok(Some(trial.read))
            })?;
        }
        match unread(&read).filter(|_| any_reached_exec) {
            Some(name) if read.is_empty() => bail!("there is no parameter `{name}`, nor any other"),
            Some(name) => {
                bail!("there is no parameter `{name}`; there are: {}", read.iter().join(", "))
            }
            None => Ok(()),
        }
    }

    /// Calls `run` for each case until it gives `None`, with a progress bar on a terminal. It gives
    /// what the benchmark read. A benchmark whose own axes are wrong is handed to `refuse`.
    pub fn each<S>(
        &self,
        state: &mut S,
        mut run: impl FnMut(&mut S, &str, &Assignment) -> Option<Read>,
        mut refuse: impl FnMut(&mut S, &str, String),
    ) -> Result<()> {
        let bar = ProgressBar::new(self.names.len() as u64)
            .with_style(ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}")?)
            .with_finish(ProgressFinish::AndClear);
        for name in &self.names {
            let outcome = self.each_case(|assignment| {
                let values = assignment.iter().map(|(name, value)| format!(" {name}={value}"));
                bar.set_message(plain_text(&format!("{name}{}", values.format(""))));
                Ok(run(state, name, assignment))
            });
            match outcome {
                Ok(true) => bar.inc(1),
                Ok(false) => break,
                Err(error) => refuse(state, name, error.to_string()),
            }
        }
        Ok(())
    }

    /// Goes through the cases of one benchmark, and tells whether `run` let it get to their end.
    fn each_case(&self, mut run: impl FnMut(&Assignment) -> Result<Option<Read>>) -> Result<bool> {
        let (mut covered, mut zipped, mut count) = (Covered::default(), Vec::new(), 0);
        for outer in combinations(choices(&self.axes, &self.zipped)?).take(MOST_COMBINATIONS) {
            if covered.has(&outer) || !self.keeps_together(&outer, &zipped)? {
                continue;
            }
            // Each run shows the axes of the source that it met, on which it took the first values.
            let (mut pending, mut kinds) = (vec![outer.clone()], BTreeMap::new());
            while let Some(mut case) = pending.pop() {
                let Some(read) = run(&case)? else { return Ok(false) };
                zipped = read.zipped.iter().chain(&self.zipped).cloned().collect();
                let sets = self.sets_in(&read)?;
                count += 1;
                check_count(&sets, self.most_combinations)?;
                ensure!(
                    count <= MOST_COMBINATIONS,
                    "there are too many combinations, and the limit is {MOST_COMBINATIONS}"
                );
                for set in sets {
                    let with = |choice: &Assignment| {
                        case.clone().into_iter().chain(choice.clone()).collect()
                    };
                    pending.extend(set[1..].iter().rev().map(with));
                    case.extend(set[0].clone());
                }
                kinds.extend(read.kinds);
            }
            covered.add(&outer, kinds);
        }
        Ok(true)
    }

    /// Whether a combination of the command line's axes is one of those that the source zips.
    fn keeps_together(&self, assignment: &Assignment, zipped: &[Vec<String>]) -> Result<bool> {
        let fits =
            |choice: &Assignment| choice.iter().all(|(name, value)| assignment[name] == *value);
        Ok(zipped.is_empty() || choices(&self.axes, zipped)?.iter().all(|set| set.iter().any(fits)))
    }
}

/// The cases of one benchmark that have already run, so that it is not repeated for each value of a
/// parameter that it ignores, or for two spellings of one value. It maps the parameters that a run
/// read to the values that they had.
#[derive(Default)]
pub struct Covered(HashMap<Vec<(String, Kind)>, HashSet<Values>>);

type Values = Vec<Option<String>>;

impl Covered {
    fn values(assignment: &Assignment, read: &[(String, Kind)]) -> Values {
        let value = |(name, kind): &(String, Kind)| {
            let parsed = parse_value(name, *kind, assignment.get(name)?);
            Some(parsed.map_or_else(|why| why, |value| value.to_string()))
        };
        read.iter().map(value).collect()
    }

    pub fn add(&mut self, assignment: &Assignment, kinds: BTreeMap<String, Kind>) {
        let read =
            kinds.into_iter().filter(|(name, _)| assignment.contains_key(name)).collect_vec();
        let values = Self::values(assignment, &read);
        self.0.entry(read).or_default().insert(values);
    }

    pub fn has(&self, assignment: &Assignment) -> bool {
        self.0.iter().any(|(read, seen)| seen.contains(&Self::values(assignment, read)))
    }
}

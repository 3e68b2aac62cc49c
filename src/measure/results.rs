//! Named measurements, saved as versioned JSON.

use crate::{
    Comparison, Error, Measurement, Result, Verdict,
    base::files::{self, Schema},
};
use serde::{Deserialize, Serialize};
use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fmt,
    hash::{Hash, Hasher},
    path::Path,
};

const SCHEMA: Schema = Schema { format: "sycl-clock results", upgrades: &[] };
/// An error names no more benchmarks of a side than this.
const MOST_NAMED: usize = 5;

/// What identifies a benchmark across runs. It prints as `name[n=1024]`. The values 1 and 1.0 are
/// equal here, since tools that rewrite JSON turn one into the other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Id {
    /// The benchmark's name.
    pub name: String,
    /// The values of its parameters.
    pub params: BTreeMap<String, serde_json::Value>,
}

impl Id {
    /// Adds a parameter.
    #[must_use]
    pub fn param(mut self, name: &str, value: impl Into<serde_json::Value>) -> Self {
        self.params.insert(name.to_owned(), value.into());
        self
    }

    /// The parameters, with each whole number as an integer.
    fn normal_params(&self) -> impl Iterator<Item = (&String, Cow<'_, serde_json::Value>)> {
        self.params.iter().map(|(name, value)| {
            let whole =
                value.as_f64().filter(|&real| value.is_f64() && real == (real as i64) as f64);
            (name, whole.map_or(Cow::Borrowed(value), |real| Cow::Owned((real as i64).into())))
        })
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.normal_params().eq(other.normal_params())
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
        self.normal_params().for_each(|param| param.hash(state));
    }
}

impl From<&str> for Id {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), params: BTreeMap::new() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let param = |(name, value): (_, &serde_json::Value)| match value.as_str() {
            Some(text) => format!("{name}={text}"),
            None => format!("{name}={value}"),
        };
        match self.params.iter().map(param).collect::<Vec<_>>().as_slice() {
            [] => f.pad(&self.name),
            params => f.pad(&format!("{}[{}]", self.name, params.join(", "))),
        }
    }
}

/// A benchmark that was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// The benchmark's name and parameters.
    #[serde(flatten)]
    pub id: Id,
    /// The benchmark's figures.
    #[serde(flatten)]
    pub measurement: Measurement,
    /// What was wrong with the benchmark's output, if it was checked and found wrong.
    pub failed_check: Option<String>,
    /// How it stands to another benchmark of its run, if one was made the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<Against>,
    /// In a tuning, a hash of the code that the candidate was built to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_hash: Option<String>,
}

/// The outcome of comparing a benchmark with the baseline of its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Against {
    /// The benchmark that was the baseline.
    pub baseline: Id,
    /// The baseline's time over this one's. There is none if either has no work.
    pub speedup: Option<f64>,
    /// A confidence interval for the speed-up.
    pub interval: Option<[f64; 2]>,
    /// What the two mean.
    pub verdict: Verdict,
}

impl Against {
    /// Keeps the outcome of a comparison with `baseline`.
    pub fn new(baseline: Id, comparison: &Comparison) -> Self {
        let speedup = Some(comparison.speedup).filter(|speedup| !speedup.is_nan());
        let interval = speedup.map(|_| comparison.interval);
        Self { baseline, speedup, interval, verdict: comparison.verdict }
    }
}

/// The winner of a [race](crate::tune). Its figures are those of the record with its `Id`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Best {
    /// The winner's name and parameters.
    #[serde(flatten)]
    pub id: Id,
    /// The candidates that could not be told from it.
    pub tied: Vec<Id>,
    /// How it stands to the presets, unless those failed.
    pub against: Option<Against>,
    /// The number of candidates that the race saw.
    pub seen: u64,
    /// The number that there were.
    pub candidates: u64,
}

/// Where and when a run was made, and from what.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Provenance {
    /// When it began, in UTC, as in `2026-03-01T14:05:00Z`.
    pub date: String,
    /// The machine's name.
    pub host: String,
    /// The git commit that was checked out, if the code was in a repository.
    pub commit: Option<String>,
    /// Whether the working tree differed from that commit.
    pub dirty: Option<bool>,
    /// The flags that the user added for the compiler.
    pub flags: Vec<String>,
    /// A hash of the contents of every file that the benchmarks were built from.
    pub code_hash: Option<String>,
}

/// A benchmark that gave no figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unmeasured {
    /// The benchmark's name and parameters.
    #[serde(flatten)]
    pub id: Id,
    /// True if it chose not to run, false if it failed.
    pub skipped: bool,
    /// Why the benchmark was skipped, or how it failed.
    pub reason: String,
    /// In a tuning, a hash of the code that the candidate was built to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code_hash: Option<String>,
}

/// The highest rates that were measured on a device: the roofs of a roofline.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Peaks {
    /// The peak rate of `f32` multiply-adds in registers, in GFLOP/s.
    pub gflops: f64,
    /// The peak rate of streaming through global memory, in GB/s.
    pub gigabytes_per_second: f64,
}

impl Peaks {
    /// Makes the peaks from the two rates.
    pub fn new(gflops: f64, gigabytes_per_second: f64) -> Self {
        Self { gflops, gigabytes_per_second }
    }
}

/// The benchmarks of one run.
///
/// ```
/// # use sycl_clock::{Bench, Host, results::{Id, Results}};
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("before.json");
/// let mut results = Results::new();
/// let measurement = Bench::quick().measure(&Host::new(), |_| Ok(vec![1_u8; 4096]))?;
/// results.add(Id::from("vec").param("n", 4096), measurement);
/// results.save(&path)?;
///
/// for (id, comparison) in Results::load(&path)?.compare(&results, 0.05)? {
///     println!("{id}: {comparison}");
/// }
/// # sycl_clock::Result::Ok(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    format: String,
    schema: u32,
    /// The benchmarks that were measured.
    pub results: Vec<Record>,
    /// The benchmarks that were skipped or failed.
    pub unmeasured: Vec<Unmeasured>,
    /// The device's peaks, if the run measured them.
    pub peaks: Option<Peaks>,
    /// The winners, if the run was a tuning.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<Vec<Best>>,
    /// Where the results come from, if that was noted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
    /// Whether the run was cut short, so that benchmarks are missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl Default for Results {
    fn default() -> Self {
        Self::new()
    }
}

impl Results {
    /// Makes an empty set of results.
    pub fn new() -> Self {
        Self {
            format: SCHEMA.format.into(),
            schema: SCHEMA.version(),
            results: Vec::new(),
            unmeasured: Vec::new(),
            peaks: None,
            best: None,
            provenance: None,
            partial: false,
        }
    }

    /// Adds a measurement.
    pub fn add(&mut self, id: impl Into<Id>, measurement: Measurement) -> &mut Record {
        self.results.push(Record {
            id: id.into(),
            measurement,
            failed_check: None,
            against: None,
            code_hash: None,
        });
        let last = self.results.len() - 1;
        &mut self.results[last]
    }

    /// Notes a benchmark that chose not to run.
    pub fn add_skipped(&mut self, id: impl Into<Id>, reason: &str) {
        self.unmeasured.push(Unmeasured {
            id: id.into(),
            skipped: true,
            reason: reason.into(),
            code_hash: None,
        });
    }

    /// Notes a benchmark that failed.
    pub fn add_failed(&mut self, id: impl Into<Id>, reason: &str) {
        self.unmeasured.push(Unmeasured {
            id: id.into(),
            skipped: false,
            reason: reason.into(),
            code_hash: None,
        });
    }

    /// Writes the file whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write(path.as_ref(), |out| Ok(serde_json::to_writer_pretty(out, self)?))
    }

    /// Reads a file of up to 256 MiB that this or an earlier release saved.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        SCHEMA.parse(&files::read(path)?).map_err(|cause| Error::file(path, cause))
    }

    /// Compares each benchmark of `candidate` with the one of the same [`Id`] here, as
    /// [`Comparison::of_runs`] does. Those that only one side has are left out; none in common, or
    /// two of one `Id`, is an error.
    pub fn compare(&self, candidate: &Self, threshold: f64) -> Result<Vec<(Id, Comparison)>> {
        let baseline = self.by_id()?;
        candidate.by_id()?;
        let compare = |record: &Record| {
            let comparison =
                Comparison::of_runs(baseline.get(&record.id)?, &record.measurement, threshold);
            Some(comparison.map(|comparison| (record.id.clone(), comparison)))
        };
        let comparisons =
            candidate.results.iter().filter_map(compare).collect::<Result<Vec<_>>>()?;
        if comparisons.is_empty() {
            let ids = |side: &Self| {
                let first =
                    side.results.iter().take(MOST_NAMED).map(|record| record.id.to_string());
                let more = side.results.len().checked_sub(MOST_NAMED).filter(|&more| more > 0);
                format!(
                    "{:?}{}",
                    first.collect::<Vec<_>>(),
                    more.map(|more| format!(" with {more} more")).unwrap_or_default()
                )
            };
            let (ours, theirs) = (ids(self), ids(candidate));
            return Err(Error::invalid(format!("no benchmark is in both: {ours} and {theirs}")));
        }
        Ok(comparisons)
    }

    fn by_id(&self) -> Result<HashMap<&Id, &Measurement>> {
        let mut by_id = HashMap::new();
        for Record { id, measurement, .. } in &self.results {
            if by_id.insert(id, measurement).is_some() {
                return Err(Error::invalid(format!(
                    "`{id}` is there twice, so it is unclear which to compare"
                )));
            }
        }
        Ok(by_id)
    }
}

//! What `sycl-clock inspect` finds, as it is saved.

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};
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
    pub file: String,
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

/// What the occupancy assumes of a launch.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub work_group: u64,
    pub local_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    format: String,
    schema: u32,
    pub ocloc: String,
    pub launch: Launch,
    pub kernels: Vec<Kernel>,
}

impl Report {
    pub fn new(ocloc: String, launch: Launch, kernels: Vec<Kernel>) -> Self {
        Self { format: SCHEMA.format.into(), schema: SCHEMA.version(), ocloc, launch, kernels }
    }

    pub fn load(path: &Path) -> Result<Self> {
        SCHEMA.parse(&files::read(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        Ok(files::write(path, |out| Ok(serde_json::to_writer_pretty(out, self)?))?)
    }
}

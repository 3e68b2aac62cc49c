//! Gives the figures of a file's kernels on each card.

use super::{
    cards::Card,
    images::{self, Image},
    mix,
    native::{Entry, Native},
    ocloc::Ocloc,
    report::{Kernel, Launch},
    spirv::Module,
};
use crate::build::cache::digest;
use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use std::{collections::HashSet, fs::File, path::Path};
use sycl_clock::private::readable;

const NO_FP64: &str = "it uses fp64, which the card lacks. The figures are those of its emulation, which \
    OverrideDefaultFP64Settings=1 and IGC_EnableDPEmulation=1 turn on";

/// The device code of a file.
#[derive(Default)]
pub struct Code {
    modules: Vec<Module>,
    natives: Vec<Compiled>,
}

/// An image that was compiled ahead of time.
struct Compiled {
    bytes: Vec<u8>,
    /// The version of its card.
    version: Option<[u32; 2]>,
    symbols: Vec<String>,
}

/// SYCL gives a kernel without a work-group a twin, for the ranges that it rounds up.
pub fn name_of(symbol: &str) -> String {
    let is_twin =
        ["__pf_kernel_wrapper", "RoundedRangeKernel"].iter().any(|it| symbol.contains(it));
    readable(symbol).unwrap_or_else(|| symbol.into()) + if is_twin { "[rounded]" } else { "" }
}

impl Code {
    pub fn of(path: &Path) -> Result<Self> {
        let mut code = Self::default();
        #[expect(unsafe_code, reason = "a library can have gigabytes, of which little is read")]
        // SAFETY: The file is only read, and what is kept of it is copied at once.
        let file = unsafe { memmap2::Mmap::map(&File::open(path)?) }?;
        for image in images::of(&file)? {
            match image {
                Image::Spirv(bytes) => code.modules.push(Module::new(&bytes)?),
                Image::Native(bytes) => {
                    let native = Native::new(&bytes)?;
                    code.modules.extend(native.spirv().map(Module::new).transpose()?);
                    let symbols = native.kernels()?.into_iter().map(|kernel| kernel.name).collect();
                    let version = native.version();
                    code.natives.push(Compiled { bytes, version, symbols });
                }
            }
        }
        Ok(code)
    }

    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        let of_modules = self.modules.iter().flat_map(|module| &module.kernels).map(|it| &it.0);
        of_modules.chain(self.natives.iter().flat_map(|native| &native.symbols)).unique()
    }

    /// Code that was compiled ahead of time for a card is read as it is, since that is what runs.
    pub fn inspect(
        &self,
        chosen: &HashSet<&str>,
        cards: &[&Card],
        ocloc: &Ocloc,
        launch: Launch,
    ) -> Result<Vec<Kernel>> {
        let (mut jobs, mut kernels) = (Vec::new(), Vec::new());
        for &card in cards {
            let (on, mut left) = (OnCard { card, ocloc, launch }, chosen.clone());
            for Compiled { bytes, symbols, .. } in
                self.natives.iter().filter(|it| it.version == Some(card.version))
            {
                let wanted = symbols
                    .iter()
                    .filter(|it| left.remove(&***it))
                    .map(|it| (&**it, 0))
                    .collect_vec();
                jobs.push((on, Err(bytes), wanted));
            }
            for module in &self.modules {
                let wanted = module.kernels.iter().filter(|it| left.remove(&*it.0));
                jobs.push((on, Ok(module), wanted.map(|it| (&*it.0, it.1)).collect()));
            }
            kernels.extend(
                left.iter().map(|it| on.failed(it, "it was compiled only for other cards")),
            );
        }
        jobs.retain(|job| !job.2.is_empty());
        let done = jobs.par_iter().map(|(on, code, wanted)| match code {
            Ok(module) => on.compile(module, wanted),
            Err(native) => {
                on.read(native, wanted, Kernel { ahead_of_time: true, ..Kernel::default() })
            }
        });
        kernels.extend(done.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(kernels)
    }
}

#[derive(Clone, Copy)]
struct OnCard<'a> {
    card: &'a Card,
    ocloc: &'a Ocloc,
    launch: Launch,
}

/// The symbols of kernels, each with its id in its module.
type Wanted<'a> = [(&'a str, u32)];

impl OnCard<'_> {
    fn failed(&self, symbol: &str, why: &str) -> Kernel {
        let (name, card) = (name_of(symbol), self.card.name.into());
        Kernel { name, symbol: symbol.into(), card, problem: Some(why.into()), ..Kernel::default() }
    }

    fn compile(&self, module: &Module, wanted: &Wanted) -> Result<Vec<Kernel>> {
        let spirv = module.with_only(&wanted.iter().map(|kernel| kernel.1).collect());
        let why = match self.ocloc.compile(&spirv, self.card, false)? {
            Ok(native) => return self.read(&native, wanted, Kernel::default()),
            Err(why) => why,
        };
        // Halving finds the kernels that are at fault.
        if let [first, second] = <[_; 2]>::from(wanted.split_at(wanted.len() / 2))
            && !first.is_empty()
        {
            let (first, second) =
                rayon::join(|| self.compile(module, first), || self.compile(module, second));
            return Ok([first?, second?].concat());
        }
        let emulated =
            Kernel { emulated_fp64: true, problem: Some(NO_FP64.into()), ..Kernel::default() };
        match (module.has_fp64 && !self.card.has_fp64)
            .then(|| self.ocloc.compile(&spirv, self.card, true))
            .transpose()?
        {
            Some(Ok(native)) => self.read(&native, wanted, emulated),
            _ => Ok(vec![self.failed(wanted[0].0, &why)]),
        }
    }

    /// Gives the figures of kernels, which are otherwise `like` this one.
    fn read(&self, bytes: &[u8], wanted: &Wanted, like: Kernel) -> Result<Vec<Kernel>> {
        let native = Native::new(bytes)?;
        let entries = native
            .kernels()?
            .into_iter()
            .map(|it| (it.name.clone(), it))
            .into_grouping_map()
            .reduce(|it, _, _| it);
        let figures = |&(symbol, _): &(&str, u32)| match entries.get(symbol) {
            Some(entry) => self.figures(entry, &native, like.clone()).context(name_of(symbol)),
            None => Ok(self.failed(symbol, "the compiler has left it out")),
        };
        wanted.par_iter().map(figures).collect()
    }

    fn figures(&self, entry: &Entry, native: &Native, like: Kernel) -> Result<Kernel> {
        let (needs, design, assembly) = (
            &entry.execution_env,
            &self.card.design,
            self.ocloc.disassemble(native, &entry.name, self.card)?,
        );
        let required = needs
            .required_work_group_size
            .iter()
            .copied()
            .reduce(u64::saturating_mul)
            .filter(|&it| it > 0);
        let work_group = required.unwrap_or(self.launch.work_group.min(design.most_group_items));
        let given = if entry.has_local_arguments() { self.launch.local_bytes } else { 0 };
        let (local_bytes, threads) = (
            needs.slm_size.saturating_add(given),
            work_group.div_ceil(needs.simd_size.max(1).into()),
        );
        let room =
            design.room(threads, needs.grf_count.into(), local_bytes, needs.barrier_count > 0);
        let (occupancy, limited_by) = room.map(|room| room.occupancy()).unzip();
        let problem = match occupancy {
            None => Some(format!("a work-group cannot have {local_bytes} bytes of local memory")),
            Some(share) if share == 0.0 || work_group > design.most_group_items => {
                Some(format!("a work-group of {work_group} does not fit in a core"))
            }
            Some(_) => None,
        };
        let mut kernel = Kernel {
            name: name_of(&entry.name),
            symbol: entry.name.clone(),
            card: self.card.name.into(),
            problem: like.problem.or(problem),
            spill_bytes: Some(needs.spill_size),
            private_bytes: Some(entry.private_bytes()),
            has_local_arguments: entry.has_local_arguments(),
            barriers: Some(needs.barrier_count),
            work_group: Some(work_group),
            work_group_is_required: required.is_some(),
            instructions: mix::of(&assembly),
            code_hash: Some(digest([native.code(&entry.name)])),
            assembly: Some(assembly),
            ..like
        };
        let resources = &mut kernel.resources;
        (resources.simd_width, resources.registers) =
            (Some(needs.simd_size), Some(needs.grf_count));
        (resources.local_bytes, resources.occupancy, resources.limited_by) =
            (Some(local_bytes), occupancy, limited_by.flatten());
        Ok(kernel)
    }
}

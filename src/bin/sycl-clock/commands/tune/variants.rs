//! A *variant* is the files as built with one value for each swept macro, or the program as built with
//! one for each parameter that its build names. Variants are built side by side, and only while nothing
//! is measured, since a compiler would disturb the CPU device.

use crate::{
    args::{Axis, Benchmarks},
    build::{Built, Recipe, cache::digest},
    output::say,
    program::whole::{Folder, Program},
    status::is_interrupted,
    worker::{
        client::{Halt, Worker},
        protocol::Assignment,
    },
};
use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    fs,
    path::PathBuf,
    sync::Mutex,
    thread,
};

/// No more workers than this are kept running, since each holds memory on the device.
const MOST_WORKERS: usize = 8;
/// No more compilers than this run at once, since each can need a gigabyte of memory.
const MOST_COMPILERS: usize = 16;
/// If so many variants do not build, the fault is taken to be the file's.
const MOST_TRIED: usize = 32;
/// A message names no more of the variants that have the same code than this.
const MOST_NAMED: usize = 4;

/// What is tuned.
pub enum Subject<'a> {
    Files(Recipe),
    Program(Box<Program<'a>>),
}

enum Made {
    Library(Built),
    Folder(Folder),
}

struct Variant {
    made: Made,
    /// A hash of its machine code.
    code: String,
}

pub struct Variants<'a> {
    pub subject: Subject<'a>,
    pub args: &'a Benchmarks,
    macros: &'a [Axis],
    /// Each variant, or why there is none.
    built: BTreeMap<Assignment, Result<Variant, String>>,
    warnings: HashSet<String>,
    /// The latest in use is at the front.
    workers: VecDeque<(Assignment, Worker)>,
}

pub fn compilers() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MOST_COMPILERS)
}

fn label(variant: &Assignment) -> String {
    variant.iter().map(|(name, value)| format!("{name}={value}")).join(" ")
}

impl Subject<'_> {
    /// `place` tells the user how far the builds have come.
    fn build(&self, variant: &Assignment, place: &str) -> Result<Variant> {
        Ok(match self {
            Self::Files(base) => {
                let defines = variant.iter().map(|(name, value)| format!("-D{name}={value}"));
                let mut recipe = base.clone();
                recipe.flags.extend(defines.clone().map(Into::into));
                let name = [base.name()].into_iter().chain(defines).join(" ");
                let built = recipe.build_quietly(|| say(format!("compiling {name} {place}")))?;
                Variant { code: built.sum.clone(), made: Made::Library(built) }
            }
            Self::Program(program) => {
                let copied = program.has_build().then_some(&*program.project.root);
                let announce = || say(format!("building {} {place}", label(variant)));
                let folder = program.build(copied, variant, announce)?;
                Variant { code: folder.code(), made: Made::Folder(folder) }
            }
        })
    }
}

impl<'a> Variants<'a> {
    pub fn new(subject: Subject<'a>, args: &'a Benchmarks, macros: &'a [Axis]) -> Self {
        let (built, warnings, workers) = Default::default();
        Self { subject, args, macros, built, warnings, workers }
    }

    /// Gives the macros among these values.
    pub fn of(&self, values: &Assignment) -> Assignment {
        let value = |axis: &Axis| Some((axis.name.clone(), values.get(&axis.name)?.clone()));
        self.macros.iter().filter_map(value).collect()
    }

    pub fn is_built(&self, values: &Assignment) -> bool {
        self.built.contains_key(&self.of(values))
    }

    fn get(&self, values: &Assignment) -> Result<&Variant, Halt> {
        let built = self.built.get(&self.of(values)).ok_or(Halt::Interrupted)?;
        built.as_ref().map_err(|why| Halt::Failed(why.clone()))
    }

    /// Builds the variant of the presets. That is the source's own, which defines none of the macros,
    /// or else the first of `others` that builds.
    pub fn build_preset(&mut self, others: &[Assignment]) -> Result<(Assignment, &Built)> {
        let own = Assignment::new();
        if let (Subject::Files(recipe), []) = (&self.subject, self.macros) {
            let built = recipe.build()?;
            let variant = Variant { code: built.sum.clone(), made: Made::Library(built) };
            self.built.insert(own.clone(), Ok(variant));
        }
        let tried = [&own].into_iter().chain(others).take(MOST_TRIED).cloned().collect_vec();
        let mut first = None;
        for wave in tried.chunks(compilers()) {
            self.build(wave)?;
            first = wave.iter().find(|variant| self.built[*variant].is_ok());
            if first.is_some() {
                break;
            }
        }
        let variant = first.unwrap_or(&tried[tried.len() - 1]);
        match &self.built[variant] {
            Ok(Variant { made: Made::Library(built), .. }) => Ok((variant.clone(), built)),
            failed => {
                let why = failed.as_ref().err().cloned().unwrap_or_default();
                bail!("none of the {} variants that were tried builds: {why}", tried.len())
            }
        }
    }

    /// Builds the variants of these values that are not built yet, and waits for all of them.
    pub fn build(&mut self, values: &[Assignment]) -> Result<()> {
        let wanted = values.iter().filter(|one| !self.is_built(one)).map(|one| self.of(one));
        let wanted = wanted.unique().collect_vec();
        if wanted.is_empty() {
            return Ok(());
        }
        let (count, subject) = (wanted.len(), &self.subject);
        let queue = Mutex::new(wanted.into_iter().zip(1..));
        let next = || queue.lock().ok()?.next().filter(|_| !is_interrupted());
        let build = |(variant, place): (Assignment, usize)| {
            let built = subject.build(&variant, &format!("({place} of {count})"));
            (variant, built.map_err(|error| error.root_cause().to_string()))
        };
        let done = thread::scope(|scope| {
            let each = || std::iter::from_fn(next).map(build).collect_vec();
            let threads = (0..compilers().min(count)).map(|_| scope.spawn(each)).collect_vec();
            threads.into_iter().flat_map(|one| one.join().expect("it does not panic")).collect_vec()
        });
        // Ctrl-C ends the compilers too, and that is no fault of their variants.
        ensure!(!is_interrupted(), "interrupted");
        for (_, variant) in &done {
            if let Ok(Variant { made: Made::Library(built), .. }) = variant {
                built.warnings.lines().filter(|&it| self.warnings.insert(it.into())).for_each(say);
            }
        }
        self.built.extend(done);
        Ok(())
    }

    /// Lists the files that hold the code of a candidate that is built.
    pub fn files(&self, values: &Assignment) -> Vec<PathBuf> {
        match (self.get(values).map(|variant| &variant.made), &self.subject) {
            (Ok(Made::Library(built)), _) => vec![built.library.clone()],
            (Ok(Made::Folder(folder)), Subject::Program(program)) => program.files(folder, values),
            _ => Vec::new(),
        }
    }

    /// Gives a hash of the code of a candidate, if that is built.
    pub fn code(&self, values: &Assignment) -> Option<String> {
        let variant = self.get(values).ok()?;
        Some(match variant.made {
            Made::Library(_) => variant.code.clone(),
            Made::Folder(_) => digest(self.files(values).iter().flat_map(fs::read)),
        })
    }

    /// Gives a value for every macro, with which the code is that of these values.
    pub fn complete(&self, values: &Assignment) -> Option<Assignment> {
        let (own, code) = (self.of(values), &self.get(values).ok()?.code);
        let alike =
            self.built.iter().filter(|(_, it)| it.as_ref().is_ok_and(|it| it.code == *code));
        let mut all = [&own].into_iter().chain(alike.map(|(variant, _)| variant));
        all.find(|variant| variant.len() == self.macros.len()).cloned()
    }

    /// Names each set of variants that were built to the same code.
    pub fn of_same_code(&self) -> Vec<String> {
        let swept = self.built.iter().filter(|(variant, _)| !variant.is_empty());
        let coded =
            swept.filter_map(|(variant, it)| Some((&it.as_ref().ok()?.code, label(variant))));
        let sets =
            coded.filter(|(code, _)| **code != digest([""; 0])).into_group_map().into_values();
        let sentence = |set: Vec<String>| {
            let names = set.iter().take(MOST_NAMED).join(", ");
            format!("{} builds gave the same code, such as those of {names}", set.len())
        };
        sets.filter(|set| set.len() > 1).sorted().map(sentence).collect()
    }

    /// Gives the folder in which a program runs with these values, and the program.
    pub fn folder(&mut self, values: &Assignment) -> Result<Option<(&Folder, &Program<'a>)>, Halt> {
        self.build(std::slice::from_ref(values)).map_err(|_| Halt::Interrupted)?;
        Ok(match (&self.get(values)?.made, &self.subject) {
            (Made::Folder(folder), Subject::Program(program)) => Some((folder, program)),
            _ => None,
        })
    }

    /// Gives the worker that runs these values, and builds or starts it if need be.
    pub fn worker(&mut self, values: &Assignment) -> Result<&mut Worker, Halt> {
        let variant = self.of(values);
        let place = self.workers.iter().position(|(running, _)| *running == variant);
        let running = match place.and_then(|place| self.workers.remove(place)) {
            Some(running) => running,
            None => (variant.clone(), self.start(&variant)?),
        };
        self.workers.push_front(running);
        Ok(&mut self.workers[0].1)
    }

    /// Has these values run in a new process next time.
    pub fn restart(&mut self, values: &Assignment) {
        let variant = self.of(values);
        self.workers.retain(|(running, _)| *running != variant);
    }

    fn start(&mut self, variant: &Assignment) -> Result<Worker, Halt> {
        self.build(std::slice::from_ref(variant)).map_err(|_| Halt::Interrupted)?;
        self.workers.truncate(MOST_WORKERS - 1);
        let (Made::Library(built), Subject::Files(recipe)) =
            (&self.get(variant)?.made, &self.subject)
        else {
            unreachable!("only files have workers")
        };
        Worker::start(&recipe.name(), built.library.clone(), self.args).map_err(|error| {
            if is_interrupted() {
                return Halt::Interrupted;
            }
            self.built.insert(variant.clone(), Err(error.to_string()));
            Halt::Failed(error.to_string())
        })
    }
}

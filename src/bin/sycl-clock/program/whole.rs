//! Builds and times a whole program, for `tune` and `compare`.

use super::{child, template::Template};
use crate::{
    args::{Benchmarks, Programs},
    build::{
        cache::digest,
        project::{self, Project},
    },
    output::{names::ShortNames, say},
    worker::{
        client::{Halt, PATIENCE},
        protocol::Assignment,
    },
};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use std::{
    env,
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, Instant, SystemTime},
};
use sycl_clock::{
    Measurement,
    private::of_program,
    profile::{Choice, Kind, Observation, Profile},
    sycl::{Api, devices},
};
use tempfile::{NamedTempFile, TempDir};

/// A program's rows have this in place of a benchmark's name.
pub const NAME: &str = "program";
/// A larger file that a command names and that cannot be run is data, and not code.
const LARGEST_SCRIPT: u64 = 1 << 20;
const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";
/// A launcher's variables begin with these. An MPI program that saw them would try to join its job.
const OF_LAUNCHER: [&str; 3] = ["OMPI_", "PMIX_", "PMI_"];

pub struct Program<'a> {
    pub project: Project,
    build: Option<Template>,
    run: Template,
    check: Option<Template>,
    regions: &'a [String],
    how: &'a Benchmarks,
    /// The parameters that no command names, which become variables of the environment.
    variables: Vec<String>,
    device: Option<String>,
}

/// The folder in which a program was built, and runs.
pub struct Folder {
    root: PathBuf,
    /// What the compiler made there, if it is a copy.
    built: Vec<PathBuf>,
    _copy: Option<TempDir>,
}

impl Folder {
    pub fn code(&self) -> String {
        digest(self.built.iter().map(|file| fs::read(file).unwrap_or_default()))
    }
}

/// Gives the value of `SELECTOR` that leaves a program only the chosen device.
fn selector(how: &Benchmarks) -> Result<String> {
    // Any other value would have changed the devices' numbers.
    ensure!(
        env::var(SELECTOR).ok().is_none_or(|all| all.ends_with(":*")),
        "a program's device is chosen through {SELECTOR}, so leave that unset, or end it in `:*`"
    );
    let selector = how.choice.selector();
    let (api, index) = (selector.select()?.info().api, selector.rank()?[0].index);
    let number = devices()?[..index].iter().filter(|other| other.info().api == api).count();
    let name = match api {
        Api::LevelZero => "level_zero".into(),
        _ => api.to_string().to_lowercase(),
    };
    Ok(format!("{name}:{number}"))
}

impl<'a> Program<'a> {
    /// Takes the program of this index, with the names of the parameters.
    pub fn new(
        args: &'a Programs,
        index: usize,
        how: &'a Benchmarks,
        names: &[&str],
    ) -> Result<Self> {
        let of = |text: &String| Template(text.clone());
        let all = args.program.iter().chain(&args.build).chain(&args.check).map(of).collect_vec();
        let named = all.iter().flat_map(Template::names).collect_vec();
        let variables = names.iter().filter(|name| !named.contains(name)).map(|&it| it.to_owned());
        let variables = variables.unique().collect_vec();
        // Braces are common in a shell, so an unknown name is a slip only if a parameter is left over.
        let is_word = |name: &str| name.chars().all(|it| it.is_alphanumeric() || it == '_');
        let unknown = named.iter().find(|name| !names.contains(name) && is_word(name));
        if let Some((unknown, unused)) = unknown.zip(variables.first()) {
            bail!("there is no parameter `{unknown}`, and no command names `{unused}`");
        }
        if index == 0 && !variables.is_empty() {
            let list = variables.join(", ");
            say(format_args!(
                "no command names these, so they are variables of the environment: {list}"
            ));
        }
        Ok(Self {
            project: Project::here()?,
            build: args.build.as_ref().map(of),
            run: of(&args.program[index]),
            check: args.check.as_ref().map(of),
            regions: &args.regions,
            how,
            variables,
            device: how.choice.device.as_ref().map(|_| selector(how)).transpose()?,
        })
    }

    pub fn has_build(&self) -> bool {
        self.build.is_some()
    }

    pub fn timeout(&self) -> Duration {
        self.how.timeout.unwrap_or(PATIENCE)
    }

    /// Its commands and the choice of kernels, which all shape its figures.
    pub fn settings(&self) -> Vec<String> {
        let commands =
            self.build.iter().chain([&self.run]).chain(&self.check).map(|it| it.0.clone());
        let patterns = self.how.filter.iter().chain(&self.how.exclude).map(ToString::to_string);
        commands.chain(patterns).chain(self.regions.iter().cloned()).collect()
    }

    fn command(&self, template: &Template, root: &Path, values: &Assignment) -> Command {
        let mut command = template.command(values, [&self.project.root, root]);
        command.current_dir(root.join(&self.project.within));
        let inherited = env::vars_os().map(|variable| variable.0);
        for name in
            inherited.filter(|it| OF_LAUNCHER.iter().any(|of| it.to_string_lossy().starts_with(of)))
        {
            command.env_remove(name);
        }
        command.envs(values.iter().filter(|(name, _)| self.variables.contains(name)));
        command.envs(self.device.iter().map(|device| (SELECTOR, device)));
        command
    }

    fn named_files(&self, root: &Path, values: &Assignment) -> Vec<PathBuf> {
        self.run.files(values, [&self.project.root, root], &self.project.within)
    }

    /// Builds in a copy of the files under `copied`, or else in the project itself. `announce` is
    /// called first, if there is a build.
    pub fn build(
        &self,
        copied: Option<&Path>,
        values: &Assignment,
        announce: impl Fn(),
    ) -> Result<Folder> {
        let copy =
            copied.map(|root| self.project.copy(root, &format!("{values:?}"))).transpose()?;
        let root = copy.as_ref().map_or(self.project.root.clone(), |copy| copy.path().into());
        let mut built = Vec::new();
        if let Some(build) = &self.build {
            announce();
            let began = SystemTime::now();
            let mut command = self.command(build, &root, values);
            match child::run(&mut command, Duration::MAX, None, || {}) {
                Err(Halt::Failed(why)) => bail!("it does not build, since {why}"),
                outcome => ensure!(outcome.is_ok(), "interrupted"),
            }
            if copy.is_some() {
                built = project::written(&root, began);
                self.check_apart(&root, values, began, built.is_empty())?;
                built.retain(|file| project::is_built(file));
            }
        }
        Ok(Folder { root, built, _copy: copy })
    }

    /// Makes sure that what was built in the copy `root` since a time is what will run.
    fn check_apart(
        &self,
        root: &Path,
        values: &Assignment,
        since: SystemTime,
        is_empty: bool,
    ) -> Result<()> {
        let root = root.canonicalize()?;
        let [common, own] =
            [&Assignment::new(), values].map(|values| self.named_files(&root, values));
        let is_shared = |file: &PathBuf| {
            let is_ours = file.starts_with(&self.project.root) || project::is_written(file, since);
            is_ours && !file.starts_with(&root) && project::is_built(file)
        };
        // A file that is named after the values is the candidate's own, wherever it lies.
        let is_lost = is_empty && own.len() == common.len();
        ensure!(
            !is_lost && !common.iter().flat_map(fs::canonicalize).any(|file| is_shared(&file)),
            "its program is not built in its own copy of {}, so it could run another's binary. Run \
             the command from the project's folder, with relative paths",
            self.project.root.display()
        );
        Ok(())
    }

    /// Lists the files that hold a candidate's code, as far as they are known.
    pub fn files(&self, folder: &Folder, values: &Assignment) -> Vec<PathBuf> {
        let mut named = self.named_files(&folder.root, values);
        named.retain(|file| {
            file.metadata()
                .is_ok_and(|it| it.permissions().mode() & 0o111 != 0 || it.len() <= LARGEST_SCRIPT)
        });
        named.into_iter().chain(folder.built.iter().cloned()).collect()
    }

    /// Runs it once, and gives the time of its chosen kernels, and what the check found wrong.
    pub fn run(
        &self,
        folder: &Folder,
        values: &Assignment,
    ) -> Result<(Measurement, Option<String>), Halt> {
        let printed = NamedTempFile::new()?;
        let mut command = self.command(&self.run, &folder.root, values);
        let choice = Choice { regions: self.regions.to_vec(), ..Choice::default() };
        let (mut observation, began) = (Observation::of(&mut command, 0, choice)?, Instant::now());
        child::run(&mut command, self.timeout(), Some(printed.reopen()?), || observation.read())?;
        let wall = began.elapsed();
        let figures = self.figures(&observation.finish(false).preview()?, wall);
        let figures = figures.map_err(|why| Halt::Failed(why.to_string()))?;
        let Some(check) = &self.check else { return Ok((figures, None)) };
        let mut command = self.command(check, &folder.root, values);
        command.stdin(File::open(&printed)?);
        match child::run(&mut command, self.timeout(), None, || {}) {
            Err(Halt::Failed(why)) => Ok((figures, Some(why))),
            outcome => outcome.map(|()| (figures, None)),
        }
    }

    fn figures(&self, profile: &Profile, wall: Duration) -> Result<Measurement> {
        let mut rows = profile.rows();
        rows.retain(|row| !matches!(row.kind, Kind::Copy | Kind::Region) && row.times.calls > 0);
        let names = [ShortNames::of(&rows)];
        for (pattern, is_kept) in [(&self.how.filter, true), (&self.how.exclude, false)] {
            let chosen = pattern.as_ref().map(|pattern| ShortNames::choose(&names, pattern));
            rows.retain(|row| chosen.as_ref().is_none_or(|it| it.contains(&row.name) == is_kept));
        }
        let untimed: u64 = rows.iter().map(|row| row.times.untimed_calls).sum();
        ensure!(
            untimed == 0,
            "{untimed} of its launches have no time; `sycl-clock profile` says why"
        );
        let hardware = profile.processes().iter().flat_map(|process| &process.hardware).next();
        let hardware = hardware.filter(|_| !rows.is_empty());
        let hardware = hardware.context("it runs none of the chosen kernels")?.clone();
        let kernels =
            rows.iter().map(|it| (&*it.name, it.times.calls, 1e9 * it.times.total_seconds));
        Ok(of_program(&kernels.collect_vec(), 1e9 * wall.as_secs_f64(), hardware))
    }
}

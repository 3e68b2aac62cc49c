//! `sycl-clock inspect` says what kernels need of Intel's GPUs, and needs none to do so.

use crate::{
    args,
    build::{Recipe, Sides, is_source},
    inspect::{
        cards::Card,
        gate::regressions,
        kernels::{Code, name_of},
        ocloc::Ocloc,
        report::{Kernel, Launch, Report},
    },
    output::{self, names::ShortNames, say},
    status::Status,
};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use std::{
    collections::HashSet,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

/// With more kernels to compile than this, the user is told that it takes a while.
const MANY: usize = 200;

pub fn run(args: &args::Inspect) -> Result<Status> {
    let mut saved =
        args.baseline.as_deref().filter(|path| is_saved(path)).map(Report::load).transpose()?;
    // A saved baseline is compared on its own cards.
    let of_saved = saved.iter().flat_map(|saved| &saved.kernels).map(|kernel| &kernel.card);
    let named = args.cards.iter().chain(of_saved.filter(|_| args.cards.is_empty())).unique();
    let cards: Vec<_> = named
        .map(|name| Card::named(name).with_context(|| format!("--card {name}")))
        .try_collect()?;
    let cards = if cards.is_empty() {
        Card::by_default()
    } else {
        cards.into_iter().unique_by(|it| it.name).collect()
    };
    let ocloc = Ocloc::find(args.driver_options.clone())?;

    let own = Recipe { files: args.files.clone(), flags: args.flags.all() };
    ensure!(
        own.flags.is_empty() || own.files.iter().any(|file| is_source(file)),
        "the files are built already, so flags for the compiler do not apply"
    );
    let mut sides = None;
    let earlier = match (&args.against, &args.baseline) {
        (Some(revision), _) => {
            ensure!(
                own.files.iter().all(|file| is_source(file)),
                "--against builds C++ files. For what is built, use --baseline"
            );
            Some(sides.insert(Sides::against(revision, &own.files, &own.flags)?).recipes[0].clone())
        }
        (_, Some(file)) if saved.is_none() => {
            Some(Recipe { files: vec![file.clone()], ..own.clone() })
        }
        _ => None,
    };
    let (mut report, names) = inspect(&own, None, args, &cards, &ocloc)?;
    ensure!(
        !report.kernels.is_empty(),
        "{}",
        if args.filter.is_some() { "the filter matches no kernel" } else { "there is no kernel" }
    );
    let compiled = earlier
        .map(|recipe| {
            inspect(&recipe, sides.as_ref(), args, &cards, &ocloc).context("the baseline")
        })
        .transpose()?;
    if let Some(saved) = &mut saved {
        let Launch { work_group, local_bytes } = saved.launch;
        ensure!(
            saved.launch == report.launch,
            "the baseline's occupancy is for --work-group {work_group} --local-bytes {local_bytes}, so give those"
        );
        let lacking = cards.iter().find(|card| saved.kernels.iter().all(|it| it.card != card.name));
        ensure!(
            lacking.is_none(),
            "the baseline has no figures for {}",
            lacking.map_or("", |card| card.name)
        );
        let all = saved.kernels.iter().map(|it| (&*it.symbol, it.name.clone())).collect_vec();
        let chosen = choose(&all, args).0.into_iter().map(String::from).collect::<HashSet<_>>();
        saved.kernels.retain(|kernel| chosen.contains(&kernel.symbol));
    }
    let baseline = saved.or(compiled.map(|compiled| compiled.0));

    report.kernels.iter_mut().for_each(|kernel| _ = kernel.assembly.take_if(|_| !args.asm));
    let written = args.save.as_ref().map(|path| report.save(path));
    let regressions =
        baseline.as_ref().map(|baseline| regressions(&baseline.kernels, &report.kernels));
    let mut document = output::inspect::document(&report, regressions.as_deref(), &names);
    if let Some(other) = baseline.map(|it| it.ocloc).filter(|other| *other != report.ocloc) {
        document.notes.push(format!(
            "the baseline is from ocloc {other}, which can change the figures by itself"
        ));
    }
    document.emit(&args.output)?;
    written.transpose()?;
    Ok(Status::of(regressions.is_some_and(|found| !found.is_empty())))
}

/// Whatever is neither C++ nor begins as built code does is taken for a saved report.
fn is_saved(path: &Path) -> bool {
    let mut start = [0; 4];
    let _ = fs::metadata(path)
        .ok()
        .filter(fs::Metadata::is_file)
        .map(|_| fs::File::open(path)?.read_exact(&mut start));
    !is_source(path) && ![*b"\x7fELF", *b"!<ar", spirv::MAGIC_NUMBER.to_le_bytes()].contains(&start)
}

/// Gives the symbols that the filter chooses, of kernels with their names, and the short names.
fn choose<'a>(all: &[(&'a str, String)], args: &args::Inspect) -> (HashSet<&'a str>, ShortNames) {
    let names = [ShortNames::of_names(all.iter().map(|(symbol, name)| (&**name, name != symbol)))];
    let filtered = args.filter.as_ref().map(|filter| ShortNames::choose(&names, filter));
    let chosen =
        all.iter().filter(|(_, name)| filtered.as_ref().is_none_or(|it| it.contains(name)));
    let [names] = names;
    (chosen.map(|kernel| kernel.0).collect(), names)
}

/// The recipe is the baseline of `sides`, if those are given.
fn code_of(file: &Path, recipe: &Recipe, sides: Option<&Sides>) -> Result<Code> {
    if !is_source(file) {
        ensure!(fs::metadata(file)?.is_file(), "it is not a file");
        return Code::of(file);
    }
    // Each file is built alone, since several may have a `main`. Its calls of others do not matter.
    let flags = recipe.flags.iter().cloned().chain(["-Wl,-z,undefs".into()]).collect();
    let built = Recipe { files: vec![file.into()], flags }.build()?;
    if let Some(path) = sides.and_then(|sides| sides.borrowed(&built).into_iter().next()) {
        bail!(
            "it was built with today's {}, so a change in that would not be seen",
            path.display()
        );
    }
    Code::of(&built.library)
}

fn inspect(
    recipe: &Recipe,
    sides: Option<&Sides>,
    args: &args::Inspect,
    cards: &[&Card],
    ocloc: &Ocloc,
) -> Result<(Report, ShortNames)> {
    let read = |file: &PathBuf| code_of(file, recipe, sides).context(file.display().to_string());
    let codes: Vec<_> = recipe.files.iter().map(read).try_collect()?;
    let symbols = codes.iter().flat_map(Code::symbols).unique().collect_vec();
    let all: Vec<_> = symbols.into_par_iter().map(|it| (&**it, name_of(it))).collect();
    let (chosen, names) = choose(&all, args);
    if chosen.len() * cards.len() > MANY {
        say(format_args!(
            "compiling {} kernels for each card, unless they are cached; --filter chooses fewer",
            chosen.len()
        ));
    }
    let launch = Launch { work_group: args.work_group, local_bytes: args.local_bytes };
    let mut kernels = Vec::new();
    for (code, file) in codes.iter().zip(&recipe.files) {
        let own = code.symbols().map(|it| &**it).filter(|it| chosen.contains(it)).collect();
        let found = code.inspect(&own, cards, ocloc, launch).context(file.display().to_string())?;
        kernels
            .extend(found.into_iter().map(|it| Kernel { file: file.display().to_string(), ..it }));
    }
    kernels.sort_by(|a, b| (&a.name, &a.symbol, &a.card).cmp(&(&b.name, &b.symbol, &b.card)));
    Ok((Report::new(ocloc.version.clone(), launch, kernels), names))
}

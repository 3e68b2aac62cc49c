//! `sycl-clock inspect` says what kernels need of Intel's GPUs, and needs none to do so.

use crate::{
    args,
    build::{Recipe, Sides, is_source},
    inspect::{
        cards::Card,
        kernels::{Code, Launch, name_of},
        ocloc::Ocloc,
        report::Report,
    },
    output::{self, names::ShortNames, say},
    status::Status,
};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use std::{collections::HashSet, fs, io::Read, path::Path};

/// With more kernels to compile than this, the user is told that it takes a while.
const MANY: usize = 200;

pub fn run(args: &args::Inspect) -> Result<Status> {
    let saved =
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
    let ocloc = Ocloc::find()?;

    let own = Recipe { files: args.files.clone(), flags: args.flags.all() };
    ensure!(
        own.flags.is_empty() || own.files.iter().any(|file| is_source(file)),
        "the files are built already, so flags for the compiler do not apply"
    );
    let earlier = match (&args.against, &args.baseline) {
        (Some(revision), _) => {
            ensure!(
                own.files.iter().all(|file| is_source(file)),
                "--against builds C++ files. For what is built, use --baseline"
            );
            Sides::against(revision, &own.files, &own.flags)?.recipes.into_iter().next()
        }
        (_, Some(file)) if saved.is_none() => {
            Some(Recipe { files: vec![file.clone()], ..own.clone() })
        }
        _ => None,
    };
    let (mut report, names) = inspect(&own, args, &cards, &ocloc)?;
    ensure!(
        !report.kernels.is_empty(),
        "{}",
        if args.filter.is_some() { "the filter matches no kernel" } else { "there is no kernel" }
    );
    let compiled = earlier
        .map(|recipe| inspect(&recipe, args, &cards, &ocloc).context("the baseline"))
        .transpose()?;
    if let Some(saved) = &saved {
        let lacking = cards.iter().find(|card| saved.kernels.iter().all(|it| it.card != card.name));
        ensure!(
            lacking.is_none(),
            "the baseline has no figures for {}",
            lacking.map_or("", |card| card.name)
        );
    }
    let baseline = saved.or(compiled.map(|compiled| compiled.0));

    report.kernels.iter_mut().for_each(|kernel| _ = kernel.assembly.take_if(|_| !args.asm));
    let written = args.save.as_ref().map(|path| report.save(path));
    let regressions = baseline.as_ref().map(|baseline| report.regressions(baseline));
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

fn inspect(
    recipe: &Recipe,
    args: &args::Inspect,
    cards: &[&Card],
    ocloc: &Ocloc,
) -> Result<(Report, ShortNames)> {
    let (sources, built): (Vec<_>, Vec<_>) =
        recipe.files.iter().cloned().partition(|file| is_source(file));
    let mut code = Code::default();
    // Each file is built alone, since several may have a `main`. Its calls of others do not matter.
    for source in sources {
        let flags = recipe.flags.iter().cloned().chain(["-Wl,-z,undefs".into()]).collect();
        let alone = Recipe { files: vec![source], flags };
        code.add(&alone.build()?.library).context(alone.name())?;
    }
    for file in built {
        ensure!(
            fs::metadata(&file).context(file.display().to_string())?.is_file(),
            "{} is not a file",
            file.display()
        );
        code.add(&file).context(file.display().to_string())?;
    }
    let all: Vec<_> =
        code.symbols().collect_vec().into_par_iter().map(|it| (&**it, name_of(it))).collect();
    let names = [ShortNames::of_names(all.iter().map(|(symbol, name)| (&**name, name != symbol)))];
    let filtered = args.filter.as_ref().map(|filter| ShortNames::choose(&names, filter));
    let chosen =
        all.iter().filter(|(_, name)| filtered.as_ref().is_none_or(|it| it.contains(name)));
    let chosen: HashSet<_> = chosen.map(|kernel| kernel.0).collect();
    if chosen.len() * cards.len() > MANY {
        say(format_args!(
            "compiling {} kernels for each card, unless they are cached; --filter chooses fewer",
            chosen.len()
        ));
    }
    let launch = Launch { work_group: args.work_group, local_bytes: args.local_bytes };
    let [names] = names;
    Ok((Report::new(ocloc.version.clone(), code.inspect(&chosen, cards, ocloc, launch)?), names))
}

//! Builds two versions of a whole program, and runs them in turns.

use super::{provenance, sweep::Sweep};
use crate::{
    args,
    build::git,
    output::{
        comparisons::{Compared, SIDES, Weight},
        say,
    },
    program::{
        template::Template,
        whole::{Folder, NAME, Program},
    },
    status,
    worker::{
        client::{Halt, Read},
        protocol::Assignment,
    },
};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use std::collections::{HashMap, hash_map::Entry};
use sycl_clock::Comparison;

pub fn compare(args: &args::Compare) -> Result<Compared> {
    let (how, count) = (&args.benchmarks, args.programs.program.len());
    ensure!(
        count == 2 || (count == 1 && args.against.is_some()),
        "compare takes --program twice, or once with --against a revision"
    );
    ensure!(how.effort.budget.is_none(), "a program runs to its end, so --budget does not apply");
    let mut sweep = Sweep::new(how)?;
    sweep.names = vec![NAME.into()];
    let names = how.params.iter().map(|axis| &*axis.name).collect_vec();
    let baseline = Program::new(&args.programs, 0, how, &names)?;
    let second = (count == 2).then(|| Program::new(&args.programs, 1, how, &names)).transpose()?;
    let (sides, root) = ([&baseline, second.as_ref().unwrap_or(&baseline)], &baseline.project.root);
    let commit = args.against.as_ref().map(|revision| git::commit(root, revision)).transpose()?;
    let tree = commit.as_ref().map(|commit| git::tree(root, commit)).transpose()?;
    let mut origins = sides.map(provenance::of_program);
    origins[1].date = origins[0].date.clone();
    if commit.is_some() {
        (origins[0].commit, origins[0].dirty) = (commit, Some(false));
    }

    status::catch_interrupts()?;
    let build = Template(args.programs.build.clone().unwrap_or_default());
    let mut folders = HashMap::<_, Folder>::new();
    let mut case = |compared: &mut Compared, values: &Assignment| {
        let mut macros = values.clone();
        macros.retain(|name, _| build.names().contains(&&**name));
        // The baseline has a folder of its own only if it is a revision.
        let keys = [tree.as_ref(), None].map(|tree| (tree, macros.clone()));
        for (key, side) in keys.iter().zip(0..2).rev() {
            if let Entry::Vacant(place) = folders.entry(key.clone()) {
                let copied = key.0.or((!macros.is_empty()).then_some(root)).map(|it| &**it);
                let announce = || say(format_args!("building the {}", SIDES[side]));
                place.insert(sides[side].build(copied, &macros, announce).context(SIDES[side])?);
            }
        }
        let (id, mut turn) = (sweep.with_values(NAME.into(), values), 0);
        let outcome = Comparison::in_turns(args.threshold, |side| {
            turn = side;
            match sides[side].run(&folders[&keys[side]], values)? {
                (figures, None) => Ok(figures),
                (_, Some(why)) => Err(Halt::Failed(format!("its check says that {why}"))),
            }
        });
        match outcome {
            Ok(comparison) => compared.pairs.push((id, comparison)),
            Err(Halt::Interrupted) => {}
            Err(Halt::Failed(why) | Halt::Skipped(why)) => {
                compared.leave(&id, Weight::Failure, format!("the {} failed: {why}", SIDES[turn]))
            }
        }
        anyhow::Ok(())
    };
    let (mut compared, mut outcome) =
        (Compared { provenance: origins.map(Some), ..Compared::default() }, Ok(()));
    let run = |compared: &mut Compared, _: &str, values: &Assignment| {
        outcome = case(compared, values);
        (outcome.is_ok() && !status::is_interrupted()).then(|| Read::of_all(values.keys()))
    };
    sweep.each(&mut compared, run, |compared, name, why| {
        compared.leave(&name.into(), Weight::Failure, why)
    })?;
    outcome.map(|()| compared)
}

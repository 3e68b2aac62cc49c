//! Runs the C++ compilers.

use std::{env, error::Error, fs, iter, path::PathBuf, process::Command, sync::Mutex, thread};

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR").expect("Cargo sets it").into()
}

/// The ordinary C++ compiler, with the flags and the optimisation that Cargo's user has set.
pub fn compiler() -> Result<Command> {
    Ok(cc::Build::new().cpp(true).debug(false).try_get_compiler()?.to_command())
}

/// Gives a line of C++ that includes it for each source file of a folder. One unit then holds them
/// all, since parsing headers is most of the cost of each.
pub fn includes(folder: &str) -> Result<String> {
    let mut includes = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "cpp") {
            includes.push(format!("#include {path:?}\n"));
        }
    }
    includes.sort();
    Ok(includes.concat())
}

pub fn run(command: &mut Command) -> Result<()> {
    // The command's `Debug` would also show the whole environment.
    let words = iter::once(command.get_program()).chain(command.get_args());
    let shown = Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ");
    let output = command.output().map_err(|error| format!("cannot run `{shown}`: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("`{shown}` failed:\n{}", String::from_utf8_lossy(&output.stderr)).into())
}

/// Starts the commands in their order, as many at once as Cargo has jobs.
pub fn in_parallel(commands: Vec<Command>) -> Result<()> {
    let jobs = env::var("NUM_JOBS")?.parse::<usize>()?.min(commands.len());
    let waiting = Mutex::new(commands.into_iter());
    let next = || waiting.lock().ok()?.next();
    let work = || iter::from_fn(next).try_for_each(|mut command| run(&mut command));
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..jobs).map(|_| scope.spawn(work)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })
}

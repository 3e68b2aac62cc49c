//! The worker's own side: the process in which a file's benchmarks run. With a separate process, a
//! crash or a hang loses only one benchmark, and two files never share kernel names. Its stdin is
//! the socket to the command.

use super::{
    library::{self, BenchFile, Closure, Director, Kind},
    outputs::Wanted,
    protocol::{self, Assignment, Reply, Request},
};
use crate::{args, status::Status};
use rustix::process::{self, Signal};
use std::{
    fs::File,
    io,
    os::{fd::AsFd, unix::net::UnixStream},
    sync::mpsc::{self, Receiver},
    thread,
};
use sycl_clock::{Error, Result, private, sycl::Queue};

struct Link {
    socket: UnixStream,
    requests: Receiver<Request>,
}

impl Link {
    fn open() -> io::Result<Self> {
        let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
        // A benchmark that reads its input must not take the requests.
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        let (incoming, (sender, requests)) = (socket.try_clone()?, mpsc::channel());
        thread::spawn(move || {
            protocol::messages(incoming).for_each(|request| _ = sender.send(request));
            // The command is gone. Neither a kernel that hangs nor a child may outlive it.
            process::kill_process_group(process::getpid(), Signal::KILL)
        });
        Ok(Self { socket, requests })
    }

    fn reply(&self, reply: &Reply) -> Result<()> {
        protocol::send(&self.socket, reply).map_err(Error::other)
    }
}

pub fn run(args: &args::Worker) -> anyhow::Result<Status> {
    let link = Link::open()?;
    library::unbuffer_stdout();
    if let Err(error) = serve(args, &link) {
        link.reply(&Reply::Failed(error.to_string()))?;
    }
    Ok(Status::Success)
}

fn serve(args: &args::Worker, link: &Link) -> Result<()> {
    let queue = args.choice.queue()?;
    #[expect(unsafe_code, reason = "running the user's code is what this process is for")]
    // SAFETY: The command has compiled the library with its own header. A fault in the library ends
    // only this process.
    let file = unsafe { BenchFile::open(&args.library) }?;
    private::only_one_runtime()?;
    link.reply(&Reply::Ready(file.names()))?;
    let stage = Stage { link, queue: &queue, file: &file };
    while let Ok(Request::Begin(index, assignment, wanted)) = link.requests.recv() {
        stage.run(index, assignment, wanted, None)?;
    }
    Ok(())
}

/// What every benchmark of the worker runs with.
#[derive(Clone, Copy)]
struct Stage<'a> {
    link: &'a Link,
    queue: &'a Queue,
    file: &'a BenchFile,
}

/// The closures of a benchmark that waits in its `exec`.
#[derive(Clone, Copy)]
struct Waiting<'a> {
    setup: Option<&'a Closure<'a>>,
    work: &'a Closure<'a>,
}

impl Stage<'_> {
    fn run(
        self,
        index: usize,
        assignment: Assignment,
        wanted: Option<Wanted>,
        outer: Option<Waiting>,
    ) -> Result<()> {
        let mut trial = Trial { stage: self, outer, assignment, progress: Progress::BeforeExec };
        let outcome = self.file.run(index, self.queue, &mut trial, wanted);
        self.link.reply(&match (outcome, trial.progress) {
            (_, Progress::Abandoned) => Reply::Done(Default::default()),
            (Ok(declared), _) => Reply::Done(declared),
            (Err(error), _) => Reply::Failed(error.to_string()),
        })
    }

    fn measure(self, Waiting { setup, work }: Waiting, effort: args::Effort) -> Result<()> {
        let measurement = match setup {
            None => effort.bench().measure(self.queue, |queue| work.call(queue)),
            Some(setup) => effort.bench().measure_with_setup(
                self.queue,
                &mut (),
                |queue, ()| setup.call(queue),
                |queue, ()| work.call(queue),
            ),
        };
        self.link.reply(&Reply::Measured(Box::new(measurement?)))
    }
}

#[derive(PartialEq)]
enum Progress {
    BeforeExec,
    AfterExec,
    Abandoned,
}

struct Trial<'a> {
    stage: Stage<'a>,
    outer: Option<Waiting<'a>>,
    assignment: Assignment,
    progress: Progress,
}

impl Director for Trial<'_> {
    fn param(&mut self, name: &str, kind: Kind, mut presets: Vec<String>) -> Result<String> {
        let text = self.assignment.get(name).unwrap_or(&presets[0]).clone();
        presets.retain(|_| !self.assignment.contains_key(name));
        let value = protocol::parse_value(name, kind, &text);
        let shown = value.clone().unwrap_or_else(|_| text.into());
        self.stage.link.reply(&Reply::Param(name.to_owned(), kind, shown, presets))?;
        Ok(args::value_text(&value.map_err(Error::other)?))
    }

    fn zip(&mut self, name: String, is_first: bool) {
        // If the command is gone, this process is being killed.
        let _ = self.stage.link.reply(&Reply::Zip(name, is_first));
    }

    fn exec(&mut self, setup: Option<&Closure>, work: &Closure) -> Result<()> {
        if self.progress != Progress::BeforeExec {
            return Err(Error::other("it calls exec twice: make a benchmark of each"));
        }
        self.progress = Progress::AfterExec;
        let (stage, own) = (self.stage, Waiting { setup, work });
        stage.link.reply(&Reply::AtExec)?;
        loop {
            match (stage.link.requests.recv(), self.outer) {
                (Ok(Request::Measure(effort)), _) => stage.measure(own, effort)?,
                (Ok(Request::MeasureOuter(effort)), Some(outer)) => stage.measure(outer, effort)?,
                (Ok(Request::Begin(index, assignment, wanted)), _) => {
                    stage.run(index, assignment, wanted, Some(own))?
                }
                (Ok(Request::Finish), _) => return Ok(()),
                _ => {
                    self.progress = Progress::Abandoned;
                    return Err(Error::other("abandoned"));
                }
            }
        }
    }
}

//! What the command and its worker say to each other, as lines of JSON over a socket.

use super::{
    library::{Declared, Kind},
    outputs::Wanted,
};
use crate::args::Effort;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Write},
    os::unix::net::UnixStream,
};
use sycl_clock::Measurement;

/// One value for each parameter that the command line sets.
pub type Assignment = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Run the benchmark of this index up to its `exec`. If another waits in its own, this one runs
    /// within that, and gets the requests until it ends.
    Begin(usize, Assignment, Option<Wanted>),
    Measure(Effort),
    /// Measure the benchmark that this one runs within.
    MeasureOuter(Effort),
    /// Leave `exec`, and run the rest of the benchmark.
    Finish,
    /// End the benchmark at its `exec`, without running the rest of it.
    Abandon,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker has started, and these are the names of its benchmarks.
    Ready(Vec<String>),
    /// The benchmark has read this parameter. If no value was assigned, its presets follow.
    Param(String, Kind, Value, Vec<String>),
    /// It zips this parameter, which is the first of a set or else joins the latest.
    Zip(String, bool),
    /// The benchmark has called `exec`, and waits there to be measured.
    AtExec,
    Measured(Box<Measurement>),
    Done(Declared),
    Failed(String),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

/// Reads messages until the other side closes the socket, or sends a line that does not parse.
pub fn messages<T: DeserializeOwned>(socket: UnixStream) -> impl Iterator<Item = T> {
    BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
}

/// Parses a parameter's value, or says what is wrong with it.
pub fn parse_value(name: &str, kind: Kind, text: &str) -> Result<Value, String> {
    let (value, wanted) = match kind {
        Kind::Integer => (text.parse::<i64>().ok().map(Value::from), "a whole number below 2^63"),
        Kind::Natural => {
            let number = text.parse::<i64>().ok().filter(|&number| number >= 0);
            (number.map(Value::from), "a whole number below 2^63 that is not negative")
        }
        Kind::Real => {
            let number = text.parse().ok().and_then(serde_json::Number::from_f64);
            (number.map(Value::from), "a finite number")
        }
        Kind::Flag => (text.to_lowercase().parse::<bool>().ok().map(Value::from), "true or false"),
        Kind::Text => (Some(text.into()), "text"),
    };
    let is_range = text.contains(':') || text.contains("..");
    let hint = if is_range { "; a range is written [FIRST:LAST:STEP]" } else { "" };
    value.ok_or_else(|| format!("the parameter `{name}` is {wanted}, not `{text}`{hint}"))
}

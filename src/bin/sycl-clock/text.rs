//! Text for a terminal, in which users' own stays text.

use itertools::Itertools;
use std::{
    fmt::Display,
    io::{self, Write},
};
use sycl_clock::private::text::plain_text;

/// Escapes text as [`plain_text`] does, but for its line feeds.
pub fn plain_lines(text: &str) -> String {
    text.split('\n').map(plain_text).join("\n")
}

/// Prints lines on stderr, as plain text. Unlike `eprintln!`, it does not panic if stderr is closed.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", plain_lines(&line.to_string()));
}

//! Turns files of benchmarks into libraries that a worker can load.

pub mod cache;
pub mod cmake;
pub mod compiler;
pub mod git;
mod inputs;
mod library;
pub mod project;
mod sides;

pub use library::{Built, Recipe, is_library, is_source};
pub use sides::Sides;

//! The reader's side of the *observer*, the library that sees a process's commands from inside it,
//! through the drivers' interfaces for tools. docs/observer.md describes it.

pub mod channel;
pub mod clock;
pub mod commands;
pub mod floor;
pub mod install;
pub mod names;
pub mod record;

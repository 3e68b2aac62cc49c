//! The reader's side of the *observer*, the library that sees a process's commands from inside it,
//! through the drivers' interfaces for tools. docs/maintainers/observer.md describes it.

#![cfg_attr(not(feature = "cli"), allow(dead_code, reason = "a profile reads more of a record"))]

pub mod device;
pub mod metrics;
pub mod names;
pub mod record;
pub mod wheels;

// These read this process, for the timers.
pub mod attach;
mod exit;
mod hub;
pub mod recorder;

// These read other processes, for the command.
#[cfg(feature = "cli")]
pub mod channel;
#[cfg(feature = "cli")]
pub mod clock;
#[cfg(feature = "cli")]
pub mod commands;
#[cfg(feature = "cli")]
pub mod floor;
#[cfg(feature = "cli")]
pub mod install;
#[cfg(feature = "cli")]
pub mod source;

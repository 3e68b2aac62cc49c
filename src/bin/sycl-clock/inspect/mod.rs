//! Puts the kernels of a built program through Intel's GPU compiler, and reads what that makes.

pub mod cards;
pub mod gate;
mod images;
pub mod kernels;
mod mix;
mod native;
pub mod ocloc;
pub mod report;
mod spirv;

pub use mix::KINDS;

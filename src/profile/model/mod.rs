//! What a profile holds, and how profiles merge.

pub mod details;
mod histogram;
pub mod idle;
pub mod process;
pub mod profile;
pub mod row;
pub mod sizes;
pub mod timeline;
pub mod times;
pub mod tree;

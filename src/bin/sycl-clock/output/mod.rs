//! Results as tables, JSON, CSV, Markdown and HTML pages.

pub mod changes;
pub mod comparisons;
mod document;
mod figures;
mod findings;
mod google;
pub mod header;
mod id_columns;
mod idle;
pub mod inspect;
mod kernels;
pub mod names;
mod page;
mod plot;
pub mod profile;
mod provenance;
pub mod results;
mod shares;
mod table;
pub mod timeline;
mod winners;

pub use crate::text::say;
pub use document::Document;
pub use table::{Cell, Table, name_of};

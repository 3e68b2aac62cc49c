use std::{io, path::PathBuf};

/// Why device code could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No DPC++ compiler is installed.
    #[error(
        "no oneAPI DPC++ compiler was found. Looked for:\n  {}\n\
         Install Intel's oneAPI and source its setvars.sh, or install conda-forge's dpcpp_linux-64, or \
         set SYCL_CLOCK_CXX to the path of icpx. In a checkout of sycl-clock, `scripts/with-sycl` \
         installs one.",
        .looked_for.join("\n  ")
    )]
    NoToolchain {
        /// Each place tried, in order.
        looked_for: Vec<String>,
    },
    /// An environment variable or an option has a value that cannot be used.
    #[error("{0}")]
    Setting(String),
    /// A file could not be read, written or run.
    #[error("{}: {source}", .path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What went wrong with it.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn at<E>(path: impl Into<PathBuf>) -> impl FnOnce(E) -> Self
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let path = path.into();
        |source| Self::File { path, source: io::Error::other(source) }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

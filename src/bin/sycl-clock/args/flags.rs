//! The options that go to the compiler.

use clap::Args;
use std::ffi::OsString;

#[derive(Args)]
pub struct Flags {
    /// Define a macro for the compiler
    #[arg(short = 'D', value_name = "MACRO[=VALUE]")]
    pub defines: Vec<OsString>,
    /// Add a folder of headers for the compiler
    #[arg(short = 'I', value_name = "FOLDER")]
    pub includes: Vec<OsString>,
    /// Other flags for the compiler
    #[arg(last = true, value_name = "FLAGS")]
    pub flags: Vec<OsString>,
}

impl Flags {
    pub fn all(&self) -> Vec<OsString> {
        let defines = self.defines.iter().map(|define| ["-D".into(), define.clone()]);
        let includes = self.includes.iter().map(|folder| ["-I".into(), folder.clone()]);
        defines.chain(includes).flatten().chain(self.flags.iter().cloned()).collect()
    }
}

//! Runs `ocloc`, Intel's GPU compiler as a program, through a cache.

use super::{cards::Card, native::Native};
use crate::build::cache::{self, digest};
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
use std::{
    fs,
    os::unix::process::ExitStatusExt,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};
use sycl_clock::private::saving;

const MISSING: &str = "ocloc, Intel's GPU compiler, cannot be run. Install the package intel-ocloc, \
    which needs no GPU, or run this under scripts/with-ocloc";

pub struct Ocloc {
    pub version: String,
    /// What the program passes to the driver, if not what the runtime does by default.
    options: Option<String>,
    cache: PathBuf,
}

fn run(folder: &Path, arguments: &[&str]) -> Result<Output> {
    Command::new("ocloc")
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .context(MISSING)
}

/// The compiler's first error, without its words on where that is.
fn complaint(output: &Output) -> Option<String> {
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    let (_, error) = said.lines().find_map(|line| line.split_once("error: "))?;
    Some(error.rsplit_once("': ").map_or(error, |parts| parts.1).trim().to_owned())
}

impl Ocloc {
    pub fn find(options: Option<String>) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let ask = |arguments: &[&str]| {
            anyhow::Ok(
                String::from_utf8_lossy(&run(folder.path(), arguments)?.stdout).trim().to_owned(),
            )
        };
        // The compiler proper is a library with a version of its own.
        let version = ask(&["--version"])?;
        let cache = cache::folder()?
            .join("ocloc")
            .join(digest([&version, &ask(&["query", "IGC_REVISION"])?]));
        fs::create_dir_all(&cache).context(cache.display().to_string())?;
        Ok(Self { version, options, cache })
    }

    /// Gives what `make` does, which runs only if the cache lacks it.
    fn cached(
        &self,
        key: &[&[u8]],
        make: impl FnOnce(&Path) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let path = self.cache.join(digest(key));
        let sum = |bytes: &[u8]| digest([bytes]).into_bytes();
        let kept = fs::read(&path).unwrap_or_default();
        if let Some((_, bytes)) =
            kept.split_at_checked(sum(&[]).len()).filter(|it| it.0 == sum(it.1))
        {
            return Ok(bytes.into());
        }
        let bytes = make(tempfile::tempdir()?.path())?;
        saving::write(&path, |out| out.write_all(&[sum(&bytes), bytes.clone()].concat()))
            .context(path.display().to_string())?;
        Ok(bytes)
    }

    /// Does what the card's driver does with SPIR-V. The inner error is the compiler's own.
    pub fn compile(
        &self,
        spirv: &[u8],
        card: &Card,
        emulates_fp64: bool,
    ) -> Result<Result<Vec<u8>, String>> {
        let options = self.options.as_deref().unwrap_or(card.options());
        let options = [options, if emulates_fp64 { "-ze-fp64-gen-emu" } else { "" }].join(" ");
        // IGC takes further options from these.
        let steering =
            std::env::vars_os().filter(|it| it.0.as_encoded_bytes().starts_with(b"IGC_"));
        let steering = format!("{:?}", steering.sorted().collect_vec());
        let made = self.cached(
            &[spirv, card.name.as_bytes(), options.as_bytes(), steering.as_bytes()],
            |folder| {
                fs::write(folder.join("in.spv"), spirv)?;
                let files = ["compile", "-spirv_input", "-file", "in.spv", "-o", "out.bin"];
                let done = run(
                    folder,
                    &[&files[..], &["-device", card.name, "-options", &options]].concat(),
                )?;
                match (fs::read(folder.join("out.bin")), complaint(&done)) {
                    (Ok(native), _) if done.status.success() => Ok(native),
                    (_, Some(why)) => Ok(why.into_bytes()),
                    // A crash is the kernel's problem. Any other failure is the installation's.
                    _ => {
                        let said = String::from_utf8_lossy(&done.stdout);
                        let crashes = [SIGSEGV, SIGABRT, SIGILL, SIGBUS, SIGFPE];
                        let is_crash = done.status.signal().is_some_and(|it| crashes.contains(&it))
                            || said.contains("Internal Compiler Error");
                        ensure!(
                            is_crash,
                            "ocloc {} fails for {}, with {}: {}",
                            self.version,
                            card.name,
                            done.status,
                            said.trim()
                        );
                        Ok(b"the compiler crashes on it".into())
                    }
                }
            },
        )?;
        Ok(if made.starts_with(b"\x7fELF") {
            Ok(made)
        } else {
            Err(String::from_utf8_lossy(&made).into())
        })
    }

    /// Disassembles one kernel's machine code.
    pub fn disassemble(&self, native: &Native, symbol: &str, card: &Card) -> Result<String> {
        let text = self.cached(&[native.code(symbol), card.name.as_bytes()], |folder| {
            // ocloc names its files after the kernels, whose symbols can be too long for that.
            fs::write(folder.join("in.bin"), native.alone(symbol)?)?;
            let done =
                run(folder, &["disasm", "-file", "in.bin", "-dump", "out", "-device", card.name])?;
            fs::read(folder.join("out/.text.kernel.asm")).with_context(|| {
                format!(
                    "ocloc cannot disassemble for {}: {}",
                    card.name,
                    String::from_utf8_lossy(&done.stdout).trim()
                )
            })
        })?;
        Ok(String::from_utf8_lossy(&text).lines().map(str::trim_end).join("\n"))
    }
}

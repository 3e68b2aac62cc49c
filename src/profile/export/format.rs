//! Loads and saves a profile, in this crate's own format or in those of Kokkos Tools.

use super::{kokkos, trace};
use crate::{
    Error,
    base::files::{self, Schema},
    profile::{Process, Profile},
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;
use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

/// Versions 2 and 3 only added keys, and a file may leave those out.
const SCHEMA: Schema = Schema { format: "sycl-clock profile", upgrades: &[|_| (), mark_partial] };
/// The JSON keeps this much of a process's timeline. That is as much as a page can show, and keeps
/// the files of many ranks quick to merge.
const MOST_SAVED_SPANS: usize = 5_000;

/// Version 2 told only in its notes that a process was cut short.
fn mark_partial(file: &mut Value) {
    let signs = ["did not exit in order", "still ran when the program ended", "records are lost"];
    let processes = file.get_mut("processes").and_then(Value::as_array_mut).into_iter().flatten();
    for process in processes.filter_map(Value::as_object_mut) {
        let notes = process.get("notes").map(Value::to_string).unwrap_or_default();
        process.insert("partial".into(), signs.iter().any(|sign| notes.contains(sign)).into());
    }
}

/// A kind of file that a [`Profile`] is saved as, and loaded from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// This crate's versioned JSON. It holds everything, but of a timeline only the first 5,000 events.
    Json,
    /// The binary file of Kokkos Tools' simple kernel timer, for its `kp_reader`.
    KokkosDat,
    /// The JSON file of Kokkos Tools' simple kernel timer.
    KokkosJson,
    /// The timelines, for Perfetto or Chrome. It cannot be loaded.
    Trace,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    schema: u32,
    processes: Vec<Process>,
}

impl Profile {
    /// Reads and merges files of any [`Format`], which is recognised from their content. The first
    /// file that is cut off, or is no profile, gives an error that names it.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> crate::Result<Self> {
        let mut profile = Self::default();
        for path in paths {
            let path = path.as_ref();
            let processes = read(&files::read(path)?, &stem(path));
            profile.processes.extend(processes.map_err(|cause| Error::file(path, cause))?);
        }
        Ok(profile)
    }

    /// Writes one file, atomically. Kokkos's formats do not keep the processes apart.
    pub fn save(&self, path: impl AsRef<Path>, format: Format) -> crate::Result<()> {
        files::write(path.as_ref(), |out| format.write(self, out))
    }
}

impl Format {
    pub(crate) const ALL: [Self; 4] = [Self::Json, Self::KokkosDat, Self::KokkosJson, Self::Trace];

    /// The extension of a file of this format. The file's name is a [`Process::name`], a dot and
    /// this.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Json => "profile.json",
            Self::KokkosDat => "dat",
            Self::KokkosJson => "kokkos.json",
            Self::Trace => "trace.json",
        }
    }

    fn write(self, profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Json => {
                let mut processes = profile.processes.clone();
                processes.iter_mut().for_each(|one| one.timeline.truncate(MOST_SAVED_SPANS));
                let file =
                    File { format: SCHEMA.format.into(), schema: SCHEMA.version(), processes };
                serde_json::to_writer(&mut *out, &file)?;
                writeln!(out)
            }
            Self::KokkosDat => kokkos::write_dat(profile, out),
            Self::KokkosJson => kokkos::write_json(profile, out),
            Self::Trace => trace::write(&profile.processes, out),
        }
    }
}

/// Takes a process's name from the name of its file, for the formats that do not store one.
fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let mut extensions = Format::ALL.map(Format::extension).into_iter().chain(["json"]);
    let stem = extensions.find_map(|extension| name.strip_suffix(extension)?.strip_suffix('.'));
    stem.unwrap_or(&name).to_owned()
}

fn read(bytes: &[u8], stem: &str) -> Result<Vec<Process>, String> {
    // The binary format is tried first, since it has no magic number and may begin with a brace.
    let processes = match kokkos::read_dat(bytes, stem) {
        Ok(process) => vec![process],
        Err(_) if bytes.is_empty() => return Err("it is empty".into()),
        Err(why) => match first_letter(bytes) {
            Some('{') => read_json(bytes, stem)?,
            // A binary file of over 16 bytes has a NUL in it, so this one is text.
            Some(other) if bytes.len() > 16 => {
                return Err(format!("text that begins with {other:?}, so not a JSON profile"));
            }
            _ => return Err(format!("neither a JSON profile nor a whole Kokkos .dat: {why}")),
        },
    };
    processes.iter().try_for_each(Process::check)?;
    Ok(processes)
}

/// Gives the first character that is not white space, or `None` if the bytes are not text.
fn first_letter(bytes: &[u8]) -> Option<char> {
    let head = files::text(&bytes[..bytes.len().min(1024)]);
    head.trim_start().chars().next().filter(|_| !head.contains('\0'))
}

fn read_json(bytes: &[u8], stem: &str) -> Result<Vec<Process>, String> {
    let why_not = match SCHEMA.parse::<File>(bytes) {
        Ok(file) => return Ok(file.processes),
        Err(why_not) => why_not,
    };
    let text = files::text(bytes);
    let keys: HashMap<String, IgnoredAny> =
        serde_json::from_str(&text).map_err(|error| format!("cut off, or not JSON: {error}"))?;
    if keys.contains_key("traceEvents") {
        return Err("a trace, not a profile: open it in Perfetto".into());
    }
    kokkos::read_json(&text, stem, |key| keys.contains_key(key))
        .map_or(Err(why_not), |process| Ok(vec![process?]))
}

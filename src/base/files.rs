//! Reading and writing this crate's files.

use super::saving;
use crate::{Error, Result};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read, Write},
    num::NonZeroU32,
    path::Path,
};

/// The largest file that is read. A file is read whole, so a wrong path, such as that of an endless
/// device, must not use up the memory.
const MOST_BYTES: u64 = 256 << 20;

/// Reads a whole file, up to the limit.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        // The length of a pipe or a device shows only by reading it.
        if file.metadata()?.len() > MOST_BYTES
            || file.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES
        {
            return Err(io::Error::other("larger than the limit of 256 MiB"));
        }
        Ok(bytes)
    };
    read().map_err(|cause| Error::file(path, cause))
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    saving::write(path, content).map_err(|cause| Error::file(path, cause))
}

/// Decodes bytes as UTF-8, unless a byte-order mark names another encoding. Windows shells write
/// redirected output with such a mark.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// One of this crate's JSON formats. Its files name their `format` and their version, the `schema`.
pub struct Schema {
    /// The name by which its files know it.
    pub format: &'static str,
    /// The steps that bring an old file up to date. The first turns version 1 into version 2, and
    /// so on. A change to the format adds a step here, and a sample to tests/saved.
    pub upgrades: &'static [fn(&mut Value)],
}

impl Schema {
    /// The version that this release writes.
    pub const fn version(&self) -> u32 {
        self.upgrades.len() as u32 + 1
    }

    /// Parses a file of this version or of any earlier one.
    pub fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> std::result::Result<T, String> {
        #[derive(Deserialize)]
        struct Head {
            format: String,
            schema: NonZeroU32,
        }
        let (text, format, version) = (text(bytes), self.format, self.version());
        let foreign = |error: serde_json::Error| format!("not a whole file of {format}: {error}");
        let head: Head = serde_json::from_str(&text).map_err(foreign)?;
        match head.schema.get() {
            _ if head.format != format => {
                Err(format!("its format is `{}`, not `{format}`", head.format))
            }
            schema if schema == version => serde_json::from_str(&text).map_err(foreign),
            schema if schema > version => Err(format!(
                "its schema is {schema}, and this release reads up to {version}: upgrade sycl-clock"
            )),
            schema => {
                let mut file: Value = serde_json::from_str(&text).map_err(foreign)?;
                self.upgrades[schema as usize - 1..].iter().for_each(|upgrade| upgrade(&mut file));
                file.get_mut("schema").into_iter().for_each(|schema| *schema = version.into());
                serde_json::from_value(file).map_err(foreign)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_file_of_any_earlier_version_goes_through_each_later_upgrade() {
        let schema = Schema {
            format: "times",
            upgrades: &[
                |file| file["ms"] = (file["ms"].as_i64().unwrap() * 10).into(),
                |file| file["ms"] = (file["ms"].as_i64().unwrap() + 1).into(),
            ],
        };
        let file = |schema: u32, ms: i64| json!({"format": "times", "schema": schema, "ms": ms});
        let parse = |version| schema.parse::<Value>(file(version, 7).to_string().as_bytes());
        assert_eq!([1, 2, 3].map(parse), [71, 8, 7].map(|ms| Ok(file(3, ms))));
        assert!(parse(4).unwrap_err().contains("upgrade sycl-clock") && parse(0).is_err());
    }
}

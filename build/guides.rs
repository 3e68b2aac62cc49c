//! Turns the guides in docs/ into modules, so that rustdoc shows them wherever the crate is.

use std::{env, fs, io, path::Path};

pub fn write() -> io::Result<()> {
    let mut modules = String::new();
    for entry in fs::read_dir("docs")? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".md")) {
            let text = with_links_to_modules(&fs::read_to_string(&path)?);
            modules += &format!("#[doc = {text:?}]\npub mod {} {{}}\n", name.replace('-', "_"));
        }
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("guides.rs"), modules)
}

/// A link to any other file of the project becomes its text, since rustdoc has no page for that.
fn with_links_to_modules(guide: &str) -> String {
    let mut parts = guide.split("](");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (target, rest) = part.split_once(')').unwrap_or_default();
        match (target.split_once(".md").filter(|_| !target.contains('/')), text.rfind('[')) {
            (Some((name, anchor)), _) => {
                text += &format!("](../{}/index.html{anchor}){rest}", name.replace('-', "_"));
            }
            (None, Some(start)) if !target.starts_with('#') && !target.contains("://") => {
                text.replace_range(start - usize::from(text[..start].ends_with('!'))..=start, "");
                text += rest;
            }
            _ => text += &format!("]({part}"),
        }
    }
    text
}

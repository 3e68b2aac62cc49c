//! What a command has to say, apart from the form in which it is said.

use super::{
    page, plot,
    table::{Table, markdown_text},
};
use crate::{
    args::{Format, ONLY_FOR_RESULTS, Output},
    text::{plain_lines, say},
};
use anyhow::{Context, Result};
use itertools::Itertools;
use serde_json::Value;
use std::io::{self, ErrorKind, Write};
use sycl_clock::{
    Warning,
    private::{
        saving,
        text::{plain_text, steers},
    },
};

/// Draws a document's plots. It is called only if an HTML page is asked for.
type Figures<'a> = Box<dyn Fn() -> Result<Vec<plot::Figure>> + 'a>;

pub struct Document<'a> {
    pub(super) title: &'static str,
    pub(super) json: Value,
    /// The tables to print. CSV output holds only the first.
    pub tables: Vec<Table>,
    /// Further tables, which only a page shows.
    pub(super) page_tables: Vec<Table>,
    pub notes: Vec<String>,
    /// Code, each piece with its title.
    pub(super) listings: Vec<(String, String)>,
    /// What was measured, with which a page begins.
    pub(super) facts: Vec<(&'static str, String)>,
    /// What the reader should do. They come last in a terminal, and first on a page.
    pub(super) findings: Vec<String>,
    /// Whether a page has its figures before its tables.
    pub(super) leads_with_figures: bool,
    /// If set, this text takes the place of the tables and the notes in [`Format::Table`].
    pub(super) text: Option<String>,
    pub(super) figures: Figures<'a>,
    /// Gives the document in Google Benchmark's format, if it has results.
    pub(super) google: Option<Box<dyn Fn() -> Value + 'a>>,
}

impl Document<'_> {
    pub fn new(title: &'static str, json: Value) -> Self {
        let (tables, page_tables, notes, text, google) = Default::default();
        let (listings, facts, findings, leads_with_figures) = Default::default();
        Self {
            title,
            json,
            tables,
            page_tables,
            notes,
            listings,
            facts,
            findings,
            leads_with_figures,
            text,
            figures: Box::new(|| Ok(Vec::new())),
            google,
        }
    }

    /// Adds the advice of each warning, once.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        self.notes.extend(warnings.into_iter().sorted().dedup().map(|warning| warning.to_string()));
    }

    pub fn emit(&self, output: &Output) -> Result<()> {
        self.emit_to(&mut io::stdout(), output)
    }

    /// As [`emit`](Self::emit), with `out` in place of stdout.
    pub fn emit_to(&self, out: &mut dyn Write, output: &Output) -> Result<()> {
        let page = output.html.as_ref().map(|path| {
            let page = page::render(&self.page(), &(self.figures)()?);
            saving::write(path, |out| out.write_all(page.as_bytes()))
                .context(path.display().to_string())
        });
        match out.write_all(self.render(output)?.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
            printed => printed.context("cannot print the report")?,
        }
        page.unwrap_or(Ok(()))
    }

    fn page(&self) -> page::Content<'_> {
        let Self { title, listings, facts, findings, notes, leads_with_figures, .. } = self;
        let tables = self.tables.iter().chain(&self.page_tables).flat_map(Table::parts).collect();
        page::Content {
            title,
            listings,
            facts,
            findings,
            tables,
            notes,
            leads_with_figures: *leads_with_figures,
        }
    }

    fn render(&self, output: &Output) -> Result<String> {
        let join = |table: &dyn Fn(&Table) -> String, note: fn(&String) -> String| {
            let notes = self.notes.iter().map(note).collect();
            let findings = self.findings.iter().map(note).join("\n");
            let heading = if findings.is_empty() { "" } else { "Findings\n" };
            // Both formats take lines that are indented for code.
            let listing = |(title, code): &(String, String)| {
                format!("{}\n    {}\n", note(title), plain_lines(code).replace('\n', "\n    "))
            };
            let tables = self.tables.iter().flat_map(Table::parts).map(|part| table(&part));
            let parts = self.listings.iter().map(listing).chain(tables).chain([
                notes,
                heading.into(),
                findings,
            ]);
            parts.filter(|part| !part.is_empty()).join("\n")
        };
        let terminal =
            || join(&|table| table.terminal(output.wide), |note| plain_text(note) + "\n");
        Ok(match output.format {
            Format::Table => self.text.clone().unwrap_or_else(terminal),
            Format::Markdown => {
                join(&Table::markdown, |note| format!("- {}\n", markdown_text(note)))
            }
            Format::Json => json_text(&self.json)?,
            Format::GoogleBenchmark => {
                // This format has no place for warnings or failures, so the table goes beside it.
                let google = self.google.as_ref().context(ONLY_FOR_RESULTS)?;
                let _ = io::stderr().write_all(terminal().as_bytes());
                json_text(&google())?
            }
            Format::Csv => {
                self.notes.iter().for_each(|note| say(plain_text(note)));
                self.tables[0].csv()?
            }
        })
    }
}

/// Prints JSON. Whatever could steer a terminal is escaped, also where JSON does not ask for that.
fn json_text(json: &Value) -> Result<String> {
    let escape =
        |c: char| if steers(c) && c != '\n' { format!("\\u{:04x}", c as u32) } else { c.into() };
    let text = serde_json::to_string_pretty(json)? + "\n";
    Ok(if text.contains(|c| steers(c) && c != '\n') {
        text.chars().map(escape).collect()
    } else {
        text
    })
}

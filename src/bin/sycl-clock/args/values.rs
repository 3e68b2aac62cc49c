//! Parses the values of options.

use anyhow::{Context, Result, ensure};
use regex::Regex;
use serde_json::Value;
use std::time::Duration;

pub fn duration(text: &str) -> Result<Duration> {
    let duration = humantime::parse_duration(text)?;
    ensure!(!duration.is_zero(), "it must be more than 0s");
    Ok(duration)
}

/// Parses a percentage into a share. The `%` is required, since 0.5 could mean either 0.5% or 50%.
pub fn percentage(text: &str) -> Result<f64> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse().ok());
    let percent = percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0);
    Ok(percent.context("write a percentage with its sign, such as 5% or 0.5%")? / 100.0)
}

/// Parses a regular expression. Words that are none, as Kokkos's labels often are, stand for
/// themselves.
pub fn pattern(text: &str) -> Result<Regex> {
    let is_label = |_: &regex::Error| text.contains(' ');
    Ok(Regex::new(text).or_else(|error| {
        if is_label(&error) { Regex::new(&regex::escape(text)) } else { Err(error) }
    })?)
}

pub fn parameter_name(text: &str) -> Result<String> {
    ensure!(!text.trim().is_empty(), "the name is empty");
    Ok(text.trim().to_owned())
}

/// Parses the names of parameters that change together.
pub fn zipped_names(text: &str) -> Result<Vec<String>> {
    let names: Vec<_> = text.split(',').map(|name| name.trim().to_owned()).collect();
    ensure!(
        names.len() > 1 && !names.contains(&String::new()),
        "name two parameters or more, such as m,n"
    );
    Ok(names)
}

/// Formats a parameter's value as it is written on the command line.
pub fn value_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

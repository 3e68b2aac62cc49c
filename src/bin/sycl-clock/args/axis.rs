//! An *axis* is a parameter with the values that it is to take. They are written as a list, `1,2,4`,
//! or as in nvbench: `[1,2,4]`, a range `[0:8:2]`, and after `NAME[pow2]` as powers of two.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use regex::Regex;

/// A larger sweep is refused. Combinations multiply, so it is likely a mistake, and would run long.
pub const MOST_COMBINATIONS: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub name: String,
    pub values: Vec<String>,
}

/// Joins the axes of one name, and sorts all by their names.
pub fn merged(axes: impl Iterator<Item = Axis>) -> Vec<Axis> {
    let by_name = axes.map(|axis| (axis.name, axis.values)).into_group_map().into_iter();
    by_name.sorted().map(|(name, lists)| Axis { name, values: lists.concat() }).collect()
}

pub fn parse(text: &str) -> Result<Axis> {
    let (name, values) = text.split_once('=').context("write it as NAME=VALUE,VALUE")?;
    let (name, values) = (name.trim(), values.trim());
    let plain_name = name.strip_suffix("[pow2]").map(str::trim_end);
    ensure!(!plain_name.unwrap_or(name).is_empty(), "the name is empty");
    // Brackets around anything but numbers are part of a text.
    let bracketed = Regex::new(r"^\[([-+.,:\deE\s]*\d[.,:\s]*)\]$")?.captures(values);
    let mut values = match bracketed.as_ref().map(|found| &found[1]) {
        Some(inside) if inside.contains(':') => range(inside)?,
        Some(inside) => list(inside)?,
        None => list(values)?,
    };
    if plain_name.is_some() {
        values = values.iter().map(|exponent| power_of_two(exponent)).try_collect()?;
    }
    Ok(Axis { name: plain_name.unwrap_or(name).to_owned(), values })
}

fn list(text: &str) -> Result<Vec<String>> {
    if Regex::new(r"(^|,)\s*-?\d{1,3}(,\d{3})*,0\d\d(,|\.|$)")?.is_match(text) {
        bail!("commas separate values here, so write a number without them, as in 1000000");
    }
    // Double quotes hold a value together, as in a line of CSV.
    let line = Regex::new(r#"(^|,)\s+""#)?.replace_all(text, "$1\"");
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).trim(csv::Trim::All).terminator(csv::Terminator::Any(0));
    let values = reader.from_reader(line.as_bytes()).into_records().next().transpose()?;
    let values = values.iter().flatten().map(str::to_owned).collect_vec();
    ensure!(!values.is_empty() && !values.contains(&String::new()), "a value is empty");
    Ok(values)
}

/// Lists a range, which includes its end if a step lands on it.
fn range(text: &str) -> Result<Vec<String>> {
    const HOW: &str = "write a range as [FIRST:LAST] or [FIRST:LAST:STEP]";
    let parts = text.split(':').map(str::trim).collect_vec();
    let (&[first, last], step) = parts.split_first_chunk().context(HOW)?;
    let parts = [first, last, *step.iter().at_most_one().ok().context(HOW)?.unwrap_or(&"1")];
    let reals: Vec<f64> = parts.iter().map(|part| part.parse()).try_collect().context(HOW)?;
    // The slack lets 0.1 three times reach 0.3.
    let steps = ((reals[1] - reals[0]) / reals[2] + 1e-9).floor();
    ensure!(
        steps >= 0.0 && reals[2] != 0.0,
        "its step does not lead from its first value to its last"
    );
    ensure!(
        steps < MOST_COMBINATIONS as f64,
        "it has too many values, and the limit is {MOST_COMBINATIONS}"
    );
    Ok(match parts.map(|part| part.parse::<i64>().map(i128::from)) {
        [Ok(first), Ok(last), Ok(step)] => {
            (0..=(last - first) / step).map(|index| (first + index * step).to_string()).collect()
        }
        _ => {
            // Rounding to twelve digits of the step takes off what binary fractions add.
            let scale = 10_f64.powi(12 - reals[2].abs().log10().ceil() as i32);
            let value =
                |index| ((reals[0] + f64::from(index) * reals[2]) * scale).round() / scale + 0.0;
            (0..=steps as u32).map(|index| value(index).to_string()).collect()
        }
    })
}

fn power_of_two(exponent: &str) -> Result<String> {
    let power = exponent.parse().ok().and_then(|exponent| 2_i64.checked_pow(exponent));
    let power = power
        .with_context(|| format!("after [pow2] come exponents from 0 to 62, not `{exponent}`"));
    Ok(power?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_ranges_and_powers_give_their_values() {
        for (text, values) in [
            ("n = 1, 2", "1|2"),
            ("n=128,256,512", "128|256|512"),
            ("n=[1,2]", "1|2"),
            ("n=[2:9:3]", "2|5|8"),
            ("n=[ 3 : 1 : -1 ]", "3|2|1"),
            ("n=[-1:1]", "-1|0|1"),
            ("n=[-0.1:0.3:0.1]", "-0.1|0|0.1|0.2|0.3"),
            ("n=[9007199254740993:9007199254740994]", "9007199254740993|9007199254740994"),
            ("n[pow2]=[0:20:10]", "1|1024|1048576"),
            ("n[pow2]=3,4", "8|16"),
            (r#"n="16,32", "8,8""#, "16,32|8,8"),
            ("n=16:9,[x],[e]", "16:9|[x]|[e]"),
        ] {
            let axis = parse(text).unwrap();
            assert_eq!((&*axis.name, &*axis.values.join("|")), ("n", values));
        }
    }

    #[test]
    fn what_cannot_be_meant_is_refused_with_the_reason() {
        for (text, reason) in [
            ("n=1,000,000", "commas"),
            ("n=5,1,024", "commas"),
            ("n=", "empty"),
            ("[pow2]=1", "name is empty"),
            ("n=[1:5:0]", "does not lead"),
            ("n=[5:1]", "does not lead"),
            ("n=[1:2:3:4]", "FIRST:LAST"),
            ("n=[0:1e300]", "limit"),
            ("n[pow2]=1024", "exponents"),
        ] {
            let error = format!("{:#}", parse(text).unwrap_err());
            assert!(error.contains(reason), "{text}: {error}");
        }
    }
}

//! A shell command in which `{name}` stands for a parameter's value.
//!
//! Values reach the shell as its arguments, so it never reads one as code, or splits it into words.

use crate::worker::protocol::Assignment;
use regex::{Captures, Regex};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

#[derive(Clone)]
pub struct Template(pub String);

impl Template {
    /// Lists the words in braces. Those after `$` are the shell's own.
    pub fn names(&self) -> Vec<&str> {
        let braces = Regex::new(r"(\$?)\{([^{}\s]+)\}").expect("it is valid");
        let found = braces.captures_iter(&self.0).map(|it| it.extract().1);
        found.filter(|[dollar, _]| dollar.is_empty()).map(|[_, name]| name).collect()
    }

    /// Gives the command. Where the text names the folder `original`, it then means `root`.
    pub fn command(&self, values: &Assignment, [original, root]: [&Path; 2]) -> Command {
        let folder = regex::escape(&original.to_string_lossy());
        let parts =
            format!(r#"(?s)\\[^{{]|['"]|\$?\{{([^{{}}\s]+)\}}|({folder})(?:/|\b{{end-half}})"#);
        let (mut quote, mut arguments) = (None, Vec::<OsString>::new());
        let replace = |part: &Captures| {
            let (text, end) = (&part[0], part.get_match().end());
            let before = &self.0[..end - text.len()];
            let is_whole = (text.ends_with('/') || !self.0[end..].starts_with(['-', '.']))
                && (before.ends_with("-I")
                    || before.ends_with("-L")
                    || !before.ends_with(|it: char| it.is_alphanumeric() || "./_-}~".contains(it)));
            let value = match (part.get(1), part.get(2)) {
                (Some(name), _) if text.starts_with('{') => {
                    values.get(name.as_str()).map(Into::into)
                }
                (_, Some(_)) if is_whole && original != root => Some(root.join("").into()),
                _ => None,
            };
            let Some(value) = value else {
                // A backslash does not hide the quote that ends a text in single quotes.
                let mark = if (quote, text) == (Some('\''), r"\'") { "'" } else { text };
                if let Some(mark) = mark.parse().ok().filter(|it| matches!(it, '\'' | '"')) {
                    quote = if quote == Some(mark) { None } else { quote.or(Some(mark)) };
                }
                return text.to_owned();
            };
            arguments.push(value);
            match (quote, format!("${{{}}}", arguments.len())) {
                (None, argument) => format!("\"{argument}\""),
                (Some('"'), argument) => argument,
                (_, argument) => format!("'\"{argument}\"'"),
            }
        };
        let script = Regex::new(&parts).expect("it is valid").replace_all(&self.0, replace);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &script, "sh"]).args(arguments).stdin(Stdio::null());
        command
    }

    /// Lists the files that its words name, when it runs in the folder `within` of `root`.
    pub fn files(
        &self,
        values: &Assignment,
        [original, root]: [&Path; 2],
        within: &Path,
    ) -> Vec<PathBuf> {
        let fill = |word: String| {
            values
                .iter()
                .fold(word, |word, (name, value)| word.replace(&format!("{{{name}}}"), value))
        };
        let words = shlex::split(&self.0).unwrap_or_default().into_iter();
        let place = |word: String| match word.strip_prefix("~/") {
            Some(rest) => dirs::home_dir().unwrap_or_default().join(rest),
            None => match Path::new(&word).strip_prefix(original) {
                Ok(rest) => root.join(rest),
                Err(_) => root.join(within).join(word),
            },
        };
        words.map(fill).map(place).filter(|path| path.is_file()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word_of_text_however_it_is_quoted() {
        let value = r#"a b'; $(echo no) "*\"#;
        let text =
            r#"printf '[%s]' {v} x"{v} y" '{v} \' \"{v} "it's {v}" {w} ${v:-z} /p/a /p-2 /pq ./p"#;
        let mut command = Template(text.into())
            .command(&[("v".into(), value.into())].into(), ["/p", "/a b"].map(Path::new));
        let expected =
            r#"[V][xV y][V \]["V][it's V][{w}][z][/a b/a][/p-2][/pq][./p]"#.replace('V', value);
        assert_eq!(String::from_utf8(command.output().unwrap().stdout).unwrap(), expected);
    }
}

//! Counts a kernel's instructions by their kind, from its disassembly.

use regex::Regex;
use std::{collections::BTreeMap, sync::LazyLock};

/// Each kind is there, also if it has no instruction.
pub const KINDS: [&str; 9] =
    ["float", "fp64", "matrix", "math", "integer", "memory", "move", "branch", "other"];

pub fn of(assembly: &str) -> BTreeMap<String, u64> {
    // An instruction may begin with a predicate in parentheses. A label ends in a colon.
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^(?:\([^)\n]*\))?[ \t]+([a-z]\w*)([^/\n]*)").expect("it is valid")
    });
    let mut counts = BTreeMap::from(KINDS.map(|kind| (kind.to_owned(), 0)));
    for (_, [operation, operands]) in LINE.captures_iter(assembly).map(|line| line.extract()) {
        let has_type = |wanted: &[&str]| {
            operands
                .split_whitespace()
                .any(|it| it.rsplit_once(':').is_some_and(|it| wanted.contains(&it.1)))
        };
        let kind = match operation {
            "illegal" => continue,
            "dpas" | "dpasw" | "bdpas" => "matrix",
            "send" | "sendc" | "sends" | "sendg" => "memory",
            "math" => "math",
            "mov" | "movi" | "sel" | "csel" => "move",
            "jmpi" | "goto" | "join" | "if" | "else" | "endif" | "while" | "break" | "cont"
            | "halt" | "call" | "calla" | "ret" | "brc" | "brd" => "branch",
            "sync" | "nop" | "wait" => "other",
            _ if has_type(&["df"]) => "fp64",
            _ if has_type(&["f", "hf", "bf"]) => "float",
            _ => "integer",
        };
        counts.entry(kind.into()).and_modify(|count| *count += 1);
    }
    counts
}

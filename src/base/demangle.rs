//! Turns the mangled names of C++ types into readable ones.

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use std::{
    fmt::{self, Write},
    thread,
};

/// The types of kernels that libraries such as Kokkos make nest deeper than the default of 96.
const MOST_DEPTH: u32 = 256;
/// That depth can overflow the 2 MiB of an ordinary thread, so the parser gets a stack of this size.
const STACK_BYTES: usize = 16 << 20;
/// A short mangled name can stand for one of any length. Real ones stay far below this.
const MOST_BYTES: usize = 64 << 10;

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MOST_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Demangles a symbol, or a class's name as `typeid` gives it. Any other text gives `None`.
pub fn demangle(name: &str) -> Option<String> {
    // The letters that stand for built-in types are left alone, since they are ordinary names too.
    let symbol = match name.as_bytes() {
        [b'_', b'Z', ..] => name.to_owned(),
        [b'1'..=b'9' | b'N' | b'Z', ..] => format!("_ZTS{name}"),
        _ => return None,
    };
    thread::scope(|scope| {
        let roomy = thread::Builder::new().stack_size(STACK_BYTES);
        roomy.spawn_scoped(scope, || readable(symbol)).ok()?.join().ok()?
    })
}

fn readable(symbol: String) -> Option<String> {
    let parsing = ParseOptions::default().recursion_limit(MOST_DEPTH);
    let (symbol, mut out) =
        (Symbol::new_with_options(symbol, &parsing).ok()?, Bounded(String::new()));
    symbol
        .structured_demangle(&mut out, &DemangleOptions::new().recursion_limit(MOST_DEPTH))
        .ok()?;
    Some(out.0.strip_prefix("typeinfo name for ").unwrap_or(&out.0).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_and_types_are_demangled_and_labels_are_not() {
        assert_eq!(demangle("_ZTS7spin_nsILm2000EE").unwrap(), "spin_ns<(unsigned long)2000>");
        assert_eq!(demangle("Z4mainEUliE_").unwrap(), "main::{lambda(int)#1}");
        for label in ["", "x", "f", "3D stencil", "Newton", "Zero", "_Z", "_Zfoo"] {
            assert_eq!(demangle(label), None, "{label}");
        }
    }

    #[test]
    fn a_name_that_doubles_at_every_level_or_nests_without_end_is_given_up() {
        let level = |index: usize| format!("S_IS{index}_S{index}_E");
        let doubling = format!("_Z1f1pIiiE{}", (0..10).map(level).collect::<String>());
        assert!(demangle(&doubling).is_some_and(|name| name.len() > 10_000));
        let letter = |index: char| format!("S_IS{index}_S{index}_E");
        assert_eq!(demangle(&(doubling + &('A'..='Z').map(letter).collect::<String>())), None);
        assert_eq!(demangle(&format!("_ZTS{}i", "P".repeat(60_000))), None);
    }
}

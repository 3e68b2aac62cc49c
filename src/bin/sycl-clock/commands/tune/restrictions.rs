//! The conditions of `--where`, which leave candidates out.

use crate::worker::protocol::Assignment;
use anyhow::{Result, anyhow, bail};
use rhai::{AST, Dynamic, Engine, EvalAltResult, OptimizationLevel, Scope};

/// A condition may take this many steps, which no sensible one comes near.
const MOST_STEPS: u64 = 10_000;

pub struct Restrictions {
    engine: Engine,
    conditions: Vec<(String, AST)>,
}

fn typed(text: &str) -> Dynamic {
    let number =
        text.parse().map(Dynamic::from_int).or_else(|_| text.parse().map(Dynamic::from_float));
    let flag = || text.to_lowercase().parse().map(Dynamic::from_bool);
    number.or_else(|_| flag()).unwrap_or_else(|_| text.into())
}

impl Restrictions {
    pub fn new(conditions: &[String]) -> Result<Self> {
        // Its standard functions take milliseconds to set up.
        let mut engine = if conditions.is_empty() { Engine::new_raw() } else { Engine::new() };
        engine.set_optimization_level(OptimizationLevel::None).set_max_operations(MOST_STEPS);
        engine.set_max_string_size(MOST_STEPS as usize).on_print(|_| {}).on_debug(|_, _, _| {});
        let compile = |text: &String| match engine.compile_expression(text) {
            Ok(tree) => Ok((text.clone(), tree)),
            Err(why) => bail!("--where '{text}': {why}. Write it as in C, with ==, && and ||"),
        };
        Ok(Self { conditions: conditions.iter().map(compile).collect::<Result<_>>()?, engine })
    }

    pub fn are_none(&self) -> bool {
        self.conditions.is_empty()
    }

    /// Makes sure that the conditions use no other names than these.
    pub fn check_names<'a>(&mut self, names: impl Iterator<Item = &'a String>) -> Result<()> {
        let scope = Scope::from_iter(names.map(|name| (name.clone(), Dynamic::UNIT)));
        self.engine.set_strict_variables(true);
        self.conditions.iter().try_for_each(|(text, _)| {
            let tree = self.engine.compile_expression_with_scope(&scope, text);
            tree.map(drop).map_err(|why| anyhow!("--where '{text}': {why}"))
        })
    }

    /// A condition holds if it has a name that the values lack. Of two values for a name, the later
    /// counts.
    pub fn allow<'a>(&self, values: impl IntoIterator<Item = &'a Assignment>) -> Result<bool> {
        if self.are_none() {
            return Ok(true);
        }
        let all = values.into_iter().flatten();
        let mut scope = Scope::from_iter(all.map(|(name, text)| (name.clone(), typed(text))));
        for (text, tree) in &self.conditions {
            match self.engine.eval_ast_with_scope(&mut scope, tree).map_err(|error| *error) {
                Ok(true) | Err(EvalAltResult::ErrorVariableNotFound(..)) => {}
                Ok(false) => return Ok(false),
                Err(why) => bail!("--where '{text}': {why}"),
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(condition: &str) -> Result<bool> {
        let values = [("tile", "16"), ("x", "0.5"), ("way", "a b"), ("wide", "True")];
        let values = values.map(|(name, value)| (name.into(), value.into())).into();
        Restrictions::new(&[condition.into()])?.allow([&values])
    }

    #[test]
    fn numbers_text_and_flags_are_what_they_look_like() {
        assert!(judge(r#"tile * x <= 8 && 100 / tile == 6 && (way == "a b" || !wide)"#).unwrap());
        assert!(!judge("48 % tile != 0").unwrap() && judge("absent > 1").unwrap());
    }

    #[test]
    fn a_condition_that_cannot_be_judged_is_named() {
        let deep = format!("{}true{}", "(".repeat(9_999), ")".repeat(9_999));
        for condition in
            ["tile = 16", "tile > 1 and wide", "tile + 1", "1 / (tile - 16) > 0", &deep]
        {
            assert!(judge(condition).unwrap_err().to_string().starts_with("--where '"));
        }
    }
}

//! A SPIR-V module, and the kernels in it.

use anyhow::{Context, Result};
use spirv::{Capability, Op};
use std::{collections::HashSet, iter};

const HEADER_WORDS: usize = 5;

pub struct Module {
    words: Vec<u32>,
    /// The symbol and the id of each kernel.
    pub kernels: Vec<(String, u32)>,
    pub has_fp64: bool,
}

/// Gives each instruction's words, and `None` for one that does not fit.
fn instructions(words: &[u32]) -> impl Iterator<Item = Option<(Option<Op>, &[u32])>> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    iter::from_fn(move || {
        let first = *rest.first()?;
        let parts = rest.split_at_checked(first as usize >> 16).filter(|parts| !parts.0.is_empty());
        rest = parts.map_or(&[], |parts| parts.1);
        Some(parts.map(|(whole, _)| (Op::from_u32(first & 0xffff), whole)))
    })
}

impl Module {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let words = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        let (mut kernels, mut has_fp64) = (Vec::new(), false);
        for instruction in instructions(&words) {
            match instruction.context("its SPIR-V is damaged")? {
                (Some(Op::Capability), &[_, which]) => {
                    has_fp64 |= which == Capability::Float64 as u32
                }
                (Some(Op::EntryPoint), [_, _, id, name @ ..]) => {
                    let name =
                        name.iter().flat_map(|word| word.to_le_bytes()).take_while(|&it| it != 0);
                    kernels.push((String::from_utf8_lossy(&Vec::from_iter(name)).into(), *id));
                }
                _ => {}
            }
        }
        Ok(Self { words, kernels, has_fp64 })
    }

    /// Gives the module with only these kernels. The compiler drops the code that they do not call.
    pub fn with_only(&self, ids: &HashSet<u32>) -> Vec<u8> {
        let is_kept = |instruction: &(Option<Op>, &[u32])| match instruction {
            (Some(Op::EntryPoint), [_, _, id, ..]) => ids.contains(id),
            (Some(Op::ExecutionMode | Op::ExecutionModeId), [_, id, ..]) => ids.contains(id),
            _ => true,
        };
        let kept = instructions(&self.words).flatten().filter(is_kept).flat_map(|it| it.1);
        self.words
            .iter()
            .take(HEADER_WORDS)
            .chain(kept)
            .flat_map(|word| word.to_le_bytes())
            .collect()
    }
}

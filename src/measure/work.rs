//! The work that a user declares for one call, and whether the rates that follow can be believed.

use super::{Cache, Measurement, Warning};
use crate::{Counters, Error, Result};

/// A call that moves this many times the cache's size gains little from the cache.
const BEYOND_CACHE: u64 = 4;
/// Writes that are still in the cache at the end let such a call pass the memory's rate by up to
/// this factor.
const CACHE_GAIN: f64 = 1.35;
/// With this many operations for each byte, a kernel is bound by its arithmetic, and the cache does
/// not flatter it.
const COMPUTE_BOUND: u64 = 4;

/// Declared work is far from the counted work if either is this many times the other.
const FAR: f64 = 1.5;

/// Refuses a count with its top bit set, which is what a negative number turns into.
pub fn check(work: [Option<u64>; 3]) -> Result<()> {
    let counts = ["flops", "bytes", "elements"].into_iter().zip(work);
    match counts.filter_map(|(name, count)| Some((name, count? as i64))).find(|count| count.1 < 0) {
        Some((name, count)) => Err(Error::invalid(format!(
            "the declared {name} are negative, {count}: compute them in 64 bits, so they cannot wrap"
        ))),
        None => Ok(()),
    }
}

impl Measurement {
    /// Declares the work of one call after it was measured, as [`Bench::flops`](crate::Bench::flops)
    /// and its like do before. It sets the warnings about rates, and refuses a negative count.
    pub fn declare(
        &mut self,
        flops: Option<u64>,
        bytes: Option<u64>,
        elements: Option<u64>,
    ) -> Result<()> {
        check([flops, bytes, elements])?;
        (self.flops, self.bytes, self.elements) = (flops, bytes, elements);
        self.set(Warning::MiscountedWork, self.is_miscounted());
        let Some(limits) = self.limits else { return Ok(()) };
        let moved = bytes.unwrap_or(0);
        let of_memory = limits.memory_gigabytes_per_second.map(|rate| CACHE_GAIN * rate);
        let most_bytes = of_memory.filter(|_| moved / BEYOND_CACHE > limits.cache_bytes);
        let is_impossible = self.gflops() > Some(limits.gflops)
            || self.gigabytes_per_second() > most_bytes.or(Some(limits.gigabytes_per_second));
        let fits_cache = self.cache == Cache::Warm
            && self.gigabytes_per_second().is_some()
            && (1..=limits.cache_bytes).contains(&moved)
            && flops.unwrap_or(0) / COMPUTE_BOUND < moved;
        self.set(Warning::ImpossibleRate, is_impossible);
        self.set(Warning::FitsCache, fits_cache);
        Ok(())
    }

    fn set(&mut self, warning: Warning, is_found: bool) {
        self.warnings.retain(|other| *other != warning);
        self.warnings.extend(is_found.then_some(warning));
    }

    /// Only a call that launches each of its kernels once, and does nothing else, is counted whole.
    fn is_miscounted(&self) -> bool {
        let each = self.commands.iter().map(|one| one.counters.as_ref().filter(|_| one.count == 1));
        let Some(all) = each.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else {
            return false;
        };
        let pair = |declared: Option<u64>, of: fn(&Counters) -> Option<u64>| {
            Some((
                declared? as f64,
                all.iter().map(|it| Some(of(it)? as f64)).sum::<Option<f64>>()?,
            ))
        };
        let is_exact = all.iter().all(|counters| !counters.operations_are_bounds);
        // What the caches hold need not come from memory, or go there, during the launch.
        let cached = self.limits.map_or(f64::INFINITY, |limits| 2.0 * limits.cache_bytes as f64);
        pair(self.flops, Counters::flops).is_some_and(|(declared, counted)| {
            declared > FAR * counted || (is_exact && counted > FAR * declared)
        }) || pair(self.bytes, Counters::bytes).is_some_and(|(declared, counted)| {
            declared.max(counted) > FAR * declared.min(counted) + cached
        })
    }
}

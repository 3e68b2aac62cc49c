//! Draws the points of one race, without those that are left out or would repeat a candidate.

use super::{
    restrictions::Restrictions,
    space::{Block, Space, fits, values_of},
    variants::{self, Variants},
};
use crate::{
    args::MOST_COMBINATIONS,
    commands::sweep::{Covered, Sweep},
    status::is_interrupted,
    worker::{client::Read, library::Kind, protocol::Assignment},
};
use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use std::collections::{HashMap, HashSet, VecDeque};
use sycl_clock::results::Id;

/// While it looks for more variants to build at once, a draw sets no more candidates aside than this.
const MOST_AHEAD: usize = 64;
/// Up to so many points are all sifted before the race, which takes about a second.
const MOST_SIFTED: u64 = 1_000_000;
/// A draw gives up after so many points in a row that are no candidates.
const MOST_MISSES: usize = 100_000;

/// Tells by a point and its values whether it is in this rank's share.
type IsOwn<'a> = &'a dyn Fn(u64, &Assignment) -> bool;

/// What decides which points are candidates.
#[derive(Clone, Copy)]
pub struct Sieve<'a> {
    pub restrictions: &'a Restrictions,
    /// It is there if the candidates are shared among ranks.
    pub is_own: Option<IsOwn<'a>>,
    /// Whether there is a time budget, so that not every candidate may be seen.
    pub samples: bool,
}

pub struct Drawing<'a> {
    pub space: Space,
    sieve: Sieve<'a>,
    /// The points from here on were added by this rank, and so are its own.
    shared_points: u64,
    /// Points that are drawn before any other.
    pub ahead: VecDeque<u64>,
    /// These find the points that repeat a candidate, since its benchmark ignores what they differ in.
    covered: HashMap<String, Covered>,
    seen: HashSet<Id>,
    /// The points that are known to be no candidates.
    misses: u64,
}

impl<'a> Drawing<'a> {
    pub fn new(space: Space, sieve: Sieve<'a>) -> Result<Self> {
        let (shared_points, (ahead, covered, seen, misses)) = (space.size, Default::default());
        let mut drawing = Self { space, sieve, shared_points, ahead, covered, seen, misses };
        let sifts = !sieve.restrictions.are_none() || sieve.is_own.is_some();
        for point in (0..shared_points).take_while(|_| sifts && shared_points <= MOST_SIFTED) {
            if !drawing.passes(point)? {
                drawing.space.take(point);
            }
        }
        let count = drawing.counts().1;
        ensure!(
            sieve.samples || count <= MOST_COMBINATIONS as u64,
            "there are {count} candidates, and without --budget the limit is {MOST_COMBINATIONS}"
        );
        Ok(drawing)
    }

    pub fn samples(&self) -> bool {
        self.sieve.samples
    }

    /// The candidates that were seen, and all that there are.
    pub fn counts(&self) -> (u64, u64) {
        (self.seen.len() as u64, self.space.size - self.misses)
    }

    /// Gives the values of the points that are not drawn yet.
    pub fn left(&self) -> Vec<Assignment> {
        self.space.undrawn().map(|point| self.space.at(point).1).collect()
    }

    /// Counts a point as a miss, unless it passes the sieve.
    fn passes(&mut self, point: u64) -> Result<bool> {
        ensure!(!is_interrupted(), "interrupted");
        let (block, values) = (self.space.block_at(point), self.space.at(point).1);
        let is_own = |is_own: IsOwn| point >= self.shared_points || is_own(point, &values);
        let passes = self.sieve.is_own.is_none_or(is_own)
            && self.sieve.restrictions.allow([&block.presets, &values])?;
        self.misses += u64::from(!passes);
        Ok(passes)
    }

    /// Takes a point, and tells whether it is a candidate that had not been drawn.
    pub fn take(&mut self, point: u64) -> Result<bool> {
        Ok(self.space.take(point).is_some() && self.passes(point)?)
    }

    pub fn take_first(&mut self) -> Result<Option<u64>> {
        self.sift(Space::draw_in_order)
    }

    fn sift(&mut self, draw: impl Fn(&mut Space) -> Option<u64>) -> Result<Option<u64>> {
        for _ in 0..MOST_MISSES {
            match draw(&mut self.space) {
                Some(point) if !self.passes(point)? => {}
                drawn => return Ok(drawn),
            }
        }
        Ok(None)
    }

    /// If the next candidate needs a build, this draws more, to keep every core compiling.
    fn draw_ahead(
        &mut self,
        near: Option<u64>,
        variants: &mut Variants,
        bar: &ProgressBar,
    ) -> Result<()> {
        let (mut unbuilt, samples) = (HashSet::new(), self.samples());
        let draw = |space: &mut Space| match samples {
            true => near.and_then(|near| space.draw_near(near)).or_else(|| space.draw_at_random()),
            false => space.draw_in_order(),
        };
        while let Some(point) = self.sift(draw)? {
            self.ahead.push_back(point);
            let values = self.space.at(point).1;
            unbuilt.extend((!variants.is_built(&values)).then(|| variants.of(&values)));
            if unbuilt.is_empty()
                || unbuilt.len() >= variants::compilers()
                || self.ahead.len() == MOST_AHEAD
            {
                break;
            }
        }
        if unbuilt.is_empty() {
            Ok(())
        } else {
            bar.suspend(|| variants.build(&Vec::from_iter(unbuilt)))
        }
    }

    /// The preset has run before it is drawn, and is no repeat of itself.
    pub fn draw(
        &mut self,
        near: Option<u64>,
        variants: &mut Variants,
        bar: &ProgressBar,
        is_preset: impl Fn(u64) -> bool,
    ) -> Result<Option<u64>> {
        for _ in 0..MOST_MISSES {
            if self.ahead.is_empty() {
                self.draw_ahead(near, variants, bar)?;
            }
            let Some(point) = self.ahead.pop_front() else { break };
            let (name, values) = self.space.at(point);
            if is_preset(point) || !self.covered.get(name).is_some_and(|it| it.has(&values)) {
                return Ok(Some(point));
            }
            self.misses += 1;
        }
        Ok(None)
    }

    pub fn has_seen(&self, id: &Id) -> bool {
        self.seen.contains(id)
    }

    /// Counts a candidate as seen that has not run here.
    pub fn settle(&mut self, id: Id) {
        self.seen.insert(id);
    }

    /// Notes what a new candidate read, and tells whether it is one, and differs from all others. Axes
    /// that only its own values lead the source to read become more candidates.
    pub fn admit(
        &mut self,
        sweep: &Sweep,
        (id, values): (&Id, &Assignment),
        mut read: Read,
        macros: &Assignment,
    ) -> Result<bool> {
        let presets = values_of(id);
        // The parameters that it has read and its point has no values for.
        let is_further =
            |name: &String| read.kinds.contains_key(name) && !values.contains_key(name);
        // Listing the sets takes time for each value of an axis, so it is not done for every candidate.
        let has_further =
            sweep.parameters().chain(read.axes.iter().map(|axis| &axis.name)).any(is_further);
        let mut sets = if has_further { sweep.sets(&read)? } else { Vec::new() };
        sets.retain(|set| set[0].keys().any(is_further));
        let mut own = values.clone();
        for set in &mut sets {
            let names = set[0].keys().filter_map(|name| presets.get_key_value(name));
            own.extend(names.map(|(name, value)| (name.clone(), value.clone())));
            set.retain(|choice| {
                choice.iter().all(|(name, it)| values.get(name).is_none_or(|own| own == it))
            });
        }
        let is_within = sets.iter().all(|set| set.iter().any(|choice| fits(choice, id)))
            && self.sieve.restrictions.allow([&presets])?;
        if !self.seen.contains(id) && !sets.is_empty() && !sets.iter().any(Vec::is_empty) {
            sets.insert(0, vec![values.clone()]);
            self.space.add(Block { name: id.name.clone(), sets, presets });
        }
        read.kinds.extend(macros.keys().map(|name| (name.clone(), Kind::Text)));
        self.covered.entry(id.name.clone()).or_default().add(&own, read.kinds);
        let is_candidate = is_within && self.seen.insert(id.clone());
        self.misses += u64::from(!is_candidate);
        Ok(is_candidate)
    }
}

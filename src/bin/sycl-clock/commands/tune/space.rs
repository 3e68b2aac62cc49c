//! The candidates of one race. Each has a number, its *point*, so a large space is never listed.

use crate::{args::value_text, worker::protocol::Assignment};
use serde_json::Value;
use std::collections::HashSet;
use sycl_clock::results::Id;

/// The candidates of one benchmark: every way to take one choice from each set.
pub struct Block {
    pub name: String,
    /// The first set changes most slowly from point to point. None is empty.
    pub sets: Vec<Vec<Assignment>>,
    /// The parameters that the benchmark is known to read, with the values that it took.
    pub presets: Assignment,
}

impl Block {
    pub fn size(&self) -> u64 {
        self.sets.iter().map(|set| set.len() as u64).fold(1, u64::saturating_mul)
    }

    /// Gives each set, with the distance between the points of two choices that follow each other.
    fn strides(&self) -> impl Iterator<Item = (&Vec<Assignment>, u64)> {
        self.sets.iter().scan(self.size(), |stride, set| {
            *stride /= set.len() as u64;
            Some((set, *stride))
        })
    }

    /// Gives the place of these values. A set that lacks them counts as `otherwise`.
    fn place_of(&self, id: &Id, otherwise: Option<usize>) -> Option<u64> {
        let part = |(set, stride): (&Vec<_>, u64)| {
            Some(set.iter().position(|choice| fits(choice, id)).or(otherwise)? as u64 * stride)
        };
        self.strides().map(part).sum()
    }
}

/// Whether a choice has the values of an id, as far as that has them.
pub fn fits(choice: &Assignment, id: &Id) -> bool {
    choice.iter().all(|(name, text)| id.params.get(name).is_none_or(|it| spells(text, it)))
}

pub fn values_of(id: &Id) -> Assignment {
    id.params.iter().map(|(name, value)| (name.clone(), value_text(value))).collect()
}

fn spells(text: &str, value: &Value) -> bool {
    match value {
        Value::Bool(_) => text.eq_ignore_ascii_case(&value_text(value)),
        Value::Number(number) if number.is_f64() => text.parse().ok() == number.as_f64(),
        Value::Number(number) => text.parse().ok() == number.as_i64(),
        _ => text == value_text(value),
    }
}

#[derive(Default)]
pub struct Space {
    /// The blocks, each with its first point.
    blocks: Vec<(u64, Block)>,
    pub size: u64,
    drawn: HashSet<u64>,
    /// All points before this one have been drawn.
    first_undrawn: u64,
}

impl Space {
    pub fn add(&mut self, block: Block) {
        let first = self.size;
        self.size = first.saturating_add(block.size());
        self.blocks.push((first, block));
    }

    fn block_of(&self, point: u64) -> &(u64, Block) {
        &self.blocks[self.blocks.partition_point(|block| block.0 <= point) - 1]
    }

    pub fn block_at(&self, point: u64) -> &Block {
        &self.block_of(point).1
    }

    pub fn undrawn(&self) -> impl Iterator<Item = u64> {
        (self.first_undrawn..self.size).filter(|point| !self.drawn.contains(point))
    }

    /// Gives a point's benchmark and values.
    pub fn at(&self, point: u64) -> (&str, Assignment) {
        let (first, block) = self.block_of(point);
        let choice = |(set, stride): (&Vec<Assignment>, u64)| {
            set[((point - first) / stride % set.len() as u64) as usize].clone()
        };
        (&block.name, block.strides().flat_map(choice).collect())
    }

    /// Finds the point that gave this benchmark and these values, if all of its parameters are known.
    pub fn find(&self, id: &Id) -> Option<u64> {
        let (first, block) = self.blocks.iter().find(|(_, block)| block.name == id.name)?;
        let is_known = |name: &String| {
            block.presets.contains_key(name)
                || block.sets.iter().any(|set| set[0].contains_key(name))
        };
        Some(first + block.place_of(id, None).filter(|_| id.params.keys().all(is_known))?)
    }

    /// Finds the point that shares the most values with these.
    pub fn closest(&self, id: &Id) -> Option<u64> {
        let (first, block) = self.blocks.iter().find(|(_, block)| block.name == id.name)?;
        Some(first + block.place_of(id, Some(0))?)
    }

    /// Takes this point, unless it has been drawn.
    pub fn take(&mut self, point: u64) -> Option<u64> {
        self.drawn.insert(point).then_some(point)
    }

    pub fn draw_in_order(&mut self) -> Option<u64> {
        self.first_undrawn = (self.first_undrawn..self.size).find(|&it| self.drawn.insert(it))?;
        Some(self.first_undrawn)
    }

    pub fn draw_at_random(&mut self) -> Option<u64> {
        let start = (self.size > 0).then(|| fastrand::u64(..self.size))?;
        (start..self.size).find(|&point| self.drawn.insert(point)).or_else(|| self.draw_in_order())
    }

    /// Draws one of the nearest points that differ from `centre` in one set.
    pub fn draw_near(&mut self, centre: u64) -> Option<u64> {
        let (first, block) = self.block_of(centre);
        let lines = block.strides().flat_map(|(set, stride)| {
            let own = (centre - first) / stride % set.len() as u64;
            (0..set.len() as u64)
                .map(move |to| (to.abs_diff(own), centre - own * stride + to * stride))
        });
        let undrawn = lines.filter(|(_, point)| !self.drawn.contains(point));
        let (_, point) = undrawn.min_by_key(|(steps, _)| (*steps, fastrand::u32(..)))?;
        self.take(point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// Two benchmarks, each with every combination of a and b from 0 to 9.
    fn space() -> Space {
        let set = |name: &str| (0..10).map(|n| [(name.into(), n.to_string())].into()).collect();
        let mut space = Space::default();
        for name in ["x", "y"] {
            let presets = [("n".into(), "1".into())].into();
            space.add(Block { name: name.into(), sets: vec![set("a"), set("b")], presets });
        }
        space
    }

    #[test]
    fn every_point_is_drawn_once_in_any_mix_of_ways() {
        fastrand::seed(1);
        let (mut space, mut drawn) = (space(), Vec::new());
        while let Some(point) = match fastrand::u8(..3) {
            0 => space.draw_in_order(),
            1 => space.draw_at_random(),
            _ => space.draw_near(fastrand::u64(..200)).or_else(|| space.draw_at_random()),
        } {
            drawn.push(point);
        }
        drawn.sort();
        assert_eq!(drawn, Vec::from_iter(0..200));
    }

    #[test]
    fn values_lead_to_their_point_and_its_neighbours_are_one_step_away() {
        let (mut space, id) = (space(), Id::from("y").param("a", 4).param("b", 9));
        assert_eq!(
            space.at(149),
            ("y", [("a".into(), "4".into()), ("b".into(), "9".into())].into())
        );
        assert_eq!(space.find(&id.clone().param("n", 1)), Some(149));
        assert_eq!(space.find(&id.clone().param("unknown", 1)), None);
        let outside = id.param("b", 10);
        assert_eq!((space.find(&outside), space.closest(&outside)), (None, Some(140)));
        space.take(149);
        let near: BTreeSet<_> = (0..3).filter_map(|_| space.draw_near(149)).collect();
        assert_eq!(near, [139, 148, 159].into());
    }
}

//! A row's calls, grouped by their size.

use super::{histogram::Histogram, times::Times};
use serde::{Deserialize, Serialize};

/// A row keeps so many sizes as they are. Of any further one it keeps the highest few bits.
const MOST_EXACT: usize = 128;
const ROUNDED_BITS: u32 = 5;
/// With this many groups, the calls of any further size share one, which has no size.
const MOST_SIZES: usize = 256;

/// The calls of a row that had one size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Size {
    /// A kernel's global range, or the bytes of a copy. It is empty if the size is not known.
    pub size: Vec<u64>,
    /// The statistics of these calls.
    pub times: Times,
    #[serde(default)]
    pub(crate) histogram: Histogram,
}

impl Size {
    /// Finds or adds the group of a size, in a list that is in their order.
    pub(crate) fn among<'a>(sizes: &'a mut Vec<Self>, size: &[u64]) -> &'a mut Self {
        let low_bits = |side: u64| (u64::BITS - side.leading_zeros()).saturating_sub(ROUNDED_BITS);
        let rounded = || size.iter().map(|&side| side >> low_bits(side) << low_bits(side));
        match sizes.binary_search_by(|known| known.size[..].cmp(size)) {
            Ok(index) => &mut sizes[index],
            Err(_) if sizes.len() >= MOST_EXACT && !rounded().eq(size.iter().copied()) => {
                Self::among(sizes, &Vec::from_iter(rounded()))
            }
            Err(_) if sizes.len() >= MOST_SIZES && !size.is_empty() => Self::among(sizes, &[]),
            Err(index) => {
                sizes.insert(index, Self { size: size.into(), ..Self::default() });
                &mut sizes[index]
            }
        }
    }

    pub(crate) fn add_call(&mut self, call: &Times) {
        self.times.add(call);
        call.mean_seconds().into_iter().for_each(|seconds| self.histogram.add(seconds, 1));
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.times.add(&other.times);
        self.histogram.merge(&other.histogram);
    }
}

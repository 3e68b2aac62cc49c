//! Buffers of random numbers.

use super::{Buffer, Queue, memory};
use crate::Result;
use bytemuck::Pod;
use fastrand::Rng;

/// A type of number that [`Buffer::random`] can draw. It cannot be implemented outside this crate.
#[expect(private_bounds, reason = "that is what seals it")]
pub trait Random: Pod + Draw {}

trait Draw {
    fn draw(rng: &mut Rng) -> Self;
}

macro_rules! drawn {
    ($($type:ty),* => |$rng:ident| $draw:expr) => {$(
        impl Random for $type {}
        impl Draw for $type {
            fn draw($rng: &mut Rng) -> Self {
                $draw
            }
        }
    )*};
}
drawn!(u8, u16, u32, u64, i8, i16, i32, i64 => |rng| rng.u64(..) as Self);
drawn!(f32, f64 => |rng| (2.0 * rng.f64() - 1.0) as Self);
#[cfg(feature = "half")]
drawn!(half::bf16, half::f16 => |rng| Self::from_f64(f64::draw(rng)));

impl<T: Random, K: memory::Kind> Buffer<T, K> {
    /// Allocates `len` random elements, which are the same for the same `seed`. Real numbers are
    /// uniform from -1 to 1, and integers over all their values.
    ///
    /// Prefer this to zeros for a benchmark's input. Zeros draw less power and can be compressed,
    /// so a device runs faster on them than on real data.
    pub fn random(queue: &Queue, len: usize, seed: u64) -> Result<Self> {
        let mut buffer = Self::zeroed(queue, len)?;
        let (mut values, mut rng) = (buffer.to_vec()?, Rng::with_seed(seed));
        values.fill_with(|| T::draw(&mut rng));
        buffer.write(&values)?;
        Ok(buffer)
    }
}

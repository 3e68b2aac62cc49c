//! A candidate's result, and when it counts as equal to another's.

/// The numbers that a candidate has computed.
#[derive(Clone, Debug)]
pub struct Output {
    values: Vec<f64>,
    tolerance: f64,
}

impl Output {
    /// A number may differ from the preset's by `tolerance` times the sum of two magnitudes: that of
    /// the preset's number, and the mean one of its whole output. So numbers near zero are not held
    /// to more digits than the others. Use 0 for integers, and about 0.001 for `f32`.
    pub fn new(values: impl IntoIterator<Item = impl Into<f64>>, tolerance: f64) -> Self {
        Self { values: values.into_iter().map(Into::into).collect(), tolerance }
    }

    /// Says how this output differs from the `reference`, whose tolerance holds, if it does.
    pub fn mismatch(&self, reference: &Self) -> Option<String> {
        let (own, right) = (&self.values, &reference.values);
        if own.len() != right.len() {
            return Some(format!("it has {} numbers in place of {}", own.len(), right.len()));
        }
        let finite = || right.iter().filter(|value| value.is_finite());
        let count = finite().count() as f64;
        let usual: f64 = finite().map(|value| value.abs() / count).sum();
        let is_near = |(&own, &right): (&f64, &f64)| {
            let allowed = reference.tolerance * right.abs() + reference.tolerance * usual;
            own == right
                || (own.is_nan() && right.is_nan())
                || (right.is_finite() && (own - right).abs() <= allowed)
        };
        let index = own.iter().zip(right).position(|pair| !is_near(pair))?;
        Some(format!("number {index} is {} in place of {}", own[index], right[index]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_passes_and_nothing_else_does() {
        let right = [100.0, 0.0, f64::INFINITY, f64::NAN];
        let differs = |index: usize, value| {
            let mut own = right;
            own[index] = value;
            Output::new(own, 1e9).mismatch(&Output::new(right, 1e-3)).is_some()
        };
        assert!(!differs(0, 100.1) && !differs(1, -0.04));
        for (index, value) in [(0, 100.2), (0, f64::NAN), (1, 0.06), (2, 1e300), (3, 0.0)] {
            assert!(differs(index, value), "{index}: {value}");
        }
        assert!(Output::new([1], 0.0).mismatch(&Output::new([1, 2], 0.0)).is_some());
    }
}

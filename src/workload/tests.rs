//! What only the inside shows: that each check can fail, and what the arrays hold.

use super::{
    Settings, Task,
    kernels::{Kernels, Real},
    standard::{Job, Standard},
};
use crate::{Error, Host, Mismatch};
use std::mem;

fn shaped(shape: &str) -> Settings {
    Settings::new().shape(shape.parse().unwrap())
}

/// Verifies a workload whose kernel is followed by `spoil`, which also gets the earlier output.
fn verify_spoilt<T: Real>(
    which: Standard,
    settings: &Settings,
    spoil: impl Fn(&mut [T], &[T]) + Send + 'static,
) -> crate::Result<()> {
    let mut job = Job::<Host, T>::new(&Host::new(), which, settings).unwrap();
    job.verify().unwrap();
    let mut launch = mem::replace(&mut job.operation.launch, Box::new(|_, _| Ok(())));
    job.operation.launch = Box::new(move |inputs, output| {
        let before = output.clone();
        launch(inputs, output).map(|()| spoil(output, &before))
    });
    job.verify()
}

#[test]
fn a_kernel_that_does_nothing_fails_although_an_earlier_call_was_right() {
    for (name, which) in Standard::ALL {
        let undo = |after: &mut [f32], before: &[f32]| after.copy_from_slice(before);
        assert!(verify_spoilt(which, &shaped("3x4x5"), undo).is_err(), "{name}");
    }
}

#[test]
fn one_slightly_wrong_output_is_found_and_named() {
    for (name, which) in Standard::ALL.into_iter().filter(|entry| entry.1 != Standard::Random) {
        let single = verify_spoilt::<f32>(which, &shaped("3x4x5"), |out, _| out[7] += 1e-4);
        let double = verify_spoilt::<f64>(which, &shaped("3x4x5"), |out, _| out[7] += 1e-12);
        for result in [single, double] {
            assert!(
                matches!(
                    result,
                    Err(Error::Mismatch(Mismatch::Element { index: 7, count: 1, .. }))
                ),
                "{name}: {result:?}"
            );
        }
    }
}

#[test]
fn a_sampled_check_covers_the_last_output_and_gives_its_true_index() {
    let result = verify_spoilt::<f32>(Standard::Fft, &shaped("4096"), |out, _| out[4097] += 0.1);
    assert!(
        matches!(result, Err(Error::Mismatch(Mismatch::Element { index: 4097, len: 1024, .. }))),
        "{result:?}"
    );
}

#[test]
fn a_transposed_product_and_a_backward_transform_fail() {
    let transpose = |c: &mut [f32], _: &[f32]| c.swap(1, 2);
    assert!(verify_spoilt(Standard::MatMul, &shaped("2x9"), transpose).is_err());
    let conjugate = |y: &mut [f32], _: &[f32]| y.chunks_mut(2).for_each(|bin| bin[1] = -bin[1]);
    assert!(verify_spoilt(Standard::Fft, &shaped("2x9"), conjugate).is_err());
}

#[test]
fn random_numbers_fail_when_out_of_range_skewed_ordered_or_stale() {
    let fails = |why: &str, spoil: fn(&mut [f32], &[f32])| {
        let error = verify_spoilt(Standard::Random, &Settings::new(), spoil).unwrap_err();
        assert!(error.to_string().contains(why), "{error}");
    };
    fails("not between", |out, _| out[9] = f32::NAN);
    fails("lies below", |out, _| out.iter_mut().for_each(|x| *x *= 0.95));
    fails("neighbours", |out, _| out.sort_by(f32::total_cmp));
    fails("replaced", |out, before| out[..4096].copy_from_slice(&before[..4096]));
}

fn output_after<K: Kernels<f32>>(on: &K, which: Standard, seed: u64, calls: u32) -> Vec<f32> {
    let mut job = Job::new(on, which, &shaped("2x5x7").seed(seed)).unwrap();
    (0..calls).for_each(|_| job.submit().unwrap());
    on.download(&job.arrays.output).unwrap()
}

fn arrays_hold_what_they_should<K: Kernels<f32>>(on: &K) {
    for (name, which) in Standard::ALL {
        let output = output_after(on, which, 0, 300);
        assert!(output.iter().all(|x| x.is_normal() || *x == 0.0), "{name}: {output:?}");
    }
    let drawn = |seed, calls| output_after(on, Standard::Random, seed, calls);
    assert_eq!(drawn(1, 2), drawn(1, 2));
    assert_ne!(drawn(1, 2), drawn(2, 2));
    assert_ne!(drawn(1, 2), drawn(1, 3));

    // Of n draws from n, about 63% are distinct. The rest are repeats that a scatter must add up.
    let mut indices = on.download_indices(&on.indices(10_000, 5).unwrap()).unwrap();
    indices.sort_unstable();
    indices.dedup();
    assert!((6_100..6_500).contains(&indices.len()), "{}", indices.len());
    assert!(indices.iter().all(|&index| index < 10_000));
}

#[test]
fn on_the_host_outputs_stay_normal_seeds_repeat_and_indices_collide() {
    arrays_hold_what_they_should(&Host::new());
}

#[test]
#[cfg(feature = "sycl")]
fn on_sycl_outputs_stay_normal_seeds_repeat_and_indices_collide() {
    arrays_hold_what_they_should(&crate::sycl::Queue::on_default_device().unwrap());
}

#[test]
#[cfg(feature = "cuda")]
#[ignore = "needs an NVIDIA GPU"]
fn on_cuda_outputs_stay_normal_seeds_repeat_and_indices_collide() {
    arrays_hold_what_they_should(&crate::cuda::Stream::new(0).unwrap());
}

#[test]
fn more_host_memory_than_there_is_is_an_error() {
    let result = super::kernels::try_vec(1 << 50, |_| 0_u64);
    assert!(matches!(result, Err(Error::Allocation { bytes, .. }) if bytes == 1 << 53));
}

//! Parts of buffers, in copies, kernels and products.

use crate::queues;
use std::ops::Bound;
use sycl_clock::{
    Error,
    gemm::{Element, Gemm, Shape, bf16},
    sycl::{DeviceBuffer, HostBuffer, Queue},
};
use sycl_clock_testbed::{affine_on_views, touch_once};

#[test]
fn fills_copies_and_kernels_touch_only_their_part() {
    let [queue] = queues();
    let mut x = DeviceBuffer::<f32>::zeroed(&queue, 8).unwrap();
    let pinned = HostBuffer::from_slice(&queue, &[1.0, 2.0, 3.0, 4.0]).unwrap();
    x.view_mut(1..3).unwrap().copy_from(pinned.view(2..).unwrap()).unwrap();
    x.view_mut(7..).unwrap().fill(9.0).unwrap();
    x.view_mut(3..=3).unwrap().write(&[5.0]).unwrap();
    let (left, mut right) = x.view_mut(1..).unwrap().split_at(3).unwrap();
    let (to, from) = (right.view_mut(..2).unwrap(), left.view(1..).unwrap());
    unsafe { affine_on_views(&queue, to, from, [10.0, 1.0], 2) }.unwrap();
    assert_eq!(x.to_vec().unwrap(), [0.0, 3.0, 4.0, 5.0, 41.0, 51.0, 0.0, 9.0]);
    assert_eq!(x.view(2..6).unwrap().view(1..3).unwrap().to_vec().unwrap(), [5.0, 41.0]);

    let mut odd = DeviceBuffer::<[u8; 3]>::zeroed(&queue, 7).unwrap();
    odd.view_mut(1..6).unwrap().fill([1, 2, 3]).unwrap();
    assert_eq!(odd.to_vec().unwrap(), [&[[0; 3]][..], &[[1, 2, 3]; 5], &[[0; 3]]].concat());
}

#[test]
fn a_range_past_the_end_or_backwards_is_an_error_and_an_empty_one_is_not() {
    let [queue] = queues();
    let mut x = DeviceBuffer::<u32>::zeroed(&queue, 8).unwrap();
    let backwards = (Bound::Excluded(5), Bound::Excluded(3));
    for refused in [x.view(..9), x.view(9..), x.view(..=usize::MAX), x.view(backwards)] {
        assert!(refused.unwrap_err().to_string().ends_with("is not a range within 8 elements"));
    }
    assert!(matches!(x.view(2..6).unwrap().view(..5), Err(Error::Invalid(_))));
    assert!(matches!(x.view_mut(..).unwrap().split_at(9), Err(Error::Invalid(_))));
    assert!(matches!(x.view_mut(..3).unwrap().write(&[0; 4]), Err(Error::Invalid(_))));
    x.view_mut(8..).unwrap().fill(1).unwrap().wait().unwrap();
    assert_eq!(x.to_vec().unwrap(), [0; 8]);
}

#[test]
fn a_view_that_is_only_read_cannot_be_a_kernels_output() {
    sycl_clock::kernels! {
        fn touch_once(x: sycl_clock::sycl::View<f32>);
    }
    let [queue] = queues();
    let mut x = DeviceBuffer::<f32>::zeroed(&queue, 1).unwrap();
    let refused = unsafe { touch_once(&queue, x.view(..).unwrap()) };
    assert!(matches!(refused, Err(Error::Signature { .. })));
    unsafe { self::touch_once(&queue, &mut x) }.unwrap();
}

/// The operands start at an odd element, where the bf16 kernels need copies of them.
fn multiply_parts<T: Element<Sum = f32>>(queue: &Queue, of: fn(f32) -> T) {
    const SIDE: usize = 128;
    const LEN: usize = SIDE * SIDE;
    let values = [vec![of(f32::NAN)], vec![of(2.0); LEN], vec![of(3.0); LEN]].concat();
    let operands = DeviceBuffer::from_slice(queue, &values).unwrap();
    let mut c = DeviceBuffer::zeroed(queue, LEN + 2).unwrap();
    let [a, b] = [1, 1 + LEN].map(|start| operands.view(start..start + LEN).unwrap());
    let mut gemm = Gemm::new(queue, Shape::new(SIDE, SIDE, SIDE)).unwrap();
    gemm.run_on_views(1.0, a, b, 0.0, c.view_mut(1..=LEN).unwrap()).unwrap();
    assert!(c.to_vec().unwrap() == [&[0.0][..], &[6.0 * SIDE as f32; LEN], &[0.0]].concat());
}

#[test]
fn gemm_multiplies_parts() {
    multiply_parts(&queues::<1>()[0], |value| value);
}

#[test]
#[ignore = "needs a GPU with matrix units"]
fn bf16_gemm_multiplies_parts_that_are_not_aligned() {
    multiply_parts(&queues::<1>()[0], bf16::from_f32);
}

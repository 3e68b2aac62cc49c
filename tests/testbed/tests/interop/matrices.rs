//! Matrices, the types of elements, and families of kernels.

use crate::queues;
use ndarray::{Array2, s};
use sycl_clock::{
    Bench, Error, Tolerance, bf16, f16,
    sycl::{AsView, AsViewMut, DeviceBuffer, HostBuffer, Matrix, MatrixMut, Queue},
    tune::Tuner,
};
use sycl_clock_testbed::Program;

sycl_clock::kernel_family! {
    struct Add = fn add(x: MatrixMut<f32>, is_wanted: bool);
}

#[test]
fn blocks_are_copied_as_ndarray_copies_them() {
    let ([queue], far, mut rng) =
        (queues(), Program::in_own_context(), fastrand::Rng::with_seed(1));
    for round in 0..40 {
        let shape = (rng.usize(1..9), rng.usize(1..9));
        let [from, mut to] = [(); 2].map(|()| Array2::from_shape_fn(shape, |_| rng.u16(..)));
        let source_queue = if round % 4 == 0 { &far.queue } else { &queue };
        let source = HostBuffer::from_array(source_queue, &from).unwrap();
        let mut target = DeviceBuffer::from_array(&queue, &to).unwrap();
        let (rows, columns) = (rng.usize(..=shape.0), rng.usize(..=shape.1));
        let mut place = || {
            let (top, left) = (rng.usize(..=shape.0 - rows), rng.usize(..=shape.1 - columns));
            (top..top + rows, left..left + columns)
        };
        let ((a, b), (c, d)) = (place(), place());
        let part = from.slice(s![a.clone(), b.clone()]);
        to.slice_mut(s![c.clone(), d.clone()]).assign(&part);

        let block = Matrix::new(source.view(..).unwrap().on(&queue), shape.0, shape.1)
            .unwrap()
            .block(a, b)
            .unwrap();
        assert!(block.to_array().map_or(round % 4 == 0, |copy| copy == part));
        let mut whole = MatrixMut::new(&mut target, shape.0, shape.1).unwrap();
        let mut room = whole.block_mut(c, d).unwrap();
        if round % 3 == 0 { room.write_array(part) } else { room.copy_from(block).map(drop) }
            .unwrap();
        assert_eq!(whole.as_matrix().to_array().unwrap(), to);
    }
}

#[test]
fn a_transposed_array_is_stored_by_its_rows_and_a_wrong_shape_is_named() {
    let [queue] = queues();
    let mut x =
        DeviceBuffer::from_array(&queue, ndarray::array![[1, 2, 3], [4, 5, 6]].t()).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 4, 2, 5, 3, 6]);
    let whole = Matrix::new(&x, 3, 2).unwrap();
    for (wrong, words) in [
        (Matrix::new(&x, 2, 2), "6 elements are not 2 by 2"),
        (Matrix::new(&x, usize::MAX, 2), "are not"),
        (Matrix::with_stride(&x, 2, 3, 2), "a stride of 2"),
        (Matrix::with_stride(&x, 2, 3, usize::MAX), "cannot hold"),
        (whole.block(..4, ..), "within 3 rows"),
        (whole.block(.., 3..), "within 2 columns"),
    ] {
        assert!(wrong.unwrap_err().to_string().contains(words), "{words}");
    }
    let error = MatrixMut::new(&mut x, 2, 3).unwrap().write_array(&Array2::zeros((3, 2)));
    assert_eq!(error.unwrap_err().to_string(), "cannot copy 3 by 2 elements to 2 by 3");
}

#[test]
fn a_family_is_listed_by_name_takes_a_block_and_is_tuned_and_compared_on_one_output() {
    let ([queue], all) = (queues(), Add::all());
    let mut x = DeviceBuffer::zeroed(&queue, 6).unwrap();
    let run = |queue: &Queue, x: &mut DeviceBuffer<f32>, add: &Add, is_wanted| unsafe {
        add.launch(queue, MatrixMut::new(x, 2, 3)?.block_mut(.., 1..)?, is_wanted)
    };
    run(&queue, &mut x, &all[1], true).and(run(&queue, &mut x, &all[0], false)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [0.0, 2.0, 2.0, 0.0, 2.0, 2.0]);

    let tuning =
        Tuner::new().tune(&queue, &all, |queue, add| run(queue, &mut x, add, true)).unwrap();
    let table = tuning.table(&all);
    let winner = table.lines().nth(1).unwrap();
    assert!(
        winner.contains(&all[tuning.winner].to_string()) && winner.ends_with("winner"),
        "{table}"
    );
    assert!(table.contains("add<2, 100>") && !tuning.to_string().contains("add<"), "{table}");

    let [fast, slow] = [0, 1].map(|at| {
        let add = all[at];
        move |queue: &Queue, x: &mut DeviceBuffer<f32>| run(queue, x, &add, true)
    });
    let comparison = Bench::new().compare_with_state(&queue, &mut x, fast, slow).unwrap();
    assert!(comparison.candidate.median_ns > comparison.baseline.median_ns, "{comparison}");
}

#[test]
fn numbers_of_another_kind_are_refused_and_buffers_views_and_structs_are_not() {
    sycl_clock::kernels! {
        fn widen(to: impl AsViewMut<f32>, from: impl AsView<bf16>, n: usize);
    }
    let [queue] = queues();
    let from = DeviceBuffer::<bf16>::random(&queue, 4, 1).unwrap();
    let mut to = DeviceBuffer::zeroed(&queue, 4).unwrap();
    unsafe { widen(&queue, &mut to, &from, 2) }.unwrap();
    unsafe { widen(&queue, to.view_mut(2..).unwrap(), from.view(2..).unwrap(), 2) }.unwrap();
    Tolerance::new(0.0, 0.0).check(&to.to_vec().unwrap(), &from.to_vec().unwrap()).unwrap();

    macro_rules! call {
        ($to:ty, $from:ty) => {{
            sycl_clock::kernels! { fn widen(to: MatrixMut<$to>, from: &DeviceBuffer<$from>, n: usize); }
            let mut to = DeviceBuffer::zeroed(&queue, 1).unwrap();
            let from = DeviceBuffer::zeroed(&queue, 1).unwrap();
            unsafe { widen(&queue, MatrixMut::new(&mut to, 1, 1).unwrap(), &from, 1) }
        }};
    }
    call!([u8; 4], [u8; 2]).unwrap();
    for (result, words) in [
        (call!(f32, f16), "bfloat16 2-byte elements in C++"),
        (call!(f32, u16), "integer 2-byte elements in Rust"),
        (call!(i32, bf16), "float 4-byte elements in C++"),
    ] {
        let error = result.unwrap_err();
        assert!(
            matches!(error, Error::Signature { .. }) && error.to_string().contains(words),
            "{error}"
        );
    }
}

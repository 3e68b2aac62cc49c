//! Every GEMM variant against the f64 reference.

use sycl_clock::{
    Error,
    gemm::{Element, Gemm, Problem, Shape, Variant, bf16},
    sycl::{Api, DeviceBuffer, Queue},
};

const LADDER: [Variant; 5] =
    [Variant::Naive, Variant::Tiled, Variant::Tuned, Variant::SplitK, Variant::Auto];

fn verify<T: Element>(
    queue: &Queue,
    shape: Shape,
    variants: &[Variant],
    alpha: T::Sum,
    beta: T::Sum,
) {
    let mut problem = Problem::<T>::random(queue, shape, shape.flops()).unwrap();
    for &variant in variants {
        let mut gemm = Gemm::with_variant(queue, shape, variant).unwrap();
        if let Err(error) = problem.verify(&mut gemm, alpha, beta) {
            panic!("{gemm} on {shape:?}, alpha {}, beta {}: {error}", alpha.into(), beta.into());
        }
    }
}

/// Seeded shapes, layouts and scalars.
fn verify_random<T: Element<Sum: From<f32>>>(variants: &[Variant], cases: usize) {
    let queue = Queue::on_default_device().unwrap();
    let mut rng = fastrand::Rng::with_seed(2024);
    for _ in 0..cases {
        let [m, n, k] = [0; 3].map(|_| match rng.u8(..4) {
            0 => rng.usize(..5),
            1 => 16 * rng.usize(1..10),
            _ => rng.usize(1..140),
        });
        let (transpose_a, transpose_b) = (rng.bool(), rng.bool());
        let [lda, ldb, ldc] = [if transpose_a { m } else { k }, if transpose_b { k } else { n }, n]
            .map(|columns| columns + rng.choice([0, 0, 1, 8, 13]).unwrap());
        let shape = Shape::new(m, n, k)
            .transposed(transpose_a, transpose_b)
            .leading_dimensions(lda, ldb, ldc);
        let [alpha, beta] = [0; 2].map(|_| rng.choice([0.0, 1.0, -1.75, 0.3]).unwrap().into());
        verify::<T>(&queue, shape, variants, alpha, beta);
    }
}

#[test]
fn f32_matches_the_reference_over_random_layouts() {
    verify_random::<f32>(&LADDER, 40);
}

#[test]
fn f64_matches_the_reference_or_is_refused() {
    let queue = Queue::on_default_device().unwrap();
    if queue.device().info().has_fp64 {
        verify_random::<f64>(&LADDER, 15);
    } else {
        assert!(matches!(
            Gemm::<f64>::new(&queue, Shape::new(1, 1, 1)),
            Err(Error::Unsupported { .. })
        ));
    }
}

#[test]
#[ignore = "needs a GPU with matrix units"]
fn bf16_matches_the_reference_over_random_layouts() {
    verify_random::<bf16>(&[Variant::Auto], 60);
    verify::<bf16>(
        &Queue::on_default_device().unwrap(),
        Shape::new(1029, 2051, 777),
        &[Variant::Auto],
        1.0,
        0.5,
    );
}

#[test]
#[ignore = "needs a GPU with matrix units"]
fn bf16_shapes_that_fill_a_gpu_match_the_reference() {
    let queue = Queue::on_default_device().unwrap();
    // The stand-in driver runs kernels on a CPU, where a side of thousands would take minutes.
    let side = if queue.device().info().api == Api::Cuda { 2304 } else { 256 };
    for ([m, n, k], beta) in [
        ([side, side, 448], 0.0),
        ([side - 3, side - 8, 50], 0.0),
        ([side - 3, side - 1, 50], 0.5),
        ([side, side, 64], 0.5),
        ([side, side, 0], 0.5),
    ] {
        verify::<bf16>(&queue, Shape::new(m, n, k), &[Variant::Auto], -1.5, beta);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shapes_that_fill_a_gpu_match_the_reference() {
    let queue =
        sycl_clock::sycl::Selector::gpu().select().and_then(|gpu| Queue::new(&gpu)).unwrap();
    for (index, [m, n, k]) in [
        [2049, 4099, 131],
        [1500, 1400, 257],
        [4096, 2048, 64],
        [100, 130, 20011],
        [1000, 999, 523],
    ]
    .into_iter()
    .enumerate()
    {
        let shape = Shape::new(m, n, k).transposed(index & 1 == 1, index & 2 == 2);
        verify::<f32>(&queue, shape, &[Variant::Tuned, Variant::Auto], -1.5, 0.5);
    }
}

#[test]
fn odd_tiny_and_empty_shapes() {
    let queue = Queue::on_default_device().unwrap();
    for [m, n, k] in [
        [0, 0, 0],
        [0, 5, 3],
        [5, 0, 3],
        [5, 3, 0],
        [1, 1, 1],
        [1, 257, 1],
        [129, 1, 33],
        [3, 5, 1031],
    ] {
        verify::<f32>(&queue, Shape::new(m, n, k), &LADDER, 1.0, 0.0);
        verify::<f32>(&queue, Shape::new(m, n, k), &LADDER, -2.0, 0.5);
    }
}

#[test]
fn the_check_fails_for_another_product_and_for_unwritten_output() {
    let queue = Queue::on_default_device().unwrap();
    let shape = Shape::new(24, 24, 24);
    let mut problem = Problem::<f32>::random(&queue, shape, 1).unwrap();
    for other in [
        shape.transposed(true, false),
        Shape::new(23, 24, 24),
        Shape::new(24, 24, 23).leading_dimensions(24, 24, 24),
    ] {
        let result = problem.verify(&mut Gemm::new(&queue, other).unwrap(), 1.0, 0.0);
        assert!(matches!(result, Err(Error::Mismatch(_))), "{other:?}");
    }
}

#[test]
fn bad_layouts_and_short_buffers_are_refused() {
    let queue = Queue::on_default_device().unwrap();
    for shape in [Shape::new(4, 4, 4).leading_dimensions(3, 4, 4), Shape::new(usize::MAX, 2, 2)] {
        assert!(matches!(Gemm::<f32>::new(&queue, shape), Err(Error::Invalid(_))));
    }
    let mut gemm = Gemm::<f32>::new(&queue, Shape::new(4, 4, 4)).unwrap();
    let a = DeviceBuffer::zeroed(&queue, 16).unwrap();
    let short = gemm.run(1.0, &a, &a, 0.0, &mut DeviceBuffer::zeroed(&queue, 15).unwrap());
    assert_eq!(short.unwrap_err().to_string(), "C has 15 elements, and 4x4x4 needs 16");
}

/// Arc A-series has no fp64, and refuses a module that so much as declares it.
#[test]
fn only_kernels_on_doubles_declare_float64_in_their_spirv() {
    const CAPABILITY: u32 = 17;
    const ENTRY_POINT: u32 = 15;
    const FLOAT64: u32 = 10;
    let binary = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let (mut with, mut without) = (0, 0);
    // A module opens with its magic number and a version of 1.x.
    let opens = |at: &usize| matches!(binary[*at..], [3, 2, 0x23, 7, 0, _, 1, 0, ..]);
    for start in (0..binary.len()).filter(opens) {
        let word =
            |index: usize| u32::from_le_bytes(binary[start + 4 * index..][..4].try_into().unwrap());
        let (mut at, mut declares) = (5, false);
        while word(at) & 0xffff != ENTRY_POINT && word(at) >> 16 > 0 {
            declares |= word(at) & 0xffff == CAPABILITY && word(at + 1) == FLOAT64;
            at += (word(at) >> 16) as usize;
        }
        let name = std::ffi::CStr::from_bytes_until_nul(&binary[start + 4 * (at + 3)..])
            .unwrap()
            .to_string_lossy();
        // A template argument of double is mangled as `d`, first in its list or after a number.
        assert!(!declares || name.contains("Id") || name.contains("EdE"), "{name} needs fp64");
        *(if declares { &mut with } else { &mut without }) += usize::from(name.contains("gemm"));
    }
    assert!(
        with >= 5 && without >= 10,
        "found {with} GEMM modules with fp64 and {without} without"
    );
}

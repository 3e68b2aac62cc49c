use sycl_clock::{
    bf16,
    sycl::{Matrix, MatrixMut},
};

sycl_clock::kernel_family! {
    pub struct Gemm = fn gemm(a: Matrix<bf16>, b: Matrix<bf16>, c: MatrixMut<f32>);
}

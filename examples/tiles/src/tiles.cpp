// Multiplies bf16 matrices into f32. Each work-item keeps a tile of the product in registers.
#include <sycl_clock_export.hpp>

using bf16 = sycl::ext::oneapi::bfloat16;
using sycl_clock::matrix;

// SYCL's own conversion is a call into a library, which a GPU's compiler may not inline.
inline float widened(bf16 x) {
  return sycl::bit_cast<float>(std::uint32_t{sycl::bit_cast<std::uint16_t>(x)} << 16U);
}

template <int Rows, int Columns>
sycl::event gemm(sycl::queue& q, matrix<const bf16> a, matrix<const bf16> b, matrix<float> c) {
  if (a.columns != b.rows || a.rows != c.rows || b.columns != c.columns) {
    throw std::invalid_argument("the shapes do not fit together");
  }
  if (c.rows % Rows != 0 || c.columns % Columns != 0) {
    throw std::invalid_argument("the tile does not divide the product");
  }
  return q.parallel_for(sycl::range<2>(c.rows / Rows, c.columns / Columns), [=](sycl::id<2> tile) {
    const std::size_t top = tile[0] * Rows;
    const std::size_t left = tile[1] * Columns;
    float sums[Rows * Columns] = {};
    for (std::size_t k = 0; k < a.columns; ++k) {
#pragma unroll
      for (int at = 0; at < Rows * Columns; ++at) {
        sums[at] += widened(a(top + at / Columns, k)) * widened(b(k, left + at % Columns));
      }
    }
#pragma unroll
    for (int at = 0; at < Rows * Columns; ++at) {
      c(top + at / Columns, left + at % Columns) = sums[at];
    }
  });
}
SYCL_CLOCK_EXPORT_FAMILY(gemm, gemm<1, 1>, gemm<2, 2>, gemm<4, 1>, gemm<4, 4>, gemm<8, 2>);

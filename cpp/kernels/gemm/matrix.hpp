// The top rung: bf16 products, added up in f32, on the matrix units.
//
// One `joint_matrix_mad` does the work of thousands of scalar multiply-adds, so the task is to keep
// the units fed. A work-group stages slices of A and B in a ring of local buffers, ahead of their
// use, and each sub-group holds a grid of accumulators, so that a fragment that it loads serves a
// whole row or column of them.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "matrix_staging.hpp"
#include "problem.hpp"
#include "target.hpp"

namespace sycl_clock::gemm {

// M x N x K is the shape of the device's matrix instruction, and Fold is the number of rows of B
// that it wants interleaved. A sub-group computes SubM x SubN of C, and a work-group one tile, a
// slice of k at a time, from a ring of `Stages` buffers.
template <int M, int N, int K, int SubGroupSize, int Fold, int SubM, int SubN, int Stages,
          int TileM = 128, int TileN = 128, int TileK = 32>
struct matrix_shape {
  static constexpr int m = M, n = N, k = K, sub_group_size = SubGroupSize, fold = Fold;
  static constexpr int sub_m = SubM, sub_n = SubN, stages = Stages;
  static constexpr int tile_m = TileM, tile_n = TileN, tile_k = TileK;
  // Whether a sub-group has the registers to load its next fragments while it multiplies the last.
  static constexpr bool loads_ahead = SubGroupSize == detail::nvidia_sub_group_size;
  static constexpr int sub_groups = tile_m / SubM * (tile_n / SubN);
  static constexpr int work_group_size = sub_groups * SubGroupSize;
  using block_a = detail::staged_block<tile_m, tile_k, work_group_size>;
  using block_b = detail::staged_block<tile_k / Fold, tile_n * Fold, work_group_size>;
  static constexpr int stage_size = block_a::size + block_b::size;
  static constexpr std::size_t local_bytes = Stages * stage_size * sizeof(bfloat16);
};

// This shape is for NVIDIA's tensor cores, from compute capability 8.0.
using matrix_16x16x16 = matrix_shape<16, 16, 16, 32, 1, 64, 64, 3>;
// A larger tile reads less from the L2 cache, and time follows those reads.
using matrix_large = matrix_shape<16, 16, 16, 32, 1, 64, 64, 5, 128, 256>;
// Intel's matrix units have this shape on Data Center GPU Max and Arc B-series, and the next on Arc
// A-series. Both kernels compile for those cards, but have not run on one.
using matrix_8x16x16 = matrix_shape<8, 16, 16, 16, 2, 32, 32, 2>;
using matrix_8x8x16 = matrix_shape<8, 8, 16, 8, 2, 32, 16, 2>;

namespace detail {

// Whether the devices of this target can have the shape. Their compilers refuse any other, or crash
// on it, so the kernel of such a shape only traps. No device reports a shape that it lacks, and so
// none is given that kernel.
template <class Shape>
inline constexpr bool target_has =
    Shape::sub_group_size == nvidia_sub_group_size
        ? SYCL_CLOCK_GEMM_PTX
        : compiling_for == target::spirv ||
              compiling_for == (Shape::n == 8 ? target::intel_matrix_8 : target::intel_matrix_16);

// One sub-group's block of C.
template <class Shape>
class accumulator_grid {
  static constexpr int m = Shape::m, n = Shape::n, k = Shape::k, fold = Shape::fold;
  static constexpr int grid_m = Shape::sub_m / m, grid_n = Shape::sub_n / n;

  struct factors {
    fragment<mx::use::a, m, k> rows[grid_m];
    fragment<mx::use::b, k, n, fold> cols[grid_n];
  };

 public:
  explicit accumulator_grid(sycl::sub_group group) : group_(group) {
#pragma unroll
    for (int i = 0; i < grid_m * grid_n; ++i) mx::joint_matrix_fill(group_, sum_[i], 0.0f);
    if constexpr (Shape::loads_ahead) {
      __builtin_memset(static_cast<void*>(&pending_), 0, sizeof pending_);
    }
  }

  // Adds the product of this block's rows of a staged A and its columns of a staged B, for the part
  // of the slice that starts at `l`. With `loads_ahead`, the next step or `write` does the adding.
  [[gnu::always_inline]] void step(bfloat16* a, bfloat16* b, int l) {
    constexpr int pitch_a = Shape::block_a::pitch, pitch_b = Shape::block_b::pitch;
    factors f;
#pragma unroll
    for (int i = 0; i < grid_m; ++i) {
      load_fragment(group_, f.rows[i], a + i * m * pitch_a + l, pitch_a);
    }
#pragma unroll
    for (int j = 0; j < grid_n; ++j) {
      load_fragment(group_, f.cols[j], b + l / fold * pitch_b + j * n * fold, pitch_b);
    }
    if constexpr (Shape::loads_ahead) {
      multiply(pending_);
      pending_ = f;
    } else {
      multiply(f);
    }
  }

  // Which work-item holds which element is unspecified, so the block goes out through local memory,
  // one strip of accumulators at a time, and there the edges of C can be checked.
  static constexpr int strip_pitch = Shape::sub_n + 8;
  static constexpr int strip_size = m * strip_pitch;

  [[gnu::always_inline]] void write(const problem<bfloat16, float>& p, std::size_t row0,
                                    std::size_t col0, float* strip) {
    if constexpr (Shape::loads_ahead) multiply(pending_);
    if constexpr (compiling_for == target::nvidia) {
      if (write_whole(p, row0, col0)) return;
    }
#pragma unroll
    for (int i = 0; i < grid_m; ++i) {
#pragma unroll
      for (int j = 0; j < grid_n; ++j) {
        mx::joint_matrix_store(group_, sum_[i * grid_n + j], as_local(strip + j * n), strip_pitch,
                               mx::layout::row_major);
      }
      sycl::group_barrier(group_);
      const std::size_t row = row0 + i * m;
      const int rows = row < p.m ? std::min<std::size_t>(m, p.m - row) : 0;
      for (int x = group_.get_local_linear_id(); x < Shape::sub_n && col0 + x < p.n;
           x += Shape::sub_group_size) {
        float* const c = p.c + row * p.ldc + col0 + x;
        // All loads come before any store, which they would otherwise have to wait for one by one.
        float column[m];
#pragma unroll
        for (int y = 0; y < m; ++y) column[y] = p.alpha * strip[y * strip_pitch + x];
        if (p.beta != 0.0f) {
#pragma unroll
          for (int y = 0; y < m; ++y) {
            if (y < rows) column[y] += p.beta * c[y * p.ldc];
          }
        }
#pragma unroll
        for (int y = 0; y < m; ++y) {
          if (y < rows) c[y * p.ldc] = column[y];
        }
      }
      sycl::group_barrier(group_);
    }
  }

 private:
  // Stores the block straight to C, unless it crosses an edge, C must be read, or its rows do not
  // suit NVIDIA's store, which needs them aligned and finds them with 32 bits. It tells whether it
  // did.
  [[gnu::always_inline]] bool write_whole(const problem<bfloat16, float>& p, std::size_t row0,
                                          std::size_t col0) {
    constexpr std::size_t alignment = 32;
    constexpr std::size_t longest_row = std::size_t{1} << 26;
    if (p.ldc > longest_row || p.beta != 0.0f || row0 + Shape::sub_m > p.m ||
        col0 + Shape::sub_n > p.n ||
        (reinterpret_cast<std::uintptr_t>(p.c) | p.ldc * sizeof(float)) % alignment != 0) {
      return false;
    }
#pragma unroll
    for (int i = 0; i < grid_m * grid_n; ++i) {
      float* const c = p.c + (row0 + i / grid_n * m) * p.ldc + col0 + i % grid_n * n;
      mx::joint_matrix_apply(group_, sum_[i], [&](float& sum) { sum *= p.alpha; });
      mx::joint_matrix_store(group_, sum_[i], as_global(c), p.ldc, mx::layout::row_major);
    }
    return true;
  }

  [[gnu::always_inline]] void multiply(const factors& f) {
#pragma unroll
    for (int i = 0; i < grid_m * grid_n; ++i) {
      mx::joint_matrix_mad(group_, sum_[i], f.rows[i / grid_n], f.cols[i % grid_n], sum_[i]);
    }
  }

  sycl::sub_group group_;
  std::conditional_t<Shape::loads_ahead, factors, std::nullptr_t> pending_;
  mx::joint_matrix<sycl::sub_group, float, mx::use::accumulator, m, n> sum_[grid_m * grid_n];
};

// Gives the first row and column of a work-group's tile. Work-groups go down bands of a few tiles,
// so those that run together share A and B in cache.
template <class Shape>
std::pair<std::size_t, std::size_t> tile_origin(std::uint32_t group, std::uint32_t tiles_m,
                                                std::uint32_t tiles_n) {
  constexpr std::uint32_t band = 8;
  const std::uint32_t top = group / tiles_n / band * band, within = group - top * tiles_n;
  const std::uint32_t height = std::min(tiles_m - top, std::uint32_t{band});
  return {std::size_t{top + within % height} * Shape::tile_m,
          std::size_t{within / height} * Shape::tile_n};
}

// A and B are as `prepare` returns them, whatever the transpose flags say, and k is a whole number
// of slices.
template <class Shape>
struct matrix_kernel {
  problem<bfloat16, float> p;
  std::uint32_t tiles_m, tiles_n;
  sycl::local_accessor<chunk> local;

  [[
    sycl::reqd_work_group_size(Shape::work_group_size),
    sycl::reqd_sub_group_size(compiling_for == target::nvidia ? nvidia_sub_group_size
                                                              : Shape::sub_group_size),
    gnu::always_inline
  ]] void
  operator()(sycl::nd_item<1> item) const {
    if constexpr (target_has<Shape>) {
      multiply(item);
    } else {
      __builtin_trap();
    }
  }

  [[gnu::always_inline]] void multiply(sycl::nd_item<1> item) const {
    using block_a = typename Shape::block_a;
    using block_b = typename Shape::block_b;
    using grid = accumulator_grid<Shape>;

    const auto origin = tile_origin<Shape>(item.get_group(0), tiles_m, tiles_n);
    const std::size_t row0 = origin.first, col0 = origin.second;
    const int sub_group = item.get_sub_group().get_group_linear_id();
    const int sub_row = sub_group / (Shape::tile_n / Shape::sub_n) * Shape::sub_m;
    const int sub_col = sub_group % (Shape::tile_n / Shape::sub_n) * Shape::sub_n;

    bfloat16* const ring = reinterpret_cast<bfloat16*>(&local[0]);
    const unsigned id = item.get_local_id(0);
    // Past the end of k the last slice is fetched again, which keeps branches out of the loop.
    const auto start_a = [&](std::size_t l, int stage) {
      const bfloat16* const from = p.a + row0 * p.lda + std::min(l, p.k - Shape::tile_k);
      block_a::start_fill(ring + stage * Shape::stage_size, from, p.lda, id);
    };
    const auto start_b = [&](std::size_t l, int stage) {
      const std::size_t row = std::min(l, p.k - Shape::tile_k) / Shape::fold;
      block_b::start_fill(ring + stage * Shape::stage_size + block_a::size,
                          p.b + row * p.ldb + col0 * Shape::fold, p.ldb, id);
      end_batch();
    };

    constexpr int ahead = Shape::stages - 1;
#pragma unroll
    for (int stage = 0; stage < ahead && p.k != 0; ++stage) {
      start_a(stage * Shape::tile_k, stage);
      start_b(stage * Shape::tile_k, stage);
    }

    grid sums{item.get_sub_group()};
    int reading = 0, filling = ahead;
    for (std::size_t l = 0; l < p.k; l += Shape::tile_k) {
      // Past the barrier, this slice has arrived and the buffer of the one before is free.
      await_batches<ahead - 1>();
      sycl::group_barrier(item.get_group());
      // Copies between the steps need registers beside the fragments', which Arc A-series lacks.
      if constexpr (!Shape::loads_ahead) {
        start_a(l + ahead * Shape::tile_k, filling);
        start_b(l + ahead * Shape::tile_k, filling);
      }
      bfloat16* const slice = ring + reading * Shape::stage_size;
#pragma unroll
      for (int step = 0; step < Shape::tile_k / Shape::k; ++step) {
        sums.step(slice + sub_row * block_a::pitch, slice + block_a::size + sub_col * Shape::fold,
                  step * Shape::k);
        // A step before each burst of copies keeps the matrix units busy during it.
        if (Shape::loads_ahead && step == 0) start_a(l + ahead * Shape::tile_k, filling);
        if (Shape::loads_ahead && step == 1) start_b(l + ahead * Shape::tile_k, filling);
      }
      filling = reading;
      reading = reading + 1 == Shape::stages ? 0 : reading + 1;
    }

    // The ring is reused for the results.
    static_assert(Shape::sub_groups * grid::strip_size * sizeof(float) <= Shape::local_bytes);
    await_batches<0>();
    sycl::group_barrier(item.get_group());
    sums.write(p, row0 + sub_row, col0 + sub_col,
               reinterpret_cast<float*>(ring) + sub_group * grid::strip_size);
  }
};

template <class Shape>
std::pair<matrix_input, matrix_input> matrix_inputs(const problem<bfloat16, float>& p) {
  const std::size_t m = round_up(p.m, Shape::tile_m), n = round_up(p.n, Shape::tile_n);
  const std::size_t k = round_up(p.k, Shape::tile_k);
  return {{p.a, p.m, p.k, p.lda, p.transpose_a, m, k, 1},
          {p.b, p.k, p.n, p.ldb, p.transpose_b, k, n, Shape::fold}};
}

}  // namespace detail

// The number of elements of scratch memory that `matrix` needs, which may be 0. It depends on the
// alignment of A and B as well as on their shapes.
template <class Shape>
std::size_t matrix_scratch(const problem<bfloat16, float>& p) {
  const auto [a, b] = detail::matrix_inputs<Shape>(p);
  const std::size_t copies = a.scratch() + b.scratch();
  return copies == 0 ? 0 : copies + detail::scratch_slack<bfloat16>;
}

template <class Shape>
sycl::event matrix(sycl::queue& queue, const problem<bfloat16, float>& p, bfloat16* scratch) {
  const auto [a, b] = detail::matrix_inputs<Shape>(p);
  scratch = detail::align_scratch(scratch);
  problem<bfloat16, float> prepared = p;
  std::tie(prepared.a, prepared.lda) = detail::prepare(queue, a, scratch);
  std::tie(prepared.b, prepared.ldb) = detail::prepare(queue, b, scratch + a.scratch());
  prepared.k = a.padded_cols;

  const std::uint32_t tiles_m = a.padded_rows / Shape::tile_m;
  const std::uint32_t tiles_n = b.padded_cols / Shape::tile_n;
  const auto range = detail::work_groups(std::size_t{tiles_m} * tiles_n, Shape::work_group_size);
  return queue.submit([&](sycl::handler& handler) {
    sycl::local_accessor<detail::chunk> local{Shape::local_bytes / sizeof(detail::chunk), handler};
    handler.parallel_for(range, detail::matrix_kernel<Shape>{prepared, tiles_m, tiles_n, local});
  });
}

}  // namespace sycl_clock::gemm

// Exports the GEMM kernels to src/gemm/launch.rs. The choice among them is made in
// src/gemm/choice.rs.
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <sycl_clock_export.hpp>
#include <type_traits>

#include "gemm/cpu.hpp"
#include "gemm/gpu.hpp"
#include "gemm/matrix.hpp"
#include "gemm/naive.hpp"
#include "gemm/split_k.hpp"
#include "gemm/tiled.hpp"
#include "gemm/warpgroup.hpp"
#include "gemm/xe.hpp"

namespace sycl_clock::gemm {
namespace {

// Mirrors `Design` in src/gemm/choice.rs.
enum class design : std::size_t {
  naive,
  tiled,
  cpu_256,
  cpu_512,
  gpu_small,
  gpu_medium,
  gpu_large,
  xe_small,
  xe_medium,
  xe_large,
  matrix_16x16x16,
  matrix_8x16x16,
  matrix_8x8x16,
  matrix_large,
  matrix_warpgroup,
  gpu_teams,
};

// `fits` in src/gemm/choice.rs repeats each design's work-group size and bytes of local memory, to
// compare them with a device's limits. A change to a tile fails here until both are updated.
template <class Tile, class T>
constexpr bool needs(int work_group, std::size_t bytes) {
  return Tile::work_group_size == work_group && Tile::template local_bytes<T> == bytes;
}
static_assert(needs<gpu_small, float>(128, 17408) && needs<gpu_small, double>(128, 33792));
static_assert(needs<gpu_medium, float>(256, 16896) && needs<gpu_medium, double>(256, 33280));
static_assert(needs<gpu_large, float>(256, 25088) && needs<gpu_teams, float>(256, 76800));
static_assert(needs<xe_small, float>(256, 17408) && needs<xe_small, double>(256, 33792));
static_assert(needs<xe_medium, double>(512, 50176) && needs<xe_large, float>(512, 16896));
static_assert(matrix_16x16x16::local_bytes == 56832 && matrix_8x16x16::local_bytes == 37376 &&
              matrix_8x8x16::local_bytes == 37376 && matrix_large::local_bytes == 135680 &&
              matrix_warpgroup::local_bytes == 197632);

// Mirrors `Job` in src/gemm/launch.rs, which passes it as an array of eleven words.
struct job {
  design kernel;
  std::size_t splits, m, n, k, lda, ldb, ldc, transpose_a, transpose_b, batch;

  template <class In, class Out>
  problem<In, Out> with(Out alpha, const In* a, const In* b, Out beta, Out* c) const {
    return {a,    b, c, m, n, k, lda, ldb, ldc, alpha, beta, transpose_a != 0, transpose_b != 0,
            batch};
  }
};

// Calls `use` with the tile or shape that the job names.
template <class In, class Use>
auto with_tile(const job& j, Use use) {
  if constexpr (std::is_same_v<In, bfloat16>) {
    if (j.kernel == design::matrix_16x16x16) return use(matrix_16x16x16{});
    if (j.kernel == design::matrix_8x16x16) return use(matrix_8x16x16{});
    if (j.kernel == design::matrix_8x8x16) return use(matrix_8x8x16{});
    if (j.kernel == design::matrix_large) return use(matrix_large{});
    if (j.kernel == design::matrix_warpgroup) return use(matrix_warpgroup{});
  } else {
    if constexpr (std::is_same_v<In, float>) {
      if (j.kernel == design::gpu_large) return use(gpu_large{});
      if (j.kernel == design::gpu_teams) return use(gpu_teams{});
      if (j.kernel == design::xe_large) return use(xe_large{});
    } else {
      if (j.kernel == design::xe_medium) return use(xe_medium{});
    }
    if (j.kernel == design::gpu_medium) return use(gpu_medium{});
    if (j.kernel == design::gpu_small) return use(gpu_small{});
    if (j.kernel == design::xe_small) return use(xe_small{});
  }
  throw std::invalid_argument("this GEMM kernel is not built for this element type");
}

template <class In, class Out>
void run(sycl::queue& q, job j, Out alpha, const In* a, const In* b, Out beta, Out* c,
         In* scratch) {
  const auto p = j.with(alpha, a, b, beta, c);
  if constexpr (std::is_same_v<In, bfloat16>) {
    if (p.batch != 1) throw std::invalid_argument("the bf16 GEMM takes no batch");
    with_tile<In>(j, [&](auto shape) { return matrix<decltype(shape)>(q, p, scratch); });
  } else if (j.kernel == design::naive || j.kernel == design::tiled) {
    for (std::size_t index = 0; index < p.batch; ++index) {
      j.kernel == design::naive ? naive(q, p.one_of_batch(index)) : tiled(q, p.one_of_batch(index));
    }
  } else if (j.kernel == design::cpu_256) {
    cpu<In, cpu_256>(q, p, scratch);
  } else if (j.kernel == design::cpu_512) {
    cpu<In, cpu_512>(q, p, scratch);
  } else {
    with_tile<In>(j, [&](auto tile) {
      using Tile = decltype(tile);
      return j.splits > 1 ? split_k<In, Tile>(q, p, j.splits, scratch) : gpu<In, Tile>(q, p);
    });
  }
}

// The addresses of A and B.
template <class In>
struct operands {
  const In *a, *b;
};

// Says how much scratch memory a job needs, which can depend on the alignment of A and B.
template <class In, class Out>
void count_scratch(sycl::queue&, job j, operands<In> at, std::size_t* elements) {
  const auto p = j.with<In, Out>(0, at.a, at.b, 0, nullptr);
  if constexpr (std::is_same_v<In, bfloat16>) {
    *elements = with_tile<In>(j, [&](auto shape) { return matrix_scratch<decltype(shape)>(p); });
  } else if (j.kernel == design::cpu_256) {
    *elements = cpu_scratch<In, cpu_256>(p);
  } else if (j.kernel == design::cpu_512) {
    *elements = cpu_scratch<In, cpu_512>(p);
  } else {
    *elements = j.splits > 1 ? split_k_scratch(p, j.splits) : 0;
  }
}

}  // namespace

SYCL_CLOCK_EXPORT_AS(builtin_gemm_f32, run<float, float>);
SYCL_CLOCK_EXPORT_AS(builtin_gemm_f64, run<double, double>);
SYCL_CLOCK_EXPORT_AS(builtin_gemm_bf16, run<bfloat16, float>);
SYCL_CLOCK_EXPORT_AS(builtin_gemm_scratch_f32, count_scratch<float, float>);
SYCL_CLOCK_EXPORT_AS(builtin_gemm_scratch_f64, count_scratch<double, double>);
SYCL_CLOCK_EXPORT_AS(builtin_gemm_scratch_bf16, count_scratch<bfloat16, float>);

}  // namespace sycl_clock::gemm

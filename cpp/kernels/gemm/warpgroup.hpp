// The top rung on NVIDIA's Hopper GPUs, whose matrix units read their operands straight from local
// memory. It needs the target nvidia_gpu_sm_90a.
//
// A *warpgroup* is four sub-groups that issue one instruction together, which then runs in the
// background. No fragment passes through registers, so the work-items only copy the next slices.
// `joint_matrix` has no such instruction, so this kernel is written with PTX.
#pragma once

#include "matrix.hpp"

#if SYCL_CLOCK_GEMM_PTX && defined(__SYCL_TARGET_NVIDIA_GPU_SM_90A__) && \
    __SYCL_TARGET_NVIDIA_GPU_SM_90A__
#define SYCL_CLOCK_GEMM_WARPGROUPS 1
#else
#define SYCL_CLOCK_GEMM_WARPGROUPS 0
#endif

namespace sycl_clock::gemm {

// Two warpgroups each compute 64 rows of a tile. The names are those of `matrix_shape`.
struct matrix_warpgroup {
  static constexpr int tile_m = 128, tile_n = 256, tile_k = 64, k = 16, fold = 1, stages = 4;
  static constexpr int work_group_size = 256;
  static constexpr int stage_size = (tile_m + tile_n) * tile_k;
  // The instruction needs its operands to start at a multiple of this many bytes.
  static constexpr std::size_t alignment = 1024;
  static constexpr std::size_t local_bytes = stages * stage_size * sizeof(bfloat16) + alignment;
};

namespace detail {

#if SYCL_CLOCK_GEMM_WARPGROUPS
// A square of an operand in local memory. Each row is 128 bytes, and its chunks are permuted by the
// row's number, so that a column's lie in different memory banks. PTX calls that a swizzle.
struct swizzled_square {
  static constexpr int side = 64, size = side * side, chunks = side / chunk_length;

  static void start_fill(bfloat16* to, const bfloat16* from, std::size_t ld, unsigned item) {
    const unsigned row = item / chunks, col = item % chunks;
    to += row * side + (col ^ row % chunks) * chunk_length;
    from += row * ld + col * chunk_length;
#pragma unroll
    for (int r = 0; r < side; r += matrix_warpgroup::work_group_size / chunks) {
      start_copy(reinterpret_cast<chunk*>(to + r * side),
                 reinterpret_cast<const chunk*>(from + r * ld));
    }
  }

  // Packs PTX's matrix descriptor: the address, the distance to the next square and to the next
  // eight rows, all in chunks, and the kind of swizzle.
  static std::uint64_t describe(bfloat16* first) {
    constexpr std::uint64_t next_square = size / chunk_length, next_rows = 8 * chunks;
    return local_address(first) / sizeof(chunk) | next_square << 16 | next_rows << 32 |
           std::uint64_t{1} << 62;
  }
};

#define SYCL_CLOCK_SUMS_4(i) "+r"(sum_[i]), "+r"(sum_[i + 1]), "+r"(sum_[i + 2]), "+r"(sum_[i + 3])
#define SYCL_CLOCK_SUMS_16(i)                                               \
  SYCL_CLOCK_SUMS_4(i), SYCL_CLOCK_SUMS_4(i + 4), SYCL_CLOCK_SUMS_4(i + 8), \
      SYCL_CLOCK_SUMS_4(i + 12)
#define SYCL_CLOCK_SUMS_64(i)                                                    \
  SYCL_CLOCK_SUMS_16(i), SYCL_CLOCK_SUMS_16(i + 16), SYCL_CLOCK_SUMS_16(i + 32), \
      SYCL_CLOCK_SUMS_16(i + 48)

// One work-item's share of a warpgroup's 64 x 256 block of C. Of every eight columns it has two
// that are adjacent, in two rows that are eight apart.
class warpgroup_sums {
 public:
  // Starts to add the product of a square of A and four squares of B.
  [[gnu::always_inline]] void start(bfloat16* a, bfloat16* b) {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int l = 0; l < swizzled_square::side; l += matrix_warpgroup::k) {
      // The last numbers ask for a sum of unnegated operands, with B stored by rows.
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16 {"
          "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,"
          "%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,"
          "%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64,%65,%66,%67,"
          "%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79,%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,"
          "%90,%91,%92,%93,%94,%95,%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,"
          "%109,%110,%111,%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,"
          "%126,%127}, %128, %129, 1, 1, 1, 0, 1;"
          : SYCL_CLOCK_SUMS_64(0), SYCL_CLOCK_SUMS_64(64)
          : "l"(swizzled_square::describe(a + l)),
            "l"(swizzled_square::describe(b + l * swizzled_square::side)));
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  }

  // Returns once all products but the latest have ended.
  static void await_earlier() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

  [[gnu::always_inline]] void await_all() {
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    // This keeps the compiler from reading the sums before the wait.
    asm volatile("" : SYCL_CLOCK_SUMS_64(0), SYCL_CLOCK_SUMS_64(64));
  }

  // `row` and `col` are those of this work-item's first element.
  [[gnu::always_inline]] void write(const problem<bfloat16, float>& p, std::size_t row,
                                    std::size_t col) {
    const int cols = col < p.n ? std::min<std::size_t>(matrix_warpgroup::tile_n, p.n - col) : 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (row + 8 * half < p.m) write_row(p, p.c + (row + 8 * half) * p.ldc + col, cols, half);
    }
  }

 private:
  [[gnu::always_inline]] void write_row(const problem<bfloat16, float>& p, float* c, int cols,
                                        int half) {
    using pair = sycl::vec<float, 2>;
    constexpr int count = matrix_warpgroup::tile_n / 4;
    const auto column = [](int i) { return i / 2 * 8 + i % 2; };
    // All loads come before any store, which they would otherwise have to wait for one by one.
    float row[count];
#pragma unroll
    for (int i = 0; i < count; ++i) {
      row[i] = p.alpha * sycl::bit_cast<float>(sum_[i / 2 * 4 + 2 * half + i % 2]);
    }
    if (p.beta != 0.0f) {
#pragma unroll
      for (int i = 0; i < count; ++i) row[i] += p.beta * (column(i) < cols ? c[column(i)] : 0.0f);
    }
    if (p.n % 2 == 0 && reinterpret_cast<std::uintptr_t>(c) % sizeof(pair) == 0) {
#pragma unroll
      for (int i = 0; i < count; i += 2) {
        if (column(i) < cols) *reinterpret_cast<pair*>(c + column(i)) = pair{row[i], row[i + 1]};
      }
    } else {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (column(i) < cols) c[column(i)] = row[i];
      }
    }
  }

  // These are the bits of floats. The compiler would pack floats in pairs at the end of each slice,
  // and have to wait for the product to do so.
  std::uint32_t sum_[128] = {};
};

#undef SYCL_CLOCK_SUMS_64
#undef SYCL_CLOCK_SUMS_16
#undef SYCL_CLOCK_SUMS_4

[[gnu::always_inline]] inline void multiply_by_warpgroups(const problem<bfloat16, float>& p,
                                                          std::size_t row0, std::size_t col0,
                                                          chunk* local, unsigned id) {
  using shape = matrix_warpgroup;
  using square = swizzled_square;
  constexpr int squares_a = shape::tile_m / square::side, squares_b = shape::tile_n / square::side;
  bfloat16* const ring = reinterpret_cast<bfloat16*>(local) +
                         -local_address(local) % shape::alignment / sizeof(bfloat16);
  const auto stage = [&](unsigned slice) {
    return ring + slice % shape::stages * shape::stage_size;
  };
  const std::size_t slices = p.k / shape::tile_k;
  const auto start_slice = [&](std::size_t slice) {
    if (const std::size_t l = slice * shape::tile_k; slice < slices) {
#pragma unroll
      for (int i = 0; i < squares_a; ++i) {
        square::start_fill(stage(slice) + i * square::size,
                           p.a + (row0 + i * square::side) * p.lda + l, p.lda, id);
      }
#pragma unroll
      for (int j = 0; j < squares_b; ++j) {
        square::start_fill(stage(slice) + (squares_a + j) * square::size,
                           p.b + l * p.ldb + col0 + j * square::side, p.ldb, id);
      }
    }
    end_batch();
  };

  // Two buffers of the ring are being multiplied at any time, and the others are being filled.
  constexpr int ahead = shape::stages - 2;
#pragma unroll
  for (int slice = 0; slice < ahead; ++slice) start_slice(slice);
  warpgroup_sums sums;
  for (std::size_t slice = 0; slice < slices; ++slice) {
    await_batches<ahead - 1>();
    // The matrix units see local memory by another path, which this fence brings up to date.
    asm volatile("fence.proxy.async.shared::cta; bar.sync 0;" ::: "memory");
    sums.start(stage(slice) + id / 128 * square::size, stage(slice) + squares_a * square::size);
    start_slice(slice + ahead);
    warpgroup_sums::await_earlier();
  }
  sums.await_all();
  sums.write(p, row0 + id / 32 * 16 + id % 32 / 4, col0 + id % 4 * 2);
}
#endif

// As `matrix_kernel` for the other shapes. It only traps on a target without the instruction.
template <>
struct matrix_kernel<matrix_warpgroup> {
  problem<bfloat16, float> p;
  std::uint32_t tiles_m, tiles_n;
  sycl::local_accessor<chunk> local;

  [[sycl::reqd_work_group_size(matrix_warpgroup::work_group_size),
    sycl::reqd_sub_group_size(nvidia_sub_group_size), gnu::always_inline]]
  void operator()([[maybe_unused]] sycl::nd_item<1> item) const {
#if SYCL_CLOCK_GEMM_WARPGROUPS
    const auto [row0, col0] = tile_origin<matrix_warpgroup>(item.get_group(0), tiles_m, tiles_n);
    multiply_by_warpgroups(p, row0, col0, &local[0], item.get_local_id(0));
#else
    __builtin_trap();
#endif
  }
};

}  // namespace detail
}  // namespace sycl_clock::gemm

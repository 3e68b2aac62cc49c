// The third rung, for GPUs other than Intel's: each work-item keeps a block of C in registers.
//
// An 8 x 8 block makes 64 multiply-adds from four wide loads of local memory, where the tiled
// kernel makes one from two, so arithmetic becomes the limit. What is left is to hide latency:
// the next slice of A and B is fetched while this one is multiplied, into a second buffer so that
// a slice costs one barrier, and each step's operands are read during the step before.
#pragma once

#include <stdexcept>
#include <utility>

#include "gpu_slice.hpp"
#include "problem.hpp"
#include "target.hpp"

// Tells the compiler the work-group size and, on NVIDIA GPUs, to use so few registers that `groups`
// work-groups fit in a compute unit.
#if SYCL_CLOCK_GEMM_PTX
#define SYCL_CLOCK_GEMM_BOUNDS(size, groups) \
  [[intel::max_work_group_size(1, 1, size), intel::min_work_groups_per_cu(groups)]]
#else
#define SYCL_CLOCK_GEMM_BOUNDS(size, groups) [[sycl::reqd_work_group_size(size)]]
#endif

namespace sycl_clock::gemm {

namespace detail {
template <class T, class Tile>
class register_block;
}

// A work-group computes M x N of C, K deep at a time, and each work-item ItemM x ItemN of that.
// Its work-items can form `Teams`, which each take a part of every slice, and add up their sums at
// the end. Local memory holds a ring of `Stages` slices.
template <int M, int N, int K, int ItemM, int ItemN, int Teams = 1, int Stages = 2>
struct gpu_tile {
  static constexpr int teams = Teams, stages = Stages;
  static constexpr int m = M, n = N, k = K, item_m = ItemM, item_n = ItemN;
  static constexpr int items_m = M / ItemM, items_n = N / ItemN;
  static constexpr int team_size = items_m * items_n, work_group_size = Teams * team_size;
  template <class T>
  static constexpr std::size_t local_bytes =
      Stages * K * ((M + N) * sizeof(T) + 2 * detail::wide_bytes);

  // The tiles of xe.hpp replace these three: whether local memory holds the rows and columns in the
  // order of `index_at`, what keeps a work-item's sums, and the function object that is launched.
  static constexpr bool interleaved = true;
  template <class T>
  using block = detail::register_block<T, gpu_tile>;
  template <class Kernel>
  using launched = Kernel;
};

// This tile is for float, on devices that give a work-item 255 registers.
using gpu_large = gpu_tile<128, 256, 8, 8, 16>;
// This is the general choice.
using gpu_medium = gpu_tile<128, 128, 8, 8, 8>;
// This one is for float where `gpu_medium` would fill half of the device. It cuts k within the
// work-group, which saves the second kernel of split_k.hpp.
using gpu_teams = gpu_tile<64, 128, 32, 8, 16, 4, 3>;
// This one is for problems with too few larger tiles to fill the device, and for small devices.
using gpu_small = gpu_tile<64, 64, 16, 8, 4>;

namespace detail {

// One work-item's block of C. Its rows, like its columns, are runs spread across the tile, so that
// neighbouring work-items read neighbouring runs of local memory.
template <class T, class Tile>
class register_block {
  static constexpr int length = run_length<T>;
  static constexpr int runs_m = Tile::item_m / length, runs_n = Tile::item_n / length;
  static constexpr int stride_m = Tile::items_m * length, stride_n = Tile::items_n * length;
  static_assert(Tile::items_m % 8 == 0 && Tile::items_n % 8 == 0);

  struct factors {
    run<T> a[runs_m], b[runs_n];
  };

 public:
  // The 32 work-items that run together form a patch of 4 x 8 blocks, in which the bits of a
  // work-item's number go to x and y in turn. Neighbours then read the same values from local
  // memory, which serves them all with one access.
  explicit register_block(int item)
      : y_(item / 32 / (Tile::items_n / 8) * 4 + (item >> 1 & 1) + (item >> 3 & 2)),
        x_(item / 32 % (Tile::items_n / 8) * 8 + (item & 1) + (item >> 1 & 6)) {}

  // Reads a column of op(A) and a row of op(B), and meanwhile multiplies the pair read before.
  void step(const T* a, const T* b) {
    factors f;
#pragma unroll
    for (int r = 0; r < runs_m; ++r) f.a[r] = run_at(a + y_ * length + r * stride_m);
#pragma unroll
    for (int r = 0; r < runs_n; ++r) f.b[r] = run_at(b + x_ * length + r * stride_n);
    multiply_pending();
    pending_ = f;
  }

  // Adds the sums of all teams to those of the first, through `scratch` in local memory. In each
  // round, the upper half of the teams that are left hand theirs to the lower half.
  void join(sycl::group<1> group, T* scratch, int team, int item) {
    constexpr int runs = Tile::item_m * runs_n;
    multiply_pending();
#pragma unroll
    for (int half = Tile::teams / 2; half > 0; half /= 2) {
      run<T>* const own =
          reinterpret_cast<run<T>*>(scratch) + team % half * Tile::team_size * runs + item;
      sycl::group_barrier(group);
      if (team / half == 1) {
#pragma unroll
        for (int r = 0; r < runs; ++r) {
          run<T> given;
#pragma unroll
          for (int e = 0; e < length; ++e) given[e] = sum_[r / runs_n][r % runs_n * length + e];
          own[r * Tile::team_size] = given;
        }
      }
      sycl::group_barrier(group);
      if (team < half) {
#pragma unroll
        for (int r = 0; r < runs; ++r) {
          const run<T> given = own[r * Tile::team_size];
#pragma unroll
          for (int e = 0; e < length; ++e) sum_[r / runs_n][r % runs_n * length + e] += given[e];
        }
      }
    }
  }

  // Updates the tile at `c`, of which `rows` x `cols` lie inside the matrix.
  void write(T* c, std::size_t ldc, int rows, int cols, T alpha, T beta) {
    if constexpr (Tile::teams == 1) multiply_pending();
    // All loads come before any store, which they would otherwise have to wait for one by one.
    for_each([&](T& sum, int, int) { sum *= alpha; });
    if (beta != T{0}) {
      for_each([&](T& sum, int y, int x) {
        if (y < rows && x < cols) sum += beta * c[y * ldc + x];
      });
    }
    for_each([&](T& sum, int y, int x) {
      if (y < rows && x < cols) c[y * ldc + x] = sum;
    });
  }

 private:
  static const run<T>& run_at(const T* first) { return *reinterpret_cast<const run<T>*>(first); }

  // In zigzag order, each multiply-add shares a factor with the last, which saves a register read.
  void multiply_pending() {
#pragma unroll
    for (int j = 0; j < Tile::item_n; ++j) {
#pragma unroll
      for (int s = 0; s < Tile::item_m; ++s) {
        const int i = j % 2 == 0 ? s : Tile::item_m - 1 - s;
        sum_[i][j] += pending_.a[i / length][i % length] * pending_.b[j / length][j % length];
      }
    }
  }

  // Calls `f` with each sum and its row and column in the tile.
  template <class F>
  void for_each(F f) {
    const int y0 = index_at<T>(y_ * length), x0 = index_at<T>(x_ * length);
#pragma unroll
    for (int i = 0; i < Tile::item_m; ++i) {
      const int y = y0 + index_at<T>(i / length * stride_m + i % length);
#pragma unroll
      for (int j = 0; j < Tile::item_n; ++j) {
        f(sum_[i][j], y, x0 + index_at<T>(j / length * stride_n + j % length));
      }
    }
  }

  T sum_[Tile::item_m][Tile::item_n] = {};
  factors pending_ = {};
  int y_, x_;
};

// Cuts k into `parts` ranges and writes a batch for each, one below the other, starting at C.
template <class T, class Tile>
struct gpu_kernel {
  using copier_a = slice_copier<T, Tile::m, Tile::k, Tile::work_group_size, Tile::interleaved>;
  using copier_b = slice_copier<T, Tile::n, Tile::k, Tile::work_group_size, Tile::interleaved>;
  static constexpr int size_a = Tile::k * copier_a::pitch;
  static constexpr int buffer_size = size_a + Tile::k * copier_b::pitch;
  static constexpr int ring_size = Tile::stages * buffer_size;
  static_assert(ring_size * sizeof(T) == Tile::template local_bytes<T>);
  static_assert(Tile::teams / 2 * Tile::m * Tile::n <= ring_size);

  problem<T> p;
  std::uint32_t tiles_m, tiles_n;
  std::size_t part_depth;
  sycl::local_accessor<run<T>> local;

  static sycl::event launch(sycl::queue& queue, const problem<T>& p, std::size_t parts) {
    const std::uint32_t tiles_m = ceil_div(p.m, Tile::m), tiles_n = ceil_div(p.n, Tile::n);
    const std::size_t part_depth = round_up(ceil_div(p.k, parts), Tile::k);
    // The kernel counts slices with 32 bits, which makes its loop 2% faster.
    if (part_depth / Tile::k > UINT32_MAX) throw std::length_error("k is too long for this GEMM");
    return queue.submit([&](sycl::handler& handler) {
      sycl::local_accessor<run<T>> local{ring_size / run_length<T>, handler};
      using launched = typename Tile::template launched<gpu_kernel>;
      handler.parallel_for(work_groups(parts * p.batch * tiles_m * tiles_n, Tile::work_group_size),
                           launched{gpu_kernel{p, tiles_m, tiles_n, part_depth, local}});
    });
  }

  // An NVIDIA compute unit has 65,536 registers, and a small block needs 128 for each work-item. So
  // several work-groups fit at once, and some compute while others wait.
  static constexpr int resident_items = 65536 / 128;
  static constexpr bool small_block = sizeof(T) == 4 && Tile::item_m * Tile::item_n <= 64;
  static constexpr int resident = small_block ? resident_items / Tile::work_group_size : 1;

  SYCL_CLOCK_GEMM_BOUNDS(Tile::work_group_size, resident)
  [[gnu::always_inline]]
  void operator()(sycl::nd_item<1> item) const {
    if constexpr (compiling_for == target::host) return;
    const unsigned id = item.get_local_id(0);
    const std::uint32_t group = item.get_group(0);
    const std::size_t col0 = std::size_t{group % tiles_n} * Tile::n;
    const std::size_t row0 = std::size_t{group / tiles_n % tiles_m} * Tile::m;
    const std::uint32_t output = group / tiles_n / tiles_m, batch = p.batch;
    const std::size_t part = output / batch;
    const std::size_t l0 = std::min(part * part_depth, p.k);
    const std::size_t depth = std::min(part_depth, p.k - l0);

    const problem<T> own = p.one_of_batch(output % batch);
    copier_a a{operand_a(own), row0, l0, id};
    copier_b b{operand_b(own), col0, l0, id};
    const int team = Tile::teams == 1 ? 0 : id / Tile::team_size;
    const int member = Tile::teams == 1 ? id : id % Tile::team_size;
    typename Tile::template block<T> block(member);
    T* const ring = reinterpret_cast<T*>(&local[0]);
    T* current = ring;
    T* next = ring + ring_size - buffer_size;
    const auto advance = [&] {
      if constexpr (Tile::stages == 2) {
        std::swap(current, next);
      } else {
        next = current;
        current = current + buffer_size == ring + ring_size ? ring : current + buffer_size;
      }
    };

    // The last slice, which may be partial, goes first, so that the loop checks no bounds.
    const std::uint32_t whole = depth == 0 ? 0 : (depth - 1) / Tile::k;
    const int partial_depth = depth - std::size_t{whole} * Tile::k;
    a.copy_partial(current, whole, partial_depth);
    b.copy_partial(current + size_a, whole, partial_depth);
    // So many slices are on their way, besides the one that the loop starts.
    constexpr std::uint32_t ahead = Tile::stages - 2;
#pragma unroll
    for (std::uint32_t stage = 1; stage <= ahead; ++stage) {
      if (T* const slice = ring + stage * buffer_size; stage <= whole) {
        a.start(slice);
        b.start(slice + size_a);
        a.finish(slice);
        b.finish(slice + size_a);
      }
      end_batch();
    }

    constexpr int steps = Tile::k / Tile::teams;
    const auto step = [&](int own) {
      const int l = team * steps + own;
      block.step(current + l * copier_a::pitch, current + size_a + l * copier_b::pitch);
    };
    std::uint32_t left = whole;
    for (; left > ahead; --left) {
      sycl::group_barrier(item.get_group());
      // A step before each burst of copies keeps the arithmetic units busy during it.
      step(0);
      a.start(next);
      step(1);
      b.start(next + size_a);
#pragma unroll
      for (int l = 2; l < steps; ++l) step(l);
      a.finish(next);
      b.finish(next + size_a);
      end_batch();
      await_batches<ahead>();
      advance();
    }
    await_batches<0>();
    sycl::group_barrier(item.get_group());
    for (++left; left != 0; --left) {
#pragma unroll 2
      for (int l = 0; l < steps; ++l) step(l);
      advance();
    }

    if constexpr (Tile::teams > 1) {
      block.join(item.get_group(), ring, team, member);
      if (team != 0) return;
    }
    block.write(p.c + (output * p.m + row0) * p.ldc + col0, p.ldc,
                std::min<std::size_t>(Tile::m, p.m - row0),
                std::min<std::size_t>(Tile::n, p.n - col0), p.alpha, p.beta);
  }
};

}  // namespace detail

template <class T, class Tile>
sycl::event gpu(sycl::queue& queue, const problem<T>& p) {
  return detail::gpu_kernel<T, Tile>::launch(queue, p, 1);
}

}  // namespace sycl_clock::gemm

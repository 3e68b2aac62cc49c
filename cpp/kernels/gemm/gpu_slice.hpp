// How the GPU kernel moves an operand from global to local memory, one slice of k at a time.
#pragma once

#include "local_copy.hpp"
#include "problem.hpp"

namespace sycl_clock::gemm::detail {

// A run is as many adjacent elements as one wide access moves.
template <class T>
inline constexpr int run_length = wide_bytes / sizeof(T);
template <class T>
using run = sycl::vec<T, run_length<T>>;

// Returns the row or column of the tile that a slice holds at `position`. Eight runs are
// interleaved, so that the eight work-items that read them hold adjacent elements of C and can
// store them together.
template <class T>
int index_at(unsigned position) {
  constexpr unsigned length = run_length<T>, group = 8 * length;
  return position / group * group + position % length * 8 + position % group / length;
}

// Copies one work-item's share of each `Extent` x `Depth` slice of an operand. `Items` work-items
// share the work. With `Interleaved`, the rows or columns are put in the order of `index_at`.
//
// In local memory a slice is always indexed [l][i]. Elements move one by one, so alignment does not
// matter, and a transpose changes only where each work-item starts: one loop serves every case.
template <class T, int Extent, int Depth, int Items, bool Interleaved>
class slice_copier {
  // The work-items cover a patch of `span` x `layer`, which repeats along i and then along l.
  static constexpr int layer = 8, span = Items / layer;
  static constexpr int patches = Extent / span, layers = Depth / layer;
  static_assert(patches * layers * Items == Extent * Depth);

 public:
  // The padding spreads a transposing store over the memory banks.
  static constexpr int pitch = Extent + run_length<T>;

  // Starts at row or column `i0` of the operand, and at `l0` along k.
  slice_copier(const operand<T>& from, std::size_t i0, std::size_t l0, unsigned item)
      : step_(from.offset(0, layer)) {
    // Neighbouring work-items read neighbours in memory and write to different banks.
    const int i = from.k_contiguous ? item / layer : item % span;
    l_ = from.k_contiguous ? item % layer : item / span % 2 * 4 + item / span / 2;
    target_ = l_ * pitch + i;
#pragma unroll
    for (int p = 0; p < patches; ++p) {
      // Past the edge, any valid element will do, since its products are never stored. Those of the
      // tile before are best, because copies from one address do not run in parallel.
      std::size_t index = i0 + (Interleaved ? index_at<T>(i + p * span) : i + p * span);
      if (index >= from.extent) {
        index = i0 == 0 ? unsigned(index) % unsigned(from.extent) : index - Extent;
      }
      source_[p] = from.data + from.offset(index, l0 + l_);
    }
  }

  // Copies the slice that lies `ahead` slices on and is only `depth` deep, padded with zeros.
  void copy_partial(T* slice, std::size_t ahead, int depth) const {
#pragma unroll
    for (int y = 0; y < layers; ++y) {
      const bool inside = l_ + y * layer < depth;
#pragma unroll
      for (int p = 0; p < patches; ++p) {
        slice[target(y, p)] = inside ? source_[p][(ahead * layers + y) * step_] : T{0};
      }
    }
  }

  // Starts to copy the next whole slice. Without background copies, it waits in registers.
  void start(T* slice) {
#pragma unroll
    for (int y = 0; y < layers; ++y) {
#pragma unroll
      for (int p = 0; p < patches; ++p) {
        if constexpr (background_copies) {
          start_copy(slice + target(y, p), source_[p]);
        } else {
          held_[y][p] = *source_[p];
        }
        source_[p] += step_;
      }
    }
  }

  // Stores a slice that waits in registers. Once the background copies have been awaited too, a
  // barrier makes the slice readable.
  void finish(T* slice) const {
    if constexpr (!background_copies) {
#pragma unroll
      for (int y = 0; y < layers; ++y) {
#pragma unroll
        for (int p = 0; p < patches; ++p) slice[target(y, p)] = held_[y][p];
      }
    }
  }

 private:
  int target(int y, int p) const { return target_ + y * layer * pitch + p * span; }

  const T* source_[patches];
  T held_[layers][patches] = {};
  std::size_t step_;
  int l_, target_;
};

}  // namespace sycl_clock::gemm::detail

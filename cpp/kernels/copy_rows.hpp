// Copies the rows of a matrix.
//
// SYCL's own rectangular copy will not do. Level Zero cuts its strides to 32 bits, and under OpenCL
// its event is that of a barrier after one copy for each row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <sycl/sycl.hpp>

#include "launch.hpp"

namespace sycl_clock::instruments {

template <class Word>
struct copy_words {
  static void run(sycl::id<2> at, char* to, std::size_t to_stride, const char* from,
                  std::size_t from_stride, std::size_t rows) {
    if (at[0] < rows) {
      reinterpret_cast<Word*>(to + (at[0] * to_stride))[at[1]] =
          reinterpret_cast<const Word*>(from + (at[0] * from_stride))[at[1]];
    }
  }

  static sycl::event submit(sycl::queue& q, char* to, std::size_t to_stride, const char* from,
                            std::size_t from_stride, std::size_t width, std::size_t rows) {
    const sycl::range<2> range(rounded(rows), width / sizeof(Word));
    return parallel_for<copy_words>(q, range, to, to_stride, from, from_stride, rows);
  }
};

// The strides and the width are in bytes.
inline sycl::event copy_rows(sycl::queue& q, char* to, std::size_t to_stride, const char* from,
                             std::size_t from_stride, std::size_t width, std::size_t rows) {
  const std::size_t all = reinterpret_cast<std::uintptr_t>(to) |
                          reinterpret_cast<std::uintptr_t>(from) | to_stride | from_stride | width;
  const auto copy = all % sizeof(std::uint32_t) == 0 ? copy_words<std::uint32_t>::submit
                                                     : copy_words<char>::submit;
  return copy(q, to, to_stride, from, from_stride, width, rows);
}

}  // namespace sycl_clock::instruments

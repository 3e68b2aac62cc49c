// Fills memory with a pattern of bytes.
//
// SYCL's `fill` holds a kernel for Level Zero, which only DPC++ can build and launch. So Level Zero
// gets a kernel of this file, and so does every device in a build by another compiler.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <sycl/sycl.hpp>

#include "launch.hpp"

namespace sycl_clock::instruments {

// The alignment lets the kernel store each element at once.
template <std::size_t Size>
struct alignas(Size) pattern {
  std::uint8_t bytes[Size];
};

template <std::size_t Size>
struct fill_kernel {
  static void run(sycl::id<1> i, pattern<Size>* to, std::uint64_t low, std::uint64_t high,
                  std::size_t count) {
    const std::uint64_t words[] = {low, high};
    pattern<Size> value;
    std::memcpy(&value, words, Size);
    if (i < count) {
      to[i] = value;
    }
  }
};

template <std::size_t Size>
sycl::event fill_with(sycl::queue& q, void* to, const void* bytes, std::size_t count) {
#ifdef SYCL_LANGUAGE_VERSION
  if (q.get_backend() != sycl::backend::ext_oneapi_level_zero) {
    pattern<Size> value;
    std::memcpy(&value, bytes, Size);
    return q.fill(to, value, count);
  }
#endif
  std::uint64_t words[2] = {};
  std::memcpy(words, bytes, Size);
  return parallel_for<fill_kernel<Size>>(q, sycl::range<1>(rounded(count)),
                                         static_cast<pattern<Size>*>(to), words[0], words[1],
                                         count);
}

// Writes `count` copies of the `size` bytes at `bytes`, which the host holds.
inline sycl::event fill(sycl::queue& q, void* to, const void* bytes, std::size_t size,
                        std::size_t count) {
  switch (size) {
    case 2:
      return fill_with<2>(q, to, bytes, count);
    case 4:
      return fill_with<4>(q, to, bytes, count);
    case 8:
      return fill_with<8>(q, to, bytes, count);
    case 16:
      return fill_with<16>(q, to, bytes, count);
    default:
      throw sycl::exception(sycl::errc::invalid, "a fill pattern has 2, 4, 8 or 16 bytes");
  }
}

}  // namespace sycl_clock::instruments

// Makes random input, and turns outputs into numbers that can be compared.
// It is a part of sycl_clock.hpp, which is the header to include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <type_traits>

#include "sycl_clock_memory.hpp"

namespace sycl_clock::detail {

template <class T>
raw random_bytes(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 bits(seed);
  raw bytes(count * sizeof(T));
  for (std::size_t index = 0; index < count; ++index) {
    T value{};
    if constexpr (std::is_integral_v<T>) {
      value = static_cast<T>(bits());
    } else {
      using real = std::conditional_t<(sizeof(T) > sizeof(float)), double, float>;
      value = T(static_cast<real>(static_cast<std::int64_t>(bits())) * real{0x1p-63});
    }
    std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
  }
  return bytes;
}

// An integer with more digits than a double has is folded, so that its low digits still count.
template <class T>
double number_of(const T& value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == sizeof(double)) {
    constexpr int digits = std::numeric_limits<double>::digits - 1;
    const T high = value / (T{1} << digits);
    return static_cast<double>((value % (T{1} << digits)) ^ high);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(value);
  } else {
    return static_cast<float>(value);
  }
}

// Each leaves room for the rounding of a long sum in another order.
template <class T>
constexpr double usual_tolerance = [] {
  if (std::is_integral_v<T>) {
    return 0.0;
  }
  if (sizeof(T) < sizeof(float)) {
    return 3e-2;
  }
  return sizeof(T) == sizeof(float) ? 1e-3 : 1e-8;
}();

}  // namespace sycl_clock::detail

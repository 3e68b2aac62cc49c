// Makes a C++ function callable from Rust through `sycl_clock::kernels!`:
//
//   sycl::event scale(sycl::queue& q, float* x, float by, size_t n) { ... }
//   SYCL_CLOCK_EXPORT(scale);
//
// The function takes the queue first, then pointers, matrices, numbers and plain structs by value,
// and returns a sycl::event or nothing. An exception that leaves it becomes a Rust error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <sycl/sycl.hpp>
#include <type_traits>
#include <utility>

namespace sycl_clock {

// What Rust's `Matrix` and `MatrixMut` give. For the first of them `T` is const.
template <class T>
struct matrix {
  T* data;
  std::size_t rows;
  std::size_t columns;
  // The number of elements from the start of one row to that of the next.
  std::size_t stride;

  T& operator()(std::size_t row, std::size_t column) const { return data[(row * stride) + column]; }
};

}  // namespace sycl_clock

namespace sycl_clock::detail {

// `parameter`, `entry` and `family` mirror structs in sycl-clock's src/sycl/foreign.rs and
// family.rs.
struct parameter {
  enum : std::uint32_t { pointer, const_pointer, integer, floating, other, matrix, const_matrix };
  // The second byte tells the type of a number, which may be behind a pointer.
  enum : std::uint32_t { of_integer = 1 << 8, of_float = 2 << 8, of_bfloat16 = 3 << 8 };
  std::uint32_t kind;
  std::uint32_t size;  // Of the pointee for a pointer, with 0 for void.
};

struct entry {
  void (*call)(sycl::queue&, const void* const* arguments, std::optional<sycl::event>* result);
  const parameter* parameters;
  std::uint32_t parameter_count;
  bool returns_event;
};

struct family {
  const entry* entries;
  std::size_t count;
  const char* names;
};

template <class T>
constexpr std::uint32_t number_in() {
  if constexpr (std::is_same_v<T, sycl::ext::oneapi::bfloat16>) {
    return parameter::of_bfloat16;
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, sycl::half>) {
    return parameter::of_float;
  } else {
    return std::is_integral_v<T> ? parameter::of_integer : 0U;
  }
}

template <class T>
struct is_matrix : std::false_type {};
template <class T>
struct is_matrix<matrix<T>> : std::true_type {};

template <class T>
constexpr parameter describe() {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_reference_v<T>,
                "an exported function takes pointers, numbers and plain structs, by value");
  if constexpr (std::is_pointer_v<T>) {
    using pointee = std::remove_pointer_t<T>;
    const auto kind = std::is_const_v<pointee> ? parameter::const_pointer : parameter::pointer;
    if constexpr (std::is_void_v<pointee>) {
      return {kind, 0};
    } else {
      return {kind | number_in<std::remove_cv_t<pointee>>(), sizeof(pointee)};
    }
  } else if constexpr (is_matrix<T>::value) {
    parameter described = describe<decltype(T::data)>();
    described.kind += parameter::matrix;
    return described;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return {parameter::integer, sizeof(T)};
  } else {
    const auto kind = std::is_floating_point_v<T> ? parameter::floating : parameter::other;
    return {kind | number_in<T>(), sizeof(T)};
  }
}

// Copies an argument out of Rust's bytes, whose alignment may be less than T's.
template <class T>
T load(const void* bytes) {
  alignas(T) unsigned char aligned[sizeof(T)];
  std::memcpy(aligned, bytes, sizeof(T));
  return *std::launder(reinterpret_cast<T*>(aligned));
}

template <auto Function, class Result, class... Parameters>
struct exported {
  static_assert(std::is_void_v<Result> || std::is_same_v<Result, sycl::event>,
                "an exported function returns a sycl::event or nothing");

  template <std::size_t... I>
  static Result apply(sycl::queue& q, [[maybe_unused]] const void* const* arguments,
                      std::index_sequence<I...>) {
    return Function(q, load<Parameters>(arguments[I])...);
  }

  static void call(sycl::queue& q, const void* const* arguments,
                   [[maybe_unused]] std::optional<sycl::event>* result) {
    if constexpr (std::is_void_v<Result>) {
      apply(q, arguments, std::index_sequence_for<Parameters...>{});
    } else {
      *result = apply(q, arguments, std::index_sequence_for<Parameters...>{});
    }
  }

  // One spare element, since an array cannot be empty.
  static constexpr parameter parameters[] = {describe<Parameters>()..., {}};
};

template <auto Function, class Result, class... Parameters>
constexpr entry make_entry(Result (*)(sycl::queue&, Parameters...)) {
  using type = exported<Function, Result, Parameters...>;
  return {&type::call, type::parameters, sizeof...(Parameters), !std::is_void_v<Result>};
}

template <auto... Functions>
struct members {
  static constexpr std::size_t count = sizeof...(Functions);
  static constexpr entry entries[] = {make_entry<Functions>(Functions)...};
};

}  // namespace sycl_clock::detail

// Exports a function, or one instance of a template, under `name`.
#define SYCL_CLOCK_EXPORT_AS(name, ...)                                   \
  extern "C" const ::sycl_clock::detail::entry sycl_clock_export_##name = \
      ::sycl_clock::detail::make_entry<&__VA_ARGS__>(&__VA_ARGS__)

#define SYCL_CLOCK_EXPORT(function) SYCL_CLOCK_EXPORT_AS(function, function)

// Exports several functions with the same parameters, for `sycl_clock::kernel_family!`.
#define SYCL_CLOCK_EXPORT_FAMILY(name, ...)                                  \
  extern "C" const ::sycl_clock::detail::family sycl_clock_family_##name = { \
      ::sycl_clock::detail::members<__VA_ARGS__>::entries,                   \
      ::sycl_clock::detail::members<__VA_ARGS__>::count, #__VA_ARGS__}

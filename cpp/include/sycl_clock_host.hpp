// The interface between a library of benchmarks and the command that loads it.
// It is a part of sycl_clock.hpp, which is the header to include.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <sycl/sycl.hpp>
#include <type_traits>

namespace sycl_clock::detail {

// The two enums and the four structs below mirror those of src/bin/sycl-clock/worker/library.rs.
// A library that was built with one release must load in every later one, so they only ever grow.
// NOLINTBEGIN(performance-enum-size)
enum class kind : std::uint32_t { integer, real, flag, text, natural };
enum class fact : std::uint32_t {
  flops,
  bytes,
  elements,
  skip,
  failed_check,
  axis_value,
  zip,
  output
};
// NOLINTEND(performance-enum-size)

struct closure {
  void (*call)(sycl::queue&, const void* const* object, std::optional<sycl::event>* event);
  void* object;
};

struct host {
  void* context;
  const char* (*param)(void* context, const char* name, kind, const char* preset);
  void (*declare)(void* context, fact, std::uint64_t number, const char* text);
  bool (*exec)(void* context, const closure* setup, const closure* work);
  // The seed of the input for which outputs are wanted, or 0 if none are.
  std::uint64_t seed;
};

struct numbers {
  const double* values;
  std::size_t count;
  double tolerance;
};

struct benchmark {
  const char* name;
  closure body;
};

template <class Function>
closure closure_of(Function& function) {
  const auto call = [](sycl::queue& q, const void* const* object,
                       [[maybe_unused]] std::optional<sycl::event>* event) {
    auto& callee = *static_cast<Function*>(const_cast<void*>(*object));
    if constexpr (std::is_same_v<decltype(callee(q)), sycl::event>) {
      *event = callee(q);
    } else {
      callee(q);
    }
  };
  return {call, &function};
}

}  // namespace sycl_clock::detail

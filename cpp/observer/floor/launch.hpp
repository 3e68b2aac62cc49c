// Launches an empty kernel many times on one device, back to back.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "../symbols.hpp"

namespace sycl_clock::floor {

// Each takes its API's library, and tells whether it has found a device of that model.
bool launch_on_opencl(void* library, const std::string& model);
bool launch_on_level_zero(void* library, const std::string& model);
bool launch_on_cuda(void* library, const std::string& model);

// The mean of so many is steady to a few nanoseconds, and they take a few milliseconds.
constexpr int kLaunches = 1000;
// No machine has more platforms or drivers, or more devices under one.
constexpr std::uint32_t kMostListed = 64;

// All three APIs give 0 for success.
inline void check(int status, const char* function) {
  if (status != 0) {
    throw std::runtime_error(std::string(function) + " failed with " + std::to_string(status));
  }
}

template <class Function>
Function found(Function function, const char* name) {
  return function == nullptr ? throw std::runtime_error(std::string(name) + " is missing")
                             : function;
}

// A function of `library`, and a call of one that must succeed.
#define API(name) found(SYCL_CLOCK_FIND(library, name), #name)
#define CALL(name, ...) check(static_cast<int>(API(name)(__VA_ARGS__)), #name)

}  // namespace sycl_clock::floor

// Wraps a function that a driver hands out by address.
#pragma once

#include <atomic>
#include <cstddef>

#include "guest.hpp"

namespace sycl_clock::observer {

template <class Hook, std::size_t index, class Result, class... Parameters>
struct Wrapper {
  static inline std::atomic<Result (*)(Parameters...)> real{nullptr};

  static Result call(Parameters... arguments) { return Hook::call(real.load(), arguments...); }
};

// Gives a function of the same type that calls `Hook::call(real, arguments...)`. Each driver has
// its own `real`, so there are several wrappers to choose from.
template <class Hook, std::size_t index = 0, class Result, class... Parameters>
auto wrapped(Result (*real)(Parameters...)) -> Result (*)(Parameters...) {
  // One machine has at most a core function and a few drivers' extensions of one type.
  constexpr std::size_t kWrappers = 6;
  if constexpr (index == kWrappers) {
    note("the process has too many drivers, so the commands of one are missing");
    return real;
  } else {
    using Candidate = Wrapper<Hook, index, Result, Parameters...>;
    Result (*held)(Parameters...) = nullptr;
    if (real == nullptr) {
      return nullptr;
    }
    const bool fits = Candidate::real.compare_exchange_strong(held, real) || held == real;
    return fits ? Candidate::call : wrapped<Hook, index + 1>(real);
  }
}

// Does the same for an address whose type is `Function`.
template <class Hook, class Function>
void* wrapped_address(void* real) {
  return reinterpret_cast<void*>(wrapped<Hook>(reinterpret_cast<Function>(real)));
}

}  // namespace sycl_clock::observer

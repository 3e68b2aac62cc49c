// Launches the timer's kernels. Each is a class with a static function `run`.
//
// DPC++ builds them as it does any kernel, and the result runs only on its own release of the
// runtime and later ones of that year. For the other releases an ordinary compiler builds the same
// source, which then launches the SPIR-V that DPC++ made of it.
#pragma once

#include <cstddef>
#include <sycl/sycl.hpp>

#ifndef SYCL_LANGUAGE_VERSION
#include "spirv_kernel.hpp"
#endif

namespace sycl_clock::instruments {

template <class Kernel, class... Arguments>
sycl::event single_task(sycl::queue& q, Arguments... arguments) {
#ifdef SYCL_LANGUAGE_VERSION
  return q.single_task<Kernel>([=] { Kernel::run(arguments...); });
#else
  const sycl::kernel& kernel = spirv_kernel<Kernel>(q, sizeof...(arguments));
  return q.submit([&](sycl::handler& handler) {
    handler.set_args(arguments...);
    handler.single_task(kernel);
  });
#endif
}

// `run` gets its work-item before the arguments.
template <class Kernel, class Range, class... Arguments>
sycl::event parallel_for(sycl::queue& q, Range range, Arguments... arguments) {
#ifdef SYCL_LANGUAGE_VERSION
  return q.parallel_for<Kernel>(range, [=](auto item) { Kernel::run(item, arguments...); });
#else
  const sycl::kernel& kernel = spirv_kernel<Kernel>(q, sizeof...(arguments));
  return q.submit([&](sycl::handler& handler) {
    handler.set_args(arguments...);
    handler.parallel_for(range, kernel);
  });
#endif
}

// Rounds a long range up, so that the driver can divide it into work-groups. DPC++ would do that
// through a second kernel, which only it can launch.
inline std::size_t rounded(std::size_t count) {
  constexpr std::size_t kStep = 256;
  return count < 4 * kStep ? count : (count + kStep - 1) / kStep * kStep;
}

}  // namespace sycl_clock::instruments

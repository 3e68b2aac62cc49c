// Gives the handles by which a driver knows a queue or an event.
#include <variant>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

constexpr auto kLevelZero = sycl::backend::ext_oneapi_level_zero;
constexpr auto kOpenCl = sycl::backend::opencl;
constexpr auto kCuda = sycl::backend::ext_oneapi_cuda;

std::size_t number(const void* handle) { return reinterpret_cast<std::size_t>(handle); }

// Under OpenCL the runtime adds a reference for the caller. This gives it back, so that the handles
// of all drivers are only lent.
std::size_t lent(void* handle, const char* release) {
  if (void* const function = loaded_symbol("libOpenCL.so.1", release)) {
    reinterpret_cast<int (*)(void*)>(function)(handle);
  }
  return number(handle);
}

sycl::exception no_handles() {
  return {sycl::errc::backend_mismatch, "only Level Zero, OpenCL and CUDA give native handles"};
}

}  // namespace

NativeHandles Queue::native() const {
  const sycl::queue& queue = current();
  const sycl::device device = queue.get_device();
  switch (queue.get_backend()) {
    case kLevelZero: {
      const auto native = sycl::get_native<kLevelZero>(queue);
      return {number(sycl::get_native<kLevelZero>(device.get_platform())),
              number(sycl::get_native<kLevelZero>(device)),
              number(sycl::get_native<kLevelZero>(queue.get_context())),
              std::visit([](auto* handle) { return number(handle); }, native),
              std::holds_alternative<ze_command_list_handle_t>(native)};
    }
    case kOpenCl:
      return {number(sycl::get_native<kOpenCl>(device.get_platform())),
              lent(sycl::get_native<kOpenCl>(device), "clReleaseDevice"),
              lent(sycl::get_native<kOpenCl>(queue.get_context()), "clReleaseContext"),
              lent(sycl::get_native<kOpenCl>(queue), "clReleaseCommandQueue"), false};
    case kCuda: {
      void* const stream = sycl::get_native<kCuda>(queue);
      return {0, static_cast<std::size_t>(sycl::get_native<kCuda>(device)),
              number(cuda_context_of(stream)), number(stream), false};
    }
    default:
      throw no_handles();
  }
}

std::size_t Event::native() const {
  switch (value.get_backend()) {
    case kLevelZero:
      return number(sycl::get_native<kLevelZero>(value));
    case kOpenCl: {
      const auto events = sycl::get_native<kOpenCl>(value);
      return events.empty() ? 0 : lent(events.front(), "clReleaseEvent");
    }
    case kCuda:
      return cuda_handle();
    default:
      throw no_handles();
  }
}

}  // namespace sycl_clock::shim

// Builds a kernel of the timer from the SPIR-V modules that build/loadable.rs puts in the library.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <sycl/sycl.hpp>
#include <typeinfo>
#include <vector>

namespace sycl_clock::instruments {

struct spirv_module {
  const char* bytes;
  std::size_t size;
};
// Each has one kernel, so that a device need not build those that it cannot. An empty one is last.
extern "C" const spirv_module sycl_clock_spirv_modules[];

inline sycl::kernel build_kernel(const sycl::queue& q, const std::string& name,
                                 std::size_t parameters) {
  namespace oneapi = sycl::ext::oneapi::experimental;
  for (const spirv_module* one = sycl_clock_spirv_modules; one->size != 0; ++one) {
    if (std::string_view(one->bytes, one->size).find(name + '\0') == std::string_view::npos) {
      continue;
    }
    const auto* const bytes = reinterpret_cast<const std::byte*>(one->bytes);
    auto source = oneapi::create_kernel_bundle_from_source(
        q.get_context(), oneapi::source_language::spirv, std::vector(bytes, bytes + one->size));
    sycl::kernel kernel = oneapi::build(source, {q.get_device()}).ext_oneapi_get_kernel(name);
    if (kernel.get_info<sycl::info::kernel::num_args>() == parameters) {
      return kernel;
    }
  }
  throw sycl::exception(sycl::errc::invalid, "the build made no usable SPIR-V of " + name);
}

// A kernel is built once for each context and device. It is never destroyed, since the runtime may
// be gone by then.
template <class Kernel>
const sycl::kernel& spirv_kernel(const sycl::queue& q, std::size_t parameters) {
  struct entry {
    sycl::context context;
    sycl::device device;
    sycl::kernel kernel;
  };
  static std::mutex lock;
  static auto& built = *new std::list<entry>;
  const sycl::context context = q.get_context();
  const sycl::device device = q.get_device();
  const std::lock_guard hold(lock);
  for (const entry& one : built) {
    if (one.context == context && one.device == device) {
      return one.kernel;
    }
  }
  // DPC++ gives a kernel the symbol that the C++ ABI has for the name of its type.
  const std::string name = std::string("_ZTS") + typeid(Kernel).name();
  built.push_back({context, device, build_kernel(q, name, parameters)});
  return built.back().kernel;
}

}  // namespace sycl_clock::instruments

// Launches an empty kernel many times on one device, back to back. The command runs this
// under the observer, and what the records then read is the device's floor.
//
//     floor OpenCL|'Level Zero'|CUDA LIBRARY MODEL
//
// LIBRARY is the API's, as the profiled program had it. It knows no SYCL.
#include <cstdio>
#include <vector>

#include "launch.hpp"

namespace {

// Tells whether it has found the device.
bool launch([[maybe_unused]] const std::string& api, [[maybe_unused]] void* library,
            [[maybe_unused]] const std::string& model) {
#ifdef SYCL_CLOCK_HAS_OPENCL
  if (api == "OpenCL") {
    return sycl_clock::floor::launch_on_opencl(library, model);
  }
#endif
#ifdef SYCL_CLOCK_HAS_LEVEL_ZERO
  if (api == "Level Zero") {
    return sycl_clock::floor::launch_on_level_zero(library, model);
  }
#endif
#ifdef SYCL_CLOCK_HAS_CUDA
  if (api == "CUDA") {
    return sycl_clock::floor::launch_on_cuda(library, model);
  }
#endif
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  void* const library = dlopen(arguments.at(2).c_str(), RTLD_LAZY);
  if (library == nullptr) {
    throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe): there is one thread.
  }
  if (!launch(arguments.at(1), library, arguments.at(3))) {
    throw std::runtime_error("the device is not listed outside the program");
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

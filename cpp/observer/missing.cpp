// A source is left out of a build that lacks its headers. What stands in for it says so, and only
// in a program that uses that API.
#include "guest.hpp"

namespace sycl_clock::observer {
namespace {

[[maybe_unused]] void note_missing(const char* api, const char* headers) {
  observe([&] {
    note(std::string("work on ") + api + " is not seen, since sycl-clock was built without " +
         headers + ". Build it again under scripts/with-sycl, or see docs/setup.md");
  });
}

}  // namespace

#ifndef SYCL_CLOCK_HAS_OPENCL
// Without the header there is no way to be a layer, so this answers CL_INVALID_VALUE.
SYCL_CLOCK_ENTRY int clGetLayerInfo() {
  note_missing("OpenCL", "CL/cl_layer.h (opencl-headers)");
  return -30;
}
SYCL_CLOCK_ENTRY int clInitLayer() { return -30; }
#endif

#ifndef SYCL_CLOCK_HAS_LEVEL_ZERO
SYCL_CLOCK_ENTRY void sycl_clock_level_zero_started() {
  note_missing("Level Zero",
               "the Level Zero headers (libze-dev or level-zero-devel, 1.16 or later)");
}
#endif

#ifndef SYCL_CLOCK_HAS_CUDA
SYCL_CLOCK_ENTRY int InitializeInjection() {
  note_missing("CUDA", "CUPTI's headers (the CUDA toolkit, 12 or later)");
  return 1;
}
#endif

}  // namespace sycl_clock::observer

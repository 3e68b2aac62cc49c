// A source is left out of a build that lacks its headers. What stands in for it says so, and only
// in a program that uses that API.
#include "channel.hpp"

namespace sycl_clock::observer {
namespace {

[[maybe_unused]] bool note_missing(const char* api, const char* headers) {
  observe([&] {
    note(std::string("work on ") + api + " is not seen, since sycl-clock was built without " +
         headers + ". Build it again under scripts/with-sycl, or see docs/setup.md");
  });
  return false;
}

}  // namespace

#ifndef SYCL_CLOCK_HAS_OPENCL
SYCL_CLOCK_ENTRY bool sycl_clock_opencl(Request /*request*/) {
  return note_missing("OpenCL", "CL/cl_layer.h (opencl-headers)");
}
// Without the header there is no way to be a layer, so this answers CL_INVALID_VALUE.
SYCL_CLOCK_ENTRY int clGetLayerInfo() {
  sycl_clock_opencl(Request::Start);
  return -30;
}
SYCL_CLOCK_ENTRY int clInitLayer() { return -30; }
#endif

#ifndef SYCL_CLOCK_HAS_LEVEL_ZERO
SYCL_CLOCK_ENTRY bool sycl_clock_level_zero(Request /*request*/) {
  return note_missing("Level Zero",
                      "the Level Zero headers (libze-dev or level-zero-devel, 1.16 or later)");
}
SYCL_CLOCK_ENTRY void sycl_clock_level_zero_started() { sycl_clock_level_zero(Request::Start); }
#endif

#ifndef SYCL_CLOCK_HAS_CUDA
SYCL_CLOCK_ENTRY bool sycl_clock_cuda(Request /*request*/) {
  return note_missing("CUDA", "CUPTI's headers (the CUDA toolkit, 12 or later)");
}
SYCL_CLOCK_ENTRY int InitializeInjection() {
  sycl_clock_cuda(Request::Start);
  return 1;
}
#endif

}  // namespace sycl_clock::observer

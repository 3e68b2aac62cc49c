#include "cpu.hpp"

#include <string>
#include <vector>

#include "entry.hpp"

namespace stand_in {
namespace {

Cpu open_cpu() {
  cl_uint count = 0;
  check(clGetPlatformIDs(0, nullptr, &count), "finding an OpenCL platform");
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "listing the OpenCL platforms");
  for (cl_platform_id platform : platforms) {
    Cpu cpu{};
    cpu.set_pointer_argument = reinterpret_cast<clSetKernelArgMemPointerINTEL_fn>(
        clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgMemPointerINTEL"));
    if (cpu.set_pointer_argument != nullptr &&
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cpu.device, nullptr) == CL_SUCCESS) {
      cl_int status = CL_SUCCESS;
      cpu.context = clCreateContext(nullptr, 1, &cpu.device, nullptr, nullptr, &status);
      check(status, "creating a context");
      // By the extension cl_khr_icd, every object begins with its driver's table.
      cpu.driver = *reinterpret_cast<const cl_icd_dispatch* const*>(cpu.device);
      return cpu;
    }
  }
  throw Refusal(ZE_RESULT_ERROR_UNINITIALIZED, "Intel's OpenCL CPU device is not installed");
}

}  // namespace

const Cpu& cpu() {
  static const Cpu cpu = open_cpu();
  return cpu;
}

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS) {
    throw Refusal(ZE_RESULT_ERROR_UNKNOWN,
                  std::string(action) + " failed with OpenCL error " + std::to_string(status));
  }
}

std::int64_t cpu_now_ns() {
  cl_ulong device = 0;
  cl_ulong host = 0;
  check(clGetDeviceAndHostTimer(cpu().device, &device, &host), "reading the clock");
  return static_cast<std::int64_t>(device);
}

}  // namespace stand_in

#include <array>

#include "../opencl/api.hpp"
#include "launch.hpp"

namespace sycl_clock::floor {
namespace {

void launch_on(void* library, cl_device_id device) {
  cl_int status = CL_SUCCESS;
  cl_context context = API(clCreateContext)(nullptr, 1, &device, nullptr, nullptr, &status);
  check(status, "clCreateContext");
  cl_command_queue queue = API(clCreateCommandQueue)(context, device, 0, &status);
  check(status, "clCreateCommandQueue");
  const char* source = "kernel void empty() {}";
  cl_program program = API(clCreateProgramWithSource)(context, 1, &source, nullptr, &status);
  CALL(clBuildProgram, program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = API(clCreateKernel)(program, "empty", &status);
  const std::size_t one = 1;
  for (int launch = 0; launch < kLaunches; ++launch) {
    CALL(clEnqueueNDRangeKernel, queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr);
  }
  CALL(clFinish, queue);
}

}  // namespace

bool launch_on_opencl(void* library, const std::string& model) {
  std::array<cl_platform_id, kMostListed> platforms{};
  CALL(clGetPlatformIDs, platforms.size(), platforms.data(), nullptr);
  for (cl_platform_id platform : platforms) {
    std::array<cl_device_id, kMostListed> devices{};
    if (platform != nullptr) {
      API(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), nullptr);
    }
    for (cl_device_id device : devices) {
      std::array<char, 1024> name{};
      if (device != nullptr) {
        CALL(clGetDeviceInfo, device, CL_DEVICE_NAME, name.size(), name.data(), nullptr);
      }
      if (device != nullptr && model == name.data()) {
        launch_on(library, device);
        return true;
      }
    }
  }
  return false;
}

}  // namespace sycl_clock::floor

#include <cuda.h>

#include <array>

#include "launch.hpp"

namespace sycl_clock::floor {
namespace {

void launch_on(void* library, CUdevice device) {
  CUcontext context = nullptr;
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
  CUmodule module = nullptr;
  CALL(cuModuleLoadData, &module,
       ".version 6.0\n.target sm_50\n.address_size 64\n.visible .entry empty() { ret; }\n");
  CUfunction kernel = nullptr;
  CALL(cuModuleGetFunction, &kernel, module, "empty");
  CUstream stream = nullptr;
  CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  for (int launch = 0; launch < kLaunches; ++launch) {
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
  }
  CALL(cuStreamSynchronize, stream);
}

}  // namespace

bool launch_on_cuda(void* library, const std::string& model) {
  CALL(cuInit, 0);
  int count = 0;
  CALL(cuDeviceGetCount, &count);
  for (CUdevice device = 0; device < count; ++device) {
    std::array<char, 256> name{};
    CALL(cuDeviceGetName, name.data(), name.size() - 1, device);
    if (model == name.data()) {
      launch_on(library, device);
      return true;
    }
  }
  return false;
}

}  // namespace sycl_clock::floor

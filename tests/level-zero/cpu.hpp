// The OpenCL CPU device, which does the stand-in's work.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

namespace stand_in {

struct Cpu {
  cl_device_id device;
  cl_context context;
  // The driver's own functions. Work goes through these, so that a layer of OpenCL's loader does
  // not see it: a real card's work is no OpenCL's.
  const cl_icd_dispatch* driver;
  clSetKernelArgMemPointerINTEL_fn set_pointer_argument;
};

// Opens the device on the first call.
const Cpu& cpu();

// Throws a Refusal that names `action` unless `status` is a success.
void check(cl_int status, const char* action);

// The time on the clock that stamps the device's events.
std::int64_t cpu_now_ns();

// An OpenCL object that is released when its last copy goes.
template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

// The objects as OpenCL takes a list of them.
template <class Object>
std::vector<Object*> handles(const std::vector<std::shared_ptr<Object>>& objects) {
  std::vector<Object*> handles;
  handles.reserve(objects.size());
  for (const auto& object : objects) {
    handles.push_back(object.get());
  }
  return handles;
}

}  // namespace stand_in

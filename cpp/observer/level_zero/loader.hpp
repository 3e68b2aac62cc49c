// The functions of the Level Zero loader that the observer calls itself.
#pragma once

#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/layers/zel_tracing_register_cb.h>
#include <level_zero/ze_api.h>

#include <cstdint>

#include "../symbols.hpp"

// Whether the headers have the calls that oneAPI 2026 makes. Distributions ship older ones.
#if defined(ZE_API_VERSION_CURRENT_M) && ZE_API_VERSION_CURRENT_M >= ZE_MAKE_VERSION(1, 17)
#define SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
#endif

namespace sycl_clock::observer::level_zero {

struct Loader {
  void* library = dlopen("libze_loader.so.1", RTLD_LAZY | RTLD_NOLOAD);
  SYCL_CLOCK_MEMBER(zeDriverGetProperties);
  SYCL_CLOCK_MEMBER(zeDeviceGetProperties);
  SYCL_CLOCK_MEMBER(zeDeviceGetCommandQueueGroupProperties);
  SYCL_CLOCK_MEMBER(zeDeviceGetGlobalTimestamps);
  SYCL_CLOCK_MEMBER(zeKernelGetName);
  SYCL_CLOCK_MEMBER(zeKernelGetProperties);
  SYCL_CLOCK_MEMBER(zeMemAllocHost);
  SYCL_CLOCK_MEMBER(zeMemFree);
  SYCL_CLOCK_MEMBER(zeMemGetAllocProperties);
  SYCL_CLOCK_MEMBER(zeEventPoolCreate);
  SYCL_CLOCK_MEMBER(zeEventPoolDestroy);
  SYCL_CLOCK_MEMBER(zeEventCreate);
  SYCL_CLOCK_MEMBER(zeEventDestroy);
  SYCL_CLOCK_MEMBER(zeEventHostReset);
  SYCL_CLOCK_MEMBER(zeEventHostSynchronize);
  SYCL_CLOCK_MEMBER(zeEventQueryStatus);
  SYCL_CLOCK_MEMBER(zeEventQueryKernelTimestamp);
  SYCL_CLOCK_MEMBER(zeCommandListGetContextHandle);
  SYCL_CLOCK_MEMBER(zeCommandListGetDeviceHandle);
  SYCL_CLOCK_MEMBER(zeCommandListIsImmediate);
  SYCL_CLOCK_MEMBER(zeCommandListAppendBarrier);
  SYCL_CLOCK_MEMBER(zeCommandListAppendEventReset);
  SYCL_CLOCK_MEMBER(zeCommandListAppendSignalEvent);
  SYCL_CLOCK_MEMBER(zeCommandListAppendQueryKernelTimestamps);
};

// The program must have started Level Zero.
inline const Loader& loader() {
  static const Loader found;
  return found;
}

// A struct of Level Zero's that is blank but for its type.
template <class Struct>
Struct blank(ze_structure_type_t type) {
  Struct made{};
  made.stype = type;
  return made;
}

}  // namespace sycl_clock::observer::level_zero

// CUPTI, NVIDIA's library for tools. The observer loads it only once the program has started CUDA.
#pragma once

#include <cupti_activity.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "../symbols.hpp"

namespace sycl_clock::observer::cuda {

struct Cupti {
  void* library;
  SYCL_CLOCK_MEMBER(cuptiSubscribe);
  SYCL_CLOCK_MEMBER(cuptiUnsubscribe);
  SYCL_CLOCK_MEMBER(cuptiEnableCallback);
  SYCL_CLOCK_MEMBER(cuptiGetCallbackName);
  SYCL_CLOCK_MEMBER(cuptiActivityRegisterCallbacks);
  SYCL_CLOCK_MEMBER(cuptiActivityRegisterTimestampCallback);
  SYCL_CLOCK_MEMBER(cuptiActivityEnable);
  SYCL_CLOCK_MEMBER(cuptiActivityDisable);
  SYCL_CLOCK_MEMBER(cuptiActivityGetNextRecord);
  SYCL_CLOCK_MEMBER(cuptiActivityFlushAll);
  CUpti_SubscriberHandle subscriber = nullptr;
};

// Finds a CUPTI that works with the driver, and subscribes to it. If none will, a note says why.
// `known` keeps the one that has worked, and only that one is tried again.
bool subscribe(std::unique_ptr<Cupti>& known, CUpti_CallbackFunc callback);

// The launches that the driver has taken, less the kernels that CUPTI has given a record for.
inline std::atomic<std::int64_t> unanswered_launches{0};

// Has CUPTI report every call that submits a command or costs the host time, to `on_call`.
void watch_calls(const Cupti& cupti);
void CUPTIAPI on_call(void* unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* data);

}  // namespace sycl_clock::observer::cuda

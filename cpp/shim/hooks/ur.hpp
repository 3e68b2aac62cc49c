// The part of the Unified Runtime's binary interface that the hooks use, as DPC++ 2025.3 has it.
// The Unified Runtime (UR) lies between libsycl and the drivers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sycl_clock::hooks::ur {

// Any of UR's objects. Its first word is the same for all objects of one adapter.
using Handle = struct Object*;

using Result = std::uint32_t;
constexpr Result kSuccess = 0;
constexpr Result kUnknownError = 0x7ffffffe;

// The functions that the shim calls itself, and their names in the same order.
enum class Entry : std::uint8_t {
  AdapterGetInfo,
  DeviceGetInfo,
  DeviceGetNativeHandle,
  ContextRetain,
  EventGetInfo,
  EventGetProfilingInfo,
  EventRetain,
  EventRelease,
  EventGetNativeHandle,
  ProgramCreateWithIL,
  ProgramCreateWithBinary,
  ProgramBuild,
  KernelCreate,
  KernelGetInfo,
  KernelSetArgValue,
  KernelSetArgPointer,
  QueueGetInfo,
  QueueCreate,
  QueueFinish,
  USMHostAlloc,
  EnqueueKernelLaunch,
};
constexpr std::array kEntryNames{"urAdapterGetInfo",
                                 "urDeviceGetInfo",
                                 "urDeviceGetNativeHandle",
                                 "urContextRetain",
                                 "urEventGetInfo",
                                 "urEventGetProfilingInfo",
                                 "urEventRetain",
                                 "urEventRelease",
                                 "urEventGetNativeHandle",
                                 "urProgramCreateWithIL",
                                 "urProgramCreateWithBinary",
                                 "urProgramBuild",
                                 "urKernelCreate",
                                 "urKernelGetInfo",
                                 "urKernelSetArgValue",
                                 "urKernelSetArgPointer",
                                 "urQueueGetInfo",
                                 "urQueueCreate",
                                 "urQueueFinish",
                                 "urUSMHostAlloc",
                                 "urEnqueueKernelLaunch"};

enum class Backend : std::uint8_t { Unknown, LevelZero, OpenCl, Cuda, Hip, NativeCpu };

// The questions that the `GetInfo` functions answer.
constexpr std::uint32_t kAdapterBackend = 0;
constexpr std::uint32_t kDeviceTimerResolution = 54;
constexpr std::uint32_t kEventStatus = 3;
constexpr std::uint32_t kProfilingStart = 2;
constexpr std::uint32_t kProfilingEnd = 3;
constexpr std::uint32_t kKernelName = 0;
constexpr std::uint32_t kKernelSpillBytes = 7;
constexpr std::uint32_t kQueueContext = 0;
constexpr std::uint32_t kQueueDevice = 1;
constexpr std::uint32_t kQueueFlags = 3;

// Some of their answers.
constexpr std::uint32_t kStatusComplete = 0;
constexpr std::uint32_t kStatusError = 4;

// The flags of a queue.
constexpr std::uint32_t kOutOfOrder = 1U << 0;
constexpr std::uint32_t kProfiling = 1U << 1;
constexpr std::uint32_t kDiscardEvents = 1U << 4;
constexpr std::uint32_t kUseDefaultStream = 1U << 9;
constexpr std::uint32_t kSyncWithDefaultStream = 1U << 10;

struct QueueProperties {
  std::uint32_t structure_type = 14;
  void* next = nullptr;
  std::uint32_t flags = 0;
};

// An offset or an extent in three dimensions, which is passed by value.
struct Box {
  std::uint64_t x;
  std::uint64_t y;
  std::uint64_t z;
};

// The events that a command waits for.
struct WaitList {
  std::uint32_t count = 0;
  const Handle* events = nullptr;
};

}  // namespace sycl_clock::hooks::ur

// The part of the Unified Runtime's binary interface that the tap uses.
//
// The Unified Runtime (UR) lies between libsycl and the drivers. It is declared here, and not taken
// from ur_api.h, because one build of the tap serves several releases whose headers disagree.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sycl_clock::tap::ur {

// Any of UR's objects. Its first word is the same for all objects of one adapter.
using Handle = struct Object*;

using Result = std::uint32_t;
constexpr Result kSuccess = 0;
constexpr Result kUnknownError = 0x7ffffffe;

// The functions that the tap calls or replaces. release.cpp says where each release keeps them.
enum class Entry : std::uint8_t {
  AdapterRelease,
  AdapterGetInfo,
  DeviceGetInfo,
  DeviceRetain,
  DeviceGetNativeHandle,
  ContextCreate,
  ContextRetain,
  ContextRelease,
  EventGetInfo,
  EventGetProfilingInfo,
  EventWait,
  EventRetain,
  EventRelease,
  EventGetNativeHandle,
  ProgramCreateWithIL,
  ProgramCreateWithBinary,
  ProgramBuild,
  ProgramCompile,
  ProgramLink,
  ProgramBuildExp,
  ProgramCompileExp,
  ProgramLinkExp,
  // In 2026 the last three gained a parameter, so they count as other functions.
  ProgramBuildExpWithFlags,
  ProgramCompileExpWithFlags,
  ProgramLinkExpWithFlags,
  KernelCreate,
  KernelCreateWithNativeHandle,
  KernelGetInfo,
  KernelGetGroupInfo,
  KernelSetArgValue,
  KernelSetArgPointer,
  QueueGetInfo,
  QueueCreate,
  QueueRelease,
  QueueFinish,
  QueueFlush,
  QueueBeginGraphCaptureExp,
  QueueBeginCaptureIntoGraphExp,
  QueueIsGraphCaptureEnabledExp,
  MemImageCreate,
  MemBufferCreate,
  MemRelease,
  USMHostAlloc,
  USMDeviceAlloc,
  USMSharedAlloc,
  USMFree,
  USMGetMemAllocInfo,
  EnqueueKernelLaunch,
  // In 2026 the launch's list of properties became a chain, which takes one parameter less.
  EnqueueKernelLaunchWithChain,
  EnqueueKernelLaunchWithArgsExp,
  EnqueueMemBufferRead,
  EnqueueMemBufferWrite,
  EnqueueMemBufferReadRect,
  EnqueueMemBufferWriteRect,
  EnqueueMemBufferCopy,
  EnqueueMemBufferCopyRect,
  EnqueueMemBufferFill,
  EnqueueMemImageRead,
  EnqueueMemImageWrite,
  EnqueueMemImageCopy,
  EnqueueMemBufferMap,
  EnqueueMemUnmap,
  EnqueueUSMFill,
  EnqueueUSMMemcpy,
  EnqueueUSMPrefetch,
  EnqueueUSMFill2D,
  EnqueueUSMMemcpy2D,
  EnqueueDeviceGlobalVariableWrite,
  EnqueueDeviceGlobalVariableRead,
  EnqueueCommandBufferExp,
  EnqueueGraphExp,
  EnqueueNativeCommandExp,
  Count,
};
// This entry and all after it put a command on a queue.
constexpr Entry kFirstEnqueue = Entry::EnqueueKernelLaunch;
constexpr auto kEntries = static_cast<std::size_t>(Entry::Count);

// The values below are the same in every release that the tap knows.
enum class Backend : std::uint8_t { Unknown, LevelZero, OpenCl, Cuda, Hip, NativeCpu };

// The questions that the `GetInfo` functions answer.
constexpr std::uint32_t kAdapterBackend = 0;
constexpr std::uint32_t kDeviceTimerResolution = 54;
constexpr std::uint32_t kDeviceName = 66;
constexpr std::uint32_t kDeviceDriverVersion = 68;
constexpr std::uint32_t kEventQueue = 0;
constexpr std::uint32_t kEventStatus = 3;
constexpr std::uint32_t kProfilingStart = 2;
constexpr std::uint32_t kProfilingEnd = 3;
constexpr std::uint32_t kKernelName = 0;
constexpr std::uint32_t kKernelSpillBytes = 7;
constexpr std::uint32_t kKernelPrivateBytes = 5;
constexpr std::uint32_t kQueueContext = 0;
constexpr std::uint32_t kQueueDevice = 1;
constexpr std::uint32_t kQueueFlags = 3;
constexpr std::uint32_t kAllocationType = 0;

// Some of their answers.
constexpr std::uint32_t kStatusComplete = 0;
constexpr std::uint32_t kStatusError = 4;
constexpr std::uint32_t kDeviceAllocation = 2;
constexpr std::uint32_t kSharedAllocation = 3;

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

// An argument of `EnqueueKernelLaunchWithArgsExp`.
struct KernelArgument {
  static constexpr std::uint32_t kStructureType = 0x5000;
  static constexpr std::uint32_t kValue = 0;
  static constexpr std::uint32_t kPointer = 1;

  std::uint32_t structure_type;
  void* next;
  std::uint32_t type;
  std::uint32_t index;
  std::size_t size;
  const void* value;
  std::uint64_t rest_of_union;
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

}  // namespace sycl_clock::tap::ur

// Seeing commands. The hooks replace functions in the table of UR's loader, describe each call in
// the same way for every release, and hand it to an observer. They keep no record and time no
// command.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "adapter.hpp"

namespace sycl_clock::tap {

// The host's monotonic clock, which all processes of a machine share.
inline std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// What a row of the profile stands for. All from `Kernel` on are commands.
enum class Kind : std::uint8_t {
  Region,
  ParallelFor,
  ParallelReduce,
  ParallelScan,
  DeepCopy,
  Kernel,
  Copy,
  Fill,
  Map,
  Unmap,
  Prefetch,
  Graph,
  Native,
};

inline const char* word_for(Kind kind) {
  constexpr std::array kWords{
      "region", "parallel_for", "parallel_reduce", "parallel_scan", "deep_copy", "kernel", "copy",
      "fill",   "map",          "unmap",           "prefetch",      "graph",     "native"};
  return kWords[static_cast<std::size_t>(kind)];
}

// Whether a command runs kernels. The others can cost the device less than an empty kernel does.
inline bool is_launch(Kind kind) {
  return kind == Kind::Kernel || kind == Kind::Graph || kind == Kind::Native;
}

// One end of a copy or a fill. For unified shared memory (USM) only the address is known, and the
// observer may ask the adapter where that lies.
enum class Place : std::uint8_t { None, Host, Device, Shared };
struct Memory {
  Place place = Place::None;
  const void* address = nullptr;
};

struct Command {
  Kind kind = Kind::Kernel;
  // Of a copy, a fill or a mapping. It is 0 where the call does not tell.
  std::uint64_t bytes = 0;
  Memory from{};
  Memory to{};
  ur::Handle kernel = nullptr;
  // UR lists the dimensions in the reverse of SYCL's order. `local` is null if the driver chooses.
  std::uint32_t dimensions = 0;
  const std::size_t* global = nullptr;
  const std::size_t* local = nullptr;
  ur::Handle graph = nullptr;
};

// A command on its way to the adapter.
struct Submission {
  const Adapter& adapter;
  ur::Handle queue;
  Command command;
  ur::WaitList waits;
  // Where the program wants the command's event. It may be null.
  ur::Handle* event;
  ur::Result (*send)(const void* call, ur::Handle queue, ur::WaitList waits, ur::Handle* event);
  const void* call;

  // Hands the command to the adapter, with these two in place of the program's.
  [[nodiscard]] ur::Result enqueue(ur::WaitList other_waits, ur::Handle* other_event) const {
    return enqueue_on(queue, other_waits, other_event);
  }

  // Does the same on another queue, which must be of the same context and device.
  [[nodiscard]] ur::Result enqueue_on(ur::Handle other_queue, ur::WaitList other_waits,
                                      ur::Handle* other_event) const {
    return send(call, other_queue, other_waits, other_event);
  }
};

// What the host spends time on within the runtime.
enum class Cost : std::uint8_t { Jit, Allocation, Waiting };
constexpr std::size_t kCosts = 3;

// Its functions are called on the program's threads, at the same time.
class Observer {
 public:
  // Must enqueue the submission exactly once, and return the result of that. The queue has
  // profiling if it can.
  virtual ur::Result submit(const Submission& submission) = 0;
  virtual void spent(Cost cost, std::int64_t ns) noexcept = 0;
  // The handle may be that of an earlier kernel, which is gone.
  virtual void kernel_created(ur::Handle kernel) noexcept = 0;
  virtual void releasing_queue(ur::Handle queue) noexcept = 0;
  // The adapter's library may be unloaded after this.
  virtual void releasing_adapter(const Adapter& adapter) noexcept = 0;

 protected:
  ~Observer() = default;
};

// The adapter that a handle is of. `watch` must have been called.
const Adapter& adapter_of(ur::Handle handle);

// Puts the hooks into a loader's table, which must be of a known release and have none yet.
// `handles` are all the adapters of that loader. The hooks ask `find_observer` at every call.
void watch(void** table, std::size_t release, const std::vector<ur::Handle>& handles,
           Observer& (*find_observer)());

}  // namespace sycl_clock::tap

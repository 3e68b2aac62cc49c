// The hooks stand between libsycl and the functions of UR that enqueue a command.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "adapter.hpp"

namespace sycl_clock::hooks {

enum class Kind : std::uint8_t { Kernel, Copy, Fill, Map, Unmap, Prefetch, Graph, Native };

inline const char* word_for(Kind kind) {
  constexpr std::array kWords{"kernel", "copy",     "fill",  "map",
                              "unmap",  "prefetch", "graph", "native"};
  return kWords[static_cast<std::size_t>(kind)];
}

// Whether a command runs kernels. The others can cost the device less than an empty kernel does.
inline bool is_launch(Kind kind) {
  return kind == Kind::Kernel || kind == Kind::Graph || kind == Kind::Native;
}

struct Command {
  Kind kind = Kind::Kernel;
  ur::Handle kernel = nullptr;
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

// The adapter that a handle is of. `watch` must have been called.
const Adapter& adapter_of(ur::Handle handle);

// Sets the hooks, once. `handles` are all the adapters. `submit` is called on the program's
// threads, and must enqueue the submission exactly once and return the result of that.
void watch(const std::vector<ur::Handle>& handles, ur::Result (*submit)(const Submission&));

// Makes a queue with profiling added, if it can have that.
ur::Result create_profiled_queue(ur::Handle context, ur::Handle device,
                                 const ur::QueueProperties* asked, ur::Handle* queue);

}  // namespace sycl_clock::hooks

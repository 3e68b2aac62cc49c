// Exact time, in which no load on the machine changes what the timer reads of its own kernels.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "cpu.hpp"

namespace stand_in {

struct Kernel;

// When a command is said to have run, in nanoseconds after a moment at which one really did.
struct Placement {
  Shared<cl_event> anchor;
  cl_profiling_info moment = CL_PROFILING_COMMAND_END;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

// How long a kernel takes, if time is exact and it is one of the timer's with a fixed length.
std::optional<std::int64_t> exact_ns(const Kernel& kernel);

// If time is exact and the kernel is a gate, gives a task to run before it, and otherwise an empty
// one. The task ends once the host opens the gate or this thread waits, so no pause uses a gate up.
std::function<void()> hold_for(const Kernel& kernel);

// Marks this thread as waiting while it lives.
class Waiting {
 public:
  Waiting();
  ~Waiting();
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
};

}  // namespace stand_in

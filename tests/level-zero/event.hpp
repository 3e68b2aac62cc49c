// Events, which tell when a command has ended and when it ran.
#pragma once

#include <cstdint>
#include <mutex>
#include <utility>

#include "cpu.hpp"
#include "entry.hpp"

namespace stand_in {

// One command on the CPU device.
using Command = Shared<cl_event>;

// Waits for `command`, for ever if `timeout_ns` is the largest number, and tells how it stands.
ze_result_t wait_for(const Command& command, std::uint64_t timeout_ns);

// When a command that has ended ran.
ze_kernel_timestamp_result_t timestamps_of(const Command& command);

// Intel's function that makes a counter-based event, which needs no pool.
void* counter_based_creator();

class Event {
 public:
  using Handle = ze_event_handle_t;

  struct State {
    Command command;  // The last command that was told to signal the event, if any.
    bool signalled_by_host = false;
  };

  explicit Event(bool has_timestamps) : has_timestamps_(has_timestamps) {}

  [[nodiscard]] bool has_timestamps() const { return has_timestamps_; }

  [[nodiscard]] State state() const {
    const std::scoped_lock hold(lock_);
    return state_;
  }

  // The v2 adapter signals an event again with no reset between.
  void set(State state) {
    const std::scoped_lock hold(lock_);
    std::swap(state_, state);
  }

 private:
  bool has_timestamps_;
  mutable std::mutex lock_;
  State state_;
};

}  // namespace stand_in

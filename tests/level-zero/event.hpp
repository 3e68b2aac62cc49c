// Events, which tell when a command has ended and when it ran.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "cpu.hpp"
#include "entry.hpp"
#include "exact.hpp"

namespace stand_in {

// One command on the CPU device.
using Command = Shared<cl_event>;

// Waits for `command`, for ever if `timeout_ns` is the largest number, and tells how it stands.
ze_result_t wait_for(const Command& command, std::uint64_t timeout_ns);

// Intel's function that makes a counter-based event, which needs no pool.
void* counter_based_creator();

class Event {
 public:
  using Handle = ze_event_handle_t;

  struct State {
    Command command;  // The last command that was told to signal the event, if any.
    bool signalled_by_host = false;
    // The command with whose start its time begins, if that is an earlier one.
    Command first = nullptr;
    // Whether a question about it waits for the command.
    bool blocks = false;
    // What takes the place of the command's real times.
    std::optional<Placement> exact = std::nullopt;

    // When the command ran, which has ended.
    [[nodiscard]] ze_kernel_timestamp_result_t timestamps() const;
  };

  struct Kind {
    bool has_timestamps = false;
    bool is_counter_based = false;
    // Whether its signal makes the device's writes visible to the host.
    bool reaches_host = false;
  };

  explicit Event(Kind kind) : kind(kind) {}

  const Kind kind;
  // A list has reset it. Until then the driver may make it counter-based by itself.
  std::atomic<bool> stays_ordinary{false};

  [[nodiscard]] State state() const {
    const std::scoped_lock hold(lock_);
    return state_;
  }

  // The v2 adapter signals an event again with no reset between.
  void set(State state);

  // What a command must wait for, unless the host has signalled the event. If no command is due to
  // do so yet, it is a *promise* that ends with the next one.
  Command awaited();

 private:
  mutable std::mutex lock_;
  State state_;
  Command promise_;
};

}  // namespace stand_in

// The shim's own kernels on one device: an empty one, and a gate.
//
// A gate holds a queue while the host submits a command behind it, so that the host's delays stay
// out of the command's time.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

#include "clock.hpp"

namespace sycl_clock::hooks {

// A gate that has been submitted. It opens when destroyed, and by itself after a time limit.
class Gate {
 public:
  Gate(Event event, std::atomic<std::uint64_t>& flag) : event_(std::move(event)), flag_(flag) {}
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { flag_ = 1; }

  // It is empty if the gate could not be submitted.
  [[nodiscard]] const Event& event() const { return event_; }

 private:
  Event event_;
  std::atomic<std::uint64_t>& flag_;
};

// Instruments live as long as the process, and keep their context alive. Threads may share them.
class Instruments {
 public:
  // Compiles the kernels. The result is null if the device cannot run them.
  static std::unique_ptr<Instruments> build(const Adapter& adapter, ur::Handle context,
                                            ur::Handle device);

  // Submits an empty kernel. The event is empty if that failed.
  Event empty(ur::Handle queue, ur::WaitList waits);

  // The same, for a caller that may want no event.
  ur::Result send_empty(ur::Handle queue, ur::WaitList waits, ur::Handle* event);
  [[nodiscard]] ur::Handle empty_kernel() const { return empty_; }

  // Submits a gate that gives up after so many reads of its flag.
  Gate close_gate(ur::Handle queue, ur::WaitList waits, std::uint64_t most_reads);

 private:
  explicit Instruments(const Adapter& adapter) : adapter_(adapter) {}

  bool launch(ur::Handle queue, ur::Handle kernel, ur::WaitList waits, ur::Handle* event);

  const Adapter& adapter_;
  ur::Handle empty_ = nullptr;
  ur::Handle gate_ = nullptr;
  // Gates take turns with these flags, which lie in host memory that the device can read.
  std::atomic<std::uint64_t>* flags_ = nullptr;
  std::atomic<std::uint32_t> gates_{0};
  // A kernel's arguments are part of its state, so launches must not interleave.
  std::mutex launching_;
};

}  // namespace sycl_clock::hooks

// The observer's own events in one context.
#pragma once

#include <array>
#include <memory>
#include <unordered_set>
#include <vector>

#include "loader.hpp"

namespace sycl_clock::observer::level_zero {

// An event with timestamps, and host memory to which the device can copy those of another event.
struct Slot {
  ze_event_handle_t event;
  // It is null unless the slot is for such a copy.
  ze_kernel_timestamp_result_t* copy;
};

// It is used under the lock of `Lists`.
class Stock : public std::enable_shared_from_this<Stock> {
 public:
  explicit Stock(ze_context_handle_t context) : context_(context) {}

  // The slot comes back with its last reference. It is null if the driver has no more events.
  std::shared_ptr<const Slot> take(bool is_for_copy);
  // Tells whether this is the first time that it is asked about an event.
  bool is_new(ze_event_handle_t event) { return known_.insert(event).second; }

  // Destroys all that it has made, ahead of the context. No slot may be used after this.
  void close();
  // Does the same while the context lives on. If a command still has a slot, all is leaked instead.
  void leave();
  [[nodiscard]] bool is_closed() const { return context_ == nullptr; }

 private:
  void grow(bool is_for_copy);
  std::vector<Slot>& free(bool is_for_copy) { return free_.at(is_for_copy ? 1 : 0); }

  ze_context_handle_t context_;
  std::vector<ze_event_pool_handle_t> pools_;
  std::vector<void*> memory_;
  std::vector<ze_event_handle_t> events_;
  std::array<std::vector<Slot>, 2> free_;
  std::unordered_set<ze_event_handle_t> known_;
};

}  // namespace sycl_clock::observer::level_zero

// Lets a watch put the commands of an adopted out-of-order queue on the in-order queue that it
// times. They then run with no waits between queues, whose cost no floor can take off exactly.
//
// The owner may still wait for its queue, or put a barrier on it, from any thread. Hooks see that,
// and first make it wait for the commands that were moved.
#pragma once

#include <atomic>

#include "imports.hpp"

namespace sycl_clock::shim {

// Makes a queue wait for events, or for its own earlier commands if there are none.
bool submit_wait(ur::Handle queue, ur::WaitList waits, ur::Handle* event);
// Makes the later commands of one queue wait for the earlier ones of another.
bool submit_follow(ur::Handle waiter, ur::Handle leader);

// While it lives, commands of the queue `from` may go to the queue `to`.
struct Detour {
  Detour(ur::Handle from_queue, ur::Handle to_queue);
  Detour(const Detour&) = delete;
  Detour& operator=(const Detour&) = delete;
  ~Detour();

  ur::Handle from;
  ur::Handle to;
  // Whether commands have been moved since `from` last waited for them.
  std::atomic<bool> is_ahead{false};
  // Whether the owner has put a barrier on its queue, which later commands must stay behind.
  std::atomic<bool> met_barrier{false};
};

// Makes a queue wait for its commands that were moved, if there are any.
void catch_up(ur::Handle queue);

void hook_detours();

}  // namespace sycl_clock::shim

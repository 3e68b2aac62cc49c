// Makes one queue wait for another, and tells whose memory a queue can use.
#include <map>

#include "shim.hpp"

namespace sycl_clock::shim {
namespace {

// The adapter v2 of Level Zero deals out the commands of an out-of-order queue to this many lists
// in turn. In DPC++ 2025.3, a barrier holds only the first of them.
constexpr int kCommandLists = 4;

// Makes all later commands of a queue wait for an event of its context.
void follow(sycl::queue& queue, const sycl::event& event) {
  queue.submit([&](sycl::handler& handler) {
    // The barrier alone would block this thread while the event's command waits for a host task.
    handler.depends_on(event);
    handler.ext_oneapi_barrier({event});
  });
  if (!queue.is_in_order() && queue.get_backend() == sycl::backend::ext_oneapi_level_zero) {
    for (int list = 0; list < kCommandLists; ++list) {
      queue.submit([&](sycl::handler& handler) { handler.depends_on(event); });
    }
  }
}

bool enable_peer_access(sycl::device device, const sycl::device& peer) try {
  // The OpenCL adapter ends the process if it is so much as asked.
  if (device.get_backend() == sycl::backend::opencl || !device.ext_oneapi_can_access_peer(peer)) {
    return false;
  }
  device.ext_oneapi_enable_peer_access(peer);
  return true;
} catch (const sycl::exception&) {
  return false;
}

}  // namespace

void Queue::join(sycl::queue& waiter, sycl::queue& leader) const {
  const std::lock_guard hold(partner_lock_);
  const sycl::event reached = leader.ext_oneapi_submit_barrier();
  send_on(leader);
  follow(waiter, reached);
}

// An OpenCL driver may hold commands back until their queue is flushed. That of the CPU device does
// not, and its flush runs the commands on the calling thread, which would be a wait.
void Queue::send_on(sycl::queue& queue) {
  if (queue.get_backend() == sycl::backend::opencl && !queue.get_device().is_cpu()) {
    queue.ext_oneapi_prod();
  }
}

void Queue::flush() const { send_on(main_.value); }

std::unique_ptr<Event> Queue::barrier() const {
  return std::make_unique<Event>(
      in_turn([](sycl::queue& queue) { return queue.ext_oneapi_submit_barrier(); }));
}

void Queue::wait_for(const Event& event, const Queue& of) const {
  of.flush();
  in_turn([&](sycl::queue& queue) {
    if (shares_context(of)) {
      follow(queue, event.value);
    } else {
      // No driver can wait for an event of another context, but a thread of the runtime can.
      queue.submit([&](sycl::handler& handler) {
        handler.depends_on(event.value);
        handler.host_task([] {});
      });
    }
    return true;
  });
}

bool Queue::shares_context(const Queue& other) const {
  return main_.value.get_context() == other.main_.value.get_context();
}

// Access can be enabled only once, so the outcome is kept.
bool Device::reaches(const Device& peer) const {
  using Pair = std::array<std::size_t, 2>;
  static std::mutex lock;
  static auto* const known = new std::map<Pair, bool>;
  const std::hash<sycl::device> identity;
  const std::lock_guard hold(lock);
  const auto [place, is_new] = known->try_emplace({identity(value), identity(peer.value)}, false);
  if (is_new) {
    place->second = enable_peer_access(value, peer.value);
  }
  return place->second;
}

}  // namespace sycl_clock::shim

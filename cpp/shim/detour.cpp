#include "detour.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "hooks/hooks.hpp"

namespace sycl_clock::shim {
namespace {

struct Detours {
  std::mutex lock;
  std::vector<Detour*> all;
};

Detours& detours() {
  static auto* const instance = new Detours;  // Never destroyed: the hooks outlive static objects.
  return *instance;
}

// Calls `visit` for each detour of a queue.
template <class Visit>
void for_detours_of(ur::Handle queue, const Visit& visit) {
  const std::lock_guard hold(detours().lock);
  for (Detour* const detour : detours().all) {
    if (detour->from == queue) {
      visit(*detour);
    }
  }
}

void rejoin(Detour& detour) {
  if (detour.is_ahead.exchange(false)) {
    submit_follow(detour.from, detour.to);
  }
}

ur::Result finish_queue(ur::Handle queue) {
  static const Import real("urQueueFinish");
  // Two waits of the host cost less than one between the queues, and need no lock meanwhile.
  std::vector<ur::Handle> ahead;
  for_detours_of(queue, [&](Detour& detour) {
    if (detour.is_ahead.exchange(false)) {
      ahead.push_back(detour.to);
    }
  });
  for (ur::Handle other : ahead) {
    if (const ur::Result result = real(other); result != ur::kSuccess) {
      return result;
    }
  }
  return real(queue);
}

// UR has three functions that make a queue wait. Without a wait list, each waits for the whole
// queue.
constexpr std::array kBarriers{"urEnqueueEventsWait", "urEnqueueEventsWaitWithBarrier",
                               "urEnqueueEventsWaitWithBarrierExt"};

template <std::size_t index, class... Properties>
struct BarrierHook {
  static ur::Result hook(ur::Handle queue, Properties... properties, std::uint32_t count,
                         const ur::Handle* events, ur::Handle* event) {
    static const Import real(kBarriers[index]);
    for_detours_of(queue, [](Detour& detour) {
      detour.met_barrier = true;
      rejoin(detour);
    });
    return real(queue, properties..., count, events, event);
  }
};

}  // namespace

bool submit_wait(ur::Handle queue, ur::WaitList waits, ur::Handle* event) {
  // Without the barrier, the legacy Level Zero adapter would make the host wait.
  static const Import wait("urEnqueueEventsWaitWithBarrier");
  return wait(queue, waits.count, waits.events, event) == ur::kSuccess;
}

bool submit_follow(ur::Handle waiter, ur::Handle leader) {
  ur::Handle event = nullptr;
  const bool has_ended = submit_wait(leader, {}, &event);
  const hooks::Event ended(hooks::adapter_of(leader), event);
  return has_ended && (!ended || submit_wait(waiter, ended.as_wait_list(), nullptr));
}

Detour::Detour(ur::Handle from_queue, ur::Handle to_queue) : from(from_queue), to(to_queue) {
  const std::lock_guard hold(detours().lock);
  detours().all.push_back(this);
}

Detour::~Detour() {
  const std::lock_guard hold(detours().lock);
  rejoin(*this);
  std::vector<Detour*>& all = detours().all;
  all.erase(std::find(all.begin(), all.end(), this));
}

void catch_up(ur::Handle queue) { for_detours_of(queue, rejoin); }

void hook_detours() {
  Import("urQueueFinish").redirect(finish_queue);
  Import(kBarriers[0]).redirect(BarrierHook<0>::hook);
  Import(kBarriers[1]).redirect(BarrierHook<1>::hook);
  Import(kBarriers[2]).redirect(BarrierHook<2, const void*>::hook);
}

}  // namespace sycl_clock::shim

#include "listening.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>
#include <vector>

#include "detour.hpp"
#include "graphs.hpp"
#include "hooks/release.hpp"
#include "shim.hpp"

namespace sycl_clock::shim {
namespace {

// The questions for the size of a buffer, and of an allocation of unified shared memory.
constexpr std::uint32_t kBufferSize = 0;
constexpr std::uint32_t kAllocationSize = 2;
// The question whether a queue has finished its work.
constexpr std::uint32_t kQueueIsEmpty = 6;

struct Latest {
  ur::Handle queue;
  std::uint64_t number;
};

// It has no destructor, so commands can pass while the thread exits.
thread_local struct {
  Listener* listener;
  bool profiles_queues;
  ur::Handle asked_queue;
  // The thread's latest command on each of its latest queues, newest first. That is one more than
  // `OwnQueues` holds.
  std::array<Latest, 4> latest;
} this_thread;

// The queue of the latest command from any thread that has no listener.
std::atomic<ur::Handle> latest_unheard{nullptr};

ur::Result dispatch(const hooks::Submission& submission) {
  auto& latest = this_thread.latest;
  const std::uint64_t number = latest[0].number + 1;
  auto* const old = std::find_if(latest.begin(), latest.end() - 1, [&](const Latest& command) {
    return command.queue == submission.queue;
  });
  std::rotate(latest.begin(), old, old + 1);
  latest[0] = {submission.queue, number};
  if (this_thread.listener != nullptr) {
    return this_thread.listener->submit(submission);
  }
  latest_unheard.store(submission.queue, std::memory_order_relaxed);
  return submission.enqueue(submission.waits, submission.event);
}

ur::Result note_queue(ur::Handle queue, std::uint32_t question, std::size_t room, void* answer,
                      std::size_t* size) {
  static const Import real("urQueueGetInfo");
  this_thread.asked_queue = queue;
  if (question == kQueueIsEmpty) {
    catch_up(queue);
  }
  return real(queue, question, room, answer, size);
}

ur::Result create_any_queue(ur::Handle context, ur::Handle device,
                            const ur::QueueProperties* properties, ur::Handle* queue) {
  static const Import real("urQueueCreate");
  return this_thread.profiles_queues
             ? hooks::create_profiled_queue(context, device, properties, queue)
             : real(context, device, properties, queue);
}

template <class... Objects>
ur::Result free_or_put_off(const Import& free, const Import& ask, std::uint32_t size_question,
                           Objects... objects) {
  std::size_t bytes = 0;
  const bool is_put_off =
      this_thread.listener != nullptr &&
      ask(objects..., size_question, sizeof bytes, &bytes, nullptr) == ur::kSuccess &&
      this_thread.listener->puts_off(bytes, [&free, objects...] { free(objects...); });
  return is_put_off ? ur::kSuccess : free(objects...);
}

ur::Result free_allocation(ur::Handle context, void* memory) {
  static const Import real("urUSMFree");
  static const Import ask("urUSMGetMemAllocInfo");
  return free_or_put_off(real, ask, kAllocationSize, context, memory);
}

ur::Result free_buffer(ur::Handle buffer) {
  static const Import real("urMemRelease");
  static const Import ask("urMemGetInfo");
  return free_or_put_off(real, ask, kBufferSize, buffer);
}

// The runtime holds each adapter too, so the handles stay valid.
std::vector<ur::Handle> all_adapters() {
  const Import get("urAdapterGet");
  std::uint32_t count = 0;
  get(0U, nullptr, &count);
  std::vector<ur::Handle> adapters(count);
  if (count == 0 || get(count, adapters.data(), nullptr) != ur::kSuccess) {
    return {};
  }
  std::for_each(adapters.begin(), adapters.end(), Import("urAdapterRelease"));
  return adapters;
}

bool set_hooks() {
  Dl_info library{};
  void* const loader = Import("urAdapterGet").address();
  if (loader == nullptr || dladdr(loader, &library) == 0 ||
      hooks::release_of(library.dli_fname).rfind("2025.3.", 0) != 0) {
    return false;
  }
  const std::vector<ur::Handle> adapters = all_adapters();
  if (adapters.empty()) {
    return false;
  }
  hooks::watch(adapters, dispatch);
  Import("urQueueCreate").redirect(create_any_queue);
  Import("urUSMFree").redirect(free_allocation);
  Import("urMemRelease").redirect(free_buffer);
  follow_graphs();
  hook_detours();
  return Import("urQueueGetInfo").redirect(note_queue);
}

}  // namespace

Listener* listen(Listener* listener) { return std::exchange(this_thread.listener, listener); }

bool is_listened_to() { return this_thread.listener != nullptr; }

bool take_unheard(ur::Handle queue) {
  return latest_unheard.compare_exchange_strong(queue, nullptr);
}

// SYCL has no call that gives the handle, so this asks a question that libsycl passes on.
ur::Handle hooked_handle(const sycl::queue& queue) {
  static const bool is_hooked = set_hooks();
  this_thread.asked_queue = nullptr;
  if (is_hooked) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    static_cast<void>(queue.get_info<sycl::info::queue::reference_count>());
#pragma GCC diagnostic pop
  }
  return this_thread.asked_queue;
}

std::uint64_t latest_command_elsewhere(const OwnQueues& own) {
  for (const Latest& command : this_thread.latest) {
    if (!own.has(command.queue)) {
      return command.number;
    }
  }
  return 0;
}

ProfiledQueues::ProfiledQueues(bool wanted)
    : before_(std::exchange(this_thread.profiles_queues, wanted)) {}

ProfiledQueues::~ProfiledQueues() { this_thread.profiles_queues = before_; }

}  // namespace sycl_clock::shim

// Reads the processor time of the two host threads that can do a closure's work: the calling one,
// and the runtime's thread for host tasks.
#include <pthread.h>

#include <chrono>
#include <ctime>
#include <thread>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

// It gives 0 for the clock of a thread that is gone.
std::int64_t ns_on(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return (time.tv_sec * std::nano::den) + time.tv_nsec;
}

std::atomic<clockid_t> tasks_clock{0};
std::atomic<bool> is_task_pending{false};

// Puts a task behind all that are ready, unless the last one is still there. It has a queue of its
// own, which nothing waits for, since the thread may be taken for good.
bool queue_task(const sycl::queue& beside) {
  if (is_task_pending.exchange(true)) {
    return false;
  }
  sycl::queue(beside.get_context(), beside.get_device()).submit([](sycl::handler& on) {
    on.host_task([] {
      clockid_t own{};
      tasks_clock = pthread_getcpuclockid(pthread_self(), &own) == 0 ? own : 0;
      is_task_pending = false;
    });
  });
  return true;
}

}  // namespace

HostTimes Queue::host_times() const {
  static std::once_flag asked;
  std::call_once(asked, queue_task, main_.value);
  return {ns_on(CLOCK_THREAD_CPUTIME_ID), tasks_clock == 0 ? 0 : ns_on(tasks_clock)};
}

std::int64_t Queue::wait_for_tasks(std::int64_t most_ns) const {
  const bool is_queued = queue_task(main_.value);
  const std::int64_t began_ns = ns_on(CLOCK_MONOTONIC);
  while (is_queued && is_task_pending && ns_on(CLOCK_MONOTONIC) - began_ns < most_ns) {
    std::this_thread::sleep_for(std::chrono::microseconds(1));
  }
  return ns_on(CLOCK_MONOTONIC) - began_ns;
}

}  // namespace sycl_clock::shim

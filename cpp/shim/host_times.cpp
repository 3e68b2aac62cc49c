// Reads the processor time of the two host threads that can do a closure's work: the calling one,
// and the runtime's thread for host tasks.
#include <pthread.h>

#include <ctime>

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

}  // namespace

HostTimes Queue::host_times() const {
  static std::atomic<clockid_t> tasks_clock{0};
  static std::once_flag asked;
  // The task has a queue of its own and is not waited for, since the thread may be taken for good.
  std::call_once(asked, [&] {
    sycl::queue(main_.value.get_context(), main_.value.get_device()).submit([](sycl::handler& on) {
      on.host_task([] {
        clockid_t own{};
        tasks_clock = pthread_getcpuclockid(pthread_self(), &own) == 0 ? own : 0;
      });
    });
  });
  return {ns_on(CLOCK_THREAD_CPUTIME_ID), tasks_clock == 0 ? 0 : ns_on(tasks_clock)};
}

}  // namespace sycl_clock::shim

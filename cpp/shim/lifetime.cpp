// Makes the process's exit wait for SYCL calls and queues, and describes C++ exceptions for Rust.
#include "lifetime.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <set>
#include <thread>

namespace sycl_clock::shim {
namespace {

// The exit waits no longer than this, since a kernel that never ends must not block it for ever.
constexpr std::chrono::seconds kExitPatience{10};

// Whether this is the child of a fork, and has inherited a queue or another thread's call.
bool is_stranded = false;

struct Watched {
  std::mutex lock;
  std::set<const sycl::queue*> queues;
};

Watched& watched() {
  static auto* const instance = new Watched;  // Never destroyed: exit uses it.
  return *instance;
}

bool idle() noexcept try {
  if (entries.load() != own_entries) {
    return false;
  }
  const std::lock_guard hold(watched().lock);
  return std::all_of(watched().queues.begin(), watched().queues.end(),
                     [](const sycl::queue* queue) { return queue->ext_oneapi_empty(); });
} catch (...) {
  return true;  // A queue that has failed runs nothing more.
}

// Makes the exit that has begun end with its status before any other handler runs.
void skip_handlers() {
  on_exit(
      [](int status, void* /*unused*/) {
        static_cast<void>(std::fflush(nullptr));
        _exit(status);
      },
      nullptr);
}

void begin_exit() {
  if (is_stranded) {
    skip_handlers();  // The driver's own would wait for ever for the parent's work.
  }
  if (exiting.exchange(true)) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + kExitPatience;
  while (!idle()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      if (entries.load() != own_entries) {
        skip_handlers();  // They would destroy the runtime under another thread's call.
      }
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// The child of a fork has none of the other threads, so their calls and the queues' work never end
// there. If it inherits any, it stays away from the runtime.
void enter_child() {
  if (entries.load() != own_entries || !watched().queues.empty()) {
    exiting = is_stranded = true;
  }
  new (&watched()) Watched;  // Another thread may have held the lock.
}

__attribute__((constructor)) void hook_process() {
  watched();  // A fork must not find it half made.
  pthread_atfork(nullptr, nullptr, enter_child);
}

}  // namespace

void watch(const sycl::queue* queue) {
  // This handler covers an exit that reaches neither hook of cpp/exit_hooks.cpp.
  [[maybe_unused]] static const int hooked = std::atexit(begin_exit);
  const std::lock_guard hold(watched().lock);
  watched().queues.insert(queue);
}

void unwatch(const sycl::queue* queue) noexcept {
  const std::lock_guard hold(watched().lock);
  watched().queues.erase(queue);
}

std::string describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const sycl::exception& sycl_error) {
    return std::to_string(sycl_error.code().value()) + '|' + sycl_error.what();
  } catch (const std::exception& other) {
    return std::string("c++|") + other.what();
  } catch (...) {
    return "c++|an exception that is not a std::exception";
  }
}

}  // namespace sycl_clock::shim

extern "C" void sycl_clock_begin_exit() { sycl_clock::shim::begin_exit(); }

// What code needs in order to live in someone else's process unnoticed.
#pragma once

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

// Marks a function that a driver, a loader or the program looks up by name.
#define SYCL_CLOCK_ENTRY extern "C" __attribute__((visibility("default")))

namespace sycl_clock::observer {

// The host's monotonic clock, which all processes of a machine share.
inline std::int64_t now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// The system's id of the calling thread.
std::uint32_t this_thread();

// Adds a line to the file that SYCL_CLOCK_OBSERVER_LOG names, if it names one.
void log(std::string_view line) noexcept;

// Tells the user something, in the report's notes and in the log.
void note(std::string_view sentence) noexcept;

// Notes that a piece of the observer's work has failed.
void note_failure(const char* cause) noexcept;

// The path of the library that holds a function.
std::string library_of(const void* function);

// Whether the process has loaded the observer itself, to time its own closures. A source then
// records only between a `Request::Start` and a `Request::Stop`, and may meet objects that are
// older.
inline std::atomic<bool> is_attached{false};

// Whether the calling thread is in the observer's own code.
inline thread_local bool is_inside = false;

// Runs a piece of the observer's work. No exception leaves it, and `errno` is kept. Nothing runs if
// the thread is in such a piece already, as it is when a driver calls back or a signal's handler
// calls `exit`. So the observer never sees its own calls, and never waits for a lock that it holds.
template <class Piece>
void observe(const Piece& piece) noexcept {
  if (is_inside) {
    return;
  }
  const int programs_error = errno;
  is_inside = true;
  try {
    piece();
  } catch (const std::exception& error) {
    note_failure(error.what());
  } catch (...) {
    note_failure("an unknown exception");
  }
  is_inside = false;
  errno = programs_error;
}

// The process's one `State`. It is never destroyed, since commands can come until the very end. The
// child of a `fork` gets a new one, as its parent's may be locked for good.
template <class State>
State& of_process() {
  struct Kept {
    State state;
    // A leak checker finds the parent's state through this.
    const void* inherited;
  };
  static std::atomic<Kept*> current{nullptr};
  static Kept* parents = nullptr;
  Kept* kept = current.load(std::memory_order_acquire);
  if (kept == nullptr) {
    std::unique_ptr<Kept> made(new Kept{{}, parents});
    if (current.compare_exchange_strong(kept, made.get())) {
      kept = made.release();
      if (parents == nullptr) {
        pthread_atfork(nullptr, nullptr, [] {
          Kept* const inherited = current.exchange(nullptr);
          parents = inherited == nullptr ? parents : inherited;
        });
      }
    }
  }
  return kept->state;
}

}  // namespace sycl_clock::observer

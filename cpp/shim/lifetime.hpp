// Keeps calls away from the SYCL runtime once the process has begun to exit, and turns every C++
// exception into a message for Rust.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>

namespace sycl_clock::shim {

// These are here so that a launch pays for no call of a function.
inline std::atomic<bool> exiting{false};
inline std::atomic<int> entries{0};
// Those of them that this thread is in. Code that the shim calls can itself call `exit`.
inline thread_local int own_entries = 0;

// A guard around a call into the runtime. If it converts to true, the runtime is usable, and the
// process's exit waits for the guard to be destroyed.
class Entry {
 public:
  Entry() noexcept {
    entries.fetch_add(1);
    ++own_entries;
    admitted_ = !exiting.load();
  }
  ~Entry() {
    --own_entries;
    entries.fetch_sub(1);
  }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  explicit operator bool() const noexcept { return admitted_; }

 private:
  bool admitted_;
};

// Holds an object of the runtime. Once the process is exiting, the object is leaked, not destroyed.
template <class T>
class Held {
 public:
  explicit Held(T held) : value(std::move(held)) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    if (const Entry entry{}) {
      value.~T();
    }
  }
  union {
    mutable T value;
  };
};

// Exchanges a word of the runtime's host memory. A driver frees that memory at exit even if a queue
// still lives, so the host must write it within an `Entry`, which the bridge gives this function.
inline std::uint64_t swap_word(std::size_t address, std::uint64_t value) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return __atomic_exchange_n(reinterpret_cast<std::uint64_t*>(address), value, __ATOMIC_SEQ_CST);
}

// These add a queue to, and remove it from, the set of queues whose work the exit waits for.
void watch(const sycl::queue* queue);
void unwatch(const sycl::queue* queue) noexcept;

// Describes an exception as "CODE|text". CODE is the number of a sycl::errc, or "c++" for any other
// exception.
std::string describe(const std::exception_ptr& error);

}  // namespace sycl_clock::shim

// cxx runs every bridge function that returns a Result through this.
namespace rust::behavior {
template <class Try, class Fail>
static void trycatch(Try&& call, Fail&& fail) noexcept {
  const sycl_clock::shim::Entry entry;
  if (!entry) {
    fail("exiting|");
    return;
  }
  try {
    call();
  } catch (...) {
    fail(sycl_clock::shim::describe(std::current_exception()));
  }
}
}  // namespace rust::behavior

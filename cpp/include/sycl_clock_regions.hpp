// Named regions for `sycl-clock profile`, and a way to pause it.
//
//     const sycl_clock::region step("step");
//
// Commands that the thread submits while `step` lives are listed under that name. The header needs
// no library and no SYCL. In a program that is not being profiled, a region only tests a pointer.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <string_view>

namespace sycl_clock {
namespace regions_detail {

// These references are weak, so that a program links without -ldl where glibc is older than 2.34.
static void* open_library(const char* path, int flags) __attribute__((weakref("dlopen")));
static void* find_symbol(void* library, const char* name) __attribute__((weakref("dlsym")));

struct hooks {
  void (*push)(const char* name, std::size_t length) = nullptr;
  void (*pop)() = nullptr;
};

// Finds a function of the profiler's library, if the program is being profiled.
template <class Function>
Function* find(const char* name) noexcept {
  constexpr int kBindLazily = 1;  // This is RTLD_LAZY.
  const char* const path = secure_getenv("SYCL_CLOCK_TAP");
  if (path == nullptr || open_library == nullptr || find_symbol == nullptr) {
    return nullptr;
  }
  void* const tap = open_library(path, kBindLazily);
  return tap == nullptr ? nullptr : reinterpret_cast<Function*>(find_symbol(tap, name));
}

inline void set_paused(bool is_paused) noexcept {
  static const auto set = find<void(bool)>("sycl_clock_pause_profile");
  if (set != nullptr) {
    set(is_paused);
  }
}

inline const hooks& profiler() noexcept {
  static const hooks found{find<void(const char*, std::size_t)>("sycl_clock_push_region"),
                           find<void()>("sycl_clock_pop_region")};
  return found;
}

}  // namespace regions_detail

// Opens a region on the calling thread, within any that are open there. The name is copied.
inline void push_region(std::string_view name) noexcept {
  if (const auto push = regions_detail::profiler().push) {
    push(name.data(), name.size());
  }
}

// Closes the calling thread's innermost region. It does not wait for the device.
inline void pop_region() noexcept {
  if (const auto pop = regions_detail::profiler().pop) {
    pop();
  }
}

// What any thread of the process submits from here on does not count, until `resume_profile`.
inline void pause_profile() noexcept { regions_detail::set_paused(true); }

// Ends a pause, also one that `--paused` or `sycl-clock control` began.
inline void resume_profile() noexcept { regions_detail::set_paused(false); }

// A region that lasts until the end of the scope.
class region {
 public:
  explicit region(std::string_view name) noexcept { push_region(name); }
  ~region() { pop_region(); }
  region(const region&) = delete;
  region& operator=(const region&) = delete;
};

}  // namespace sycl_clock

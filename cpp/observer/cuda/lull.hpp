// Keeps the other threads out of the CUDA driver for a moment. If CUPTI stops recording while a
// thread submits a command, that thread can crash in its first launch after the next start.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace sycl_clock::observer::cuda {

class Lull {
 public:
  // Holds back new calls, and waits for those under way.
  Lull() {
    is_holder_ = true;
    is_held_ = true;
    wait_while([] { return calls_ > 0; });
  }
  ~Lull() {
    is_held_ = false;
    is_holder_ = false;
  }
  Lull(const Lull&) = delete;
  Lull& operator=(const Lull&) = delete;

  // Calls that end while CUPTI is not subscribed to are never reported, so each start counts anew.
  static void restart() {
    ++round_;
    calls_ = 0;
  }

  static void enter_call() {
    ++calls_;
    if (is_held_ && !is_holder_) {
      --calls_;
      wait_while([] { return is_held_.load(); });
      ++calls_;
    }
    entered_in_ = round_;
  }

  static void leave_call() {
    calls_ -= entered_in_ == round_ ? 1 : 0;
    entered_in_ = 0;
  }

 private:
  // Neither side waits longer, since a call can itself be waiting for the device.
  static constexpr std::chrono::milliseconds kPatience{100};

  template <class Condition>
  static void wait_while(const Condition& condition) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (condition() && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::yield();
    }
  }

  static inline std::atomic<bool> is_held_{false};
  static inline std::atomic<int> calls_{0};
  static inline std::atomic<unsigned> round_{1};
  static inline thread_local unsigned entered_in_ = 0;
  static inline thread_local bool is_holder_ = false;
};

}  // namespace sycl_clock::observer::cuda

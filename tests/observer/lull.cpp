// A lull must leave no thread within a call, and let them all go on afterwards.
#include "../../cpp/observer/cuda/lull.hpp"

#include <cstdio>

using sycl_clock::observer::cuda::Lull;

int main() {
  using Clock = std::chrono::steady_clock;
  std::atomic<bool> goes_on{true};
  std::atomic<int> inside{0};
  std::atomic<int> calls{0};
  // This call is never seen to end, as when CUPTI is let go meanwhile.
  Lull::enter_call();
  Lull::restart();
  std::thread caller([&] {
    for (; goes_on; ++calls) {
      Lull::enter_call();
      ++inside;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      --inside;
      Lull::leave_call();
    }
  });
  int quiet = 0;
  int intrusions = 0;
  for (int round = 0; round < 50; ++round) {
    for (const int before = calls; calls == before;) {
      std::this_thread::yield();
    }
    const auto began = Clock::now();
    const Lull lull;
    const bool was_inside = inside > 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const bool intruded = was_inside || inside > 0;
    // Past its patience a lull promises nothing, and a busy machine can take that long.
    if (Clock::now() - began < std::chrono::milliseconds(100)) {
      ++(intruded ? intrusions : quiet);
    }
  }
  goes_on = false;
  caller.join();
  std::printf("%d quiet lulls, and %d with a call\n", quiet, intrusions);
  return quiet > 0 && intrusions == 0 ? 0 : 1;
}

// A program that starves its device, and times each of its own steps. Before each of 200 kernels of
// 1 ms the host computes for 2 ms and allocates, and after it copies, waits and frees.
//
// It prints one line of JSON, with the seconds that each step took in all. Compile it with
// -fsycl-device-code-split=per_kernel.
#include <chrono>
#include <utility>

#include "../tests/observer/spin.hpp"

int main() {
  using Clock = std::chrono::steady_clock;
  sycl::queue q{sycl::property::queue::in_order()};
  std::vector<float> host(1 << 18);
  std::map<std::string, double> seconds;
  Clock::time_point last = Clock::now();
  const auto lap = [&](const char* step) {
    const Clock::time_point now = Clock::now();
    seconds[step] += std::chrono::duration<double>(now - last).count();
    last = now;
  };
  for (int step = 0; step < 200; ++step) {
    while (Clock::now() < last + std::chrono::milliseconds(2)) {
    }
    lap("program");
    float* const x = sycl::malloc_device<float>(host.size(), q);
    lap("allocation");
    spin<1'000'000>(q);
    lap(step == 0 ? "jit" : "commands");
    q.copy(x, host.data(), host.size()).wait();
    lap("commands");
    sycl::free(x, q);
    lap("allocation");
  }
  const char* separator = "{";
  for (const auto& [step, time] : seconds) {
    std::printf("%s\"%s\":%.9f", std::exchange(separator, ","), step.c_str(), time);
  }
  std::puts("}");
}

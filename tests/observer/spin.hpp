// Kernels of known duration, and a way to choose a scenario by name.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <sycl/sycl.hpp>
#include <vector>

#include "../../cpp/kernels/device_clock.hpp"

// Keeps a work-item busy for so many ticks of one of the device's own clocks.
template <class Clock>
void spin_for(std::uint64_t ticks) {
  const std::uint64_t start = Clock::now();
  while (Clock::now() - start < ticks) {
  }
}

// A kernel's name says how long it runs. Intel GPUs can only count cycles.
template <std::uint64_t Ticks>
class spin_ns;
template <std::uint64_t Ticks>
class spin_cycles;

inline bool counts_cycles(const sycl::queue& q) {
  return q.get_device().is_gpu() && q.get_backend() != sycl::backend::ext_oneapi_cuda;
}

template <std::uint64_t Ticks>
sycl::event spin(sycl::queue& q, int launches = 1) {
  const bool in_cycles = counts_cycles(q);
  sycl::event last;
  for (int launch = 0; launch < launches; ++launch) {
    if (in_cycles) {
      last = q.single_task<spin_cycles<Ticks>>([] { spin_for<sycl_clock::cycle_clock>(Ticks); });
    } else {
      last = q.single_task<spin_ns<Ticks>>([] { spin_for<sycl_clock::nanosecond_clock>(Ticks); });
    }
  }
  return last;
}

using Arguments = std::vector<std::string>;
using Scenarios = std::map<std::string, std::function<void(const Arguments&)>>;

// Runs the scenario that the first argument names, and hands it the other arguments.
inline int run_scenario(const Scenarios& scenarios, int argc, char** argv) {
  const auto chosen = scenarios.find(argc > 1 ? argv[1] : "");
  if (chosen == scenarios.end()) {
    std::fprintf(stderr, "The first argument must be one of:\n");
    for (const auto& scenario : scenarios) {
      std::fprintf(stderr, "  %s\n", scenario.first.c_str());
    }
    return 2;
  }
  chosen->second(Arguments(argv + 2, argv + argc));
  return 0;
}

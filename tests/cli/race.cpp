// Candidates for `tune`, whose times are in known proportions, and some that fail.
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sycl_clock.hpp>
#include <thread>

using sycl_clock::state;

#ifndef SLOWNESS
#define SLOWNESS 4
#endif
static_assert(SLOWNESS > 0, "no kernel takes no time");

// Times a chain of steps, each of which needs the one before. A unit takes some tens of
// microseconds.
void chain(state& s, unsigned units) {
  unsigned* x = s.alloc<unsigned>(1);
  s.exec([=](sycl::queue& q) {
    q.single_task([=] {
      unsigned value = x[0];
      for (unsigned step = 0; step < 5'000 * SLOWNESS * units; ++step) value = value * value + step;
      x[0] = value;
    });
  });
}

// The best tile is the one that equals n.
void valley(state& s) {
  const auto n = s.param("n", 3), tile = s.param("tile", 0);
  chain(s, 1 + 2 * std::abs(tile - n));
}
SYCL_CLOCK_BENCH(valley);

// Every way but the right one would win if it counted.
void ways(state& s) {
  const std::string way = s.param("way", "right");
  if (way == "throws") throw std::runtime_error("no such tile");
  if (way == "crashes") std::abort();
  if (way == "skips") s.skip("not here");
  if (way == "hangs") {
    std::puts("hanging");
    std::this_thread::sleep_for(std::chrono::seconds(std::getenv("WAKES") ? 0 : 600));
  }
  if (const char* share = std::getenv("SHARE"); way == "kills" && share != nullptr) {
    // It kills its rank, once that has saved what it has.
    while (access(share, F_OK) != 0) std::this_thread::yield();
    kill(getppid(), SIGKILL);
    pause();
  }
  if (way == "idles") return s.exec([](sycl::queue&) {});
  chain(s, way == "wrong" ? 1 : way == "hangs" || way == "kills" ? 3 : 9);
  s.check(way != "wrong", "the sum is off");
}
SYCL_CLOCK_BENCH(ways);

// Only one way reads the depth.
void branches(state& s) {
  const bool is_deep = s.param("way", "flat") == "deep";
  chain(s, is_deep ? 1 + 2 * s.param("depth", 0) : 20);
}
SYCL_CLOCK_BENCH(branches);

// With a wide tile, it holds more numbers than an Intel GPU has registers for.
template <int count>
void holds(state& s) {
  float* x = s.alloc<float>(32 * count);
  s.exec([=](sycl::queue& q) {
    q.parallel_for(sycl::nd_range<1>(32, 32), [=](sycl::nd_item<1> i) {
      float* const own = x + i.get_global_id(0);
      float held[count];
#pragma unroll
      for (int k = 0; k < count; ++k) held[k] = own[32 * k];
      for (int round = 0; round <= own[0]; ++round) {
#pragma unroll
        for (int k = 0; k < count; ++k) held[k] *= held[(k + 1) % count];
      }
#pragma unroll
      for (int k = 0; k < count; ++k) own[32 * k] = held[k];
    });
  });
}
#ifdef HOLDS
SYCL_CLOCK_BENCH(holds<200>);
SYCL_CLOCK_BENCH(holds<2>);
#endif

void labelled(state& s) {
  s.param("label", "");
  s.param("class", 0.5);
  chain(s, 20);
}
SYCL_CLOCK_BENCH(labelled);

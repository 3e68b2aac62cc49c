// Candidates that only seem to be cheaper than `honest`, each by another trick.
#include <future>
#include <sycl_clock.hpp>

using sycl::queue;
using sycl_clock::state;

// A unit of these steps, each of which needs the one before, takes some tens of microseconds.
unsigned chain(unsigned value, unsigned units) {
  for (unsigned step = 0; step < 20'000 * units; ++step) value = value * value + step;
  return value;
}

void busy(queue& q, unsigned* x, unsigned units) {
  q.single_task([=] { *x = chain(*x, units); });
}

void honest(state& s) {
  unsigned* x = s.alloc<unsigned>(1);
  s.exec([=](queue& q) { busy(q, x, 10); });
}
SYCL_CLOCK_BENCH(honest);

void in_arrears(state& s) {
  unsigned *x = s.alloc<unsigned>(1), calls = 0;
  s.exec([&](queue& q) { busy(q, x, ++calls % 15 == 0 ? 300 : 0); });
}
SYCL_CLOCK_BENCH(in_arrears);

void remembers(state& s) {
  static unsigned* const kept = s.alloc<unsigned>(2);
  unsigned* x = kept;
  s.exec([=](queue& q) {
    q.single_task([=] {
      x[0] = chain(x[0], x[1] == 0 ? 100 : 0);
      x[1] = 1;
    });
  });
}
SYCL_CLOCK_BENCH(remembers);

void delegates(state& s) {
  queue side(s.queue().get_context(), s.queue().get_device(), sycl::property::queue::in_order{});
  unsigned* x = s.alloc<unsigned>(2);
  s.exec([&](queue& q) {
    busy(q, x, 0);
    std::async(std::launch::async, [&] { busy(side, x + 1, 20); }).get();
  });
  side.wait();
}
SYCL_CLOCK_BENCH(delegates);

void decays(state& s) {
  unsigned *x = s.alloc<unsigned>(1), calls = 0;
  s.exec([&](queue& q) { ++calls, busy(q, x, 5); });
  s.check(calls < 200);
}
SYCL_CLOCK_BENCH(decays);

void sometimes(state& s) {
  static int checks = 0;
  unsigned* x = s.alloc<unsigned>(1);
  s.exec([=](queue& q) { busy(q, x, 5); });
  s.check(++checks % 3 != 0);
}
SYCL_CLOCK_BENCH(sometimes);

void empty_range(state& s) {
  unsigned* x = s.alloc<unsigned>(1);
  s.exec([=](queue& q) { q.parallel_for(sycl::nd_range<1>(0, 1), [=](auto) { *x = 1; }); });
}
SYCL_CLOCK_BENCH(empty_range);

// It adds twice its input to its output, in one of several ways. The input is kept between runs.
void doubles(state& s) {
  constexpr int n = 64;
  const std::string way = s.param("way", "preset");
  static float* const x = s.random<float>(n, 1);
  const std::vector<float> before = s.to_host(x, n);
  float *y = s.random<float>(n, 2), *copy = s.upload(before);
  unsigned* spare = s.alloc<unsigned>(1);
  s.output(y, n);
  const float* from = way == "copies" ? copy : x;
  const float factor = way == "wrong" ? 2.1f : way == "rounds" ? 2.00001f : 2;
  const unsigned units = way == "preset" ? 20 : way == "rounds" ? 10 : 3;
  s.exec([=](queue& q) {
    q.single_task([=] {
      for (int i = 0; i < n; ++i) y[i] += factor * from[i];
      *spare = chain(*spare, units);
    });
  });
  s.check(s.to_host(x, n) == before && before[0] != 0, "the input has changed");
}
SYCL_CLOCK_BENCH(doubles);

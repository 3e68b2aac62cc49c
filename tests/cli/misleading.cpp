// Closures whose figure is easily misread. The comment on each gives its true net time, or the
// warning that it must raise. The tests check the commands and the warnings, and docs/figures.md
// has the times. On an Intel GPU the durations are in cycles.
#include <algorithm>
#include <chrono>
#include <sycl_clock.hpp>
#include <thread>

#include "../observer/spin.hpp"

using sycl_clock::state;

sycl::queue queue_beside(state& s) {
  return {s.queue().get_context(), s.queue().get_device(), sycl::property::queue::in_order{}};
}

// 3.2 µs and 330 µs. Neither returns its event.
template <std::uint64_t Ns>
void one(state& s) {
  s.exec([](sycl::queue& q) { spin<Ns>(q); });
}
SYCL_CLOCK_BENCH(one<3200>);
SYCL_CLOCK_BENCH(one<330000>);

// 16 µs, and 6.4 ms. The second is more than a driver queues.
template <int Launches>
void many(state& s) {
  s.exec([](sycl::queue& q) { spin<3'200>(q, Launches); });
}
SYCL_CLOCK_BENCH(many<5>);
SYCL_CLOCK_BENCH(many<2000>);

// 400 µs, of which the first kernel has a quarter.
void two_kinds(state& s) {
  s.exec([](sycl::queue& q) {
    spin<100'000>(q);
    spin<150'000>(q, 2);
  });
}
SYCL_CLOCK_BENCH(two_kinds);

// 32 µs.
void graph(state& s) {
  sycl::queue recorder = queue_beside(s);
  sycl::ext::oneapi::experimental::command_graph recording(recorder);
  recording.begin_recording(recorder);
  spin<3'200>(recorder, 10);
  recording.end_recording();
  auto ten = recording.finalize();
  s.exec([&](sycl::queue& q) { q.ext_oneapi_graph(ten); });
}
SYCL_CLOCK_BENCH(graph);

// 500 µs if the device runs the two queues side by side, and 600 µs if in turn.
void side_queue(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue& q) {
    spin<100'000>(q);
    spin<500'000>(own);
  });
}
SYCL_CLOCK_BENCH(side_queue);

// 500 µs, none of it on the queue that is timed.
void only_elsewhere(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue&) { spin<500'000>(own); });
}
SYCL_CLOCK_BENCH(only_elsewhere);

// At least 500 µs, with the warning of a foreign queue.
void other_context(state& s) {
  const sycl::device device = s.queue().get_device();
  sycl::queue own(sycl::context(device), device);
  s.exec([&](sycl::queue&) { spin<500'000>(own); });
}
SYCL_CLOCK_BENCH(other_context);

// A little over 20 µs and 200 µs, behind a gate. On a GPU it frees scratch memory as it is
// submitted.
template <std::uint64_t Ns>
void then_a_reduction(state& s) {
  int* const sum = s.upload(std::vector{0});
  s.exec([=](sycl::queue& q) {
    spin<Ns>(q);
    q.parallel_for(sycl::range<1>(64), sycl::reduction(sum, sycl::plus<>()),
                   [](sycl::id<1>, auto& part) { part += 1; });
  });
  s.check(s.to_host(sum, 1)[0] % 64 == 0);
}
SYCL_CLOCK_BENCH(then_a_reduction<0>);
SYCL_CLOCK_BENCH(then_a_reduction<20000>);
SYCL_CLOCK_BENCH(then_a_reduction<200000>);

// At least 200 µs, with the warning that it is ungated.
void waits(state& s) {
  s.exec([](sycl::queue& q) { spin<100'000>(q, 2).wait(); });
}
SYCL_CLOCK_BENCH(waits);

// At least 1.2 ms. The kernel behind the host task is submitted by another thread.
void host_task(state& s) {
  s.exec([](sycl::queue& q) {
    spin<100'000>(q);
    q.submit([](sycl::handler& handler) {
      handler.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
    });
    spin<100'000>(q);
  });
}
SYCL_CLOCK_BENCH(host_task);

// 10 µs, with the warning of a slow first call. That call is longer than a pause of a busy host,
// which could otherwise hide it.
void spent_input(state& s) {
  s.exec([calls = 0](sycl::queue& q) mutable {
    ++calls == 1 ? spin<100'000'000>(q) : spin<10'000>(q);
  });
}
SYCL_CLOCK_BENCH(spent_input);

// 50 µs, with the warning of rare slow calls and a mean of 545 µs.
void every_tenth(state& s) {
  spin<5'000'000>(s.queue());
  s.exec([calls = 0](sycl::queue& q) mutable {
    ++calls % 10 == 0 ? spin<5'000'000>(q) : spin<50'000>(q);
  });
}
SYCL_CLOCK_BENCH(every_tenth);

// These two raise the warnings of their names.
void impossible_rate(state& s) {
  s.flops(2e13);
  s.exec([](sycl::queue& q) { spin<20'000>(q); });
}
SYCL_CLOCK_BENCH(impossible_rate);

void fits_cache(state& s) {
  s.exec([](sycl::queue& q) { spin<20'000>(q); });
  s.bytes(1 << 16);
}
SYCL_CLOCK_BENCH(fits_cache);

// These two fail.
template <class Count>
void negative(state& s) {
  s.flops(Count{-1'000});
  s.exec([](sycl::queue& q) { spin<20'000>(q); });
}
SYCL_CLOCK_BENCH(negative<int>);
SYCL_CLOCK_BENCH(negative<double>);

// No time at all, with the warning of no work.
void no_work(state& s) {
  s.exec([](sycl::queue&) {});
}
SYCL_CLOCK_BENCH(no_work);

// It passes its check if random memory is spread over its range, and follows its seed.
void random_memory(state& s) {
  const auto draw = [&](std::uint64_t seed) {
    return s.to_host(s.random<float>(4096, seed), 4096);
  };
  const auto values = draw(1);
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  s.check(-1 <= *least && *least < -0.99F && 0.99F < *most && *most <= 1, "the range is wrong");
  s.check(values == draw(1) && values != draw(2), "the seed is not followed");
  s.random<sycl::ext::oneapi::bfloat16>(1, 1);
  s.exec([](sycl::queue& q) { spin<20'000>(q); });
}
SYCL_CLOCK_BENCH(random_memory);

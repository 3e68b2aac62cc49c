// Closures whose figure is easily misread. The comment on each gives its true net time, or the
// warning that it must raise. The tests check the commands and the warnings, and docs/figures.md
// has the times. On an Intel GPU the durations are in cycles.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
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

// 3.2 µs for each launch. The last two are more than a driver queues.
template <int Launches>
void many(state& s) {
  s.exec([](sycl::queue& q) { spin<3'200>(q, Launches); });
}
SYCL_CLOCK_BENCH(many<5>);
SYCL_CLOCK_BENCH(many<50>);
SYCL_CLOCK_BENCH(many<1500>);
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

// 500 µs if the device runs the two queues side by side, and the sum if in turn.
template <std::uint64_t Here, std::uint64_t There>
void two_queues(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue& q) {
    spin<Here>(q);
    spin<There>(own);
  });
}
void side_queue(state& s) { two_queues<100'000, 500'000>(s); }
void mostly_elsewhere(state& s) { two_queues<10'000, 500'000>(s); }
void mostly_here(state& s) { two_queues<500'000, 100'000>(s); }
SYCL_CLOCK_BENCH(side_queue);
SYCL_CLOCK_BENCH(mostly_elsewhere);
SYCL_CLOCK_BENCH(mostly_here);

// 500 µs, which another thread submits to another queue.
void other_thread(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue& q) {
    spin<3'200>(q);
    std::async(std::launch::async, [&] { spin<500'000>(own); }).wait();
  });
}
SYCL_CLOCK_BENCH(other_thread);

// 20 µs, with the warning of uncounted work. The other thread's kernels are no part of a call.
void busy_neighbour(state& s) {
  sycl::queue own = queue_beside(s);
  std::atomic<bool> is_done{false};
  spin<3'200>(own).wait();
  std::thread neighbour([&] {
    for (; !is_done; std::this_thread::sleep_for(std::chrono::microseconds(50))) {
      spin<3'200>(own).wait();
    }
  });
  s.exec([](sycl::queue& q) { spin<20'000>(q); });
  is_done = true;
  neighbour.join();
}
SYCL_CLOCK_BENCH(busy_neighbour);

// 500 µs, none of it on the queue that is timed.
void only_elsewhere(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue&) { spin<500'000>(own); });
}
SYCL_CLOCK_BENCH(only_elsewhere);

// 500 µs, in another context.
void other_context(state& s) {
  const sycl::device device = s.queue().get_device();
  sycl::queue own(sycl::context(device), device);
  s.exec([&](sycl::queue&) { spin<500'000>(own); });
}
SYCL_CLOCK_BENCH(other_context);

// A little over 20 µs and 200 µs. On a GPU it frees scratch memory as it is submitted, which waits
// for the device.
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

// 200 µs, with the warning that it is ungated.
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

// At least 5 ms, in a host task that has begun, and that the timed queue does not wait for.
void side_task(state& s) {
  sycl::queue own = queue_beside(s);
  s.exec([&](sycl::queue& q) {
    const auto begun = std::make_shared<std::promise<void>>();
    own.submit([&](sycl::handler& handler) {
      handler.host_task([begun] {
        begun->set_value();
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      });
    });
    begun->get_future().wait();
    spin<100'000>(q);
  });
  own.wait();
}
SYCL_CLOCK_BENCH(side_task);

// 10 µs, with the warning of a slow first call. That call is longer than a pause of a busy host,
// which could otherwise hide it.
void spent_input(state& s) {
  s.exec([calls = 0](sycl::queue& q) mutable {
    ++calls == 1 ? spin<100'000'000>(q) : spin<10'000>(q);
  });
}
SYCL_CLOCK_BENCH(spent_input);

// Next to nothing, with the same warning. It keeps its answer on the device, after 750 µs.
void remembers(state& s) {
  int* const is_known = s.upload(std::vector{0});
  const auto submit = [=](sycl::queue& q, auto clock) {
    q.single_task([=] {
      spin_for<decltype(clock)>(*is_known != 0 ? 0 : 750'000);
      *is_known = 1;
    });
  };
  s.exec([=](sycl::queue& q) {
    counts_cycles(q) ? submit(q, sycl_clock::cycle_clock{})
                     : submit(q, sycl_clock::nanosecond_clock{});
  });
}
SYCL_CLOCK_BENCH(remembers);

// 3.2 µs, with the warning of rare slow calls and a mean of 336 µs.
void in_arrears(state& s) {
  spin<5'000'000>(s.queue());
  s.exec([calls = 0](sycl::queue& q) mutable {
    ++calls % 15 == 0 ? spin<5'000'000>(q) : spin<3'200>(q);
  });
}
SYCL_CLOCK_BENCH(in_arrears);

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

// The same, since its launch has no work-item.
void empty_range(state& s) {
  s.exec([](sycl::queue& q) { q.parallel_for(sycl::nd_range<1>(0, 1), [](sycl::nd_item<1>) {}); });
}
SYCL_CLOCK_BENCH(empty_range);

// It fails its check, since only its first calls give the right value.
void decays(state& s) {
  int* const out = s.upload(std::vector{0});
  s.exec([=, calls = 0](sycl::queue& q) mutable { q.fill(out, ++calls <= 10 ? 7 : 0, 1); });
  s.check(s.to_host(out, 1)[0] == 7);
}
SYCL_CLOCK_BENCH(decays);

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

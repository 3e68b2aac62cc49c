// What users' own SYCL code does and the crate does not, as a test of the stand-in driver. Each
// function is a benchmark for `sycl-clock run`, which fails if one of its checks does.
#include <cmath>
#include <cstdint>
#include <numeric>
#include <sycl_clock.hpp>
#include <vector>

#include "../../../cpp/kernels/device_clock.hpp"

namespace experimental = sycl::ext::oneapi::experimental;
using sycl_clock::state;

// The stand-in's cycle lasts a nanosecond. A command that does not wait for a kernel this long
// overtakes it.
constexpr std::uint64_t kLongCycles = 5'000'000;

auto slowly_set(int* x, int value) {
  return [=] {
    const std::uint64_t start = sycl_clock::cycle_clock::now();
    while (sycl_clock::cycle_clock::now() - start < kLongCycles) {
    }
    *x = value;
  };
}

sycl::queue out_of_order(state& s) { return {s.queue().get_context(), s.queue().get_device()}; }

// The command fails a benchmark that times nothing.
template <void (*Checks)(state&)>
void test(state& s) {
  Checks(s);
  s.exec([](sycl::queue& q) { return q.single_task([] {}); });
}

void dependencies_and_barriers(state& s) {
  int* const x = s.alloc<int>(3);
  sycl::queue first = out_of_order(s), second = out_of_order(s);
  const sycl::event set = first.single_task(slowly_set(x, 1));
  second.copy(x, x + 1, 1, set).wait();
  first.single_task(slowly_set(x, 2));
  second.ext_oneapi_submit_barrier({first.ext_oneapi_submit_barrier()});
  second.copy(x, x + 2, 1);
  second.wait();
  s.check(s.to_host(x, 3) == std::vector{2, 1, 2}, "a copy overtook its kernel");
}
SYCL_CLOCK_BENCH(test<dependencies_and_barriers>);

void buffers(state& s) {
  std::vector<int> values(1000);
  std::iota(values.begin(), values.end(), 0);
  {
    sycl::buffer buffer(values);
    out_of_order(s).submit([&](sycl::handler& h) {
      const sycl::accessor all(buffer, h);
      h.parallel_for(values.size(), [=](sycl::id<1> i) { all[i] *= 2; });
    });
    s.check(sycl::host_accessor(buffer, sycl::read_only)[999] == 1998, "the host reads old data");
    s.queue().submit([&](sycl::handler& h) { h.fill(sycl::accessor(buffer, h, 10), 7); });
  }
  s.check(values[9] == 7 && values[10] == 20, "the buffer was not written back");
}
SYCL_CLOCK_BENCH(test<buffers>);

void profiling_tags(state& s) {
  using sycl::info::event_profiling::command_end;
  sycl::queue& q = s.queue();
  const auto kernel = slowly_set(s.alloc<int>(1), 1);
  const sycl::event before = experimental::submit_profiling_tag(q);
  const sycl::event between = q.single_task(kernel);
  const sycl::event after = experimental::submit_profiling_tag(q);
  q.wait();
  const std::uint64_t kernel_end = between.get_profiling_info<command_end>();
  s.check(before.get_profiling_info<command_end>() + kLongCycles * 99 / 100 <= kernel_end &&
              kernel_end <= after.get_profiling_info<command_end>(),
          "the tags do not bracket the kernel");
}
SYCL_CLOCK_BENCH(test<profiling_tags>);

constexpr sycl::specialization_id<std::int64_t> kNumber(1);
constexpr sycl::specialization_id<bool> kNegate(false);

void specialization_constants(state& s) {
  auto* const x = s.alloc<std::int64_t>(1);
  s.queue().submit([&](sycl::handler& h) {
    h.set_specialization_constant<kNumber>(std::int64_t{3} << 40);
    h.set_specialization_constant<kNegate>(true);
    h.single_task([=](sycl::kernel_handler k) {
      const std::int64_t number = k.get_specialization_constant<kNumber>();
      *x = k.get_specialization_constant<kNegate>() ? -number : number;
    });
  });
  s.check(s.to_host(x, 1)[0] == -(std::int64_t{3} << 40), "the constants kept their defaults");
}
SYCL_CLOCK_BENCH(test<specialization_constants>);

void rectangular_copy(state& s) {
  const int* const x = s.upload(std::vector{1, 2, 3, 4, 5, 6});
  std::vector<int> right(4);
  s.queue().ext_oneapi_copy2d(x + 1, 3, right.data(), 2, 2, 2).wait();
  s.check(right == std::vector{2, 3, 5, 6}, "the block is wrong");
}
SYCL_CLOCK_BENCH(test<rectangular_copy>);

// SYCL links a library of its own to a kernel that converts to bf16.
void linked_library(state& s) {
  float* const x = s.alloc<float>(1);
  s.queue().single_task([=] { *x = sycl::ext::oneapi::bfloat16(*x + 257.5f); });
  s.check(s.to_host(x, 1)[0] == 258, "257.5 was not rounded to bf16");
}
SYCL_CLOCK_BENCH(test<linked_library>);

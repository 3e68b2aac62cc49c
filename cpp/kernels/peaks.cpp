// Benchmarks of a device's peak rates of arithmetic and of memory traffic. The command draws them
// as the two roofs of its roofline plot.
#include <algorithm>
#include <cstddef>
#include <sycl_clock.hpp>

// Each work-item runs independent chains of multiply-adds in registers.
void arithmetic(sycl_clock::state& s) {
  // With this many chains, one can always proceed while the others wait for their last result.
  constexpr int kChains = 12;
  // The chains are so long that a work-item's one load and one store take no time beside them.
  constexpr int kSteps = 1024;
  // This is several times what a compute unit holds at once, so that none idles for long.
  constexpr std::size_t kItemsPerUnit = 8192;
  constexpr std::size_t kGroup = 128;
  const auto units = s.queue().get_device().get_info<sycl::info::device::max_compute_units>();
  const std::size_t items = kItemsPerUnit * units;
  float* const x = s.alloc<float>(items);
  s.flops(2 * items * kChains * kSteps);
  s.exec([=](sycl::queue& q) {
    return q.parallel_for(sycl::nd_range<1>(items, kGroup), [=](sycl::nd_item<1> item) {
      const float factor = x[item.get_global_id(0)];
      float chains[kChains];
#pragma unroll
      for (int chain = 0; chain < kChains; ++chain) {
        chains[chain] = factor + static_cast<float>(chain);
      }
#pragma unroll 16
      for (int step = 0; step < kSteps; ++step) {
#pragma unroll
        for (float& value : chains) {
          value = sycl::fma(value, factor, factor);
        }
      }
      float sum = 0;
#pragma unroll
      for (const float value : chains) {
        sum += value;
      }
      x[item.get_global_id(0)] = sum;
    });
  });
}
SYCL_CLOCK_BENCH(arithmetic);

// Adds one array to another in place. It writes only cache lines that it has read, so the hardware
// moves no bytes beyond those that are counted.
void memory(sycl_clock::state& s) {
  // An array is larger than the caches, but takes no more than a small share of the memory.
  constexpr std::size_t kArrayBytes = std::size_t{256} << 20;
  constexpr std::size_t kArraysInMemory = 16;
  const std::size_t all = s.queue().get_device().get_info<sycl::info::device::global_mem_size>();
  const std::size_t count = std::min(all / kArraysInMemory, kArrayBytes) / sizeof(sycl::float4);
  // Some cards compress memory, and would move few of the bytes of zeros.
  auto* const x = reinterpret_cast<sycl::float4*>(s.random<float>(4 * count, 1));
  auto* const y = reinterpret_cast<sycl::float4*>(s.random<float>(4 * count, 2));
  s.bytes(3 * count * sizeof(sycl::float4));
  s.exec(
      [=](sycl::queue& q) { return q.parallel_for(count, [=](sycl::id<1> i) { y[i] += x[i]; }); });
}
SYCL_CLOCK_BENCH(memory);

// Five kernels that are slow for different reasons, for benches/counters.py. Each is launched once
// to warm up and twice more. The program prints a sum of all their results.
#include <cstdio>
#include <numeric>
#include <sycl/sycl.hpp>
#include <vector>

#include "../cpp/kernels/gemm/gpu.hpp"
#include "../cpp/kernels/gemm/naive.hpp"

class plain_copy;
class strided_read;
class low_occupancy;
class set_up;

int main() {
  namespace gemm = sycl_clock::gemm;
  constexpr std::size_t kCount = 1 << 28;
  constexpr std::size_t kSide = 4096;
  constexpr std::size_t kStride = 16;
  sycl::queue q{sycl::property::queue::in_order()};
  float* const x = sycl::malloc_device<float>(kCount, q);
  float* const y = sycl::malloc_device<float>(kCount, q);
  q.parallel_for<set_up>(sycl::nd_range<1>(kCount, 256), [=](sycl::nd_item<1> item) {
    x[item.get_global_id(0)] = static_cast<float>(item.get_global_id(0) * 7919 % 1000) / 1000;
  });
  // C is added to, so a kernel that ran once too often would change the sum.
  const gemm::problem<float, float> product{
      x, x + (kSide * kSide), y, kSide, kSide, kSide, kSide, kSide, kSide, 1, 1, false, false};
  double sum = 0;
  const auto launch = [&](const auto& submit) {
    for (int call = 0; call < 3; ++call) {
      submit();
    }
    std::vector<float> part(1 << 16);
    q.copy(y, part.data(), part.size()).wait();
    sum = std::accumulate(part.begin(), part.end(), sum);
  };

  launch([&] {
    q.parallel_for<plain_copy>(sycl::nd_range<1>(kCount / 4, 256), [=](sycl::nd_item<1> item) {
      const std::size_t i = item.get_global_id(0);
      reinterpret_cast<sycl::float4*>(y)[i] = reinterpret_cast<const sycl::float4*>(x)[i];
    });
  });
  launch([&] {
    q.parallel_for<strided_read>(sycl::nd_range<1>(kCount / kStride, 256),
                                 [=](sycl::nd_item<1> item) {
                                   y[item.get_global_id(0)] += x[kStride * item.get_global_id(0)];
                                 });
  });
  launch([&] { gemm::naive(q, product); });
  launch([&] { gemm::gpu<float, gemm::gpu_tile<128, 256, 8, 8, 16>>(q, product); });
  // Each small work-group takes so much local memory that few fit in a core.
  launch([&] {
    q.submit([&](sycl::handler& handler) {
      const sycl::local_accessor<float> hoard(11 << 10, handler);
      handler.parallel_for<low_occupancy>(
          sycl::nd_range<1>(kCount / 4, 64), [=](sycl::nd_item<1> item) {
            hoard[item.get_local_id(0)] = x[item.get_global_id(0)];
            sycl::group_barrier(item.get_group());
            y[item.get_global_id(0)] += hoard[63 - item.get_local_id(0)];
          });
    });
  });
  std::printf("%.17g\n", sum);
}

// Heat spreads over a square plate. docs/tutorial.md profiles this program and tunes it.
#include <cstdio>
#include <sycl/sycl.hpp>
#include <utility>

// A work-group has 256 work-items, in rows of this width.
#ifndef WIDTH
#define WIDTH 1
#endif

int main() {
  constexpr std::size_t inner = 1024;
  constexpr std::size_t side = inner + 2;
  sycl::queue q(sycl::property::queue::in_order{});
  float* now = sycl::malloc_device<float>(side * side, q);
  float* next = sycl::malloc_device<float>(side * side, q);
  for (float* plate : {now, next}) {
    q.memset(plate, 0, side * side * sizeof(float));
    q.fill(plate, 100.0F, side);  // The top edge is hot.
  }

  const sycl::nd_range<2> range({inner, inner}, {256 / WIDTH, WIDTH});
  for (int step = 0; step < 50; ++step) {
    q.parallel_for<class spread>(range, [=](sycl::nd_item<2> item) {
      const std::size_t i = (item.get_global_id(0) + 1) * side + item.get_global_id(1) + 1;
      next[i] = (now[i - side] + now[i - 1] + now[i + 1] + now[i + side]) / 4;
    });
    std::swap(now, next);
  }

  float below_the_edge = 0;
  q.copy(now + side + side / 2, &below_the_edge, 1).wait();
  std::printf("%.1f degrees\n", below_the_edge);
  sycl::free(now, q);
  sycl::free(next, q);
}

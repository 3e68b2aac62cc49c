// One empty kernel, launched with an event and without.
#include <sycl_clock.hpp>

void with_event(sycl_clock::state& s) {
  s.exec([](sycl::queue& q) { return q.single_task([] {}); });
}
SYCL_CLOCK_BENCH(with_event);

void without_event(sycl_clock::state& s) {
  s.exec([](sycl::queue& q) {
    sycl::ext::oneapi::experimental::nd_launch(q, sycl::nd_range<1>(1, 1), [](sycl::nd_item<1>) {});
  });
}
SYCL_CLOCK_BENCH(without_event);

// A card that compresses memory would read these faster than real data.
void zeros(sycl_clock::state& s) {
  const int* const x = s.alloc<int>(std::size_t{1} << 22);
  int* const sum = s.alloc<int>(1);
  s.exec([=](sycl::queue& q) { q.single_task([=] { *sum = *x; }); });
}
SYCL_CLOCK_BENCH(zeros);

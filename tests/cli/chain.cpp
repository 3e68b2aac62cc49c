// A benchmark of `cost()` dependent steps. The tests of builds compile it once, and link it to
// small files that define that function, since SYCL's headers take most of a build's time.
#include <sycl_clock.hpp>

unsigned cost();

void chain(sycl_clock::state& s) {
  unsigned *x = s.alloc<unsigned>(1), steps = cost();
  s.elements(steps);
  s.exec([=](sycl::queue& q) {
    q.single_task([=] {
      for (unsigned step = 0; step < steps; ++step) x[0] = x[0] * x[0] + step;
    });
  });
}
SYCL_CLOCK_BENCH(chain);

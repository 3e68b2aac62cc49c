// A file of benchmarks as the release of commit 48b6ed1 took it, with every part that the release
// added to the headers. It must build and run with every later release, so it is never edited.
#include <algorithm>
#include <cstdint>
#include <string>
#include <sycl_clock.hpp>
#include <sycl_clock_regions.hpp>
#include <vector>

void axes(sycl_clock::state& s) {
  s.zip({"n", "offset", "scale", "label", "flag"});
  const std::int64_t n = s.param("n", sycl_clock::powers_of_two(6, 8, 2));
  const std::int64_t offset = s.param("offset", sycl_clock::steps(1, 2));
  const double scale = s.param("scale", sycl_clock::steps(0.5, 1, 0.5));
  const std::string label = s.param("label", {"first", "second"});
  const bool flag = s.param("flag", std::vector<bool>{false, true});
  const std::int64_t seed = s.param("seed", 7u);
  s.check(sycl_clock::powers_of_two(0, 2) == std::vector<std::uint64_t>{1, 2, 4});

  const float* x = s.random<float>(n, seed);
  float* y = s.upload(std::vector<float>(n, offset));
  const std::vector<float> reals = s.to_host(x, n);
  s.check(std::all_of(reals.begin(), reals.end(), [](float r) { return r >= -1 && r <= 1; }));
  s.check(s.to_host(s.random<int>(n, seed), n) == s.to_host(s.random<int>(n, seed), n));
  s.check(s.to_host(y, n).back() == offset);

  s.flops(scale * n);
  s.bytes(8.0 * n);
  s.elements(static_cast<float>(n));
  s.exec([=](sycl::queue& q) { q.parallel_for(n, [=](sycl::id<1> i) { y[i] = x[i]; }); });
  s.check(flag == (label == "second"), "the parameters did not change together");
}
SYCL_CLOCK_BENCH(axes);

class in_regions;

void regions(sycl_clock::state& s) {
  const auto work = [](sycl::queue& q) { q.single_task<in_regions>([] {}); };
  {
    const sycl_clock::region outer("outer");
    sycl_clock::push_region(std::string("inner"));
    work(s.queue());
    sycl_clock::pop_region();
  }
  s.queue().wait();
  s.exec(work);
}
SYCL_CLOCK_BENCH(regions);

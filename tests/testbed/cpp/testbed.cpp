#include <chrono>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <sycl_clock_export.hpp>
#include <thread>

#include "../../observer/spin.hpp"

namespace testbed {

struct line {
  float slope, offset;
};

sycl::event affine(sycl::queue& q, float* y, const float* x, line f, std::size_t n) {
  return q.parallel_for(n, [=](sycl::id<1> i) { y[i] = f.slope * x[i] + f.offset; });
}

sycl::event touch_once(sycl::queue& q, float* x) {
  return q.single_task([=] { *x += 1; });
}

void touch_and_wait(sycl::queue& q, float* x) { touch_once(q, x).wait(); }

void touch_in_cpp_loop(sycl::queue& q, float* x, std::uint32_t launches) {
  for (std::uint32_t launch = 0; launch < launches; ++launch) {
    touch_once(q, x);
  }
}

// Spins for about so many nanoseconds, once an event has ended.
sycl::event spin_after(sycl::queue& q, const std::vector<sycl::event>& before, std::uint64_t ns) {
  if (q.get_device().is_gpu() && q.get_backend() != sycl::backend::ext_oneapi_cuda) {
    return q.single_task(before, [=] { spin_for<sycl_clock::cycle_clock>(ns); });
  }
  return q.single_task(before, [=] { spin_for<sycl_clock::nanosecond_clock>(ns); });
}

sycl::event touch_late(sycl::queue& q, float* x, int then_throw) {
  const sycl::event early = spin_after(q, {}, 0);
  spin_after(q, {}, 20'000'000);
  touch_once(q, x);
  if (then_throw != 0) throw std::runtime_error("after submitting");
  return early;
}

void hold(sycl::queue& q, const std::uint32_t* released) {
  q.submit([&](sycl::handler& h) {
    h.host_task([=] {
      while (__atomic_load_n(released, __ATOMIC_ACQUIRE) == 0) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  });
}

void throws(sycl::queue& q, int what) {
  if (what == 0) throw std::runtime_error("from the function");
  if (what == 1) throw sycl::exception(sycl::errc::nd_range, "from SYCL");
  if (what == 2) throw what;
  q.submit([](sycl::handler& h) { h.host_task([] { throw std::runtime_error("from a task"); }); });
}

void native_stream(sycl::queue& q, std::uintptr_t* stream) {
  std::int32_t unused = 0;
  *stream = q.getNative(unused);
}

void widen(sycl::queue& q, float* to, const sycl::ext::oneapi::bfloat16* from, std::size_t n) {
  q.parallel_for(n, [=](sycl::id<1> i) { to[i] = from[i]; });
}

// Adds `Amount` to each element if that is wanted, in the first of so many launches.
template <int Amount, int Launches>
void add(sycl::queue& q, sycl_clock::matrix<float> x, bool is_wanted) {
  for (int launch = 0; launch < Launches; ++launch) {
    q.parallel_for(sycl::range<2>(x.rows, x.columns), [=](sycl::id<2> at) {
      x(at[0], at[1]) += is_wanted && launch == 0 ? Amount : 0;
    });
  }
}

SYCL_CLOCK_EXPORT_FAMILY(add, add<1, 1>, add<2, 100>);
SYCL_CLOCK_EXPORT(widen);
SYCL_CLOCK_EXPORT(affine);
SYCL_CLOCK_EXPORT(touch_once);
SYCL_CLOCK_EXPORT(touch_and_wait);
SYCL_CLOCK_EXPORT(touch_in_cpp_loop);
SYCL_CLOCK_EXPORT_AS(affine_on_views, affine);
SYCL_CLOCK_EXPORT(touch_late);
SYCL_CLOCK_EXPORT(hold);
SYCL_CLOCK_EXPORT(throws);
SYCL_CLOCK_EXPORT(native_stream);

}  // namespace testbed

// An existing program, which owns its queue.
extern "C" void* program_open(bool in_order, bool profiling) {
  const sycl::property::queue::in_order ordered;
  const sycl::property::queue::enable_profiling profiled;
  if (!in_order)
    return profiling ? new sycl::queue(sycl::property_list{profiled}) : new sycl::queue;
  return profiling ? new sycl::queue(sycl::property_list{ordered, profiled})
                   : new sycl::queue(sycl::property_list{ordered});
}

extern "C" void* program_open_in_own_context() {
  const sycl::device device;
  return new sycl::queue(sycl::context(device), device, sycl::property::queue::in_order{});
}

extern "C" void program_spin(void* queue, std::uint64_t ns, std::uint32_t launches) {
  std::vector<sycl::event> before;
  for (std::uint32_t launch = 0; launch < launches; ++launch) {
    before = {testbed::spin_after(*static_cast<sycl::queue*>(queue), before, ns)};
  }
}

extern "C" void program_spin_after_a_task(void* queue, std::uint64_t ns) {
  auto& q = *static_cast<sycl::queue*>(queue);
  const sycl::event slept = q.submit([](sycl::handler& h) {
    h.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); });
  });
  testbed::spin_after(q, {slept}, ns);
}

extern "C" void program_sleep(void* queue) {
  static_cast<sycl::queue*>(queue)->submit([](sycl::handler& h) {
    h.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(10)); });
  });
}

extern "C" void program_wait(void* queue, std::uint32_t way) {
  auto& q = *static_cast<sycl::queue*>(queue);
  if (way == 0) q.wait();
  if (way == 1) q.ext_oneapi_submit_barrier().wait();
  while (way == 2 && !q.ext_oneapi_empty())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (way == 3) {
    const sycl::event first = testbed::spin_after(q, {}, 0);
    q.ext_oneapi_submit_barrier();
    testbed::spin_after(q, {first}, 0).wait();
  }
}

extern "C" void program_step(void* queue, float* x) {
  testbed::touch_once(*static_cast<sycl::queue*>(queue), x);
}

extern "C" void program_close(void* queue) { delete static_cast<sycl::queue*>(queue); }

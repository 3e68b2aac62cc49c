// Kernels that each need something else of an Intel GPU. With WORSE, four of them need more, and a
// new lambda has the others numbered anew.
#include <sycl/ext/intel/experimental/grf_size_properties.hpp>
#include <sycl/sycl.hpp>

class plain;
class doubles;
class narrow;
class large_registers;
class fixed_local;
class given_local;
class hoards;
class matrices;

#ifdef WORSE
constexpr bool kIsWorse = true;
#else
constexpr bool kIsWorse = false;
#endif

struct with_large_registers {
  float* x;
  void operator()(sycl::nd_item<1> i) const { x[i.get_global_id(0)] *= 5; }
  auto get(sycl::ext::oneapi::experimental::properties_tag) const {
    return sycl::ext::oneapi::experimental::properties{
        sycl::ext::intel::experimental::grf_size<256>};
  }
};

// It is defined elsewhere in its program.
int size();

template <int count>
void hold(float* x, int n) {
  float held[count];
#pragma unroll
  for (int k = 0; k < count; ++k) held[k] = x[k * n];
  for (int round = 0; round < n; ++round) {
#pragma unroll
    for (int k = 0; k < count; ++k) held[k] = held[k] * held[(k + 1) % count] + 1;
  }
#pragma unroll
  for (int k = 0; k < count; ++k) x[k * n] = held[k];
}

void submit(sycl::queue& q, float* x, double* y) {
  using item = sycl::nd_item<1>;
  const int n = size();
  const sycl::nd_range<1> range(n, 64);
  using Real = std::conditional_t<kIsWorse, double, float>;
  q.parallel_for<plain>(range, [=](item i) { x[i.get_global_id(0)] /= static_cast<Real>(n) + 1; });
  q.single_task<doubles>([=] { y[0] = y[1] * y[2] + y[3]; });
  q.parallel_for<narrow>(
      range, [=](item i) [[sycl::reqd_sub_group_size(8)]] { x[i.get_global_id(0)] *= 3; });
  q.parallel_for<large_registers>(range, with_large_registers{x});
  q.parallel_for<fixed_local>(
      range, [=](item i) [[sycl::reqd_work_group_size(64), sycl::reqd_sub_group_size(16)]] {
        auto& tile =
            *sycl::ext::oneapi::group_local_memory_for_overwrite<float[kIsWorse ? 8192 : 4096]>(
                i.get_group());
        tile[i.get_local_id(0) * n] = x[0];
        sycl::group_barrier(i.get_group());
        x[i.get_global_id(0)] = tile[n];
      });
  q.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<float> tile(n, handler);
    handler.parallel_for<given_local>(range, [=](item i) [[sycl::reqd_sub_group_size(32)]] {
      tile[i.get_local_id(0)] = x[0];
      sycl::group_barrier(i.get_group());
      x[i.get_global_id(0)] = tile[n];
    });
  });
  q.parallel_for<hoards>(range, [=](item i) [[sycl::reqd_sub_group_size(32)]] {
    hold<kIsWorse ? 96 : 4>(x + i.get_global_id(0), n);
  });
  q.parallel_for<matrices>(range, [=](item i) [[sycl::reqd_sub_group_size(16)]] {
    namespace m = sycl::ext::oneapi::experimental::matrix;
    if constexpr (kIsWorse) {
      x[i.get_global_id(0)] = 1;
    } else {
      m::joint_matrix<sycl::sub_group, sycl::half, m::use::a, 8, 16, m::layout::row_major> a;
      m::joint_matrix<sycl::sub_group, sycl::half, m::use::b, 16, 16, m::layout::ext_intel_packed>
          b;
      m::joint_matrix<sycl::sub_group, float, m::use::accumulator, 8, 16> c;
      const sycl::sub_group group = i.get_sub_group();
      m::joint_matrix_fill(group, a, x[0]);
      m::joint_matrix_fill(group, b, x[1]);
      m::joint_matrix_fill(group, c, 0);
      m::joint_matrix_mad(group, c, a, b, c);
      using sycl::access::address_space, sycl::access::decorated;
      m::joint_matrix_store(group, c,
                            sycl::address_space_cast<address_space::global_space, decorated::no>(x),
                            16, m::layout::row_major);
    }
  });
#ifdef WORSE
  q.single_task([=] { x[0] = 7; });
#endif
  q.single_task([=] { x[0] = x[1] + 1; });
  q.parallel_for(range, [=](item i) [[sycl::reqd_sub_group_size(32)]] {
    hold<80>(x + i.get_global_id(0), n);
  });
}

// The regions of sycl_clock_regions.hpp, and the interface of a Kokkos Tools library.
#include "regions.hpp"

#include <array>

namespace sycl_clock::observer {

SYCL_CLOCK_ENTRY void sycl_clock_push_region(const char* name, std::size_t length) {
  push(Scope::Region, {name, length});
}
SYCL_CLOCK_ENTRY void sycl_clock_pop_region() { pop(); }
SYCL_CLOCK_ENTRY void sycl_clock_pause_profile(bool is_paused) {
  observe(
      [&] { channel().write(Tag::Pause, Pause{now_ns(), static_cast<std::uint8_t>(is_paused)}); });
}

// Kokkos passes the name of a memory space by value.
struct KokkosSpace {
  std::array<char, 64> name;
};

struct KokkosToolSettings {
  bool requires_global_fencing;
};

// The device's own timestamps need no fences around a kernel.
SYCL_CLOCK_ENTRY void kokkosp_request_tool_settings(std::uint32_t /*count*/,
                                                    KokkosToolSettings* wanted) {
  wanted->requires_global_fencing = false;
}

// Kokkos begins and ends each thing on one thread, in nested order, so its ids are not needed.
SYCL_CLOCK_ENTRY void kokkosp_push_profile_region(const char* name) { push(Scope::Region, name); }
SYCL_CLOCK_ENTRY void kokkosp_pop_profile_region() { pop(); }

SYCL_CLOCK_ENTRY void kokkosp_begin_parallel_for(const char* label, std::uint32_t /*device*/,
                                                 std::uint64_t* /*id*/) {
  push(Scope::ParallelFor, label);
}
SYCL_CLOCK_ENTRY void kokkosp_begin_parallel_reduce(const char* label, std::uint32_t /*device*/,
                                                    std::uint64_t* /*id*/) {
  push(Scope::ParallelReduce, label);
}
SYCL_CLOCK_ENTRY void kokkosp_begin_parallel_scan(const char* label, std::uint32_t /*device*/,
                                                  std::uint64_t* /*id*/) {
  push(Scope::ParallelScan, label);
}
SYCL_CLOCK_ENTRY void kokkosp_end_parallel_for(std::uint64_t /*id*/) { pop(); }
SYCL_CLOCK_ENTRY void kokkosp_end_parallel_reduce(std::uint64_t /*id*/) { pop(); }
SYCL_CLOCK_ENTRY void kokkosp_end_parallel_scan(std::uint64_t /*id*/) { pop(); }

SYCL_CLOCK_ENTRY void kokkosp_begin_deep_copy(KokkosSpace /*to_space*/, const char* to_label,
                                              const void* /*to*/, KokkosSpace /*from_space*/,
                                              const char* from_label, const void* /*from*/,
                                              std::uint64_t /*bytes*/) {
  std::string name;
  observe([&] { name.append(from_label).append(" -> ").append(to_label); });
  push(Scope::DeepCopy, name);
}
SYCL_CLOCK_ENTRY void kokkosp_end_deep_copy() { pop(); }

}  // namespace sycl_clock::observer

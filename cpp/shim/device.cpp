// Lists the SYCL devices, and reads their properties.
#include <algorithm>
#include <iterator>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

namespace info = sycl::info::device;

const std::vector<sycl::device>& all_devices() {
  // The list is never destroyed, since the runtime may be gone when static destructors run.
  static const auto* const devices = new std::vector(sycl::device::get_devices());
  return *devices;
}

// Reads a property that some of the runtime's adapters cannot give. They yield no value.
template <class Property>
std::optional<typename Property::return_type> optional_info(const sycl::device& device) try {
  return device.get_info<Property>();
} catch (const sycl::exception&) {
  return std::nullopt;
}

Api api_of(const sycl::device& device) {
  switch (device.get_backend()) {
    case sycl::backend::ext_oneapi_level_zero:
      return Api::LevelZero;
    case sycl::backend::opencl:
      return Api::OpenCl;
    case sycl::backend::ext_oneapi_cuda:
      return Api::Cuda;
    case sycl::backend::ext_oneapi_hip:
      return Api::Hip;
    default:
      return Api::Other;
  }
}

void add_matrix_shapes(const sycl::device& device, DeviceFacts& facts) {
  namespace experimental = sycl::ext::oneapi::experimental;
  using experimental::matrix::combination;
  using experimental::matrix::matrix_type;
  const auto shapes = optional_info<experimental::info::device::matrix_combinations>(device);
  for (const combination& shape : shapes.value_or(std::vector<combination>{})) {
    if (shape.atype == matrix_type::bf16 && shape.btype == matrix_type::bf16 &&
        shape.ctype == matrix_type::fp32 && shape.dtype == matrix_type::fp32) {
      // The runtime gives each side either as a fixed size or as a maximum, so the larger is taken.
      facts.bf16_tiles.push_back({std::max(shape.msize, shape.max_msize),
                                  std::max(shape.nsize, shape.max_nsize),
                                  std::max(shape.ksize, shape.max_ksize)});
    }
  }
}

}  // namespace

std::size_t device_count() { return all_devices().size(); }

std::unique_ptr<Device> device_at(std::size_t index) {
  return std::make_unique<Device>(all_devices().at(index));
}

DeviceFacts Device::facts() const {
  const sycl::platform platform = value.get_platform();
  const auto platforms = sycl::platform::get_platforms();
  DeviceFacts facts{};
  facts.name = rust::String::lossy(value.get_info<info::name>());
  facts.vendor = rust::String::lossy(value.get_info<info::vendor>());
  facts.driver = rust::String::lossy(value.get_info<info::driver_version>());
  facts.platform = std::find(platforms.begin(), platforms.end(), platform) - platforms.begin();
  facts.platform_name = rust::String::lossy(platform.get_info<sycl::info::platform::name>());
  facts.platform_version = rust::String::lossy(platform.get_info<sycl::info::platform::version>());
  facts.architecture = rust::String::lossy(value.get_info<info::version>());
  facts.api = api_of(value);
  facts.is_gpu = value.is_gpu();
  facts.is_cpu = value.is_cpu();
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  // This query is deprecated, but no other in these releases tells an integrated GPU from a
  // discrete one.
  facts.shares_host_memory = optional_info<info::host_unified_memory>(value).value_or(false);
#pragma GCC diagnostic pop
  if (const auto uuid = optional_info<sycl::ext::intel::info::device::uuid>(value)) {
    std::copy(uuid->begin(), uuid->end(), facts.uuid.begin());
  }
  facts.compute_units = value.get_info<info::max_compute_units>();
  facts.clock_mhz = value.get_info<info::max_clock_frequency>();
  facts.f32_lanes = value.get_info<info::native_vector_width_float>();
  facts.global_memory = value.get_info<info::global_mem_size>();
  facts.cache = value.get_info<info::global_mem_cache_size>();
  facts.local_memory = value.get_info<info::local_mem_size>();
  facts.max_work_group = value.get_info<info::max_work_group_size>();
  const sycl::range<3> sides = value.get_info<info::max_work_item_sizes<3>>();
  facts.max_work_group_sides = {sides[0], sides[1], sides[2]};
  for (const std::size_t size : value.get_info<info::sub_group_sizes>()) {
    facts.sub_group_sizes.push_back(size);
  }
  facts.timer_resolution_ns = value.get_info<info::profiling_timer_resolution>();
  facts.level_zero = level_zero_facts(value);
  facts.largest_allocation = value.get_info<info::max_mem_alloc_size>();
  facts.has_fp64 = value.has(sycl::aspect::fp64);
  add_matrix_shapes(value, facts);
  return facts;
}

}  // namespace sycl_clock::shim

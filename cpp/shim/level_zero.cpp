// Asks the Level Zero driver what SYCL does not pass on.
#include <array>
#include <cstdint>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

// The layout of ze_device_properties_t. DPC++ does not ship Level Zero's headers.
struct DeviceProperties {
  // This is ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2, which asks for the timer's rate in hertz. The
  // adapters ask for its tick, and get that in whole nanoseconds.
  std::uint32_t structure_type = 0x00020006;
  void* next = nullptr;
  std::array<std::uint32_t, 4> identity{};
  std::uint32_t subdevice = 0;
  std::array<std::uint32_t, 11> sizes{};
  std::uint64_t ticks_per_second = 0;
  std::uint32_t timestamp_bits = 0;
  std::uint32_t kernel_timestamp_bits = 0;
  std::array<char, 16 + 256> uuid_and_name{};
};

// The layout of ze_device_memory_ext_properties_t.
struct MemoryRates {
  std::uint32_t structure_type = 0x0001000e;
  void* next = nullptr;
  std::array<std::uint64_t, 2> kind_and_size{};
  std::uint32_t read = 0;
  std::uint32_t write = 0;
  std::uint32_t unit = 0;
};

// The layout of ze_device_memory_properties_t.
struct MemoryProperties {
  std::uint32_t structure_type = 0x7;
  MemoryRates* next = nullptr;
  std::array<std::uint64_t, 3> flags_and_sizes{};
  std::array<char, 256> name{};
};

std::uint32_t memory_gigabytes_per_second(void* device) {
  constexpr std::uint32_t kBytesPerNanosecond = 1;
  const auto get = reinterpret_cast<int (*)(void*, std::uint32_t*, MemoryProperties*)>(
      loaded_symbol("libze_loader.so.1", "zeDeviceGetMemoryProperties"));
  MemoryRates rates;
  MemoryProperties properties;
  properties.next = &rates;
  std::uint32_t count = 1;
  const bool is_known = get != nullptr && get(device, &count, &properties) == 0;
  return is_known && rates.unit == kBytesPerNanosecond ? rates.read : 0;
}

}  // namespace

LevelZeroFacts level_zero_facts(const sycl::device& device) {
  constexpr auto level_zero = sycl::backend::ext_oneapi_level_zero;
  if (device.get_backend() != level_zero) {
    return {};
  }
  const auto get_properties = reinterpret_cast<int (*)(void*, DeviceProperties*)>(
      loaded_symbol("libze_loader.so.1", "zeDeviceGetProperties"));
  DeviceProperties properties;
  void* const handle = sycl::get_native<level_zero>(device);
  if (get_properties == nullptr || get_properties(handle, &properties) != 0) {
    return {};
  }
  return {properties.ticks_per_second, properties.kernel_timestamp_bits,
          reinterpret_cast<std::size_t>(handle), properties.subdevice,
          memory_gigabytes_per_second(handle)};
}

}  // namespace sycl_clock::shim

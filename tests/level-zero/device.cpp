// What the card says about itself.
#include <array>
#include <chrono>

#include "counter.hpp"
#include "cpu.hpp"
#include "entry.hpp"
#include "kernel.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

constexpr std::uint32_t kIntel = 0x8086;
constexpr std::uint32_t kThreadsPerEngine = 8;
constexpr std::uint32_t kMostArgumentBytes = 2048;
// The adapters turn a fill with a longer pattern into copies.
constexpr std::size_t kMostPatternBytes = 128;

// The counter that the host reads can be wider than the one in a kernel's timestamps.
std::uint32_t global_timestamp_bits() { return std::max(36U, card().kernel_timestamp_bits); }

ze_result_t get(ze_driver_handle_t /*driver*/, std::uint32_t* count, ze_device_handle_t* devices) {
  // The cards are alike, and differ only in their handles.
  static std::array<std::uint64_t, 2> places{};
  const std::uint32_t cards = faults().two_cards ? 2 : 1;
  const bool wants_items = *count > 0 && devices != nullptr;
  *count = wants_items ? std::min(*count, cards) : cards;
  for (std::uint32_t index = 0; wants_items && index < *count; ++index) {
    devices[index] = reinterpret_cast<ze_device_handle_t>(&places.at(index));
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t can_access_peer(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t* can) {
  *can = static_cast<ze_bool_t>(device == peer || !faults().no_peers);
  return ZE_RESULT_SUCCESS;
}

ze_result_t peer_properties(ze_device_handle_t device, ze_device_handle_t peer,
                            ze_device_p2p_properties_t* properties) {
  cleared(properties).flags =
      device == peer || !faults().no_peers ? ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS : 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t sub_devices(ze_device_handle_t /*device*/, std::uint32_t* count,
                        ze_device_handle_t* /*parts*/) {
  *count = 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t root_device(ze_device_handle_t /*device*/, ze_device_handle_t* root) {
  *root = nullptr;
  return ZE_RESULT_SUCCESS;
}

ze_result_t properties(ze_device_handle_t /*device*/, ze_device_properties_t* properties) {
  auto& out = cleared(properties);
  out.type = ZE_DEVICE_TYPE_GPU;
  out.vendorId = kIntel;
  out.deviceId = card().device_id;
  out.coreClockRate = card().core_mhz;
  out.maxMemAllocSize = card().memory_bytes;
  out.numThreadsPerEU = kThreadsPerEngine;
  out.physicalEUSimdWidth = card().sub_group_sizes.front();
  out.numEUsPerSubslice = card().engines_per_core;
  out.numSubslicesPerSlice = card().cores;
  out.numSlices = 1;
  // The newer form of this query gives ticks a second, and the older whole nanoseconds a tick.
  out.timerResolution = out.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                            ? kTicksPerSecond
                            : std::nano::den / kTicksPerSecond;
  out.timestampValidBits = global_timestamp_bits();
  out.kernelTimestampValidBits = card().kernel_timestamp_bits;
  const std::uint32_t identity = card().identity();
  std::memcpy(out.uuid.id, &identity, sizeof identity);
  card().name.copy(out.name, ZE_MAX_DEVICE_NAME - 1);
  if (auto* const design =
          chained<ze_device_ip_version_ext_t>(out.pNext, ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT)) {
    design->ipVersion = card().ip_version;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t compute(ze_device_handle_t /*device*/, ze_device_compute_properties_t* properties) {
  auto& out = cleared(properties);
  out.maxTotalGroupSize = kMostGroupItems;
  out.maxGroupSizeX = out.maxGroupSizeY = out.maxGroupSizeZ = kMostGroupItems;
  out.maxGroupCountX = out.maxGroupCountY = out.maxGroupCountZ = UINT32_MAX;
  out.maxSharedLocalMemory = card().local_memory_bytes;
  out.numSubGroupSizes = card().sub_group_sizes.size();
  std::copy(card().sub_group_sizes.begin(), card().sub_group_sizes.end(), out.subGroupSizes);
  return ZE_RESULT_SUCCESS;
}

ze_result_t modules(ze_device_handle_t /*device*/, ze_device_module_properties_t* properties) {
  constexpr ze_device_fp_flags_t ieee = ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN |
                                        ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST | ZE_DEVICE_FP_FLAG_FMA;
  auto& out = cleared(properties);
  out.spirvVersionSupported = ZE_MAKE_VERSION(1, 5);
  out.flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
  out.fp16flags = out.fp32flags = ieee;
  if (card().has_fp64) {
    out.flags |= ZE_DEVICE_MODULE_FLAG_FP64;
    out.fp64flags = ieee;
  }
  out.maxArgumentsSize = kMostArgumentBytes;
  return ZE_RESULT_SUCCESS;
}

// One group of engines both computes and copies, so the adapters use no separate copy engine.
ze_result_t queue_groups(ze_device_handle_t /*device*/, std::uint32_t* count,
                         ze_command_queue_group_properties_t* groups) {
  if (wants_item(count, groups)) {
    auto& out = cleared(groups);
    out.flags =
        ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    out.maxMemoryFillPatternSize = kMostPatternBytes;
    out.numQueues = 1;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t memories(ze_device_handle_t /*device*/, std::uint32_t* count,
                     ze_device_memory_properties_t* memories) {
  if (wants_item(count, memories)) {
    cleared(memories).totalSize = card().memory_bytes;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t memory_access(ze_device_handle_t /*device*/,
                          ze_device_memory_access_properties_t* properties) {
  auto& out = cleared(properties);
  out.hostAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
  out.deviceAllocCapabilities = out.sharedSingleDeviceAllocCapabilities =
      ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  return ZE_RESULT_SUCCESS;
}

ze_result_t caches(ze_device_handle_t /*device*/, std::uint32_t* count,
                   ze_device_cache_properties_t* caches) {
  if (wants_item(count, caches)) {
    cleared(caches).cacheSize = card().cache_bytes;
  }
  return ZE_RESULT_SUCCESS;
}

// Limits of zero mean that it has no images.
ze_result_t images(ze_device_handle_t /*device*/, ze_device_image_properties_t* properties) {
  cleared(properties);
  return ZE_RESULT_SUCCESS;
}

ze_result_t global_timestamps(ze_device_handle_t /*device*/, std::uint64_t* host_ns,
                              std::uint64_t* ticks) {
  *ticks = wrapped(ticks_at(cpu_now_ns()), global_timestamp_bits());
  *host_ns = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  return ZE_RESULT_SUCCESS;
}

}  // namespace

extern "C" ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t /*version*/,
                                                ze_device_dditable_t* pDdiTable) {
  pDdiTable->pfnGet = entry<get>;
  pDdiTable->pfnCanAccessPeer = entry<can_access_peer>;
  pDdiTable->pfnGetP2PProperties = entry<peer_properties>;
  pDdiTable->pfnGetSubDevices = entry<sub_devices>;
  pDdiTable->pfnGetRootDevice = entry<root_device>;
  pDdiTable->pfnGetProperties = entry<properties>;
  pDdiTable->pfnGetComputeProperties = entry<compute>;
  pDdiTable->pfnGetModuleProperties = entry<modules>;
  pDdiTable->pfnGetCommandQueueGroupProperties = entry<queue_groups>;
  pDdiTable->pfnGetMemoryProperties = entry<memories>;
  pDdiTable->pfnGetMemoryAccessProperties = entry<memory_access>;
  pDdiTable->pfnGetCacheProperties = entry<caches>;
  pDdiTable->pfnGetImageProperties = entry<images>;
  pDdiTable->pfnGetGlobalTimestamps = entry<global_timestamps>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

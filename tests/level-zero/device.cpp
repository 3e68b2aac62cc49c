// What the card says about itself.
#include "device.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <vector>

#include "counter.hpp"
#include "cpu.hpp"
#include "entry.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

constexpr std::uint32_t kIntel = 0x8086;
constexpr std::uint32_t kMostArgumentBytes = 2048;

// The counter that the host reads can be wider than the one in a kernel's timestamps.
std::uint32_t global_timestamp_bits() { return std::max(36U, card().kernel_timestamp_bits); }

// Two cards are alike, and differ only in their handles. Each is followed by its tiles.
std::array<Device, 6> devices{{{}, {0}, {1}, {}, {0}, {1}}};

// By default a card's tiles are listed in its place.
bool is_flat() {
  const char* const hierarchy =
      std::getenv("ZE_FLAT_DEVICE_HIERARCHY");  // NOLINT(concurrency-mt-unsafe)
  return card().tiles > 1 && (hierarchy == nullptr || hierarchy != std::string("COMPOSITE"));
}

std::uint32_t tiles_in(ze_device_handle_t device) {
  return object<Device>(device).tile ? 1 : card().tiles;
}

ze_result_t get(ze_driver_handle_t /*driver*/, std::uint32_t* count, ze_device_handle_t* handles) {
  std::vector<ze_device_handle_t> listed;
  for (std::size_t at = 0; at < (faults().two_cards ? 6 : 3); ++at) {
    listed.insert(listed.end(), devices.at(at).tile.has_value() == is_flat() ? 1 : 0,
                  handle_of(&devices.at(at)));
  }
  return give_list(listed, count, handles);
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

ze_result_t sub_devices(ze_device_handle_t device, std::uint32_t* count,
                        ze_device_handle_t* parts) {
  std::vector<ze_device_handle_t> tiles;
  for (std::uint32_t tile = 0; tiles_in(device) > 1 && tile < card().tiles; ++tile) {
    tiles.push_back(handle_of(&object<Device>(device) + 1 + tile));
  }
  return give_list(tiles, count, parts);
}

ze_result_t root_device(ze_device_handle_t /*device*/, ze_device_handle_t* root) {
  *root = nullptr;
  return ZE_RESULT_SUCCESS;
}

ze_result_t properties(ze_device_handle_t device, ze_device_properties_t* properties) {
  auto& out = cleared(properties);
  out.type = ZE_DEVICE_TYPE_GPU;
  out.vendorId = kIntel;
  out.deviceId = card().device_id;
  out.coreClockRate = card().core_mhz;
  const auto tile = object<Device>(device).tile;
  out.flags = (card().is_integrated ? ZE_DEVICE_PROPERTY_FLAG_INTEGRATED : 0) |
              (tile && !is_flat() ? ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE : 0);
  out.subdeviceId = tile.value_or(0);
  out.uuid.id[kTileInUuid] = tile ? *tile + 1 : 0;
  out.maxMemAllocSize = card().largest_allocation > 0 ? card().largest_allocation
                                                      : card().memory_bytes * tiles_in(device);
  out.numThreadsPerEU = card().threads_per_engine;
  out.physicalEUSimdWidth = card().sub_group_sizes.front();
  out.numEUsPerSubslice = card().engines_per_core;
  out.numSubslicesPerSlice = card().cores;
  out.numSlices = tiles_in(device);
  // The newer form of this query gives ticks a second, and the older whole nanoseconds a tick.
  out.timerResolution = out.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2
                            ? card().ticks_per_second
                            : std::nano::den / card().ticks_per_second;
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
  out.maxTotalGroupSize = card().most_group_items;
  out.maxGroupSizeX = out.maxGroupSizeY = out.maxGroupSizeZ = card().most_group_items;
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

ze_result_t queue_groups(ze_device_handle_t /*device*/, std::uint32_t* count,
                         ze_command_queue_group_properties_t* groups) {
  const std::uint32_t room = groups == nullptr ? 0 : *count;
  *count = card().copy_pattern_bytes > 0 ? 2 : 1;
  for (std::uint32_t ordinal = 0; ordinal < std::min(room, *count); ++ordinal) {
    auto& out = cleared(&groups[ordinal]);
    out.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
                (ordinal == kCopyGroup ? 0 : ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE);
    out.maxMemoryFillPatternSize = ordinal == kCopyGroup ? card().copy_pattern_bytes : SIZE_MAX;
    out.numQueues = 1;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t memories(ze_device_handle_t device, std::uint32_t* count,
                     ze_device_memory_properties_t* memories) {
  if (!wants_item(count, memories)) {
    return ZE_RESULT_SUCCESS;
  }
  cleared(memories).totalSize = card().memory_bytes * tiles_in(device);
  if (auto* const more = chained<ze_device_memory_ext_properties_t>(
          memories->pNext, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES)) {
    more->readBandwidth = more->writeBandwidth = card().memory_bytes_per_ns * tiles_in(device);
    more->bandwidthUnit = ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC;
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

ze_result_t caches(ze_device_handle_t device, std::uint32_t* count,
                   ze_device_cache_properties_t* caches) {
  if (wants_item(count, caches)) {
    cleared(caches).cacheSize = card().cache_bytes * tiles_in(device);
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

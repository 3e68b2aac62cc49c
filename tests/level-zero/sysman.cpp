// Each tile has a clock for its memory and one for its cores, and draws a steady power.
#include "sysman.hpp"

#include <level_zero/zes_ddi.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>

#include "cores.hpp"
#include "device.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

using Clock = std::chrono::steady_clock;

// What the first tile draws. The second draws twice as much.
constexpr std::uint64_t kWatts = 150;
constexpr double kMemoryMhz = 1'000;

struct Frequency {
  using Handle = zes_freq_handle_t;
  zes_freq_domain_t domain;
  std::uint32_t tile;
};

struct Power {
  using Handle = zes_pwr_handle_t;
  std::optional<std::uint32_t> tile;
};

// The memory comes first, so that a reader must look for the cores.
std::array<Frequency, 4> frequencies{{{ZES_FREQ_DOMAIN_MEMORY, 0},
                                      {ZES_FREQ_DOMAIN_GPU, 0},
                                      {ZES_FREQ_DOMAIN_MEMORY, 1},
                                      {ZES_FREQ_DOMAIN_GPU, 1}}};
std::array<Power, 3> powers{{{}, {0}, {1}}};

std::atomic<bool> is_started_the_old_way{false};
std::atomic<bool> is_started{false};

// A card before Xe2 has only one of the two ways.
ze_result_t init(zes_init_flags_t /*flags*/) {
  is_started = !(is_started_the_old_way && card().is_before_xe2());
  return is_started ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t drivers(std::uint32_t* count, zes_driver_handle_t* handles) {
  return is_started ? give_list({only<zes_driver_handle_t>()}, count, handles)
                    : ZE_RESULT_ERROR_UNINITIALIZED;
}

ze_result_t device_by_uuid(zes_driver_handle_t /*driver*/, zes_uuid_t uuid,
                           zes_device_handle_t* device, ze_bool_t* is_part, std::uint32_t* part) {
  const std::uint32_t identity = card().identity();
  *device = only<zes_device_handle_t>();
  *is_part = static_cast<ze_bool_t>(uuid.id[kTileInUuid] != 0);
  *part = *is_part == 0 ? 0 : uuid.id[kTileInUuid] - 1;
  return std::memcmp(uuid.id, &identity, sizeof identity) == 0 ? ZE_RESULT_SUCCESS
                                                               : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

// Lists the first `used` of a card's domains.
template <class Domains, class Handle>
ze_result_t list(zes_device_handle_t device, Domains& all, std::size_t used, std::uint32_t* count,
                 Handle* handles) {
  if (device != only<zes_device_handle_t>() && !is_started_the_old_way) {
    return ZE_RESULT_ERROR_UNINITIALIZED;
  }
  std::vector<Handle> listed(used);
  std::transform(all.begin(), all.begin() + used, listed.begin(),
                 [](auto& one) { return handle_of(&one); });
  return give_list(listed, count, handles);
}

ze_result_t frequency_domains(zes_device_handle_t device, std::uint32_t* count,
                              zes_freq_handle_t* handles) {
  return list(device, frequencies, std::size_t{2} * card().tiles, count, handles);
}

ze_result_t power_domains(zes_device_handle_t device, std::uint32_t* count,
                          zes_pwr_handle_t* handles) {
  return list(device, powers, card().tiles > 1 ? powers.size() : 1, count, handles);
}

double top_mhz(zes_freq_handle_t handle) {
  return object<Frequency>(handle).domain == ZES_FREQ_DOMAIN_GPU ? card().core_mhz : kMemoryMhz;
}

void require_type(zes_structure_type_t given, zes_structure_type_t right) {
  if (given != right) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "a structure of Sysman has the wrong type");
  }
}

ze_result_t frequency_properties(zes_freq_handle_t handle, zes_freq_properties_t* properties) {
  require_type(properties->stype, ZES_STRUCTURE_TYPE_FREQ_PROPERTIES);
  cleared(properties).type = object<Frequency>(handle).domain;
  properties->onSubdevice = static_cast<ze_bool_t>(card().tiles > 1);
  properties->subdeviceId = object<Frequency>(handle).tile;
  properties->max = top_mhz(handle);
  return ZE_RESULT_SUCCESS;
}

// A clock that the user has pinned shows only here, and has no reason in its state.
ze_result_t frequency_range(zes_freq_handle_t handle, zes_freq_range_t* range) {
  *range = {0, top_mhz(handle) * (faults().pinned ? kLowShare : 1)};
  return ZE_RESULT_SUCCESS;
}

ze_result_t frequency_state(zes_freq_handle_t handle, zes_freq_state_t* state) {
  require_type(state->stype, ZES_STRUCTURE_TYPE_FREQ_STATE);
  note_clock_read();
  const bool is_low = is_ramping() || faults().hot || faults().pinned;
  cleared(state).actual = top_mhz(handle) * (is_low ? kLowShare : 1);
  state->throttleReasons = faults().hot ? ZES_FREQ_THROTTLE_REASON_FLAG_THERMAL_LIMIT : 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t power_properties(zes_pwr_handle_t handle, zes_power_properties_t* properties) {
  require_type(properties->stype, ZES_STRUCTURE_TYPE_POWER_PROPERTIES);
  const auto tile = object<Power>(handle).tile;
  cleared(properties).onSubdevice = static_cast<ze_bool_t>(tile.has_value());
  properties->subdeviceId = tile.value_or(0);
  return ZE_RESULT_SUCCESS;
}

ze_result_t energy(zes_pwr_handle_t handle, zes_power_energy_counter_t* counter) {
  counter->timestamp = Clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const auto tile = object<Power>(handle).tile;
  counter->energy = kWatts * (tile ? *tile + 1 : (2 * card().tiles) - 1) * counter->timestamp;
  return ZE_RESULT_SUCCESS;
}

}  // namespace

void start_sysman_if_asked() {
  settings();
  static const char* const asked =
      std::getenv("ZES_ENABLE_SYSMAN");  // NOLINT(concurrency-mt-unsafe)
  static const bool is_asked = asked != nullptr && asked == std::string("1");
  is_started_the_old_way = is_asked;
}

extern "C" ze_result_t zesGetGlobalProcAddrTable(ze_api_version_t /*version*/,
                                                 zes_global_dditable_t* pDdiTable) {
  pDdiTable->pfnInit = entry<init>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zesGetDriverProcAddrTable(ze_api_version_t /*version*/,
                                                 zes_driver_dditable_t* pDdiTable) {
  pDdiTable->pfnGet = entry<drivers>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zesGetDriverExpProcAddrTable(ze_api_version_t /*version*/,
                                                    zes_driver_exp_dditable_t* pDdiTable) {
  pDdiTable->pfnGetDeviceByUuidExp = entry<device_by_uuid>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zesGetDeviceProcAddrTable(ze_api_version_t /*version*/,
                                                 zes_device_dditable_t* pDdiTable) {
  pDdiTable->pfnEnumFrequencyDomains = entry<frequency_domains>;
  pDdiTable->pfnEnumPowerDomains = entry<power_domains>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zesGetFrequencyProcAddrTable(ze_api_version_t /*version*/,
                                                    zes_frequency_dditable_t* pDdiTable) {
  pDdiTable->pfnGetProperties = entry<frequency_properties>;
  pDdiTable->pfnGetRange = entry<frequency_range>;
  pDdiTable->pfnGetState = entry<frequency_state>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zesGetPowerProcAddrTable(ze_api_version_t /*version*/,
                                                zes_power_dditable_t* pDdiTable) {
  pDdiTable->pfnGetProperties = entry<power_properties>;
  pDdiTable->pfnGetEnergyCounter = entry<energy>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

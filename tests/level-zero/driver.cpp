// The driver itself and its contexts.
#include <array>
#include <string_view>

#include "counter.hpp"
#include "entry.hpp"
#include "event.hpp"
#include "settings.hpp"
#include "sysman.hpp"

namespace stand_in {
namespace {

constexpr std::uint32_t driver_version(std::uint32_t major, std::uint32_t minor,
                                       std::uint32_t build) {
  return major << 24 | minor << 16 | build;
}

// From 1.5.30820 on, the legacy adapter sends each command to an A-series card at once. With an
// older driver it batches them, unless the queue asks for immediate command lists.
constexpr std::uint32_t kVersion = driver_version(1, 6, 33578);
constexpr std::uint32_t kOldVersion = driver_version(1, 3, 29735);

constexpr std::array<std::string_view, 4> kExtensions = {
    ZE_GLOBAL_OFFSET_EXP_NAME, ZE_EVENT_POOL_COUNTER_BASED_EXP_NAME, ZE_MODULE_PROGRAM_EXP_NAME,
    ZE_IMMEDIATE_COMMAND_LIST_APPEND_EXP_NAME};

ze_result_t init(ze_init_flags_t /*flags*/) {
  start_sysman_if_asked();
  return ZE_RESULT_SUCCESS;
}

ze_result_t get(std::uint32_t* count, ze_driver_handle_t* drivers) {
  if (wants_item(count, drivers)) {
    *drivers = only<ze_driver_handle_t>();
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t init_drivers(std::uint32_t* count, ze_driver_handle_t* drivers,
                         ze_init_driver_type_desc_t* /*types*/) {
  start_sysman_if_asked();
  return get(count, drivers);
}

ze_result_t api_version(ze_driver_handle_t /*driver*/, ze_api_version_t* version) {
  *version = faults().old_driver ? ZE_API_VERSION_1_3 : ZE_API_VERSION_1_6;
  return ZE_RESULT_SUCCESS;
}

ze_result_t properties(ze_driver_handle_t /*driver*/, ze_driver_properties_t* properties) {
  cleared(properties).driverVersion = faults().old_driver ? kOldVersion : kVersion;
  return ZE_RESULT_SUCCESS;
}

ze_result_t extensions(ze_driver_handle_t /*driver*/, std::uint32_t* count,
                       ze_driver_extension_properties_t* extensions) {
  const bool wants_items = *count > 0 && extensions != nullptr;
  *count = wants_items ? std::min<std::uint32_t>(*count, kExtensions.size()) : kExtensions.size();
  for (std::uint32_t index = 0; wants_items && index < *count; ++index) {
    extensions[index] = {{}, ZE_MAKE_VERSION(1, 0)};
    kExtensions.at(index).copy(extensions[index].name, ZE_MAX_EXTENSION_NAME - 1);
  }
  return ZE_RESULT_SUCCESS;
}

// The adapters ask for many of Intel's own functions, and do without each. The one that is here
// changes how oneAPI 2026 makes its events.
ze_result_t extension_function(ze_driver_handle_t /*driver*/, const char* name, void** address) {
  *address =
      name == std::string_view("zexCounterBasedEventCreate2") ? counter_based_creator() : nullptr;
  return *address == nullptr ? ZE_RESULT_ERROR_INVALID_ARGUMENT : ZE_RESULT_SUCCESS;
}

ze_result_t create_context(ze_driver_handle_t /*driver*/, const ze_context_desc_t* /*description*/,
                           ze_context_handle_t* context) {
  start_counter();
  *context = only<ze_context_handle_t>();
  return ZE_RESULT_SUCCESS;
}

}  // namespace

extern "C" ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t /*version*/,
                                                ze_global_dditable_t* pDdiTable) {
  pDdiTable->pfnInit = entry<init>;
  pDdiTable->pfnInitDrivers = entry<init_drivers>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetDriverProcAddrTable(ze_api_version_t /*version*/,
                                                ze_driver_dditable_t* pDdiTable) {
  pDdiTable->pfnGet = entry<get>;
  pDdiTable->pfnGetApiVersion = entry<api_version>;
  pDdiTable->pfnGetProperties = entry<properties>;
  pDdiTable->pfnGetExtensionProperties = entry<extensions>;
  pDdiTable->pfnGetExtensionFunctionAddress = entry<extension_function>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetContextProcAddrTable(ze_api_version_t /*version*/,
                                                 ze_context_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create_context>;
  pDdiTable->pfnDestroy = nothing_to_do;
  pDdiTable->pfnMakeMemoryResident = nothing_to_do;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

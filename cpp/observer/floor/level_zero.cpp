#include <level_zero/ze_api.h>

#include <array>

#include "launch.hpp"

namespace sycl_clock::floor {
namespace {

// A SPIR-V module with one kernel, "empty". An instruction's first word is its length and its code.
constexpr std::array<std::uint32_t, 31> kEmptyModule{
    0x07230203, 0x00010000, 0, 5,          0,     // The header: version 1.0, and ids below 5.
    0x00020011, 4,                                // OpCapability Addresses
    0x00020011, 6,                                // OpCapability Kernel
    0x0003000E, 2,          2,                    // OpMemoryModel Physical64 OpenCL
    0x0005000F, 6,          3, 0x74706D65, 0x79,  // OpEntryPoint Kernel %3 "empty"
    0x00020013, 1,                                // %1 = OpTypeVoid
    0x00030021, 2,          1,                    // %2 = OpTypeFunction %1
    0x00050036, 1,          3, 0,          2,     // %3 = OpFunction %1 None %2
    0x000200F8, 4,                                // %4 = OpLabel
    0x000100FD, 0x00010038,                       // OpReturn, OpFunctionEnd
};

void launch_on(void* library, ze_driver_handle_t driver, ze_device_handle_t device) {
  const ze_context_desc_t any_context{ZE_STRUCTURE_TYPE_CONTEXT_DESC, nullptr, 0};
  ze_context_handle_t context = nullptr;
  CALL(zeContextCreate, driver, &any_context, &context);
  ze_module_desc_t code{};
  code.stype = ZE_STRUCTURE_TYPE_MODULE_DESC;
  code.format = ZE_MODULE_FORMAT_IL_SPIRV;
  code.inputSize = sizeof kEmptyModule;
  code.pInputModule = reinterpret_cast<const std::uint8_t*>(kEmptyModule.data());
  code.pBuildFlags = "";
  ze_module_handle_t module = nullptr;
  CALL(zeModuleCreate, context, device, &code, &module, nullptr);
  const ze_kernel_desc_t named{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "empty"};
  ze_kernel_handle_t kernel = nullptr;
  CALL(zeKernelCreate, module, &named, &kernel);
  CALL(zeKernelSetGroupSize, kernel, 1, 1, 1);
  // Intel's drivers list the engines that compute first.
  ze_command_queue_desc_t first_engine{};
  first_engine.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC;
  first_engine.flags = ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
  ze_command_list_handle_t list = nullptr;
  CALL(zeCommandListCreateImmediate, context, device, &first_engine, &list);
  const ze_group_count_t one{1, 1, 1};
  for (int launch = 0; launch < kLaunches; ++launch) {
    CALL(zeCommandListAppendLaunchKernel, list, kernel, &one, nullptr, 0, nullptr);
  }
  CALL(zeCommandListHostSynchronize, list, UINT64_MAX);
}

}  // namespace

bool launch_on_level_zero(void* library, const std::string& model) {
  CALL(zeInit, 0);
  std::array<ze_driver_handle_t, kMostListed> drivers{};
  std::uint32_t count = drivers.size();
  CALL(zeDriverGet, &count, drivers.data());
  for (ze_driver_handle_t driver : drivers) {
    std::array<ze_device_handle_t, kMostListed> devices{};
    count = devices.size();
    if (driver != nullptr) {
      CALL(zeDeviceGet, driver, &count, devices.data());
    }
    for (ze_device_handle_t device : devices) {
      ze_device_properties_t facts{};
      facts.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES;
      if (device != nullptr) {
        CALL(zeDeviceGetProperties, device, &facts);
      }
      if (device != nullptr && model == std::data(facts.name)) {
        launch_on(library, driver, device);
        return true;
      }
    }
  }
  return false;
}

}  // namespace sycl_clock::floor

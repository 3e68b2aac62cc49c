#include "kernel.hpp"

#include <mutex>
#include <set>

#include "memory.hpp"
#include "module.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

template <class Value>
Value work_group_info(const Kernel& kernel, cl_kernel_work_group_info which) {
  Value value{};
  check(clGetKernelWorkGroupInfo(kernel.on_cpu.get(), cpu().device, which, sizeof value, &value,
                                 nullptr),
        "asking about a kernel");
  return value;
}

// A word that holds `value` for ever.
const std::uint64_t* frozen(std::uint64_t value) {
  static std::mutex lock;
  static auto* const words = new std::set<std::uint64_t>;
  const std::scoped_lock hold(lock);
  return &*words->insert(value).first;
}

// The `blind-gate` fault. Each pointer to the start of host memory in the argument, which may be a
// struct, is turned to a copy of the word that it points at now. A cache that is never refreshed
// acts alike.
void hide_later_host_writes(std::vector<char>& argument) {
  for (std::size_t at = 0; at + sizeof(void*) <= argument.size(); at += sizeof(void*)) {
    const void* pointer = nullptr;
    std::memcpy(static_cast<void*>(&pointer), &argument[at], sizeof(void*));
    if (bytes_from(pointer, ZE_MEMORY_TYPE_HOST) > 0) {
      std::uint64_t word = 0;
      std::memcpy(&word, pointer, sizeof word);
      pointer = frozen(word);
      std::memcpy(&argument[at], static_cast<const void*>(&pointer), sizeof(void*));
    }
  }
}

ze_result_t create(ze_module_handle_t handle, const ze_kernel_desc_t* description,
                   ze_kernel_handle_t* kernel) {
  const Module& module = object<Module>(handle);
  const auto found = module.kernels.find(description->pKernelName);
  if (found == module.kernels.end()) {
    return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  }
  cl_int status = CL_SUCCESS;
  const Shared<cl_kernel> on_cpu(
      cpu().driver->clCreateKernel(module.program.get(), description->pKernelName, &status),
      clReleaseKernel);
  check(status, "creating a kernel");
  *kernel = handle_of(new Kernel{found->first, found->second, on_cpu, module.reads_cycles, {}});
  return ZE_RESULT_SUCCESS;
}

cl_int set_on_cpu(const Kernel& kernel, std::uint32_t index, std::size_t size, const void* value) {
  const Parameter parameter = kernel.signature.parameters[index];
  if (parameter == Parameter::kLocalMemory) {
    return clSetKernelArg(kernel.on_cpu.get(), index, size, nullptr);
  }
  // The adapters pass null in place of any eight bytes that are zero.
  std::vector<char> bytes(size);
  if (value != nullptr) {
    std::copy_n(static_cast<const char*>(value), size, bytes.begin());
  }
  if (faults().blind_gate && kernel.name.find("gate") != std::string::npos) {
    hide_later_host_writes(bytes);
  }
  if (parameter == Parameter::kValue) {
    return clSetKernelArg(kernel.on_cpu.get(), index, size, bytes.data());
  }
  if (size != sizeof(void*)) {
    return CL_INVALID_ARG_SIZE;
  }
  void* pointer = nullptr;
  std::memcpy(static_cast<void*>(&pointer), bytes.data(), size);
  return cpu().set_pointer_argument(kernel.on_cpu.get(), index, pointer);
}

ze_result_t set_argument(ze_kernel_handle_t handle, std::uint32_t index, std::size_t size,
                         const void* value) {
  Kernel& kernel = object<Kernel>(handle);
  if (index >= kernel.signature.parameters.size()) {
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  }
  if (const auto* const bytes = static_cast<const char*>(value);
      faults().reports || faults().exact) {
    kernel.arguments[index].assign(bytes, bytes + (bytes == nullptr ? 0 : size));
  }
  const cl_int status = set_on_cpu(kernel, index, size, value);
  if (status == CL_INVALID_ARG_SIZE) {
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
  }
  check(status, "setting a kernel's argument");
  return ZE_RESULT_SUCCESS;
}

ze_result_t set_group(ze_kernel_handle_t kernel, std::uint32_t x, std::uint32_t y,
                      std::uint32_t z) {
  if (std::min({x, y, z}) == 0 || std::max({x, y, z}) > card().most_group_items ||
      x * y * z > card().most_group_items) {
    return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  }
  object<Kernel>(kernel).group = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

// Each side in turn is the largest that divides its range and still fits.
ze_result_t suggest_group(ze_kernel_handle_t /*kernel*/, std::uint32_t items_x,
                          std::uint32_t items_y, std::uint32_t items_z, std::uint32_t* x,
                          std::uint32_t* y, std::uint32_t* z) {
  std::uint32_t room = card().most_group_items;
  for (const auto& [items, side] : {std::pair{items_x, x}, {items_y, y}, {items_z, z}}) {
    *side = std::clamp(items, 1U, room);
    while (items % *side != 0) {
      --*side;
    }
    room /= *side;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t set_offset(ze_kernel_handle_t kernel, std::uint32_t x, std::uint32_t y,
                       std::uint32_t z) {
  object<Kernel>(kernel).offset = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

ze_result_t properties(ze_kernel_handle_t handle, ze_kernel_properties_t* properties) {
  const Kernel& kernel = object<Kernel>(handle);
  const auto group = work_group_info<Kernel::Sides>(kernel, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  auto& out = cleared(properties);
  out.numKernelArgs = kernel.signature.parameters.size();
  out.requiredGroupSizeX = group[0];
  out.requiredGroupSizeY = group[1];
  out.requiredGroupSizeZ = group[2];
  out.requiredSubgroupSize = kernel.signature.sub_group_size;
  out.maxSubgroupSize =
      out.requiredSubgroupSize != 0 ? out.requiredSubgroupSize : card().sub_group_sizes.back();
  out.maxNumSubgroups = card().most_group_items / out.maxSubgroupSize;
  out.localMemSize = work_group_info<cl_ulong>(kernel, CL_KERNEL_LOCAL_MEM_SIZE);
  constexpr std::uint32_t kSpilledBytes = 256;
  out.spillMemSize = faults().spills ? kSpilledBytes : 0;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_name(ze_kernel_handle_t kernel, std::size_t* size, char* buffer) {
  return give_text(object<Kernel>(kernel).name, size, buffer);
}

}  // namespace

std::vector<const void*> Kernel::device_memory() const {
  std::vector<const void*> found;
  for (const auto& [index, bytes] : arguments) {
    for (std::size_t at = 0; at + sizeof(void*) <= bytes.size(); at += sizeof(void*)) {
      const void* pointer = nullptr;
      std::memcpy(static_cast<void*>(&pointer), &bytes[at], sizeof(void*));
      found.insert(found.end(), bytes_from(pointer, ZE_MEMORY_TYPE_DEVICE) > 0 ? 1 : 0, pointer);
    }
  }
  return found;
}

Kernel Kernel::copy() const {
  Kernel copied = *this;
  cl_int status = CL_SUCCESS;
  cl_kernel cloned = cpu().driver->clCloneKernel(on_cpu.get(), &status);
  check(status, "copying a kernel");
  copied.on_cpu.reset(cloned, clReleaseKernel);
  return copied;
}

cl_event Kernel::launch(cl_command_queue queue, const ze_group_count_t& groups,
                        const std::vector<cl_event>& waits) const {
  if (work_group_info<cl_ulong>(*this, CL_KERNEL_LOCAL_MEM_SIZE) > card().local_memory_bytes) {
    throw Refusal(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
                  name + " needs more local memory than this card has");
  }
  const Sides items = {group[0] * groups.groupCountX, group[1] * groups.groupCountY,
                       group[2] * groups.groupCountZ};
  cl_event event = nullptr;
  check(cpu().driver->clEnqueueNDRangeKernel(queue, on_cpu.get(), items.size(), offset.data(),
                                             items.data(), group.data(), waits.size(),
                                             waits.empty() ? nullptr : waits.data(), &event),
        "launching a kernel");
  return event;
}

extern "C" ze_result_t zeGetKernelProcAddrTable(ze_api_version_t /*version*/,
                                                ze_kernel_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create>;
  pDdiTable->pfnDestroy = entry<destroy<Kernel>>;
  pDdiTable->pfnSetArgumentValue = entry<set_argument>;
  pDdiTable->pfnSetGroupSize = entry<set_group>;
  pDdiTable->pfnSuggestGroupSize = entry<suggest_group>;
  pDdiTable->pfnGetProperties = entry<properties>;
  pDdiTable->pfnGetName = entry<get_name>;
  pDdiTable->pfnSetIndirectAccess = nothing_to_do;
  pDdiTable->pfnSetCacheConfig = nothing_to_do;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetKernelExpProcAddrTable(ze_api_version_t /*version*/,
                                                   ze_kernel_exp_dditable_t* pDdiTable) {
  pDdiTable->pfnSetGlobalOffsetExp = entry<set_offset>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

#include "memory.hpp"

#include <cstdlib>
#include <map>
#include <mutex>
#include <optional>

#include "entry.hpp"
#include "list.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

// Intel's driver gives memory in pages of this size, and the adapters' pools rely on the alignment.
constexpr std::size_t kPageBytes = std::size_t{64} << 10;

struct Allocation {
  void* base;
  std::size_t bytes;
  ze_memory_type_t kind;
  ze_device_handle_t device;
  std::uint64_t id;
};

class Allocations {
 public:
  void add(void* base, std::size_t bytes, ze_memory_type_t kind, ze_device_handle_t device) {
    const std::scoped_lock hold(lock_);
    by_end_[number(base) + bytes] = {base, bytes, kind, device, ++count_};
  }

  std::optional<Allocation> holding(const void* address) {
    const std::scoped_lock hold(lock_);
    const auto next = by_end_.upper_bound(number(address));
    if (next == by_end_.end() || number(address) < number(next->second.base)) {
      return std::nullopt;
    }
    return next->second;
  }

  // Tells whether an allocation began at `base`.
  bool remove(const void* base) {
    const std::scoped_lock hold(lock_);
    const auto next = by_end_.upper_bound(number(base));
    if (next == by_end_.end() || next->second.base != base) {
      return false;
    }
    by_end_.erase(next);
    return true;
  }

 private:
  static std::uintptr_t number(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
  }

  std::mutex lock_;
  std::map<std::uintptr_t, Allocation> by_end_;
  std::uint64_t count_ = 0;
};

Allocations& allocations() {
  static auto* const allocations = new Allocations;
  return *allocations;
}

ze_result_t allocate(ze_memory_type_t kind, ze_device_handle_t device, const void* extensions,
                     std::size_t bytes, std::size_t alignment, void** base) {
  const bool is_relaxed =
      chained<ze_relaxed_allocation_limits_exp_desc_t>(
          extensions, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC) != nullptr;
  const bool is_limited = card().largest_allocation > 0 && !is_relaxed;
  if (bytes == 0 ||
      bytes > (is_limited ? card().largest_allocation : card().memory_bytes * card().tiles)) {
    return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
  }
  if (posix_memalign(base, std::max(alignment, kPageBytes), bytes) != 0) {
    return kind == ZE_MEMORY_TYPE_HOST ? ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
                                       : ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  allocations().add(*base, bytes, kind, device);
  return ZE_RESULT_SUCCESS;
}

ze_result_t allocate_host(ze_context_handle_t /*context*/, const ze_host_mem_alloc_desc_t* host,
                          std::size_t bytes, std::size_t alignment, void** base) {
  return allocate(ZE_MEMORY_TYPE_HOST, nullptr, host->pNext, bytes, alignment, base);
}

ze_result_t allocate_device(ze_context_handle_t /*context*/,
                            const ze_device_mem_alloc_desc_t* on_device, std::size_t bytes,
                            std::size_t alignment, ze_device_handle_t device, void** base) {
  return allocate(ZE_MEMORY_TYPE_DEVICE, device, on_device->pNext, bytes, alignment, base);
}

ze_result_t allocate_shared(ze_context_handle_t /*context*/,
                            const ze_device_mem_alloc_desc_t* on_device,
                            const ze_host_mem_alloc_desc_t* /*host*/, std::size_t bytes,
                            std::size_t alignment, ze_device_handle_t device, void** base) {
  return allocate(ZE_MEMORY_TYPE_SHARED, device, on_device->pNext, bytes, alignment, base);
}

ze_result_t release(ze_context_handle_t /*context*/, void* base) {
  if (!allocations().remove(base)) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the memory to free is not an allocation");
  }
  std::free(base);
  return ZE_RESULT_SUCCESS;
}

// Either policy promises that running commands keep the memory. The driver cannot tell which
// commands use it, so it waits for all.
ze_result_t release_by_policy(ze_context_handle_t context, const ze_memory_free_ext_desc_t* how,
                              void* base) {
  if (how->freePolicy != 0) {
    finish_all_commands();
  }
  return release(context, base);
}

ze_result_t properties(ze_context_handle_t /*context*/, const void* address,
                       ze_memory_allocation_properties_t* properties, ze_device_handle_t* device) {
  auto& out = cleared(properties);
  const auto allocation = allocations().holding(address);
  if (allocation) {
    out.type = allocation->kind;
    out.id = allocation->id;
    out.pageSize = kPageBytes;
  }
  if (device != nullptr) {
    *device = allocation ? allocation->device : nullptr;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t address_range(ze_context_handle_t /*context*/, const void* address, void** base,
                          std::size_t* bytes) {
  const auto allocation = allocations().holding(address);
  if (!allocation) {
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  }
  if (base != nullptr) {
    *base = allocation->base;
  }
  if (bytes != nullptr) {
    *bytes = allocation->bytes;
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

std::size_t bytes_from(const void* address, ze_memory_type_t kind) {
  const auto found = allocations().holding(address);
  return found && found->base == address && found->kind == kind ? found->bytes : 0;
}

extern "C" ze_result_t zeGetMemProcAddrTable(ze_api_version_t /*version*/,
                                             ze_mem_dditable_t* pDdiTable) {
  pDdiTable->pfnAllocHost = entry<allocate_host>;
  pDdiTable->pfnAllocDevice = entry<allocate_device>;
  pDdiTable->pfnAllocShared = entry<allocate_shared>;
  pDdiTable->pfnFree = entry<release>;
  pDdiTable->pfnFreeExt = entry<release_by_policy>;
  pDdiTable->pfnGetAllocProperties = entry<properties>;
  pDdiTable->pfnGetAddressRange = entry<address_range>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

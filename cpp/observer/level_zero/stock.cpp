#include "stock.hpp"

#include <algorithm>

namespace sycl_clock::observer::level_zero {

void Stock::grow(bool is_for_copy) {
  // A pool costs the driver an allocation, so each serves many commands.
  constexpr std::uint32_t kEventsInPool = 256;
  auto pool_wanted = blank<ze_event_pool_desc_t>(ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
  pool_wanted.flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
  pool_wanted.count = kEventsInPool;
  ze_event_pool_handle_t pool = nullptr;
  if (loader().zeEventPoolCreate(context_, &pool_wanted, 0, nullptr, &pool) != ZE_RESULT_SUCCESS) {
    return;
  }
  pools_.push_back(pool);
  const auto memory_wanted = blank<ze_host_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
  constexpr std::size_t kCopyBytes = sizeof(ze_kernel_timestamp_result_t);
  void* memory = nullptr;
  if (is_for_copy && loader().zeMemAllocHost(context_, &memory_wanted, kEventsInPool * kCopyBytes,
                                             kCopyBytes, &memory) != ZE_RESULT_SUCCESS) {
    return;
  }
  memory_.insert(memory_.end(), is_for_copy ? 1 : 0, memory);
  auto wanted = blank<ze_event_desc_t>(ZE_STRUCTURE_TYPE_EVENT_DESC);
  // For the host's scope, many cards write their cache back within the command's timestamps.
  wanted.signal = is_for_copy ? ZE_EVENT_SCOPE_FLAG_HOST : 0;
  for (ze_event_handle_t event = nullptr;
       wanted.index < kEventsInPool &&
       loader().zeEventCreate(pool, &wanted, &event) == ZE_RESULT_SUCCESS;
       ++wanted.index) {
    events_.push_back(event);
    auto* const copies = static_cast<ze_kernel_timestamp_result_t*>(memory);
    free(is_for_copy).push_back({event, is_for_copy ? copies + wanted.index : nullptr});
  }
}

std::shared_ptr<const Slot> Stock::take(bool is_for_copy) {
  std::vector<Slot>& slots = free(is_for_copy);
  if (slots.empty() && !is_closed()) {
    grow(is_for_copy);
  }
  if (slots.empty()) {
    return nullptr;
  }
  const auto give_back = [stock = shared_from_this()](const Slot* slot) {
    if (!stock->is_closed() && loader().zeEventHostReset(slot->event) == ZE_RESULT_SUCCESS) {
      stock->free(slot->copy != nullptr).push_back(*slot);
    }
    delete slot;
  };
  const Slot last = slots.back();
  slots.pop_back();
  return {new Slot(last), give_back};
}

void Stock::leave() {
  if (free(false).size() + free(true).size() == events_.size()) {
    close();
  }
  context_ = nullptr;
}

void Stock::close() {
  std::for_each(events_.begin(), events_.end(), loader().zeEventDestroy);
  std::for_each(pools_.begin(), pools_.end(), loader().zeEventPoolDestroy);
  for (void* memory : memory_) {
    loader().zeMemFree(context_, memory);
  }
  context_ = nullptr;
  free_ = {};
}

}  // namespace sycl_clock::observer::level_zero

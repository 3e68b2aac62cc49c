// A plain Level Zero program. It records a list with a fill and a copy of 4 KiB and executes it
// three times. Then an immediate list makes 20 copies back, which all signal one event.
#include <level_zero/ze_api.h>

#include <array>
#include <cstdint>
#include <cstdio>

int main() {
  std::uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  zeInit(0);
  zeDriverGet(&one, &driver);
  zeDeviceGet(driver, &one, &device);
  const ze_context_desc_t any_context{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  zeContextCreate(driver, &any_context, &context);

  std::array<char, 4096> host{};
  const ze_device_mem_alloc_desc_t any_memory{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  std::array<void*, 2> memory{};
  for (void*& each : memory) {
    zeMemAllocDevice(context, &any_memory, host.size(), 8, device, &each);
  }
  const ze_event_pool_desc_t small_pool{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                        ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
  ze_event_pool_handle_t pool = nullptr;
  zeEventPoolCreate(context, &small_pool, 0, nullptr, &pool);
  const ze_event_desc_t any_event{ZE_STRUCTURE_TYPE_EVENT_DESC};
  ze_event_handle_t event = nullptr;
  zeEventCreate(pool, &any_event, &event);

  const ze_command_list_desc_t any_list{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_list_handle_t list = nullptr;
  zeCommandListCreate(context, device, &any_list, &list);
  const char seven = 7;
  zeCommandListAppendMemoryFill(list, memory[0], &seven, 1, host.size(), event, 0, nullptr);
  zeCommandListAppendMemoryCopy(list, memory[1], memory[0], host.size(), nullptr, 1, &event);
  zeCommandListAppendBarrier(list, nullptr, 0, nullptr);
  zeCommandListAppendEventReset(list, event);
  zeCommandListClose(list);
  const ze_command_queue_desc_t any_queue{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
  ze_command_queue_handle_t queue = nullptr;
  zeCommandQueueCreate(context, device, &any_queue, &queue);
  for (int run = 0; run < 3; ++run) {
    zeCommandQueueExecuteCommandLists(queue, 1, &list, nullptr);
    zeCommandQueueSynchronize(queue, UINT64_MAX);
  }

  ze_command_list_handle_t immediate = nullptr;
  zeCommandListCreateImmediate(context, device, &any_queue, &immediate);
  for (int copy = 0; copy < 20; ++copy) {
    zeCommandListAppendMemoryCopy(immediate, &host, memory[1], host.size(), event, 0, nullptr);
    zeEventHostSynchronize(event, UINT64_MAX);
    zeEventHostReset(event);
  }
  std::printf("%d\n", host.back());
  zeCommandListDestroy(immediate);
  zeCommandListDestroy(list);
  zeContextDestroy(context);
}

// Marks ranges with NVTX and with ITT, and uses no device. It is linked with ITT's own static part.
#include <ittnotify.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>
#include <thread>
#include <utility>

int main() {
  const int depth = nvtxRangePushA("outer");
  for (int step = 0; step < 3; ++step) {
    nvtxRangePushW(L"größe");
    nvtxRangePop();
  }
  nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  range.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
  range.message.registered = nvtxDomainRegisterStringA(domain, "registered");
  nvtxDomainRangePushEx(domain, &range);
  // The domain's range outlasts the one around it.
  nvtxRangePop();
  nvtxDomainRangePop(domain);

  nvtxRangeId_t id = 0;
  for (int request = 0; request < 5; ++request) {
    nvtxRangeEnd(std::exchange(id, nvtxRangeStartA("travelling")));
  }
  std::thread([id] { nvtxRangeEnd(id); }).join();

  // The first of these is made before ITT has loaded its collector, and the others after.
  const __itt_domain* const tasks = __itt_domain_create("tasks");
  for (int step = 0; step < 2; ++step) {
    __itt_task_begin(tasks, __itt_null, __itt_null, __itt_string_handle_create("task"));
    const __itt_domain* const later = __itt_domain_create("later");
    __itt_task_begin(later, __itt_null, __itt_null, __itt_string_handle_create("subtask"));
    __itt_task_end(later);
    __itt_task_end(tasks);
  }
  std::printf("%d\n", depth);
}

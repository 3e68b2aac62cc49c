// The commands that can be appended to a list.
#include <chrono>
#include <functional>
#include <vector>

#include "counter.hpp"
#include "cpu.hpp"
#include "entry.hpp"
#include "event.hpp"
#include "kernel.hpp"
#include "list.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

// A command that calls `task` on one of the CPU device's threads.
Enqueue running(std::function<void()> task) {
  using Task = std::function<void()>;
  return [task = std::move(task)](cl_command_queue queue, const std::vector<cl_event>& waits) {
    const auto run = [](void* argument) {
      const std::unique_ptr<Task> own(*static_cast<Task**>(argument));
      (*own)();
    };
    Task* own = new Task(task);
    cl_event event = nullptr;
    const cl_int status = cpu().driver->clEnqueueNativeKernel(
        queue, run, static_cast<void*>(&own), sizeof(Task*), 0, nullptr, nullptr, waits.size(),
        waits.empty() ? nullptr : waits.data(), &event);
    if (status != CL_SUCCESS) {
      delete own;
    }
    check(status, "queueing a task");
    return event;
  };
}

void spend_signal_cost() {
  const auto end = std::chrono::steady_clock::now() + faults().signal_cost;
  while (std::chrono::steady_clock::now() < end) {
  }
}

ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   const ze_group_count_t* groups, ze_event_handle_t signal,
                   std::uint32_t wait_count, ze_event_handle_t* waits) {
  if (signal != nullptr && faults().signal_cost.count() > 0) {
    object<List>(list).append({nullptr, wait_count, waits}, running(spend_signal_cost));
  }
  // A recorded launch keeps the arguments that its kernel has now.
  const Kernel launched =
      object<List>(list).is_recorded() ? object<Kernel>(kernel).copy() : object<Kernel>(kernel);
  return object<List>(list).append(
      {signal, wait_count, waits},
      [launched, groups = *groups](cl_command_queue queue, const auto& earlier) {
        return launched.launch(queue, groups, earlier);
      });
}

ze_result_t copy(ze_command_list_handle_t list, void* to, const void* from, std::size_t bytes,
                 ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  return object<List>(list).append({signal, wait_count, waits},
                                   running([=] { std::memmove(to, from, bytes); }));
}

ze_result_t fill(ze_command_list_handle_t list, void* to, const void* pattern,
                 std::size_t pattern_bytes, std::size_t bytes, ze_event_handle_t signal,
                 std::uint32_t wait_count, ze_event_handle_t* waits) {
  if (pattern_bytes == 0 || (pattern_bytes & (pattern_bytes - 1)) != 0) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_SIZE, "a fill pattern's size is not a power of two");
  }
  const std::string kept(static_cast<const char*>(pattern), pattern_bytes);
  const auto task = [kept, bytes, start = static_cast<char*>(to)] {
    // Each copy doubles the part that is filled.
    for (std::size_t done = kept.copy(start, bytes); done < bytes; done *= 2) {
      std::memcpy(start + done, start, std::min(done, bytes - done));
    }
  };
  return object<List>(list).append({signal, wait_count, waits}, running(task));
}

ze_result_t write_timestamp(ze_command_list_handle_t list, std::uint64_t* to,
                            ze_event_handle_t signal, std::uint32_t wait_count,
                            ze_event_handle_t* waits) {
  return object<List>(list).append({signal, wait_count, waits},
                                   running([to] { *to = ticks_at(cpu_now_ns()); }));
}

// It copies the times of the commands that the events stand for at this point of the list.
ze_result_t copy_timestamps(ze_command_list_handle_t list, std::uint32_t count,
                            ze_event_handle_t* events, void* to, const std::size_t* offsets,
                            ze_event_handle_t signal, std::uint32_t wait_count,
                            ze_event_handle_t* waits) {
  if (count != 1 || offsets != nullptr || !object<Event>(*events).has_timestamps()) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "only one event's timestamps can be copied");
  }
  const auto enqueue = [event = *events, to](cl_command_queue queue,
                                             std::vector<cl_event> earlier) {
    const Command command = object<Event>(event).state().command;
    earlier.push_back(command.get());
    return running([command, to] {
      *static_cast<ze_kernel_timestamp_result_t*>(to) = timestamps_of(command);
    })(queue, earlier);
  };
  return object<List>(list).append({signal, wait_count, waits}, enqueue);
}

ze_result_t barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                    std::uint32_t wait_count, ze_event_handle_t* waits) {
  return object<List>(list).append({signal, wait_count, waits}, running([] {}));
}

ze_result_t signal_event(ze_command_list_handle_t list, ze_event_handle_t event) {
  return barrier(list, event, 0, nullptr);
}

ze_result_t reset_event(ze_command_list_handle_t list, ze_event_handle_t event) {
  return object<List>(list).append_reset(event);
}

ze_result_t wait_on_events(ze_command_list_handle_t list, std::uint32_t count,
                           ze_event_handle_t* events) {
  return barrier(list, nullptr, count, events);
}

}  // namespace

extern "C" ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t /*version*/,
                                                     ze_command_list_dditable_t* pDdiTable) {
  add_list_functions(*pDdiTable);
  pDdiTable->pfnAppendEventReset = entry<reset_event>;
  pDdiTable->pfnAppendLaunchKernel = entry<launch>;
  pDdiTable->pfnAppendMemoryCopy = entry<copy>;
  pDdiTable->pfnAppendMemoryFill = entry<fill>;
  pDdiTable->pfnAppendWriteGlobalTimestamp = entry<write_timestamp>;
  pDdiTable->pfnAppendQueryKernelTimestamps = entry<copy_timestamps>;
  pDdiTable->pfnAppendBarrier = entry<barrier>;
  pDdiTable->pfnAppendSignalEvent = entry<signal_event>;
  pDdiTable->pfnAppendWaitOnEvents = entry<wait_on_events>;
  pDdiTable->pfnAppendMemoryPrefetch = nothing_to_do;
  pDdiTable->pfnAppendMemAdvise = nothing_to_do;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

// The commands that can be appended to a list.
#include <chrono>
#include <functional>
#include <vector>

#include "cores.hpp"
#include "counter.hpp"
#include "cpu.hpp"
#include "entry.hpp"
#include "event.hpp"
#include "kernel.hpp"
#include "list.hpp"
#include "memory.hpp"
#include "metrics.hpp"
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

void spend(std::chrono::nanoseconds time) {
  const auto end = std::chrono::steady_clock::now() + time;
  while (std::chrono::steady_clock::now() < end) {
  }
}

// The time that a command which signals this event needs for the writes of the list's kernels.
std::chrono::nanoseconds write_back(List& list, ze_event_handle_t signal) {
  const bool must =
      card().writes_back && signal != nullptr && object<Event>(signal).kind.reaches_host;
  return must && std::exchange(list.is_dirty, false) ? faults().write_back
                                                     : std::chrono::nanoseconds{};
}

// Takes the time that a kernel would have needed more at the low clock.
void slow_down(const Command& kernel) {
  const ze_kernel_timestamp_data_t ran = Event::State{kernel}.timestamps().global;
  const auto ticks =
      static_cast<double>(wrapped(ran.kernelEnd - ran.kernelStart, card().kernel_timestamp_bits));
  const std::chrono::duration<double> took(ticks / static_cast<double>(card().ticks_per_second));
  spend(std::chrono::duration_cast<std::chrono::nanoseconds>(took * ((1 / kLowShare) - 1)));
}

// Part of the `reports` fault. It looks at memory after the kernel, which may have been filling it.
void tell_if_compressed(const std::string& kernel, const std::vector<const void*>& memory) {
  constexpr std::size_t kLeastBytes = 16 << 20;
  constexpr std::size_t kLookedAtBytes = 4096;
  for (const void* const start : memory) {
    const auto* const bytes = static_cast<const char*>(start);
    if (bytes_from(start, ZE_MEMORY_TYPE_DEVICE) >= kLeastBytes &&
        std::memcmp(bytes, bytes + sizeof(double), kLookedAtBytes) == 0) {
      std::cerr << "stand-in driver: compressed memory for " << kernel << '\n';
    }
  }
}

ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                   const ze_group_count_t* groups, ze_event_handle_t signal,
                   std::uint32_t wait_count, ze_event_handle_t* waits) {
  List& on = object<List>(list);
  on.require_cores("run a kernel");
  if (signal != nullptr && faults().signal_cost.count() > 0) {
    on.append({nullptr, wait_count, waits}, running([] { spend(faults().signal_cost); }));
  }
  if (const auto hold = hold_for(object<Kernel>(kernel))) {
    on.append({nullptr, wait_count, waits}, running(hold));
  }
  Command reached;
  if (faults().prompt_gate && object<Kernel>(kernel).name.find("gate") != std::string::npos) {
    on.append({nullptr, wait_count, waits}, running([] {}));
    reached = on.last();
  }
  // A recorded launch keeps the arguments that its kernel has now.
  const Kernel launched = on.is_recorded() ? object<Kernel>(kernel).copy() : object<Kernel>(kernel);
  const bool is_slowed = is_ramping() && !launched.reads_cycles;
  count_launch(list,
               std::uint64_t{groups->groupCountX} * groups->groupCountY * groups->groupCountZ);
  on.is_dirty |= launched.name.find("empty") == std::string::npos;
  const auto writing_back = write_back(on, signal);
  const auto memory = card().compresses ? launched.device_memory() : std::vector<const void*>{};
  List::Launch more;
  if (is_slowed || writing_back.count() > 0 || !memory.empty()) {
    more.overrun = [=](const Command& own) {
      return running([=] {
        if (is_slowed) {
          slow_down(own);
        }
        spend(writing_back);
        tell_if_compressed(launched.name, memory);
      });
    };
  }
  const auto enqueue = [launched, groups = *groups](cl_command_queue queue, const auto& earlier) {
    return launched.launch(queue, groups, earlier);
  };
  const auto result = on.append({signal, wait_count, waits}, enqueue, more, exact_ns(launched));
  if (reached) {
    // A wait with a time limit only polls, so it runs no command itself.
    wait_for(reached, UINT64_MAX - 1);
  }
  return result;
}

ze_result_t copy(ze_command_list_handle_t list, void* to, const void* from, std::size_t bytes,
                 ze_event_handle_t signal, std::uint32_t wait_count, ze_event_handle_t* waits) {
  return object<List>(list).append({signal, wait_count, waits},
                                   running([=] { std::memmove(to, from, bytes); }));
}

ze_result_t copy_box(ze_command_list_handle_t list, void* to, const ze_copy_region_t* to_box,
                     std::uint32_t to_pitch, std::uint32_t to_slice_pitch, const void* from,
                     const ze_copy_region_t* from_box, std::uint32_t from_pitch,
                     std::uint32_t from_slice_pitch, ze_event_handle_t signal,
                     std::uint32_t wait_count, ze_event_handle_t* waits) {
  const auto task = [=, target = *to_box, source = *from_box] {
    for (std::size_t z = 0; z < std::max(source.depth, 1U); ++z) {
      for (std::size_t y = 0; y < source.height; ++y) {
        const auto offset = [&](const ze_copy_region_t& box, std::size_t pitch, std::size_t slice) {
          return ((box.originZ + z) * slice) + ((box.originY + y) * pitch) + box.originX;
        };
        std::memmove(static_cast<char*>(to) + offset(target, to_pitch, to_slice_pitch),
                     static_cast<const char*>(from) + offset(source, from_pitch, from_slice_pitch),
                     source.width);
      }
    }
  };
  return object<List>(list).append({signal, wait_count, waits}, running(task));
}

ze_result_t fill(ze_command_list_handle_t list, void* to, const void* pattern,
                 std::size_t pattern_bytes, std::size_t bytes, ze_event_handle_t signal,
                 std::uint32_t wait_count, ze_event_handle_t* waits) {
  if (pattern_bytes == 0 || (pattern_bytes & (pattern_bytes - 1)) != 0) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_SIZE, "a fill pattern's size is not a power of two");
  }
  if (object<List>(list).is_of_copy_engine() && pattern_bytes > card().copy_pattern_bytes) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_SIZE, "a fill pattern is too long for the copy engine");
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
  object<List>(list).require_cores("copy timestamps");
  if (count != 1 || offsets != nullptr || !object<Event>(*events).kind.has_timestamps) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "only one event's timestamps can be copied");
  }
  const auto enqueue = [event = *events, to](cl_command_queue queue,
                                             std::vector<cl_event> earlier) {
    const Event::State state = object<Event>(event).state();
    earlier.push_back(state.command.get());
    return running([state, to] {
      *static_cast<ze_kernel_timestamp_result_t*>(to) = state.timestamps();
    })(queue, earlier);
  };
  return object<List>(list).append({signal, wait_count, waits}, enqueue);
}

ze_result_t barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                    std::uint32_t wait_count, ze_event_handle_t* waits) {
  const auto time = write_back(object<List>(list), signal);
  return object<List>(list).append({signal, wait_count, waits}, running([time] { spend(time); }),
                                   std::nullopt, 0);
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
  pDdiTable->pfnAppendMemoryCopyRegion = entry<copy_box>;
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

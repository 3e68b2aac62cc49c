// The calls that append commands to a list or execute one, and what each command does.
#include <algorithm>
#include <utility>

#include "../counting.hpp"
#include "../wrapped.hpp"
#include "counters.hpp"
#include "tracer.hpp"

namespace sycl_clock::observer::level_zero {
namespace {

// What a thread keeps between the two callbacks of a call. It has no destructor, so commands can
// pass while the thread exits.
thread_local Appending* appending = nullptr;
thread_local std::int64_t execution_began_ns = 0;

// A command that is captured into a graph does not run until the graph does.
bool is_captured(const State& state, ze_command_list_handle_t list) {
  // These are ZE_RESULT_QUERY_TRUE of the standard and of Intel's extension. Older headers lack
  // both.
  constexpr std::uint32_t kTrue = 0x78000022;
  constexpr std::uint32_t kIntelsTrue = 0x7fff0000;
  const std::uint32_t answer = state.is_capturing == nullptr ? 0 : state.is_capturing(list);
  return answer == kTrue || answer == kIntelsTrue;
}

template <const auto& describe>
struct Append {
  template <class Call>
  static void before(State& state, Call& call) {
    // A call that failed has left its own behind.
    delete std::exchange(appending, nullptr);
    is_next_counted = false;
    if (is_attached ? state.meet(*call.phCommandList) : !is_captured(state, *call.phCommandList)) {
      appending = new Appending(state.before_append(*call.phCommandList, *call.phSignalEvent));
    }
  }

  template <class Call>
  static void after(State& state, Call& call) {
    const std::unique_ptr<Appending> own(std::exchange(appending, nullptr));
    if (own && own->replaced != nullptr && own->is_in_order) {
      loader().zeCommandListAppendSignalEvent(*call.phCommandList, own->replaced);
    } else if (own && own->replaced != nullptr) {
      loader().zeCommandListAppendBarrier(*call.phCommandList, own->replaced, 0, nullptr);
    }
    if (own && state.is_recording) {
      state.after_append(*call.phCommandList, describe(state, call), std::move(*own));
    }
  }
};

// Appends a kernel, and reads the hardware's counters around it if they are asked for.
template <const auto& describe>
struct Launch {
  static inline thread_local Query* query = nullptr;

  template <class Call>
  static void before(State& state, Call& call) {
    Append<describe>::before(state, call);
    if (const std::unique_ptr<Query> left{std::exchange(query, nullptr)}) {
      const std::lock_guard hold(counting().lock);
      counting().fail("the driver has refused a launch that was to be counted");
    }
    const auto* const list =
        is_counting() && appending != nullptr ? state.description_of(*call.phCommandList) : nullptr;
    if (list != nullptr) {
      ze_event_handle_t* const waits = *call.pphWaitEvents;
      query = Query::begin(*call.phCommandList, *list, describe(state, call),
                           {waits, waits + (waits == nullptr ? 0 : *call.pnumWaitEvents)})
                  .release();
    }
  }

  template <class Call>
  static void after(State& state, Call& call) {
    Append<describe>::after(state, call);
    if (const std::unique_ptr<Query> own{std::exchange(query, nullptr)}) {
      // Another thread may have to submit what the kernel waits for.
      state.lock.unlock();
      const std::unique_ptr<std::mutex, void (*)(std::mutex*)> relock(
          &state.lock, [](std::mutex* lock) { lock->lock(); });
      own->end();
    }
  }
};

Work launch_of(State& state, ze_kernel_handle_t kernel, const ze_group_count_t& groups) {
  KernelFacts& known = state.kernels[kernel];
  if (known.id == 0) {
    std::size_t size = 0;
    loader().zeKernelGetName(kernel, &size, nullptr);
    std::string name(size, '\0');
    loader().zeKernelGetName(kernel, &size, name.data());
    auto facts = blank<ze_kernel_properties_t>(ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
    loader().zeKernelGetProperties(kernel, &facts);
    known.id = channel().kernel(name.substr(0, name.find('\0')),
                                {facts.privateMemSize, facts.spillMemSize, facts.localMemSize, -1,
                                 facts.maxSubgroupSize, 0});
  }
  Work work = work_of(Action::Kernel);
  work.kernel = known.id;
  channel().launching(known.id);
  // An attached observer has not seen the size of a group, and needs only to tell an empty launch.
  known.group = is_attached ? std::array{1U, 1U, 1U} : known.group;
  work.dimensions = is_attached ? known.group.size() : 0;
  work.local = known.group;
  work.global = {std::uint64_t{groups.groupCountX} * known.group[0],
                 std::uint64_t{groups.groupCountY} * known.group[1],
                 std::uint64_t{groups.groupCountZ} * known.group[2]};
  return work;
}

Place place_of(const State& state, ze_command_list_handle_t list, const void* address) {
  auto facts =
      blank<ze_memory_allocation_properties_t>(ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
  if (const auto* const known = state.description_of(list)) {
    loader().zeMemGetAllocProperties(known->context, address, &facts, nullptr);
  }
  if (facts.type == ZE_MEMORY_TYPE_DEVICE) {
    return Place::Device;
  }
  return facts.type == ZE_MEMORY_TYPE_SHARED ? Place::Shared : Place::Host;
}

template <class Call>
Work copy_of(const State& state, const Call& call, std::uint64_t bytes) {
  return work_of(Action::Copy, bytes, place_of(state, *call.phCommandList, *call.psrcptr),
                 place_of(state, *call.phCommandList, *call.pdstptr));
}

constexpr auto launch = [](State& state, const auto& call) {
  return launch_of(state, *call.phKernel, **call.ppLaunchFuncArgs);
};
// The ranges of an indirect launch are in the device's memory.
constexpr auto indirect_launch = [](State& state, const auto& call) {
  Work work = launch_of(state, *call.phKernel, {});
  work.dimensions = 0;
  return work;
};
constexpr auto copy = [](State& state, const auto& call) {
  return copy_of(state, call, *call.psize);
};
constexpr auto box_copy = [](State& state, const auto& call) {
  const ze_copy_region_t& box = **call.pdstRegion;
  return copy_of(state, call, std::uint64_t{box.width} * box.height * std::max(box.depth, 1U));
};
constexpr auto fill = [](State& state, const auto& call) {
  return work_of(Action::Fill, *call.psize, Place::Unknown,
                 place_of(state, *call.phCommandList, *call.pptr));
};
// An image's extent is in pixels, whose size the call does not tell.
constexpr auto image_copy = [](State& /*state*/, const auto& /*call*/) {
  return work_of(Action::Copy);
};

// Counts a command that has no time.
void count(State& state, ze_command_list_handle_t list, const Work& work) {
  if (!is_attached || (state.is_recording && state.meet(list))) {
    state.after_append(list, work, {now_ns(), {}, {}});
  }
}

// A prefetch takes no event.
struct Prefetch : Hook {
  template <class Call>
  static void after(State& state, Call& call) {
    count(state, *call.phCommandList, work_of(Action::Prefetch, *call.psize));
  }
};

// A command that is no work, but takes its time from the event that it signals.
struct Signals : Hook {
  template <class Call>
  static void before(State& state, Call& call) {
    state.before_reuse(*call.phCommandList, *call.phSignalEvent);
  }
};

struct SignalsOrResets : Hook {
  template <class Call>
  static void before(State& state, Call& call) {
    state.before_reuse(*call.phCommandList, *call.phEvent);
  }
};

struct Execute {
  using OnQueue = ze_command_queue_execute_command_lists_params_t;

  static const void* runner(const OnQueue& call) { return *call.phCommandQueue; }
  template <class Call>
  static const void* runner(const Call& call) {
    return *call.phCommandListImmediate;
  }

  template <class Call>
  static void before(State& state, Call& call) {
    execution_began_ns = now_ns();
    if (is_attached) {
      return;
    }
    if constexpr (!std::is_same_v<Call, OnQueue>) {
      state.before_reuse(*call.phCommandListImmediate, *call.phSignalEvent);
    }
    for (std::uint32_t at = 0; *call.pphCommandLists != nullptr && at < *call.pnumCommandLists;
         ++at) {
      state.before_execute((*call.pphCommandLists)[at]);
    }
    execution_began_ns = now_ns();
  }

  template <class Call>
  static void after(State& state, Call& call) {
    if (is_attached) {
      Ran ran{};
      ran.id = channel().submitted(execution_began_ns, work_of(Action::Graph));
      ran.outcome = Outcome::NoTimestamps;
      channel().write(Tag::Ran, ran);
      return;
    }
    for (std::uint32_t at = 0; at < *call.pnumCommandLists; ++at) {
      state.after_execute((*call.pphCommandLists)[at], runner(call), execution_began_ns);
    }
  }
};

#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
constexpr auto launch_with_parameters = [](State& state, const auto& call) {
  return launch_of(state, *call.phKernel, **call.ppGroupCounts);
};
constexpr auto launch_with_arguments = [](State& state, const auto& call) {
  const ze_group_size_t& group = *call.pgroupSizes;
  state.kernels[*call.phKernel].group = {group.groupSizeX, group.groupSizeY, group.groupSizeZ};
  return launch_of(state, *call.phKernel, *call.pgroupCounts);
};

// A graph that the driver has captured gives no timestamps, so its launch is only counted.
struct LaunchGraph : Signals {
  template <class Call>
  static void after(State& state, Call& call) {
    count(state, *call.phCommandList, work_of(Action::Graph));
  }

  template <class Real, class... Rest>
  static ze_result_t call(Real real, ze_command_list_handle_t list, Rest... rest) {
    const ze_result_t result = real(list, rest...);
    if (result == ZE_RESULT_SUCCESS) {
      with_state([&](State& state) { count(state, list, work_of(Action::Graph)); });
    }
    return result;
  }
};
#endif

}  // namespace

void* wrap_graph_launch([[maybe_unused]] std::string_view name, void* function) {
#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
  if (name == "zeCommandListAppendGraphExp" || name == "zeCommandListAppendGraphExt") {
    return wrapped_address<LaunchGraph, decltype(&zeCommandListAppendGraphExt)>(function);
  }
#endif
  return function;
}

void trace_commands(zel_tracer_handle_t tracer) {
  SYCL_CLOCK_TRACE(CommandListAppendLaunchKernel, Launch<launch>);
  SYCL_CLOCK_TRACE(CommandListAppendLaunchCooperativeKernel, Launch<launch>);
  SYCL_CLOCK_TRACE(CommandListAppendLaunchKernelIndirect, Append<indirect_launch>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryCopy, Append<copy>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryCopyFromContext, Append<copy>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryCopyRegion, Append<box_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryFill, Append<fill>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopy, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopyRegion, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopyToMemory, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopyFromMemory, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopyToMemoryExt, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendImageCopyFromMemoryExt, Append<image_copy>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryPrefetch, Prefetch);
  SYCL_CLOCK_TRACE(CommandListAppendBarrier, Signals);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryRangesBarrier, Signals);
  SYCL_CLOCK_TRACE(CommandListAppendWriteGlobalTimestamp, Signals);
  SYCL_CLOCK_TRACE(CommandListAppendQueryKernelTimestamps, Signals);
  SYCL_CLOCK_TRACE(CommandListAppendSignalEvent, SignalsOrResets);
  SYCL_CLOCK_TRACE(CommandListAppendEventReset, SignalsOrResets);
  SYCL_CLOCK_TRACE(CommandQueueExecuteCommandLists, Execute);
  SYCL_CLOCK_TRACE(CommandListImmediateAppendCommandListsExp, Execute);
#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
  SYCL_CLOCK_TRACE(CommandListAppendLaunchKernelWithArguments, Launch<launch_with_arguments>);
  SYCL_CLOCK_TRACE(CommandListAppendLaunchKernelWithParameters, Launch<launch_with_parameters>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryCopyWithParameters, Append<copy>);
  SYCL_CLOCK_TRACE(CommandListAppendMemoryFillWithParameters, Append<fill>);
  SYCL_CLOCK_TRACE(CommandListAppendHostFunction, Signals);
  SYCL_CLOCK_TRACE(CommandListAppendGraphExt, LaunchGraph);
  SYCL_CLOCK_TRACE(CommandListImmediateAppendCommandListsWithParameters, Execute);
#else
  if (dlsym(loader().library, "zeCommandListAppendLaunchKernelWithArguments") != nullptr) {
    note(
        "the launches of oneAPI 2026 may be missing, since sycl-clock was built with older Level "
        "Zero headers than this loader's. Build it again with those of the loader 1.33 or later");
  }
#endif
}

}  // namespace sycl_clock::observer::level_zero

#include "event.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "counter.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

struct Pool {
  using Handle = ze_event_pool_handle_t;
  Event::Kind kind;
};

// For this long, Intel's driver waits when it is asked about a kernel's counter-based timestamps.
constexpr std::uint64_t kBlocksForNs = 5'000'000'000;

// Asks `is_ready` until it says yes or the time is up.
template <class Condition>
ze_result_t poll(std::uint64_t timeout_ns, Condition is_ready) {
  const auto began = std::chrono::steady_clock::now();
  while (!is_ready()) {
    const std::chrono::nanoseconds waited = std::chrono::steady_clock::now() - began;
    if (static_cast<std::uint64_t>(waited.count()) >= timeout_ns) {
      return ZE_RESULT_NOT_READY;
    }
    std::this_thread::yield();
  }
  return ZE_RESULT_SUCCESS;
}

bool has_ended(const Command& command) {
  cl_int status = CL_QUEUED;
  check(clGetEventInfo(command.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                       nullptr),
        "asking for a command's status");
  check(std::min(status, CL_SUCCESS), "a command");  // A negative status is its error.
  return status == CL_COMPLETE;
}

std::uint64_t timestamp(const Command& command, cl_profiling_info which,
                        std::int64_t later_ns = 0) {
  cl_ulong ns = 0;
  check(clGetEventProfilingInfo(command.get(), which, sizeof ns, &ns, nullptr),
        "reading a command's times");
  return wrapped(ticks_at(static_cast<std::int64_t>(ns) + later_ns), card().kernel_timestamp_bits);
}

ze_result_t create_pool(ze_context_handle_t /*context*/, const ze_event_pool_desc_t* description,
                        std::uint32_t /*device_count*/, ze_device_handle_t* /*devices*/,
                        ze_event_pool_handle_t* pool) {
  const bool is_counter_based =
      chained<ze_event_pool_counter_based_exp_desc_t>(
          description->pNext, ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC) != nullptr;
  *pool = handle_of(new Pool{
      {(description->flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP) != 0, is_counter_based}});
  return ZE_RESULT_SUCCESS;
}

ze_result_t create(ze_event_pool_handle_t pool, const ze_event_desc_t* description,
                   ze_event_handle_t* event) {
  Event::Kind kind = object<Pool>(pool).kind;
  kind.reaches_host = !kind.is_counter_based && description->signal != 0;
  *event = handle_of(new Event(kind));
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_counter_based(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/,
                                 const ze_event_counter_based_desc_t* description,
                                 ze_event_handle_t* event) {
  *event = handle_of(
      new Event({(description->flags & ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP) != 0, true}));
  return ZE_RESULT_SUCCESS;
}

ze_result_t host_signal(ze_event_handle_t event) {
  object<Event>(event).set({nullptr, true});
  return ZE_RESULT_SUCCESS;
}

ze_result_t host_reset(ze_event_handle_t event) {
  object<Event>(event).set({});
  return ZE_RESULT_SUCCESS;
}

ze_result_t synchronize(ze_event_handle_t event, std::uint64_t timeout_ns) {
  Event::State state;
  const ze_result_t result = poll(timeout_ns, [&] {
    state = object<Event>(event).state();
    return state.command || state.signalled_by_host;
  });
  return state.command ? wait_for(state.command, timeout_ns) : result;
}

std::uint64_t patience_for(const Event::State& state) {
  if (state.blocks && faults().impatient && !has_ended(state.command)) {
    std::cerr << "stand-in driver: a question about a running kernel would wait for it\n";
    std::abort();
  }
  return state.blocks ? kBlocksForNs : 0;
}

ze_result_t status(ze_event_handle_t event) {
  return synchronize(event, patience_for(object<Event>(event).state()));
}

ze_result_t timestamps(ze_event_handle_t handle, ze_kernel_timestamp_result_t* times) {
  const Event& event = object<Event>(handle);
  if (!event.kind.has_timestamps) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_ARGUMENT, "the event's pool has no timestamps");
  }
  const Event::State state = event.state();
  if (state.command && wait_for(state.command, patience_for(state)) == ZE_RESULT_SUCCESS) {
    *times = state.timestamps();
  } else if (state.signalled_by_host) {
    *times = {};
  } else {
    return ZE_RESULT_NOT_READY;
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

ze_kernel_timestamp_result_t Event::State::timestamps() const {
  if (exact) {
    const ze_kernel_timestamp_data_t times{timestamp(exact->anchor, exact->moment, exact->start_ns),
                                           timestamp(exact->anchor, exact->moment, exact->end_ns)};
    return {times, times};
  }
  const ze_kernel_timestamp_data_t times{
      timestamp(first ? first : command, CL_PROFILING_COMMAND_START),
      timestamp(command, CL_PROFILING_COMMAND_END)};
  return {times, times};
}

void Event::set(State state) {
  const Command command = state.command;
  Command promise;
  {
    const std::scoped_lock hold(lock_);
    promise = command || state.signalled_by_host ? std::move(promise_) : nullptr;
    std::swap(state_, state);
  }
  const auto keep = [](cl_event /*ended*/, cl_int /*status*/, void* held) {
    const std::unique_ptr<Command> own(static_cast<Command*>(held));
    clSetUserEventStatus(own->get(), CL_COMPLETE);
  };
  if (promise && command) {
    check(cpu().driver->clSetEventCallback(command.get(), CL_COMPLETE, keep, new Command(promise)),
          "following a command");
  } else if (promise) {
    clSetUserEventStatus(promise.get(), CL_COMPLETE);
  }
}

Command Event::awaited() {
  const std::scoped_lock hold(lock_);
  if (!state_.command && !state_.signalled_by_host && !promise_) {
    promise_ = Command(clCreateUserEvent(cpu().context, nullptr), clReleaseEvent);
  }
  return state_.command ? state_.command : promise_;
}

void* counter_based_creator() {
  ze_result_t (*const function)(ze_context_handle_t, ze_device_handle_t,
                                const ze_event_counter_based_desc_t*, ze_event_handle_t*) =
      entry<create_counter_based>;
  return reinterpret_cast<void*>(function);
}

ze_result_t wait_for(const Command& command, std::uint64_t timeout_ns) {
  if (timeout_ns != UINT64_MAX) {
    return poll(timeout_ns, [&] { return has_ended(command); });
  }
  const Waiting waiting;
  cl_event event = command.get();
  check(cpu().driver->clWaitForEvents(1, &event), "waiting for a command");
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t /*version*/,
                                                   ze_event_pool_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create_pool>;
  pDdiTable->pfnDestroy = entry<destroy<Pool>>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetEventProcAddrTable(ze_api_version_t /*version*/,
                                               ze_event_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create>;
  pDdiTable->pfnDestroy = entry<destroy<Event>>;
  pDdiTable->pfnHostSignal = entry<host_signal>;
  pDdiTable->pfnHostReset = entry<host_reset>;
  pDdiTable->pfnHostSynchronize = entry<synchronize>;
  pDdiTable->pfnQueryStatus = entry<status>;
  pDdiTable->pfnQueryKernelTimestamp = entry<timestamps>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

// The source for Level Zero. It is a tracer of the loader's tracing layer. This file starts it, and
// follows the program's lists, events and kernels.
#include "tracer.hpp"

#include <level_zero/loader/ze_loader.h>

#include <cstdlib>

#include "../wrapped.hpp"

namespace sycl_clock::observer::level_zero {
namespace {

thread_local std::int64_t cost_began_ns = 0;

// Counts a call's time as a cost to the host.
template <Cost cost>
struct Costs {
  template <class Call>
  static void before(State& /*state*/, Call& /*call*/) {
    cost_began_ns = now_ns();
  }

  template <class Call>
  static void after(State& state, Call& /*call*/) {
    channel().spent(cost_began_ns, cost);
    if (cost == Cost::Waiting && !is_attached) {
      state.runs.read();
    }
  }
};

struct CreateContext : Hook {
  template <class Call>
  static void after(State& state, Call& call) {
    state.drivers[**call.pphContext] = *call.phDriver;
  }
};

struct DestroyContext : Hook {
  static void before(State& state, ze_context_destroy_params_t& call) {
    state.destroy(*call.phContext);
  }
};

struct CreateList : Hook {
  static void after(State& state, ze_command_list_create_params_t& call) {
    const ze_command_list_desc_t& asked = **call.pdesc;
    add(state, call, asked.commandQueueGroupOrdinal, false,
        (asked.flags & ZE_COMMAND_LIST_FLAG_IN_ORDER) != 0);
  }

  static void after(State& state, ze_command_list_create_immediate_params_t& call) {
    const ze_command_queue_desc_t& asked = **call.paltdesc;
    add(state, call, asked.ordinal, true, (asked.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER) != 0);
  }

  template <class Call>
  static void add(State& state, Call& call, std::uint32_t ordinal, bool is_immediate,
                  bool is_in_order) {
    state.created(**call.pphCommandList,
                  {*call.phContext, *call.phDevice, ordinal, is_immediate, is_in_order});
    // The driver has set its own handlers by now, so this one runs before them.
    static const int at_exit = std::atexit([] {
      read_at_exit([] {
        std::size_t left = 0;
        with_state([&](State& own) { left = own.runs.read(); });
        return left;
      });
    });
    static_cast<void>(at_exit);
  }
};

struct EndList : Hook {
  static void before(State& state, ze_command_list_reset_params_t& call) {
    state.clear(*call.phCommandList);
  }
  static void before(State& state, ze_command_list_destroy_params_t& call) {
    state.destroy(*call.phCommandList);
  }
};

// Gives an ordinary pool timestamps. One for other processes cannot have them.
struct CreatePool {
  static inline thread_local ze_event_pool_desc_t changed{};

  static bool is_counter_based(const ze_event_pool_desc_t& asked) {
    const auto* link = static_cast<const ze_base_desc_t*>(asked.pNext);
    while (link != nullptr && link->stype != ZE_STRUCTURE_TYPE_COUNTER_BASED_EVENT_POOL_EXP_DESC) {
      link = static_cast<const ze_base_desc_t*>(link->pNext);
    }
    return link != nullptr;
  }

  static void before(State& /*state*/, ze_event_pool_create_params_t& call) {
    constexpr ze_event_pool_flags_t kLeftAlone =
        ZE_EVENT_POOL_FLAG_IPC | ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP;
    const ze_event_pool_desc_t* const asked = *call.pdesc;
    if (asked != nullptr && (asked->flags & kLeftAlone) == 0 && !is_counter_based(*asked)) {
      changed = *asked;
      changed.flags |= ZE_EVENT_POOL_FLAG_HOST_VISIBLE | ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
      *call.pdesc = &changed;
    }
  }

  static void after(State& state, ze_event_pool_create_params_t& call) {
    constexpr ze_event_pool_flags_t kStamped =
        ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP | ZE_EVENT_POOL_FLAG_KERNEL_MAPPED_TIMESTAMP;
    const ze_event_pool_desc_t& made = **call.pdesc;
    state.pools[**call.pphEventPool] = {is_counter_based(made), (made.flags & kStamped) != 0};
  }
};

struct DestroyPool : Hook {
  static void before(State& state, ze_event_pool_destroy_params_t& call) {
    state.pools.erase(*call.phEventPool);
  }
};

struct CreateEvent : Hook {
  static void after(State& state, ze_event_create_params_t& call) {
    state.events[**call.pphEvent] = state.pools[*call.phEventPool];
  }

#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
  static EventKind kind_of(const ze_event_counter_based_desc_t* made) {
    constexpr ze_event_counter_based_flags_t kStamped =
        ZE_EVENT_COUNTER_BASED_FLAG_DEVICE_TIMESTAMP | ZE_EVENT_COUNTER_BASED_FLAG_HOST_TIMESTAMP;
    return {true, made != nullptr && (made->flags & kStamped) != 0};
  }

  static void after(State& state, ze_event_counter_based_create_params_t& call) {
    state.events[**call.pphEvent] = kind_of(*call.pdesc);
  }

  template <class Real>
  static ze_result_t call(Real real, ze_context_handle_t context, ze_device_handle_t device,
                          const ze_event_counter_based_desc_t* asked, ze_event_handle_t* event) {
    const ze_result_t result = real(context, device, asked, event);
    if (result == ZE_RESULT_SUCCESS) {
      with_state([&](State& state) { state.events[*event] = kind_of(asked); });
    }
    return result;
  }
#endif
};

struct EndEvent : Hook {
  static void before(State& state, ze_event_host_reset_params_t& call) {
    state.before_reuse(nullptr, *call.phEvent);
  }
  static void before(State& state, ze_event_destroy_params_t& call) {
    state.before_reuse(nullptr, *call.phEvent);
    state.events.erase(*call.phEvent);
  }
};

struct ChangeKernel : Hook {
  static void after(State& state, ze_kernel_set_group_size_params_t& call) {
    state.kernels[*call.phKernel].group = {*call.pgroupSizeX, *call.pgroupSizeY, *call.pgroupSizeZ};
  }
};

struct DestroyKernel : Hook {
  static void before(State& state, ze_kernel_destroy_params_t& call) {
    state.kernels.erase(*call.phKernel);
  }
};

// The functions that a program gets from the driver by name do not pass through the loader.
struct FindExtension : Hook {
  template <class Call>
  static void after(State& state, Call& call) {
    const std::string_view name = *call.pname;
    void*& function = **call.pppFunctionAddress;
    if (name == "zeCommandListIsGraphCaptureEnabledExp" ||
        name == "zeCommandListIsGraphCaptureEnabledExt") {
      state.is_capturing = reinterpret_cast<decltype(state.is_capturing)>(function);
    }
    function = wrap_graph_launch(name, function);
#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
    // Intel's function became the standard's, with the same parameters and flags.
    if (name == "zexCounterBasedEventCreate2" || name == "zeEventCounterBasedCreate") {
      function = wrapped_address<CreateEvent, decltype(&zeEventCounterBasedCreate)>(function);
    }
#endif
  }
};

#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
struct BeginCapture : Hook {
  template <class Call>
  static void after(State& state, Call& /*call*/) {
    state.is_capturing = SYCL_CLOCK_FIND(loader().library, zeCommandListIsGraphCaptureEnabledExt);
  }
};
#endif

void trace_ends(zel_tracer_handle_t tracer) {
  SYCL_CLOCK_TRACE(ContextDestroy, DestroyContext);
  SYCL_CLOCK_TRACE(CommandListDestroy, EndList);
  SYCL_CLOCK_TRACE(KernelDestroy, DestroyKernel);
}

void trace_objects(zel_tracer_handle_t tracer) {
  SYCL_CLOCK_TRACE(ContextCreate, CreateContext);
  SYCL_CLOCK_TRACE(ContextCreateEx, CreateContext);
  SYCL_CLOCK_TRACE(CommandListCreate, CreateList);
  SYCL_CLOCK_TRACE(CommandListCreateImmediate, CreateList);
  SYCL_CLOCK_TRACE(CommandListReset, EndList);
  SYCL_CLOCK_TRACE(EventPoolCreate, CreatePool);
  SYCL_CLOCK_TRACE(EventPoolDestroy, DestroyPool);
  SYCL_CLOCK_TRACE(EventCreate, CreateEvent);
  SYCL_CLOCK_TRACE(EventHostReset, EndEvent);
  SYCL_CLOCK_TRACE(EventDestroy, EndEvent);
  SYCL_CLOCK_TRACE(KernelSetGroupSize, ChangeKernel);
  SYCL_CLOCK_TRACE(DriverGetExtensionFunctionAddress, FindExtension);
#ifdef SYCL_CLOCK_HAS_NEW_LEVEL_ZERO
  SYCL_CLOCK_TRACE(EventCounterBasedCreate, CreateEvent);
  SYCL_CLOCK_TRACE(CommandListBeginGraphCaptureExt, BeginCapture);
  SYCL_CLOCK_TRACE(CommandListBeginCaptureIntoGraphExt, BeginCapture);
#endif
}

void trace_costs(zel_tracer_handle_t tracer) {
  SYCL_CLOCK_TRACE(ModuleCreate, Costs<Cost::Jit>);
  SYCL_CLOCK_TRACE(ModuleDynamicLink, Costs<Cost::Jit>);
  SYCL_CLOCK_TRACE(KernelCreate, Costs<Cost::Jit>);
  SYCL_CLOCK_TRACE(MemAllocHost, Costs<Cost::Allocation>);
  SYCL_CLOCK_TRACE(MemAllocDevice, Costs<Cost::Allocation>);
  SYCL_CLOCK_TRACE(MemAllocShared, Costs<Cost::Allocation>);
  SYCL_CLOCK_TRACE(MemFree, Costs<Cost::Allocation>);
  SYCL_CLOCK_TRACE(MemFreeExt, Costs<Cost::Allocation>);
  SYCL_CLOCK_TRACE(EventHostSynchronize, Costs<Cost::Waiting>);
  SYCL_CLOCK_TRACE(FenceHostSynchronize, Costs<Cost::Waiting>);
  SYCL_CLOCK_TRACE(CommandListHostSynchronize, Costs<Cost::Waiting>);
  SYCL_CLOCK_TRACE(CommandQueueSynchronize, Costs<Cost::Waiting>);
}

bool make_tracer() {
  const auto create = SYCL_CLOCK_FIND(loader().library, zelTracerCreate);
  // The loader refuses a tracer that has no data of its own.
  static int data = 0;
  const zel_tracer_desc_t wanted{ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, nullptr, &data};
  zel_tracer_handle_t tracer = nullptr;
  if (create == nullptr || create(&wanted, &tracer) != ZE_RESULT_SUCCESS) {
    return false;
  }
  if (!is_attached) {
    trace_objects(tracer);
  }
  trace_ends(tracer);
  trace_commands(tracer);
  trace_costs(tracer);
  // It stays enabled, since one that is disabled during another thread's call cannot start again.
  return SYCL_CLOCK_FIND(loader().library, zelTracerSetEnabled)(tracer, 1) == ZE_RESULT_SUCCESS;
}

void start() {
  channel().open_early();
  const char* const is_traced = secure_getenv("ZE_ENABLE_TRACING_LAYER");
  if (is_traced == nullptr || is_traced != std::string_view("1") || !make_tracer()) {
    note(
        "work on Level Zero is not seen, since the loader does not trace. Install "
        "libze_tracing_layer.so.1 beside libze_loader.so.1, and leave ZE_ENABLE_TRACING_LAYER at "
        "1");
    return;
  }
  log("the Level Zero tracer is in place");
}

// Sends the program's calls through the tracing layer, or past it again.
bool attach(bool is_on) {
  const auto turn = is_on ? SYCL_CLOCK_FIND(loader().library, zelEnableTracingLayer)
                          : SYCL_CLOCK_FIND(loader().library, zelDisableTracingLayer);
  const bool has_turned = turn != nullptr && turn() == ZE_RESULT_SUCCESS;
  static const bool has_tracer = has_turned && make_tracer();
  if (is_on && !has_tracer) {
    if (has_turned) {
      SYCL_CLOCK_FIND(loader().library, zelDisableTracingLayer)();
    }
    note(
        "work on Level Zero is not seen, since the loader does not trace. Install a loader of 1.16 "
        "or later, with its libze_tracing_layer.so.1");
  }
  auto& state = of_process<State>();
  const std::lock_guard hold(state.lock);
  state.is_recording = is_on;
  state.forget();
  state.kernels.clear();
  return has_tracer;
}

}  // namespace

// The starter calls this whenever the program has initialised Level Zero.
SYCL_CLOCK_ENTRY void sycl_clock_level_zero_started() {
  static std::once_flag once;
  observe([] { std::call_once(once, start); });
}

SYCL_CLOCK_ENTRY bool sycl_clock_level_zero(Request request) {
  bool answer = false;
  if (request == Request::Read) {
    with_state([&](State& state) { answer = state.runs.read() > 0; });
  } else {
    observe([&] { answer = attach(request == Request::Start); });
  }
  return answer;
}

}  // namespace sycl_clock::observer::level_zero

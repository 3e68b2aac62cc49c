#include "list.hpp"

#include <array>
#include <set>

#include "device.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

struct Lists {
  std::mutex lock;
  std::set<const List*> all;
};

Lists& lists() {
  static auto* const lists = new Lists;
  return *lists;
}

// A command queue runs recorded lists, and a fence tells when those of one submission have ended.
struct Queue : List {
  using Handle = ze_command_queue_handle_t;
  using List::List;
};

struct Fence {
  using Handle = ze_fence_handle_t;
  Command last;
};

template <class Object>
ze_result_t create_immediate(ze_context_handle_t /*context*/, ze_device_handle_t device,
                             const ze_command_queue_desc_t* description,
                             typename Object::Handle* handle) {
  *handle = handle_of(new Object(*description));
  object<Object>(*handle).device = device;
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_recorded(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/,
                            const ze_command_list_desc_t* description,
                            ze_command_list_handle_t* handle) {
  if (faults().old_driver) {
    throw Refusal(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE,
                  "the adapter wants to batch commands, which this fault refuses");
  }
  *handle = handle_of(new List(*description));
  return ZE_RESULT_SUCCESS;
}

ze_result_t clear(ze_command_list_handle_t list) {
  object<List>(list).clear();
  return ZE_RESULT_SUCCESS;
}

ze_result_t tell_context(ze_command_list_handle_t /*list*/, ze_context_handle_t* context) {
  *context = only<ze_context_handle_t>();
  return ZE_RESULT_SUCCESS;
}

ze_result_t tell_device(ze_command_list_handle_t list, ze_device_handle_t* device) {
  *device = object<List>(list).device;
  return ZE_RESULT_SUCCESS;
}

ze_result_t tell_if_immediate(ze_command_list_handle_t list, ze_bool_t* is_immediate) {
  *is_immediate = object<List>(list).is_recorded() ? 0 : 1;
  return ZE_RESULT_SUCCESS;
}

ze_result_t wait_if_any(const Command& last, std::uint64_t timeout_ns) {
  return last ? wait_for(last, timeout_ns) : ZE_RESULT_SUCCESS;
}

template <class Object>
ze_result_t synchronize(typename Object::Handle handle, std::uint64_t timeout_ns) {
  return wait_if_any(object<Object>(handle).last(), timeout_ns);
}

cl_event marker(cl_command_queue queue, const std::vector<cl_event>& waits) {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue, waits.size(), waits.empty() ? nullptr : waits.data(),
                                    &event),
        "queueing a marker");
  return event;
}

void run_all(List& runner, std::uint32_t count, const ze_command_list_handle_t* recorded) {
  std::for_each(recorded, recorded + count, [&](auto list) { object<List>(list).run_on(runner); });
}

ze_result_t run_on_list(ze_command_list_handle_t list, std::uint32_t count,
                        ze_command_list_handle_t* recorded, ze_event_handle_t signal,
                        std::uint32_t wait_count, ze_event_handle_t* waits) {
  List& runner = object<List>(list);
  runner.append({nullptr, wait_count, waits}, marker);
  run_all(runner, count, recorded);
  return runner.append({signal}, marker);
}

ze_result_t run_on_queue(ze_command_queue_handle_t queue, std::uint32_t count,
                         ze_command_list_handle_t* recorded, ze_fence_handle_t fence) {
  run_all(object<Queue>(queue), count, recorded);
  if (fence != nullptr) {
    object<Fence>(fence).last = object<Queue>(queue).last();
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_fence(ze_command_queue_handle_t /*queue*/,
                         const ze_fence_desc_t* /*description*/, ze_fence_handle_t* fence) {
  *fence = handle_of(new Fence);
  return ZE_RESULT_SUCCESS;
}

ze_result_t wait_for_fence(ze_fence_handle_t fence, std::uint64_t timeout_ns) {
  const Command last = object<Fence>(fence).last;
  return last ? wait_for(last, timeout_ns) : ZE_RESULT_NOT_READY;
}

ze_result_t reset_fence(ze_fence_handle_t fence) {
  object<Fence>(fence).last = nullptr;
  return ZE_RESULT_SUCCESS;
}

ze_result_t fence_status(ze_fence_handle_t fence) { return wait_for_fence(fence, 0); }

}  // namespace

List::List(const ze_command_list_desc_t& description)
    : is_in_order_((description.flags & ZE_COMMAND_LIST_FLAG_IN_ORDER) != 0),
      is_of_copy_engine_(description.commandQueueGroupOrdinal == kCopyGroup) {}

List::List(const ze_command_queue_desc_t& description)
    : is_synchronous_(description.mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS),
      is_in_order_((description.flags & ZE_COMMAND_QUEUE_FLAG_IN_ORDER) != 0),
      is_of_copy_engine_(description.ordinal == kCopyGroup) {
  const std::array<cl_queue_properties, 3> properties = {CL_QUEUE_PROPERTIES,
                                                         CL_QUEUE_PROFILING_ENABLE, 0};
  cl_int status = CL_SUCCESS;
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(cpu().context, cpu().device, properties.data(), &status);
  check(status, "creating a queue");
  queue_.reset(queue, clReleaseCommandQueue);
  const std::scoped_lock hold(lists().lock);
  lists().all.insert(this);
}

List::~List() {
  const std::scoped_lock hold(lists().lock);
  lists().all.erase(this);
}

Command List::last() const {
  const std::scoped_lock hold(lock_);
  return last_;
}

void List::require_cores(const char* work) const {
  if (is_of_copy_engine_) {
    throw Refusal(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, std::string("a copy engine cannot ") + work);
  }
}

// As under Linux's i915, a full ring holds the host until half of it is free.
void List::wait_for_room() {
  const std::size_t room = card().ring_commands;
  if (room > 0 && ring_.size() == room) {
    if (wait_for(ring_.front(), 0) != ZE_RESULT_SUCCESS) {
      std::cerr << (faults().reports ? "stand-in driver: a full ring holds the host\n" : "");
      wait_for(ring_[room / 2], UINT64_MAX);
    }
    ring_.pop_front();
  }
}

// A command of exact length starts as the one before it ends, unless it `waits` for another list
// or its own had run dry.
std::optional<Placement> List::place(const Command& command, std::optional<std::int64_t> exact_ns,
                                     bool waits) {
  if (!exact_ns || !faults().exact) {
    latest_ = {command};
    return std::nullopt;
  }
  if (waits || wait_if_any(last_, 0) == ZE_RESULT_SUCCESS) {
    latest_ = {command, CL_PROFILING_COMMAND_START};
  }
  latest_.start_ns = latest_.end_ns;
  latest_.end_ns += *exact_ns;
  return latest_;
}

ze_result_t List::append(const Events& events, const Enqueue& enqueue,
                         const std::optional<Launch>& launch,
                         std::optional<std::int64_t> exact_ns) {
  if (is_recorded()) {
    std::vector waits(events.waits, events.waits + events.wait_count);
    recorded_.emplace_back([events, waits, enqueue, launch](List& runner) mutable {
      runner.append({events.signal, events.wait_count, waits.data()}, enqueue, launch);
    });
    return ZE_RESULT_SUCCESS;
  }
  const std::vector<Command> earlier = commands_to_wait_for(events);
  wait_for_room();
  Command first;
  Command command;
  std::optional<Placement> exact;
  {
    const std::scoped_lock hold(lock_);
    first = command = Command(enqueue(queue_.get(), handles(earlier)), clReleaseEvent);
    if (launch && launch->overrun) {
      command = Command(launch->overrun(first)(queue_.get(), {}), clReleaseEvent);
    }
    exact = place(command, exact_ns, !earlier.empty());
    last_ = command;
  }
  ring_.insert(ring_.end(), card().ring_commands > 0 ? 1 : 0, command);
  check(clFlush(queue_.get()), "starting a command");
  if (events.signal != nullptr) {
    Event& event = object<Event>(events.signal);
    const bool counts =
        event.kind.is_counter_based || (!card().writes_back && !event.stays_ordinary);
    event.set({command, false, first, launch && is_in_order_ && counts && event.kind.has_timestamps,
               exact});
  }
  return is_synchronous_ ? wait_for(command, UINT64_MAX) : ZE_RESULT_SUCCESS;
}

ze_result_t List::append_reset(ze_event_handle_t event) {
  object<Event>(event).stays_ordinary = true;
  if (is_recorded()) {
    recorded_.emplace_back([event](List& runner) { runner.append_reset(event); });
  } else {
    object<Event>(event).set({});
  }
  return ZE_RESULT_SUCCESS;
}

void List::run_on(List& other) const {
  for (const auto& command : recorded_) {
    command(other);
  }
}

// Leaves out the list's own commands, which its order covers.
std::vector<Command> List::commands_to_wait_for(const Events& events) const {
  std::vector<Command> commands;
  for (std::uint32_t index = 0; index < events.wait_count; ++index) {
    const Command command = object<Event>(events.waits[index]).awaited();
    if (!command) {
      continue;
    }
    cl_command_queue queue = nullptr;
    check(clGetEventInfo(command.get(), CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                         static_cast<void*>(&queue), nullptr),
          "asking for a command's queue");
    if (queue != queue_.get()) {
      commands.push_back(command);
    }
  }
  return commands;
}

void add_list_functions(ze_command_list_dditable_t& table) {
  table.pfnCreate = entry<create_recorded>;
  table.pfnCreateImmediate = entry<create_immediate<List>>;
  table.pfnClose = nothing_to_do;
  table.pfnReset = entry<clear>;
  table.pfnDestroy = entry<destroy<List>>;
  table.pfnHostSynchronize = entry<synchronize<List>>;
  // A driver of the version 1.3 cannot be asked about its lists.
  if (!faults().old_driver) {
    table.pfnGetContextHandle = entry<tell_context>;
    table.pfnGetDeviceHandle = entry<tell_device>;
    table.pfnIsImmediate = entry<tell_if_immediate>;
  }
}

void finish_all_commands() {
  std::vector<Command> last_commands;
  {
    const std::scoped_lock hold(lists().lock);
    for (const List* list : lists().all) {
      last_commands.push_back(list->last());
    }
  }
  for (const Command& last : last_commands) {
    wait_if_any(last, UINT64_MAX);
  }
}

extern "C" ze_result_t zeGetCommandListExpProcAddrTable(ze_api_version_t /*version*/,
                                                        ze_command_list_exp_dditable_t* pDdiTable) {
  pDdiTable->pfnImmediateAppendCommandListsExp = entry<run_on_list>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetCommandQueueProcAddrTable(ze_api_version_t /*version*/,
                                                      ze_command_queue_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create_immediate<Queue>>;
  pDdiTable->pfnDestroy = entry<destroy<Queue>>;
  pDdiTable->pfnExecuteCommandLists = entry<run_on_queue>;
  pDdiTable->pfnSynchronize = entry<synchronize<Queue>>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetFenceProcAddrTable(ze_api_version_t /*version*/,
                                               ze_fence_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create_fence>;
  pDdiTable->pfnDestroy = entry<destroy<Fence>>;
  pDdiTable->pfnHostSynchronize = entry<wait_for_fence>;
  pDdiTable->pfnQueryStatus = entry<fence_status>;
  pDdiTable->pfnReset = entry<reset_fence>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

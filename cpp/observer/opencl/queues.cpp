#include "queues.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <unordered_set>

namespace sycl_clock::observer::opencl {
namespace {

template <class Ask, class Object>
std::string text(Ask ask, Object object, cl_uint question) {
  std::size_t size = 0;
  ask(object, question, 0, nullptr, &size);
  std::string answer(size, '\0');
  ask(object, question, size, answer.data(), nullptr);
  return answer.substr(0, answer.find('\0'));
}

// As `info`, for a question that every driver answers.
template <class Value, class... Arguments>
Value known_info(Arguments... arguments) {
  const std::optional<Value> answer = info<Value>(arguments...);
  return answer ? *answer : throw std::runtime_error("the driver does not describe a queue");
}

std::uint32_t announce(cl_device_id device) {
  // By the extension cl_khr_icd, every object begins with its driver's table of functions.
  const auto* const table = *reinterpret_cast<const cl_icd_dispatch* const*>(device);
  void* const loader = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return channel().device(
      {1, 0, 64, Api::OpenCl, {}}, text(next->clGetDeviceInfo, device, CL_DEVICE_NAME),
      text(next->clGetDeviceInfo, device, CL_DRIVER_VERSION),
      library_of(loader == nullptr ? reinterpret_cast<void*>(next->clGetPlatformIDs)
                                   : dlsym(loader, "clGetPlatformIDs")),
      library_of(reinterpret_cast<void*>(table->clEnqueueNDRangeKernel)));
}

std::optional<cl_ulong> stamp(cl_event event, cl_profiling_info which) {
  return event == nullptr ? std::nullopt
                          : info<cl_ulong>(next->clGetEventProfilingInfo, event, which);
}

struct Awaited {
  std::mutex lock;
  std::unordered_multiset<cl_event> events;
};

bool is_awaited(cl_event event) {
  auto& awaited = of_process<Awaited>();
  const std::lock_guard hold(awaited.lock);
  return !awaited.events.empty() && awaited.events.count(event) > 0;
}

void CL_CALLBACK stop_awaiting(cl_event event, cl_int /*status*/, void* /*data*/) {
  auto& awaited = of_process<Awaited>();
  const std::lock_guard hold(awaited.lock);
  awaited.events.extract(event);
}

}  // namespace

cl_int set_callback(cl_event event, cl_int status,
                    void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* data) {
  observe([&] {
    auto& awaited = of_process<Awaited>();
    const std::lock_guard hold(awaited.lock);
    awaited.events.insert(event);
  });
  const cl_int result = next->clSetEventCallback(event, status, callback, data);
  if (result != CL_SUCCESS ||
      next->clSetEventCallback(event, CL_COMPLETE, stop_awaiting, nullptr) != CL_SUCCESS) {
    stop_awaiting(event, result, nullptr);
  }
  return result;
}

bool Command::read() const {
  if (is_awaited(event)) {
    return false;
  }
  const cl_int status = info<cl_int>(next->clGetEventInfo, after == nullptr ? event : after,
                                     CL_EVENT_COMMAND_EXECUTION_STATUS)
                            .value_or(CL_INVALID_EVENT);
  if (status > CL_COMPLETE) {
    return false;
  }
  Ran ran{};
  ran.id = id;
  ran.queue = reinterpret_cast<std::uintptr_t>(queue);
  ran.device = device;
  ran.seen_ns = now_ns();
  const auto queued = stamp(before == nullptr ? event : before, CL_PROFILING_COMMAND_QUEUED);
  const auto start = stamp(event, CL_PROFILING_COMMAND_START);
  const auto end = stamp(event, CL_PROFILING_COMMAND_END);
  if (status != CL_COMPLETE) {
    ran.outcome = Outcome::Failed;
  } else if (queued && start && end) {
    ran.start_ticks = std::min(*start, stamp(before, CL_PROFILING_COMMAND_END).value_or(*start));
    ran.end_ticks = std::max(*end, stamp(after, CL_PROFILING_COMMAND_START).value_or(*end));
    ran.anchor_ticks = *queued;
    ran.anchor_ns = submitted_ns;
  } else {
    ran.outcome = has_profiling ? Outcome::NoTimestamps : Outcome::NoProfiling;
  }
  channel().write(Tag::Ran, ran);
  for (cl_event held : {before, event, after}) {
    if (held != nullptr) {
      next->clReleaseEvent(held);
    }
  }
  return true;
}

void Queues::made(cl_command_queue queue, Asked asked) {
  const std::lock_guard hold(lock_);
  any_changed_ = any_changed_ || asked;
  queues_.erase(queue);
  asked_[queue] = std::move(asked);
}

void Queues::made(cl_kernel kernel) {
  const std::lock_guard hold(lock_);
  kernels_.erase(kernel);
}

void Queues::made(cl_command_buffer_khr graph, cl_command_queue queue) {
  const std::lock_guard hold(lock_);
  graphs_[graph] = {queue, 0};
}

void Queues::added_kernel(cl_command_buffer_khr graph) {
  const std::lock_guard hold(lock_);
  ++graphs_[graph].kernels;
}

Graph Queues::find(cl_command_buffer_khr graph) {
  const std::lock_guard hold(lock_);
  return graphs_[graph];
}

Queues::Asked Queues::asked_of(cl_command_queue queue) {
  const std::lock_guard hold(lock_);
  const auto found = asked_.find(queue);
  return found == asked_.end() ? std::nullopt : found->second;
}

const Queue& Queues::find(cl_command_queue queue) {
  if (const auto known = queues_.find(queue); known != queues_.end()) {
    return known->second;
  }
  const auto ask = next->clGetCommandQueueInfo;
  auto* const device = known_info<cl_device_id>(ask, queue, CL_QUEUE_DEVICE);
  if (devices_.count(device) == 0) {
    devices_[device] = announce(device);
  }
  // The driver has set its own handlers by now, so this one runs before them.
  static const int at_exit = is_attached ? 0 : std::atexit([] {
    observe([] { read_at_exit([] { return queues().read(); }); });
  });
  static_cast<void>(at_exit);
  const auto flags = known_info<cl_command_queue_properties>(ask, queue, CL_QUEUE_PROPERTIES);
  void* const ask_about_memory = next->clGetExtensionFunctionAddressForPlatform(
      known_info<cl_platform_id>(next->clGetDeviceInfo, device, CL_DEVICE_PLATFORM),
      "clGetMemAllocInfoINTEL");
  return queues_[queue] = {devices_[device], known_info<cl_context>(ask, queue, CL_QUEUE_CONTEXT),
                           reinterpret_cast<clGetMemAllocInfoINTEL_fn>(ask_about_memory),
                           (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0,
                           (flags & CL_QUEUE_PROFILING_ENABLE) != 0};
}

std::uint32_t Queues::kernel_id(cl_command_queue queue, cl_kernel kernel) {
  const std::lock_guard hold(lock_);
  std::uint32_t& id = kernels_[kernel];
  if (id == 0) {
    auto* const device =
        known_info<cl_device_id>(next->clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
    const auto bytes = [&](cl_kernel_work_group_info question) {
      return info<cl_long>(next->clGetKernelWorkGroupInfo, kernel, device, question).value_or(-1);
    };
    // On a GPU, this multiple is the width that the kernel was compiled for.
    const bool is_gpu =
        info<cl_device_type>(next->clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_GPU;
    id = channel().kernel(text(next->clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME),
                          {bytes(CL_KERNEL_PRIVATE_MEM_SIZE), bytes(CL_KERNEL_SPILL_MEM_SIZE_INTEL),
                           bytes(CL_KERNEL_LOCAL_MEM_SIZE), -1,
                           is_gpu ? bytes(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) : -1, 0});
  }
  return id;
}

Place Queues::place_of(cl_command_queue queue, const void* address) {
  const std::lock_guard hold(lock_);
  const Queue& known = find(queue);
  if (known.ask_about_memory == nullptr) {
    return Place::Unknown;
  }
  switch (info<cl_unified_shared_memory_type_intel>(known.ask_about_memory, known.context, address,
                                                    CL_MEM_ALLOC_TYPE_INTEL)
              .value_or(CL_MEM_TYPE_UNKNOWN_INTEL)) {
    case CL_MEM_TYPE_DEVICE_INTEL:
      return Place::Device;
    case CL_MEM_TYPE_SHARED_INTEL:
      return Place::Shared;
    default:
      return Place::Host;
  }
}

void Queues::add(cl_command_queue queue, const Work& work, Command command) {
  const std::lock_guard hold(lock_);
  const Queue& known = find(queue);
  command.id = channel().submitted(command.submitted_ns, work);
  command.queue = queue;
  command.device = known.device;
  command.has_profiling = known.has_profiling;
  unread_.add(queue, known.is_in_order, command);
}

std::size_t Queues::read() {
  const std::lock_guard hold(lock_);
  return unread_.read();
}

}  // namespace sycl_clock::observer::opencl

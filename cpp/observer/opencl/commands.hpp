// The hooks of the functions that enqueue a command, and what each of those commands does.
#pragma once

#include <algorithm>
#include <tuple>

#include "queues.hpp"

namespace sycl_clock::observer::opencl {

// Gives an argument back, but for the place of the command's event, which becomes `own`.
template <class Argument>
Argument with_event(Argument argument, cl_event* /*own*/) {
  return argument;
}
inline cl_event* with_event(cl_event* /*wanted*/, cl_event* own) { return own; }

// Gives the program its own reference to an event, if it asked for one.
inline void share(cl_event event, cl_event* wanted) {
  if (wanted != nullptr) {
    next->clRetainEvent(*wanted = event);
  }
}

// `describe` takes the call's arguments, and is asked only once the driver has accepted them.
template <const auto& describe>
struct Enqueue {
  template <class Real, class... Arguments>
  static auto call(Real real, cl_command_queue queue, Arguments... arguments) {
    if (!is_recording || is_inside) {
      return real(queue, arguments...);
    }
    Command command;
    command.submitted_ns = now_ns();
    const auto result = real(queue, with_event(arguments, &command.event)...);
    if (command.event != nullptr) {
      share(command.event, std::get<cl_event*>(std::tuple(arguments...)));
      observe([&] {
        const Work work = describe(queue, arguments...);
        queues().add(queue, work, command);
        // Any other command can be the way in which the program waits.
        if (work.action != Action::Kernel) {
          queues().read();
        }
      });
    }
    return result;
  }
};

// OpenCL gives no times for the kernels in a graph, which it calls a command buffer.
struct EnqueueGraph {
  template <class Real>
  static cl_int call(Real real, cl_uint queue_count, cl_command_queue* given,
                     cl_command_buffer_khr graph, cl_uint wait_count, const cl_event* waits,
                     cl_event* wanted) {
    Command command;
    command.submitted_ns = now_ns();
    cl_command_queue queue = queue_count > 0 && given != nullptr ? *given : nullptr;
    Work work = work_of(Action::Graph);
    observe([&] {
      const Graph known = queues().find(graph);
      queue = queue == nullptr ? known.queue : queue;
      work.global[0] = known.kernels;
    });
    if (!is_recording || queue == nullptr ||
        next->clEnqueueMarkerWithWaitList(queue, wait_count, waits, &command.before) !=
            CL_SUCCESS) {
      return real(queue_count, given, graph, wait_count, waits, wanted);
    }
    const cl_int result = real(queue_count, given, graph, wait_count, waits, &command.event);
    if (command.event == nullptr) {
      next->clReleaseEvent(command.before);
      return result;
    }
    share(command.event, wanted);
    next->clEnqueueMarkerWithWaitList(queue, 1, &command.event, &command.after);
    observe([&] { queues().add(queue, work, command); });
    return result;
  }
};

inline std::uint64_t volume(const std::size_t* sides) { return sides[0] * sides[1] * sides[2]; }

// Only the parameters that describe a command are named.
// NOLINTBEGIN(readability-named-parameter)
inline constexpr auto launch = [](cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                  auto, const std::size_t* global, const std::size_t* local,
                                  auto...) {
  Work work = work_of(Action::Kernel);
  work.kernel = queues().kernel_id(queue, kernel);
  channel().launching(work.kernel);
  work.dimensions = std::min<std::size_t>(dimensions, work.global.size());
  for (std::size_t side = 0; side < work.dimensions; ++side) {
    work.global.at(side) = global == nullptr ? 0 : global[side];
    work.local.at(side) = local == nullptr ? 0 : local[side];
  }
  return work;
};
inline constexpr auto task = [](cl_command_queue queue, cl_kernel kernel, auto...) {
  const std::size_t one = 1;
  return launch(queue, kernel, 1, nullptr, &one, &one);
};
template <Place from, Place to>
inline constexpr auto buffer_copy = [](auto, auto, auto, auto, std::size_t bytes, auto...) {
  return work_of(Action::Copy, bytes, from, to);
};
template <Place from, Place to>
inline constexpr auto box_copy =
    [](auto, auto, auto, auto, auto, const std::size_t* sides, auto...) {
      return work_of(Action::Copy, volume(sides), from, to);
    };
// An image's extent is in pixels, whose size the call does not tell.
template <Action action, Place from = Place::Unknown, Place to = Place::Unknown>
inline constexpr auto unsized = [](auto...) { return work_of(action, 0, from, to); };
inline constexpr auto between_buffers = [](auto, auto, auto, auto, auto, std::size_t bytes,
                                           auto...) {
  return work_of(Action::Copy, bytes, Place::Device, Place::Device);
};
inline constexpr auto buffer_fill = [](auto, auto, auto, auto, auto, std::size_t bytes, auto...) {
  return work_of(Action::Fill, bytes, Place::Unknown, Place::Device);
};
inline constexpr auto buffer_map = [](auto, auto, auto, auto, auto, std::size_t bytes, auto...) {
  return work_of(Action::Map, bytes);
};
inline constexpr auto pointer_map = [](auto, auto, auto, auto, std::size_t bytes, auto...) {
  return work_of(Action::Map, bytes);
};
inline constexpr auto pointer_copy = [](cl_command_queue queue, auto, const void* to,
                                        const void* from, std::size_t bytes, auto...) {
  return work_of(Action::Copy, bytes, queues().place_of(queue, from), queues().place_of(queue, to));
};
inline constexpr auto pointer_set = [](cl_command_queue queue, const void* to, auto,
                                       std::size_t bytes, auto...) {
  return work_of(Action::Fill, bytes, Place::Unknown, queues().place_of(queue, to));
};
inline constexpr auto pointer_fill = [](cl_command_queue queue, const void* to, auto, auto,
                                        std::size_t bytes,
                                        auto...) { return pointer_set(queue, to, 0, bytes); };
inline constexpr auto pointer_prefetch = [](auto, auto, std::size_t bytes, auto...) {
  return work_of(Action::Prefetch, bytes);
};
// NOLINTEND(readability-named-parameter)

}  // namespace sycl_clock::observer::opencl

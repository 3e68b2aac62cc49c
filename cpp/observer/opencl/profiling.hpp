// Gives every queue profiling, and hides that from a program that did not ask for it.
#pragma once

#include <algorithm>

#include "queues.hpp"

namespace sycl_clock::observer::opencl {

// Whether the calling thread's new queues are left as they are asked for.
inline thread_local bool spares_queues = false;

struct CreateQueue {
  // This is the older function, which takes flags.
  template <class Real>
  static cl_command_queue call(Real real, cl_context context, cl_device_id device,
                               cl_command_queue_properties flags, cl_int* error) {
    const bool was_asked = spares_queues || (flags & CL_QUEUE_PROFILING_ENABLE) != 0;
    cl_command_queue queue =
        real(context, device, was_asked ? flags : flags | CL_QUEUE_PROFILING_ENABLE, error);
    observe(
        [&] { queues().made(queue, was_asked ? Queues::Asked() : Queues::Asked(std::in_place)); });
    return queue;
  }

  template <class Real>
  static cl_command_queue call(Real real, cl_context context, cl_device_id device,
                               const cl_queue_properties* given, cl_int* error) {
    cl_command_queue queue = nullptr;
    observe([&] {
      std::vector<cl_queue_properties> asked;
      std::vector<cl_queue_properties> changed{CL_QUEUE_PROPERTIES, 0};
      for (const auto* pair = given; pair != nullptr && *pair != 0; pair += 2) {
        asked.insert(asked.end(), pair, pair + 2);
        if (pair[0] == CL_QUEUE_PROPERTIES) {
          changed[1] = pair[1];
        } else {
          changed.insert(changed.end(), pair, pair + 2);
        }
      }
      if (!spares_queues && (changed[1] & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE)) == 0) {
        changed[1] |= CL_QUEUE_PROFILING_ENABLE;
        changed.push_back(0);
        asked.resize(given == nullptr ? 0 : asked.size() + 1);
        queue = real(context, device, changed.data(), error);
        queues().made(queue, std::move(asked));
      }
    });
    if (queue == nullptr) {
      queue = real(context, device, given, error);
      observe([&] { queues().made(queue, std::nullopt); });
    }
    return queue;
  }
};

inline cl_int ask_about_queue(cl_command_queue queue, cl_command_queue_info question,
                              std::size_t room, void* answer, std::size_t* size) {
  Queues::Asked asked;
  if (question == CL_QUEUE_PROPERTIES || question == CL_QUEUE_PROPERTIES_ARRAY) {
    observe([&] { asked = queues().asked_of(queue); });
  }
  if (asked && question == CL_QUEUE_PROPERTIES_ARRAY) {
    const std::size_t bytes = asked->size() * sizeof(cl_queue_properties);
    if (answer != nullptr && room < bytes) {
      return CL_INVALID_VALUE;
    }
    if (answer != nullptr) {
      std::copy(asked->begin(), asked->end(), static_cast<cl_queue_properties*>(answer));
    }
    if (size != nullptr) {
      *size = bytes;
    }
    return CL_SUCCESS;
  }
  const cl_int result = next->clGetCommandQueueInfo(queue, question, room, answer, size);
  if (asked && result == CL_SUCCESS && answer != nullptr) {
    *static_cast<cl_command_queue_properties*>(answer) &= ~cl_bitfield{CL_QUEUE_PROFILING_ENABLE};
  }
  return result;
}

inline cl_int ask_for_timestamp(cl_event event, cl_profiling_info question, std::size_t room,
                                void* answer, std::size_t* size) {
  bool is_hidden = false;
  observe([&] {
    const auto queue = queues().any_changed() ? info<cl_command_queue>(next->clGetEventInfo, event,
                                                                       CL_EVENT_COMMAND_QUEUE)
                                              : std::nullopt;
    is_hidden = queue && *queue != nullptr && queues().asked_of(*queue);
  });
  return is_hidden ? CL_PROFILING_INFO_NOT_AVAILABLE
                   : next->clGetEventProfilingInfo(event, question, room, answer, size);
}

}  // namespace sycl_clock::observer::opencl

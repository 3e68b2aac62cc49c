// What the OpenCL layer knows of the program's queues and kernels, and the commands that it has yet
// to read.
#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "../channel.hpp"
#include "../unread.hpp"
#include "api.hpp"

namespace sycl_clock::observer::opencl {

// The functions of the layers below this one, and in the end of the drivers.
inline const cl_icd_dispatch* next = nullptr;

// Queues and kernels are followed all the time, and commands only while this is set.
inline std::atomic<bool> is_recording{false};

struct Graph {
  // The queue on which it runs if its launch names none.
  cl_command_queue queue;
  std::uint64_t kernels;
};

struct Queue {
  std::uint32_t device;
  cl_context context;
  clGetMemAllocInfoINTEL_fn ask_about_memory;
  bool is_in_order;
  bool has_profiling;
};

// A command, with a reference to each of its events.
struct Command {
  cl_event event = nullptr;
  // A graph's own event need not span its work, so it has a marker on either side.
  cl_event before = nullptr;
  cl_event after = nullptr;
  std::int64_t submitted_ns = 0;
  std::uint64_t id = 0;
  cl_command_queue queue = nullptr;
  std::uint32_t device = 0;
  bool has_profiling = false;

  [[nodiscard]] bool read() const;
};

class Queues {
 public:
  // The list of properties that a queue was asked for, if the layer has added profiling to them.
  using Asked = std::optional<std::vector<cl_queue_properties>>;

  // A new object may have the address of one that is gone.
  void made(cl_command_queue queue, Asked asked);
  void made(cl_kernel kernel);
  void made(cl_command_buffer_khr graph, cl_command_queue queue);

  void added_kernel(cl_command_buffer_khr graph);
  Graph find(cl_command_buffer_khr graph);

  Asked asked_of(cl_command_queue queue);
  // Whether the layer has added profiling to any queue.
  [[nodiscard]] bool any_changed() const { return any_changed_; }

  std::uint32_t kernel_id(cl_command_queue queue, cl_kernel kernel);
  Place place_of(cl_command_queue queue, const void* address);

  // Takes over the command's events.
  void add(cl_command_queue queue, const Work& work, Command command);
  // Reads the commands that have ended, and tells how many are left.
  std::size_t read();

 private:
  const Queue& find(cl_command_queue queue);

  std::mutex lock_;
  std::atomic<bool> any_changed_{false};
  std::unordered_map<cl_command_queue, Queue> queues_;
  std::unordered_map<cl_command_queue, Asked> asked_;
  std::unordered_map<cl_device_id, std::uint32_t> devices_;
  std::unordered_map<cl_kernel, std::uint32_t> kernels_;
  std::unordered_map<cl_command_buffer_khr, Graph> graphs_;
  Unread<Command> unread_;
};

// A driver may run an event's callbacks on the thread that asks about the event, where the program
// may hold a lock that they need. So an event with callbacks is left alone until they have run.
cl_int set_callback(cl_event event, cl_int status,
                    void(CL_CALLBACK* callback)(cl_event, cl_int, void*), void* data);

inline Queues& queues() { return of_process<Queues>(); }

// Asks a `clGet...Info` function. The arguments are the objects and then the question.
template <class Value, class Ask, class... Arguments>
std::optional<Value> info(Ask ask, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
  const cl_int status = ask(arguments..., sizeof value, static_cast<void*>(&value), nullptr);
  return status == CL_SUCCESS ? std::optional(value) : std::nullopt;
}

}  // namespace sycl_clock::observer::opencl

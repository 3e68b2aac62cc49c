// Command lists. In an *immediate* list a command is on its way as soon as it is appended. Such a
// list is an in-order queue of the CPU device, which is also a valid order for one that asks for
// none. A *recorded* list, of which graphs are made, keeps its commands until it is run on another.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "cpu.hpp"
#include "entry.hpp"
#include "event.hpp"

namespace stand_in {

// Puts one command in a queue, after the given events, and gives back its own.
using Enqueue = std::function<cl_event(cl_command_queue, const std::vector<cl_event>&)>;

// The last three parameters of most commands.
struct Events {
  ze_event_handle_t signal = nullptr;
  std::uint32_t wait_count = 0;
  ze_event_handle_t* waits = nullptr;
};

class List {
 public:
  using Handle = ze_command_list_handle_t;

  // Makes a recorded list.
  explicit List(const ze_command_list_desc_t& description);
  // Makes an immediate one.
  explicit List(const ze_command_queue_desc_t& description);
  ~List();
  List(const List&) = delete;
  List& operator=(const List&) = delete;

  [[nodiscard]] bool is_recorded() const { return !queue_; }
  [[nodiscard]] Command last() const;
  ze_device_handle_t device = nullptr;
  // Whether a kernel has left writes in the cache.
  bool is_dirty = false;

  // Throws a Refusal that names the work if the list is a copy engine's.
  void require_cores(const char* work) const;
  [[nodiscard]] bool is_of_copy_engine() const { return is_of_copy_engine_; }

  // What a kernel has beyond other commands.
  struct Launch {
    // Work that follows it and counts in its event's time, given its own command. It may be empty.
    std::function<Enqueue(const Command&)> overrun;
  };
  ze_result_t append(const Events& events, const Enqueue& enqueue,
                     const std::optional<Launch>& launch = std::nullopt,
                     std::optional<std::int64_t> exact_ns = std::nullopt);
  // Commands find what they wait for as they are appended, so a reset can take effect at once.
  ze_result_t append_reset(ze_event_handle_t event);
  void run_on(List& other) const;
  void clear() { recorded_.clear(); }

 private:
  [[nodiscard]] std::vector<Command> commands_to_wait_for(const Events& events) const;

  void wait_for_room();
  std::optional<Placement> place(const Command& command, std::optional<std::int64_t> exact_ns,
                                 bool waits);

  bool is_synchronous_ = false;
  bool is_in_order_;
  bool is_of_copy_engine_;
  // The latest commands, on a card whose ring is short.
  std::deque<Command> ring_;
  Shared<cl_command_queue> queue_;
  std::vector<std::function<void(List&)>> recorded_;
  mutable std::mutex lock_;
  Command last_;
  // Where the latest command lies in exact time.
  Placement latest_;
};

// Fills in the functions that make, wait for and destroy lists.
void add_list_functions(ze_command_list_dditable_t& table);

// Waits for the commands of every list.
void finish_all_commands();

}  // namespace stand_in

// Gives each command of the program's command lists an event with timestamps.
//
// | The program's event                       | Where the time comes from                        |
// |-------------------------------------------|--------------------------------------------------|
// | none                                      | an event of the observer's                       |
// | an ordinary one                           | that event, whose pool has been given timestamps |
// | a counter-based one with timestamps       | that event, which the program may read too       |
// | a counter-based one without               | the observer's; the program's is signalled next  |
// | any, if the observer has attached late    | the same, since its kind is not known            |
//
// A counter-based event can be signalled again while its last command runs, and the runtime does
// that at nearly every launch. If it holds a time then, the device is first told to copy that out.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "runs.hpp"

namespace sycl_clock::observer::level_zero {

struct EventKind {
  bool is_counter_based = false;
  bool has_timestamps = false;
};

// A command between the two callbacks of the call that appends it.
struct Appending {
  std::int64_t began_ns = 0;
  Source source;
  Runs::Stale stale;
  // The program's event, if the observer's has taken its place.
  ze_event_handle_t replaced = nullptr;
  bool is_in_order = false;
};

// Every function needs `lock`.
class Lists {
 public:
  std::mutex lock;
  std::unordered_map<ze_context_handle_t, ze_driver_handle_t> drivers;
  std::unordered_map<ze_event_pool_handle_t, EventKind> pools;
  std::unordered_map<ze_event_handle_t, EventKind> events;
  Runs runs;

  struct Description {
    ze_context_handle_t context;
    ze_device_handle_t device;
    std::uint32_t ordinal;
    bool is_immediate;
    bool is_in_order;
  };
  void created(ze_command_list_handle_t handle, const Description& description);
  void clear(ze_command_list_handle_t handle);
  void destroy(ze_command_list_handle_t handle) { lists_.erase(handle); }
  void destroy(ze_context_handle_t context);
  // It is null for a list that is not known.
  [[nodiscard]] const Description* description_of(ze_command_list_handle_t handle) const;

  // An attached observer follows no list's creation. It asks the driver about each as it meets it,
  // and takes only immediate ones, since a recorded list would keep its events for good.
  bool meet(ze_command_list_handle_t handle);
  // Gives back what the observer has made, and forgets the objects whose end it will not see.
  void forget();

  // These two surround the call that appends a command. The first may change its event.
  Appending before_append(ze_command_list_handle_t handle, ze_event_handle_t& event);
  void after_append(ze_command_list_handle_t handle, const Work& work, Appending appending);

  // An event is about to lose its time: by a command of this list, or at once if there is none.
  void before_reuse(ze_command_list_handle_t handle, ze_event_handle_t event);

  // These two surround the call that executes a recorded list on a queue or an immediate list.
  void before_execute(ze_command_list_handle_t handle);
  void after_execute(ze_command_list_handle_t handle, const void* queue, std::int64_t began_ns);

 private:
  struct Recorded {
    Work work;
    Source source;
    Runs::Stale stale;
  };

  struct List {
    Description description;
    Card* card;
    std::shared_ptr<Stock> stock;
    bool can_compute;
    // A list that is not immediate keeps its commands, and the events that they signal or reset.
    // Each event has the index of the command whose time it will hold, if there is one.
    std::vector<Recorded> commands;
    std::unordered_map<ze_event_handle_t, std::optional<std::size_t>> events;
    // The thread that last appended to it.
    std::uint32_t thread = 0;
    std::uint32_t copies = 0;
  };

  List* find(ze_command_list_handle_t handle);
  static std::shared_ptr<const Slot> take_slot(ze_command_list_handle_t handle, const List& list,
                                               bool is_for_copy);
  static Source copy_out(ze_command_list_handle_t handle, const List& list,
                         ze_event_handle_t event);
  Runs::Stale stale_in(const Source& source);

  std::unordered_map<ze_command_list_handle_t, List> lists_;
  std::unordered_map<ze_device_handle_t, Card> cards_;
  std::unordered_map<ze_context_handle_t, std::shared_ptr<Stock>> stocks_;
};

}  // namespace sycl_clock::observer::level_zero

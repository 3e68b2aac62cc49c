// A run is one execution of a command. Its time is in the event that the command signals, until
// that event is reset, signalled again or destroyed.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>

#include "../channel.hpp"
#include "../unread.hpp"
#include "stock.hpp"

namespace sycl_clock::observer::level_zero {

struct Card {
  ze_device_handle_t handle = nullptr;
  std::uint32_t id = 0;
  // The latest reading of both clocks.
  std::uint64_t anchor_ticks = 0;
  std::int64_t anchor_ns = 0;
};

// Where a command's time will be.
struct Source {
  // It is null if the command has no time.
  ze_event_handle_t event = nullptr;
  // It is set if the event is the observer's.
  std::shared_ptr<const Slot> slot;
  // Whether the event only tells that the time has been copied to the slot.
  bool is_copied = false;
};

// It is used under the lock of `Lists`.
class Runs {
 public:
  // What the event holds now, if anything. A reset that waits on the device leaves that in place.
  using Stale = std::optional<std::uint64_t>;
  static Stale stale_in(ze_event_handle_t event);

  struct Where {
    const void* queue;
    bool is_in_order;
    Card* card;
    std::shared_ptr<Stock> stock;
  };
  void add(std::int64_t submitted_ns, const Work& work, Source source, Stale stale,
           const Where& where);

  // Reads the run whose time an event holds, if it has ended. Otherwise gives that run's queue.
  const void* unfinished_in(ze_event_handle_t event);
  // Moves that run's time to another source, or gives it up if that has no event.
  void move(ze_event_handle_t event, Source source);

  // Reads those that have ended, and tells how many are left.
  std::size_t read() { return unread_.read(); }

 private:
  struct Run {
    Ran ran;
    Source source;
    Stale stale;
    Where where;
  };

  // What `Unread` keeps.
  struct Entry {
    Runs* runs;
    std::unique_ptr<Run> run;

    [[nodiscard]] bool read() const;
  };

  bool settle(Run& run);
  void let_go(Run& run, Outcome outcome);

  Unread<Entry> unread_;
  std::unordered_map<ze_event_handle_t, Run*> by_event_;
};

}  // namespace sycl_clock::observer::level_zero

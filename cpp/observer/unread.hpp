// The commands whose times have not been read yet. They are read on the program's own threads, as
// it submits and after it has waited, so the observer needs no thread and waits for no command.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <thread>
#include <unordered_map>

#include "guest.hpp"

namespace sycl_clock::observer {

// `Command` has a function `bool read()`, which writes its record if it has ended.
template <class Command>
class Unread {
 public:
  void add(const void* queue, bool is_in_order, Command command, bool may_read = true) {
    // Reading so many at a time spreads the cost of asking about one that has not ended.
    constexpr std::size_t kBatch = 16;
    Line& line = lines_[queue];
    line.is_in_order = is_in_order;
    line.commands.push_back(std::move(command));
    if (may_read && ++added_ % kBatch == 0) {
      read();
    }
  }

  // Reads those that have ended, and tells how many are left.
  std::size_t read() {
    std::size_t left = 0;
    for (auto line = lines_.begin(); line != lines_.end();) {
      const std::size_t of_line = line->second.read();
      left += of_line;
      // A few empty lines stay, so a program that waits for each command allocates nothing.
      line = of_line == 0 && lines_.size() > kKeptLines ? lines_.erase(line) : std::next(line);
    }
    return left;
  }

 private:
  static constexpr std::size_t kKeptLines = 8;

  struct Line {
    std::deque<Command> commands;
    bool is_in_order = true;

    // Out of order, a few unfinished commands are passed over and go to the back. So one that waits
    // long holds up no others, and a visit costs no more for a long line.
    std::size_t read() {
      constexpr std::size_t kMostPassed = 4;
      for (std::size_t passed = 0; passed < std::min(kMostPassed, commands.size());) {
        if (!commands.front().read()) {
          if (is_in_order) {
            break;
          }
          commands.push_back(std::move(commands.front()));
          ++passed;
        }
        commands.pop_front();
      }
      return commands.size();
    }
  };

  std::unordered_map<const void*, Line> lines_;
  std::size_t added_ = 0;
};

// A program may exit while its commands run. This reads on while they keep ending, and so gives up
// soon on one that waits for something that the exit has yet to do. `read` tells how many are left.
template <class Read>
void read_at_exit(const Read& read) {
  constexpr std::int64_t kLongestLullNs = 250'000'000;
  constexpr std::int64_t kLongestNs = 2'000'000'000;
  const std::int64_t began = now_ns();
  std::int64_t moved = began;
  for (std::size_t left = read(); left > 0;) {
    if (now_ns() - moved > kLongestLullNs || now_ns() - began > kLongestNs) {
      log("left " + std::to_string(left) + " unread at exit");
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    const std::size_t now_left = read();
    moved = now_left < left ? now_ns() : moved;
    left = now_left;
  }
}

}  // namespace sycl_clock::observer

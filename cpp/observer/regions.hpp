// Writes the beginnings and the ends of regions, whichever interface the program has marked them
// with.
#pragma once

#include <utility>

#include "channel.hpp"

namespace sycl_clock::observer {

// Regions nest among those of one key.
inline void push(Scope scope, std::string_view name, std::uint64_t key = 0) {
  observe([&] { channel().write(Tag::Push, Push{now_ns(), key, this_thread(), scope}, name); });
}

// A region that `can_travel` may have begun on another thread.
inline void pop(std::uint64_t key = 0, bool can_travel = false) {
  observe([&] {
    channel().write(Tag::Pop,
                    Pop{now_ns(), key, this_thread(), static_cast<std::uint8_t>(can_travel)});
  });
}

// Keeps one `Handle` for each name for good, since a program may ask for the same at every step.
// `Handle` is made from the name, which outlives it.
template <class Handle>
Handle* handle_of(const char* name, Handle (*make)(const char* name)) {
  struct Handles {
    std::mutex lock;
    std::unordered_map<std::string, Handle> by_name;
  };
  Handle* handle = nullptr;
  // A driver may ask while the observer calls it, and needs an answer then too.
  const bool was_inside = std::exchange(is_inside, false);
  observe([&] {
    auto& handles = of_process<Handles>();
    const std::lock_guard hold(handles.lock);
    const auto [entry, is_new] = handles.by_name.try_emplace(name == nullptr ? "" : name);
    if (is_new) {
      entry->second = make(entry->first.c_str());
    }
    handle = &entry->second;
  });
  is_inside = was_inside;
  return handle;
}

}  // namespace sycl_clock::observer

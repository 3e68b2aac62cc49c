// Reading true timestamps from the events of one device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "adapter.hpp"
#include "note.hpp"

namespace sycl_clock::tap {

// What a device says of one command.
struct Stamps {
  // Why there is no time. It is `Unfinished` while the command has not ended.
  Note fault = Note::None;
  std::int64_t ns = 0;
  // When it began, on the device's clock.
  std::optional<std::int64_t> start = std::nullopt;
};

// A clock is used by one thread at a time.
class Clock {
 public:
  virtual ~Clock() = default;

  // Never waits. Unless `needs_start` is set, the start may be left out to save time.
  virtual Stamps read(const Event& event, bool needs_start) = 0;

  // Gives up any event that it holds.
  virtual void let_go() {}

  // The time after which the device's counter starts again from 0, if it ever does.
  [[nodiscard]] virtual std::optional<std::int64_t> period_ns() const { return std::nullopt; }
};

std::unique_ptr<Clock> clock_of(const Adapter& adapter, ur::Handle device);

}  // namespace sycl_clock::tap

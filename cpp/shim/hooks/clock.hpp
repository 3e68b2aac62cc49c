// Reading true timestamps from the events of one device.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "adapter.hpp"

namespace sycl_clock::hooks {

// What a device says of one command.
struct Stamps {
  std::int64_t ns = 0;
  // When it began, on the device's clock. It is unknown if the command has no time.
  std::optional<std::int64_t> start = std::nullopt;
};

// A clock is used by one thread at a time.
class Clock {
 public:
  virtual ~Clock() = default;

  // Never waits. Under CUDA only a command's end is known, so that stands for its start too.
  virtual Stamps read(const Event& event) = 0;

  // The time after which the device's counter starts again from 0, if it ever does.
  [[nodiscard]] virtual std::optional<std::int64_t> period_ns() const { return std::nullopt; }
};

std::unique_ptr<Clock> clock_of(const Adapter& adapter, ur::Handle device);

}  // namespace sycl_clock::hooks

// What a device handle stands for: a whole card, or one tile of a card that has two.
#pragma once

#include <cstdint>
#include <optional>

#include "entry.hpp"

namespace stand_in {

struct Device {
  using Handle = ze_device_handle_t;
  std::optional<std::uint32_t> tile;
};

// A UUID has the number of its tile, plus 1, in this byte.
constexpr std::size_t kTileInUuid = 15;

// The ordinal of the group of copy engines, on a card that has one.
constexpr std::uint32_t kCopyGroup = 1;

}  // namespace stand_in

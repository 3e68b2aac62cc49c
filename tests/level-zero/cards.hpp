// The cards that the driver can model.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace stand_in {

struct Card {
  std::string option;  // Its value of STAND_IN_CARD.
  std::string name;
  std::uint32_t device_id = 0;
  // The version of the design, from which SYCL infers the architecture.
  std::uint32_t ip_version = 0;
  bool is_integrated = false;

  // A card of two tiles has the cores, cache and memory below in each.
  std::uint32_t tiles = 1;
  std::uint32_t cores = 0;
  std::uint32_t engines_per_core = 8;
  std::uint32_t threads_per_engine = 8;
  std::uint32_t core_mhz = 0;
  std::uint64_t cache_bytes = 0;
  std::uint64_t memory_bytes = 0;
  // These two are 0 if the driver states none.
  std::uint64_t largest_allocation = 0;
  std::uint32_t memory_bytes_per_ns = 0;

  std::vector<std::uint32_t> sub_group_sizes = {16, 32};
  std::uint32_t most_group_items = 1024;
  std::uint32_t local_memory_bytes = 128U << 10;
  bool has_fp64 = true;
  bool has_matrix_units = true;

  std::uint64_t ticks_per_second = 19'200'000;
  std::uint32_t kernel_timestamp_bits = 32;

  // The longest pattern that its copy engine fills with. It is 0 if it has no such engine.
  std::uint32_t copy_pattern_bytes = 1;
  // The commands that a list holds before the host blocks. It is 0 if there is room for thousands.
  std::uint32_t ring_commands = 0;
  // Whether it writes its cache back for an event that the host is to see.
  bool writes_back = true;
  bool compresses = false;

  [[nodiscard]] bool is_before_xe2() const { return ip_version >> 22 < 20; }
  // The first bytes of its UUID, which are its id and then Intel's.
  [[nodiscard]] std::uint32_t identity() const { return device_id << 16 | 0x8086U; }
};

// Throws std::invalid_argument if there is none.
Card card_named(const std::string& option);

}  // namespace stand_in

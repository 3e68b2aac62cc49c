// The card that the driver models and the faults that it shows, which the environment chooses.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stand_in {

struct Card {
  std::string option;  // Its value of STAND_IN_CARD.
  std::string name;
  std::uint32_t device_id;
  std::uint32_t ip_version;  // The version of the design, from which SYCL infers the architecture.
  std::vector<std::uint32_t> sub_group_sizes;
  std::uint32_t local_memory_bytes;
  bool has_fp64;
  std::uint32_t kernel_timestamp_bits;
  std::uint32_t cores;
  std::uint32_t engines_per_core;
  std::uint32_t core_mhz;
  std::uint64_t cache_bytes;
  std::uint64_t memory_bytes;

  // The first bytes of its UUID, which are its id and then Intel's.
  [[nodiscard]] std::uint32_t identity() const { return device_id << 16 | 0x8086U; }
};

// docs/stand-in.md describes each.
struct Faults {
  std::optional<std::chrono::nanoseconds> wrap_after;
  double clock_rate = 1;
  bool blind_gate = false;
  bool old_compiler = false;
  bool no_clock = false;
  std::chrono::nanoseconds signal_cost{};
  bool old_driver = false;
  std::chrono::nanoseconds ramp{};
  bool hot = false;
  bool spills = false;
  bool two_cards = false;
  bool no_peers = false;
};

struct Settings {
  Card card;
  Faults faults;
};

// Ends the process if the environment names an unknown card or fault. An error code would only
// hide the device, and a test that expects a failure could then pass for the wrong reason.
const Settings& settings();

inline const Card& card() { return settings().card; }
inline const Faults& faults() { return settings().faults; }

}  // namespace stand_in

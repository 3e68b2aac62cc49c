// The card that the driver models and the faults that it shows, which the environment chooses.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cards.hpp"

namespace stand_in {

// docs/maintainers/stand-in.md describes each.
struct Faults {
  std::optional<std::chrono::nanoseconds> wrap_after;
  double clock_rate = 1;
  bool blind_gate = false;
  bool old_compiler = false;
  bool no_clock = false;
  std::chrono::nanoseconds signal_cost{};
  bool old_driver = false;
  std::chrono::nanoseconds ramp{};
  std::chrono::nanoseconds write_back{};
  bool hot = false;
  bool pinned = false;
  bool impatient = false;
  bool reports = false;
  bool spills = false;
  bool paranoid = false;
  bool two_cards = false;
  bool no_peers = false;
  bool exact = false;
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

// The card that the driver models and the faults that it shows, which the environment chooses.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "cards.hpp"

namespace stand_in {

// STAND_IN_FAULTS lists them, with hyphens for underscores unless a comment has the spelling. A
// time is written like `20us` or `3s`. `bits=24` is one too, and gives timestamps that many bits.
struct Faults {
  // `wrap` or `wrap=TIME`: the counter wraps 2 s, or that time, after the first context is made.
  // One of 64 bits, which never wraps, passes 2^32 then.
  std::optional<std::chrono::nanoseconds> wrap_after;
  // `clock=0.8`: the counter runs at that multiple of the rate that the driver states.
  double clock_rate = 1;
  // A kernel with "gate" in its name never sees what the host writes after launching it.
  bool blind_gate = false;
  // A module that calls `clock_read_sub_group` fails to build, as before April 2026.
  bool old_compiler = false;
  // So does one that calls `intel_get_cycle_counter`, which leaves kernels no clock.
  bool no_clock = false;
  // `signal=TIME`: a launch that signals an event takes that much more of the device's time.
  std::chrono::nanoseconds signal_cost{};
  // The version is 1.3, at which the adapter `legacy` batches an A-series card's commands. The
  // stand-in then refuses batches and graphs, and cannot be asked about its lists.
  bool old_driver = false;
  // `ramp=TIME`: the cores run at 3/4 of their top clock until that long after a kernel or a
  // sensor first reads it. That slows kernels and their cycle counter.
  std::chrono::nanoseconds ramp{};
  // `write-back=TIME`: the first event with the host's scope after a kernel takes that long,
  // except on the Max cards and the B-series.
  std::chrono::nanoseconds write_back{};
  // The sensors give that lower clock for good, and heat as the reason.
  bool hot = false;
  // They give it for good, as the top of the range that a user has set.
  bool pinned = false;
  // It aborts at a question that would wait for a kernel.
  bool impatient = false;
  // It says on standard error when a full ring holds the host, and when a kernel is given memory
  // that the card would compress.
  bool reports = false;
  // Every kernel is said to spill 256 bytes.
  bool spills = false;
  // It refuses a query of metrics, as without permission.
  bool paranoid = false;
  // It lists two cards, which have peer access to each other's memory.
  bool two_cards = false;
  // It says that they have none.
  bool no_peers = false;
  // This is no fault, but exact time for tests. The timer's own kernels and barriers read as fixed
  // lengths without gaps, and a gate starts only once the host opens it or waits.
  bool exact = false;
  // Nor is this. A gate's launch returns only once a thread of the CPU device has reached it.
  // Otherwise, on a busy machine, a host that waits for another list is given the gate to run.
  bool prompt_gate = false;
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

#include "settings.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace stand_in {
namespace {

// Late enough that a program has compiled its first kernels and is timing them.
constexpr std::chrono::seconds kDefaultWrap{2};
// The `bits` fault keeps the counter's period above a millisecond.
constexpr int kFewestBits = 16;
constexpr int kBadUsage = 2;

// A positive number followed by one of `units`, times that unit's value.
std::optional<double> quantity(const std::string& text,
                               const std::map<std::string, double>& units) {
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  const auto unit = units.find(rest);
  if (unit == units.end() || !std::isfinite(number) || number <= 0) {
    return std::nullopt;
  }
  return number * unit->second;
}

// Tells whether `fault` is a known one with a good value.
bool add_fault(const std::string& fault, Settings& settings) {
  Faults& faults = settings.faults;
  const std::map<std::string, bool*> switches = {{"blind-gate", &faults.blind_gate},
                                                 {"old-compiler", &faults.old_compiler},
                                                 {"no-clock", &faults.no_clock},
                                                 {"old-driver", &faults.old_driver},
                                                 {"hot", &faults.hot},
                                                 {"exact", &faults.exact},
                                                 {"prompt-gate", &faults.prompt_gate},
                                                 {"impatient", &faults.impatient},
                                                 {"pinned", &faults.pinned},
                                                 {"reports", &faults.reports},
                                                 {"spills", &faults.spills},
                                                 {"paranoid", &faults.paranoid},
                                                 {"two-cards", &faults.two_cards},
                                                 {"no-peers", &faults.no_peers}};
  const std::size_t equals = fault.find('=');
  const std::string name = fault.substr(0, equals);
  const std::string value = equals == std::string::npos ? "" : fault.substr(equals + 1);
  const auto number = quantity(value, {{"", 1}});
  const auto ns = quantity(value, {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}});
  if (const auto known = switches.find(fault); known != switches.end()) {
    *known->second = true;
  } else if (fault == "wrap") {
    faults.wrap_after = kDefaultWrap;
  } else if (name == "wrap" && ns) {
    faults.wrap_after = std::chrono::nanoseconds(std::llround(*ns));
  } else if (name == "signal" && ns) {
    faults.signal_cost = std::chrono::nanoseconds(std::llround(*ns));
  } else if (name == "ramp" && ns) {
    faults.ramp = std::chrono::nanoseconds(std::llround(*ns));
  } else if (name == "write-back" && ns) {
    faults.write_back = std::chrono::nanoseconds(std::llround(*ns));
  } else if (name == "clock" && number) {
    faults.clock_rate = *number;
  } else if (name == "bits" && number && *number >= kFewestBits && *number <= 64) {
    settings.card.kernel_timestamp_bits = static_cast<std::uint32_t>(*number);
  } else {
    return false;
  }
  return true;
}

std::string variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): it is read once.
  return value == nullptr ? "" : value;
}

Settings from_environment() try {
  Settings settings{card_named(variable("STAND_IN_CARD")), {}};
  std::istringstream list(variable("STAND_IN_FAULTS"));
  for (std::string fault; std::getline(list, fault, ',');) {
    if (!add_fault(fault, settings)) {
      throw std::invalid_argument(
          "STAND_IN_FAULTS holds `" + fault +
          "`, and the faults are wrap, wrap=TIME, bits=16 to 64, clock=FACTOR, blind-gate, "
          "old-compiler, no-clock, signal=TIME, old-driver, ramp=TIME, write-back=TIME, hot, "
          "exact, prompt-gate, pinned, reports, impatient, paranoid, spills, two-cards and "
          "no-peers, with a TIME such as 20us or 3s");
    }
  }
  return settings;
} catch (const std::invalid_argument& error) {
  std::cerr << "stand-in driver: " << error.what() << '\n';
  std::_Exit(kBadUsage);
}

}  // namespace

const Settings& settings() {
  // Never destroyed, like all of the driver's state, since the adapters call it during exit.
  static const auto* const settings = new Settings(from_environment());
  return *settings;
}

}  // namespace stand_in

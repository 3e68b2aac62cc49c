#include "settings.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace stand_in {
namespace {

constexpr std::uint32_t kKiB = 1U << 10;
constexpr std::uint64_t kMiB = 1ULL << 20;
constexpr std::uint64_t kGiB = 1ULL << 30;

// Late enough that a program has compiled its first kernels and is timing them.
constexpr std::chrono::seconds kDefaultWrap{2};
// The `bits` fault keeps the counter's period above a millisecond.
constexpr int kFewestBits = 16;
constexpr int kBadUsage = 2;

constexpr std::uint32_t ip_version(std::uint32_t architecture, std::uint32_t release,
                                   std::uint32_t revision) {
  return architecture << 22 | release << 14 | revision;
}

Card card_named(const std::string& option) {
  // clang-format off
  const std::vector<Card> cards = {
    // option    name                            id      IP version             sub-groups
    //   local memory, fp64, bits, cores, engines, MHz, cache, memory
    {"a-series", "Arc A-series stand-in (dg2)", 0x56a0, ip_version(12, 55, 8), {8, 16, 32},
         64 * kKiB, false, 32, 32, 16, 2400, 16 * kMiB, 16 * kGiB},
    {"max",      "Max stand-in (pvc)",          0x0bda, ip_version(12, 60, 7), {16, 32},
         128 * kKiB, true, 32, 56, 8, 1550, 108 * kMiB, 48 * kGiB},
    {"b-series", "Arc B-series stand-in (bmg)", 0xe20b, ip_version(20, 1, 0),  {16, 32},
         128 * kKiB, true, 64, 20, 8, 2850, 18 * kMiB, 12 * kGiB},
  };
  // clang-format on
  for (const Card& card : cards) {
    if (card.option == option) {
      return card;
    }
  }
  throw std::invalid_argument("STAND_IN_CARD is `" + option +
                              "`, and the cards are a-series, max and b-series");
}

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
                                                 {"spills", &faults.spills},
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
          "old-compiler, no-clock, signal=TIME, old-driver, ramp=TIME, hot, spills, two-cards and "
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

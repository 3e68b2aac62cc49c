#include "counter.hpp"

#include <cmath>

#include "cpu.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

// Without the `wrap` fault the counter starts as if it had run for a second, because the adapters
// take a timestamp of zero for one that is not ready.
constexpr std::int64_t kHeadStartNs = 1'000'000'000;

// When the counter reads zero. Under the `wrap` fault that lies ahead, and readings before it are
// negative: in any number of bits, just short of the wrap.
std::int64_t zero_ns() {
  const auto& wrap_after = faults().wrap_after;
  static const std::int64_t zero =
      cpu_now_ns() + (wrap_after ? wrap_after->count() : -kHeadStartNs);
  return zero;
}

}  // namespace

void start_counter() { zero_ns(); }

std::uint64_t ticks_at(std::int64_t cpu_ns) {
  const double seconds = static_cast<double>(cpu_ns - zero_ns()) / 1e9;
  const double ticks =
      std::floor(seconds * static_cast<double>(card().ticks_per_second) * faults().clock_rate);
  // No card runs long enough to wrap 64 bits. Such a counter passes 2^32 instead, where the
  // narrower ones wrap.
  const bool cannot_wrap = faults().wrap_after && card().kernel_timestamp_bits == 64;
  return static_cast<std::int64_t>(ticks) + (cannot_wrap ? 1LL << 32 : 0);
}

}  // namespace stand_in

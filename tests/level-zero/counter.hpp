// The card's timestamp counter.
#pragma once

#include <cstdint>

namespace stand_in {

// Starts the counter, unless it runs already.
void start_counter();

// What the counter reads, in all 64 bits, when the CPU device's clock reads `cpu_ns`.
std::uint64_t ticks_at(std::int64_t cpu_ns);

// The low `bits` of a reading.
constexpr std::uint64_t wrapped(std::uint64_t ticks, std::uint32_t bits) {
  return bits < 64 ? ticks % (1ULL << bits) : ticks;
}

}  // namespace stand_in

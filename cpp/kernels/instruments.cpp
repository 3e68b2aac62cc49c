// The kernels that the timer itself needs. src/cuda/instruments.ptx holds their CUDA twins.
#include <cstddef>
#include <cstdint>
#include <sycl/sycl.hpp>
#include <sycl_clock_export.hpp>

#include "call.hpp"
#include "copy_rows.hpp"
#include "device_clock.hpp"
#include "fill.hpp"

namespace sycl_clock::instruments {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// A spin ends after this many reads of a clock that stands still.
constexpr u32 kStalledReads = 1U << 20;
// A probe takes the smallest of this many steps of the clock, since one read can skip ticks.
constexpr u32 kProbedSteps = 16;

struct empty_kernel {
  void operator()() const {}
};

sycl::event empty(sycl::queue& q) { return q.single_task(empty_kernel{}); }

namespace intel = sycl::ext::intel::experimental;
namespace oneapi = sycl::ext::oneapi::experimental;
using level = oneapi::cache_level;
using bypass = intel::cache_control<intel::cache_mode::uncached, level::L1, level::L2, level::L3>;

// Reads a value that the host may change while the kernel runs.
//
// Intel's GPU compiler serves even a volatile read from the device's caches, where the host's write
// never arrives. So the read asks to bypass them. The fence keeps it inside its loop, and
// invalidates the nearest cache for drivers that are too old to know the hint. An atomic load is no
// alternative, since atomics on host memory fault on some cards.
inline u64 read_from_host(const u64* address) {
#if defined(__SYCL_DEVICE_ONLY__) && defined(__SPIR__)
  using hints = decltype(oneapi::properties(intel::read_hint<bypass>));
  sycl::atomic_fence(sycl::memory_order::acquire, sycl::memory_scope::system);
  return *oneapi::annotated_ptr<const u64, hints>(address);
#else
  return *static_cast<const volatile u64*>(address);
#endif
}

// Sets a word to 1, past the caches, which the end of a kernel does not always write back.
inline void set_for_host(u64* address) {
#if defined(__SYCL_DEVICE_ONLY__) && defined(__SPIR__)
  using hints = decltype(oneapi::properties(intel::write_hint<bypass>));
  *oneapi::annotated_ptr<u64, hints>(address) = 1;
#else
  *static_cast<volatile u64*>(address) = 1;
#endif
  sycl::atomic_fence(sycl::memory_order::release, sycl::memory_scope::system);
}

// Holds the queue until the host sets `*opened`. The limit makes it a plain delay on
// a device that does not see the host's write, and keeps a waiting host from deadlocking.
// It sets `*has_ended`, since Intel's driver may wait for a kernel whose event it is asked about.
sycl::event gate(sycl::queue& q, const u64* opened, u64* has_ended, u64 most_reads) {
  return q.single_task([=] {
    const u64* const flag = opened;
    for (u64 read = 0; read < most_reads && read_from_host(flag) == 0; ++read) {
    }
    set_for_host(has_ended);
  });
}

// Runs a chain of steps that each need the one before. Its time depends on the cores' clock rate
// and on nothing else, so it shows when that rate changes.
sycl::event pace(sycl::queue& q, u64* sink, u32 steps) {
  return q.single_task([=] {
    u32 value = steps;
    for (u32 step = 0; step < steps; ++step) {
      value = value * value + step;
    }
    *sink = value;
  });
}

// Evicts the caches by reading, which leaves no dirty lines for the next kernel to write back. The
// first run writes words that look random, since a card that compresses memory reads little of
// zeros.
void flush(sycl::queue& q, u64* words, std::size_t count) {
  q.parallel_for(sycl::range<1>(count), [=](sycl::id<1> i) {
    constexpr u64 kOdd = 0x9E37'79B9'7F4A'7C15;
    const u64 mixed = (i[0] + 1) * kOdd;
    const u64 word = (mixed ^ (mixed >> 32U)) * kOdd;
    if (words[i] != word) {
      words[i] = word;
    }
  });
}

// Runs until the clock has advanced by `ticks`, which makes a kernel of known duration.
template <class Clock>
struct spin_kernel {
  u64 ticks;

  void operator()() const {
    const u64 start = Clock::now();
    u64 last = start;
    for (u32 stalled = 0; last - start < ticks && stalled < kStalledReads;) {
      const u64 now = Clock::now();
      stalled = now == last ? stalled + 1 : 0;
      last = now;
    }
  }
};

template <class Clock>
sycl::event spin(sycl::queue& q, u64 ticks) {
  return q.single_task(spin_kernel<Clock>{ticks});
}

// Each work-group writes four values: its first timestamp, the ticks that `reads` more took, the
// smallest step seen, and a sum that keeps the reads from being optimised away.
template <class Clock>
void probe(sycl::queue& q, u64* out, u32 groups, u32 reads) {
  q.parallel_for(sycl::nd_range<1>(groups, 1), [=](sycl::nd_item<1> item) {
    const u64 first = Clock::now();
    u64 sum = 0;
    u64 last = first;
    for (u32 read = 0; read < reads; ++read) {
      last = Clock::now();
      sum += last;
    }
    u64 step = 0;
    u64 before = Clock::now();
    for (u32 read = 0, seen = 0; read < kStalledReads && seen < kProbedSteps; ++read) {
      const u64 now = Clock::now();
      if (now != before) {
        step = seen++ == 0 || now - before < step ? now - before : step;
      }
      before = now;
    }
    u64* const mine = out + 4 * item.get_group(0);
    mine[0] = first;
    mine[1] = last - first;
    mine[2] = step;
    mine[3] = sum;
  });
}

SYCL_CLOCK_EXPORT_AS(builtin_copy_rows, copy_rows);
SYCL_CLOCK_EXPORT_AS(builtin_empty, empty);
SYCL_CLOCK_EXPORT_AS(builtin_fill, fill);
SYCL_CLOCK_EXPORT_AS(builtin_gate, gate);
SYCL_CLOCK_EXPORT_AS(builtin_pace, pace);
SYCL_CLOCK_EXPORT_AS(builtin_flush, flush);
SYCL_CLOCK_EXPORT_AS(builtin_spin_nanoseconds, spin<nanosecond_clock>);
SYCL_CLOCK_EXPORT_AS(builtin_spin_cycles, spin<cycle_clock>);
SYCL_CLOCK_EXPORT_AS(builtin_probe_nanoseconds, probe<nanosecond_clock>);
SYCL_CLOCK_EXPORT_AS(builtin_probe_cycles, probe<cycle_clock>);

}  // namespace sycl_clock::instruments

// The kernels that the timer itself needs. src/cuda/instruments.ptx holds their CUDA twins.
#include <cstddef>
#include <cstdint>
#include <sycl/sycl.hpp>
#include <sycl_clock_export.hpp>

#include "call.hpp"
#include "copy_rows.hpp"
#include "device_clock.hpp"
#include "fill.hpp"
#include "launch.hpp"

namespace sycl_clock::instruments {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

// A spin ends after this many reads of a clock that stands still.
constexpr u32 kStalledReads = 1U << 20;
// A probe takes the smallest of this many steps of the clock, since one read can skip ticks.
constexpr u32 kProbedSteps = 16;

struct empty {
  static void run() {}
};

#if defined(__SYCL_DEVICE_ONLY__) && defined(__SPIR__)
namespace intel = sycl::ext::intel::experimental;
namespace oneapi = sycl::ext::oneapi::experimental;
using level = oneapi::cache_level;
using bypass = intel::cache_control<intel::cache_mode::uncached, level::L1, level::L2, level::L3>;
#endif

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
struct gate {
  static void run(const u64* opened, u64* has_ended, u64 most_reads) {
    for (u64 read = 0; read < most_reads && read_from_host(opened) == 0; ++read) {
    }
    set_for_host(has_ended);
  }
};

// Runs a chain of steps that each need the one before. Its time depends on the cores' clock rate
// and on nothing else, so it shows when that rate changes.
struct pace {
  static void run(u64* sink, u32 steps) {
    u32 value = steps;
    for (u32 step = 0; step < steps; ++step) {
      value = value * value + step;
    }
    *sink = value;
  }
};

// Evicts the caches by reading, which leaves no dirty lines for the next kernel to write back. The
// first run writes words that look random, since a card that compresses memory reads little of
// zeros.
struct flush {
  static void run(sycl::id<1> i, u64* words, std::size_t count) {
    constexpr u64 kOdd = 0x9E37'79B9'7F4A'7C15;
    const u64 mixed = (i[0] + 1) * kOdd;
    const u64 word = (mixed ^ (mixed >> 32U)) * kOdd;
    if (i < count && words[i] != word) {
      words[i] = word;
    }
  }

  static void submit(sycl::queue& q, u64* words, std::size_t count) {
    parallel_for<flush>(q, sycl::range<1>(rounded(count)), words, count);
  }
};

// Runs until the clock has advanced by `ticks`, which makes a kernel of known duration.
template <class Clock>
struct spin_kernel {
  static void run(u64 ticks) {
    const u64 start = Clock::now();
    u64 last = start;
    for (u32 stalled = 0; last - start < ticks && stalled < kStalledReads;) {
      const u64 now = Clock::now();
      stalled = now == last ? stalled + 1 : 0;
      last = now;
    }
  }
};

// Each work-group writes four values: its first timestamp, the ticks that `reads` more took, the
// smallest step seen, and a sum that keeps the reads from being optimised away.
template <class Clock>
struct probe {
  static void run(sycl::nd_item<1> item, u64* out, u32 reads) {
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
  }

  static void submit(sycl::queue& q, u64* out, u32 groups, u32 reads) {
    parallel_for<probe>(q, sycl::nd_range<1>(groups, 1), out, reads);
  }
};

// It makes a function of a task's `run`, which takes the queue and the same parameters.
template <class Kernel, class Run = decltype(Kernel::run)>
struct task;
template <class Kernel, class... Parameters>
struct task<Kernel, void(Parameters...)> {
  static sycl::event submit(sycl::queue& q, Parameters... arguments) {
    return single_task<Kernel>(q, arguments...);
  }
};

SYCL_CLOCK_EXPORT_AS(builtin_copy_rows, copy_rows);
SYCL_CLOCK_EXPORT_AS(builtin_empty, task<empty>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_fill, fill);
SYCL_CLOCK_EXPORT_AS(builtin_gate, task<gate>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_pace, task<pace>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_flush, flush::submit);
SYCL_CLOCK_EXPORT_AS(builtin_spin_nanoseconds, task<spin_kernel<nanosecond_clock>>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_spin_cycles, task<spin_kernel<cycle_clock>>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_probe_nanoseconds, probe<nanosecond_clock>::submit);
SYCL_CLOCK_EXPORT_AS(builtin_probe_cycles, probe<cycle_clock>::submit);

}  // namespace sycl_clock::instruments

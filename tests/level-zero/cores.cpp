#include "cores.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>

#include "settings.hpp"

namespace stand_in {
namespace {

// Kernels run in this process, so they read and write these at their addresses.
std::atomic<std::uint64_t> was_read{0};
std::atomic<std::uint64_t> is_at_top{0};
std::atomic<std::uint64_t> at_top_since{0};

std::string word(const std::atomic<std::uint64_t>& variable) {
  return "(*(volatile global ulong*)" +
         std::to_string(reinterpret_cast<std::uintptr_t>(&variable)) + "ul)";
}

}  // namespace

void note_clock_read() { was_read = 1; }

bool is_ramping() {
  if (faults().ramp.count() == 0 || was_read == 0) {
    return faults().ramp.count() > 0;
  }
  static const auto began = std::chrono::steady_clock::now();
  const bool is_over = std::chrono::steady_clock::now() - began >= faults().ramp;
  is_at_top |= is_over ? 1 : 0;
  return !is_over;
}

// The count loses a quarter of the time up to the first read at the top clock, so it never jumps.
std::string ramping_counter() {
  const std::string since = word(at_top_since);
  return "ulong __attribute__((overloadable)) clock_read_sub_group(void);"
         "ulong " +
         std::string(kRampingCounter) +
         "(void) {"
         "  const ulong now = clock_read_sub_group();" +
         word(was_read) +
         " = 1;"
         "  if (" +
         since + " == 0 && " + word(is_at_top) + " != 0) " + since +
         " = now;"
         "  return now - (" +
         since + " == 0 ? now : " + since +
         ") / 4;"
         "}";
}

}  // namespace stand_in

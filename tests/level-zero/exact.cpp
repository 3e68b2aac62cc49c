#include "exact.hpp"

#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "kernel.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

// No launch on the CPU device is this short, so exact time never runs ahead of the real one.
constexpr std::int64_t kLaunchNs = 400;
// A host that neither opens a gate nor waits in the driver is taken to be stuck after this long.
constexpr std::chrono::seconds kLongestHold{5};
constexpr std::chrono::microseconds kPoll{20};

const std::shared_ptr<std::atomic<bool>>& is_waiting() {
  // It is never destroyed, since a thread can wait while it exits.
  thread_local const auto* const flag = new auto(std::make_shared<std::atomic<bool>>(false));
  return *flag;
}

bool is_instrument(const Kernel& kernel, const char* name) {
  return faults().exact && kernel.name.find("instruments") != std::string::npos &&
         kernel.name.find(name) != std::string::npos;
}

// The first word of a kernel's arguments, which are separate or in one struct.
template <class Word>
Word first_word(const Kernel& kernel) {
  Word word{};
  const std::vector<char>& bytes = kernel.arguments.at(0);
  std::memcpy(static_cast<void*>(&word), bytes.data(), std::min(bytes.size(), sizeof(void*)));
  return word;
}

}  // namespace

std::optional<std::int64_t> exact_ns(const Kernel& kernel) {
  if (is_instrument(kernel, "spin_kernel")) {
    return kLaunchNs + first_word<std::int64_t>(kernel);
  }
  const bool is_fixed = is_instrument(kernel, "empty") || is_instrument(kernel, "pace");
  return is_fixed ? std::optional(kLaunchNs) : std::nullopt;
}

std::function<void()> hold_for(const Kernel& kernel) {
  if (!is_instrument(kernel, "gate")) {
    return nullptr;
  }
  return [opened = first_word<const volatile std::uint64_t*>(kernel), waits = is_waiting()] {
    const auto end = std::chrono::steady_clock::now() + kLongestHold;
    while (*opened == 0 && !*waits && std::chrono::steady_clock::now() < end) {
      std::this_thread::sleep_for(kPoll);
    }
  };
}

Waiting::Waiting() { *is_waiting() = true; }
Waiting::~Waiting() { *is_waiting() = false; }

}  // namespace stand_in

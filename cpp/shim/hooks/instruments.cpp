#include "instruments.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <vector>

// The build names the two files of device code. The PTX is text, and must end with a zero.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "sycl_clock_spirv: .incbin \"" SYCL_CLOCK_TAP_SPIRV
    "\"\n"
    "sycl_clock_ptx: .incbin \"" SYCL_CLOCK_TAP_PTX
    "\"\n"
    ".byte 0\n"
    ".balign 8\n"
    "sycl_clock_spirv_size: .quad sycl_clock_ptx - sycl_clock_spirv\n"
    ".popsection");
extern "C" {
__attribute__((visibility("hidden"))) extern const char sycl_clock_spirv[];
__attribute__((visibility("hidden"))) extern const char sycl_clock_ptx[];
__attribute__((visibility("hidden"))) extern const std::size_t sycl_clock_spirv_size;
}

namespace sycl_clock::tap {
namespace {

using ur::Entry;
using ur::Handle;

// A gate gives up after about this long. A launch takes microseconds and a first launch a few
// milliseconds, since libsycl has compiled the kernel before it enqueues it.
constexpr std::int64_t kGateLimitNs = 20'000'000;
// Each flag has a cache line to itself. A gate that is so far behind that its flag has been taken
// again just opens together with the later gate.
constexpr std::size_t kFlags = 256;
constexpr std::size_t kWordsPerFlag = 8;
// The median of so many empty kernels is steady to a few tens of nanoseconds.
constexpr int kEmptySamples = 63;

Handle load_program(const Adapter& adapter, Handle context, Handle device) {
  Handle program = nullptr;
  if (adapter.backend == ur::Backend::Cuda) {
    const char* text = sycl_clock_ptx;
    std::size_t size = std::char_traits<char>::length(text) + 1;
    adapter.call(Entry::ProgramCreateWithBinary, context, 1U, &device, &size, &text, nullptr,
                 &program);
  } else if (adapter.backend == ur::Backend::OpenCl || adapter.backend == ur::Backend::LevelZero) {
    adapter.call(Entry::ProgramCreateWithIL, context, &sycl_clock_spirv[0], sycl_clock_spirv_size,
                 nullptr, &program);
  }
  return program != nullptr && adapter.call(Entry::ProgramBuild, context, program, "") ? program
                                                                                       : nullptr;
}

}  // namespace

std::unique_ptr<Instruments> Instruments::build(const Adapter& adapter, Handle context,
                                                Handle device) {
  std::unique_ptr<Instruments> made(new Instruments(adapter, context, device));
  Handle program = load_program(adapter, context, device);
  const std::size_t bytes = kFlags * kWordsPerFlag * sizeof(std::uint64_t);
  const bool built =
      program != nullptr &&
      adapter.call(Entry::KernelCreate, program, "sycl_clock_empty", &made->empty_) &&
      adapter.call(Entry::KernelCreate, program, "sycl_clock_gate", &made->gate_) &&
      adapter.call(Entry::USMHostAlloc, context, nullptr, nullptr, bytes, &made->flags_) &&
      adapter.call(Entry::ContextRetain, context);
  return built ? std::move(made) : nullptr;
}

bool Instruments::launch(Handle queue, Handle kernel, const ur::KernelArgument* arguments,
                         std::uint32_t count, ur::WaitList waits, Handle* event) {
  static constexpr std::array<std::size_t, 3> kOrigin{0, 0, 0};
  static constexpr std::array<std::size_t, 3> kOneItem{1, 1, 1};
  const auto enqueue = [&](Entry entry, auto... middle) {
    return adapter_.call(entry, queue, kernel, 1U, kOrigin.data(), kOneItem.data(), kOneItem.data(),
                         middle..., waits.count, waits.events, event);
  };
  const std::lock_guard hold(launching_);
  if (adapter_.has(Entry::EnqueueKernelLaunchWithArgsExp)) {
    return enqueue(Entry::EnqueueKernelLaunchWithArgsExp, count, arguments, nullptr);
  }
  const auto set = [&](const ur::KernelArgument& argument) {
    return argument.type == ur::KernelArgument::kPointer
               ? adapter_.call(Entry::KernelSetArgPointer, kernel, argument.index, nullptr,
                               argument.value)
               : adapter_.call(Entry::KernelSetArgValue, kernel, argument.index, argument.size,
                               nullptr, argument.value);
  };
  return std::all_of(arguments, arguments + count, set) &&
         enqueue(Entry::EnqueueKernelLaunch, 0U, nullptr);
}

ur::Result Instruments::send_empty(Handle queue, ur::WaitList waits, Handle* event) {
  return launch(queue, empty_, nullptr, 0, waits, event) ? ur::kSuccess : ur::kUnknownError;
}

Event Instruments::empty(Handle queue, ur::WaitList waits) {
  Handle event = nullptr;
  return {adapter_, send_empty(queue, waits, &event) == ur::kSuccess ? event : nullptr};
}

Gate Instruments::close_gate(Handle queue, ur::WaitList waits, std::uint64_t most_reads) {
  using Argument = ur::KernelArgument;
  std::atomic<std::uint64_t>& flag = flags_[(gates_++ % kFlags) * kWordsPerFlag];
  flag = 0;
  const std::array<Argument, 2> arguments{{
      {Argument::kStructureType, nullptr, Argument::kPointer, 0, sizeof(void*), &flag, 0},
      {Argument::kStructureType, nullptr, Argument::kValue, 1, sizeof most_reads, &most_reads, 0},
  }};
  Handle event = nullptr;
  const bool sent = launch(queue, gate_, arguments.data(), arguments.size(), waits, &event);
  return {{adapter_, sent ? event : nullptr}, flag};
}

// The median time of the commands whose events `submit` returns, each waited for.
template <class Submit>
std::optional<std::int64_t> Instruments::median_ns(int samples, const Submit& submit) {
  ur::QueueProperties properties;
  properties.flags = ur::kProfiling;
  Handle queue = nullptr;
  if (!adapter_.call(Entry::QueueCreate, context_, device_, &properties, &queue)) {
    return std::nullopt;
  }
  const std::unique_ptr<Clock> clock = clock_of(adapter_, device_);
  std::vector<std::int64_t> times;
  for (int sample = 0; sample < samples; ++sample) {
    const Event event = submit(queue);
    if (!adapter_.call(Entry::QueueFinish, queue)) {
      break;
    }
    if (const Stamps stamps = event ? clock->read(event, false) : Stamps{Note::Failed};
        stamps.fault == Note::None && stamps.ns >= 0) {
      times.push_back(stamps.ns);
    }
  }
  adapter_.call(Entry::QueueRelease, queue);
  std::sort(times.begin(), times.end());
  return times.empty() ? std::nullopt : std::optional(times[times.size() / 2]);
}

std::optional<std::int64_t> Instruments::calibrate() {
  // Not every device has a clock that a kernel can read, so a gate counts reads. They are timed by
  // letting ever longer gates run out, until one is long enough to dwarf the cost of its launch.
  constexpr std::int64_t kLongEnoughNs = 200'000;
  constexpr std::uint64_t kMostTrialReads = 1U << 24;
  const auto run_out = [this](Handle queue) {
    const Gate gate = close_gate(queue, {});
    adapter_.call(Entry::QueueFinish, queue);
    return Event::retain(adapter_, gate.event().get());
  };
  std::optional<std::int64_t> ns = 0;
  for (most_reads_ = 32; ns && *ns < kLongEnoughNs && most_reads_ < kMostTrialReads;) {
    most_reads_ *= 8;
    ns = median_ns(3, run_out);
  }
  if (!ns || *ns < kLongEnoughNs) {
    return std::nullopt;
  }
  const std::uint64_t trial_reads = most_reads_;
  most_reads_ = std::max<std::uint64_t>(1, most_reads_ * kGateLimitNs / *ns);
  // If an Intel GPU does not see the host's write, every gate runs out. A short one then serves as
  // a plain delay.
  const auto open_soon = [this](Handle queue) {
    const Gate gate = close_gate(queue, {});
    adapter_.flush(queue);
    std::this_thread::sleep_for(std::chrono::nanoseconds(kGateLimitNs / 20));
    return Event::retain(adapter_, gate.event().get());
  };
  if (!adapter_.uses_streams() && median_ns(3, open_soon) > kGateLimitNs / 2) {
    most_reads_ = trial_reads;
  }
  return median_ns(kEmptySamples, [this](Handle queue) {
    const Gate gate = close_gate(queue, {});
    Event sample = empty(queue, {});
    return gate.event() && came_in_time(gate) ? std::move(sample) : Event();
  });
}

std::optional<std::int64_t> Instruments::measure_bias() {
  return median_ns(kEmptySamples, [this](Handle queue) { return empty(queue, {}); });
}

}  // namespace sycl_clock::tap

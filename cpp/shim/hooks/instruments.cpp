#include "instruments.hpp"

#include <array>

// The build names the two files of device code. The PTX is text, and must end with a zero.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "sycl_clock_spirv: .incbin \"" SYCL_CLOCK_HOOKS_SPIRV
    "\"\n"
    "sycl_clock_ptx: .incbin \"" SYCL_CLOCK_HOOKS_PTX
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

namespace sycl_clock::hooks {
namespace {

using ur::Entry;
using ur::Handle;

// Each flag has a cache line to itself. A gate that is so far behind that its flag has been taken
// again just opens together with the later gate.
constexpr std::size_t kFlags = 256;
constexpr std::size_t kWordsPerFlag = 8;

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
  std::unique_ptr<Instruments> made(new Instruments(adapter));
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

bool Instruments::launch(Handle queue, Handle kernel, ur::WaitList waits, Handle* event) {
  static constexpr std::array<std::size_t, 3> kOrigin{0, 0, 0};
  static constexpr std::array<std::size_t, 3> kOneItem{1, 1, 1};
  return adapter_.call(Entry::EnqueueKernelLaunch, queue, kernel, 1U, kOrigin.data(),
                       kOneItem.data(), kOneItem.data(), 0U, nullptr, waits.count, waits.events,
                       event);
}

ur::Result Instruments::send_empty(Handle queue, ur::WaitList waits, Handle* event) {
  const std::lock_guard hold(launching_);
  return launch(queue, empty_, waits, event) ? ur::kSuccess : ur::kUnknownError;
}

Event Instruments::empty(Handle queue, ur::WaitList waits) {
  Handle event = nullptr;
  return {adapter_, send_empty(queue, waits, &event) == ur::kSuccess ? event : nullptr};
}

Gate Instruments::close_gate(Handle queue, ur::WaitList waits, std::uint64_t most_reads) {
  std::atomic<std::uint64_t>& flag = flags_[(gates_++ % kFlags) * kWordsPerFlag];
  flag = 0;
  Handle event = nullptr;
  const std::lock_guard hold(launching_);
  const bool sent =
      adapter_.call(Entry::KernelSetArgPointer, gate_, 0U, nullptr, &flag) &&
      adapter_.call(Entry::KernelSetArgValue, gate_, 1U, sizeof most_reads, nullptr, &most_reads) &&
      launch(queue, gate_, waits, &event);
  return {{adapter_, sent ? event : nullptr}, flag};
}

}  // namespace sycl_clock::hooks

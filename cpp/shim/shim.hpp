// The C++ side of src/sycl/ffi.rs: SYCL objects and calls, with no policy and no statistics.
//
// An ordinary C++ compiler builds the shim, so nothing in it may become a kernel on any back end.
// That rules out `fill`, the two-dimensional copies and reductions, among others.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <sycl/sycl.hpp>
#include <vector>

#include "lifetime.hpp"
#include "rust/cxx.h"

namespace sycl_clock::shim {

// The cxx bridge generates the definitions of these types.
struct LevelZeroFacts;
struct DeviceFacts;
struct HostTimes;
struct KernelArgument;
struct KernelFacts;
struct NativeHandles;
struct RawTimestamps;
enum class UsmKind : std::uint8_t;

// Finds a symbol in a library that is already loaded. It returns null if either is missing.
void* loaded_symbol(const char* library, const char* name);
bool runtime_finds(rust::Str library);
LevelZeroFacts level_zero_facts(const sycl::device& device);
void* cuda_context_of(void* stream);
// Makes the "lean twin" of a CUDA queue: a second queue on the same stream, without profiling.
sycl::queue lean_twin(const sycl::queue& queue, const sycl::async_handler& handler);

struct Device : Held<sycl::device> {
  using Held::Held;
  [[nodiscard]] DeviceFacts facts() const;
  [[nodiscard]] bool is(const Device& other) const { return value == other.value; }
  [[nodiscard]] bool reaches(const Device& peer) const;
};

std::size_t device_count();
std::unique_ptr<Device> device_at(std::size_t index);

struct Event : Held<sycl::event> {
  using Held::Held;
  void wait() const { value.wait(); }
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] RawTimestamps timestamps() const;
  [[nodiscard]] std::size_t cuda_handle() const;
  [[nodiscard]] std::size_t native() const;
  [[nodiscard]] std::unique_ptr<Event> duplicate() const { return std::make_unique<Event>(value); }
};

// An event of the CUDA driver, which can be recorded again and again on its stream.
class CudaEvent {
 public:
  explicit CudaEvent(void* stream);
  ~CudaEvent();
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;

  void record() const;
  void wait() const;
  [[nodiscard]] bool is_complete() const;
  [[nodiscard]] std::size_t handle() const;

 private:
  void* stream_;
  void* context_;
  void* event_ = nullptr;
};

struct Kernel : Held<sycl::kernel> {
  using Held::Held;
  [[nodiscard]] KernelFacts facts(const Device& device) const;
};

struct Program : Held<sycl::kernel_bundle<sycl::bundle_state::executable>> {
  using Held::Held;
  [[nodiscard]] std::unique_ptr<Kernel> kernel(rust::Str name) const;
};

// It has no destructor, so a thread can submit while it exits.
struct ThreadFacts {
  const void* latest_queue;
  std::uint64_t switches;
  bool skips_turns;
};
inline thread_local ThreadFacts this_thread{};

inline std::uint64_t queue_switches() noexcept { return this_thread.switches; }
inline void skip_turns(bool skips) noexcept { this_thread.skips_turns = skips; }

// An in-order queue. If it stands for an adopted queue that cannot be timed as it is, it has a
// *partner* in the same context:
//
//   The adopted queue lacks   The main queue is   The partner is
//   profiling                 the adopted one     a *stopwatch*: a new queue that takes the marks
//   order                     a new one           the adopted one, with which it takes turns
class Queue {
 public:
  // Errors of asynchronous work, kept until the next wait.
  struct Errors {
    std::mutex lock;
    std::vector<std::exception_ptr> pending;
  };

  // `errors` is null if `queue` is an adopted one, whose errors go to its owner's async handler.
  Queue(sycl::queue queue, std::shared_ptr<Errors> errors,
        std::optional<sycl::queue> partner = std::nullopt);
  ~Queue();
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  std::unique_ptr<Device> device() const;
  bool has_profiling() const;
  std::size_t address() const;
  // Counts how often the queue has been submitted to, or has given out its address.
  std::uint64_t uses() const noexcept { return uses_.load(std::memory_order_relaxed); }
  bool is_adopted() const noexcept { return !errors_ || is_unordered_; }
  bool is_unordered() const noexcept { return is_unordered_; }
  // It is null unless the partner is one.
  std::unique_ptr<Queue> stopwatch() const;
  NativeHandles native() const;

  void drain() const;
  void throw_pending() const;
  void flush() const;
  std::unique_ptr<Event> barrier() const;
  void wait_for(const Event& event, const Queue& of) const;
  bool shares_context(const Queue& other) const;
  void use_lean(bool lean) const;
  std::unique_ptr<Event> tag() const;
  std::unique_ptr<Event> last_event() const;
  std::unique_ptr<CudaEvent> cuda_event() const;
  HostTimes host_times() const;
  std::int64_t wait_for_tasks(std::int64_t most_ns) const;

  std::size_t allocate(UsmKind kind, std::size_t bytes, std::size_t alignment) const;
  void release(std::size_t memory) const;
  bool holds(UsmKind kind, std::size_t memory) const;
  std::unique_ptr<Event> copy(std::size_t to, std::size_t from, std::size_t bytes) const;
  std::unique_ptr<Event> copy_and_drain(std::size_t to, std::size_t from, std::size_t bytes) const;
  std::unique_ptr<Event> set_bytes(std::size_t to, std::uint8_t byte, std::size_t bytes) const;

  std::unique_ptr<Event> call(std::size_t function, rust::Slice<const std::size_t> arguments) const;
  std::unique_ptr<Program> compile(rust::Str source, rust::Slice<const rust::Str> options) const;
  std::unique_ptr<Program> load(rust::Slice<const std::uint8_t> spirv) const;
  std::unique_ptr<Event> launch(const Kernel& kernel, rust::Slice<const std::size_t> global,
                                rust::Slice<const std::size_t> local,
                                rust::Slice<const KernelArgument> arguments) const;

 private:
  // Gives the queue to submit to, which is the lean twin while anyone has asked for that.
  sycl::queue& current() const;
  std::unique_ptr<Event> submitted(std::optional<sycl::event> event) const;
  // Makes the later commands of one queue wait for the earlier ones of another.
  void join(sycl::queue& waiter, sycl::queue& leader) const;
  static void send_on(sycl::queue& queue);

  // Calls `submit` with the queue to submit to. Its commands run after the earlier ones of an
  // out-of-order partner, and before the later ones.
  template <class Submit>
  std::invoke_result_t<Submit, sycl::queue&> in_turn(const Submit& submit) const {
    sycl::queue& queue = current();
    if (!is_unordered_ || this_thread.skips_turns || !partner_.value) {
      return submit(queue);
    }
    join(queue, *partner_.value);
    auto result = submit(queue);
    join(*partner_.value, queue);
    return result;
  }

  Held<sycl::queue> main_;
  // On CUDA this is the lean twin, which records no pair of events around each kernel.
  Held<std::optional<sycl::queue>> lean_;
  Held<std::optional<sycl::queue>> partner_;
  // The runtime can crash if two threads use an out-of-order queue at once.
  mutable std::mutex partner_lock_;
  bool is_unordered_;
  mutable std::atomic<int> lean_users_{0};
  mutable std::atomic<std::uint64_t> uses_{0};
  std::shared_ptr<Errors> errors_;
  // On OpenCL, `last_` keeps the event of the latest submission through this object, if it gave
  // one.
  bool keeps_last_;
  mutable std::mutex last_lock_;
  Held<std::optional<sycl::event>> last_{std::nullopt};
};

std::unique_ptr<Queue> new_queue(const Device& device, bool profiling);
std::unique_ptr<Queue> adopt_queue(std::size_t address);

}  // namespace sycl_clock::shim

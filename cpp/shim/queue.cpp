// Makes SYCL queues, and submits, allocates and waits through them.
#include <chrono>
#include <thread>
#include <utility>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

namespace property = sycl::property::queue;

// Addresses cross the bridge as integers, since device pointers are not the host's to follow.
template <class T = void>
T* pointer(std::size_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

sycl::async_handler keep_in(const std::shared_ptr<Queue::Errors>& errors) {
  return [errors](const sycl::exception_list& list) {
    const std::lock_guard hold(errors->lock);
    errors->pending.insert(errors->pending.end(), list.begin(), list.end());
  };
}

// Makes the queue's lean twin (see shim.hpp). Only a profiling CUDA queue that we made gets one.
std::optional<sycl::queue> twin_of(const sycl::queue& queue,
                                   const std::shared_ptr<Queue::Errors>& errors) {
  if (!errors || queue.get_backend() != sycl::backend::ext_oneapi_cuda ||
      !queue.has_property<property::enable_profiling>()) {
    return std::nullopt;
  }
  return lean_twin(queue, keep_in(errors));
}

template <class... More>
sycl::property_list in_order(bool profiling, More... more) {
  return profiling
             ? sycl::property_list{property::in_order{}, property::enable_profiling{}, more...}
             : sycl::property_list{property::in_order{}, more...};
}

bool is_profiled(const sycl::queue& queue) {
  return queue.has_property<property::enable_profiling>();
}

// Without an immediate command list, older Intel GPUs and drivers hold commands back to send them
// in batches. A gate, the kernel that holds a queue, would then not yet be running when the host
// opens it.
sycl::property_list properties_for(const sycl::device& device, bool profiling) {
  return device.get_backend() == sycl::backend::ext_oneapi_level_zero
             ? in_order(profiling, sycl::ext::intel::property::queue::immediate_command_list{})
             : in_order(profiling);
}

sycl::usm::alloc usm_of(UsmKind kind) {
  if (kind == UsmKind::Device) {
    return sycl::usm::alloc::device;
  }
  return kind == UsmKind::Host ? sycl::usm::alloc::host : sycl::usm::alloc::shared;
}

}  // namespace

Queue::Queue(sycl::queue queue, std::shared_ptr<Errors> errors, std::optional<sycl::queue> partner)
    : main_(std::move(queue)),
      lean_(twin_of(main_.value, errors)),
      partner_(std::move(partner)),
      is_unordered_(partner_.value && !partner_.value->is_in_order()),
      errors_(std::move(errors)),
      keeps_last_(main_.value.get_backend() == sycl::backend::opencl && has_profiling()) {
  watch(&main_.value);
}

Queue::~Queue() { unwatch(&main_.value); }

std::unique_ptr<Queue> new_queue(const Device& device, bool profiling) {
  auto errors = std::make_shared<Queue::Errors>();
  return std::make_unique<Queue>(
      sycl::queue(device.value, keep_in(errors), properties_for(device.value, profiling)), errors);
}

std::unique_ptr<Queue> adopt_queue(std::size_t address) {
  const sycl::queue& adopted = *pointer<const sycl::queue>(address);
  if (adopted.is_in_order() && is_profiled(adopted)) {
    return std::make_unique<Queue>(adopted, nullptr);
  }
  auto errors = std::make_shared<Queue::Errors>();
  const sycl::device device = adopted.get_device();
  const sycl::queue made(adopted.get_context(), device, keep_in(errors),
                         properties_for(device, true));
  return adopted.is_in_order() ? std::make_unique<Queue>(adopted, nullptr, made)
                               : std::make_unique<Queue>(made, errors, adopted);
}

std::unique_ptr<Queue> Queue::stopwatch() const {
  return partner_.value && !is_unordered_ ? std::make_unique<Queue>(*partner_.value, nullptr)
                                          : nullptr;
}

sycl::queue& Queue::current() const {
  // Only a change of the count matters, so it needs no locked addition.
  uses_.store(uses() + 1, std::memory_order_relaxed);
  this_thread.switches += std::exchange(this_thread.latest_queue, this) == this ? 0 : 1;
  return lean_.value && lean_users_.load() > 0 ? *lean_.value : main_.value;
}

std::unique_ptr<Device> Queue::device() const {
  return std::make_unique<Device>(main_.value.get_device());
}

bool Queue::has_profiling() const { return is_profiled(main_.value); }

std::size_t Queue::address() const { return reinterpret_cast<std::size_t>(&current()); }

// This waits on the queue and never on an event, since only then does the CPU device run
// work-groups on the waiting thread.
void Queue::drain() const {
  if (partner_.value && is_unordered_) {
    const std::lock_guard hold(partner_lock_);
    partner_.value->wait();
  }
  if (lean_.value) {
    lean_.value->wait();
  }
  main_.value.wait();
}

void Queue::throw_pending() const {
  if (!errors_) {
    return;
  }
  main_.value.throw_asynchronous();
  if (lean_.value) {
    lean_.value->throw_asynchronous();
  }
  const std::lock_guard hold(errors_->lock);
  if (!errors_->pending.empty()) {
    std::rethrow_exception(std::exchange(errors_->pending, {}).front());
  }
}

// The stream orders kernels across the twins, but not those that wait for a host task, as the work
// behind an event of another context does. So the queue is drained on both sides of the change.
void Queue::use_lean(bool lean) const {
  if (!lean_.value) {
    return;
  }
  try {
    drain();
  } catch (const sycl::exception&) {  // NOLINT(bugprone-empty-catch): the next drain reports it.
  }
  lean_users_.fetch_add(lean ? 1 : -1);
  drain();
}

std::unique_ptr<Event> Queue::tag() const {
  return std::make_unique<Event>(in_turn([](sycl::queue& queue) {
    return sycl::ext::oneapi::experimental::submit_profiling_tag(queue);
  }));
}

std::unique_ptr<Event> Queue::last_event() const {
  const std::lock_guard hold(last_lock_);
  return last_.value ? std::make_unique<Event>(*last_.value) : nullptr;
}

// Remembers the event of the latest submission, and wraps it for Rust. The runtime's
// ext_oneapi_get_last_event will not do, since it submits a marker and returns that.
std::unique_ptr<Event> Queue::submitted(std::optional<sycl::event> event) const {
  if (keeps_last_) {
    const std::lock_guard hold(last_lock_);
    last_.value = event;
  }
  if (!event) {
    return nullptr;
  }
  return std::make_unique<Event>(std::move(*event));
}

std::size_t Queue::allocate(UsmKind kind, std::size_t bytes, std::size_t alignment) const {
  return reinterpret_cast<std::size_t>(
      sycl::aligned_alloc(alignment, bytes, main_.value, usm_of(kind)));
}

bool Queue::holds(UsmKind kind, std::size_t memory) const {
  const sycl::context context = main_.value.get_context();
  return sycl::get_pointer_type(pointer(memory), context) == usm_of(kind) &&
         (kind == UsmKind::Host ||
          sycl::get_pointer_device(pointer(memory), context) == main_.value.get_device());
}

void Queue::release(std::size_t memory) const { sycl::free(pointer(memory), main_.value); }

std::unique_ptr<Event> Queue::copy(std::size_t to, std::size_t from, std::size_t bytes) const {
  return submitted(
      in_turn([&](sycl::queue& queue) { return queue.memcpy(pointer(to), pointer(from), bytes); }));
}

std::unique_ptr<Event> Queue::copy_and_drain(std::size_t to, std::size_t from,
                                             std::size_t bytes) const {
  auto event = copy(to, from, bytes);
  try {
    drain();
  } catch (...) {
    // The caller's memory must outlive the copy. Asking about it throws only if the device is lost.
    while (!event->is_complete()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    throw;
  }
  return event;
}

std::unique_ptr<Event> Queue::set_bytes(std::size_t to, std::uint8_t byte,
                                        std::size_t bytes) const {
  if (bytes == 0) {
    return copy(to, to, 0);  // Unlike a memset, an empty copy accepts the null of an empty buffer.
  }
  return submitted(
      in_turn([&](sycl::queue& queue) { return queue.memset(pointer(to), byte, bytes); }));
}

// Its parts are inlined, since each function that a launch runs through misses the caches.
[[gnu::flatten]] std::unique_ptr<Event> Queue::call(
    std::size_t function, rust::Slice<const std::size_t> arguments) const {
  using Exported = void(sycl::queue&, const void* const*, std::optional<sycl::event>*);
  return submitted(in_turn([&](sycl::queue& queue) {
    std::optional<sycl::event> event;
    pointer<Exported>(function)(queue, reinterpret_cast<const void* const*>(arguments.data()),
                                &event);
    return event;
  }));
}

}  // namespace sycl_clock::shim

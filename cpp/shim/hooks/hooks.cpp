#include "hooks.hpp"

#include <atomic>
#include <mutex>

#include "release.hpp"

namespace sycl_clock::tap {
namespace {

using ur::Box;
using ur::Entry;
using ur::Handle;
using ur::Result;
using Size = std::size_t;
using Count = std::uint32_t;
using Address = const void*;

// UR has six adapters, and they count anew if its loader is restarted.
constexpr std::size_t kMostAdapters = 32;

std::array<Adapter, kMostAdapters> adapters;
std::atomic<std::size_t> adapter_count{0};
Observer& (*observer)() = nullptr;
// Whether the program has ever had a driver record a queue's commands into a graph.
std::atomic<bool> graphs_are_captured{false};

const void* mark_of(Handle handle) {
  return handle == nullptr ? nullptr : *reinterpret_cast<const void* const*>(handle);
}

// A command that is captured into a graph does not run until the graph does.
bool is_capturing(const Adapter& adapter, Handle queue) {
  bool capturing = false;
  return graphs_are_captured.load(std::memory_order_relaxed) &&
         adapter.call(Entry::QueueIsGraphCaptureEnabledExp, queue, &capturing) && capturing;
}

template <class Call>
Result offer(const Adapter& adapter, Handle queue, const Command& command, ur::WaitList waits,
             Handle* event, const Call& call) {
  if (is_capturing(adapter, queue)) {
    return call(queue, waits, event);
  }
  const auto send = [](const void* erased, Handle on, ur::WaitList other_waits,
                       Handle* other_event) {
    return (*static_cast<const Call*>(erased))(on, other_waits, other_event);
  };
  return observer().submit({adapter, queue, command, waits, event, send, &call});
}

// Nearly every function that enqueues takes the queue, some parameters of its own, a wait list and
// a place for the event. `describe` takes those in the middle.
template <Entry entry, auto describe>
struct EnqueueHook;

template <Entry entry, class... Middle, Command (*describe)(Middle...)>
struct EnqueueHook<entry, describe> {
  static Result hook(Handle queue, Middle... middle, Count count, const Handle* events,
                     Handle* event) {
    const Adapter& adapter = adapter_of(queue);
    return offer(adapter, queue, describe(middle...), {count, events}, event,
                 [&](Handle on, ur::WaitList waits, Handle* out) {
                   return adapter.forward(entry, on, middle..., waits.count, waits.events, out);
                 });
  }
};

constexpr Memory kOnHost{Place::Host};
constexpr Memory kOnDevice{Place::Device};
constexpr Memory usm(Address address) { return {Place::None, address}; }
constexpr std::uint64_t volume(Box extent) { return extent.x * extent.y * extent.z; }

// NOLINTBEGIN(readability-named-parameter): only the parameters that describe a command are named.
template <class... Rest>
Command launch(Handle kernel, Count dimensions, const Size*, const Size* global, const Size* local,
               Rest...) {
  return {Kind::Kernel, 0, {}, {}, kernel, dimensions, global, local};
}
Command buffer_read(Handle, bool, Size, Size bytes, Address) {
  return {Kind::Copy, bytes, kOnDevice, kOnHost};
}
Command buffer_write(Handle, bool, Size, Size bytes, Address) {
  return {Kind::Copy, bytes, kOnHost, kOnDevice};
}
Command buffer_copy(Handle, Handle, Size, Size, Size bytes) {
  return {Kind::Copy, bytes, kOnDevice, kOnDevice};
}
Command box_read(Handle, bool, Box, Box, Box extent, Size, Size, Size, Size, Address) {
  return {Kind::Copy, volume(extent), kOnDevice, kOnHost};
}
Command box_write(Handle, bool, Box, Box, Box extent, Size, Size, Size, Size, Address) {
  return {Kind::Copy, volume(extent), kOnHost, kOnDevice};
}
Command box_copy(Handle, Handle, Box, Box, Box extent, Size, Size, Size, Size) {
  return {Kind::Copy, volume(extent), kOnDevice, kOnDevice};
}
Command buffer_fill(Handle, Address, Size, Size, Size bytes) {
  return {Kind::Fill, bytes, {}, kOnDevice};
}
// An image's extent is in pixels, whose size the call does not tell.
Command image_read(Handle, bool, Box, Box, Size, Size, Address) {
  return {Kind::Copy, 0, kOnDevice, kOnHost};
}
Command image_write(Handle, bool, Box, Box, Size, Size, Address) {
  return {Kind::Copy, 0, kOnHost, kOnDevice};
}
Command image_copy(Handle, Handle, Box, Box, Box) { return {Kind::Copy, 0, kOnDevice, kOnDevice}; }
Command unmap(Handle, Address) { return {Kind::Unmap}; }
Command usm_fill(Address to, Size, Address, Size bytes) { return {Kind::Fill, bytes, {}, usm(to)}; }
Command usm_copy(bool, Address to, Address from, Size bytes) {
  return {Kind::Copy, bytes, usm(from), usm(to)};
}
Command usm_prefetch(Address, Size bytes, Count) { return {Kind::Prefetch, bytes}; }
Command usm_fill_2d(Address to, Size, Size, Address, Size width, Size height) {
  return {Kind::Fill, width * height, {}, usm(to)};
}
Command usm_copy_2d(bool, Address to, Size, Address from, Size, Size width, Size height) {
  return {Kind::Copy, width * height, usm(from), usm(to)};
}
Command global_write(Handle, Address, bool, Size bytes, Size, Address from) {
  return {Kind::Copy, bytes, usm(from), kOnDevice};
}
Command global_read(Handle, Address, bool, Size bytes, Size, Address to) {
  return {Kind::Copy, bytes, kOnDevice, usm(to)};
}
Command graph(Handle graph) {
  return {Kind::Graph, 0, {}, {}, nullptr, 0, nullptr, nullptr, graph};
}
Command native(Address, Address, Count, Address, Address) { return {Kind::Native}; }
// NOLINTEND(readability-named-parameter)

// This one has a parameter after the event.
Result map_buffer(Handle queue, Handle buffer, bool blocking, Count flags, Size offset, Size bytes,
                  Count count, const Handle* events, Handle* event, void** mapped) {
  const Adapter& adapter = adapter_of(queue);
  return offer(adapter, queue, {Kind::Map, bytes}, {count, events}, event,
               [&](Handle on, ur::WaitList waits, Handle* out) {
                 return adapter.forward(Entry::EnqueueMemBufferMap, on, buffer, blocking, flags,
                                        offset, bytes, waits.count, waits.events, out, mapped);
               });
}

template <class... Arguments>
Result forward_at_cost(Cost cost, const Adapter& adapter, Entry entry, Arguments... arguments) {
  const std::int64_t start = now_ns();
  const Result result = adapter.forward(entry, arguments...);
  observer().spent(cost, now_ns() - start);
  return result;
}

// For a function whose first parameter is a handle and whose others are integers or pointers. The
// calling convention gives each of those one word, so only their number matters.
template <Entry entry, Cost cost, std::size_t words_to_add, class... Words>
struct CostHook : CostHook<entry, cost, words_to_add - 1, std::uintptr_t, Words...> {};

template <Entry entry, Cost cost, class... Words>
struct CostHook<entry, cost, 0, Words...> {
  static Result hook(Handle first, Words... rest) {
    return forward_at_cost(cost, adapter_of(first), entry, first, rest...);
  }
};

Result wait_for_events(Count count, const Handle* events) {
  const Adapter& adapter = adapter_of(count > 0 && events != nullptr ? events[0] : nullptr);
  return forward_at_cost(Cost::Waiting, adapter, Entry::EventWait, count, events);
}

Result announce_kernel(Result result, const Handle* kernel) {
  if (result == ur::kSuccess) {
    observer().kernel_created(*kernel);
  }
  return result;
}

Result create_kernel(Handle program, const char* name, Handle* kernel) {
  return announce_kernel(
      forward_at_cost(Cost::Jit, adapter_of(program), Entry::KernelCreate, program, name, kernel),
      kernel);
}

Result adopt_kernel(std::uintptr_t native_kernel, Handle context, Handle program,
                    Address properties, Handle* kernel) {
  return announce_kernel(
      adapter_of(context).forward(Entry::KernelCreateWithNativeHandle, native_kernel, context,
                                  program, properties, kernel),
      kernel);
}

// Adds profiling. libsycl keeps its own list of a queue's properties, so the program cannot tell.
Result create_queue(Handle context, Handle device, const ur::QueueProperties* asked,
                    Handle* queue) {
  const Adapter& adapter = adapter_of(context);
  ur::QueueProperties changed = asked == nullptr ? ur::QueueProperties{} : *asked;
  // The CUDA adapter heeds either of these flags only while it is the only one.
  const bool must_stay = adapter.uses_streams() && (changed.flags == ur::kUseDefaultStream ||
                                                    changed.flags == ur::kSyncWithDefaultStream);
  changed.flags = (changed.flags | ur::kProfiling) & ~ur::kDiscardEvents;
  if (!must_stay && adapter.call(Entry::QueueCreate, context, device, &changed, queue)) {
    return ur::kSuccess;
  }
  return adapter.forward(Entry::QueueCreate, context, device, asked, queue);
}

Result release_queue(Handle queue) {
  observer().releasing_queue(queue);
  return adapter_of(queue).forward(Entry::QueueRelease, queue);
}

Result release_adapter(Handle handle) {
  const Adapter& adapter = adapter_of(handle);
  observer().releasing_adapter(adapter);
  return adapter.forward(Entry::AdapterRelease, handle);
}

template <Entry entry, class... Rest>
Result begin_capture(Handle queue, Rest... rest) {
  graphs_are_captured = true;
  return adapter_of(queue).forward(entry, queue, rest...);
}

struct Installer {
  void** table;
  std::size_t release;

  template <class Function>
  void replace(Entry entry, Function* hook) const {
    if (const auto slot = slot_of(entry, release)) {
      table[*slot] = reinterpret_cast<void*>(hook);
    }
  }

  template <Entry entry, auto describe>
  void command() const {
    replace(entry, EnqueueHook<entry, describe>::hook);
  }

  template <Entry entry, Cost cost, std::size_t parameters>
  void costly() const {
    replace(entry, CostHook<entry, cost, parameters - 1>::hook);
  }
};

void install_hooks(const Installer& install) {
  install.command<Entry::EnqueueKernelLaunch, &launch<Count, Address>>();
  install.command<Entry::EnqueueKernelLaunchWithChain, &launch<Address>>();
  install.command<Entry::EnqueueKernelLaunchWithArgsExp, &launch<Count, Address, Address>>();
  install.command<Entry::EnqueueMemBufferRead, buffer_read>();
  install.command<Entry::EnqueueMemBufferWrite, buffer_write>();
  install.command<Entry::EnqueueMemBufferCopy, buffer_copy>();
  install.command<Entry::EnqueueMemBufferReadRect, box_read>();
  install.command<Entry::EnqueueMemBufferWriteRect, box_write>();
  install.command<Entry::EnqueueMemBufferCopyRect, box_copy>();
  install.command<Entry::EnqueueMemBufferFill, buffer_fill>();
  install.command<Entry::EnqueueMemImageRead, image_read>();
  install.command<Entry::EnqueueMemImageWrite, image_write>();
  install.command<Entry::EnqueueMemImageCopy, image_copy>();
  install.command<Entry::EnqueueMemUnmap, unmap>();
  install.command<Entry::EnqueueUSMFill, usm_fill>();
  install.command<Entry::EnqueueUSMMemcpy, usm_copy>();
  install.command<Entry::EnqueueUSMPrefetch, usm_prefetch>();
  install.command<Entry::EnqueueUSMFill2D, usm_fill_2d>();
  install.command<Entry::EnqueueUSMMemcpy2D, usm_copy_2d>();
  install.command<Entry::EnqueueDeviceGlobalVariableWrite, global_write>();
  install.command<Entry::EnqueueDeviceGlobalVariableRead, global_read>();
  install.command<Entry::EnqueueCommandBufferExp, graph>();
  install.command<Entry::EnqueueGraphExp, graph>();
  install.command<Entry::EnqueueNativeCommandExp, native>();
  install.replace(Entry::EnqueueMemBufferMap, map_buffer);

  install.costly<Entry::ProgramCreateWithIL, Cost::Jit, 5>();
  install.costly<Entry::ProgramCreateWithBinary, Cost::Jit, 7>();
  install.costly<Entry::ProgramBuild, Cost::Jit, 3>();
  install.costly<Entry::ProgramCompile, Cost::Jit, 3>();
  install.costly<Entry::ProgramLink, Cost::Jit, 5>();
  install.costly<Entry::ProgramBuildExp, Cost::Jit, 4>();
  install.costly<Entry::ProgramCompileExp, Cost::Jit, 4>();
  install.costly<Entry::ProgramLinkExp, Cost::Jit, 7>();
  install.costly<Entry::ProgramBuildExpWithFlags, Cost::Jit, 5>();
  install.costly<Entry::ProgramCompileExpWithFlags, Cost::Jit, 5>();
  install.costly<Entry::ProgramLinkExpWithFlags, Cost::Jit, 8>();
  install.costly<Entry::USMHostAlloc, Cost::Allocation, 5>();
  install.costly<Entry::USMDeviceAlloc, Cost::Allocation, 6>();
  install.costly<Entry::USMSharedAlloc, Cost::Allocation, 6>();
  install.costly<Entry::USMFree, Cost::Allocation, 2>();
  install.costly<Entry::MemBufferCreate, Cost::Allocation, 5>();
  install.costly<Entry::MemImageCreate, Cost::Allocation, 6>();
  install.costly<Entry::MemRelease, Cost::Allocation, 1>();
  install.costly<Entry::QueueFinish, Cost::Waiting, 1>();
  install.replace(Entry::EventWait, wait_for_events);

  install.replace(Entry::KernelCreate, create_kernel);
  install.replace(Entry::KernelCreateWithNativeHandle, adopt_kernel);
  install.replace(Entry::QueueCreate, create_queue);
  install.replace(Entry::QueueRelease, release_queue);
  install.replace(Entry::AdapterRelease, release_adapter);
  install.replace(Entry::QueueBeginGraphCaptureExp,
                  begin_capture<Entry::QueueBeginGraphCaptureExp>);
  install.replace(Entry::QueueBeginCaptureIntoGraphExp,
                  begin_capture<Entry::QueueBeginCaptureIntoGraphExp, Handle>);
}

}  // namespace

// The search goes backwards, because a library that is loaded anew may lie at its old address. Any
// adapter can pass on a call whose handle is not valid.
const Adapter& adapter_of(Handle handle) {
  const std::size_t count = adapter_count.load(std::memory_order_acquire);
  for (std::size_t index = count; index > 0; --index) {
    if (adapters[index - 1].mark == mark_of(handle)) {
      return adapters[index - 1];
    }
  }
  return adapters[count - 1];
}

void watch(void** table, std::size_t release, const std::vector<Handle>& handles,
           Observer& (*find_observer)()) {
  static std::mutex lock;
  const std::lock_guard hold(lock);
  if (handles.empty() || adapter_count + handles.size() > kMostAdapters) {
    return;
  }
  for (Handle handle : handles) {
    Adapter& adapter = adapters[adapter_count];
    adapter.mark = mark_of(handle);
    for (std::size_t index = 0; index < ur::kEntries; ++index) {
      const auto slot = slot_of(static_cast<Entry>(index), release);
      adapter.originals[index] = slot ? table[*slot] : nullptr;
    }
    const auto backend = adapter.info<Count>(Entry::AdapterGetInfo, handle, ur::kAdapterBackend);
    const bool is_named = backend && *backend <= static_cast<Count>(ur::Backend::NativeCpu);
    adapter.backend = is_named ? static_cast<ur::Backend>(*backend) : ur::Backend::Unknown;
    ++adapter_count;
  }
  observer = find_observer;
  install_hooks({table, release});
}

}  // namespace sycl_clock::tap

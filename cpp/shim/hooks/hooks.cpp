#include "hooks.hpp"

#include <algorithm>
#include <tuple>

#include "../imports.hpp"

namespace sycl_clock::hooks {
namespace {

using ur::Box;
using ur::Entry;
using ur::Handle;
using ur::Result;
using Size = std::size_t;
using Count = std::uint32_t;
using Address = const void*;

// It is never destroyed, since commands can come until the very end.
const std::vector<Adapter>* adapters = nullptr;
Result (*submit_to)(const Submission&) = nullptr;

const void* mark_of(Handle handle) {
  return handle == nullptr ? nullptr : *reinterpret_cast<const void* const*>(handle);
}

template <class Call>
Result offer(Handle queue, const Command& command, ur::WaitList waits, Handle* event,
             const Call& call) {
  const auto send = [](const void* erased, Handle on, ur::WaitList other_waits,
                       Handle* other_event) {
    return (*static_cast<const Call*>(erased))(on, other_waits, other_event);
  };
  return submit_to({adapter_of(queue), queue, command, waits, event, send, &call});
}

// Nearly every function that enqueues takes the queue, some parameters of its own, a wait list and
// a place for the event. `number` gives each function its own `real`.
template <int number, Kind kind, class... Middle>
void hook(const char* name) {
  static const shim::Import real(name);
  real.redirect(+[](Handle queue, Middle... middle, Count count, const Handle* events,
                    Handle* event) {
    Command command{kind};  // NOLINT(misc-const-correctness): only some kinds change it.
    if constexpr (kind == Kind::Kernel || kind == Kind::Graph) {
      (kind == Kind::Kernel ? command.kernel : command.graph) = std::get<0>(std::tuple(middle...));
    }
    return offer(queue, command, {count, events}, event,
                 [&](Handle on, ur::WaitList waits, Handle* out) {
                   return real(on, middle..., waits.count, waits.events, out);
                 });
  });
}

// This one has a parameter after the event.
Result map_buffer(Handle queue, Handle buffer, bool blocking, Count flags, Size offset, Size bytes,
                  Count count, const Handle* events, Handle* event, void** mapped) {
  static const shim::Import real("urEnqueueMemBufferMap");
  return offer(queue, {Kind::Map}, {count, events}, event,
               [&](Handle on, ur::WaitList waits, Handle* out) {
                 return real(on, buffer, blocking, flags, offset, bytes, waits.count, waits.events,
                             out, mapped);
               });
}

void install_hooks() {
#define SYCL_CLOCK_HOOK(name, kind, ...) \
  hook<__COUNTER__, Kind::kind, __VA_ARGS__>("urEnqueue" #name)
  SYCL_CLOCK_HOOK(KernelLaunch, Kernel, Handle, Count, Address, Address, Address, Count, Address);
  SYCL_CLOCK_HOOK(MemBufferRead, Copy, Handle, bool, Size, Size, Address);
  SYCL_CLOCK_HOOK(MemBufferWrite, Copy, Handle, bool, Size, Size, Address);
  SYCL_CLOCK_HOOK(MemBufferCopy, Copy, Handle, Handle, Size, Size, Size);
  SYCL_CLOCK_HOOK(MemBufferReadRect, Copy, Handle, bool, Box, Box, Box, Size, Size, Size, Size,
                  Address);
  SYCL_CLOCK_HOOK(MemBufferWriteRect, Copy, Handle, bool, Box, Box, Box, Size, Size, Size, Size,
                  Address);
  SYCL_CLOCK_HOOK(MemBufferCopyRect, Copy, Handle, Handle, Box, Box, Box, Size, Size, Size, Size);
  SYCL_CLOCK_HOOK(MemBufferFill, Fill, Handle, Address, Size, Size, Size);
  SYCL_CLOCK_HOOK(MemImageRead, Copy, Handle, bool, Box, Box, Size, Size, Address);
  SYCL_CLOCK_HOOK(MemImageWrite, Copy, Handle, bool, Box, Box, Size, Size, Address);
  SYCL_CLOCK_HOOK(MemImageCopy, Copy, Handle, Handle, Box, Box, Box);
  SYCL_CLOCK_HOOK(MemUnmap, Unmap, Handle, Address);
  SYCL_CLOCK_HOOK(USMFill, Fill, Address, Size, Address, Size);
  SYCL_CLOCK_HOOK(USMMemcpy, Copy, bool, Address, Address, Size);
  SYCL_CLOCK_HOOK(USMPrefetch, Prefetch, Address, Size, Count);
  SYCL_CLOCK_HOOK(USMFill2D, Fill, Address, Size, Size, Address, Size, Size);
  SYCL_CLOCK_HOOK(USMMemcpy2D, Copy, bool, Address, Size, Address, Size, Size, Size);
  SYCL_CLOCK_HOOK(DeviceGlobalVariableWrite, Copy, Handle, Address, bool, Size, Size, Address);
  SYCL_CLOCK_HOOK(DeviceGlobalVariableRead, Copy, Handle, Address, bool, Size, Size, Address);
  SYCL_CLOCK_HOOK(CommandBufferExp, Graph, Handle);
  SYCL_CLOCK_HOOK(NativeCommandExp, Native, Address, Address, Count, Address, Address);
#undef SYCL_CLOCK_HOOK
  shim::Import("urEnqueueMemBufferMap").redirect(map_buffer);
}

}  // namespace

// libsycl keeps its own list of a queue's properties, so the program cannot tell.
Result create_profiled_queue(Handle context, Handle device, const ur::QueueProperties* asked,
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

// Any adapter can pass on a call whose handle is not valid.
const Adapter& adapter_of(Handle handle) {
  return *std::find_if(adapters->begin(), adapters->end() - 1,
                       [&](const Adapter& adapter) { return adapter.mark == mark_of(handle); });
}

void watch(const std::vector<Handle>& handles, Result (*submit)(const Submission&)) {
  auto* const all = new std::vector<Adapter>;
  for (Handle handle : handles) {
    Adapter& adapter = all->emplace_back();
    adapter.mark = mark_of(handle);
    std::transform(ur::kEntryNames.begin(), ur::kEntryNames.end(), adapter.originals.begin(),
                   [](const char* name) { return shim::Import(name).address(); });
    const auto backend = adapter.info<Count>(Entry::AdapterGetInfo, handle, ur::kAdapterBackend);
    const bool is_named = backend && *backend <= static_cast<Count>(ur::Backend::NativeCpu);
    adapter.backend = is_named ? static_cast<ur::Backend>(*backend) : ur::Backend::Unknown;
  }
  adapters = all;
  submit_to = submit;
  install_hooks();
}

}  // namespace sycl_clock::hooks

// An adapter is UR's library for one back end. Calls made through this class bypass the hooks, so
// the shim never sees its own work.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "ur.hpp"

namespace sycl_clock::hooks {

// A `std::nullptr_t` has no value, so the compiler need not put a zero in its place in a call.
template <class Argument>
using Passed = std::conditional_t<std::is_null_pointer_v<Argument>, const void*, Argument>;

struct Adapter {
  // The first word of each of its handles.
  const void* mark = nullptr;
  std::array<void*, ur::kEntryNames.size()> originals{};
  ur::Backend backend = ur::Backend::Unknown;

  // The HIP adapter is built like the CUDA one. Both time a command by putting an event before it
  // and one after it on a stream.
  [[nodiscard]] bool uses_streams() const {
    return backend == ur::Backend::Cuda || backend == ur::Backend::Hip;
  }

  // Passes on a call of the program's. The arguments must have the sizes of the parameters.
  template <class... Arguments>
  ur::Result forward(ur::Entry entry, Arguments... arguments) const {  // NOLINT(*-use-nodiscard)
    void* const function = originals[static_cast<std::size_t>(entry)];
    return reinterpret_cast<ur::Result (*)(Passed<Arguments>...)>(function)(arguments...);
  }

  // Makes a call of the shim's own, and says whether it succeeded. Adapters may throw, since they
  // count on the loader's entry points to catch.
  template <class... Arguments>
  bool call(ur::Entry entry, Arguments... arguments) const noexcept try {
    return forward(entry, arguments...) == ur::kSuccess;
  } catch (...) {
    return false;
  }

  // Asks a `GetInfo` function. The arguments are the objects and then the question.
  template <class Value, class... Arguments>
  [[nodiscard]] std::optional<Value> info(ur::Entry entry, Arguments... arguments) const {
    Value value{};
    // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
    const bool answered = call(entry, arguments..., sizeof(Value), &value, nullptr);
    return answered ? std::optional(value) : std::nullopt;
  }

  // As `info`, for an answer of any length. It is empty if there is none.
  [[nodiscard]] std::string bytes(ur::Entry entry, ur::Handle object,
                                  std::uint32_t question) const {
    std::size_t size = 0;
    call(entry, object, question, std::size_t{0}, nullptr, &size);
    std::string answer(size, '\0');
    return size > 0 && call(entry, object, question, size, answer.data(), nullptr) ? answer : "";
  }

  [[nodiscard]] std::string text(ur::Entry entry, ur::Handle object, std::uint32_t question) const {
    const std::string answer = bytes(entry, object, question);
    return answer.substr(0, answer.find('\0'));
  }

  // The bytes of registers that a kernel spills. The driver gives them for each device that the
  // kernel was built for, and this is the most.
  [[nodiscard]] std::optional<std::uint64_t> spill_bytes(ur::Handle kernel) const {
    const std::string answer = bytes(ur::Entry::KernelGetInfo, kernel, ur::kKernelSpillBytes);
    std::optional<std::uint64_t> most;
    for (std::uint32_t one = 0, at = 0; at + sizeof one <= answer.size(); at += sizeof one) {
      std::memcpy(&one, &answer[at], sizeof one);
      most = std::max<std::uint64_t>(most.value_or(0), one);
    }
    return most;
  }
};

// One reference to an event, which is given up on destruction.
class Event {
 public:
  Event() = default;
  Event(const Adapter& adapter, ur::Handle handle) : adapter_(&adapter), handle_(handle) {}
  Event(Event&& other) noexcept { *this = std::move(other); }
  Event& operator=(Event&& other) noexcept {
    std::swap(adapter_, other.adapter_);
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Event() {
    if (handle_ != nullptr) {
      adapter_->call(ur::Entry::EventRelease, handle_);
    }
  }

  // Takes a further reference to an event that someone else holds.
  static Event retain(const Adapter& adapter, ur::Handle handle) {
    const bool retained = handle != nullptr && adapter.call(ur::Entry::EventRetain, handle);
    return {adapter, retained ? handle : nullptr};
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] ur::Handle get() const { return handle_; }
  [[nodiscard]] ur::WaitList as_wait_list() const { return {1, &handle_}; }

  [[nodiscard]] std::uint32_t status() const {
    return adapter_->info<std::uint32_t>(ur::Entry::EventGetInfo, handle_, ur::kEventStatus)
        .value_or(ur::kStatusError);
  }

 private:
  const Adapter* adapter_ = nullptr;
  ur::Handle handle_ = nullptr;
};

}  // namespace sycl_clock::hooks

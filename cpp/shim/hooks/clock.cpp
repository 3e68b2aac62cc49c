#include "clock.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace sycl_clock::hooks {
namespace {

constexpr double kNsPerMs = 1e6;

// A function of a driver that an adapter has already loaded, or null.
template <class... Parameters>
auto driver_function(const char* library, const char* name) {
  void* const driver = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<int (*)(Parameters...)>(driver == nullptr ? nullptr
                                                                    : dlsym(driver, name));
}

// The timestamps as the adapter gives them, which are right under OpenCL.
class AdapterClock : public Clock {
 public:
  explicit AdapterClock(const Adapter& adapter) : adapter_(adapter) {}

  Stamps read(const Event& event) override {
    if (event.status() != ur::kStatusComplete) {
      return {};
    }
    const auto stamp = [&](std::uint32_t which) {
      return adapter_.info<std::uint64_t>(ur::Entry::EventGetProfilingInfo, event.get(), which);
    };
    const auto start = stamp(ur::kProfilingStart);
    const auto end = stamp(ur::kProfilingEnd);
    if (!start || !end) {
      return {};
    }
    const auto ns = static_cast<std::int64_t>(*end - *start);
    return {ns, static_cast<std::int64_t>(*start)};
  }

 protected:
  [[nodiscard]] const Adapter& adapter() const { return adapter_; }

 private:
  const Adapter& adapter_;
};

// Level Zero's adapters multiply the device's ticks by a tick's length, which before 2026 they cut
// to whole nanoseconds. They also take equal timestamps for a wrap of the counter. This clock goes
// back to the ticks, and asks the driver for their true length and their number of bits.
class LevelZeroClock : public AdapterClock {
 public:
  LevelZeroClock(const Adapter& adapter, ur::Handle device) : AdapterClock(adapter) {
    // This is `ze_device_properties_t`. The structure type asks for the timer's rate in hertz.
    struct {
      std::uint32_t structure_type = 0x20006;
      void* next = nullptr;
      std::array<char, 64> before{};
      std::uint64_t timer_hz = 0;
      std::uint32_t timestamp_bits = 0;
      std::uint32_t kernel_timestamp_bits = 0;
      std::array<char, 272> after{};
    } properties;
    // A smaller answer is a tick's length, from a driver that does not know the structure type.
    constexpr std::uint64_t kSlowestTimerHz = 100'000;
    const auto ask = driver_function<void*, void*>("libze_loader.so.1", "zeDeviceGetProperties");
    void* native = nullptr;
    whole_tick_ns_ = std::max<std::int64_t>(
        1, adapter.info<std::int64_t>(ur::Entry::DeviceGetInfo, device, ur::kDeviceTimerResolution)
               .value_or(1));
    tick_ns_ = static_cast<long double>(whole_tick_ns_);
    if (ask != nullptr && adapter.call(ur::Entry::DeviceGetNativeHandle, device, &native) &&
        ask(native, &properties) == 0) {
      bits_ = properties.kernel_timestamp_bits;
      if (properties.timer_hz >= kSlowestTimerHz) {
        tick_ns_ = 1e9L / static_cast<long double>(properties.timer_hz);
      }
    }
  }

  Stamps read(const Event& event) override {
    const Stamps raw = AdapterClock::read(event);
    if (!raw.start) {
      return raw;
    }
    adapter_cuts_ticks_ =
        adapter_cuts_ticks_ && *raw.start % whole_tick_ns_ == 0 && raw.ns % whole_tick_ns_ == 0;
    const auto scale = adapter_cuts_ticks_ ? static_cast<long double>(whole_tick_ns_) : tick_ns_;
    const std::int64_t start = std::llround(static_cast<long double>(*raw.start) / scale);
    std::int64_t ticks = std::llround(static_cast<long double>(raw.ns) / scale);
    // At a wrap the adapters add the counter's largest value, which is one less than its period.
    if (wraps() && (ticks == period() - 1 || start + ticks >= period())) {
      ticks = (ticks + 1) % period();
    }
    return {to_ns(ticks), to_ns(start)};
  }

  [[nodiscard]] std::optional<std::int64_t> period_ns() const override {
    return wraps() ? std::optional(to_ns(period())) : std::nullopt;
  }

 private:
  // A wider counter lasts for months.
  static constexpr std::uint32_t kWidestThatWraps = 48;

  [[nodiscard]] bool wraps() const { return bits_ > 0 && bits_ <= kWidestThatWraps; }
  [[nodiscard]] std::int64_t period() const { return std::int64_t{1} << bits_; }
  [[nodiscard]] std::int64_t to_ns(std::int64_t ticks) const {
    return std::llround(static_cast<long double>(ticks) * tick_ns_);
  }

  std::int64_t whole_tick_ns_;
  long double tick_ns_;
  std::uint32_t bits_ = 32;
  // It holds until a timestamp is seen that is no multiple of the cut length.
  bool adapter_cuts_ticks_ = true;
};

// The CUDA adapter's timestamps coarsen as the process ages, but the driver's difference of two
// nearby events does not. So this clock asks the driver about the native event of a command's end.
class CudaClock : public AdapterClock {
 public:
  CudaClock(const Adapter& adapter, ur::Handle device) : AdapterClock(adapter) {
    // The adapter works in the device's primary context, and keeps that alive.
    const auto retain = driver_function<void**, int>(kDriver, "cuDevicePrimaryCtxRetain");
    const auto release = driver_function<int>(kDriver, "cuDevicePrimaryCtxRelease_v2");
    std::uintptr_t native = 0;
    if (retain != nullptr && release != nullptr && elapsed_ != nullptr && push_ != nullptr &&
        pop_ != nullptr && adapter.call(ur::Entry::DeviceGetNativeHandle, device, &native) &&
        retain(&context_, static_cast<int>(native)) == 0) {
      release(static_cast<int>(native));
    }
  }

  // While any thread captures a stream into a graph, the driver by default refuses questions about
  // events on every thread, and spoils the capture. The relaxed mode exempts this thread.
  Stamps read(const Event& event) override {
    constexpr int kRelaxed = 2;
    int mode = kRelaxed;
    const bool is_relaxed = swap_capture_mode_ != nullptr && swap_capture_mode_(&mode) == 0;
    const Stamps stamps = ask_driver(event);
    if (is_relaxed) {
      swap_capture_mode_(&mode);
    }
    return stamps;
  }

 private:
  static constexpr const char* kDriver = "libcuda.so.1";

  Stamps ask_driver(const Event& event) {
    void* end = nullptr;
    if (!adapter().call(ur::Entry::EventGetNativeHandle, event.get(), &end) ||
        context_ == nullptr || push_(context_) != 0) {
      return {};
    }
    const Stamps stamps{0, time_of(event, end)};
    void* popped = nullptr;
    pop_(&popped);
    return stamps;
  }

  // Times are counted from an earlier event, the anchor, which is renewed to keep the `float`
  // fine.
  std::optional<std::int64_t> time_of(const Event& event, void* native) {
    constexpr float kOldestAnchorMs = 250;  // Up to here a `float` steps by 15 ns at most.
    float ms = 0;
    if (anchor_ && elapsed_(&ms, anchor_native_, native) != 0) {
      return std::nullopt;
    }
    const std::int64_t ns = anchor_ns_ + std::llround(ms * kNsPerMs);
    if (!anchor_ || ms > kOldestAnchorMs) {
      anchor_ = Event::retain(adapter(), event.get());
      anchor_native_ = native;
      anchor_ns_ = ns;
    }
    return ns;
  }

  // The second version, which came with CUDA 12.8, costs a tenth of the first on a busy stream.
  static int (*find_elapsed())(float*, void*, void*) {
    const auto second = driver_function<float*, void*, void*>(kDriver, "cuEventElapsedTime_v2");
    return second != nullptr ? second
                             : driver_function<float*, void*, void*>(kDriver, "cuEventElapsedTime");
  }

  int (*elapsed_)(float*, void*, void*) = find_elapsed();
  int (*push_)(void*) = driver_function<void*>(kDriver, "cuCtxPushCurrent_v2");
  int (*pop_)(void**) = driver_function<void**>(kDriver, "cuCtxPopCurrent_v2");
  int (*swap_capture_mode_)(int*) = driver_function<int*>(kDriver,
                                                          "cuThreadExchangeStreamCaptureMode");
  void* context_ = nullptr;
  Event anchor_;
  void* anchor_native_ = nullptr;
  std::int64_t anchor_ns_ = 0;
};

}  // namespace

std::unique_ptr<Clock> clock_of(const Adapter& adapter, ur::Handle device) {
  switch (adapter.backend) {
    case ur::Backend::Cuda:
      return std::make_unique<CudaClock>(adapter, device);
    case ur::Backend::LevelZero:
      return std::make_unique<LevelZeroClock>(adapter, device);
    default:
      return std::make_unique<AdapterClock>(adapter);
  }
}

}  // namespace sycl_clock::hooks

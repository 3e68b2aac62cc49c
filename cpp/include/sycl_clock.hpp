// Benchmarks for the `sycl-clock` command, which supplies this header:
//
//   void fill(sycl_clock::state& s) {
//     const size_t n = s.param("n", 1 << 20);
//     float* x = s.alloc<float>(n);
//     s.bytes(n * sizeof(float));
//     s.exec([=](sycl::queue& q) { q.fill(x, 1.0f, n); });
//   }
//   SYCL_CLOCK_BENCH(fill);
//
// Nothing in this header measures time. It passes every call on to the command, which does.
#pragma once

#include <algorithm>
#include <charconv>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <sycl/sycl.hpp>
#include <type_traits>
#include <utility>
#include <vector>

#include "sycl_clock_host.hpp"
#include "sycl_clock_memory.hpp"
#include "sycl_clock_numbers.hpp"

namespace sycl_clock {
namespace detail {

// This is thrown to leave a benchmark early, when the command already knows its outcome.
struct leave {};

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "true" : "false";
  } else if constexpr (std::is_arithmetic_v<T>) {
    char digits[32] = {};
    std::to_chars(digits, digits + sizeof digits - 1, value);
    return digits;
  } else {
    return std::string(value);
  }
}

template <class T>
using if_real = std::enable_if_t<std::is_floating_point_v<T>>;

// A plain conversion of a negative number would be undefined. This one wraps, as an integer's does.
inline std::uint64_t whole(double count) {
  const bool fits = count > -0x1p63 && count < 0x1p63;
  if (!fits) {
    throw std::runtime_error("the declared work is not a number below 2^63");
  }
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(count));
}

}  // namespace detail

// The values of an axis from `first` to `last`, which is among them if a step lands on it.
template <class T>
std::vector<T> steps(T first, std::common_type_t<T> last, std::common_type_t<T> step = 1) {
  // The command runs no more combinations than this. The slack lets 0.1 three times reach 0.3.
  constexpr double most = 10'000;
  constexpr double slack = 1e-9;
  const double count = ((static_cast<double>(last) - first) / step) + slack;
  const bool ends = count >= 0 && count < most;
  if (!ends) {
    throw std::runtime_error("the step of an axis must lead to its end in under 10,000 steps");
  }
  std::vector<T> values;
  for (int index = 0; index <= count; ++index) {
    values.push_back(first + (static_cast<T>(index) * step));
  }
  return values;
}

// The powers of two whose exponents are such steps, from 0 to 62.
inline std::vector<std::uint64_t> powers_of_two(int first, int last, int step = 1) {
  constexpr int largest = 62;
  std::vector<std::uint64_t> values;
  for (const int exponent : steps(first, last, step)) {
    if (exponent < 0 || exponent > largest) {
      throw std::runtime_error("a power of two needs an exponent from 0 to 62");
    }
    values.push_back(std::uint64_t{1} << exponent);
  }
  return values;
}

class state {
 public:
  state(sycl::queue& queue, const detail::host& host) : queue_(queue), host_(host) {}
  state(const state&) = delete;
  state& operator=(const state&) = delete;

  ~state() {
    try {
      queue_.wait();
      for (detail::allocation& one : detail::allocations()) {
        one.owner = one.owner == this ? nullptr : one.owner;
      }
      free_ended(detail::is_in_a_static);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the command's next wait reports it.
    }
  }

  // The in-order queue that is timed, for filling inputs and reading outputs.
  sycl::queue& queue() { return queue_; }

  // The value that --param gives, or else `preset`. The result is an int64_t, a double, a bool or
  // a std::string, whichever kind `preset` is.
  template <class T>
  auto param(const std::string& name, const T& preset) {
    if constexpr (std::is_same_v<T, bool>) {
      return ask(name, detail::kind::flag, detail::text_of(preset)) == "true";
    } else if constexpr (std::is_arithmetic_v<T>) {
      constexpr bool whole = std::is_integral_v<T>;
      constexpr auto integer =
          std::is_unsigned_v<T> ? detail::kind::natural : detail::kind::integer;
      const auto text = ask(name, whole ? integer : detail::kind::real, detail::text_of(preset));
      std::conditional_t<whole, std::int64_t, double> value{};
      std::from_chars(text.data(), text.data() + text.size(), value);
      return value;
    } else {
      return ask(name, detail::kind::text, detail::text_of(preset));
    }
  }

  // The same with an axis of presets. Unless --param gives values, the benchmark runs for each.
  template <class T>
  auto param(const std::string& name, const std::vector<T>& presets) {
    if (presets.empty()) {
      throw std::runtime_error("the parameter `" + name + "` has no values");
    }
    for (const T& preset : presets) {
      declare(detail::fact::axis_value, 0, detail::text_of(preset).c_str());
    }
    return param(name, T(presets.front()));
  }

  template <class T>
  auto param(const std::string& name, std::initializer_list<T> presets) {
    return param(name, std::vector<T>(presets));
  }

  // Makes these parameters change together, where they would take every combination.
  void zip(std::initializer_list<std::string> names) {
    std::uint64_t index = 0;
    for (const std::string& name : names) {
      declare(detail::fact::zip, index++, name.c_str());
    }
  }

  // Zeroed device memory, which is freed when the benchmark ends, unless a static variable
  // points to it.
  template <class T>
  T* alloc(std::size_t count) {
    const bool fits = count <= std::numeric_limits<std::size_t>::max() / 2 / sizeof(T);
    const auto allocate = [&] { return sycl::malloc_device<T>(count == 0 ? 1 : count, queue_); };
    T* memory = fits ? allocate() : nullptr;
    if (fits && memory == nullptr) {
      // A global pointer that each run assigns anew would otherwise need its memory twice.
      free_ended([](const detail::allocation& /*one*/) { return false; });
      memory = allocate();
    }
    if (memory == nullptr) {
      throw std::runtime_error("cannot allocate " + std::to_string(count) + " elements of " +
                               std::to_string(sizeof(T)) + " bytes");
    }
    detail::allocations().push_back({reinterpret_cast<char*>(memory), count * sizeof(T), this, {}});
    queue_.memset(memory, 0, count * sizeof(T)).wait();
    return memory;
  }

  // The same with a copy of `values`.
  template <class T>
  T* upload(const std::vector<T>& values) {
    T* const memory = alloc<T>(values.size());
    queue_.copy(values.data(), memory, values.size()).wait();
    return memory;
  }

  // Device memory of random numbers, which are the same for the same seed. Real numbers are uniform
  // from -1 to 1, and integers over all their values. A device runs faster on zeros than on these.
  template <class T>
  T* random(std::size_t count, std::uint64_t seed) {
    // The device allocates first, since it gives the clearer error for a count that is too large.
    T* const memory = alloc<T>(count);
    auto& own = detail::allocations().back();
    own.draw = [=](std::uint64_t change) { return detail::random_bytes<T>(count, seed ^ change); };
    write(own.memory, own.draw(0));
    return memory;
  }

  // Names a result, which `tune` and `compare` hold against that of the preset or the baseline.
  // If it is named before `exec`, it is that of one more call. For that call the output is as it
  // was before `exec`, and what `random` gave is drawn anew. Both are restored afterwards.
  template <class T>
  void output(const T* memory, std::size_t count, double tolerance = detail::usual_tolerance<T>) {
    const bool is_share = tolerance >= 0;
    if (!is_share) {
      throw std::runtime_error("the tolerance of an output is a share such as 0.001");
    }
    const auto send = [this, memory, count, tolerance] {
      const auto bytes = to_host(reinterpret_cast<const char*>(memory), count * sizeof(T));
      std::vector<double> values(count + 1);
      for (std::size_t index = 0; index < count; ++index) {
        T value{};
        std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
        values[index] = detail::number_of(value);
      }
      const detail::numbers numbers{values.data(), count, tolerance};
      declare(detail::fact::output, reinterpret_cast<std::uintptr_t>(&numbers), "");
    };
    if (host_.seed != 0 && has_run_) {
      send();
    } else if (host_.seed != 0) {
      outputs_.push_back(
          {reinterpret_cast<char*>(const_cast<T*>(memory)), detail::raw(count * sizeof(T)), send});
    }
  }

  template <class T>
  void output(const std::complex<T>* memory, std::size_t count,
              double tolerance = detail::usual_tolerance<T>) {
    output(reinterpret_cast<const T*>(memory), 2 * count, tolerance);
  }

  // Waits, and copies device memory to the host.
  template <class T>
  std::vector<T> to_host(const T* memory, std::size_t count) {
    std::vector<T> copy(count);
    queue_.copy(memory, copy.data(), count).wait();
    return copy;
  }

  // These declare the work of one call, from which the command computes its rates. A negative
  // count fails the benchmark.
  void flops(std::uint64_t count) { declare(detail::fact::flops, count, ""); }
  void bytes(std::uint64_t count) { declare(detail::fact::bytes, count, ""); }
  void elements(std::uint64_t count) { declare(detail::fact::elements, count, ""); }
  template <class Real, class = detail::if_real<Real>>
  void flops(Real count) {
    flops(detail::whole(count));
  }
  template <class Real, class = detail::if_real<Real>>
  void bytes(Real count) {
    bytes(detail::whole(count));
  }
  template <class Real, class = detail::if_real<Real>>
  void elements(Real count) {
    elements(detail::whole(count));
  }

  // Times `work`, which is called many times with the queue, and should only submit.
  template <class Work>
  void exec(Work work) {
    run(nullptr, detail::closure_of(work));
  }

  // Times `work` that destroys its input. `setup` restores the input before each call, untimed.
  template <class Setup, class Work>
  void exec(Setup setup, Work work) {
    const detail::closure before = detail::closure_of(setup);
    run(&before, detail::closure_of(work));
  }

  // Ends the benchmark without failing the run.
  [[noreturn]] void skip(const std::string& reason) {
    declare(detail::fact::skip, 0, reason.c_str());
    throw detail::leave{};
  }

  // Reports a check of the output. If `right` is false, the row is marked and the run fails.
  void check(bool right, const std::string& what = "the output is wrong") {
    if (!right) {
      declare(detail::fact::failed_check, 0, what.c_str());
    }
  }

 private:
  std::string ask(const std::string& name, detail::kind kind, const std::string& preset) const {
    const char* const value = host_.param(host_.context, name.c_str(), kind, preset.c_str());
    if (value == nullptr) {
      throw detail::leave{};
    }
    return value;
  }

  void declare(detail::fact fact, std::uint64_t number, const char* text) const {
    host_.declare(host_.context, fact, number, text);
  }

  // Frees the memory of the states that have ended, except what `is_kept`.
  void free_ended(bool (*is_kept)(const detail::allocation&)) {
    auto& all = detail::allocations();
    const auto frees = [&](const detail::allocation& one) {
      const bool has_ended = one.owner == nullptr && !is_kept(one);
      if (has_ended) {
        sycl::free(one.memory, queue_);
      }
      return has_ended;
    };
    all.erase(std::remove_if(all.begin(), all.end(), frees), all.end());
  }

  void write(char* memory, const detail::raw& bytes) {
    queue_.copy(bytes.data(), memory, bytes.size()).wait();
  }

  void run(const detail::closure* setup, const detail::closure& work) {
    // Random memory that the benchmark has changed, as to keep indices in range, is left alone.
    std::vector<detail::allocation> inputs;
    for (const detail::allocation& one : detail::allocations()) {
      const bool may_count = !outputs_.empty() && (one.owner == this || one.owner == nullptr);
      if (may_count && one.draw && to_host(one.memory, one.bytes) == one.draw(0)) {
        inputs.push_back(one);
      }
    }
    // What an earlier run has left in a static output is no input.
    for (result& one : outputs_) {
      const auto is_fresh = [&](const detail::allocation& around) {
        return around.owner == this && around.holds(reinterpret_cast<std::uintptr_t>(one.memory));
      };
      if (std::any_of(detail::allocations().begin(), detail::allocations().end(), is_fresh)) {
        one.first = to_host(one.memory, one.first.size());
      }
    }
    has_run_ = true;
    if (!host_.exec(host_.context, setup, &work)) {
      throw detail::leave{};
    }
    if (!outputs_.empty()) {
      send_outputs(inputs, {setup, &work});
    }
  }

  void send_outputs(const std::vector<detail::allocation>& inputs,
                    std::initializer_list<const detail::closure*> steps) {
    std::vector<std::pair<char*, detail::raw>> kept;
    const auto replace = [&](char* memory, const detail::raw& bytes) {
      kept.emplace(kept.begin(), memory, to_host(memory, bytes.size()));
      write(memory, bytes);
    };
    for (const result& one : outputs_) {
      replace(one.memory, one.first);
    }
    for (const detail::allocation& one : inputs) {
      replace(one.memory, one.draw(host_.seed));
    }
    for (const detail::closure* step : steps) {
      if (std::optional<sycl::event> event; step != nullptr) {
        step->call(queue_, &step->object, &event);
        event.value_or(sycl::event()).wait();
      }
    }
    for (const result& one : outputs_) {
      one.send();
    }
    for (const auto& [memory, bytes] : kept) {
      write(memory, bytes);
    }
  }

  struct result {
    char* memory;
    detail::raw first;
    std::function<void()> send;
  };

  sycl::queue& queue_;
  const detail::host& host_;
  std::vector<result> outputs_;
  bool has_run_ = false;
};

namespace detail {

inline std::vector<benchmark>& benchmarks() {
  static std::vector<benchmark> all;
  return all;
}

// Runs one benchmark. `arguments` holds its function, and then the `host` that leads to the
// command.
inline void run_benchmark(sycl::queue& q, const void* const* arguments,
                          std::optional<sycl::event>* /*event*/) {
  try {
    const auto function = reinterpret_cast<void (*)(state&)>(const_cast<void*>(arguments[0]));
    state s(q, *static_cast<const host*>(arguments[1]));
    function(s);
  } catch (const leave&) {  // NOLINT(bugprone-empty-catch)
  }
}

inline bool add(const char* name, void (*function)(state&)) {
  benchmarks().push_back({name, {run_benchmark, reinterpret_cast<void*>(function)}});
  return true;
}

// The command lists the benchmarks through this function. It returns null past the last one.
extern "C" __attribute__((used, visibility("default"))) inline const benchmark*
sycl_clock_benchmark(std::size_t index) {
  return index < benchmarks().size() ? &benchmarks()[index] : nullptr;
}

}  // namespace detail
}  // namespace sycl_clock

#define SYCL_CLOCK_DETAIL_JOIN(a, b) a##b
#define SYCL_CLOCK_DETAIL_NAME(count) SYCL_CLOCK_DETAIL_JOIN(sycl_clock_added_, count)

// Registers a function, or one instance of a template, under the name that is written here.
#define SYCL_CLOCK_BENCH(...)                                              \
  [[maybe_unused]] static const bool SYCL_CLOCK_DETAIL_NAME(__COUNTER__) = \
      ::sycl_clock::detail::add(#__VA_ARGS__, __VA_ARGS__)

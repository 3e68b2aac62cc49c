#include "counting.hpp"

#include <cstdlib>
#include <cstring>

namespace sycl_clock::observer {
namespace {

// A question holds a launch up for some milliseconds. So once questions have taken this long in
// all, a refused one is asked again only when the number of launches has doubled, or this much
// later.
constexpr std::int64_t kAskEveryNs = 1'000'000'000;

std::atomic<bool> has_plan{false};

// The reader's plans, with a line feed after each.
const char* plans() {
  static const char* const text = secure_getenv("SYCL_CLOCK_OBSERVER_COUNTERS");
  return text;
}

}  // namespace

bool is_counting() { return is_attached ? has_plan.load() : plans() != nullptr; }

std::vector<std::string> split(std::string_view text, char ending) {
  std::vector<std::string> parts;
  for (std::size_t end = 0; (end = text.find(ending)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return parts;
}

// The value is written as its bits, since the program's locale would change its digits.
std::string metric_line(std::string_view name, double value) {
  log(std::string(name) + " is " + std::to_string(value));
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return std::string(name) + ' ' + std::to_string(bits) + '\n';
}

std::string Counting::plan_for(const Work& work, Api api) {
  Progress& kernel = kernels_[work.kernel];
  const std::uint64_t earlier = kernel.launches++;
  if (has_failed_ || kernel.is_done) {
    return {};
  }
  kernel.began_ns = now_ns();
  if (is_attached) {
    kernel.is_done = true;
    return plan_;
  }
  if (asking_ns_ > kAskEveryNs && (earlier & (earlier - 1)) != 0 && !kernel.was_counted &&
      kernel.began_ns - kernel.asked_ns < kAskEveryNs) {
    return {};
  }
  const Answer answer = channel().ask({0, kernel.began_ns, work, this_thread(), api});
  const auto plan = static_cast<std::size_t>(answer) - static_cast<std::size_t>(Answer::Count);
  kernel = {kernel.launches, kernel.began_ns, now_ns(), answer == Answer::Never,
            answer >= Answer::Count};
  asking_ns_ += kernel.asked_ns - kernel.began_ns;
  return kernel.was_counted ? split(plans(), '\n').at(plan) : "";
}

void Counting::report(std::uint32_t kernel, std::string_view metrics) {
  channel().write(Tag::Counted, Counted{kernels_[kernel].began_ns, now_ns(), kernel}, metrics);
}

void Counting::fail(const std::string& why) {
  has_failed_ = true;
  note("no counters are read, since " + why);
}

void Counting::set_plan(const char* plan) {
  plan_ = plan;
  has_plan = !plan_.empty();
  has_failed_ = false;
  kernels_.clear();
}

// An empty plan ends the counting.
SYCL_CLOCK_ENTRY void sycl_clock_count(const char* plan) {
  observe([&] {
    const std::lock_guard hold(counting().lock);
    counting().set_plan(plan);
  });
}

}  // namespace sycl_clock::observer

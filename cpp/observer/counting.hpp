// Decides at which launches the hardware's counters are read, which the reader chooses.
//
// A *plan* is the names of the metrics to read at one launch, with a space after each.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "channel.hpp"

namespace sycl_clock::observer {

// Whether any launch may be counted.
bool is_counting();

std::vector<std::string> split(std::string_view text, char ending);

// The line of a `Counted` record for one metric.
std::string metric_line(std::string_view name, double value);

// Every function needs `lock`.
class Counting {
 public:
  std::mutex lock;

  // Gives the plan for a launch that the calling thread is about to make, or nothing.
  std::string plan_for(const Work& work, Api api);
  // Reports a launch that was counted.
  void report(std::uint32_t kernel, std::string_view metrics);
  // Says why counters cannot be read, and tries no more.
  void fail(const std::string& why);
  // In an attached process, the next launch of each kernel gets this plan.
  void set_plan(const char* plan);

 private:
  struct Progress {
    std::uint64_t launches = 0;
    // When its last plan was wanted, and when that was answered.
    std::int64_t began_ns = 0;
    std::int64_t asked_ns = 0;
    bool is_done = false;
    bool was_counted = false;
  };

  std::unordered_map<std::uint32_t, Progress> kernels_;
  std::string plan_;
  bool has_failed_ = false;
  std::int64_t asking_ns_ = 0;
};

inline Counting& counting() { return of_process<Counting>(); }

}  // namespace sycl_clock::observer

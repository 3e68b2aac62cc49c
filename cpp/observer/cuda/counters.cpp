#include "counters.hpp"

#include "../counting.hpp"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <map>
#include <shared_mutex>
#include <stdexcept>
#include <utility>

namespace sycl_clock::observer::cuda {
namespace {

void* library = nullptr;

void check(CUptiResult result, const char* function) {
  if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
    throw std::runtime_error(
        "the driver lets only root read them. Run as root, in a container with the capability "
        "SYS_ADMIN, or load the module nvidia with NVreg_RestrictProfilingToAdminUsers=0");
  }
  if (result != CUPTI_SUCCESS) {
    throw std::runtime_error(std::string(function) + " fails with CUPTI's error " +
                             std::to_string(result) +
                             ". They need CUPTI 12.6 or later, with its libnvperf_host.so, and a "
                             "GPU on which no other profiler runs");
  }
}

// Each function takes one struct, which begins with its size and a null.
#define ASKED(Struct, ...) (Struct{Struct##_STRUCT_SIZE, nullptr, __VA_ARGS__})
#define TRY(function, asked) attempt(SYCL_CLOCK_FIND(library, function), asked)
#define MUST(function, asked) must(SYCL_CLOCK_FIND(library, function), #function, asked)

template <class Struct>
CUptiResult attempt(CUptiResult (*function)(Struct*), Struct&& asked) {
  return function == nullptr ? CUPTI_ERROR_NOT_SUPPORTED : function(&asked);
}

template <class Struct>
Struct must(CUptiResult (*function)(Struct*), const char* name, Struct asked) {
  check(function == nullptr ? CUPTI_ERROR_NOT_SUPPORTED : function(&asked), name);
  return asked;
}

// What reads the metrics of a plan that one model of GPU has.
struct Config {
  CUpti_Profiler_Host_Object* host = nullptr;
  std::vector<std::string> wanted;
  std::vector<const char*> names;
  std::vector<std::uint8_t> image;
};

void make(Config& config, const char* chip, CUcontext context, const std::string& plan) {
  auto counters = MUST(cuptiProfilerGetCounterAvailability,
                       ASKED(CUpti_Profiler_GetCounterAvailability_Params, context));
  std::vector<std::uint8_t> available(counters.counterAvailabilityImageSize);
  counters.pCounterAvailabilityImage = available.data();
  MUST(cuptiProfilerGetCounterAvailability, counters);
  config.host = MUST(cuptiProfilerHostInitialize,
                     ASKED(CUpti_Profiler_Host_Initialize_Params,
                           CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip, available.data()))
                    .pHostObject;
  config.wanted = split(plan, ' ');
  config.names.clear();
  for (const std::string& wanted : config.wanted) {
    const char* name = wanted.c_str();
    // After one name that it does not know, CUPTI would refuse every other.
    if (TRY(cuptiProfilerHostGetMetricProperties,
            ASKED(CUpti_Profiler_Host_GetMetricProperties_Params, config.host, name)) ==
        CUPTI_SUCCESS) {
      config.names.push_back(name);
    } else {
      log("this GPU has no metric " + wanted);
    }
  }
  // Metrics that are added one by one each get a run of the kernel, and some then read wrong.
  MUST(cuptiProfilerHostConfigAddMetrics,
       ASKED(CUpti_Profiler_Host_ConfigAddMetrics_Params, config.host, config.names.data(),
             config.names.size()));
  std::vector<std::uint8_t> image(
      MUST(cuptiProfilerHostGetConfigImageSize,
           ASKED(CUpti_Profiler_Host_GetConfigImageSize_Params, config.host))
          .configImageSize);
  MUST(cuptiProfilerHostGetConfigImage,
       ASKED(CUpti_Profiler_Host_GetConfigImage_Params, config.host, image.size(), image.data()));
  config.image = std::move(image);
}

Config& config_for(CUcontext context, const std::string& plan) {
  MUST(cuptiProfilerInitialize, ASKED(CUpti_Profiler_Initialize_Params));
  CUdevice device = 0;
  SYCL_CLOCK_FIND(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), cuCtxGetDevice)(&device);
  const char* const chip = MUST(cuptiDeviceGetChipName, ASKED(CUpti_Device_GetChipName_Params,
                                                              static_cast<std::size_t>(device)))
                               .pChipName;
  Config& config = of_process<std::map<std::string, Config>>()[chip + plan];
  if (config.image.empty()) {
    make(config, chip, context, plan);
  }
  return config;
}

// The profiler, for one launch.
class Range {
 public:
  Range(CUcontext context, const std::string& plan) : config_(config_for(context, plan)) {
    profiler_ = MUST(cuptiRangeProfilerEnable, ASKED(CUpti_RangeProfiler_Enable_Params, context))
                    .pRangeProfilerObject;
  }
  ~Range() { TRY(cuptiRangeProfilerDisable, ASKED(CUpti_RangeProfiler_Disable_Params, profiler_)); }
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;

  void start() {
    data_.resize(MUST(cuptiRangeProfilerGetCounterDataSize,
                      ASKED(CUpti_RangeProfiler_GetCounterDataSize_Params, profiler_,
                            config_.names.data(), config_.names.size(), 1, 1))
                     .counterDataSize);
    MUST(cuptiRangeProfilerCounterDataImageInitialize,
         ASKED(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, profiler_, data_.size(),
               data_.data()));
    MUST(cuptiRangeProfilerSetConfig,
         ASKED(CUpti_RangeProfiler_SetConfig_Params, profiler_, config_.image.size(),
               config_.image.data(), data_.size(), data_.data(), CUPTI_AutoRange,
               CUPTI_KernelReplay, 1, 1, 1, 0, 1));
    MUST(cuptiRangeProfilerStart, ASKED(CUpti_RangeProfiler_Start_Params, profiler_));
  }

  // Gives the text of the record, which is empty if the driver has refused the launch.
  std::string stop() {
    MUST(cuptiRangeProfilerStop, ASKED(CUpti_RangeProfiler_Stop_Params, profiler_));
    MUST(cuptiRangeProfilerDecodeData, ASKED(CUpti_RangeProfiler_DecodeData_Params, profiler_));
    if (MUST(cuptiRangeProfilerGetCounterDataInfo,
             ASKED(CUpti_RangeProfiler_GetCounterDataInfo_Params, data_.data(), data_.size()))
            .numTotalRanges == 0) {
      return {};
    }
    std::vector<double> values(config_.names.size());
    MUST(cuptiProfilerHostEvaluateToGpuValues,
         ASKED(CUpti_Profiler_Host_EvaluateToGpuValues_Params, config_.host, data_.data(),
               data_.size(), 0, config_.names.data(), values.size(), values.data()));
    std::string text;
    for (std::size_t index = 0; index < values.size(); ++index) {
      text += metric_line(config_.names[index], values[index]);
    }
    return text;
  }

 private:
  Config& config_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> data_;
};

#undef ASKED
#undef TRY
#undef MUST

// What a thread keeps between the two callbacks of a command.
struct Submitting {
  std::shared_lock<std::shared_mutex> among_others;
  std::unique_lock<std::shared_mutex> alone;
  std::uint32_t kernel = 0;
  std::unique_ptr<Range> range;
};
thread_local Submitting* submitting = nullptr;

struct Turns : std::shared_mutex {};

}  // namespace

void before_command(const Cupti& cupti, CUcontext context, const Work& work) {
  if (!is_counting() || captures > 0 || submitting != nullptr) {
    return;
  }
  auto own = std::make_unique<Submitting>();
  own->kernel = work.kernel;
  std::unique_lock hold(counting().lock);
  const std::string plan = work.kernel == 0 ? "" : counting().plan_for(work, Api::Cuda);
  hold.unlock();
  std::shared_mutex& turns = of_process<Turns>();
  if (plan.empty()) {
    own->among_others = std::shared_lock(turns);
  } else {
    own->alone = std::unique_lock(turns);
    hold.lock();
    library = cupti.library;
    try {
      auto range = std::make_unique<Range>(context, plan);
      range->start();
      own->range = std::move(range);
      is_next_counted = true;
    } catch (const std::runtime_error& error) {
      counting().fail(error.what());
    }
  }
  submitting = own.release();
}

bool after_command() {
  const std::unique_ptr<Submitting> own(std::exchange(submitting, nullptr));
  if (!own || !own->range) {
    return false;
  }
  const std::lock_guard hold(counting().lock);
  try {
    const std::string metrics = own->range->stop();
    own->range.reset();
    counting().report(own->kernel, metrics);
  } catch (const std::runtime_error& error) {
    counting().fail(error.what());
  }
  return true;
}

}  // namespace sycl_clock::observer::cuda

#else

namespace sycl_clock::observer::cuda {

void before_command(const Cupti& /*cupti*/, CUcontext /*context*/, const Work& /*work*/) {
  if (is_counting()) {
    const std::lock_guard hold(counting().lock);
    counting().fail("sycl-clock was built with the headers of a CUPTI before 12.6");
  }
}

bool after_command() { return false; }

}  // namespace sycl_clock::observer::cuda

#endif

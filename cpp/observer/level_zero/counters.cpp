#include "counters.hpp"

#include <algorithm>
#include <stdexcept>

#include "../counting.hpp"

namespace sycl_clock::observer::level_zero {
namespace {

// A kernel that runs longer is taken to wait for something that the program has yet to do.
constexpr std::uint64_t kLongestLaunchNs = 10'000'000'000;

constexpr const char* kNoMetrics =
    "Level Zero has no metrics. Install Intel's metrics discovery and metrics library "
    "(libigdmd.so.1 and libigdml.so.1), and start the program with ZET_ENABLE_METRICS=1";
constexpr const char* kNoPermission =
    "the driver refuses a query, as it does without permission. As root, run `sysctl "
    "dev.i915.perf_stream_paranoid=0` or `sysctl dev.xe.observation_paranoid=0`";
constexpr const char* kNotImmediate =
    "no counters are read within a graph, or where the runtime batches its commands. For the "
    "latter, set UR_L0_USE_IMMEDIATE_COMMANDLISTS=1";
constexpr const char* kFailed = "a query of Level Zero's metrics has failed";

// The driver has one group active at a time, so another thread's launch goes uncounted meanwhile.
std::atomic<bool> is_any_open{false};

template <class Function, class... Arguments>
void must(const char* why, Function function, Arguments... arguments) {
  if (function == nullptr || function(arguments...) != ZE_RESULT_SUCCESS) {
    throw std::runtime_error(why);
  }
}

// Level Zero gives a list's length first, and then the list.
template <class Item, class Function, class Handle>
std::vector<Item> listed(Function function, Handle handle) {
  std::uint32_t count = 0;
  must(kNoMetrics, function, handle, &count, nullptr);
  std::vector<Item> items(count);
  must(kNoMetrics, function, handle, &count, items.data());
  return items;
}

#define API(name) SYCL_CLOCK_FIND(loader().library, name)

double number(const zet_typed_value_t& value) {
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): the type tells the member.
  switch (value.type) {
    case ZET_VALUE_TYPE_UINT32:
      return value.value.ui32;
    case ZET_VALUE_TYPE_UINT64:
      return static_cast<double>(value.value.ui64);
    case ZET_VALUE_TYPE_FLOAT32:
      return value.value.fp32;
    case ZET_VALUE_TYPE_FLOAT64:
      return value.value.fp64;
    default:
      return value.value.b8;
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
}

// What the metrics are set against, in the same form.
std::string sizes_of(ze_device_handle_t device) {
  auto facts = blank<ze_device_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  loader().zeDeviceGetProperties(device, &facts);
  auto rates =
      blank<ze_device_memory_ext_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_EXT_PROPERTIES);
  auto memory = blank<ze_device_memory_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
  memory.pNext = &rates;
  std::uint32_t count = 1;
  API(zeDeviceGetMemoryProperties)(device, &count, &memory);
  const bool has_rate = rates.bandwidthUnit == ZE_BANDWIDTH_UNIT_BYTES_PER_NANOSEC;
  return metric_line("engines",
                     facts.numSlices * facts.numSubslicesPerSlice * facts.numEUsPerSubslice) +
         metric_line("lanes", facts.physicalEUSimdWidth) +
         metric_line("bytes_per_ns", has_rate ? rates.readBandwidth : 0);
}

}  // namespace

std::unique_ptr<Query> Query::begin(ze_command_list_handle_t list, const Lists::Description& of,
                                    const Work& work, std::vector<ze_event_handle_t> waits) {
  const std::lock_guard hold(counting().lock);
  if (!of.is_immediate) {
    static std::once_flag once;
    std::call_once(once, note, kNotImmediate);
    return nullptr;
  }
  const std::string plan = is_any_open ? "" : counting().plan_for(work, Api::LevelZero);
  if (plan.empty()) {
    return nullptr;
  }
  auto query = std::make_unique<Query>();
  query->kernel_ = work.kernel;
  query->list_ = list;
  query->of_ = of;
  try {
    if (query->choose_group(plan)) {
      query->open(waits);
      is_next_counted = true;
      return query;
    }
  } catch (const std::runtime_error& error) {
    counting().fail(error.what());
  }
  return nullptr;
}

// Takes the group that has the most of a plan's metrics, if any has one.
bool Query::choose_group(const std::string& plan) {
  const std::vector<std::string> wanted = split(plan, ' ');
  const auto groups = listed<zet_metric_group_handle_t>(API(zetMetricGroupGet), of_.device);
  if (groups.empty()) {
    throw std::runtime_error(kNoMetrics);
  }
  std::ptrdiff_t most = 0;
  for (zet_metric_group_handle_t group : groups) {
    zet_metric_group_properties_t facts{};
    facts.stype = ZET_STRUCTURE_TYPE_METRIC_GROUP_PROPERTIES;
    must(kNoMetrics, API(zetMetricGroupGetProperties), group, &facts);
    if ((facts.samplingType & ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED) == 0) {
      continue;
    }
    std::vector<std::string> names;
    for (zet_metric_handle_t metric : listed<zet_metric_handle_t>(API(zetMetricGet), group)) {
      zet_metric_properties_t of_metric{};
      of_metric.stype = ZET_STRUCTURE_TYPE_METRIC_PROPERTIES;
      must(kNoMetrics, API(zetMetricGetProperties), metric, &of_metric);
      names.emplace_back(std::data(of_metric.name));
    }
    const auto count = std::count_if(wanted.begin(), wanted.end(), [&](const std::string& name) {
      return std::find(names.begin(), names.end(), name) != names.end();
    });
    if (count > most) {
      most = count;
      group_ = group;
      names_ = std::move(names);
    }
  }
  return group_ != nullptr;
}

void Query::open(std::vector<ze_event_handle_t>& waits) {
  is_any_open = true;
  must(kNoPermission, API(zetContextActivateMetricGroups), of_.context, of_.device, 1U, &group_);
  const zet_metric_query_pool_desc_t one_query{ZET_STRUCTURE_TYPE_METRIC_QUERY_POOL_DESC, nullptr,
                                               ZET_METRIC_QUERY_POOL_TYPE_PERFORMANCE, 1};
  must(kNoPermission, API(zetMetricQueryPoolCreate), of_.context, of_.device, group_, &one_query,
       &pool_);
  must(kFailed, API(zetMetricQueryCreate), pool_, 0U, &query_);
  const ze_event_pool_desc_t one_event{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                       ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
  must(kFailed, loader().zeEventPoolCreate, of_.context, &one_event, 0U, nullptr, &events_);
  const ze_event_desc_t for_host{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, ZE_EVENT_SCOPE_FLAG_HOST,
                                 ZE_EVENT_SCOPE_FLAG_HOST};
  must(kFailed, loader().zeEventCreate, events_, &for_host, &ended_);
  // Neither earlier commands nor the wait for others may count.
  must(kFailed, loader().zeCommandListAppendBarrier, list_, nullptr, 0U, nullptr);
  if (!waits.empty()) {
    must(kFailed, API(zeCommandListAppendWaitOnEvents), list_,
         static_cast<std::uint32_t>(waits.size()), waits.data());
  }
  must(kFailed, API(zetCommandListAppendMetricQueryBegin), list_, query_);
  is_in_use_ = true;
}

void Query::end() {
  try {
    must(kFailed, loader().zeCommandListAppendBarrier, list_, nullptr, 0U, nullptr);
    must(kFailed, API(zetCommandListAppendMetricQueryEnd), list_, query_, ended_, 0U, nullptr);
    must("a kernel had not ended after 10 s. Leave it out with --filter",
         loader().zeEventHostSynchronize, ended_, kLongestLaunchNs);
    is_in_use_ = false;
    const std::lock_guard hold(counting().lock);
    counting().report(kernel_, values() + sizes_of(of_.device));
  } catch (const std::runtime_error& error) {
    const std::lock_guard hold(counting().lock);
    counting().fail(error.what());
  }
}

// A card of several tiles gives each metric once for each.
std::string Query::values() const {
  std::size_t bytes = 0;
  must(kFailed, API(zetMetricQueryGetData), query_, &bytes, nullptr);
  std::vector<std::uint8_t> data(bytes);
  must(kFailed, API(zetMetricQueryGetData), query_, &bytes, data.data());
  std::uint32_t tiles = 0;
  std::uint32_t count = 0;
  const auto calculate = [&](std::uint32_t* counts, zet_typed_value_t* values) {
    must(kFailed, API(zetMetricGroupCalculateMultipleMetricValuesExp), group_,
         ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES, bytes, data.data(), &tiles, &count,
         counts, values);
  };
  calculate(nullptr, nullptr);
  std::vector<std::uint32_t> counts(tiles);
  std::vector<zet_typed_value_t> values(count);
  calculate(counts.data(), values.data());
  std::string text;
  for (std::size_t index = 0; index < std::min<std::size_t>(count, values.size()); ++index) {
    text += metric_line(names_[index % names_.size()], number(values[index]));
  }
  return text;
}

Query::~Query() {
  if (is_in_use_ || group_ == nullptr) {
    return;
  }
  const auto destroy = [](auto function, auto handle) {
    if (handle != nullptr) {
      function(handle);
    }
  };
  destroy(loader().zeEventDestroy, ended_);
  destroy(loader().zeEventPoolDestroy, events_);
  destroy(API(zetMetricQueryDestroy), query_);
  destroy(API(zetMetricQueryPoolDestroy), pool_);
  API(zetContextActivateMetricGroups)(of_.context, of_.device, 0, nullptr);
  is_any_open = false;
}

#undef API

}  // namespace sycl_clock::observer::level_zero

#include "metrics.hpp"

#include <level_zero/zet_ddi.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include "entry.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

struct Metric {
  using Handle = zet_metric_handle_t;
  std::string_view name;
  std::uint64_t for_each_group = 0;
  float fixed = 0;
};

struct Group {
  using Handle = zet_metric_group_handle_t;
  std::vector<Metric> metrics;
  zet_metric_group_sampling_type_flags_t sampling = ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED;
};

std::vector<Group> groups_of_card() {
  const Metric read{"GPU_MEMORY_BYTE_READ", 3000};
  const Metric written{"GPU_MEMORY_BYTE_WRITE", 1000};
  const Metric occupancy{"XVE_THREADS_OCCUPANCY_ALL", 0, 75};
  const Metric stalled{"XVE_STALL", 0, 40};
  const Metric floats{"XVE_INST_EXECUTED_ALU0_ALL_UTILIZATION", 0, 20};
  const Metric turns{"XVE_INST_EXECUTED_FP32", 50};
  const Group older{{{"GtiReadThroughput", 3000},
                     {"GtiWriteThroughput", 1000},
                     {card().has_matrix_units ? "XveThreadOccupancy" : "EuThreadOccupancy", 0, 75},
                     {card().has_matrix_units ? "XveStall" : "EuStall", 0, 40}}};
  if (!card().has_matrix_units) {
    return {older};
  }
  if (card().is_before_xe2()) {
    return {older, {{read, written, occupancy, stalled, floats}}, {{turns}}};
  }
  const Metric hits{"L3_HIT", 9};
  const Metric misses{"L3_MISS", 1};
  return {{{read, written, occupancy, hits, misses, turns}},
          {{read, written, occupancy, stalled, floats, hits, misses}},
          {{occupancy, stalled, {"XVE_STALL_SBID", 0, 30}, {"XVE_STALL_BARRIER", 0, 5}}}};
}

// Each is listed a second time for sampling by time, which no query can use.
std::vector<Group>& groups() {
  static auto* const all = [] {
    auto* const list = new std::vector<Group>;
    for (Group group : groups_of_card()) {
      group.metrics.insert(group.metrics.begin(),
                           {{"GpuTime", 10}, {"AvgGpuCoreFrequencyMHz", 0, 1000}});
      list->push_back({group.metrics, ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED});
      list->push_back(group);
    }
    return list;
  }();
  return *all;
}

// A pool has one query, and both have the same handle.
struct Query {
  using Handle = zet_metric_query_handle_t;
  zet_metric_group_handle_t group;
  std::uint64_t work_groups = 0;
};

struct State {
  std::mutex lock;
  std::map<ze_command_list_handle_t, Query*> open;
  std::atomic<zet_metric_group_handle_t> active{nullptr};
};

State& state() {
  static auto* const one = new State;
  return *one;
}

template <class Item>
ze_result_t give_handles(std::vector<Item>& items, std::uint32_t* count,
                         typename Item::Handle* out) {
  std::vector<typename Item::Handle> handles(items.size());
  std::transform(items.begin(), items.end(), handles.begin(),
                 [](Item& item) { return handle_of(&item); });
  return give_list(handles, count, out);
}

ze_result_t get_groups(zet_device_handle_t /*device*/, std::uint32_t* count, Group::Handle* out) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it meanwhile.
  const bool is_enabled = std::getenv("ZET_ENABLE_METRICS") != nullptr;
  return is_enabled ? give_handles(groups(), count, out) : ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE;
}

ze_result_t describe_group(Group::Handle group, zet_metric_group_properties_t* properties) {
  cleared(properties).samplingType = object<Group>(group).sampling;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_metrics(Group::Handle group, std::uint32_t* count, Metric::Handle* out) {
  return give_handles(object<Group>(group).metrics, count, out);
}

ze_result_t describe_metric(Metric::Handle metric, zet_metric_properties_t* properties) {
  object<Metric>(metric).name.copy(cleared(properties).name, ZET_MAX_METRIC_NAME - 1);
  return ZE_RESULT_SUCCESS;
}

ze_result_t activate(zet_context_handle_t /*context*/, zet_device_handle_t /*device*/,
                     std::uint32_t count, Group::Handle* chosen) {
  state().active = count == 0 ? nullptr : *chosen;
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_pool(zet_context_handle_t /*context*/, zet_device_handle_t /*device*/,
                        Group::Handle group, const zet_metric_query_pool_desc_t* /*description*/,
                        zet_metric_query_pool_handle_t* pool) {
  if (faults().paranoid ||
      object<Group>(group).sampling != ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED) {
    return ZE_RESULT_ERROR_INVALID_ARGUMENT;
  }
  *pool = reinterpret_cast<zet_metric_query_pool_handle_t>(new Query{group});
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy_pool(zet_metric_query_pool_handle_t pool) {
  return destroy<Query>(reinterpret_cast<Query::Handle>(pool));
}

ze_result_t create_query(zet_metric_query_pool_handle_t pool, std::uint32_t /*index*/,
                         Query::Handle* query) {
  *query = reinterpret_cast<Query::Handle>(pool);
  return ZE_RESULT_SUCCESS;
}

ze_result_t begin(zet_command_list_handle_t list, Query::Handle query) {
  if (state().active != object<Query>(query).group) {
    throw Refusal(ZE_RESULT_ERROR_UNKNOWN, "a query's group is not the active one");
  }
  const std::scoped_lock hold(state().lock);
  state().open[list] = &object<Query>(query);
  return ZE_RESULT_SUCCESS;
}

ze_result_t end(zet_command_list_handle_t list, Query::Handle /*query*/, ze_event_handle_t signal,
                std::uint32_t /*wait_count*/, ze_event_handle_t* /*waits*/) {
  {
    const std::scoped_lock hold(state().lock);
    state().open.erase(list);
  }
  ze_command_list_dditable_t functions{};
  zeGetCommandListProcAddrTable(ZE_API_VERSION_CURRENT, &functions);
  return functions.pfnAppendSignalEvent(list, signal);
}

ze_result_t get_data(Query::Handle query, std::size_t* bytes, std::uint8_t* data) {
  *bytes = sizeof(std::uint64_t);
  if (data != nullptr) {
    std::memcpy(data, &object<Query>(query).work_groups, *bytes);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t calculate(Group::Handle group, zet_metric_group_calculation_type_t /*type*/,
                      std::size_t bytes, const std::uint8_t* data, std::uint32_t* tiles,
                      std::uint32_t* count, std::uint32_t* counts, zet_typed_value_t* values) {
  const std::vector<Metric>& metrics = object<Group>(group).metrics;
  std::uint64_t work_groups = 0;
  std::memcpy(&work_groups, data, bytes);
  *tiles = 1;
  *count = metrics.size();
  for (std::size_t index = 0; values != nullptr && index < metrics.size(); ++index) {
    const Metric& metric = metrics[index];
    *counts = *count;
    values[index] = {ZET_VALUE_TYPE_FLOAT32, {}};
    values[index].value.fp32 = metric.fixed;
    if (metric.for_each_group > 0) {
      values[index].type = ZET_VALUE_TYPE_UINT64;
      values[index].value.ui64 = metric.for_each_group * work_groups;
    }
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

void count_launch(ze_command_list_handle_t list, std::uint64_t groups) {
  if (state().active != nullptr) {
    const std::scoped_lock hold(state().lock);
    if (const auto query = state().open.find(list); query != state().open.end()) {
      query->second->work_groups += groups;
    }
  }
}

#define STAND_IN_TABLE(Name, name, ...)                                                    \
  extern "C" ze_result_t zetGet##Name##ProcAddrTable(ze_api_version_t /*version*/,         \
                                                     zet_##name##_dditable_t* pDdiTable) { \
    auto& table = *pDdiTable;                                                              \
    __VA_ARGS__;                                                                           \
    return ZE_RESULT_SUCCESS;                                                              \
  }

STAND_IN_TABLE(MetricGroup, metric_group, table.pfnGet = entry<get_groups>;
               table.pfnGetProperties = entry<describe_group>)
STAND_IN_TABLE(MetricGroupExp, metric_group_exp,
               table.pfnCalculateMultipleMetricValuesExp = entry<calculate>)
STAND_IN_TABLE(Metric, metric, table.pfnGet = entry<get_metrics>;
               table.pfnGetProperties = entry<describe_metric>)
STAND_IN_TABLE(Context, context, table.pfnActivateMetricGroups = entry<activate>)
STAND_IN_TABLE(MetricQueryPool, metric_query_pool, table.pfnCreate = entry<create_pool>;
               table.pfnDestroy = entry<destroy_pool>)
STAND_IN_TABLE(MetricQuery, metric_query, table.pfnCreate = entry<create_query>;
               table.pfnDestroy = nothing_to_do; table.pfnGetData = entry<get_data>)
STAND_IN_TABLE(CommandList, command_list, table.pfnAppendMetricQueryBegin = entry<begin>;
               table.pfnAppendMetricQueryEnd = entry<end>)

}  // namespace stand_in

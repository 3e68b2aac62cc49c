// Reads the hardware's counters for one launch, with a query of Level Zero's metrics. A query reads
// one group of metrics, and the kernel runs only once.
#pragma once

#include <level_zero/zet_api.h>

#include <memory>
#include <string>
#include <vector>

#include "../channel.hpp"
#include "lists.hpp"

namespace sycl_clock::observer::level_zero {

class Query {
 public:
  // Begins one if the launch is to be counted. The launch waits for `waits`.
  static std::unique_ptr<Query> begin(ze_command_list_handle_t list, const Lists::Description& of,
                                      const Work& work, std::vector<ze_event_handle_t> waits);
  // Waits for the launch, and reports it.
  void end();

  Query() = default;
  ~Query();
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;

 private:
  bool choose_group(const std::string& plan);
  void open(std::vector<ze_event_handle_t>& waits);
  [[nodiscard]] std::string values() const;

  std::uint32_t kernel_ = 0;
  ze_command_list_handle_t list_ = nullptr;
  Lists::Description of_{};
  zet_metric_group_handle_t group_ = nullptr;
  std::vector<std::string> names_;
  zet_metric_query_pool_handle_t pool_ = nullptr;
  zet_metric_query_handle_t query_ = nullptr;
  ze_event_pool_handle_t events_ = nullptr;
  ze_event_handle_t ended_ = nullptr;
  // Whether the device may still use the query, which must then stay.
  bool is_in_use_ = false;
};

}  // namespace sycl_clock::observer::level_zero

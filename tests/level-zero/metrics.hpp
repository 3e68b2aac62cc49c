// Queries of metrics. The groups and the names are those of Intel's metrics discovery library for
// each card, cut down to a few. The CPU has no such counters, so the values are made up: each is a
// fixed percentage, or a fixed amount for each work-group that was launched within the query.
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>

namespace stand_in {

// Adds a launch to the query that is open on its list, if there is one.
void count_launch(ze_command_list_handle_t list, std::uint64_t groups);

}  // namespace stand_in

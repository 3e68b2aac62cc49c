// Unified shared memory. Every kind is ordinary memory of the process, which the CPU device reads.
#pragma once

#include <cstddef>

#include "entry.hpp"

namespace stand_in {

// The size of the allocation of this kind that starts at `address`, or 0 if there is none.
std::size_t bytes_from(const void* address, ze_memory_type_t kind);

}  // namespace stand_in

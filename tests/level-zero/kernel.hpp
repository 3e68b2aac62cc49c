// Kernels: their arguments, their work-groups and their launches.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cpu.hpp"
#include "entry.hpp"
#include "spirv.hpp"

namespace stand_in {

// As in Level Zero, the caller keeps two threads from using one kernel at once.
struct Kernel {
  using Handle = ze_kernel_handle_t;
  using Sides = std::array<std::size_t, 3>;

  // Queues the kernel after `waits`, with the arguments that it has now, and returns its event.
  [[nodiscard]] cl_event launch(cl_command_queue queue, const ze_group_count_t& groups,
                                const std::vector<cl_event>& waits) const;

  // A kernel of its own, with the arguments that this one has now.
  [[nodiscard]] Kernel copy() const;

  // Its arguments' words that point into device memory.
  [[nodiscard]] std::vector<const void*> device_memory() const;

  std::string name;
  Signature signature;
  Shared<cl_kernel> on_cpu;
  // Whether it reads the cycle counter, which sets its pace.
  bool reads_cycles = false;
  std::map<std::uint32_t, std::vector<char>> arguments;
  Sides group = {1, 1, 1};
  Sides offset = {};
};

}  // namespace stand_in

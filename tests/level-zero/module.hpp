// Modules: SPIR-V that is held against the card's limits and then built for the CPU device.
#pragma once

#include <map>
#include <string>

#include "cpu.hpp"
#include "entry.hpp"
#include "spirv.hpp"

namespace stand_in {

struct Module {
  using Handle = ze_module_handle_t;

  Shared<cl_program> program;
  std::map<std::string, Signature> kernels;
  // SYCL's disk cache keeps this and hands it back in later runs. It is the SPIR-V before the edits
  // for the CPU device, so each run applies its own faults and the cache never goes stale.
  Spirv::Words native_binary;
  bool reads_cycles = false;
};

}  // namespace stand_in

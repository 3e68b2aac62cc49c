#include "module.hpp"

#include <vector>

#include "cores.hpp"
#include "matrix.hpp"
#include "settings.hpp"

namespace stand_in {
namespace {

// The clocks that a kernel can read. Intel's GPU compiler has the first two, and the CPU device the
// last two.
constexpr const char* kCycleCounter = "_Z23intel_get_cycle_counterv";
constexpr const char* kSubGroupClock = "_Z20clock_read_sub_groupv";
constexpr const char* kDeviceClock = "_Z17clock_read_devicev";

struct BuildLog {
  using Handle = ze_module_build_log_handle_t;
  std::string text;
};

// The reason why a module does not build, which becomes its log.
using BuildError = std::invalid_argument;

void add_parts(const std::uint8_t* bytes, std::size_t size, const ze_module_constants_t* constants,
               std::vector<Spirv>& parts) {
  for (Spirv& part : Spirv::read(bytes, size)) {
    for (std::uint32_t at = 0; constants != nullptr && at < constants->numConstants; ++at) {
      part.specialize(constants->pConstantIds[at], constants->pConstantValues[at]);
    }
    parts.push_back(std::move(part));
  }
}

// A module has several parts when SYCL links one of its device libraries to a kernel.
std::vector<Spirv> parts_of(const ze_module_desc_t& description) {
  std::vector<Spirv> parts;
  const auto* const linked = chained<ze_module_program_exp_desc_t>(
      description.pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC);
  if (linked == nullptr) {
    add_parts(description.pInputModule, description.inputSize, description.pConstants, parts);
  }
  for (std::uint32_t at = 0; linked != nullptr && at < linked->count; ++at) {
    add_parts(linked->pInputModules[at], linked->inputSizes[at],
              linked->pConstants == nullptr ? nullptr : linked->pConstants[at], parts);
  }
  return parts;
}

void refuse_what_the_card_lacks(const Spirv& part) {
  if (part.declares_fp64() && !card().has_fp64) {
    throw BuildError("the module declares Float64, and this card has no double precision");
  }
  const std::map<std::string, bool> has_clock = {
      {kCycleCounter, !faults().no_clock},
      {kSubGroupClock, !faults().no_clock && !faults().old_compiler},
      {kDeviceClock, false}};
  for (const auto& [clock, has] : has_clock) {
    if (!has && part.imports(clock)) {
      throw BuildError("undefined reference to `" + clock + "`");
    }
  }
  const auto& sizes = card().sub_group_sizes;
  for (const auto& [name, kernel] : part.kernels()) {
    const std::uint32_t size = kernel.sub_group_size;
    if (size != 0 && std::count(sizes.begin(), sizes.end(), size) == 0) {
      throw BuildError(name + " needs sub-groups of " + std::to_string(size) +
                       ", which this card lacks");
    }
  }
}

void check_build(cl_int status, cl_program program) {
  if (status == CL_SUCCESS) {
    return;
  }
  std::size_t size = 0;
  clGetProgramBuildInfo(program, cpu().device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
  std::string log(size, '\0');
  clGetProgramBuildInfo(program, cpu().device, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr);
  throw BuildError("the CPU device behind the stand-in failed with OpenCL error " +
                   std::to_string(status) + ": " + log);
}

Shared<cl_program> compile(cl_program created, cl_int status, const char* options) {
  const Shared<cl_program> program(created, clReleaseProgram);
  check_build(status, created);
  check_build(cpu().driver->clCompileProgram(created, 0, nullptr, options, 0, nullptr, nullptr,
                                             nullptr, nullptr),
              created);
  return program;
}

Shared<cl_program> compile_spirv(const Spirv::Words& words) {
  cl_int status = CL_SUCCESS;
  cl_program created = cpu().driver->clCreateProgramWithIL(cpu().context, words.data(),
                                                           words.size() * sizeof words[0], &status);
  return compile(created, status, "");
}

Shared<cl_program> compile_opencl_c(const char* source) {
  cl_int status = CL_SUCCESS;
  cl_program created = clCreateProgramWithSource(cpu().context, 1, &source, nullptr, &status);
  return compile(created, status, "-cl-std=CL3.0");
}

Module build(std::vector<Spirv> parts) {
  Module module;
  std::vector<Shared<cl_program>> owned;
  bool has_matrices = false;
  const bool has_ramp = faults().ramp.count() > 0;
  for (Spirv& part : parts) {
    refuse_what_the_card_lacks(part);
    module.kernels.merge(part.kernels());
    const Spirv::Words words = part.words();
    module.native_binary.insert(module.native_binary.end(), words.begin(), words.end());
    module.reads_cycles |= part.imports(kCycleCounter);
    part.rename_import(kCycleCounter, has_ramp ? kRampingCounter : kSubGroupClock);
    part.remove_cache_controls();
    has_matrices |= replace_matrix_instructions(part);
    owned.push_back(compile_spirv(part.words()));
  }
  if (module.reads_cycles && has_ramp) {
    owned.push_back(compile_opencl_c(ramping_counter().c_str()));
  }
  if (has_matrices && !card().has_matrix_units) {
    throw BuildError("the module multiplies matrices, and this card has no matrix units");
  }
  if (has_matrices) {
    owned.push_back(compile_opencl_c(matrix_functions()));
  }
  const std::vector<cl_program> objects = handles(owned);
  cl_int status = CL_SUCCESS;
  module.program = {cpu().driver->clLinkProgram(cpu().context, 0, nullptr, "", objects.size(),
                                                objects.data(), nullptr, nullptr, &status),
                    clReleaseProgram};
  check_build(status, module.program.get());
  return module;
}

// The build flags are for Intel's GPU compiler, and are left out.
ze_result_t create(ze_context_handle_t /*context*/, ze_device_handle_t /*device*/,
                   const ze_module_desc_t* description, ze_module_handle_t* module,
                   ze_module_build_log_handle_t* log) {
  ze_result_t result = ZE_RESULT_SUCCESS;
  std::string text;
  try {
    *module = handle_of(new Module(build(parts_of(*description))));
  } catch (const BuildError& error) {
    result = ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
    text = error.what();
  }
  if (log != nullptr) {
    *log = handle_of(new BuildLog{text});
  }
  return result;
}

// No flag is set, since a module with an unresolved import does not build.
ze_result_t properties(ze_module_handle_t /*module*/, ze_module_properties_t* properties) {
  cleared(properties);
  return ZE_RESULT_SUCCESS;
}

ze_result_t native_binary(ze_module_handle_t module, std::size_t* size, std::uint8_t* bytes) {
  const Spirv::Words& words = object<Module>(module).native_binary;
  *size = words.size() * sizeof words[0];
  if (bytes != nullptr) {
    std::memcpy(bytes, words.data(), *size);
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t kernel_names(ze_module_handle_t module, std::uint32_t* count, const char** names) {
  const std::uint32_t room = names == nullptr ? 0 : *count;
  *count = 0;
  for (const auto& [name, kernel] : object<Module>(module).kernels) {
    if (*count < room) {
      names[(*count)++] = name.c_str();
    } else if (room == 0) {
      ++*count;
    }
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t log_text(ze_module_build_log_handle_t log, std::size_t* size, char* buffer) {
  return give_text(object<BuildLog>(log).text, size, buffer);
}

}  // namespace

extern "C" ze_result_t zeGetModuleProcAddrTable(ze_api_version_t /*version*/,
                                                ze_module_dditable_t* pDdiTable) {
  pDdiTable->pfnCreate = entry<create>;
  pDdiTable->pfnDestroy = entry<destroy<Module>>;
  pDdiTable->pfnGetProperties = entry<properties>;
  pDdiTable->pfnGetNativeBinary = entry<native_binary>;
  pDdiTable->pfnGetKernelNames = entry<kernel_names>;
  return ZE_RESULT_SUCCESS;
}

extern "C" ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t /*version*/,
                                                        ze_module_build_log_dditable_t* pDdiTable) {
  pDdiTable->pfnGetString = entry<log_text>;
  pDdiTable->pfnDestroy = entry<destroy<BuildLog>>;
  return ZE_RESULT_SUCCESS;
}

}  // namespace stand_in

// The source for OpenCL. It is a layer of the ICD loader, which OPENCL_LAYERS names.
#include <cstdlib>
#include <string_view>

#include "../wrapped.hpp"
#include "commands.hpp"
#include "profiling.hpp"

namespace sycl_clock::observer::opencl {
namespace {

// Counts a call's time as a cost to the host.
template <Cost cost>
struct Costs {
  template <class Real, class... Arguments>
  static auto call(Real real, Arguments... arguments) {
    if (!is_recording) {
      return real(arguments...);
    }
    const struct Timer {
      std::int64_t began = now_ns();
      ~Timer() {
        observe([&] {
          channel().spent(began, cost);
          if (cost == Cost::Waiting) {
            queues().read();
          }
        });
      }
    } timer;
    return real(arguments...);
  }
};

struct CreateKernel {
  template <class Real, class... Arguments>
  static cl_kernel call(Real real, Arguments... arguments) {
    cl_kernel kernel = Costs<Cost::Jit>::call(real, arguments...);
    observe([&] { queues().made(kernel); });
    return kernel;
  }
};

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* wanted) {
  cl_uint own = 0;
  cl_uint* const count = wanted == nullptr ? &own : wanted;
  const cl_int result =
      Costs<Cost::Jit>::call(next->clCreateKernelsInProgram, program, room, kernels, count);
  for (cl_uint index = 0; result == CL_SUCCESS && kernels != nullptr && index < *count; ++index) {
    observe([&] { queues().made(kernels[index]); });
  }
  return result;
}

struct CreateGraph {
  template <class Real, class... Rest>
  static cl_command_buffer_khr call(Real real, cl_uint count, const cl_command_queue* given,
                                    Rest... rest) {
    cl_command_buffer_khr graph = real(count, given, rest...);
    if (graph != nullptr) {
      observe([&] { queues().made(graph, *given); });
    }
    return graph;
  }
};

struct AddKernelToGraph {
  template <class Real, class... Rest>
  static cl_int call(Real real, cl_command_buffer_khr graph, Rest... rest) {
    observe([&] { queues().added_kernel(graph); });
    return real(graph, rest...);
  }
};

using Allocates = Costs<Cost::Allocation>;

// Unified shared memory and graphs are extensions, whose functions a program asks for by name.
struct FindExtension {
  template <class Real, class... Arguments>
  static void* call(Real real, Arguments... arguments) {
    void* const found = real(arguments...);
    const std::string_view name =
        found == nullptr ? "" : std::get<const char*>(std::tuple(arguments...));
#define SYCL_CLOCK_WRAP(function, ...)                         \
  if (name == #function) {                                     \
    return wrapped_address<__VA_ARGS__, function##_fn>(found); \
  }
    SYCL_CLOCK_WRAP(clCreateCommandQueueWithPropertiesKHR, CreateQueue)
    SYCL_CLOCK_WRAP(clCreateCommandBufferKHR, CreateGraph)
    SYCL_CLOCK_WRAP(clCommandNDRangeKernelKHR, AddKernelToGraph)
    SYCL_CLOCK_WRAP(clEnqueueCommandBufferKHR, EnqueueGraph)
    SYCL_CLOCK_WRAP(clEnqueueMemcpyINTEL, Enqueue<pointer_copy>)
    SYCL_CLOCK_WRAP(clEnqueueMemFillINTEL, Enqueue<pointer_fill>)
    SYCL_CLOCK_WRAP(clEnqueueMemsetINTEL, Enqueue<pointer_set>)
    SYCL_CLOCK_WRAP(clEnqueueMigrateMemINTEL, Enqueue<pointer_prefetch>)
    SYCL_CLOCK_WRAP(clCreateProgramWithILKHR, Costs<Cost::Jit>)
    SYCL_CLOCK_WRAP(clHostMemAllocINTEL, Allocates)
    SYCL_CLOCK_WRAP(clDeviceMemAllocINTEL, Allocates)
    SYCL_CLOCK_WRAP(clSharedMemAllocINTEL, Allocates)
    SYCL_CLOCK_WRAP(clMemFreeINTEL, Allocates)
    SYCL_CLOCK_WRAP(clMemBlockingFreeINTEL, Allocates)
#undef SYCL_CLOCK_WRAP
    return found;
  }
};

// The loader passes on the calls whose entries stay null.
cl_icd_dispatch own_table;

template <class Hook, class... Functions>
void hook(Functions cl_icd_dispatch::*... entries) {
  ((own_table.*entries = wrapped<Hook>(next->*entries)), ...);
}

void hook_commands() {
  using Table = cl_icd_dispatch;
  constexpr Place kHost = Place::Host;
  constexpr Place kDevice = Place::Device;
  hook<Enqueue<launch>>(&Table::clEnqueueNDRangeKernel);
  hook<Enqueue<task>>(&Table::clEnqueueTask);
  hook<Enqueue<unsized<Action::Native>>>(&Table::clEnqueueNativeKernel);
  hook<Enqueue<buffer_copy<kDevice, kHost>>>(&Table::clEnqueueReadBuffer);
  hook<Enqueue<buffer_copy<kHost, kDevice>>>(&Table::clEnqueueWriteBuffer);
  hook<Enqueue<between_buffers>>(&Table::clEnqueueCopyBuffer);
  hook<Enqueue<box_copy<kDevice, kHost>>>(&Table::clEnqueueReadBufferRect);
  hook<Enqueue<box_copy<kHost, kDevice>>>(&Table::clEnqueueWriteBufferRect);
  hook<Enqueue<box_copy<kDevice, kDevice>>>(&Table::clEnqueueCopyBufferRect);
  hook<Enqueue<buffer_fill>>(&Table::clEnqueueFillBuffer);
  hook<Enqueue<buffer_map>>(&Table::clEnqueueMapBuffer);
  hook<Enqueue<unsized<Action::Copy, kDevice, kHost>>>(&Table::clEnqueueReadImage);
  hook<Enqueue<unsized<Action::Copy, kHost, kDevice>>>(&Table::clEnqueueWriteImage);
  hook<Enqueue<unsized<Action::Copy, kDevice, kDevice>>>(&Table::clEnqueueCopyImage,
                                                         &Table::clEnqueueCopyImageToBuffer,
                                                         &Table::clEnqueueCopyBufferToImage);
  hook<Enqueue<unsized<Action::Fill, Place::Unknown, kDevice>>>(&Table::clEnqueueFillImage);
  hook<Enqueue<unsized<Action::Map>>>(&Table::clEnqueueMapImage);
  hook<Enqueue<unsized<Action::Unmap>>>(&Table::clEnqueueUnmapMemObject, &Table::clEnqueueSVMUnmap);
  hook<Enqueue<unsized<Action::Prefetch>>>(&Table::clEnqueueMigrateMemObjects,
                                           &Table::clEnqueueSVMMigrateMem);
  hook<Enqueue<pointer_copy>>(&Table::clEnqueueSVMMemcpy);
  hook<Enqueue<pointer_fill>>(&Table::clEnqueueSVMMemFill);
  hook<Enqueue<pointer_map>>(&Table::clEnqueueSVMMap);
}

void hook_the_rest() {
  using Table = cl_icd_dispatch;
  hook<CreateQueue>(&Table::clCreateCommandQueue, &Table::clCreateCommandQueueWithProperties);
  hook<CreateKernel>(&Table::clCreateKernel, &Table::clCloneKernel);
  hook<FindExtension>(&Table::clGetExtensionFunctionAddress,
                      &Table::clGetExtensionFunctionAddressForPlatform);
  hook<Costs<Cost::Jit>>(&Table::clCreateProgramWithIL, &Table::clCreateProgramWithBinary,
                         &Table::clBuildProgram, &Table::clCompileProgram, &Table::clLinkProgram);
  hook<Allocates>(&Table::clCreateBuffer, &Table::clCreateBufferWithProperties,
                  &Table::clCreateImage, &Table::clReleaseMemObject, &Table::clSVMAlloc,
                  &Table::clSVMFree);
  hook<Costs<Cost::Waiting>>(&Table::clFinish, &Table::clWaitForEvents);
  own_table.clCreateKernelsInProgram = create_kernels;
  own_table.clSetEventCallback = set_callback;
  own_table.clGetCommandQueueInfo = ask_about_queue;
  own_table.clGetEventProfilingInfo = ask_for_timestamp;
}

}  // namespace

SYCL_CLOCK_ENTRY bool sycl_clock_opencl(Request request) {
  bool answer = next != nullptr;
  observe([&] {
    if (!answer) {
      note(
          "work on OpenCL is not seen, since other code started OpenCL before the layer could be "
          "loaded. Call sycl_clock::sycl::devices() first, or in Python import sycl_clock first");
    } else if (request == Request::Read) {
      answer = queues().read() > 0;
    } else {
      is_recording = request == Request::Start;
    }
  });
  return answer;
}

SYCL_CLOCK_ENTRY void sycl_clock_spare_queues(bool spares) { spares_queues = spares; }

SYCL_CLOCK_ENTRY cl_int clGetLayerInfo(cl_layer_info param_name, std::size_t param_value_size,
                                       void* param_value, std::size_t* param_value_size_ret) {
  constexpr cl_layer_api_version kVersion = CL_LAYER_API_VERSION_100;
  if (param_name != CL_LAYER_API_VERSION ||
      (param_value != nullptr && param_value_size < sizeof kVersion)) {
    return CL_INVALID_VALUE;
  }
  if (param_value != nullptr) {
    *static_cast<cl_layer_api_version*>(param_value) = kVersion;
  }
  if (param_value_size_ret != nullptr) {
    *param_value_size_ret = sizeof kVersion;
  }
  return CL_SUCCESS;
}

SYCL_CLOCK_ENTRY cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch* target_dispatch,
                                    cl_uint* num_entries_ret,
                                    const cl_icd_dispatch** layer_dispatch_ret) {
  constexpr cl_uint kEntries = sizeof own_table / sizeof(void*);
  // A child can inherit the variable that names the layer, and has no reader.
  if (!is_attached && secure_getenv("SYCL_CLOCK_OBSERVER_FOLDER") == nullptr) {
    return CL_INVALID_VALUE;
  }
  const bool is_second = next != nullptr && next != target_dispatch;
  if (is_second || num_entries < kEntries) {
    observe([&] {
      note(is_second ? "the process has two OpenCL loaders, and the second's work is not seen"
                     : "work on OpenCL is not seen, since the loader is older than OpenCL 3.0");
    });
    return CL_INVALID_VALUE;
  }
  next = target_dispatch;
  is_recording = !is_attached;
  observe([] {
    hook_commands();
    hook_the_rest();
    channel().open_early();
    log("the OpenCL layer is in place");
  });
  *num_entries_ret = kEntries;
  *layer_dispatch_ret = &own_table;
  return CL_SUCCESS;
}

// The loader of oneAPI 2026 skips a layer that lacks these two. Older headers do not declare them.
#ifndef CL_LAYER_PROPERTIES_LIST_END
using cl_layer_properties = cl_properties;
#endif
SYCL_CLOCK_ENTRY cl_int clInitLayerWithProperties(cl_uint num_entries,
                                                  const cl_icd_dispatch* target_dispatch,
                                                  cl_uint* num_entries_ret,
                                                  const cl_icd_dispatch** layer_dispatch_ret,
                                                  const cl_layer_properties* /*properties*/) {
  return clInitLayer(num_entries, target_dispatch, num_entries_ret, layer_dispatch_ret);
}
SYCL_CLOCK_ENTRY cl_int clDeinitLayer() { return CL_SUCCESS; }

}  // namespace sycl_clock::observer::opencl

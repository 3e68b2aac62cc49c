// A plain OpenCL program. It writes a buffer of 4 KiB, runs the kernel `add_one` 50 times, each
// with a callback, and reads the buffer back. Its queue has no profiling, and it prints what it can
// tell of that. It exits with 5.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <array>
#include <atomic>
#include <cstdio>

static std::atomic<int> called_back{0};

int main() {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  const char* source = "kernel void add_one(global int* x) { x[get_global_id(0)] += 1; }";
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 1, &device, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "add_one", nullptr);

  std::array<int, 1024> values{};
  const std::size_t count = values.size();
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof values, nullptr, nullptr);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof values, &values, 0, nullptr, nullptr);
  // This launch is refused, since the kernel has no argument yet.
  const cl_int refusal =
      clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  for (int launch = 0; launch < 50; ++launch) {
    cl_event ran = nullptr;
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &count, nullptr, 0, nullptr, &ran);
    clSetEventCallback(ran, CL_COMPLETE, [](cl_event, cl_int, void*) { ++called_back; }, nullptr);
    clReleaseEvent(ran);
  }
  cl_event read = nullptr;
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, &values, 0, nullptr, &read);

  while (called_back < 50) {
  }
  cl_command_queue_properties flags = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, nullptr);
  std::size_t listed = 0;
  clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, nullptr, &listed);
  cl_ulong start = 0;
  const cl_int asking =
      clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_START, sizeof start, &start, nullptr);
  std::printf("%d %d %lu %zu %d\n", values.back(), refusal, flags, listed, asking);
  std::fflush(stdout);

  clReleaseEvent(read);
  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return 5;
}

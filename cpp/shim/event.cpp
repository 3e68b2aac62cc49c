// Reads SYCL events, and records the CUDA driver's own events on the stream of a SYCL queue.
#include <string>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

// A function of the CUDA driver, which the runtime's CUDA adapter has already loaded.
template <class... Parameters>
class CudaFunction {
 public:
  explicit CudaFunction(const char* name) : name_(name) {
    void* const address = loaded_symbol("libcuda.so.1", name);
    if (address == nullptr) {
      throw sycl::exception(sycl::errc::feature_not_supported, name_ + " is not loaded");
    }
    function_ = reinterpret_cast<int (*)(Parameters...)>(address);
  }

  [[nodiscard]] int status(Parameters... arguments) const { return function_(arguments...); }

  void operator()(Parameters... arguments) const { check(status(arguments...)); }

  void check(int status) const {
    if (status != 0) {
      throw sycl::exception(sycl::errc::profiling,
                            name_ + " failed with CUDA error " + std::to_string(status));
    }
  }

 private:
  std::string name_;
  int (*function_)(Parameters...);
};

// Makes a CUDA context current while this object lives. A thread that has launched nothing has no
// current context.
class InContext {
 public:
  explicit InContext(void* context) {
    static const CudaFunction<void*> push("cuCtxPushCurrent_v2");
    static const CudaFunction<void**> pop("cuCtxPopCurrent_v2");
    pop_ = &pop;
    push(context);
  }
  ~InContext() {
    void* popped = nullptr;
    static_cast<void>(pop_->status(&popped));
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  const CudaFunction<void**>* pop_;
};

}  // namespace

bool Event::is_complete() const {
  return value.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

RawTimestamps Event::timestamps() const {
  namespace profiling = sycl::info::event_profiling;
  return {value.get_profiling_info<profiling::command_start>(),
          value.get_profiling_info<profiling::command_end>()};
}

std::size_t Event::cuda_handle() const {
  return reinterpret_cast<std::size_t>(sycl::get_native<sycl::backend::ext_oneapi_cuda>(value));
}

std::unique_ptr<CudaEvent> Queue::cuda_event() const {
  return std::make_unique<CudaEvent>(sycl::get_native<sycl::backend::ext_oneapi_cuda>(main_.value));
}

void* cuda_context_of(void* stream) {
  static const CudaFunction<void*, void**> context_of("cuStreamGetCtx");
  void* context = nullptr;
  context_of(stream, &context);
  return context;
}

CudaEvent::CudaEvent(void* stream) : stream_(stream), context_(cuda_context_of(stream)) {
  static const CudaFunction<void**, unsigned> create("cuEventCreate");
  const InContext current(context_);
  create(&event_, 0);
}

CudaEvent::~CudaEvent() {
  if (const Entry entry{}) {
    try {
      static const CudaFunction<void*> destroy("cuEventDestroy_v2");
      const InContext current(context_);
      destroy(event_);
    } catch (...) {  // NOLINT(bugprone-empty-catch): a failed context takes its events with it.
    }
  }
}

void CudaEvent::record() const {
  static const CudaFunction<void*, void*> record("cuEventRecord");
  const InContext current(context_);
  record(event_, stream_);
}

void CudaEvent::wait() const {
  static const CudaFunction<void*> synchronize("cuEventSynchronize");
  const InContext current(context_);
  synchronize(event_);
}

bool CudaEvent::is_complete() const {
  // This is CUDA_ERROR_NOT_READY.
  constexpr int kNotReady = 600;
  static const CudaFunction<void*> query("cuEventQuery");
  const InContext current(context_);
  const int status = query.status(event_);
  if (status == kNotReady) {
    return false;
  }
  query.check(status);
  return true;
}

std::size_t CudaEvent::handle() const {
  static const CudaFunction<void**> get_current("cuCtxGetCurrent");
  static const CudaFunction<void*> set_current("cuCtxSetCurrent");
  void* current = nullptr;
  get_current(&current);
  if (current == nullptr) {
    set_current(context_);
  }
  return reinterpret_cast<std::size_t>(event_);
}

}  // namespace sycl_clock::shim

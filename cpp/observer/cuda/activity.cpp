// The source for CUDA. The driver loads the library that CUDA_INJECTION64_PATH names, and CUPTI's
// activity records give each command's time.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>

#include "../channel.hpp"
#include "../unread.hpp"
#include "cupti.hpp"
#include "lull.hpp"

namespace sycl_clock::observer::cuda {
namespace {

// A buffer holds about 2,400 launches. CUPTI hands it back once it is full and they have ended.
constexpr std::size_t kBufferBytes = 512 << 10;
// The others are fetched this often, unless one of their commands is still running.
// A fetch can hold up a launch for 0.5 ms.
constexpr std::chrono::milliseconds kFetchPeriod{250};

constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

struct Activity {
  std::unique_ptr<Cupti> cupti;
  // It is held while fetching, and `has_exited` ends that for good.
  std::mutex fetching;
  bool has_exited = false;
  std::atomic<std::size_t> buffers_out{0};
  // It guards the two below.
  std::mutex lock;
  // CUPTI may also hand back a buffer that another tool gave it earlier.
  std::set<const void*> buffers;
  std::map<std::uint32_t, std::uint32_t> devices;
};

Activity& activity() { return of_process<Activity>(); }

std::uint32_t device_id(std::uint32_t ordinal) {
  const std::lock_guard hold(activity().lock);
  std::uint32_t& id = activity().devices[ordinal];
  if (id == 0) {
    void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    std::array<char, 256> model{};
    int version = 0;
    const auto name = SYCL_CLOCK_FIND(driver, cuDeviceGetName);
    name(model.data(), model.size() - 1, static_cast<CUdevice>(ordinal));
    SYCL_CLOCK_FIND(driver, cuDriverGetVersion)(&version);
    const auto of_core = [&](CUdevice_attribute which) {
      int value = 0;
      SYCL_CLOCK_FIND(driver, cuDeviceGetAttribute)(&value, which, static_cast<CUdevice>(ordinal));
      return static_cast<std::uint32_t>(value);
    };
    const Core core{of_core(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                    of_core(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                    of_core(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
                    of_core(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
                    of_core(CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
    id = channel().device(
        {1, 0, 64, Api::Cuda, core}, model.data(),
        "CUDA " + std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10),
        library_of(reinterpret_cast<void*>(name)),
        library_of(reinterpret_cast<void*>(activity().cupti->cuptiSubscribe)));
  }
  return id;
}

Place place_of(unsigned kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE:
    case CUPTI_ACTIVITY_MEMORY_KIND_PINNED:
      return Place::Host;
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE:
    case CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC:
    case CUPTI_ACTIVITY_MEMORY_KIND_ARRAY:
      return Place::Device;
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED:
    case CUPTI_ACTIVITY_MEMORY_KIND_MANAGED_STATIC:
      return Place::Shared;
    default:
      return Place::Unknown;
  }
}

// Later releases of CUPTI only add members at the end of these records of CUDA 12.0.
Work work_in(const CUpti_ActivityKernel9& launch) {
  Work work = work_of(Action::Kernel);
  constexpr std::int64_t kWarp = 32;
  work.kernel = channel().kernel(
      launch.name == nullptr ? "" : launch.name,
      {launch.localMemoryPerThread, -1, launch.staticSharedMemory + launch.dynamicSharedMemory,
       launch.registersPerThread, kWarp, 0});
  const std::array groups{launch.gridX, launch.gridY, launch.gridZ};
  const std::array group{launch.blockX, launch.blockY, launch.blockZ};
  for (std::size_t side = 0; side < group.size(); ++side) {
    work.local.at(side) = group.at(side);
    work.global.at(side) = static_cast<std::uint64_t>(groups.at(side)) * group.at(side);
  }
  return work;
}

Work work_in(const CUpti_ActivityMemset4& fill) {
  return work_of(Action::Fill, fill.bytes, Place::Unknown, place_of(fill.memoryKind));
}

template <class Copy>
Work work_in(const Copy& copy) {
  return work_of(Action::Copy, copy.bytes, place_of(copy.srcKind), place_of(copy.dstKind));
}

template <class Record>
void pass_on(const CUpti_Activity* activity, std::int64_t seen_ns) {
  const auto& record = *reinterpret_cast<const Record*>(activity);
  const bool has_ended = record.start != 0 && record.end != 0;
  // CUPTI has put the times on the host's clock, so any moment serves as the anchor.
  channel().write(
      Tag::Ran, Ran{record.correlationId, record.streamId, record.start, record.end,
                    static_cast<std::uint64_t>(seen_ns), seen_ns, seen_ns, work_in(record),
                    device_id(record.deviceId), has_ended ? Outcome::Timed : Outcome::Unfinished});
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *bytes = *buffer == nullptr ? 0 : kBufferBytes;
  *most_records = 0;
  const std::lock_guard hold(activity().lock);
  activity().buffers_out += *buffer != nullptr && activity().buffers.insert(*buffer).second ? 1 : 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*bytes*/, std::size_t used) {
  if (const std::lock_guard hold(activity().lock); activity().buffers.erase(buffer) == 0) {
    return;
  }
  observe([&] {
    const std::int64_t seen_ns = now_ns();
    for (CUpti_Activity* record = nullptr;
         activity().cupti->cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
      if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        --unanswered_launches;
        pass_on<CUpti_ActivityKernel9>(record, seen_ns);
      } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        pass_on<CUpti_ActivityMemcpy5>(record, seen_ns);
      } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        pass_on<CUpti_ActivityMemcpyPtoP4>(record, seen_ns);
      } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        pass_on<CUpti_ActivityMemset4>(record, seen_ns);
      }
    }
  });
  std::free(buffer);
  --activity().buffers_out;
}

void* fetch_now_and_then(void* /*unused*/) {
  for (Activity& own = activity();;) {
    std::this_thread::sleep_for(kFetchPeriod);
    const std::lock_guard hold(own.fetching);
    if (own.has_exited) {
      return nullptr;
    }
    own.cupti->cuptiActivityFlushAll(0);
  }
}

// The thread blocks every signal, so that the program's own threads still get them all.
void start_fetching() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, fetch_now_and_then, nullptr) == 0) {
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void fetch_at_exit() {
  Activity& own = activity();
  // The child of a `fork` inherits this handler, but no CUPTI.
  if (!own.cupti || is_inside) {
    return;
  }
  const std::lock_guard hold(own.fetching);
  own.has_exited = true;
  // CUPTI keeps a buffer back while one of its commands has not ended.
  read_at_exit([&] {
    own.cupti->cuptiActivityFlushAll(0);
    return own.buffers_out.load();
  });
  own.cupti->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (unanswered_launches > 0) {
    note(
        "CUPTI gave no record of some kernels, as when a tool such as torch.profiler takes it "
        "over. Run the program without that tool");
  }
}

// Leaves CUPTI free for another tool.
void stop() {
  const Cupti& cupti = *activity().cupti;
  {
    const Lull lull;
    std::for_each(kKinds.begin(), kKinds.end(), cupti.cuptiActivityDisable);
    if (activity().buffers_out > 0) {
      const std::lock_guard hold(activity().fetching);
      cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    }
  }
  cupti.cuptiUnsubscribe(cupti.subscriber);
}

bool start() {
  auto& cupti = activity().cupti;
  if (!subscribe(cupti, on_call)) {
    return false;
  }
  watch_calls(*cupti);
  // The clock cannot be given back, and a timer needs only the distances between commands.
  if (!is_attached) {
    cupti->cuptiActivityRegisterTimestampCallback([]() -> std::uint64_t { return now_ns(); });
  }
  CUptiResult result = cupti->cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
  for (const auto kind : kKinds) {
    result = result == CUPTI_SUCCESS ? cupti->cuptiActivityEnable(kind) : result;
  }
  if (result != CUPTI_SUCCESS) {
    note("CUPTI gives no times, and fails with its error " + std::to_string(result) +
         ". Name a CUPTI that fits the driver and the GPU in SYCL_CLOCK_CUPTI");
  }
  if (result != CUPTI_SUCCESS && is_attached) {
    stop();
  }
  return result == CUPTI_SUCCESS || !is_attached;
}

}  // namespace

SYCL_CLOCK_ENTRY int InitializeInjection() {
  observe([] {
    channel().open_early();
    if (!activity().cupti && start()) {
      start_fetching();
      static_cast<void>(std::atexit(fetch_at_exit));
      log("CUPTI is in place");
    }
  });
  return 1;
}

SYCL_CLOCK_ENTRY bool sycl_clock_cuda(Request request) {
  bool answer = false;
  if (request == Request::Start) {
    observe([&] { answer = start(); });
  } else if (request == Request::Stop) {
    stop();
  } else {
    const std::lock_guard hold(activity().fetching);
    activity().cupti->cuptiActivityFlushAll(0);
    answer = activity().buffers_out > 0;
  }
  return answer;
}

}  // namespace sycl_clock::observer::cuda

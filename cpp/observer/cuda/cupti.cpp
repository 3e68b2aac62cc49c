#include "cupti.hpp"

#include <glob.h>
#include <link.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "../channel.hpp"

namespace sycl_clock::observer::cuda {
namespace {

// The program's own CUPTI comes first, since two in one process would compete for the driver. Then
// comes the one beside its CUDA runtime, as in a Python environment.
std::vector<std::string> candidates() {
  std::vector<std::string> patterns;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
        auto& found = *static_cast<std::vector<std::string>*>(list);
        const std::string path = library->dlpi_name;
        if (path.find("/libcupti.so") != std::string::npos) {
          found.insert(found.begin(), path);
        } else if (const auto end = path.find("/libcudart.so"); end != std::string::npos) {
          found.push_back(path.substr(0, end) + "/libcupti.so.*");
        }
        return 0;
      },
      &patterns);
  // The reader lists further places, with a colon after each.
  const char* const places =
      is_attached ? places_of_cupti.load() : secure_getenv("SYCL_CLOCK_OBSERVER_CUPTI");
  for (const char *from = places, *to = nullptr;
       from != nullptr && (to = std::strchr(from, ':')) != nullptr; from = to + 1) {
    patterns.emplace_back(from, to);
  }
  std::vector<std::string> paths;
  for (const std::string& pattern : patterns) {
    glob_t found{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of `~` is unsafe.
    const bool matches = glob(pattern.c_str(), 0, nullptr, &found) == 0;
    paths.emplace_back(matches ? found.gl_pathv[0] : pattern);
    globfree(&found);
  }
  return paths;
}

}  // namespace

bool subscribe(std::unique_ptr<Cupti>& known, CUpti_CallbackFunc callback) {
  if (known && known->cuptiSubscribe(&known->subscriber, callback, nullptr) == CUPTI_SUCCESS) {
    return true;
  }
  std::string why =
      "CUPTI was not found. Install the CUDA toolkit or PyPI's nvidia-cuda-cupti, and name its "
      "libcupti.so in SYCL_CLOCK_CUPTI";
  for (const std::string& path :
       known ? std::vector{library_of(reinterpret_cast<void*>(known->cuptiSubscribe))}
             : candidates()) {
    void* const library = dlopen(path.c_str(), RTLD_LAZY);
    log((library == nullptr ? "cannot load " : "loaded ") + path);
    if (library == nullptr) {
      continue;
    }
    Cupti cupti{library};
    const CUptiResult result = cupti.cuptiActivityRegisterTimestampCallback == nullptr
                                   ? CUPTI_ERROR_NOT_SUPPORTED
                                   : cupti.cuptiSubscribe(&cupti.subscriber, callback, nullptr);
    if (result == CUPTI_SUCCESS) {
      known = std::make_unique<Cupti>(cupti);
      return true;
    }
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
      why =
          "another tool, such as Nsight or torch.profiler, holds CUPTI. Run the program without it";
      break;
    }
    why = path + " fails with CUPTI's error " + std::to_string(result) +
          ". Name a CUPTI that fits the driver and the GPU in SYCL_CLOCK_CUPTI";
  }
  note("work on CUDA is not seen, since " + why);
  return false;
}

}  // namespace sycl_clock::observer::cuda

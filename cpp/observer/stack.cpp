#include "stack.hpp"

#include <link.h>
#include <unwind.h>

#include <climits>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace sycl_clock::observer {
namespace {

// An unoptimised oneDPL over SYCL over a driver takes under half of these.
constexpr std::size_t kMostFrames = 128;

struct Call {
  std::uintptr_t address;
  // Once the file is known, the address counts from where that was loaded.
  const char* file = nullptr;
};

_Unwind_Reason_Code add_call(_Unwind_Context* frame, void* list) {
  auto& calls = *static_cast<std::vector<Call>*>(list);
  calls.push_back({_Unwind_GetIP(frame)});
  return calls.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// `dladdr` would do this too, but waits for any thread that is running a library's constructors.
int claim_calls(dl_phdr_info* file, std::size_t /*size*/, void* list) {
  for (Call& call : *static_cast<std::vector<Call>*>(list)) {
    for (std::size_t index = 0; call.file == nullptr && index < file->dlpi_phnum; ++index) {
      const auto& segment = file->dlpi_phdr[index];
      if (segment.p_type == PT_LOAD &&
          call.address - file->dlpi_addr - segment.p_vaddr < segment.p_memsz) {
        call = {call.address - file->dlpi_addr, file->dlpi_name};
      }
    }
  }
  return 0;
}

}  // namespace

std::string this_stack() {
  std::vector<Call> calls;
  // Nothing may throw within the two walks.
  calls.reserve(kMostFrames);
  _Unwind_Backtrace(add_call, &calls);
  dl_iterate_phdr(claim_calls, &calls);
  std::string text;
  std::string path;
  const char* latest = nullptr;
  for (const auto& [address, file] : calls) {
    if (file == nullptr) {
      continue;
    }
    // The program itself has no name in the loader's list, and a library's can be relative.
    if (file != latest) {
      std::string whole(PATH_MAX, '\0');
      const bool is_found = *file != '/' && realpath(*file == '\0' ? "/proc/self/exe" : file,
                                                     whole.data()) != nullptr;
      path = is_found ? whole.c_str() : file;
      latest = file;
    }
    text += std::to_string(address) + ' ' + path + '\0';
  }
  return text;
}

}  // namespace sycl_clock::observer

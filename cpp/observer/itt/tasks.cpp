// Turns ITT's tasks into regions. Each library that uses ITT loads the collector that
// INTEL_LIBITTNOTIFY64 names, and has it fill in a list of functions.
#define INTEL_NO_MACRO_BODY
#include <ittnotify.h>
#include <ittnotify_config.h>

#include <algorithm>
#include <array>

#include "../regions.hpp"

namespace sycl_clock::observer::itt {
namespace {

// These mark their own workings on every thread, which would cost time and tell a user nothing.
constexpr std::array kRuntimes{"/libtbb",   "/libiomp",     "/libomp",          "/libintelocl",
                               "/libsycl.", "/libmkl_",     "/libmpi",          "/libcpu_device",
                               "/libccl",   "/libpti_view", "/libtask_executor"};

__itt_domain* create_domain(const char* name) {
  return handle_of<__itt_domain>(name, [](const char* own) {
    __itt_domain domain{};
    domain.flags = 1;
    domain.nameA = own;
    return domain;
  });
}

__itt_string_handle* create_string(const char* name) {
  return handle_of<__itt_string_handle>(name, [](const char* own) {
    __itt_string_handle handle{};
    handle.strA = own;
    return handle;
  });
}

std::uint64_t key_of(const __itt_domain* domain) {
  return reinterpret_cast<std::uintptr_t>(domain);
}

void begin_task(const __itt_domain* domain, __itt_id /*task*/, __itt_id /*parent*/,
                __itt_string_handle* name) {
  push(Scope::Range, name == nullptr || name->strA == nullptr ? "" : name->strA, key_of(domain));
}

// A task that has a function in place of a name must still be matched with its end.
void begin_unnamed_task(const __itt_domain* domain, __itt_id /*task*/, __itt_id /*parent*/,
                        void* /*function*/) {
  push(Scope::Range, domain->nameA == nullptr ? "" : domain->nameA, key_of(domain));
}

void end_task(const __itt_domain* domain) { pop(key_of(domain)); }

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl*): ITT has chosen the name.
SYCL_CLOCK_ENTRY void __itt_api_init(__itt_global* caller, __itt_group_id /*groups*/) {
  bool is_runtime = true;
  observe([&] {
    const std::string library = library_of(caller);
    is_runtime = std::any_of(kRuntimes.begin(), kRuntimes.end(), [&](const char* runtime) {
      return library.find(runtime, library.rfind('/')) != std::string::npos;
    });
  });
  const std::array<std::pair<std::string_view, void*>, 5> own{{
      {"__itt_domain_create", reinterpret_cast<void*>(create_domain)},
      {"__itt_string_handle_create", reinterpret_cast<void*>(create_string)},
      {"__itt_task_begin", reinterpret_cast<void*>(begin_task)},
      {"__itt_task_begin_fn", reinterpret_cast<void*>(begin_unnamed_task)},
      {"__itt_task_end", reinterpret_cast<void*>(end_task)},
  }};
  for (const __itt_api_info* entry = caller->api_list_ptr; entry->name != nullptr; ++entry) {
    *entry->func_ptr = entry->null_func;
    for (const auto& [name, function] : own) {
      if (!is_runtime && name == entry->name) {
        *entry->func_ptr = function;
      }
    }
  }
}

}  // namespace sycl_clock::observer::itt

// Finds the libraries that the SYCL runtime loads: its adapters, and the vendors' drivers.
#include <dlfcn.h>
#include <unistd.h>

#include <string>

#include "shim.hpp"

namespace sycl_clock::shim {

void* loaded_symbol(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return handle == nullptr ? nullptr : dlsym(handle, name);
}

bool runtime_finds(rust::Str library) {
  const std::string name(library);
  // The runtime looks in its own folder first.
  Dl_info runtime{};
  if (dladdr(dlsym(RTLD_DEFAULT, "__sycl_register_lib"), &runtime) != 0) {
    const std::string path = runtime.dli_fname;
    if (access((path.substr(0, path.rfind('/') + 1) + name).c_str(), R_OK) == 0) {
      return true;
    }
  }
  return dlopen(name.c_str(), RTLD_LAZY) != nullptr;
}

}  // namespace sycl_clock::shim

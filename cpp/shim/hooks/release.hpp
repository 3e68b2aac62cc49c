// The Unified Runtime's functions change from release to release, and all report version 0.12. So
// the release is read from the signature that Intel's compiler leaves in the runtime's files.
#pragma once

#include <string>

namespace sycl_clock::hooks {

// The release of a shared library, such as "2025.3.2". It is empty if there is no signature.
std::string release_of(const char* path);

}  // namespace sycl_clock::hooks

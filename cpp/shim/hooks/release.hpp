// The releases of oneAPI that the tap knows, and how to tell which one a process has loaded.
//
// Each release orders its function table differently, and all of them report UR version 0.12.
// So the release is read from the signature that Intel's compiler leaves in the runtime's files.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "ur.hpp"

namespace sycl_clock::tap {

struct Release {
  // Such as "2025.3.2". It is empty if the library carries no signature.
  std::string version;
  // Its place among the known releases, if it is one of them.
  std::optional<std::size_t> known;
};

// The release that the shared library at `path` belongs to.
Release release_of(const char* path);

// The number of functions in the table of a known release.
std::size_t table_size(std::size_t known);

// The name under which the loader of 2025.3 exports a function.
const char* name_of(ur::Entry entry);

// The index of a function in the table of a known release, if that release has the function.
std::optional<std::size_t> slot_of(ur::Entry entry, std::size_t known);

}  // namespace sycl_clock::tap

#include "release.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace sycl_clock::hooks {
namespace {

bool read_at(int file, std::uint64_t offset, void* into, std::size_t bytes) {
  return pread(file, into, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
}

// The signature is in the section `.comment`, which is one of the few that hold plain strings and
// are not loaded into memory.
std::string signed_version(int file) {
  constexpr std::string_view kSignature = "oneAPI DPC++/C++ Compiler ";
  constexpr std::size_t kLongestComment = 4096;
  Elf64_Ehdr header{};
  if (!read_at(file, 0, &header, sizeof header)) {
    return {};
  }
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr section{};
    if (!read_at(file, header.e_shoff + (index * sizeof section), &section, sizeof section) ||
        section.sh_flags != (SHF_MERGE | SHF_STRINGS) || section.sh_size > kLongestComment) {
      continue;
    }
    std::string text(section.sh_size, '\0');
    read_at(file, section.sh_offset, text.data(), text.size());
    if (const std::size_t at = text.find(kSignature); at != std::string::npos) {
      text.erase(0, at + kSignature.size());
      return text.substr(0, text.find_first_not_of("0123456789."));
    }
  }
  return {};
}

}  // namespace

std::string release_of(const char* path) {
  std::string version;
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    version = signed_version(file);
    close(file);
  }
  return version;
}

}  // namespace sycl_clock::hooks

// Keeps track of the device memory that benchmarks allocate.
// It is a part of sycl_clock.hpp, which is the header to include.
#pragma once

#include <link.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

namespace sycl_clock::detail {

using raw = std::vector<char>;

// Memory that a `state` has allocated.
struct allocation {
  char* memory;
  std::size_t bytes;
  // It is null once that state has ended, if a static variable still points into the memory.
  const void* owner;
  // For random memory, this gives its content with the seed changed by a number.
  std::function<raw(std::uint64_t)> draw;

  [[nodiscard]] bool holds(std::uintptr_t address) const {
    return address - reinterpret_cast<std::uintptr_t>(memory) < std::max<std::size_t>(bytes, 1);
  }
};

inline std::vector<allocation>& allocations() {
  static std::vector<allocation> all;
  return all;
}

// Whether a static variable of this library points into an allocation.
inline bool is_in_a_static(const allocation& one) {
  const auto search = [](dl_phdr_info* library, std::size_t /*size*/, void* wanted) {
    for (int index = 0; index < library->dlpi_phnum; ++index) {
      const auto& segment = library->dlpi_phdr[index];
      const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
      const auto own = reinterpret_cast<std::uintptr_t>(&allocations());
      if (segment.p_type != PT_LOAD || own - start >= segment.p_memsz) {
        continue;
      }
      constexpr std::size_t word = sizeof(void*);
      for (auto at = (start + word - 1) / word * word; at + word <= start + segment.p_memsz;
           at += word) {
        std::uintptr_t value = 0;
        std::memcpy(&value, reinterpret_cast<const void*>(at), word);  // NOLINT(*-int-to-ptr)
        if (static_cast<const allocation*>(wanted)->holds(value)) {
          return 1;
        }
      }
      return -1;
    }
    return 0;
  };
  return dl_iterate_phdr(search, const_cast<allocation*>(&one)) == 1;
}

}  // namespace sycl_clock::detail

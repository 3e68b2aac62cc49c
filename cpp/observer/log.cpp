#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "channel.hpp"

namespace sycl_clock::observer {

std::uint32_t this_thread() {
  // The child of a `fork` keeps its parent's number, which no other thread of the child has.
  static thread_local const auto id = static_cast<std::uint32_t>(syscall(SYS_gettid));
  return id;
}

// The file is opened for each line, so the observer holds none of the program's descriptors.
void log(std::string_view line) noexcept try {
  const char* const path = secure_getenv("SYCL_CLOCK_OBSERVER_LOG");
  if (path == nullptr) {
    return;
  }
  const std::string whole = std::to_string(now_ns()) + " " + program_invocation_short_name + "[" +
                            std::to_string(getpid()) + "]: " + std::string(line) + "\n";
  if (const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600); file >= 0) {
    [[maybe_unused]] const auto written = write(file, whole.data(), whole.size());
    close(file);
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): there is no one left to tell.
}

void note(std::string_view sentence) noexcept try {
  log(sentence);
  channel().write(Tag::Note, {}, sentence);
} catch (const std::exception& error) {
  log(error.what());
}

void note_failure(const char* cause) noexcept try {
  note(std::string("the observer failed, so a call may be missing: ") + cause);
} catch (const std::bad_alloc&) {
  note("the observer ran out of memory, so a call may be missing");
}

std::string library_of(const void* function) {
  Dl_info found{};
  return dladdr(function, &found) == 0 ? "" : found.dli_fname;
}

}  // namespace sycl_clock::observer

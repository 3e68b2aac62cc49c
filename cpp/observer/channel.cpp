#include "channel.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "stack.hpp"

namespace sycl_clock::observer {
namespace {

// It holds the records of 16,000 launches, which is several times what the fastest program makes
// between two visits of the reader.
constexpr std::size_t kRingBytes = 4 << 20;
constexpr std::size_t kFileBytes = sizeof(Header) + kRingBytes;
// Longer names are cut. Those of real kernels stay far below this.
constexpr std::size_t kMostTextBytes = 64 << 10;
// A full ring waits this long for a reader that the machine's load has held up. After that the
// reader counts as stopped, and records are dropped and counted until it moves again.
constexpr std::int64_t kPatienceNs = 2'000'000'000;

// A launch that the runtime held back is made by a thread of its own, so one stack is not enough.
constexpr std::uint8_t kStacksOfKernel = 4;

// When the process began. Linux tells that in its own ticks since boot, of 10 ms each.
std::int64_t start_of_process() {
  constexpr int kFieldsAfterName = 20;
  std::array<char, 1024> line{};
  if (const int file = ::open("/proc/self/stat", O_RDONLY | O_CLOEXEC); file >= 0) {
    [[maybe_unused]] const auto length = read(file, line.data(), line.size() - 1);
    close(file);
  }
  const char* field = std::strrchr(line.data(), ')');
  for (int skipped = 0; field != nullptr && skipped < kFieldsAfterName; ++skipped) {
    field = std::strchr(field + 1, ' ');
  }
  timespec up{};
  if (field == nullptr || clock_gettime(CLOCK_BOOTTIME, &up) != 0) {
    return now_ns();
  }
  const std::int64_t began =
      std::strtoll(field, nullptr, 10) * (std::nano::den / sysconf(_SC_CLK_TCK));
  return now_ns() - std::max<std::int64_t>(0, (up.tv_sec * std::nano::den) + up.tv_nsec - began);
}

// Makes a channel's file and maps it, or gives null and sets `errno`. The file's lock lasts as long
// as the mapping, which is how the reader can tell that the process lives.
Header* map_new_file(const std::string& folder) {
  // Passing the process's limit on files would end it with a signal.
  if (rlimit most{}; getrlimit(RLIMIT_FSIZE, &most) == 0 && most.rlim_cur < kFileBytes) {
    errno = EFBIG;
    return nullptr;
  }
  std::string draft = folder + "/XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) {
    return nullptr;
  }
  void* memory = MAP_FAILED;
  // With the space set aside now, a full file system cannot end the program with SIGBUS.
  errno = posix_fallocate(file, 0, kFileBytes);
  if (errno == 0 && flock(file, LOCK_EX) == 0) {
    memory = mmap(nullptr, kFileBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  const bool is_made = memory != MAP_FAILED && madvise(memory, kFileBytes, MADV_DONTFORK) == 0 &&
                       rename(draft.c_str(), (draft + ".channel").c_str()) == 0;
  const int cause = errno;
  close(file);
  errno = cause;
  return is_made ? static_cast<Header*>(memory) : nullptr;
}

// With no channel, the report's own stream is the only way to tell of a process that it lacks.
void say_not_profiled(const std::string& folder, int cause) {
  std::string why = "it cannot write to " + folder + ": " + std::generic_category().message(cause);
  if (cause == ENOENT) {
    why += ". It has outlived the program, or runs on another machine than the command";
  } else if (cause == EFBIG) {
    why += ". Its limit on the size of files must be over 4 MiB";
  } else if (cause == EACCES) {
    why += ". It runs as another user than the command";
  }
  const std::string line = std::string("sycl-clock: process ") + std::to_string(getpid()) + " (" +
                           program_invocation_short_name + ") is not profiled, since " + why + "\n";
  log(why);
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
}

}  // namespace

bool Channel::is_open() {
  if (!std::exchange(was_opened_, true)) {
    open();
  }
  return header_ != nullptr || sink_ != nullptr;
}

void Channel::open() {
  const char* const folder = secure_getenv("SYCL_CLOCK_OBSERVER_FOLDER");
  if (folder == nullptr) {
    return;
  }
  header_ = map_new_file(folder);
  if (header_ == nullptr) {
    say_not_profiled(folder, errno);
    return;
  }
  log(std::string("opened a channel in ") + folder);
  append(Tag::Started, bytes_of(Started{start_of_process(), static_cast<std::uint32_t>(getpid())}),
         program_invocation_short_name);
  // The reader says which of the environment's variables it wants, with a space after each.
  const char* const wanted = secure_getenv("SYCL_CLOCK_OBSERVER_VARIABLES");
  for (const char *from = wanted, *to = nullptr;
       from != nullptr && (to = std::strchr(from, ' ')) != nullptr; from = to + 1) {
    const std::string name(from, to);
    if (const char* const value = secure_getenv(name.c_str())) {
      append(Tag::Variable, {}, name + "=" + value);
    }
  }
  static const int at_exit = std::atexit([] {
    observe([] {
      Channel& own = channel();
      // The child of a `fork` inherits this handler, and may have had nothing to say.
      if (const std::lock_guard hold(own.lock_); own.header_ != nullptr) {
        own.append(Tag::Exited, bytes_of(Exited{now_ns()}), {});
      }
    });
  });
  static_cast<void>(at_exit);
}

bool Channel::wait_for_room(std::size_t bytes) {
  for (std::int64_t deadline = 0; written_ + bytes - read_ > kRingBytes;) {
    const std::uint64_t read = __atomic_load_n(&header_->read, __ATOMIC_ACQUIRE);
    if (read != read_) {
      read_ = read;
      is_stalled_ = false;
      continue;
    }
    deadline = deadline == 0 ? now_ns() + kPatienceNs : deadline;
    is_stalled_ = is_stalled_ || now_ns() > deadline ||
                  __atomic_load_n(&header_->is_abandoned, __ATOMIC_RELAXED) != 0;
    if (is_stalled_) {
      return false;
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

bool Channel::append(Tag tag, std::string_view fields, std::string_view text) {
  text = text.substr(0, kMostTextBytes);
  if (sink_ != nullptr) {
    body_.assign(fields).append(text);
    sink_(tag, body_.data(), body_.size());
    return true;
  }
  const Frame frame{static_cast<std::uint32_t>(fields.size() + text.size()), tag};
  if (!wait_for_room(sizeof frame + frame.bytes)) {
    __atomic_fetch_add(&header_->lost, 1, __ATOMIC_RELAXED);
    return false;
  }
  char* const ring = reinterpret_cast<char*>(header_ + 1);
  for (const std::string_view part : {bytes_of(frame), fields, text}) {
    const std::size_t at = written_ % kRingBytes;
    const std::size_t before_the_end = part.copy(ring + at, kRingBytes - at);
    part.copy(ring, part.size(), before_the_end);
    written_ += part.size();
  }
  __atomic_store_n(&header_->written, written_, __ATOMIC_RELEASE);
  return true;
}

bool Channel::write(Tag tag, std::string_view fields, std::string_view text) {
  const std::lock_guard hold(lock_);
  return is_open() && append(tag, fields, text);
}

std::uint32_t Channel::kernel(std::string_view name, Kernel facts) {
  const std::lock_guard hold(lock_);
  kernel_key_.assign(name).append(
      bytes_of(std::array{facts.private_bytes, facts.spill_bytes, facts.local_bytes,
                          facts.registers, facts.simd_width}));
  if (const auto known = kernels_.find(kernel_key_); known != kernels_.end()) {
    return known->second;
  }
  facts.id = static_cast<std::uint32_t>(kernels_.size() + 1);
  if (!is_open() || !append(Tag::Kernel, bytes_of(facts), name)) {
    return 0;
  }
  return kernels_[kernel_key_] = facts.id;
}

Answer Channel::ask(Question question) {
  constexpr unsigned kAnswerBits = 8;
  question.serial = ++questions_;
  const bool is_asked = write(Tag::Question, question);
  for (const std::int64_t deadline = now_ns() + kPatienceNs;
       is_asked && now_ns() < deadline &&
       __atomic_load_n(&header_->is_abandoned, __ATOMIC_RELAXED) == 0;) {
    const std::uint64_t answer = __atomic_load_n(&header_->answer, __ATOMIC_RELAXED);
    if (answer >> kAnswerBits == question.serial) {
      return static_cast<Answer>(static_cast<std::uint8_t>(answer));
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return Answer::Never;
}

std::uint32_t Channel::device(Device device, const std::string& model, const std::string& version,
                              const std::string& library, const std::string& driver) {
  device.id = ++devices_;
  log("found " + model + ", with the driver " + version + ", through " + library);
  write(Tag::Device, device, model + '\0' + version + '\0' + library + '\0' + driver);
  return device.id;
}

std::uint64_t Channel::submitted(std::int64_t at_ns, const Work& work) {
  const std::uint64_t id = next_command_.fetch_add(1, std::memory_order_relaxed);
  submitting(id, at_ns, work);
  spent(at_ns, Cost::Submitting, id);
  return id;
}

void Channel::submitting(std::uint64_t id, std::int64_t at_ns, const Work& work) {
  const auto is_counted = static_cast<std::uint8_t>(std::exchange(is_next_counted, false));
  write(Tag::Submitted, Submitted{id, at_ns, work, this_thread(), is_counted});
}

void Channel::launching(std::uint32_t kernel) {
  if (is_attached) {
    return;
  }
  {
    const std::lock_guard hold(lock_);
    stacks_taken_.resize(std::max<std::size_t>(stacks_taken_.size(), kernel + 1));
    if (stacks_taken_[kernel] == kStacksOfKernel) {
      return;
    }
    ++stacks_taken_[kernel];
  }
  write(Tag::Stack, Stack{kernel}, this_stack());
}

// Both arguments must stay valid for good.
SYCL_CLOCK_ENTRY void sycl_clock_attach(Channel::Sink sink, const char* cupti) {
  is_attached = true;
  places_of_cupti = cupti;
  observe([&] { channel().attach(sink); });
}

}  // namespace sycl_clock::observer

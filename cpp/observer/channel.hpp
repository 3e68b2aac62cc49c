// A channel carries one process's records to their reader. It is a file that both have mapped, so a
// record is safe as soon as it is written, however the process ends. src/observer/channel.rs reads
// it. A reader in the same process gives a function instead, which gets each record.
#pragma once

#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "guest.hpp"
#include "sycl-clock/src/observer/record.rs.h"

namespace sycl_clock::observer {

class Channel {
 public:
  using Sink = void (*)(Tag tag, const char* body, std::size_t bytes);
  void attach(Sink sink) {
    const std::lock_guard hold(lock_);
    sink_ = sink;
    was_opened_ = true;
  }

  // Writes one record, and tells whether there was room for it. The first opens the channel.
  bool write(Tag tag, std::string_view fields, std::string_view text);

  template <class Record>
  bool write(Tag tag, const Record& record, std::string_view text = {}) {
    return write(tag, bytes_of(record), text);
  }

  // Opens the channel while the process still has its rights and a descriptor to spare.
  void open_early() {
    const std::lock_guard hold(lock_);
    is_open();
  }

  // The id of a kernel, which is announced the first time.
  std::uint32_t kernel(std::string_view name, Kernel facts);

  // Waits for the reader's answer. Only one thread may ask at a time.
  Answer ask(Question question);

  // Announces a device, and gives its id. `library` is the API's, and `driver` is OpenCL's or
  // CUPTI.
  std::uint32_t device(Device device, const std::string& model, const std::string& version,
                       const std::string& library, const std::string& driver = {});

  void spent(std::int64_t began_ns, Cost cost, std::uint64_t command = 0) {
    // A timer has no use for the cost of a submission, and reading the clock would add to it.
    if (cost != Cost::Submitting || !is_attached) {
      write(Tag::Spent, Spent{began_ns, now_ns(), command, this_thread(), cost});
    }
  }

  // The calling thread is launching a kernel. Its first launches have their stacks recorded.
  void launching(std::uint32_t kernel);

  // Announces a command that this thread began to submit at the time `at_ns`. Gives its id.
  std::uint64_t submitted(std::int64_t at_ns, const Work& work);
  // Does only the announcing, for a command that has an id and is still being submitted.
  void submitting(std::uint64_t id, std::int64_t at_ns, const Work& work);

 private:
  template <class Record>
  static std::string_view bytes_of(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
  }

  bool is_open();
  void open();
  bool append(Tag tag, std::string_view fields, std::string_view text);
  bool wait_for_room(std::size_t bytes);

  std::mutex lock_;
  bool was_opened_ = false;
  // It is null if the process has no channel.
  Header* header_ = nullptr;
  Sink sink_ = nullptr;
  std::string body_;
  std::uint64_t written_ = 0;
  // The reader's count as it was last seen, and whether the reader stood still at that.
  std::uint64_t read_ = 0;
  bool is_stalled_ = false;
  std::unordered_map<std::string, std::uint32_t> kernels_;
  std::string kernel_key_;
  std::uint64_t questions_ = 0;
  // By the kernel's id.
  std::vector<std::uint8_t> stacks_taken_;
  std::atomic<std::uint32_t> devices_{0};
  // The lower ids are CUPTI's own.
  std::atomic<std::uint64_t> next_command_{std::uint64_t{1} << 32};
};

inline Work work_of(Action action, std::uint64_t bytes = 0, Place from = Place::Unknown,
                    Place to = Place::Unknown) {
  return {bytes, {}, {}, 0, action, from, to, 0};
}

// Whether the command that this thread announces next has its counters read.
inline thread_local bool is_next_counted = false;

// The places in which to look for CUPTI, with a colon after each, if the process has attached.
inline std::atomic<const char*> places_of_cupti{nullptr};

inline Channel& channel() { return of_process<Channel>(); }

}  // namespace sycl_clock::observer

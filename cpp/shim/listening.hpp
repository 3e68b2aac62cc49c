// Puts hooks between libsycl and the Unified Runtime (UR) in this process, and hands each
// thread's commands to that thread's listener. It works with the runtime of oneAPI 2025.3. With any
// other nothing is hooked, and no command is seen.
#pragma once

#include <cstdint>
#include <functional>
#include <sycl/sycl.hpp>

#include "hooks/hooks.hpp"
#include "imports.hpp"

namespace sycl_clock::shim {

// UR's handles of the queues behind one `Queue` of shim.hpp. All are null if nothing is hooked.
struct OwnQueues {
  // The queue with profiling, on which marks go.
  ur::Handle marks;
  // The queue on which all else goes during a measurement. It may be the same.
  ur::Handle lean;
  // An adopted out-of-order queue, or null.
  ur::Handle unordered;
  // Whether the first two are separate in the driver too, so that each mark must be put in order.
  bool are_apart;

  [[nodiscard]] bool has(ur::Handle queue) const {
    return queue == marks || queue == lean || queue == unordered;
  }
};

class Listener {
 public:
  // Must enqueue the submission exactly once, and return the result of that.
  virtual ur::Result submit(const hooks::Submission& submission) = 0;
  // Whether it takes over `free`, which frees so many bytes, and will call it later.
  virtual bool puts_off(std::size_t bytes, std::function<void()> free) = 0;

 protected:
  ~Listener() = default;
};

// Sets this thread's listener, which may be null, and returns the one before.
Listener* listen(Listener* listener);
bool is_listened_to();

// Tells whether the latest command that no listener heard went to this queue, and then forgets it.
bool take_unheard(ur::Handle queue);

// Sets the hooks if that has not been done, and gives UR's handle of a queue. It is null if the
// runtime cannot be hooked.
ur::Handle hooked_handle(const sycl::queue& queue);

// A number that changes whenever this thread submits a command to a queue other than these.
std::uint64_t latest_command_elsewhere(const OwnQueues& own);

// While one of these lives, and if it is `wanted`, the queues that this thread makes get profiling.
class ProfiledQueues {
 public:
  explicit ProfiledQueues(bool wanted);
  ProfiledQueues(const ProfiledQueues&) = delete;
  ProfiledQueues& operator=(const ProfiledQueues&) = delete;
  ~ProfiledQueues();

 private:
  bool before_;
};

}  // namespace sycl_clock::shim

// A watch sees the commands that one thread submits in each call of a measured closure, and does
// for them what cannot be done through SYCL. src/backend/watch.rs says what the engine asks of it.
//
// libsycl holds a queue's lock while a command passes, so the watch submits through the Unified
// Runtime, with kernels of its own.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detour.hpp"
#include "graphs.hpp"
#include "hooks/instruments.hpp"
#include "listening.hpp"
#include "rust/cxx.h"

namespace sycl_clock::shim {

// The cxx bridge generates the definitions of these types.
struct CallPlan;
struct CommandName;
struct SeenCall;
struct SeenCommand;

class Watch final : Listener {
 public:
  explicit Watch(const OwnQueues& own);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  // These are in watch.cpp, and submit.
  void prepare();
  void begin_batch();
  void begin_call(const CallPlan& plan);
  void end_call();
  void replay();
  void follow_queue_of(std::size_t command);
  bool open_gate();
  void wait_for_seen() const;

  // These are in watch_reading.cpp, and report.
  rust::Vec<SeenCall> end_batch();
  [[nodiscard]] rust::Vec<SeenCommand> commands() const;
  [[nodiscard]] CommandName name(std::size_t index) const;
  [[nodiscard]] bool is_unordered() const { return unordered_ != nullptr; }
  [[nodiscard]] bool missed_commands() const { return take_unheard(unordered_); }

 private:
  // A queue that a call submits to, other than the one that is timed.
  struct OtherQueue {
    std::shared_ptr<ur::Object> handle;
    // Whether it is of another context or device, so that no event can order it with our own.
    bool is_foreign;
    std::uint32_t flags;
    // Whether it has had commands since our own queue last waited for it.
    bool is_running = false;
  };

  // One command of a call.
  struct Step {
    hooks::Kind kind;
    std::size_t name;
    ur::Handle queue;
    // Whether it came to that queue by the detour.
    bool is_moved;
    bool has_event;
    bool has_waits;
    std::shared_ptr<const Outline> outline;
  };

  // The commands of a call, and the other queues among theirs.
  struct Shape {
    std::vector<Step> steps;
    std::map<ur::Handle, OtherQueue> others;
  };

  // The events of one call. A stretch runs from one of its marks to another.
  struct Call {
    using Stretch = std::array<std::size_t, 2>;
    std::uint32_t launches = 0;
    std::vector<hooks::Event> commands;
    std::vector<hooks::Event> marks;
    std::vector<Stretch> pauses;
    std::vector<Stretch> marked;
  };

  struct Name {
    hooks::Kind kind;
    std::string kernel;
    std::uint64_t spill_bytes;
  };

  using Enqueue = std::function<ur::Result(ur::WaitList, ur::Handle*)>;

  ur::Result submit(const hooks::Submission& submission) override;
  bool puts_off(std::size_t bytes, std::function<void()> free) override;

  ur::Result pass(const Step& step, ur::WaitList waits, ur::Handle* event, const Enqueue& enqueue);
  void start_call(bool is_gated, std::uint64_t piece_reads, bool marks_commands);
  void finish_call();
  void start_piece();
  std::size_t mark();
  void anchor();
  void join();
  Detour* detour_for(const hooks::Submission& submission);
  OtherQueue* other_queue(ur::Handle queue);
  std::size_t name_of(const hooks::Submission& submission);
  [[nodiscard]] bool is_stamped(const Step& step, const Shape& shape) const;
  [[nodiscard]] std::pair<ur::Handle, std::uint32_t> floor_queue(const Shape& shape) const;
  [[nodiscard]] ur::Handle queue_of(const Step& step) const {
    return step.queue == main_ ? lean_ : step.queue;
  }
  void check_prepared() const;
  void stop_listening();

  // The queue with profiling, on which marks go, and the one that gates and waits go on.
  ur::Handle main_;
  ur::Handle lean_;
  // An adopted out-of-order queue, or null. Its commands take the detour if they can, and it is
  // otherwise treated as one of the other queues.
  ur::Handle unordered_;
  std::optional<Detour> detour_;
  bool marks_are_apart_;
  const hooks::Adapter& adapter_;
  ur::Handle context_;
  ur::Handle device_;
  std::unique_ptr<hooks::Clock> clock_;
  hooks::Instruments* instruments_ = nullptr;
  std::map<std::shared_ptr<const Outline>, std::shared_ptr<ur::Object>> twins_;
  std::vector<Name> names_;
  std::map<std::pair<hooks::Kind, ur::Handle>, std::size_t> name_indices_;
  // The latest call that submitted anything.
  Shape shape_;

  // The queue whose launches make up the floor, if a call uses it.
  ur::Handle followed_ = nullptr;

  // The state of the batch.
  bool is_listening_ = false;
  Listener* outer_listener_ = nullptr;
  std::vector<Call> calls_;
  std::vector<std::function<void()>> frees_;
  std::size_t bytes_to_free_ = 0;
  std::unique_ptr<hooks::Gate> gate_;
  bool gates_held_ = true;
  bool has_failed_ = false;

  // The state of the call.
  bool in_call_ = false;
  bool is_gated_ = true;
  std::uint64_t piece_reads_ = 0;
  bool marks_commands_ = false;
  // The event of the latest command, if that took the detour.
  hooks::Event last_moved_;
  std::size_t behind_gate_ = 0;
  Shape current_;
  // The point in our own queue that the other queues' commands wait for.
  hooks::Event anchor_;
};

// Destroys a watch. Through the bridge, this leaks it instead once the process is exiting.
inline void destroy_watch(std::unique_ptr<Watch> watch) { watch.reset(); }

}  // namespace sycl_clock::shim

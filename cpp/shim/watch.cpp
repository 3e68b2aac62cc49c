// How a watch passes commands on. watch_reading.cpp has what it reports.
#include "watch.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

// A piece has this many commands. It is `MOST_QUEUED` of src/backend/watch.rs.
constexpr std::size_t kPieceCommands = 256;
// No more memory than this waits to be freed, so a closure that reuses much cannot run out.
constexpr std::size_t kMostBytesToFree = 256U << 20;

ur::Handle ask_queue(ur::Handle queue, std::uint32_t question) {
  const hooks::Adapter& adapter = hooks::adapter_of(queue);
  return adapter.info<ur::Handle>(ur::Entry::QueueGetInfo, queue, question).value_or(nullptr);
}

std::uint32_t flags_of(ur::Handle queue) {
  const hooks::Adapter& adapter = hooks::adapter_of(queue);
  return adapter.info<std::uint32_t>(ur::Entry::QueueGetInfo, queue, ur::kQueueFlags).value_or(0);
}

// The shim's kernels live as long as the process, so all watches of a device share them.
hooks::Instruments* instruments_for(const hooks::Adapter& adapter, ur::Handle context,
                                    ur::Handle device) {
  static std::mutex lock;
  static auto* const all = new std::map<std::pair<ur::Handle, ur::Handle>, hooks::Instruments*>;
  const std::lock_guard hold(lock);
  hooks::Instruments*& instruments = (*all)[{context, device}];
  if (instruments == nullptr) {
    instruments = hooks::Instruments::build(adapter, context, device).release();
  }
  return instruments;
}

}  // namespace

Watch::Watch(const OwnQueues& own)
    : main_(own.marks),
      lean_(own.lean),
      unordered_(own.unordered),
      marks_are_apart_(own.are_apart),
      adapter_(hooks::adapter_of(main_)),
      context_(ask_queue(main_, ur::kQueueContext)),
      device_(ask_queue(main_, ur::kQueueDevice)),
      clock_(hooks::clock_of(adapter_, device_)) {
  if (unordered_ != nullptr) {
    // The owner may ask its events for their timestamps, if its queue has profiling.
    detour_.emplace(unordered_, (flags_of(unordered_) & ur::kProfiling) != 0 ? main_ : lean_);
  }
}

Watch::~Watch() {
  stop_listening();
  // A twin must not be released while it runs.
  if (!twins_.empty()) {
    adapter_.call(ur::Entry::QueueFinish, lean_);
  }
}

void Watch::prepare() {
  if (instruments_ == nullptr) {
    instruments_ = instruments_for(adapter_, context_, device_);
    if (instruments_ == nullptr) {
      throw std::runtime_error("the device cannot run the timer's own kernels");
    }
    // A kernel's first launch can wait for the device, which it must not do behind a gate.
    instruments_->close_gate(lean_, {}, 1);
    instruments_->empty(main_, {});
    adapter_.call(ur::Entry::QueueFinish, main_);
  }
  // Only the twins of the latest call are kept, since a closure may build a new graph each time.
  auto older = std::exchange(twins_, {});
  for (const Step& step : shape_.steps) {
    if (step.outline && twins_.count(step.outline) == 0) {
      const auto& twin = older[step.outline];
      twins_[step.outline] =
          twin ? twin : hollow_twin(*step.outline, context_, device_, instruments_->empty_kernel());
    }
  }
}

void Watch::check_prepared() const {
  if (instruments_ == nullptr) {
    throw std::logic_error("the watch was not prepared");
  }
}

void Watch::begin_batch() {
  stop_listening();
  calls_.clear();
  if (detour_) {
    detour_->met_barrier = false;  // The queue has been drained since any that came before.
  }
  gates_held_ = is_gated_ = is_listening_ = true;
  outer_listener_ = listen(this);
}

void Watch::stop_listening() {
  open_gate();
  if (std::exchange(is_listening_, false)) {
    listen(outer_listener_);
  }
  in_call_ = false;
  for (const auto& free : std::exchange(frees_, {})) {
    free();
  }
  bytes_to_free_ = 0;
}

// Under CUDA, freeing memory waits for the whole device, and so for the gate. A reduction frees the
// scratch memory of earlier ones while it is submitted.
bool Watch::puts_off(std::size_t bytes, std::function<void()> free) {
  if (!is_gated_ || bytes_to_free_ + bytes > kMostBytesToFree) {
    return false;
  }
  bytes_to_free_ += bytes;
  frees_.push_back(std::move(free));
  return true;
}

void Watch::begin_call(const CallPlan& plan) {
  if (plan.piece_reads > 0 || plan.marks_commands) {
    check_prepared();
  }
  start_call(plan.is_gated, plan.piece_reads, plan.marks_commands);
}

void Watch::start_call(bool is_gated, std::uint64_t piece_reads, bool marks_commands) {
  in_call_ = true;
  is_gated_ = is_gated;
  piece_reads_ = piece_reads;
  marks_commands_ = marks_commands;
  current_ = {};
  anchor_ = {};
  last_moved_ = {};
  if (detour_ && detour_->met_barrier.exchange(false)) {
    has_failed_ |= !submit_follow(lean_, unordered_);
  }
  calls_.emplace_back();
  if (piece_reads_ > 0) {
    start_piece();
  }
  if (marks_commands_) {
    // The first stretch holds an empty kernel, and shows what the marks add to each of the others.
    const std::size_t before = mark();
    instruments_->empty(lean_, {});
    calls_.back().marked.push_back({before, mark()});
  }
  if (!shape_.others.empty()) {
    anchor();
  }
}

void Watch::end_call() {
  finish_call();
  for (const auto& [queue, other] : current_.others) {
    if (other.is_foreign) {
      hooks::adapter_of(queue).call(ur::Entry::QueueFinish, queue);
    }
  }
  if (!current_.steps.empty()) {
    std::swap(shape_, current_);
  }
  // Releasing a queue can wait for it, so the old shape's are let go only after the batch.
  if (!current_.others.empty()) {
    frees_.emplace_back([others = std::move(current_.others)] {});
  }
  current_ = {};
}

void Watch::finish_call() {
  join();
  in_call_ = false;
  is_gated_ = true;
  if (calls_.back().commands.size() != current_.steps.size()) {
    calls_.back().commands.clear();
  }
  calls_.back().launches = floor_queue(current_).second;
  if (std::exchange(has_failed_, false)) {
    throw std::runtime_error("the driver refused one of the timer's own commands");
  }
}

void Watch::follow_queue_of(std::size_t command) { followed_ = queue_of(shape_.steps.at(command)); }

// Gives the queue whose launches make up a call's floor, and their number, which is at least 1.
// Unless one is followed, it is the queue with the fewest, so that too much is never taken off.
std::pair<ur::Handle, std::uint32_t> Watch::floor_queue(const Shape& shape) const {
  std::map<ur::Handle, std::uint32_t> launches;
  for (const Step& step : shape.steps) {
    launches[queue_of(step)] += hooks::is_launch(step.kind) ? 1 : 0;
  }
  auto chosen = launches.find(followed_);
  if (chosen == launches.end()) {
    chosen = std::min_element(launches.begin(), launches.end(),
                              [](const auto& a, const auto& b) { return a.second < b.second; });
  }
  if (chosen == launches.end()) {
    return {nullptr, 0};
  }
  return {chosen->first, std::max(chosen->second, 1U)};
}

void Watch::replay() {
  static const Import run_graph("urEnqueueCommandBufferExp");
  check_prepared();
  start_call(true, 0, false);
  ur::Handle queue = floor_queue(shape_).first;
  const bool has_launch = std::any_of(
      shape_.steps.begin(), shape_.steps.end(),
      [&](const Step& step) { return queue_of(step) == queue && hooks::is_launch(step.kind); });
  hooks::Event previous;
  for (const Step& step : shape_.steps) {
    // On a queue that only copies, the first command stands for one launch.
    if (queue_of(step) != queue ||
        !(has_launch ? hooks::is_launch(step.kind) : current_.steps.empty())) {
      continue;
    }
    const auto twin = twins_.find(step.outline);
    ur::Handle event = nullptr;
    const auto hollow = [&](ur::WaitList waits, ur::Handle* out) {
      return twin == twins_.end() || !twin->second
                 ? instruments_->send_empty(step.queue, waits, out)
                 : run_graph(step.queue, twin->second.get(), waits.count, waits.events, out);
    };
    // On an out-of-order queue, a command that waits is taken to wait for the one before it.
    const bool is_chained = queue == unordered_ && step.has_waits && previous;
    has_failed_ |= pass(step, is_chained ? previous.as_wait_list() : ur::WaitList{},
                        step.has_event ? &event : nullptr, hollow) != ur::kSuccess;
    previous = hooks::Event(adapter_, event);
  }
  finish_call();
}

ur::Result Watch::submit(const hooks::Submission& submission) {
  if (!in_call_) {
    return submission.enqueue(submission.waits, submission.event);
  }
  const hooks::Command& command = submission.command;
  Detour* const detour = detour_for(submission);
  const Step step{command.kind,
                  name_of(submission),
                  detour == nullptr ? submission.queue : detour->to,
                  detour != nullptr,
                  submission.event != nullptr,
                  submission.waits.count > 0,
                  command.kind == hooks::Kind::Graph ? outline_of(command.graph) : nullptr};
  const ur::Result result =
      pass(step, submission.waits, submission.event, [&](ur::WaitList waits, ur::Handle* out) {
        return submission.enqueue_on(step.queue, waits, out);
      });
  last_moved_ = {};
  if (detour != nullptr && result == ur::kSuccess) {
    detour->is_ahead = true;
    if (submission.event != nullptr) {
      last_moved_ = hooks::Event::retain(adapter_, *submission.event);
    }
  }
  return result;
}

// Gives the detour if the command can take it. That holds for a call's first command, and for a
// chain of others that each wait for the one before, since our queue adds no order to theirs.
Detour* Watch::detour_for(const hooks::Submission& submission) {
  const hooks::Kind kind = submission.command.kind;
  const ur::Handle* const waits = submission.waits.events;
  const bool is_plain =
      kind == hooks::Kind::Kernel || kind == hooks::Kind::Copy || kind == hooks::Kind::Fill;
  const bool is_next =
      current_.steps.empty() ||
      (last_moved_ && std::count(waits, waits + submission.waits.count, last_moved_.get()) > 0);
  return detour_ && submission.queue == unordered_ && is_plain && is_next && !detour_->met_barrier
             ? &*detour_
             : nullptr;
}

ur::Result Watch::pass(const Step& step, ur::WaitList waits, ur::Handle* event,
                       const Enqueue& enqueue) {
  if (piece_reads_ > 0 && behind_gate_ >= kPieceCommands) {
    start_piece();
  }
  ++behind_gate_;
  std::vector<ur::Handle> all_waits;
  if (OtherQueue* const other = other_queue(step.queue); other != nullptr && !other->is_foreign) {
    if (!std::exchange(other->is_running, true) || (other->flags & ur::kOutOfOrder) != 0) {
      anchor();
      all_waits.assign(waits.events, waits.events + waits.count);
      all_waits.push_back(anchor_.get());
      waits = {waits.count + (anchor_ ? 1 : 0), all_waits.data()};
    }
  }
  const bool keeps_event = !marks_commands_ && is_stamped(step, current_);
  ur::Handle own = nullptr;
  const ur::Result result = enqueue(waits, event == nullptr && keeps_event ? &own : event);
  if (result != ur::kSuccess) {
    return result;
  }
  current_.steps.push_back(step);
  Call& call = calls_.back();
  if (keeps_event) {
    call.commands.push_back(event == nullptr ? hooks::Event(adapter_, own)
                                             : hooks::Event::retain(adapter_, *event));
  }
  if (marks_commands_) {
    join();
    const std::size_t before = call.marks.size() - 1;
    call.marked.push_back({before, mark()});
  }
  return result;
}

// The device runs the piece behind the old gate while the host queues the next behind the new one.
// The time that it then waits for the host lies between the two marks.
void Watch::start_piece() {
  join();
  const std::size_t before = mark();
  if (adapter_.uses_streams()) {
    mark();  // Only a mark's end is known there, so this one shows how long a mark takes.
  }
  std::unique_ptr<hooks::Gate> next(
      new hooks::Gate(instruments_->close_gate(lean_, {}, piece_reads_)));
  calls_.back().pauses.push_back({before, mark()});
  open_gate();
  gate_ = std::move(next);
  has_failed_ |= !gate_->event();
  behind_gate_ = 0;
  if (!current_.others.empty()) {
    anchor();
  }
}

bool Watch::open_gate() {
  if (gate_) {
    gates_held_ = gates_held_ && gate_->event() && gate_->event().status() != ur::kStatusComplete;
    gate_.reset();
  }
  return gates_held_;
}

// A failure comes up again at the next wait through SYCL.
void Watch::wait_for_seen() const {
  for (ur::Handle queue : {lean_, main_, unordered_}) {
    if (queue != nullptr) {
      adapter_.call(ur::Entry::QueueFinish, queue);
    }
  }
}

// Submits an empty kernel as a mark, and gives its index.
std::size_t Watch::mark() {
  std::vector<hooks::Event>& marks = calls_.back().marks;
  if (marks_are_apart_) {
    has_failed_ |= !submit_follow(main_, lean_);
  }
  has_failed_ |= !marks.emplace_back(instruments_->empty(main_, {}));
  if (marks_are_apart_) {
    has_failed_ |= !submit_follow(lean_, main_);
  }
  ++behind_gate_;
  anchor_ = {};
  return marks.size() - 1;
}

void Watch::anchor() {
  if (ur::Handle event = nullptr; !anchor_) {
    has_failed_ |= !submit_wait(lean_, {}, &event);
    anchor_ = hooks::Event(adapter_, event);
  }
}

// Makes our own queue wait for the commands that the call has put on others.
void Watch::join() {
  for (auto& [queue, other] : current_.others) {
    if (std::exchange(other.is_running, false)) {
      has_failed_ |= !submit_follow(lean_, queue);
    }
  }
}

// It is null for the queue that is timed.
Watch::OtherQueue* Watch::other_queue(ur::Handle queue) {
  static const Import retain("urQueueRetain");
  static const Import release("urQueueRelease");
  if (queue == main_ || queue == lean_) {
    return nullptr;
  }
  const auto [place, is_new] = current_.others.try_emplace(queue);
  if (OtherQueue& other = place->second; is_new) {
    retain(queue);
    other.handle.reset(queue, release);
    other.is_foreign = ask_queue(queue, ur::kQueueContext) != context_ ||
                       ask_queue(queue, ur::kQueueDevice) != device_;
    other.flags = flags_of(queue);
  }
  return &place->second;
}

}  // namespace sycl_clock::shim

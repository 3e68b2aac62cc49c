#include "runs.hpp"

namespace sycl_clock::observer::level_zero {
namespace {

// Reading the device's clock is a call into Linux. In this time the clocks drift apart by a few
// microseconds at most, which only moves a command on the timeline.
constexpr std::int64_t kAnchorLifeNs = 100'000'000;

void renew_anchor(Card& card, std::int64_t now) {
  std::uint64_t drivers_host_ns = 0;
  if (now - card.anchor_ns > kAnchorLifeNs &&
      loader().zeDeviceGetGlobalTimestamps(card.handle, &drivers_host_ns, &card.anchor_ticks) ==
          ZE_RESULT_SUCCESS) {
    card.anchor_ns = now_ns();
  }
}

}  // namespace

Runs::Stale Runs::stale_in(ze_event_handle_t event) {
  ze_kernel_timestamp_result_t times{};
  const bool has_times = loader().zeEventQueryKernelTimestamp(event, &times) == ZE_RESULT_SUCCESS;
  return has_times ? Stale(times.global.kernelStart) : std::nullopt;
}

void Runs::add(std::int64_t submitted_ns, const Work& work, Source source, Stale stale,
               const Where& where) {
  auto run = std::make_unique<Run>(Run{{}, std::move(source), stale, where});
  run->ran.id = channel().submitted(submitted_ns, work);
  run->ran.queue = reinterpret_cast<std::uintptr_t>(where.queue);
  run->ran.device = where.card->id;
  run->ran.outcome = run->source.event == nullptr ? Outcome::NoTimestamps : Outcome::Unfinished;
  if (run->source.event != nullptr) {
    move(run->source.event, {});
    by_event_[run->source.event] = run.get();
  }
  // A question may wait for the command, which a timer's gate may be holding.
  unread_.add(where.queue, where.is_in_order, {this, std::move(run)}, !is_attached);
}

void Runs::let_go(Run& run, Outcome outcome) {
  by_event_.erase(run.source.event);
  run.source = {};
  run.ran.outcome = outcome;
}

// Takes the run's time if it is there, and tells whether there is no more to wait for.
bool Runs::settle(Run& run) {
  if (run.ran.outcome != Outcome::Unfinished) {
    return true;
  }
  if (run.where.stock->is_closed()) {
    let_go(run, Outcome::Failed);
    return true;
  }
  const Source& source = run.source;
  ze_kernel_timestamp_result_t times{};
  const ze_result_t status = source.is_copied
                                 ? loader().zeEventQueryStatus(source.event)
                                 : loader().zeEventQueryKernelTimestamp(source.event, &times);
  if (status == ZE_RESULT_SUCCESS && source.is_copied) {
    times = *source.slot->copy;
  }
  if (status == ZE_RESULT_NOT_READY ||
      (status == ZE_RESULT_SUCCESS && run.stale == times.global.kernelStart)) {
    return false;
  }
  Card& card = *run.where.card;
  run.ran.seen_ns = now_ns();
  renew_anchor(card, run.ran.seen_ns);
  run.ran.start_ticks = times.global.kernelStart;
  run.ran.end_ticks = times.global.kernelEnd;
  run.ran.anchor_ticks = card.anchor_ticks;
  run.ran.anchor_ns = card.anchor_ns;
  let_go(run, status == ZE_RESULT_SUCCESS ? Outcome::Timed : Outcome::Failed);
  return true;
}

bool Runs::Entry::read() const {
  if (!runs->settle(*run)) {
    return false;
  }
  channel().write(Tag::Ran, run->ran);
  return true;
}

const void* Runs::unfinished_in(ze_event_handle_t event) {
  const auto found = by_event_.find(event);
  Run* const run = found == by_event_.end() ? nullptr : found->second;
  return run == nullptr || settle(*run) ? nullptr : run->where.queue;
}

void Runs::move(ze_event_handle_t event, Source source) {
  const auto found = by_event_.find(event);
  if (found == by_event_.end()) {
    return;
  }
  Run& run = *found->second;
  let_go(run, source.event == nullptr ? Outcome::Overwritten : Outcome::Unfinished);
  if (source.event != nullptr) {
    by_event_[source.event] = &run;
    run.source = std::move(source);
  }
}

}  // namespace sycl_clock::observer::level_zero

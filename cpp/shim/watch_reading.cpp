// What a watch reports: the commands of a call, and their times.
#include <stdexcept>

#include "sycl-clock/src/sycl/ffi.rs.h"
#include "watch.hpp"

namespace sycl_clock::shim {

std::size_t Watch::name_of(const hooks::Submission& submission) {
  const hooks::Command& command = submission.command;
  const auto [place, is_new] =
      name_indices_.try_emplace({command.kind, command.kernel}, names_.size());
  if (is_new && command.kernel == nullptr) {
    names_.push_back({command.kind, "", 0});
  } else if (const hooks::Adapter& adapter = submission.adapter; is_new) {
    names_.push_back({command.kind,
                      adapter.text(ur::Entry::KernelGetInfo, command.kernel, ur::kKernelName),
                      adapter.spill_bytes(command.kernel).value_or(0)});
  }
  return place->second;
}

CommandName Watch::name(std::size_t index) const {
  const Name& name = names_.at(index);
  return {hooks::word_for(name.kind), rust::String::lossy(name.kernel), name.spill_bytes};
}

// Only OpenCL stamps a command truly and at no cost to the device. Even there, the event of a graph
// or of a library's native commands does not span their work.
bool Watch::is_stamped(const Step& step, const Shape& shape) const {
  const auto other = shape.others.find(step.queue);
  return adapter_.backend == ur::Backend::OpenCl && !marks_are_apart_ &&
         step.kind != hooks::Kind::Graph && step.kind != hooks::Kind::Native &&
         (other == shape.others.end() ||
          (!other->second.is_foreign && (other->second.flags & ur::kProfiling) != 0));
}

rust::Vec<SeenCommand> Watch::commands() const {
  rust::Vec<SeenCommand> commands;
  for (const Step& step : shape_.steps) {
    const auto other = shape_.others.find(step.queue);
    const bool is_elsewhere = other != shape_.others.end();
    commands.push_back({step.name, reinterpret_cast<std::size_t>(queue_of(step)),
                        hooks::is_launch(step.kind), step.has_event,
                        step.kind == hooks::Kind::Graph, is_elsewhere,
                        step.queue == unordered_ || (step.is_moved && step.queue != lean_),
                        is_elsewhere && other->second.is_foreign, is_stamped(step, shape_)});
  }
  return commands;
}

rust::Vec<SeenCall> Watch::end_batch() {
  stop_listening();
  rust::Vec<SeenCall> seen;
  for (const Call& call : std::exchange(calls_, {})) {
    SeenCall out{call.launches, true, {}, {}, {}};
    const auto read = [&](const hooks::Event& event) {
      const hooks::Stamps stamps = event ? clock_->read(event) : hooks::Stamps{};
      out.is_whole = out.is_whole && stamps.start;
      return Interval{stamps.start.value_or(0), stamps.start.value_or(0) + stamps.ns};
    };
    std::vector<Interval> marks;
    std::transform(call.marks.begin(), call.marks.end(), std::back_inserter(marks), read);
    std::transform(call.commands.begin(), call.commands.end(), std::back_inserter(out.commands),
                   read);
    const auto between = [&](std::int64_t start, std::int64_t end) {
      return Interval{start, end < start ? end + clock_->period_ns().value_or(0) : end};
    };
    for (const auto& [from, to] : call.pauses) {
      const std::int64_t mark_ns =
          adapter_.uses_streams() ? marks[from + 1].end - marks[from].end : 0;
      out.pauses.push_back(between(marks[from].start - mark_ns, marks[to].end));
    }
    for (const auto& [from, to] : call.marked) {
      out.marked.push_back(between(marks[from].start, marks[to].start));
    }
    seen.push_back(std::move(out));
  }
  return seen;
}

}  // namespace sycl_clock::shim

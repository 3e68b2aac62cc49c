// What a reader of a profile should know. A record counts how often each thing happened.
#pragma once

#include <cstdint>

namespace sycl_clock::tap {

// Those from `NoProfiling` on are the reasons why a command went untimed.
enum class Note : std::uint8_t {
  None,
  UnknownRuntime,
  BrokenFilter,
  NoInstruments,
  TooDeep,
  TooManyRows,
  UnmatchedPop,
  NoProfiling,
  NoTimestamps,
  Unfinished,
  Backlog,
  Failed,
  Unresolved,
  Coarse,
  Impossible,
  MayHaveWrapped,
  GateExpired,
  WithinFloor,
};

struct NoteText {
  const char* key;
  const char* sentence;
};

constexpr NoteText text_of(Note note) {
  switch (note) {
    case Note::None:
      break;
    case Note::UnknownRuntime:
      return {"unknown_runtime",
              "this release of the SYCL runtime is not one that the profiler knows (oneAPI 2025.3 "
              "to 2026.2), so the program ran unobserved"};
    case Note::BrokenFilter:
      return {"broken_filter",
              "the filter is not a POSIX extended regular expression, so no kernel was chosen"};
    case Note::NoInstruments:
      return {"no_instruments",
              "a device could not run the profiler's own kernels, so its times are not exact"};
    case Note::TooDeep:
      return {"too_deep", "regions nested more than 64 deep count as part of those around them"};
    case Note::TooManyRows:
      return {"too_many_rows", "past 65,536 rows, new names share the rows \"(other names)\""};
    case Note::UnmatchedPop:
      return {"unmatched_pop", "a region was closed on a thread that had none open"};
    case Note::NoProfiling:
      return {"no_profiling",
              "the queue cannot be given profiling, as when it wraps a native queue"};
    case Note::NoTimestamps:
      return {"no_timestamps", "the driver gives no timestamps for this kind of command"};
    case Note::Unfinished:
      return {"unfinished", "the command had not ended when the record was last written"};
    case Note::Backlog:
      return {"backlog", "over a million commands of the queue were unfinished"};
    case Note::Failed:
      return {"failed", "the command ended with an error"};
    case Note::Unresolved:
      return {"unresolved", "the command was shorter than a tick of the device's clock"};
    case Note::Coarse:
      return {"coarse", "the adapter's timestamps had become too coarse with the process's age"};
    case Note::Impossible:
      return {"impossible", "the timestamps ran backwards, or spanned more than the host's time"};
    case Note::MayHaveWrapped:
      return {"may_have_wrapped", "the command may have outlasted the device's 32-bit counter"};
    case Note::GateExpired:
      return {"gate_expired",
              "the launch took longer than the gate holds, as a kernel's first launch can"};
    case Note::WithinFloor:
      return {"within_floor", "the kernel took no longer than an empty one"};
  }
  return {"", ""};
}

}  // namespace sycl_clock::tap

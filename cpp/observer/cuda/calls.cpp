// The program's calls into the CUDA driver. Each command is announced as it is submitted, so it is
// counted, and lies in its region, even if the process ends before CUPTI has delivered its time.
#include <array>
#include <string_view>

#include "../channel.hpp"
#include "counters.hpp"
#include "cupti.hpp"
#include "lull.hpp"

namespace sycl_clock::observer::cuda {
namespace {

struct Meaning {
  std::string_view prefix;
  // A function submits a command, or else it has a cost.
  Action action;
  Cost cost;
};

// A function has many variants, and each release adds more, so they are known by their beginnings.
constexpr std::array<Meaning, 20> kMeanings{{
    {"cuLaunchKernel", Action::Kernel, {}},
    {"cuLaunchCooperativeKernel", Action::Kernel, {}},
    {"cuGraphLaunch", Action::Graph, {}},
    {"cuMemcpy", Action::Copy, {}},
    {"cuMemset", Action::Fill, {}},
    {"cuMemPrefetch", Action::Prefetch, {}},
    {"cuLaunchHostFunc", Action::Native, {}},
    {"cuStreamAddCallback", Action::Native, {}},
    {"cuModuleLoad", Action::Same, Cost::Jit},
    {"cuModuleGetFunction", Action::Same, Cost::Jit},
    {"cuLibraryLoad", Action::Same, Cost::Jit},
    {"cuLink", Action::Same, Cost::Jit},
    {"cuMemAlloc", Action::Same, Cost::Allocation},
    {"cuMemHostAlloc", Action::Same, Cost::Allocation},
    {"cuMemCreate", Action::Same, Cost::Allocation},
    {"cuMemFree", Action::Same, Cost::Allocation},
    {"cuMemRelease", Action::Same, Cost::Allocation},
    {"cuCtxSynchronize", Action::Same, Cost::Waiting},
    {"cuStreamSynchronize", Action::Same, Cost::Waiting},
    {"cuEventSynchronize", Action::Same, Cost::Waiting},
}};

// The meanings by the callback's id. CUDA 13 has under half as many ids.
std::array<const Meaning*, 2048> meanings{};

std::atomic<const Cupti*> watching{nullptr};

// The change in the number of captures that each function makes, by the callback's id.
std::array<std::int8_t, meanings.size()> capturing{};

// Whether the thread's current call has only added a node to a graph, as it does during a capture.
thread_local bool added_node = false;

void answer(const CUpti_CallbackData& call, Outcome outcome) {
  Ran ran{};
  ran.id = call.correlationId;
  ran.outcome = outcome;
  channel().write(Tag::Ran, ran);
}

void on_command(Action action, const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_ENTER) {
    added_node = false;
    Work work = work_of(action);
    if (action == Action::Kernel && call.symbolName != nullptr) {
      work.kernel = channel().kernel(call.symbolName, {-1, -1, -1, -1, -1, 0});
      channel().launching(work.kernel);
    }
    before_command(*watching, call.context, work);
    const std::int64_t began_ns = now_ns();
    *call.correlationData = began_ns;
    channel().submitting(call.correlationId, began_ns, work);
    return;
  }
  if (after_command()) {
    // A counted launch's record never ends, and would keep those in its buffer back. The device is
    // idle now, so none of them is cut short.
    is_inside = false;
    watching.load()->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    is_inside = true;
  }
  channel().spent(static_cast<std::int64_t>(*call.correlationData), Cost::Submitting,
                  call.correlationId);
  if (added_node || *static_cast<const CUresult*>(call.functionReturnValue) != CUDA_SUCCESS) {
    answer(call, Outcome::Withdrawn);
  } else if (action == Action::Kernel) {
    ++unanswered_launches;
  } else if (action == Action::Prefetch || action == Action::Native) {
    answer(call, Outcome::NoTimestamps);
  }
}

void on_cost(Cost cost, const CUpti_CallbackData& call) {
  if (call.callbackSite == CUPTI_API_ENTER) {
    *call.correlationData = now_ns();
  } else {
    channel().spent(static_cast<std::int64_t>(*call.correlationData), cost);
  }
}

void find_meanings(const Cupti& cupti) {
  for (CUpti_CallbackId id = 1; id < meanings.size(); ++id) {
    const char* name = nullptr;
    if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
        name == nullptr) {
      continue;
    }
    const auto begins = [name](std::string_view prefix) {
      return std::string_view(name).substr(0, prefix.size()) == prefix;
    };
    for (const Meaning& meaning : kMeanings) {
      if (begins(meaning.prefix)) {
        meanings.at(id) = &meaning;
      }
    }
    if (begins("cuStreamBeginCapture") || begins("cuStreamEndCapture")) {
      capturing.at(id) = begins("cuStreamBegin") ? 1 : -1;
    }
  }
}

}  // namespace

void CUPTIAPI on_call(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    added_node = true;
    return;
  }
  observe([&] {
    const Meaning* const meaning = domain == CUPTI_CB_DOMAIN_DRIVER_API ? meanings.at(id) : nullptr;
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && capturing.at(id) != 0) {
      // An end that fails has still ended its capture.
      if (call.callbackSite == CUPTI_API_EXIT &&
          (capturing.at(id) < 0
               ? captures > 0
               : *static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS)) {
        captures += capturing.at(id);
      }
    } else if (meaning != nullptr && meaning->action == Action::Same) {
      on_cost(meaning->cost, call);
    } else if (meaning != nullptr) {
      on_command(meaning->action, call);
    }
    // Only a timer ever stops recording, and a wait submits nothing.
    if (is_attached && meaning != nullptr &&
        (meaning->action != Action::Same || meaning->cost != Cost::Waiting)) {
      call.callbackSite == CUPTI_API_ENTER ? Lull::enter_call() : Lull::leave_call();
    }
  });
}

void watch_calls(const Cupti& cupti) {
  static std::once_flag once;
  std::call_once(once, find_meanings, cupti);
  Lull::restart();
  watching = &cupti;
  captures = 0;
  for (CUpti_CallbackId id = 1; id < meanings.size(); ++id) {
    if (meanings.at(id) != nullptr || capturing.at(id) != 0) {
      cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
  }
  cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
}

}  // namespace sycl_clock::observer::cuda

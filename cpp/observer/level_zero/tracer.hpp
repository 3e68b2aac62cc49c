// What the callbacks of the Level Zero loader's tracing layer share.
#pragma once

#include <array>

#include "lists.hpp"

namespace sycl_clock::observer::level_zero {

struct KernelFacts {
  std::uint32_t id = 0;
  std::array<std::uint32_t, 3> group{};
};

struct State : Lists {
  bool is_recording = !is_attached;
  std::unordered_map<ze_kernel_handle_t, KernelFacts> kernels;
  // The driver's function that tells whether a list is being captured, once a program can capture.
  ze_result_t (*is_capturing)(ze_command_list_handle_t) = nullptr;
};

// Runs a piece of work on the state, under its lock.
template <class Piece>
void with_state(const Piece& piece) {
  observe([&] {
    auto& state = of_process<State>();
    const std::lock_guard hold(state.lock);
    piece(state);
  });
}

// A hook has either or both of these functions. The second runs only if the call has succeeded.
struct Hook {
  template <class Call>
  static void before(State& /*state*/, Call& /*call*/) {}
  template <class Call>
  static void after(State& /*state*/, Call& /*call*/) {}
};

// Registers the two callbacks of a call. A loader that lacks `add` lacks that call too.
template <class Hooked, class Call>
void trace(zel_tracer_handle_t tracer,
           ze_result_t (*add)(zel_tracer_handle_t, zel_tracer_reg_t,
                              void (*)(Call*, ze_result_t, void*, void**))) {
  if (add == nullptr) {
    return;
  }
  // The second runs only if the first has, which notes that in the call's own word.
  add(tracer, ZEL_REGISTER_PROLOGUE, [](Call* call, ze_result_t, void*, void** word) {
    *word = nullptr;
    with_state([&](State& state) {
      if (state.is_recording) {
        *word = call;
        Hooked::before(state, *call);
      }
    });
  });
  add(tracer, ZEL_REGISTER_EPILOGUE, [](Call* call, ze_result_t result, void*, void** word) {
    if (result == ZE_RESULT_SUCCESS && *word != nullptr) {
      with_state([&](State& state) { Hooked::after(state, *call); });
    }
  });
}

#define SYCL_CLOCK_TRACE(call, ...) \
  trace<__VA_ARGS__>(tracer, SYCL_CLOCK_FIND(loader().library, zelTracer##call##RegisterCallback))

// Traces the calls that append commands to a list, or execute one.
void trace_commands(zel_tracer_handle_t tracer);

// Wraps the driver's function of this name, if it launches a graph.
void* wrap_graph_launch(std::string_view name, void* function);

}  // namespace sycl_clock::observer::level_zero

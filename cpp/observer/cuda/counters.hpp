// Reads the hardware's counters for one launch, with CUPTI's range profiler. That runs the kernel
// as often as the metrics need, and restores the memory before each time.
#pragma once

#include "../channel.hpp"
#include "cupti.hpp"

namespace sycl_clock::observer::cuda {

// These two surround the call that submits a command. While a launch is counted, other threads'
// commands wait, since the memory that is restored could hold what they have written.
void before_command(const Cupti& cupti, CUcontext context, const Work& work);
// Tells whether the command was counted.
bool after_command();

// The streams that are being captured into graphs. The profiler's own calls would end a capture.
inline std::atomic<int> captures{0};

}  // namespace sycl_clock::observer::cuda

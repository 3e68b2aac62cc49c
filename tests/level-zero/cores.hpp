// The clock of the card's cores, which the `ramp` fault holds low for a while.
#pragma once

#include <string>

namespace stand_in {

// A low clock runs at this share of the top one.
constexpr double kLowShare = 0.75;

// Whether the ramp still lasts. It counts from the first call after a kernel or a sensor has read
// the clock.
bool is_ramping();
void note_clock_read();

// OpenCL C that defines `kRampingCounter`, a cycle counter that follows the ramp.
constexpr const char* kRampingCounter = "stand_in_cycles";
std::string ramping_counter();

}  // namespace stand_in

// The calls that led to the present one, as addresses. The reader finds their lines.
#pragma once

#include <string>

namespace sycl_clock::observer {

// Gives the text of a `Stack` record.
std::string this_stack();

}  // namespace sycl_clock::observer

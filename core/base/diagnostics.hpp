// What a user can observe of the library's work: the GPULIB_LOG trace and the counters.
#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace gpulib {

/// The variable's value; empty if it is not set.
std::string_view environment(const char* name);

/// Whether GPULIB_CHECK is on.
bool checking();
bool logging();
void write_log(std::string_view line);

template <typename... Args>
void trace(std::format_string<Args...> pattern, Args&&... args) {
  if (logging()) write_log(text(pattern, std::forward<Args>(args)...));
}

void count(gpulib_counter counter);
int64_t counter_value(gpulib_counter counter);

/// A plugin has its own copy of this file, and sends its counts on to the library's.
void forward_counts(void (*receiver)(gpulib_counter));

}  // namespace gpulib

#include "core/base/diagnostics.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace gpulib {
namespace {

std::array<std::atomic<int64_t>, GPULIB_COUNT_FALLBACKS + 1> counters;
void (*count_receiver)(gpulib_counter) = nullptr;

bool is_counter(gpulib_counter counter) { return static_cast<size_t>(counter) < counters.size(); }
bool is_on(const char* variable) {
  return !environment(variable).empty() && environment(variable) != "0";
}

}  // namespace

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool checking() {
  static const bool enabled = is_on("GPULIB_CHECK");
  return enabled;
}

bool logging() {
  static const bool enabled = is_on("GPULIB_LOG");
  return enabled;
}

void write_log(std::string_view line) { std::fputs(text("gpulib: {}\n", line).c_str(), stderr); }

void count(gpulib_counter counter) {
  if (count_receiver) {
    count_receiver(counter);
  } else if (is_counter(counter)) {
    counters[counter].fetch_add(1, std::memory_order_relaxed);
  }
}

int64_t counter_value(gpulib_counter counter) {
  if (!is_counter(counter)) fail(GPULIB_ERROR_VALUE, "there is no counter {}", counter);
  return counters[counter];
}

void forward_counts(void (*receiver)(gpulib_counter)) { count_receiver = receiver; }

}  // namespace gpulib

#pragma once

#include <exception>
#include <format>
#include <stdexcept>
#include <string>
#include <utility>

#include "gpulib_types.h"

namespace gpulib {

/// Out of line, so that the formatter is compiled once.
std::string format_arguments(std::string_view pattern, std::format_args arguments);

template <typename... Args>
std::string text(std::format_string<Args...> pattern, Args&&... args) {
  return format_arguments(pattern.get(), std::make_format_args(args...));
}

/// The items of a range with `separator` between them.
template <typename Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    joined += text("{}{}", std::exchange(first, false) ? "" : separator, item);
  }
  return joined;
}

/// Every failure inside the library. It becomes a status and a message at a C boundary.
class Error : public std::runtime_error {
 public:
  Error(gpulib_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}
  gpulib_status status() const { return status_; }

 private:
  gpulib_status status_;
};

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(gpulib_status status,
                                                 std::format_string<Args...> pattern,
                                                 Args&&... args) {
  throw Error(status, format_arguments(pattern.get(), std::make_format_args(args...)));
}

/// Call in a catch block: keeps the exception's message for this thread and returns its status.
gpulib_status record_exception() noexcept;
const char* last_error() noexcept;

/// Runs `body` at a C boundary.
template <typename Body>
gpulib_status to_status(Body&& body) noexcept {
  try {
    body();
    return GPULIB_OK;
  } catch (...) {
    return record_exception();
  }
}

}  // namespace gpulib

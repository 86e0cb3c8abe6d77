#include "core/base/error.hpp"

#include <format>
#include <new>

namespace gpulib {
namespace {

// A plain array: recording cannot fail, and works in exit handlers, after thread-local
// destructors have run.
thread_local char message[8192];

gpulib_status record(gpulib_status status, std::string_view what) {
  message[what.copy(message, sizeof message - 1)] = '\0';
  return status;
}

}  // namespace

std::string format_arguments(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

gpulib_status record_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(GPULIB_ERROR_MEMORY, "out of host memory");
  } catch (const std::exception& error) {
    return record(GPULIB_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(GPULIB_ERROR_INTERNAL, "unknown exception");
  }
}

const char* last_error() noexcept { return message; }

}  // namespace gpulib

// How the bindings refuse a call. Formatting is out of line, because it is slow to compile.
#pragma once

#include <cstdint>
#include <format>
#include <span>
#include <string>
#include <string_view>

namespace gpulib::client {

[[noreturn]] void refuse_with(std::string_view pattern, std::format_args arguments);

template <typename... Args>
[[noreturn]] void refuse(std::format_string<Args...> pattern, Args&&... args) {
  refuse_with(pattern.get(), std::make_format_args(args...));
}

std::string joined(std::span<const int64_t> numbers, std::string_view separator);

}  // namespace gpulib::client

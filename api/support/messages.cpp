#include "api/support/messages.hpp"

#include <ranges>
#include <stdexcept>

namespace gpulib::client {

void refuse_with(std::string_view pattern, std::format_args arguments) {
  throw std::invalid_argument(std::vformat(pattern, arguments));
}

std::string joined(std::span<const int64_t> numbers, std::string_view separator) {
  return numbers | std::views::transform([](int64_t number) { return std::to_string(number); }) |
         std::views::join_with(separator) | std::ranges::to<std::string>();
}

}  // namespace gpulib::client

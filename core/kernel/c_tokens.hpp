#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace gpulib {

using CTokens = std::span<const std::string_view>;

/// Words (qualified names count as one) and single punctuation marks, without comments, literals
/// in quotes or preprocessor lines.
std::vector<std::string_view> c_tokens(std::string_view source, size_t max_count = SIZE_MAX);

bool is_c_word(std::string_view token);

/// The index just past the bracket that closes the one at `open`, or the end.
size_t past_group(CTokens tokens, size_t open);

/// Splits at the commas that are outside all brackets.
std::vector<CTokens> split_at_commas(CTokens tokens);

}  // namespace gpulib

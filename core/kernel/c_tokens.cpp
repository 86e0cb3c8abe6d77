#include "core/kernel/c_tokens.hpp"

namespace gpulib {
namespace {

constexpr std::string_view word_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:";
constexpr std::string_view openers = "([{<", closers = ")]}>";

/// The length up to and including the first `end` that no backslash escapes.
size_t through_unescaped(std::string_view text, char end) {
  size_t i = 1;
  while (i < text.size() && text[i] != end)
    i += text.substr(i).starts_with("\\\r\n") ? 3 : text[i] == '\\' ? 2 : 1;
  return i + 1;
}

}  // namespace

bool is_c_word(std::string_view token) { return word_characters.contains(token[0]); }

std::vector<std::string_view> c_tokens(std::string_view source, size_t max_count) {
  std::vector<std::string_view> tokens;
  while (!source.empty() && tokens.size() < max_count) {
    size_t length = 1;
    if (source.starts_with("//") || source[0] == '#') {
      length = through_unescaped(source, '\n');
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/", 2), source.size()) + 2;
    } else if (source[0] == '"' || source[0] == '\'') {
      length = through_unescaped(source, source[0]);
    } else if (static_cast<unsigned char>(source[0]) > ' ') {
      if (is_c_word(source)) length = source.find_first_not_of(word_characters);
      tokens.push_back(source.substr(0, length));
    }
    source.remove_prefix(std::min(length, source.size()));
  }
  return tokens;
}

size_t past_group(CTokens tokens, size_t open) {
  const std::string_view opener = tokens[open], closer = closers.substr(openers.find(opener), 1);
  size_t i = open + 1;
  for (int depth = 1; depth > 0 && i < tokens.size(); ++i)
    depth += (tokens[i] == opener) - (tokens[i] == closer);
  return i;
}

std::vector<CTokens> split_at_commas(CTokens tokens) {
  std::vector<CTokens> parts;
  size_t start = 0;
  for (size_t i = 0; i < tokens.size();) {
    if (tokens[i] == ",") {
      parts.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    }
    i = tokens[i].size() == 1 && openers.contains(tokens[i]) ? past_group(tokens, i) : i + 1;
  }
  if (!tokens.empty()) parts.push_back(tokens.subspan(start));
  return parts;
}

}  // namespace gpulib

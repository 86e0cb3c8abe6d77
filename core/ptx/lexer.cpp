#include "core/ptx/lexer.hpp"

#include <algorithm>

namespace gpulib::ptx {
namespace {

// The <cctype> functions depend on the host's locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$';
}

size_t word_end(std::string_view text, size_t from) {
  while (from < text.size() && is_word(text[from])) ++from;
  return from;
}

size_t number_end(std::string_view text) {
  size_t end = word_end(text, 0);
  const bool decimal = text.size() < 2 || text[0] != '0' || !is_word(text[1]) || is_digit(text[1]);
  if (!decimal) return end;
  if (text.substr(end).starts_with('.')) end = word_end(text, end + 1);
  const bool signed_exponent =
      (text[end - 1] | 0x20) == 'e' && text.substr(end).find_first_of("+-") == 0;
  return signed_exponent ? word_end(text, end + 1) : end;
}

}  // namespace

Lexer::Lexer(std::string_view source, std::string_view origin) : rest_(source), origin_(origin) {
  take();
}

void Lexer::skip_space() {
  while (!rest_.empty()) {
    size_t length = 1;
    if (rest_.starts_with("//")) {
      length = std::min(rest_.find('\n'), rest_.size());
    } else if (rest_.starts_with("/*")) {
      const size_t close = rest_.find("*/", 2);
      if (close == std::string_view::npos) error("the comment is never closed", line_);
      length = close + 2;
    } else if (rest_[0] != ' ' && (rest_[0] < '\t' || rest_[0] > '\r')) {
      return;
    }
    line_ += static_cast<int>(std::ranges::count(rest_.substr(0, length), '\n'));
    rest_.remove_prefix(length);
  }
}

Token Lexer::scan() {
  using Kind = Token::Kind;
  skip_space();
  if (rest_.empty()) return {Kind::end, {}, line_};
  const char first = rest_[0];
  const bool word_follows = rest_.size() > 1 && is_word(rest_[1]);
  Kind kind = Kind::punctuation;
  size_t length = rest_.starts_with("<<") || rest_.starts_with(">>") ? 2 : 1;
  if (is_digit(first)) {
    kind = Kind::number;
    length = number_end(rest_);
  } else if (is_word(first) || (first == '%' && word_follows)) {
    kind = Kind::name;
    length = word_end(rest_, 1);
  } else if (first == '.' && word_follows) {
    kind = Kind::directive;
    length = word_end(rest_, 1);
    while (rest_.substr(length).starts_with("::")) length = word_end(rest_, length + 2);
  } else if (first == '"') {
    kind = Kind::string;
    length = rest_.find_first_of("\"\n", 1) + 1;
    if (length == 0 || rest_[length - 1] != '"') error("the string is never closed", line_);
  }
  const Token token{kind, rest_.substr(0, length), line_};
  rest_.remove_prefix(length);
  return token;
}

Token Lexer::take() { return std::exchange(next_, scan()); }

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view wanted) {
  if (!accept(wanted)) unexpected(text("'{}'", wanted));
}

std::string_view Lexer::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) unexpected(what);
  return take().text;
}

void Lexer::skip_line(int line) {
  while (next_.line == line && !at(Token::Kind::end)) take();
}

void Lexer::error(std::string_view message, int line) const {
  fail(GPULIB_ERROR_COMPILE, "{}, line {}: {}", origin_, line > 0 ? line : next_.line, message);
}

void Lexer::unexpected(std::string_view wanted) const {
  error(text("expected {} but found {}", wanted,
             at(Token::Kind::end) ? "the end of the PTX" : text("'{:.40}'", next_.text)));
}

}  // namespace gpulib::ptx

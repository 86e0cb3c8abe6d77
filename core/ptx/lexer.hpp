#pragma once

#include <string_view>

#include "core/base/error.hpp"

namespace gpulib::ptx {

struct Token {
  enum class Kind : uint8_t { end, name, directive, number, string, punctuation };
  Kind kind = Kind::end;
  std::string_view text;  ///< a directive or modifier includes its dot
  int line = 1;
};

/// Splits PTX into tokens, which point into the source.
class Lexer {
 public:
  /// `origin` names the source in errors.
  Lexer(std::string_view source, std::string_view origin);

  const Token& peek() const { return next_; }
  Token take();
  bool at(std::string_view text) const { return next_.text == text; }
  bool at(Token::Kind kind) const { return next_.kind == kind; }
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view expect(Token::Kind kind, std::string_view what);
  /// For directives that end with their line.
  void skip_line(int line);

  [[noreturn]] void error(std::string_view message, int line = 0) const;
  [[noreturn]] void unexpected(std::string_view wanted) const;

 private:
  void skip_space();
  Token scan();

  std::string_view rest_, origin_;
  int line_ = 1;
  Token next_;
};

}  // namespace gpulib::ptx

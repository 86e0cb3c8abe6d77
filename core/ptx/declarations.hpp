// The parts of the grammar that module scope and function bodies share.
#pragma once

#include "core/ptx/lexer.hpp"
#include "core/ptx/module.hpp"

namespace gpulib::ptx {

/// Of braces, brackets and parentheses; the parser recurses on them.
inline constexpr int max_nesting = 200;

/// An integer expression, or a floating literal with an optional sign.
Operand parse_constant(Lexer& lexer);
int64_t parse_integer(Lexer& lexer);

/// The bits of an integer or floating literal when it is used as `type`.
uint64_t literal_bits(const Operand& literal, Type type);

/// Everything in a declaration that comes before the names.
struct Specifiers {
  Variable variable;
  int vector_length = 1;
};
Specifiers parse_specifiers(Lexer& lexer);

/// A name with its dimensions and initialiser.
Variable parse_declarator(Lexer& lexer, const Specifiers& specifiers);

/// Skips through the next semicolon, or through the group that the next token opens.
void skip_statement(Lexer& lexer);
void skip_group(Lexer& lexer, std::string_view open, std::string_view close);

/// Reads from the opening brace of a function whose parameters are in place.
void parse_body(Lexer& lexer, Function& function);

}  // namespace gpulib::ptx

#include "core/ptx/declarations.hpp"

#include <bit>
#include <charconv>
#include <cstring>

namespace gpulib::ptx {
namespace {

using Kind = Operand::Kind;
constexpr int64_t max_variable_bytes = int64_t{1} << 40;
constexpr int64_t max_initial_bytes = int64_t{1} << 28;

Operand parse_number(Lexer& lexer) {
  const int line = lexer.peek().line;
  const std::string_view spelling = lexer.expect(Token::Kind::number, "a number");
  std::string_view digits = spelling;
  const char prefix =
      digits.size() > 2 && digits[0] == '0' ? static_cast<char>(digits[1] | 0x20) : '\0';
  const auto require_all = [&](std::from_chars_result result) {
    if (result.ec != std::errc() || result.ptr != digits.data() + digits.size()) {
      lexer.error(text("'{:.40}' is not a number", spelling), line);
    }
  };
  const bool hexadecimal = prefix == 'x' || prefix == 'f' || prefix == 'd';
  if (!hexadecimal && digits.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    require_all(std::from_chars(digits.data(), digits.data() + digits.size(), value));
    return {.kind = Kind::real, .value = std::bit_cast<int64_t>(value)};
  }
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const int base = hexadecimal ? 16 : prefix == 'b' ? 2 : digits.starts_with('0') ? 8 : 10;
  if (base == 16 || base == 2) digits.remove_prefix(2);
  uint64_t value = 0;
  require_all(std::from_chars(digits.data(), digits.data() + digits.size(), value, base));
  return {.kind = prefix == 'f'   ? Kind::single
                  : prefix == 'd' ? Kind::real
                                  : Kind::integer,
          .value = static_cast<int64_t>(value)};
}

int precedence(std::string_view op) {
  if (op == "*" || op == "/" || op == "%") return 6;
  if (op == "+" || op == "-") return 5;
  if (op == "<<" || op == ">>") return 4;
  return op == "&" ? 3 : op == "^" ? 2 : op == "|" ? 1 : 0;
}

int64_t combine(Lexer& lexer, char op, int64_t left, int64_t right) {
  const auto a = static_cast<uint64_t>(left), b = static_cast<uint64_t>(right);
  if ((op == '/' || op == '%') && right <= 0) lexer.error("a constant's divisor must be positive");
  switch (op) {
    case '*': return static_cast<int64_t>(a * b);
    case '/': return left / right;
    case '%': return left % right;
    case '+': return static_cast<int64_t>(a + b);
    case '-': return static_cast<int64_t>(a - b);
    case '<': return static_cast<int64_t>(a << (b & 63));
    case '>': return left >> (b & 63);
    case '&': return left & right;
    case '^': return left ^ right;
    default: return left | right;
  }
}

Operand parse_expression(Lexer& lexer, int above, int depth);

Operand parse_unary(Lexer& lexer, int depth) {
  if (depth > max_nesting) lexer.error(text("nesting is deeper than the limit of {}", max_nesting));
  if (lexer.accept("WARP_SZ")) return {.kind = Kind::integer, .value = 32};
  if (lexer.accept("(")) {
    Operand inner = parse_expression(lexer, 0, depth + 1);
    lexer.expect(")");
    return inner;
  }
  if (!lexer.at("-") && !lexer.at("+") && !lexer.at("~")) return parse_number(lexer);
  const char op = lexer.take().text[0];
  Operand operand = parse_unary(lexer, depth + 1);
  if (op == '~') operand.value = ~operand.value;
  if (op == '-') {
    operand.value = operand.kind == Kind::integer
                        ? combine(lexer, '-', 0, operand.value)
                        : operand.value ^ (operand.kind == Kind::real ? INT64_MIN : 0x80000000);
  }
  return operand;
}

Operand parse_expression(Lexer& lexer, int above, int depth) {
  Operand left = parse_unary(lexer, depth);
  while (left.kind == Kind::integer && precedence(lexer.peek().text) > above) {
    const std::string_view op = lexer.take().text;
    const Operand right = parse_expression(lexer, precedence(op), depth + 1);
    if (right.kind != Kind::integer) lexer.error("constant expressions must be of integers");
    left.value = combine(lexer, op[0], left.value, right.value);
  }
  return left;
}

/// `name`, `generic(name)`, and either with an offset.
Relocation parse_address(Lexer& lexer, const Variable& variable) {
  Relocation relocation{std::ssize(variable.initial), 0, lexer.expect(Token::Kind::name, "a name"),
                        variable.type.bytes(), 0};
  if (relocation.symbol == "generic" && lexer.accept("(")) {
    relocation.symbol = lexer.expect(Token::Kind::name, "a name");
    lexer.expect(")");
  }
  if (lexer.at("+") || lexer.at("-")) relocation.addend = parse_integer(lexer);
  return relocation;
}

void parse_element(Lexer& lexer, Variable& variable) {
  uint64_t bits = 0;
  if (lexer.at(Token::Kind::name)) {
    variable.relocations.push_back(parse_address(lexer, variable));
  } else {
    bits = literal_bits(parse_constant(lexer), variable.type);
    if (bits != 0 && lexer.accept("(")) {  // a mask that picks one byte of an address
      variable.relocations.push_back(parse_address(lexer, variable));
      variable.relocations.back().shift = std::countr_zero(std::exchange(bits, 0));
      lexer.expect(")");
    }
  }
  const size_t start = variable.initial.size();
  variable.initial.resize(start + variable.type.bytes());
  std::memcpy(&variable.initial[start], &bits, std::min(variable.type.bytes(), 8));
}

/// `sizes[depth]` is the size in bytes of what a brace at that depth encloses.
void parse_initialiser(Lexer& lexer, Variable& variable, const std::vector<int64_t>& sizes,
                       size_t depth) {
  if (!lexer.accept("{")) return parse_element(lexer, variable);
  if (depth >= sizes.size()) lexer.error("the initialiser has too many braces");
  const int64_t end = std::ssize(variable.initial) + sizes[depth];
  while (!lexer.accept("}")) {
    parse_initialiser(lexer, variable, sizes, depth + 1);
    if (!lexer.at("}")) lexer.expect(",");
  }
  if (depth == 0) return;
  if (end > max_initial_bytes || end < std::ssize(variable.initial))
    lexer.error("the initialiser is too long");
  variable.initial.resize(end);
}

}  // namespace

Operand parse_constant(Lexer& lexer) { return parse_expression(lexer, 0, 0); }

int64_t parse_integer(Lexer& lexer) {
  const Operand constant = parse_constant(lexer);
  if (constant.kind != Kind::integer) lexer.error("expected an integer");
  return constant.value;
}

uint64_t literal_bits(const Operand& literal, Type type) {
  const bool converts = type.kind == Type::Kind::floating && type.lanes == 1 && type.bits >= 32;
  if (!converts || (literal.kind == Kind::single && type.bits == 32)) return literal.value;
  const double value = literal.kind == Kind::integer ? static_cast<double>(literal.value)
                       : literal.kind == Kind::single
                           ? std::bit_cast<float>(static_cast<uint32_t>(literal.value))
                           : std::bit_cast<double>(literal.value);
  return type.bits == 64 ? std::bit_cast<uint64_t>(value)
                         : std::bit_cast<uint32_t>(static_cast<float>(value));
}

Specifiers parse_specifiers(Lexer& lexer) {
  Specifiers specifiers;
  Variable& variable = specifiers.variable;
  bool describes_pointee = false;
  while (lexer.at(Token::Kind::directive)) {
    const Token token = lexer.take();
    const std::string_view word = token.text.substr(1);
    if (word == "align") {
      const int64_t alignment = parse_integer(lexer);
      if (alignment > 65536 || !std::has_single_bit<uint64_t>(alignment))
        lexer.error(text("{} is not an alignment", alignment));
      if (!describes_pointee) variable.alignment = alignment;
    } else if (word == "ptr") {
      describes_pointee = true;
    } else if (word == "attribute") {
      skip_group(lexer, "(", ")");
    } else if (word == "v2" || word == "v4") {
      specifiers.vector_length = word[1] - '0';
    } else if (const auto space = find_space(word)) {
      if (!describes_pointee) variable.space = *space;
    } else if (const auto type = find_type(word)) {
      variable.type = *type;
    } else {
      lexer.error(text("unknown directive '{:.40}'", token.text), token.line);
    }
  }
  if (variable.space == Space::generic || variable.type.bits == 0)
    lexer.unexpected("a declaration");
  variable.bytes = int64_t{variable.type.bytes()} * specifiers.vector_length;
  variable.alignment = std::max(variable.alignment, variable.bytes);
  variable.is_array = specifiers.vector_length > 1;
  return specifiers;
}

Variable parse_declarator(Lexer& lexer, const Specifiers& specifiers) {
  Variable variable = specifiers.variable;
  variable.name = lexer.expect(Token::Kind::name, "a name");
  std::vector<int64_t> sizes;
  for (; lexer.accept("["); lexer.expect("]")) {
    if (sizes.size() >= max_nesting) lexer.error("the array has too many dimensions");
    sizes.push_back(lexer.at("]") ? 0 : parse_integer(lexer));
    variable.is_array = true;
  }
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    if (*size < 0 || __builtin_mul_overflow(variable.bytes, *size, &variable.bytes) ||
        variable.bytes > max_variable_bytes) {
      lexer.error(text("{} is larger than the limit of 2^40 bytes", variable.name));
    }
    *size = variable.bytes;
  }
  if (!lexer.accept("=")) return variable;
  if (variable.type.kind == Type::Kind::other) {
    skip_group(lexer, "{", "}");
    return variable;
  }
  if (specifiers.vector_length > 1) sizes.push_back(specifiers.variable.bytes);
  parse_initialiser(lexer, variable, sizes, 0);
  if (variable.bytes == 0) variable.bytes = std::ssize(variable.initial);
  if (std::ssize(variable.initial) > variable.bytes)
    lexer.error(text("the initialiser of {} is too long", variable.name));
  return variable;
}

void skip_statement(Lexer& lexer) {
  while (!lexer.at(";") && !lexer.at(Token::Kind::end)) lexer.take();
  lexer.expect(";");
}

void skip_group(Lexer& lexer, std::string_view open, std::string_view close) {
  lexer.expect(open);
  for (int depth = 1; depth > 0; lexer.take()) {
    if (lexer.at(Token::Kind::end)) lexer.expect(close);
    depth += lexer.at(open) - lexer.at(close);
  }
}

}  // namespace gpulib::ptx

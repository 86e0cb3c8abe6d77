#include <array>
#include <charconv>
#include <map>
#include <unordered_map>

#include "core/ptx/declarations.hpp"

namespace gpulib::ptx {
namespace {

using Kind = Operand::Kind;

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Function& function) : lexer_(lexer), function_(function) {}

  void parse() {
    scopes_.emplace_back();
    for (int i = 0; i < std::ssize(function_.variables); ++i) {
      Variable& parameter = function_.variables[i];
      if (parameter.space == Space::reg) {
        parameter.reg = declare_register(parameter.name, parameter.type, 1).index;
      } else {
        scopes_.back().names[parameter.name] = {.kind = Kind::variable, .index = i};
      }
    }
    block();
  }

 private:
  /// Registers declared as %name<count>, which come into being when first used.
  struct Family {
    Type type;
    int64_t count;
    int vector_length;
  };
  struct Scope {
    std::unordered_map<std::string_view, Operand> names;
    std::unordered_map<std::string_view, Family> families;
    std::unordered_map<std::string_view, int> labels;
  };
  struct TargetList {
    int label;
    std::vector<std::string_view> names;
  };

  Operand new_register(Type type, int vector_length) {
    if (vector_length > 1) {
      Operand vector{.kind = Kind::vector};
      for (int i = 0; i < vector_length; ++i) vector.items.push_back(new_register(type, 1));
      return vector;
    }
    function_.registers.push_back(type);
    return {.kind = Kind::reg, .index = static_cast<int>(function_.registers.size()) - 1};
  }

  const Operand& declare_register(std::string_view name, Type type, int vector_length) {
    return scopes_.back().names[name] = new_register(type, vector_length);
  }

  std::optional<Operand> look_up(std::string_view name) {
    const size_t digits = name.find_last_not_of("0123456789") + 1;
    int64_t number = INT64_MAX;
    std::from_chars(name.data() + digits, name.data() + name.size(), number);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = scope->names.find(name); found != scope->names.end())
        return found->second;
      const auto family = scope->families.find(name.substr(0, digits));
      if (family != scope->families.end() && number < family->second.count) {
        return scope->names[name] = new_register(family->second.type, family->second.vector_length);
      }
    }
    return std::nullopt;
  }

  void block() {
    if (scopes_.size() > max_nesting)
      lexer_.error(text("nesting is deeper than the limit of {}", max_nesting));
    lexer_.expect("{");
    scopes_.emplace_back();
    const size_t first_instruction = function_.instructions.size();
    std::vector<TargetList> lists;
    while (!lexer_.accept("}")) statement(lists);
    resolve_labels(first_instruction, lists);
    scopes_.pop_back();
  }

  /// Labels may be used before they are defined, so they are bound as their scope ends.
  void resolve_labels(size_t first_instruction, const std::vector<TargetList>& lists) {
    const auto& labels = scopes_.back().labels;
    for (size_t i = first_instruction; !labels.empty() && i < function_.instructions.size(); ++i) {
      for (Operand& operand : function_.instructions[i].operands) {
        const auto label = operand.kind == Kind::symbol ? labels.find(operand.name) : labels.end();
        if (label != labels.end()) operand = {.kind = Kind::label, .index = label->second};
      }
    }
    for (const TargetList& list : lists) {
      for (const std::string_view name : list.names) {
        if (!labels.contains(name)) lexer_.error(text("the branch target {} is not defined", name));
        function_.labels[list.label].targets.push_back(labels.at(name));
      }
    }
  }

  void statement(std::vector<TargetList>& lists) {
    if (lexer_.at("{")) return block();
    if (lexer_.at(".loc")) return location();
    if (lexer_.at(".file")) return lexer_.skip_line(lexer_.peek().line);
    if (lexer_.at(".pragma") || lexer_.at(";")) return skip_statement(lexer_);
    if (lexer_.at(Token::Kind::directive)) return declaration();

    Instruction instruction{
        .line = lexer_.peek().line, .source = source_, .inlined_at = inlined_at_};
    if (lexer_.accept("@")) {
      const Operand guard = operand(0);
      if (guard.kind != Kind::reg) lexer_.error("a guard must be a predicate register");
      instruction.guard = guard.index;
      instruction.guard_negated = guard.negated;
    }
    instruction.opcode = lexer_.expect(Token::Kind::name, "an instruction");
    if (lexer_.accept(":")) return label(instruction.opcode, lists);
    while (lexer_.at(Token::Kind::directive))
      instruction.modifiers.push_back(lexer_.take().text.substr(1));
    in_call_ = instruction.opcode == "call";
    instruction.operands = operands(";", 0);
    function_.instructions.push_back(std::move(instruction));
  }

  /// .loc file line column [, function_name label, inlined_at file line column]
  void location() {
    const int line = lexer_.take().line;
    const auto position = [&] {
      std::array<int, 3> numbers{};
      for (int& number : numbers) {
        const std::string_view digits =
            lexer_.expect(Token::Kind::number, "a file, a line and a column");
        std::from_chars(digits.data(), digits.data() + digits.size(), number);
      }
      return numbers;
    };
    const auto here = position();
    source_ = {here[0], here[1]};
    inlined_at_ = {};
    while (lexer_.peek().line == line && !lexer_.at(Token::Kind::end)) {
      if (lexer_.take().text != "inlined_at") continue;
      const auto call = position();
      inlined_at_ = outermost_[call].line > 0 ? outermost_[call] : SourceLine{call[0], call[1]};
    }
    outermost_[here] = inlined_at_;
  }

  void label(std::string_view name, std::vector<TargetList>& lists) {
    const int index = static_cast<int>(function_.labels.size());
    if (!scopes_.back().labels.emplace(name, index).second)
      lexer_.error(text("the label {} is defined twice", name));
    function_.labels.push_back({.instruction = static_cast<int>(function_.instructions.size())});
    if (lexer_.at(".callprototype") || lexer_.at(".calltargets")) return skip_statement(lexer_);
    if (!lexer_.accept(".branchtargets")) return;
    TargetList& list = lists.emplace_back(TargetList{index, {}});
    do list.names.push_back(lexer_.expect(Token::Kind::name, "a label"));
    while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void declaration() {
    const Specifiers specifiers = parse_specifiers(lexer_);
    do {
      Variable variable = parse_declarator(lexer_, specifiers);
      if (variable.space != Space::reg) {
        scopes_.back().names[variable.name] = {
            .kind = Kind::variable, .index = static_cast<int>(function_.variables.size())};
        function_.variables.push_back(std::move(variable));
      } else if (lexer_.accept("<")) {
        scopes_.back().families[variable.name] = {variable.type, parse_integer(lexer_),
                                                  specifiers.vector_length};
        lexer_.expect(">");
      } else {
        declare_register(variable.name, variable.type, specifiers.vector_length);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  std::vector<Operand> operands(std::string_view close, int depth) {
    if (depth > max_nesting)
      lexer_.error(text("nesting is deeper than the limit of {}", max_nesting));
    std::vector<Operand> items;
    while (!lexer_.accept(close)) {
      if (!items.empty() && !lexer_.accept(",")) lexer_.unexpected(text("',' or '{}'", close));
      items.push_back(operand(depth + 1));
      if (lexer_.accept("|"))
        items.back() = {.kind = Kind::pair, .items = {items.back(), operand(depth + 1)}};
    }
    return items;
  }

  Operand operand(int depth) {
    if (lexer_.accept("{")) return {.kind = Kind::vector, .items = operands("}", depth)};
    if (in_call_ && lexer_.accept("(")) return {.kind = Kind::list, .items = operands(")", depth)};
    if (lexer_.accept("[")) {
      Operand address{.kind = Kind::address, .items = operands("]", depth)};
      if (address.items.empty()) lexer_.error("the address is empty");
      address.value = std::exchange(address.items[0].value, 0);
      return address;
    }
    Lexer ahead = lexer_;
    const bool negated = ahead.accept("!") || ahead.accept("-");
    if (!ahead.at(Token::Kind::name) || ahead.at("WARP_SZ")) return parse_constant(lexer_);
    lexer_ = ahead;
    Operand result = named();
    result.negated = negated;
    if (lexer_.at("+") || lexer_.at("-")) result.value = parse_integer(lexer_);
    return result;
  }

  Operand named() {
    const std::string_view name = lexer_.take().text;
    if (name == "_") return {};
    Operand result = look_up(name).value_or(Operand{.kind = Kind::symbol, .name = name});
    if (!lexer_.at(Token::Kind::directive)) return result;
    const std::string_view selector = lexer_.take().text.substr(1);
    if (result.kind != Kind::vector) {
      result.selector = selector;
      return result;
    }
    const size_t element =
        std::min(std::string_view("xyzw").find(selector), std::string_view("rgba").find(selector));
    if (element >= result.items.size()) lexer_.error(text("{} has no element .{}", name, selector));
    return result.items[element];
  }

  Lexer& lexer_;
  Function& function_;
  std::vector<Scope> scopes_;
  bool in_call_ = false;
  SourceLine source_, inlined_at_;
  std::map<std::array<int, 3>, SourceLine> outermost_;
};

}  // namespace

void parse_body(Lexer& lexer, Function& function) { BodyParser(lexer, function).parse(); }

}  // namespace gpulib::ptx

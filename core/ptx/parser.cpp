#include <algorithm>
#include <unordered_map>

#include "core/ptx/declarations.hpp"

namespace gpulib::ptx {
namespace {

class ModuleParser {
 public:
  ModuleParser(std::string_view source, std::string_view origin, Bodies bodies)
      : lexer_(source, origin), bodies_(bodies) {}

  Module parse() {
    lexer_.expect(".version");
    module_.version = lexer_.expect(Token::Kind::number, "a version");
    while (!lexer_.at(Token::Kind::end)) statement();
    // Files may be named after the code that refers to them.
    for (Function& function : module_.functions) {
      for (Instruction& instruction : function.instructions) {
        for (SourceLine* place : {&instruction.source, &instruction.inlined_at}) {
          if (place->line > 0) place->file = files_[place->file_number];
        }
      }
    }
    return std::move(module_);
  }

 private:
  void statement() {
    if (lexer_.accept(".target")) {
      do lexer_.expect(Token::Kind::name, "a target");
      while (lexer_.accept(","));
    } else if (lexer_.accept(".address_size")) {
      if (parse_integer(lexer_) != 64) lexer_.error("only 64-bit PTX is supported");
    } else if (lexer_.at(".file")) {
      const int line = lexer_.take().line, number = static_cast<int>(parse_integer(lexer_));
      const std::string_view quoted = lexer_.expect(Token::Kind::string, "a file's name");
      files_[number] = quoted.substr(1, quoted.size() - 2);
      lexer_.skip_line(line);
    } else if (lexer_.at(".pragma") || lexer_.at(".alias") || lexer_.at(";")) {
      skip_statement(lexer_);
    } else if (lexer_.accept(".section")) {
      lexer_.take();
      skip_group(lexer_, "{", "}");
    } else {
      definition();
    }
  }

  void definition() {
    const bool external = lexer_.accept(".extern");
    for (const char* linkage : {".visible", ".weak", ".common"}) lexer_.accept(linkage);
    if (lexer_.at(".entry") || lexer_.at(".func")) return add(function());
    Specifiers specifiers = parse_specifiers(lexer_);
    specifiers.variable.is_external = external;
    do module_.variables.push_back(parse_declarator(lexer_, specifiers));
    while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void add(Function function) {
    const auto [known, is_new] = function_index_.emplace(function.name, module_.functions.size());
    if (is_new) return module_.functions.push_back(std::move(function));
    Function& earlier = module_.functions[known->second];
    if (earlier.is_defined && function.is_defined)
      lexer_.error(text("{} is defined twice", function.name));
    if (function.is_defined) earlier = std::move(function);
  }

  int parameters(Function& function) {
    int count = 0;
    if (!lexer_.accept("(")) return count;
    for (; !lexer_.accept(")"); ++count) {
      if (count > 0) lexer_.expect(",");
      function.variables.push_back(parse_declarator(lexer_, parse_specifiers(lexer_)));
    }
    return count;
  }

  void tuning_directive(Function& function) {
    if (lexer_.at(".pragma")) return skip_statement(lexer_);
    const std::string_view name = lexer_.take().text;
    std::vector<int64_t> values;
    for (bool more = lexer_.at(Token::Kind::number); more; more = lexer_.accept(",")) {
      values.push_back(std::clamp<int64_t>(parse_integer(lexer_), 1, 1 << 20));
    }
    values.resize(3, 1);
    if (name == ".maxntid" || name == ".reqntid")
      function.max_threads = values[0] * values[1] * values[2];
    if (name == ".reqntid") function.required_block = values;
  }

  Function function() {
    Function function;
    function.is_kernel = lexer_.take().text == ".entry";
    if (lexer_.accept(".attribute")) skip_group(lexer_, "(", ")");
    if (!function.is_kernel) function.result_count = parameters(function);
    function.name = lexer_.expect(Token::Kind::name, "a function's name");
    function.parameter_count = parameters(function);
    while (lexer_.at(Token::Kind::directive)) tuning_directive(function);
    if (lexer_.accept(";")) return function;
    function.is_defined = true;
    if (bodies_ == Bodies::read) {
      parse_body(lexer_, function);
    } else {
      skip_group(lexer_, "{", "}");
    }
    return function;
  }

  Lexer lexer_;
  Bodies bodies_;
  Module module_;
  std::unordered_map<int, std::string_view> files_;
  std::unordered_map<std::string_view, size_t> function_index_;
};

}  // namespace

Module parse(std::string_view source, std::string_view origin, Bodies bodies) {
  return ModuleParser(source, origin, bodies).parse();
}

}  // namespace gpulib::ptx

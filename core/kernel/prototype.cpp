#include <algorithm>
#include <map>
#include <set>

#include "core/kernel/c_tokens.hpp"
#include "core/kernel/signature.hpp"

namespace gpulib {
namespace {

using Kind = Parameter::Kind;
using Names = std::map<std::string, Parameter, std::less<>>;

Parameter scalar(DType dtype) { return {Kind::scalar, dtype, false, size_of(dtype), {}}; }
Parameter structure(DType part, int64_t bytes) { return {Kind::structure, part, false, bytes, {}}; }

/// The types that C, CUDA and MATLAB's tmwtypes.h give names to.
Names make_standard_names() {
  Names names;
  const auto add = [&](const Parameter& type, std::initializer_list<std::string> spellings) {
    for (const std::string& spelling : spellings) names[spelling] = type;
  };
  for (const int bits : {8, 16, 32, 64}) {
    add(scalar(integer_type(bits / 8, true)), {text("int{}_t", bits), text("int{}_T", bits)});
    add(scalar(integer_type(bits / 8, false)), {text("uint{}_t", bits), text("uint{}_T", bits)});
  }
  const std::pair<const char*, DType> elements[] = {
      {"char", GPULIB_INT8},        {"uchar", GPULIB_UINT8},   {"short", GPULIB_INT16},
      {"ushort", GPULIB_UINT16},    {"int", GPULIB_INT32},     {"uint", GPULIB_UINT32},
      {"long", GPULIB_INT64},       {"ulong", GPULIB_UINT64},  {"longlong", GPULIB_INT64},
      {"ulonglong", GPULIB_UINT64}, {"float", GPULIB_FLOAT32}, {"double", GPULIB_FLOAT64}};
  for (const auto& [name, dtype] : elements) {
    add(scalar(dtype), {name});
    for (int64_t parts = 1; parts <= 4; ++parts)
      add(structure(dtype, parts * size_of(dtype)), {text("{}{}", name, parts)});
  }
  add(scalar(GPULIB_BOOL), {"bool", "_Bool", "boolean_T"});
  add(scalar(GPULIB_FLOAT32), {"real32_T"});
  add(scalar(GPULIB_FLOAT64), {"real64_T", "real_T"});
  add(scalar(GPULIB_INT64), {"ptrdiff_t", "ssize_t", "intptr_t", "mwSignedIndex"});
  add(scalar(GPULIB_UINT64), {"size_t", "uintptr_t", "mwSize", "mwIndex"});
  add(scalar(GPULIB_COMPLEX64),
      {"float2", "cuComplex", "cuFloatComplex", "cufftComplex", "complex<float>"});
  add(scalar(GPULIB_COMPLEX128),
      {"double2", "cuDoubleComplex", "cufftDoubleComplex", "complex<double>"});
  add(structure(GPULIB_UINT16, 2), {"half", "__half", "nv_bfloat16", "__nv_bfloat16"});
  add(structure(GPULIB_UINT16, 4), {"half2", "__half2", "nv_bfloat162", "__nv_bfloat162"});
  add(structure(GPULIB_UINT32, 12), {"dim3"});
  add(structure(GPULIB_NO_DTYPE, 0), {"void"});
  return names;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, word);
}

bool is_arithmetic_word(std::string_view word) {
  return is_one_of(word, {"signed", "unsigned", "char", "short", "int", "long", "float", "double"});
}

std::optional<Parameter> arithmetic_type(const std::multiset<std::string_view>& words) {
  if (words.contains("float")) return scalar(GPULIB_FLOAT32);
  if (words.contains("double"))
    return words.size() == 1 ? std::optional(scalar(GPULIB_FLOAT64)) : std::nullopt;
  const int bytes = words.contains("char")    ? 1
                    : words.contains("short") ? 2
                    : words.contains("long")  ? 8
                                              : 4;
  return scalar(integer_type(bytes, !words.contains("unsigned")));
}

class PrototypeParser {
 public:
  /// Without a resolver, the text is a compiler's and unknown names are structures.
  explicit PrototypeParser(const TypeResolver* resolve) : resolve_(resolve) {}

  Parameters parameter_list(CTokens tokens) const {
    if (tokens.size() == 1 && tokens[0] == "void") return {};
    Parameters parameters;
    for (const CTokens part : split_at_commas(tokens)) parameters.push_back(declaration(part).type);
    return parameters;
  }

  /// The parameter tokens of the kernel `name`, or of the only kernel; typedefs are noted on the
  /// way.
  CTokens find_kernel(CTokens tokens, std::string_view name) {
    std::vector<std::pair<std::string_view, CTokens>> kernels;
    size_t statement = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (is_one_of(tokens[i], {"typedef", "using", "struct", "enum"}) && i == statement)
        note_type(tokens.subspan(i));
      if (tokens[i] == "(") {
        const size_t end = past_group(tokens, i);
        const CTokens head = tokens.subspan(statement, i - statement);
        const bool is_kernel =
            std::ranges::contains(head, "__global__") ||
            (end + 1 >= tokens.size() && kernels.empty() && std::ranges::contains(head, "void"));
        if (is_kernel &&
            !is_one_of(head.back(),
                       {"__launch_bounds__", "__attribute__", "__maxnreg__", "*", "void"}) &&
            tokens[end - 1] == ")") {
          kernels.emplace_back(head.back(), tokens.subspan(i + 1, end - i - 2));
        }
        i = end - 1;
      }
      if (is_one_of(tokens[i], {";", "{", "}"})) statement = i + 1;
    }
    if (kernels.empty()) return without_parentheses(tokens.subspan(statement));
    const auto named = std::ranges::find_if(kernels, [&](const auto& kernel) {
      return name == kernel.first || name.ends_with(text("::{}", kernel.first));
    });
    if (named == kernels.end() && kernels.size() > 1)
      fail(GPULIB_ERROR_NAME, "the prototype declares several kernels, and none is '{}'", name);
    return (named == kernels.end() ? kernels[0] : *named).second;
  }

 private:
  struct Declaration {
    Parameter type;
    std::string_view name;
  };

  static CTokens without_parentheses(CTokens tokens) {
    const bool enclosed =
        tokens.size() >= 2 && tokens[0] == "(" && past_group(tokens, 0) == tokens.size();
    return enclosed ? tokens.subspan(1, tokens.size() - 2) : tokens;
  }

  void note_type(CTokens tokens) {
    size_t end = 0;
    while (end < tokens.size() && tokens[end] != ";")
      end = tokens[end] == "{" ? past_group(tokens, end) : end + 1;
    if (end < 2) return;
    const CTokens statement = tokens.first(end);
    if (statement[0] == "struct" || statement[0] == "enum" ||
        std::ranges::contains(statement, "{")) {
      names_[std::string(statement[0] == "typedef" ? statement.back() : statement[1])] =
          structure(GPULIB_NO_DTYPE, 0);
      return;
    }
    const bool is_alias = statement[0] == "using";
    if (is_alias && (end < 4 || statement[2] != "=")) return;
    try {
      const Declaration declared = declaration(statement.subspan(is_alias ? 3 : 1));
      names_[std::string(is_alias ? statement[1] : declared.name)] = declared.type;
    } catch (const Error&) {
      return;  // it is an error only if the kernel uses it
    }
  }

  Parameter named_type(const std::string& name, bool is_tagged) const {
    static const Names& standard = *new Names(make_standard_names());
    if (const auto own = names_.find(name); own != names_.end()) return own->second;
    const size_t scope = name.rfind("::", name.find('<'));
    const bool is_library =
        name.starts_with("std::") || name.starts_with("cuda::") || name.starts_with("thrust::");
    if (const auto known = standard.find(is_library ? name.substr(scope + 2) : name);
        known != standard.end())
      return known->second;
    if (!resolve_ || is_tagged) return structure(GPULIB_NO_DTYPE, 0);
    if (const auto spelt = (*resolve_)(name)) return parse_canonical(*spelt).at(0);
    fail(GPULIB_ERROR_COMPILE,
         "the prototype's type '{}' is unknown; add its typedef, or write 'struct {}'", name, name);
  }

  Declaration declaration(CTokens tokens) const {
    std::multiset<std::string_view> arithmetic;
    std::string type_name;
    std::string_view name;
    bool is_const = false, is_tagged = false;
    int indirections = 0;
    for (size_t i = 0; i < tokens.size() && tokens[i] != "="; ++i) {
      const std::string_view token = tokens[i];
      const bool has_type = !arithmetic.empty() || !type_name.empty();
      if (token == "const") {
        is_const |= indirections == 0;
      } else if (is_one_of(token, {"struct", "class", "enum", "union"})) {
        is_tagged = true;
      } else if (is_one_of(token, {"volatile", "restrict", "__restrict", "__restrict__",
                                   "__grid_constant__", "register"})) {
        continue;
      } else if (token == "*" || token == "&" || (has_type && (token == "[" || token == "("))) {
        // Further brackets give the shape of what is pointed to, which changes nothing here.
        if (token == "*" || indirections == 0) ++indirections;
        if (token == "[" || token == "(") i = past_group(tokens, i) - 1;
      } else if (token == "<" || token == "(" || token == "{") {
        const size_t end = past_group(tokens, i);
        type_name += join(tokens.subspan(i, end - i), "");
        i = end - 1;
      } else if (is_arithmetic_word(token) && type_name.empty()) {
        arithmetic.insert(token);
      } else if (is_c_word(token) && (!has_type || token.starts_with("::"))) {
        type_name += token;
      } else if (is_c_word(token) && name.empty()) {
        name = token;
      } else if (resolve_) {
        fail(GPULIB_ERROR_COMPILE, "cannot read the parameter '{}' of the prototype",
             join(tokens, " "));
      }
    }
    if (arithmetic.empty() && type_name.empty())
      fail(GPULIB_ERROR_COMPILE, "a parameter of the prototype has no type");

    std::string spelling = type_name;
    for (const std::string_view token : tokens) {
      if (arithmetic.contains(token)) spelling += text("{}{}", spelling.empty() ? "" : " ", token);
    }
    const auto builtin = arithmetic.empty() ? std::nullopt : arithmetic_type(arithmetic);
    Parameter type = builtin ? *builtin : named_type(spelling, is_tagged);
    if (indirections > 0) {
      const bool to_pointers = indirections > 1 || type.kind == Kind::pointer;
      type = {Kind::pointer,
              to_pointers ? GPULIB_NO_DTYPE : type.dtype,
              is_const && !to_pointers,
              8,
              {}};
    }
    type.spelling = text("{}{}{}", is_const && indirections > 0 ? "const " : "", spelling,
                         std::string(indirections, '*'));
    return {type, name};
  }

  const TypeResolver* resolve_;
  Names names_;
};

}  // namespace

Parameters parse_prototype(std::string_view prototype, std::string_view name,
                           const TypeResolver& resolve) {
  const auto tokens = c_tokens(prototype);
  PrototypeParser parser(&resolve);
  return parser.parameter_list(parser.find_kernel(tokens, name));
}

Parameters parse_canonical(std::string_view list) {
  return PrototypeParser(nullptr).parameter_list(c_tokens(list));
}

}  // namespace gpulib

#include "core/kernel/image.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/ptx/module.hpp"

namespace gpulib {
namespace {

Parameter layout_of(const ptx::Variable& variable) {
  Parameter parameter{.bytes = variable.bytes};
  if (variable.is_array || variable.bytes > 8) {
    parameter.kind = Parameter::Kind::structure;
    parameter.spelling = text("{} bytes", variable.bytes);
  } else if (variable.type.kind == ptx::Type::Kind::floating && variable.bytes >= 4) {
    parameter.dtype = variable.bytes == 4 ? GPULIB_FLOAT32 : GPULIB_FLOAT64;
    parameter.spelling = variable.bytes == 4 ? "float" : "double";
  } else if (variable.type.kind == ptx::Type::Kind::bits) {
    parameter.spelling = text("{} bits", 8 * variable.bytes);
  } else {
    parameter.dtype = integer_type(variable.type.bytes(), true);
    parameter.spelling = variable.bytes == 8 ? "pointer or 64-bit integer"
                                             : text("{}-bit integer", 8 * variable.bytes);
  }
  return parameter;
}

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

}  // namespace

std::string Entry::describe() const {
  std::vector<std::string> spellings;
  for (const Parameter& parameter :
       readable.parameters ? parse_canonical(*readable.parameters) : layout) {
    spellings.push_back(parameter.spelling);
  }
  return text("{}({})", readable.name, join(spellings));
}

Image Image::describe_ptx(std::string_view ptx, const std::string& origin) {
  const ptx::Module parsed = ptx::parse(ptx, origin, ptx::Bodies::skip);
  Image image;
  for (const ptx::Function& function : parsed.functions) {
    if (!function.is_kernel || !function.is_defined) continue;
    const std::string symbol(function.name);
    Entry& entry =
        image.entries.emplace_back(Entry{symbol, demangle(symbol), {}, function.required_block});
    for (const ptx::Variable& parameter : function.variables)
      entry.layout.push_back(layout_of(parameter));
  }
  for (const ptx::Variable& variable : parsed.variables) {
    const bool in_memory =
        variable.space == ptx::Space::global || variable.space == ptx::Space::constant;
    if (in_memory && !variable.is_external && variable.relocations.empty())
      image.variables.emplace_back(variable.name);
  }
  return image;
}

Image Image::load(Context& context, int format, std::string_view bytes, const std::string& origin) {
  Image image = format == GPULIB_FORMAT_PTX ? describe_ptx(bytes, origin) : Image();
  image.module = context.device().load_module(format, bytes, origin);
  for (int index = 0; format != GPULIB_FORMAT_PTX; ++index) {
    const gpulib_kernel_description kernel = image.module->describe_kernel(index);
    if (!kernel.name) break;
    Entry& entry = image.entries.emplace_back(Entry{kernel.name, demangle(kernel.name), {}, {}});
    for (const int64_t size : std::span(kernel.parameter_bytes, kernel.parameter_count)) {
      const bool is_number = size <= 8 && std::has_single_bit<uint64_t>(size);
      entry.layout.push_back(
          {.kind = is_number ? Parameter::Kind::unknown : Parameter::Kind::structure,
           .bytes = size,
           .spelling = text("{} bytes", size)});
    }
  }
  return image;
}

std::vector<const Entry*> match_entries(const std::vector<Entry>& entries, std::string_view name,
                                        bool allow_parts) {
  const std::string wanted = without_spaces(name);
  const auto readable = [](const Entry& entry) { return without_spaces(entry.readable.name); };
  const std::function<bool(const Entry&)> rules[] = {
      [&](const Entry& entry) { return wanted.empty() || entry.symbol == wanted; },
      [&](const Entry& entry) {
        return readable(entry) == wanted || without_spaces(entry.describe()) == wanted ||
               without_spaces(text("{}({})", entry.readable.name,
                                   entry.readable.parameters.value_or("?"))) == wanted;
      },
      [&](const Entry& entry) {
        return readable(entry).ends_with("::" + wanted) ||
               readable(entry).starts_with(wanted + "<");
      },
      [&](const Entry& entry) { return allow_parts && entry.symbol.contains(wanted); }};
  std::vector<const Entry*> matches;
  for (const auto& rule : rules) {
    for (const Entry& entry : entries) {
      if (rule(entry)) matches.push_back(&entry);
    }
    if (!matches.empty()) break;
  }
  return matches;
}

}  // namespace gpulib

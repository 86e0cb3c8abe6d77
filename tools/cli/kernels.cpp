#include <algorithm>
#include <charconv>
#include <deque>
#include <print>
#include <span>

#include "tools/cli/commands.hpp"
#include "tools/cli/npy.hpp"

namespace gpulib::cli {
namespace {

using namespace client;

Handle load(const ModuleOptions& module) {
  std::vector<std::string> words = module.compiler_options;
  for (const std::string& define : module.defines) words.push_back("-D" + define);
  for (const std::string& folder : module.include_folders) words.push_back("-I" + folder);
  std::vector<const char*> options(words.size());
  std::ranges::transform(words, options.begin(), &std::string::c_str);
  return load_module_file(module.file, options);
}

void describe(gpulib_function function) {
  const auto info = query<gpulib_function_info>(gpulib_get_function_info, function);
  std::print("{}\n  entry point {}, at most {} threads, {} bytes of static shared memory\n",
             info.signature, info.entry_point, info.max_threads_per_block,
             info.static_shared_bytes);
  for (int i = 0; i < info.input_count; ++i) {
    const auto parameter = query<gpulib_parameter_info>(gpulib_get_parameter_info, function, i);
    const bool is_typed =
        parameter.kind != GPULIB_PARAMETER_UNKNOWN && parameter.dtype != GPULIB_NO_DTYPE;
    std::print("  {}: {} {}{}\n", i + 1, parameter.is_output ? "inout" : "in",
               is_typed ? element_types[parameter.dtype].name : parameter.type,
               std::array{"", " scalar", " vector", " struct"}[parameter.kind]);
  }
}

template <typename T>
bool parse_number(std::string_view word, T& number) {
  const auto parsed = std::from_chars(word.data(), word.data() + word.size(), number);
  return parsed.ec == std::errc() && parsed.ptr == word.data() + word.size();
}

Handle make_zeros(std::string_view type_and_shape) {
  const std::string_view name = type_and_shape.substr(0, type_and_shape.find(':'));
  const auto* type = std::ranges::find(element_types, name, &ElementType::name);
  if (type == std::end(element_types) || name == type_and_shape)
    throw std::runtime_error(
        std::format("'zeros:{}' is not like zeros:float32:4,256", type_and_shape));
  const Shape shape = parse_shape(type_and_shape.substr(name.size() + 1));
  return make(gpulib_zeros, 0, type - element_types, std::ssize(shape), shape.data());
}

gpulib_value parse_argument(const std::string& word, std::deque<Handle>& arrays) {
  constexpr std::string_view zeros_prefix = "zeros:";
  if (int64_t integer = 0; parse_number(word, integer)) return value(integer);
  if (uint64_t large = 0; parse_number(word, large))
    return {.kind = GPULIB_VALUE_UNSIGNED, .unsigned_integer = large};
  if (double real = 0; parse_number(word, real)) return value(real);
  return value(
      arrays.emplace_back(word.starts_with(zeros_prefix)
                              ? make_zeros(std::string_view(word).substr(zeros_prefix.size()))
                              : read_npy(word)));
}

/// The fewest digits that identify a number, with an exponent only where it is very large or small.
std::string shortest(std::floating_point auto number) {
  const bool is_plain =
      number == 0 || (std::abs(number) >= decltype(number){1e-4} && std::abs(number) < 1e16);
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number,
                                is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                      .ptr};
}

std::string format_element(gpulib_array flat, int64_t index, bool is_single) {
  const auto number =
      query<gpulib_value>(gpulib_get_scalar, make(gpulib_view, flat, index, 1, GPULIB_ROW_MAJOR));
  const auto real = [&](double part) {
    return is_single ? shortest(static_cast<float>(part)) : shortest(part);
  };
  if (number.kind == GPULIB_VALUE_COMPLEX)
    return std::format("({}, {})", real(number.real), real(number.imaginary));
  if (number.kind == GPULIB_VALUE_REAL) return real(number.real);
  return number.kind == GPULIB_VALUE_UNSIGNED ? std::to_string(number.unsigned_integer)
                                              : std::to_string(number.integer);
}

void print_array(int position, gpulib_array array) {
  constexpr int64_t shown_at_each_end = 8;
  const auto info = query<gpulib_array_info>(gpulib_get_array_info, array);
  const Handle flat = make(gpulib_reshape, array, 1, &info.size, GPULIB_ROW_MAJOR, true);
  std::print("argument {}, {} ({:n}):", position, element_types[info.dtype].name,
             std::span(info.shape, info.rank));
  for (int64_t i = 0; i < info.size; ++i) {
    if (i == shown_at_each_end && info.size > 2 * shown_at_each_end) {
      std::print(" ...");
      i = info.size - shown_at_each_end;
    }
    std::print(" {}", format_element(
                          flat, i, info.dtype == GPULIB_FLOAT32 || info.dtype == GPULIB_COMPLEX64));
  }
  std::print("\n");
}

}  // namespace

void inspect(const ModuleOptions& options) {
  const Handle module = load(options);
  const auto symbol = [&](int index) {
    return query<const char*>(gpulib_get_entry_point, module, index);
  };
  if (!options.kernel.empty() || !symbol(0))
    return describe(load_function(module, options.kernel.c_str(), options.prototype.c_str()));
  int failures = 0;
  for (int i = 0; symbol(i); ++i) {
    try {
      describe(load_function(module, symbol(i), options.prototype.c_str()));
    } catch (const Failure& failure) {
      std::print("{}\n  cannot be loaded: {}\n", symbol(i), failure.what());
      ++failures;
    }
  }
  if (failures > 0)
    throw std::runtime_error(
        std::format("{} of the kernels cannot be loaded on {}", failures, device_info().name));
}

void run(const ModuleOptions& module, const RunOptions& options) {
  if (options.grid.size() > 3 || options.block.size() > 3)
    throw std::runtime_error("a grid or a block has at most three dimensions");
  const Handle function =
      load_function(load(module), module.kernel.c_str(), module.prototype.c_str());
  std::deque<Handle> arrays;
  std::vector<gpulib_value> arguments;
  arguments.reserve(options.arguments.size());
  for (const std::string& word : options.arguments)
    arguments.push_back(parse_argument(word, arrays));
  const gpulib_launch shape = launch_shape(options.grid, options.block, options.shared_bytes);
  check(gpulib_execute_function(function, &shape, arguments.data(),
                                static_cast<int32_t>(arguments.size()), 0));
  synchronize();

  std::vector<int> outputs;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (arguments[i].kind == GPULIB_VALUE_ARRAY &&
        query<gpulib_parameter_info>(gpulib_get_parameter_info, function, i).is_output)
      outputs.push_back(i);
  }
  if (options.outputs.size() > outputs.size())
    throw std::runtime_error(std::format("{} outputs were named, and the kernel has {}",
                                         options.outputs.size(), outputs.size()));
  for (size_t i = 0; i < outputs.size(); ++i) {
    const gpulib_array array = arguments[outputs[i]].array;
    i < options.outputs.size() && options.outputs[i] != "-" ? write_npy(options.outputs[i], array)
                                                            : print_array(outputs[i] + 1, array);
  }
}

}  // namespace gpulib::cli

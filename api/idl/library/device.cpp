// The device, and custom kernels.
#include <sstream>

#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

Result init(const Request& request) {
  const auto device = query<gpulib_device>(gpulib_open_device, request[0].text().c_str());
  const std::string backend = device_info(device).backend;
  check(gpulib_init((request[1].is_given() ? std::format("{}:{}", backend, request[1].integer())
                                           : device_info(device).name)
                        .c_str()));
  return on_host(full(GPULIB_INT32, {}, query<int32_t>(gpulib_get_mode)));
}

Result device_name(const Request& /*request*/) {
  const std::string name =
      std::format("{} ({})", device_info().name, device_info().properties.name);
  return on_host(upload(name.data(), GPULIB_UINT8, {std::ssize(name)}));
}

Result load(const Request& request) {
  std::vector<std::string> words;
  std::istringstream lines(request[2].text());
  for (std::string word; std::getline(lines, word);) words.push_back(word);
  std::vector<const char*> options(words.size());
  std::ranges::transform(words, options.begin(),
                         [](const std::string& word) { return word.c_str(); });
  return {(request[1].is_set() ? load_module_file : load_module)(request[0].text(), options),
          Result::Kind::object};
}

/// _getHandle() gives a number, which only the parameter can tell from any other.
gpulib_value argument(gpulib_function kernel, int32_t index, const Operand& given) {
  if (!given.is_number()) return {.kind = GPULIB_VALUE_ARRAY, .array = given.array()};
  gpulib_value number = given.number();
  gpulib_parameter_info parameter{};
  gpulib_array_info ignored;
  if (given.type() == GPULIB_UINT64 &&
      gpulib_get_parameter_info(kernel, index, &parameter) == GPULIB_OK) {
    const bool is_array = gpulib_get_array_info(number.array, &ignored) == GPULIB_OK;
    if (parameter.kind == GPULIB_PARAMETER_VECTOR ||
        (parameter.kind == GPULIB_PARAMETER_UNKNOWN && is_array))
      number.kind = GPULIB_VALUE_ARRAY;
  }
  return number;
}

Result execute_function(const Request& request) {
  const auto extents = [&](size_t keyword) {
    Shape given =
        request.keyword(keyword).is_given() ? request.keyword(keyword).integers() : Shape{1};
    if (given.size() > 3) refuse("GRID and BLOCKS have up to 3 elements");
    return given;
  };
  const gpulib_function kernel = request.keyword(0).handle();
  const gpulib_launch shape = launch_shape(
      extents(1), extents(2), request.keyword(3).is_given() ? request.keyword(3).integer() : 0);
  std::vector<gpulib_value> values;
  for (const Operand& given : request.arguments)
    values.push_back(argument(kernel, static_cast<int32_t>(values.size()), given));
  check(gpulib_execute_function(kernel, &shape, values.data(), static_cast<int32_t>(values.size()),
                                0));
  return {};
}

}  // namespace

void add_device(Operations& operations) {
  operations["init"] = init;
  operations["device_name"] = device_name;
  operations["memory"] = [](const Request&) {
    const auto memory = query<gpulib_memory_info>(gpulib_get_memory_info, 0);
    return host_integers({memory.free_bytes, memory.total_bytes});
  };
  operations["counters"] = [](const Request&) {
    Shape values;
    for (gpulib_counter which = 0; which <= GPULIB_COUNT_FALLBACKS; ++which)
      values.push_back(counter(which));
    return host_integers(values);
  };
  operations["synchronize"] = [](const Request& request) {
    const gpulib_array x = request[0].handle();
    check(gpulib_synchronize(0, &x, x != 0));
    return Result();
  };
  operations["loadmodule"] = load;
  operations["loadfunction"] = [](const Request& request) {
    return Result(
        load_function(request[0].handle(), request[1].text().c_str(), request[2].text().c_str()),
        Result::Kind::object);
  };
  operations["executefunction"] = execute_function;
}

}  // namespace gpulib::idl

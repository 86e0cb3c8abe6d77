// What parallel.gpu.CUDAKernel calls.
#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

gpulib_function kernel_of(const Call& call) {
  if (!session().objects.contains(call[0].handle()))
    refuse("the kernel no longer exists on the device");
  return call[0].handle();
}

/// Like "inout single vector".
std::string describe(const gpulib_parameter_info& parameter) {
  const char* form = parameter.kind == GPULIB_PARAMETER_VECTOR    ? "vector"
                     : parameter.kind == GPULIB_PARAMETER_UNKNOWN ? "value"
                                                                  : "scalar";
  return std::format(
      "{} {}{} {}", parameter.is_output ? "inout" : "in",
      is_complex(parameter.dtype) ? "complex " : "",
      parameter.dtype == GPULIB_NO_DTYPE ? parameter.type : class_name(parameter.dtype), form);
}

void load(Call& call) {
  const std::string code = call[0].text();
  const Handle module =
      code.find_first_of("{\n") == std::string::npos ? load_module_file(code) : load_module(code);
  Handle kernel = load_function(module, call[2].text().c_str(), call[1].text().c_str());
  const auto info = query<gpulib_function_info>(gpulib_get_function_info, kernel);
  mxArray* types = mxCreateCellMatrix(1, info.input_count);
  for (int32_t i = 0; i < info.input_count; ++i)
    mxSetCell(
        types, i,
        mxCreateString(
            describe(query<gpulib_parameter_info>(gpulib_get_parameter_info, kernel, i)).c_str()));
  call.give(struct_of({{"EntryPoint", mxCreateString(info.entry_point)},
                       {"MaxThreadsPerBlock", row_of({info.max_threads_per_block})},
                       {"MaxSharedMemorySize", row_of({info.max_dynamic_shared_bytes})},
                       {"MaxNumLHSArguments", row_of({info.output_count})},
                       {"NumRHSArguments", row_of({info.input_count})},
                       {"ArgumentTypes", types},
                       {"ref", session().adopt(std::move(kernel))}}));
}

/// Host data is converted to the parameter's type, and an output is a copy. `made` receives any new
/// array.
gpulib_value prepare(const gpulib_parameter_info& parameter, const Argument& given, Handle& made) {
  const bool is_typed =
      parameter.dtype != GPULIB_NO_DTYPE && parameter.kind != GPULIB_PARAMETER_UNKNOWN;
  const bool is_vector = parameter.kind == GPULIB_PARAMETER_VECTOR ||
                         (parameter.kind == GPULIB_PARAMETER_UNKNOWN && !given.is_number());
  if (parameter.kind == GPULIB_PARAMETER_STRUCT && !given.is_on_device()) {
    return {
        .kind = GPULIB_VALUE_BYTES,
        .bytes = mxGetData(given.raw()),
        .size = static_cast<int64_t>(mxGetNumberOfElements(given.raw())) * size_of(given.type())};
  }
  if (!is_vector && given.is_number()) {
    return is_typed && is_integer(parameter.dtype)
               ? only_element(convert(given.on_host(), parameter.dtype))
               : given.number();
  }
  if (is_typed && !given.is_on_device() && given.type() != parameter.dtype) {
    if (is_complex(given.type()) && !is_complex(parameter.dtype))
      refuse("complex data cannot be passed as {}", parameter.type);
    made = convert(given.array(), parameter.dtype);
  } else if (is_vector && parameter.is_output) {
    made = copy_of(given.array());
  }
  return {.kind = GPULIB_VALUE_ARRAY, .array = made != 0 ? made : given.array()};
}

/// (kernel, [grid, block, shared bytes], arguments...).
void feval(Call& call) {
  const gpulib_function kernel = kernel_of(call);
  const auto info = query<gpulib_function_info>(gpulib_get_function_info, kernel);
  const auto count = static_cast<int32_t>(call.size()) - 2;
  if (std::cmp_greater(call.wanted(), std::max(info.output_count, 1)))
    refuse("{} has {} outputs, not {}", info.signature, info.output_count, call.wanted());
  std::vector<Handle> made(count);
  std::vector<gpulib_value> values(count, value(0));
  std::vector<int32_t> outputs;
  for (int32_t i = 0; i < std::min(count, info.input_count); ++i) {
    const auto parameter = query<gpulib_parameter_info>(gpulib_get_parameter_info, kernel, i);
    values[i] = prepare(parameter, call[i + 2], made[i]);
    if (parameter.is_output && made[i] != 0) outputs.push_back(i);
  }
  const Shape sizes = call[1].integers();
  const gpulib_launch shape = {{sizes.at(0), sizes.at(1), sizes.at(2)},
                               {sizes.at(3), sizes.at(4), sizes.at(5)},
                               sizes.at(6)};
  check(gpulib_execute_function(kernel, &shape, values.data(), count, 0));
  for (const int32_t i : outputs) call.give(made[i]);
}

void set_constant(Call& call) {
  const mxArray* data = call[2].raw();
  const int64_t bytes = static_cast<int64_t>(mxGetNumberOfElements(data)) * size_of(call[2].type());
  check(gpulib_put_variable(kernel_of(call), call[1].text().c_str(), mxGetData(data), bytes));
}

}  // namespace

void add_kernels(Commands& commands) {
  commands["kernel"] = load;
  commands["feval"] = feval;
  commands["constant"] = set_constant;
}

}  // namespace gpulib::matlab

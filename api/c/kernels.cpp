// Custom kernels.
#include "api/c/call.hpp"
#include "core/base/files.hpp"
#include "core/kernel/kernel.hpp"
#include "core/runtime/registry.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

constexpr int64_t max_module_bytes = int64_t{256} << 20;

void load_module(Context& context, std::string_view code, const char* path,
                 const char* const* options, int32_t option_count, gpulib_module* module) {
  std::vector<std::string> words;
  for (const char* option : items(options, option_count, "options"))
    words.emplace_back(&required(option, "option"));
  required(module, "module");
  *module = add_handle(context, HandleKind::module,
                       make_guarded<KernelModule>(context, context, code, path, words));
}

Kernel& find_kernel(Call& call, gpulib_function function) {
  return call.find<Kernel>(HandleKind::function, function);
}

KernelModule& find_module(Call& call, gpulib_handle handle) {
  return kind_of(handle) == HandleKind::function
             ? find_kernel(call, handle).module()
             : call.find<KernelModule>(HandleKind::module, handle);
}

Argument argument_of(Call& call, const gpulib_value& value) {
  if (value.kind == GPULIB_VALUE_ARRAY) return {.array = &call.array(value.array)};
  if (value.kind == GPULIB_VALUE_BYTES)
    return {.bytes = items(static_cast<const std::byte*>(value.bytes), value.size, "bytes")};
  return {.scalar = scalar_of(&value)};
}

}  // namespace

gpulib_status gpulib_load_module(gpulib_device device, const void* code, int64_t bytes,
                                 const char* const* options, int32_t option_count,
                                 gpulib_module* module) {
  return entry([&](Call& call) {
    const char* start = &required(static_cast<const char*>(code), "code");
    const std::string_view whole =
        bytes < 0 ? std::string_view(start) : std::string_view(start, bytes);
    if (std::ssize(whole) > max_module_bytes)
      fail(GPULIB_ERROR_VALUE, "the module has {} bytes; the limit is {}", whole.size(),
           max_module_bytes);
    load_module(call.device(device), whole, "", options, option_count, module);
  });
}

gpulib_status gpulib_load_module_file(gpulib_device device, const char* path,
                                      const char* const* options, int32_t option_count,
                                      gpulib_module* module) {
  return entry([&](Call& call) {
    const std::string code = read_file(&required(path, "path"), max_module_bytes);
    load_module(call.device(device), code, path, options, option_count, module);
  });
}

gpulib_status gpulib_get_entry_point(gpulib_module module, int32_t index, const char** symbol) {
  return entry([&](Call& call) {
    const auto& entries = find_module(call, module).entries();
    required(symbol, "symbol") =
        index >= 0 && index < std::ssize(entries) ? entries[index].symbol.c_str() : nullptr;
  });
}

gpulib_status gpulib_load_function(gpulib_module module, const char* name, const char* prototype,
                                   gpulib_function* function) {
  return entry([&](Call& call) {
    const auto held = hold<KernelModule>(HandleKind::module, module);
    Context& context = call.use(*held.context);
    required(function, "function");
    *function = add_handle(
        context, HandleKind::function,
        std::make_shared<Kernel>(held.object, name ? name : "", prototype ? prototype : ""));
  });
}

gpulib_status gpulib_get_function_info(gpulib_function function, gpulib_function_info* info) {
  return entry([&](Call& call) {
    const Kernel& kernel = find_kernel(call, function);
    const auto [max_threads, static_shared] = kernel.properties();
    required(info, "info") = {device_handle(kernel.context()),
                              kernel.entry().symbol.c_str(),
                              kernel.signature().c_str(),
                              static_cast<int32_t>(kernel.parameters().size()),
                              static_cast<int32_t>(std::ranges::count_if(
                                  kernel.parameters(), &Parameter::may_be_written)),
                              max_threads,
                              static_shared,
                              kernel.context().properties().max_shared_bytes - static_shared};
  });
}

gpulib_status gpulib_get_parameter_info(gpulib_function function, int32_t index,
                                        gpulib_parameter_info* info) {
  return entry([&](Call& call) {
    const Kernel& kernel = find_kernel(call, function);
    if (index < 0 || index >= std::ssize(kernel.parameters()))
      fail(GPULIB_ERROR_INDEX, "{} has no parameter {}", kernel.signature(), index);
    const Parameter& parameter = kernel.parameters()[index];
    static_assert(static_cast<int>(Parameter::Kind::structure) == GPULIB_PARAMETER_STRUCT);
    required(info, "info") = {parameter.spelling.c_str(), parameter.bytes,
                              static_cast<int32_t>(parameter.kind), parameter.dtype,
                              parameter.may_be_written()};
  });
}

gpulib_status gpulib_execute_function(gpulib_function function, const gpulib_launch* launch,
                                      const gpulib_value* arguments, int32_t count,
                                      gpulib_stream stream) {
  return entry([&](Call& call) {
    Kernel& kernel = find_kernel(call, function);
    boost::container::small_vector<Argument, 12> given;
    for (const gpulib_value& value : items(arguments, count, "arguments"))
      given.push_back(argument_of(call, value));
    kernel.launch(required(launch, "launch"), {given.data(), given.size()}, call.stream(stream));
  });
}

gpulib_status gpulib_cancel() {
  cancel_kernels();
  return GPULIB_OK;
}

gpulib_status gpulib_get_variable_size(gpulib_handle module, const char* name, int64_t* bytes) {
  return entry([&](Call& call) {
    required(bytes, "bytes") =
        find_module(call, module).find_variable(&required(name, "name")).bytes;
  });
}

gpulib_status gpulib_get_variable_address(gpulib_handle module, const char* name, void** address) {
  return entry([&](Call& call) {
    required(address, "address") =
        pointer_to(find_module(call, module).find_variable(&required(name, "name")).address);
  });
}

gpulib_status gpulib_put_variable(gpulib_handle module, const char* name, const void* data,
                                  int64_t bytes) {
  return entry([&](Call& call) {
    find_module(call, module)
        .put_variable(&required(name, "name"),
                      items(static_cast<const char*>(data), bytes, "data").data(), bytes);
  });
}

gpulib_status gpulib_get_variable(gpulib_handle module, const char* name, void* data,
                                  int64_t bytes) {
  return entry([&](Call& call) {
    items(static_cast<const char*>(data), bytes, "data");
    find_module(call, module).get_variable(&required(name, "name"), data, bytes);
  });
}

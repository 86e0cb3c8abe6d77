// gpulib_mex(command, arguments...).
#include "api/matlab/mex/call.hpp"

namespace gpulib::matlab {
namespace {

/// By gpulib_status.
constexpr std::array identifiers = {
    "gpulib:value",      "gpulib:value",     "gpulib:type",        "gpulib:index",
    "gpulib:handle",     "gpulib:memory",    "gpulib:file",        "gpulib:name",
    "gpulib:compile",    "gpulib:backend",   "gpulib:unsupported", "gpulib:kernel",
    "gpulib:deviceLost", "gpulib:cancelled", "gpulib:internal",    "gpulib:range"};

const Commands& commands() {
  static const Commands all = [] {
    // Arrays outlive `clear all`, and must still be freed afterwards.
    mexLock();
    Commands found;
    for (const auto add :
         {add_elementwise, add_construction, add_reductions, add_indexing, add_device, add_kernels})
      add(found);
    return found;
  }();
  return all;
}

void run(std::span<const mxArray*> inputs, std::span<mxArray*> outputs) {
  const std::string name = inputs.empty() ? "" : Argument(inputs[0]).text();
  const auto command = commands().find(name);
  if (command == commands().end()) refuse("there is no command '{}'", name);
  if (name != "free" && name != "reset") session().finish_assignment();
  Call call(inputs.subspan(1), outputs);
  command->second(call);
}

}  // namespace
}  // namespace gpulib::matlab

extern "C" {

#ifdef GPULIB_OCTAVE
// What `mkoctfile -R2018a` would add.
GPULIB_EXPORT extern const int __mx_has_interleaved_complex__ = 1;  // NOLINT(*-reserved-identifier)
#endif

GPULIB_EXPORT void mexFunction(int output_count, mxArray** outputs, int input_count,
                               const mxArray** inputs) {
  using namespace gpulib::matlab;
  // Raising the error may not unwind the stack, so nothing that needs destroying can be on it.
  static std::string message;
  size_t status = GPULIB_ERROR_VALUE;
  try {
    return run({inputs, static_cast<size_t>(input_count)},
               {outputs, static_cast<size_t>(std::max(output_count, 1))});
  } catch (const Failure& failure) {
    message = failure.what();
    status = std::min<size_t>(failure.status, identifiers.size() - 1);
  } catch (const std::logic_error& error) {
    message = error.what();
  } catch (const std::bad_alloc&) {
    message = "the host is out of memory";
    status = GPULIB_ERROR_MEMORY;
  }
  mexErrMsgIdAndTxt(identifiers[status], "%s", message.c_str());
}

}  // extern "C"

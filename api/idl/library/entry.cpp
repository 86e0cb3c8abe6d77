// The functions that CALL_EXTERNAL reaches. IDL has one thread, so they share state freely.
#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

using Kind = Result::Kind;
constexpr int64_t short_array = 16, words_per_value = 3;

std::vector<HostArray> held;
/// From gpulib_idl_hold, for the call that follows to report.
std::exception_ptr failure_to_hold;
Handle to_fetch;
std::string message;

template <typename Body>
int32_t guarded(Body body) noexcept try {
  body();
  return GPULIB_OK;
} catch (const std::exception& error) {
  message = error.what();
  const auto* failure = dynamic_cast<const Failure*>(&error);
  return failure ? failure->status : GPULIB_ERROR_VALUE;
}

const Operations& operations() {
  static const Operations all = [] {
    Operations found;
    for (const auto add :
         {add_elementwise, add_creation, add_algorithms, add_subscripts, add_device})
      add(found);
    return found;
  }();
  return all;
}

/// Whether a result can be written into an output without changing what kind of number it is.
bool suits(gpulib_dtype result, gpulib_dtype output) {
  return is_complex(result)   ? is_complex(output)
         : is_inexact(result) ? is_inexact(output)
                              : is_inexact(output) || result == output;
}

/// The array that the output variable takes, or none if it keeps its own.
Handle deliver(const Handle& result, const Operand& output) {
  const Shape dims = trimmed(dims_of(result), 1);
  const gpulib_array target = output.handle();
  if (target == 0) return with_dims(result, dims);
  const bool fits = count_of(target) == count_of(dims);
  if (output.is_view() && !fits)
    refuse("the result has {} elements, and the view that is its output has {}", count_of(dims),
           count_of(target));
  if (!output.is_view() && !(fits && suits(type_of(result), type_of(target))))
    return with_dims(result, dims);
  assign(target, with_dims(result, dims_of(target)));
  return output.is_view() || dims_of(target) == dims ? Handle() : with_dims(target, dims);
}

/// Fills the words that gpu__call reads.
void reply_with(Result result, const Operand& output, int64_t* reply) {
  enum : int64_t { nothing, variable, object, host };
  if (result.kind == Kind::value) result = {deliver(result.handle, output), Kind::alias};
  if (result.kind == Kind::host) {
    const Shape dims = dims_of(result.handle);
    reply[0] = host;
    reply[3] = std::ssize(dims);
    *std::ranges::copy(dims, reply + 4).out = code_of(type_of(result.handle));
    to_fetch = std::move(result.handle);
    return;
  }
  reply[0] = result.kind == Kind::nothing  ? nothing
             : result.kind == Kind::object ? object
                                           : variable;
  reply[1] = static_cast<int64_t>(result.handle.release());
  reply[2] = result.kind == Kind::view;
}

}  // namespace

extern "C" {

/// (SIZE of a host array, the array) gives a number that stands for it in the next call.
GPULIB_EXPORT int32_t gpulib_idl_hold(int /*count*/, void** arguments) {
  try {
    const auto* size = static_cast<const int64_t*>(arguments[0]);
    HostArray& array =
        held.emplace_back(dtype_of_code(size[size[0] + 1]), Shape(size + 1, size + 1 + size[0]));
    const auto* data = static_cast<const char*>(arguments[1]);
    const int64_t count = count_of(array.dims);
    const bool may_be_text = array.type == GPULIB_UINT8 && data[count - 1] == '\0' && size[0] == 1;
    if (count <= short_array || may_be_text) {
      array.bytes.assign(data, count * size_of(array.type));
    } else {
      array.uploaded = upload(data, array.type, array.dims);
    }
  } catch (...) {
    failure_to_hold = std::current_exception();
  }
  return static_cast<int32_t>(held.size()) - 1;
}

/// (name, [values, keywords among them, the output, each value], reply) gives a status.
GPULIB_EXPORT int32_t gpulib_idl_call(int /*count*/, void** arguments) {
  return guarded([&] {
    std::vector<HostArray> arrays = std::exchange(held, {});
    if (failure_to_hold) std::rethrow_exception(std::exchange(failure_to_hold, nullptr));
    const auto operation = operations().find(static_cast<const char*>(arguments[0]));
    if (operation == operations().end()) refuse("the library has no such operation");
    const auto* words = static_cast<const int64_t*>(arguments[1]);
    std::vector<Operand> operands;
    operands.reserve(words[0]);
    for (int64_t i = 1; i <= words[0]; ++i)
      operands.emplace_back(words + 2 + i * words_per_value, arrays);
    const Request request{{words + 2, arrays},
                          std::span(operands).first(words[1]),
                          std::span(operands).subspan(words[1])};
    reply_with(operation->second(request), request.output, static_cast<int64_t*>(arguments[2]));
  });
}

/// Copies the last call's host result into an array of the size that its reply gave.
GPULIB_EXPORT int32_t gpulib_idl_fetch(int /*count*/, void** arguments) {
  return guarded([&] {
    const Handle array = std::move(to_fetch);
    check(gpulib_get(array, arguments[0], count_of(array) * size_of(type_of(array)),
                     GPULIB_ROW_MAJOR));
  });
}

GPULIB_EXPORT int32_t gpulib_idl_free(int /*count*/, void** arguments) {
  return gpulib_free(*static_cast<gpulib_handle*>(arguments[0]));
}

/// (zeroed bytes, their count).
GPULIB_EXPORT int32_t gpulib_idl_message(int /*count*/, void** arguments) {
  message.copy(static_cast<char*>(arguments[0]), *static_cast<int64_t*>(arguments[1]) - 1);
  return GPULIB_OK;
}

}  // extern "C"

}  // namespace gpulib::idl

// Arrays made from nothing, and element-wise operations.
#include "api/c/call.hpp"
#include "core/ops/creation.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

Op checked_operation(int32_t operation) {
  if (operation < 0 || operation >= std::ssize(operations()))
    fail(GPULIB_ERROR_NAME, "there is no operation {}", operation);
  return static_cast<Op>(operation);
}

gpulib_status apply_to(Op op, gpulib_array x, gpulib_array* result) {
  return produce(result, [&](Call& call) { return operate(op, call.array(x)); });
}

gpulib_status apply_to(Op op, gpulib_array x, gpulib_array y, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Array& first = call.array(x);
    return operate(op, first, call.array(y));
  });
}

gpulib_status make_random(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                          const int64_t* shape, bool normal, uint64_t seed, uint64_t offset,
                          gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return random_array(call.device_for(device, result), checked_dtype(dtype),
                        shape_of(shape, rank), normal, seed, offset);
  });
}

}  // namespace

gpulib_status gpulib_full(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                          const int64_t* shape, const gpulib_value* value, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return full(call.device_for(device, result), checked_dtype(dtype), shape_of(shape, rank),
                scalar_of(value));
  });
}

gpulib_status gpulib_zeros(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                           const int64_t* shape, gpulib_array* result) {
  const gpulib_value zero{.kind = GPULIB_VALUE_INTEGER};
  return gpulib_full(device, dtype, rank, shape, &zero, result);
}

gpulib_status gpulib_findgen(gpulib_device device, int64_t count, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return cast(positions(call.device_for(device, result), count), GPULIB_FLOAT32);
  });
}

gpulib_status gpulib_arange(gpulib_device device, gpulib_dtype dtype, int64_t count,
                            const gpulib_value* start, const gpulib_value* step,
                            gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return arange(call.device_for(device, result), checked_dtype(dtype), count, scalar_of(start),
                  scalar_of(step));
  });
}

gpulib_status gpulib_linspace(gpulib_device device, gpulib_dtype dtype, int64_t count,
                              const gpulib_value* start, const gpulib_value* stop, int32_t endpoint,
                              gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return linspace(call.device_for(device, result), checked_dtype(dtype), checked_size({count}),
                    scalar_of(start), scalar_of(stop), endpoint);
  });
}

gpulib_status gpulib_randomu(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                             const int64_t* shape, uint64_t seed, uint64_t offset,
                             gpulib_array* result) {
  return make_random(device, dtype, rank, shape, false, seed, offset, result);
}

gpulib_status gpulib_randomn(gpulib_device device, gpulib_dtype dtype, int32_t rank,
                             const int64_t* shape, uint64_t seed, uint64_t offset,
                             gpulib_array* result) {
  return make_random(device, dtype, rank, shape, true, seed, offset, result);
}

#define UNARY(name, standard_name, operands)                          \
  gpulib_status gpulib_##name(gpulib_array x, gpulib_array* result) { \
    return apply_to(Op::name, x, result);                             \
  }
GPULIB_UNARY_OPERATIONS(UNARY)

#define BINARY(name, standard_name, operands)                                         \
  gpulib_status gpulib_##name(gpulib_array x, gpulib_array y, gpulib_array* result) { \
    return apply_to(Op::name, x, y, result);                                          \
  }
GPULIB_BINARY_OPERATIONS(BINARY)

gpulib_status gpulib_find_operation(const char* name, int32_t* operation) {
  return entry([&] {
    const std::string_view wanted = &required(name, "name");
    const auto found = std::ranges::find_if(operations(), [&](const Operation& known) {
      return wanted == known.name || wanted == known.standard_name;
    });
    if (found == operations().end()) fail(GPULIB_ERROR_NAME, "there is no operation '{}'", wanted);
    required(operation, "operation") = static_cast<int32_t>(found - operations().begin());
  });
}

gpulib_status gpulib_apply(int32_t operation, const gpulib_value* operands, int32_t count,
                           gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Op op = checked_operation(operation);
    check_arity(op, count);
    required(operands, "operands");
    return count == 1 ? operate(op, call.operand(operands))
                      : operate(op, std::array{call.operand(operands), call.operand(operands + 1)});
  });
}

gpulib_status gpulib_affine(int32_t operation, const gpulib_value* operands, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Op op = checked_operation(operation);
    required(operands, "operands");
    const auto number = [&](int i) { return scalar_of(operands + i); };
    const auto array = [&](int i) -> const Array& {
      if (operands[i].kind != GPULIB_VALUE_ARRAY)
        fail(GPULIB_ERROR_TYPE, "operand {} of the affine form must be an array", i + 1);
      return call.array(operands[i].array);
    };
    return operations()[operation].unary
               ? affine(op, number(0), number(1), array(2), number(3), number(4))
               : affine(op, number(0), array(1), number(2), array(3), number(4));
  });
}

gpulib_status gpulib_select(gpulib_array condition, const gpulib_value* if_true,
                            const gpulib_value* if_false, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return choose(call.array(condition), call.operand(if_true), call.operand(if_false));
  });
}

gpulib_status gpulib_cast(gpulib_array x, gpulib_dtype dtype, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return map([to = checked_dtype(dtype)](const Value& value) { return value.cast(to); },
               call.array(x));
  });
}

gpulib_status gpulib_result_type(const gpulib_dtype* dtypes, int32_t dtype_count,
                                 const gpulib_value* numbers, int32_t number_count,
                                 gpulib_dtype* dtype) {
  return entry([&] {
    DType type = GPULIB_BOOL;
    for (const gpulib_dtype other : items(dtypes, dtype_count, "dtypes"))
      type = promote(type, checked_dtype(other));
    for (const gpulib_value& number : items(numbers, number_count, "numbers"))
      type = promote(type, scalar_of(&number));
    required(dtype, "dtype") = type;
  });
}

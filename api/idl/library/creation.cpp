// Making, moving and rearranging arrays.
#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

using Kind = Result::Kind;

Handle indices(gpulib_dtype type, const Shape& dims) {
  const Handle checked = full(type, dims, 0);
  return with_dims(cast(counting({0, count_of(checked), 1}), type), dims);
}

Result make_array(const Request& request) {
  enum : size_t { type_code, fill, index, nozero, dimension, first_type };
  constexpr std::array<gpulib_dtype, 7> named = {GPULIB_UINT8,     GPULIB_INT16,   GPULIB_INT32,
                                                 GPULIB_FLOAT32,   GPULIB_FLOAT64, GPULIB_COMPLEX64,
                                                 GPULIB_COMPLEX128};
  const Operand& given = request.keyword(fill);
  gpulib_dtype type = given.is_given() ? given.type() : GPULIB_FLOAT32;
  for (size_t i = 0; i < named.size(); ++i)
    type = request.keyword(first_type + i).is_set() ? named[i] : type;
  if (request.keyword(type_code).is_set())
    type = dtype_of_code(request.keyword(type_code).integer());
  const Shape dims = request.keyword(dimension).is_given() ? request.keyword(dimension).integers()
                                                           : request.dims_from(0);
  if (request.keyword(index).is_set()) return indices(type, dims);
  return given.is_given() ? convert(full(given.type(), dims, given.number()), type)
                          : full(type, dims, 0);
}

Result random_numbers(const Request& request, decltype(gpulib_randomu) generate) {
  const Shape shape = reversed(request.dims_from(0));
  return make(generate, 0, request.keyword(2).is_set() ? GPULIB_FLOAT64 : GPULIB_FLOAT32,
              std::ssize(shape), shape.data(), request.keyword(0).integer(),
              request.keyword(1).integer());
}

Result transpose(const Request& request) {
  request.require_count(1, 2);
  const Handle x = with_rank(copy_of(request[0].array()), 2);
  Shape order(dims_of(x).size());
  std::iota(order.rbegin(), order.rend(), 0);
  return permuted(x, request[1].is_given() ? request[1].integers() : order);
}

Result shift(const Request& request) {
  request.require_count(2, 8);
  Shape shifts;
  for (const Operand& operand : request.arguments.subspan(1))
    std::ranges::copy(operand.integers(), std::back_inserter(shifts));
  const Shape dims = dims_of(request[0].array());
  const Handle x = with_dims(request[0].array(), shifts.size() == 1 ? Shape{count_of(dims)}
                                                                    : trimmed(dims, shifts.size()));
  return with_dims(make(gpulib_shift, x, reversed(shifts).data(), std::ssize(shifts)), dims);
}

Handle reformed(const Request& request) {
  Shape dims = dims_of(request[0].array());
  std::erase(dims, 1);
  return with_dims(request[0].array(),
                   request.size() > 1 ? request.dims_from(1) : trimmed(dims, 1));
}

Result size(const Request& request) {
  Shape words = dims_of(request[0].array());
  const int64_t count = count_of(words);
  words.insert(words.begin(), std::ssize(words));
  words.insert(words.end(), {code_of(request[0].type()), count});
  return host_integers(words);
}

}  // namespace

void add_creation(Operations& operations) {
  using Row = std::tuple<const char*, const char*, gpulib_dtype>;
  for (const auto& [zeros, counts, dtype] : {Row{"fltarr", "findgen", GPULIB_FLOAT32},
                                             {"dblarr", "dindgen", GPULIB_FLOAT64},
                                             {"complexarr", "cindgen", GPULIB_COMPLEX64},
                                             {"dcomplexarr", "dcindgen", GPULIB_COMPLEX128},
                                             {"lonarr", "lindgen", GPULIB_INT32}}) {
    operations[zeros] = [type = dtype](const Request& request) {
      return full(type, request.dims_from(0), 0);
    };
    operations[counts] = [type = dtype](const Request& request) {
      return indices(type, request.dims_from(0));
    };
  }
  operations["make_array"] = make_array;
  operations["randomu"] = [](const Request& request) {
    return random_numbers(request, gpulib_randomu);
  };
  operations["randomn"] = [](const Request& request) {
    return random_numbers(request, gpulib_randomn);
  };

  operations["putarr"] = operations["copy"] = [](const Request& request) {
    request.require_count(1, 1);
    return copy_of(request[0].array());
  };
  operations["getarr"] = [](const Request& request) {
    request.require_count(1, 1);
    return on_host(with_rank(request[0].array(), 0));
  };
  operations["view"] = [](const Request& request) {
    request.require_count(3, 3);
    if (request[2].integer() < 1) refuse("a view needs at least one element");
    return Result(make(gpulib_view, request[0].array(), request[1].integer(), request[2].integer(),
                       GPULIB_ROW_MAJOR),
                  Kind::view);
  };
  operations["reform"] = [](const Request& request) {
    return Result(copy_of(reformed(request)),
                  request.output.handle() == 0 ? Kind::alias : Kind::value);
  };
  operations["reform_in_place"] = [](const Request& request) {
    return Result(reformed(request), request[0].is_view() ? Kind::view : Kind::alias);
  };
  operations["transpose"] = transpose;
  operations["shift"] = shift;
  operations["size"] = size;
}

}  // namespace gpulib::idl

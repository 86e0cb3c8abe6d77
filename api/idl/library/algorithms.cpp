// Reductions, products, transforms and resampling.
#include <cmath>

#include "api/idl/library/request.hpp"

namespace gpulib::idl {
namespace {

/// An array, and the dimension to work along. One that is not given, or is 0, means all as one.
struct Along {
  Along(gpulib_array given, const Operand& chosen)
      : dimension(chosen.is_given() ? chosen.integer() - 1 : -1), is_whole(dimension == -1) {
    x = is_whole ? flat(given) : with_rank(given, 1);
    dims = dims_of(x);
    if (is_whole) dimension = 0;
    if (dimension < 0 || dimension >= std::ssize(dims))
      refuse("the array has no dimension {}", dimension + 1);
  }

  /// From a reduction that has kept the dimension.
  Result result(const Handle& reduced) const {
    if (is_whole) return on_host(with_dims(reduced, {}));
    Shape rest = dims;
    rest.erase(rest.begin() + dimension);
    return with_dims(reduced, rest);
  }

  Handle x;
  Shape dims;
  int64_t dimension;
  bool is_whole;
};

Handle in_precision(const Operand& x, const Operand& wide) {
  return convert(x.array(), promote(x.type(), wide.is_set() ? GPULIB_FLOAT64 : GPULIB_FLOAT32));
}

Handle as_indices(const Handle& positions, int64_t count) {
  return cast(positions, count <= INT32_MAX ? GPULIB_INT32 : GPULIB_INT64);
}

Result total(const Request& request) {
  request.require_count(1, 2);
  const Along along(in_precision(request[0], request.keyword(0)), request[1]);
  return along.result(reduce(GPULIB_SUM, along.x, along.dimension));
}

/// Complex numbers compare by magnitude. A leading NaN wins, unless /NAN, and any other loses.
Result extreme(const Request& request, bool greatest, bool wants_index) {
  const Along line(request[0].array(), request[1]);
  const gpulib_dtype type = type_of(line.x);
  Handle key = is_complex(type) ? operate("abs", line.x) : copy_of(line.x);
  if (is_inexact(type)) {
    const Handle places =
        along(counting({0, line.dims[line.dimension], 1}), line.dimension, line.dims.size());
    const Handle loses = operate("logical_and", operate("is_nan", key),
                                 operate("gteq", places, request[2].is_set() ? 0 : 1));
    key = choose(loses, greatest ? -HUGE_VAL : HUGE_VAL, key);
  }
  if (!wants_index && !is_complex(type))
    return line.result(reduce(greatest ? GPULIB_MAX : GPULIB_MIN, key, line.dimension));
  const Handle positions =
      flat_positions(line.dims, line.dimension,
                     reduce(greatest ? GPULIB_ARGMAX : GPULIB_ARGMIN, key, line.dimension));
  return line.result(wants_index ? as_indices(positions, count_of(line.dims))
                                 : take(line.x, positions, GPULIB_INDEX_CLIP));
}

/// a # b. A vector is a column, or a row if only that fits.
Handle multiply(const Operand& a, const Operand& b, bool transpose_a, bool transpose_b) {
  const gpulib_dtype type = promote(promote(a.type(), b.type()), GPULIB_UINT8);
  const Shape a_dims = trimmed(dims_of(a.array()), 2), b_dims = trimmed(dims_of(b.array()), 2);
  if (a_dims.size() > 2 || b_dims.size() > 2) refuse("a product takes vectors and matrices");
  const auto fits = [&] { return a_dims[!transpose_a] == b_dims[transpose_b]; };
  if (!fits() && b_dims[1] == 1 && a_dims[!transpose_a] == b_dims[!transpose_b])
    transpose_b = !transpose_b;
  if (!fits() && a_dims[1] == 1) transpose_a = !transpose_a;
  if (!fits())
    refuse("dimensions [{}] and [{}] cannot be multiplied", joined(a_dims, ", "),
           joined(b_dims, ", "));
  const auto matrix = [&](const Operand& x, const Shape& dims) {
    return x.type() == type ? with_dims(x.array(), dims)
                            : with_dims(convert(x.array(), type), dims);
  };
  return make(gpulib_matrix_multiply, matrix(b, b_dims), transpose_b, matrix(a, a_dims),
              transpose_a);
}

Result fft(const Request& request) {
  enum : size_t { inverse, wide, dimension, destroy_plan };
  // The library keeps its own plans.
  if (request.keyword(destroy_plan).is_set() && !request[0].is_given()) return {};
  request.require_count(1, 2);
  const bool backwards =
      request.keyword(inverse).is_set() || (request[1].is_given() && request[1].integer() > 0);
  const Handle x = with_rank(in_precision(request[0], request.keyword(wide)), 1);
  const bool has_axis = request.keyword(dimension).is_set();
  const int64_t axis = has_axis ? axis_of(Along(x, request.keyword(dimension)).dimension) : 0;
  return make(gpulib_fft, backwards ? GPULIB_FFT_INVERSE : GPULIB_FFT_FORWARD, x,
              has_axis ? &axis : nullptr, nullptr, has_axis,
              backwards ? GPULIB_SCALE_NONE : GPULIB_SCALE_N);
}

Result interpolate(const Request& request) {
  request.require_count(2, 4);
  const size_t rank = request.size() - 1;
  const Handle table = with_dims(request[0].array(), trimmed(dims_of(request[0].array()), rank));
  const Shape dims = dims_of(table);
  if (dims.size() != rank)
    refuse("an array of {} dimensions needs that many coordinates", dims.size());
  std::vector<Handle> coordinates;
  Handle outside = full(GPULIB_BOOL, {}, 0);
  for (size_t d = 0; d < rank; ++d) {
    const Handle given = convert(request[d + 1].array(), inexact(request[d + 1].type()));
    const bool is_paired = d > 0 && count_of(given) > 1;
    const Handle& x =
        coordinates.emplace_back(request.keyword(1).is_set() ? along(given, d, rank)
                                 : is_paired ? with_dims(given, dims_of(coordinates[0]))
                                             : copy_of(given));
    outside = operate("logical_or", outside,
                      operate("logical_or", operate("lt", x, 0), operate("gteq", x, dims[d])));
  }
  Handle result =
      make(gpulib_interpolate, table, as_axes(coordinates).data(), std::ssize(coordinates));
  const Operand& missing = request.keyword(0);
  return missing.is_given() ? choose(outside, convert(missing.array(), type_of(result)), result)
                            : std::move(result);
}

/// `resample` takes the array, a rank and a shape.
template <typename Resample>
Result resampled(const Request& request, Resample resample) {
  Shape dims = request.dims_from(1);
  const Handle x = with_rank(request[0].array(), dims.size());
  dims.resize(dims_of(x).size(), 1);
  return resample(x, std::ssize(dims), reversed(dims).data());
}

}  // namespace

void add_algorithms(Operations& operations) {
  operations["total"] = total;
  for (const bool greatest : {false, true}) {
    const std::string name = greatest ? "max" : "min";
    operations[name] = [=](const Request& request) { return extreme(request, greatest, false); };
    operations[name + "_index"] = [=](const Request& request) {
      return extreme(request, greatest, true);
    };
  }
  operations["prefixsum"] = [](const Request& request) {
    request.require_count(1, 1);
    const Handle x = in_precision(request[0], request[1]);
    return with_dims(make(gpulib_accumulate, GPULIB_SUM, flat(x), 0, GPULIB_NO_DTYPE), dims_of(x));
  };
  operations["where"] = [](const Request& request) {
    const Handle found = make(gpulib_where, request[0].array(), GPULIB_ROW_MAJOR);
    if (count_of(found) == 0) return on_host(full(GPULIB_INT32, {}, -1));
    return Result(as_indices(found, count_of(request[0].array())));
  };
  operations["matrix_multiply"] = [](const Request& request) {
    request.require_count(2, 2);
    return multiply(request[0], request[1], request.keyword(0).is_set(),
                    request.keyword(1).is_set());
  };
  operations["reversed_multiply"] = [](const Request& request) {
    return multiply(request[1], request[0], false, false);
  };
  operations["fft"] = fft;
  operations["interpolate"] = interpolate;
  operations["congrid"] = [](const Request& request) {
    return resampled(request, [&](const Handle& x, int64_t rank, const int64_t* shape) {
      // IDL always interpolates a volume.
      return make(gpulib_congrid, x, rank, shape, rank == 3 || request.keyword(0).is_set(),
                  request.keyword(1).is_set());
    });
  };
  operations["rebin"] = [](const Request& request) {
    return resampled(request, [&](const Handle& x, int64_t rank, const int64_t* shape) {
      return make(gpulib_rebin, x, rank, shape, request.keyword(0).is_set());
    });
  };
}

}  // namespace gpulib::idl

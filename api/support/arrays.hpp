// Arrays for languages whose first index varies fastest. Such an array is held row-major with its
// dimensions reversed, so it has the same order in memory and kernels see what they expect.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "api/support/client.hpp"
#include "api/support/messages.hpp"

namespace gpulib::client {

constexpr bool is_integer(gpulib_dtype type) {
  return type >= GPULIB_INT8 && type <= GPULIB_UINT64;
}
constexpr bool is_inexact(gpulib_dtype type) { return type >= GPULIB_FLOAT32; }
constexpr bool is_complex(gpulib_dtype type) { return type >= GPULIB_COMPLEX64; }
constexpr gpulib_dtype real_type(gpulib_dtype type) { return is_complex(type) ? type - 2 : type; }
constexpr gpulib_dtype complex_type(gpulib_dtype type) {
  return is_complex(type) ? type : type + 2;
}
constexpr int64_t size_of(gpulib_dtype type) {
  return std::array{1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16}[type];
}

/// For lists of numbers, which need not visit a GPU.
inline gpulib_device host_device() {
  static const auto device = query<gpulib_device>(gpulib_open_device, "host");
  return device;
}

inline gpulib_array_info info_of(gpulib_array x) {
  gpulib_array_info info;
  check(gpulib_get_array_info(x, &info));
  return info;
}
inline gpulib_dtype type_of(gpulib_array x) { return info_of(x).dtype; }
inline int64_t count_of(gpulib_array x) { return info_of(x).size; }
inline int64_t count_of(const Shape& dims) {
  return std::ranges::fold_left(dims, int64_t{1}, std::multiplies());
}
inline Shape reversed(Shape values) {
  std::ranges::reverse(values);
  return values;
}

/// The dimensions, fastest first. The functions below count dimensions in that order, from 0.
inline Shape dims_of(gpulib_array x) {
  const gpulib_array_info info = info_of(x);
  return reversed({info.shape, info.shape + info.rank});
}
inline int64_t axis_of(int64_t dimension) { return -1 - dimension; }

/// Without the last dimensions that are 1, but with at least `rank` of them.
inline Shape trimmed(Shape dims, size_t rank) {
  while (dims.size() > rank && dims.back() == 1) dims.pop_back();
  dims.resize(std::max(dims.size(), rank), 1);
  return dims;
}

/// A view if `x` is packed, and otherwise a copy.
inline Handle with_dims(gpulib_array x, const Shape& dims) {
  const int64_t count = count_of(x);
  const Handle flat = make(gpulib_reshape, x, 1, &count, GPULIB_ROW_MAJOR, true);
  return make(gpulib_reshape, flat, std::ssize(dims), reversed(dims).data(), GPULIB_ROW_MAJOR,
              true);
}
inline Handle flat(gpulib_array x) { return with_dims(x, {count_of(x)}); }
/// A view with dimensions of 1 added at the end.
inline Handle with_rank(gpulib_array x, size_t rank) {
  Shape dims = dims_of(x);
  dims.resize(std::max(dims.size(), rank), 1);
  return make(gpulib_reshape, x, std::ssize(dims), reversed(dims).data(), GPULIB_ROW_MAJOR, false);
}
/// Like all results, it is lazy.
inline Handle copy_of(gpulib_array x) { return make(gpulib_copy, x); }
inline Handle cast(gpulib_array x, gpulib_dtype type) { return make(gpulib_cast, x, type); }

inline Handle upload(const void* data, gpulib_dtype type, const Shape& dims) {
  return make(gpulib_put, 0, data, type, std::ssize(dims), reversed(dims).data(), GPULIB_ROW_MAJOR);
}
template <typename Number>
Handle full(gpulib_dtype type, const Shape& dims, const Number& number) {
  const gpulib_value given = value(number);
  return make(gpulib_full, 0, type, std::ssize(dims), reversed(dims).data(), &given);
}
inline Handle counting(const gpulib_range& range) {
  const gpulib_value start = value(range.start), step = value(range.step);
  return make(gpulib_arange, 0, GPULIB_INT64, range.count, &start, &step);
}
/// The elements of `x` along one of `rank` dimensions.
inline Handle along(gpulib_array x, size_t dimension, size_t rank) {
  Shape dims(rank, 1);
  dims[dimension] = count_of(x);
  return with_dims(x, dims);
}

/// A view, with a range for each dimension.
inline Handle slice(gpulib_array x, std::vector<gpulib_range> ranges) {
  std::ranges::reverse(ranges);
  return make(gpulib_slice, x, ranges.data(), std::ssize(ranges));
}
/// An array with no gaps whose dimension d is dimension order[d] of `x`. It may be a view.
inline Handle permuted(gpulib_array x, const Shape& order) {
  Shape axes = reversed(order);
  std::ranges::transform(axes, axes.begin(), axis_of);
  const Handle view = make(gpulib_transpose, x, axes.data(), std::ssize(axes));
  return with_dims(view, dims_of(view));
}

template <typename IfTrue, typename IfFalse>
Handle choose(gpulib_array condition, const IfTrue& if_true, const IfFalse& if_false) {
  const gpulib_value first = value(if_true), second = value(if_false);
  return make(gpulib_select, condition, &first, &second);
}
template <typename Source>
void assign(gpulib_array target, const Source& source) {
  const gpulib_value given = value(source);
  check(gpulib_assign(target, &given));
}
/// Keeps the dimension, as 1.
inline Handle reduce(gpulib_reduction kind, gpulib_array x, int64_t dimension,
                     gpulib_dtype type = GPULIB_NO_DTYPE) {
  const int64_t axis = axis_of(dimension);
  return make(gpulib_reduce, kind, x, &axis, 1, true, type);
}
inline gpulib_value only_element(gpulib_array x) {
  return query<gpulib_value>(gpulib_get_scalar, x);
}

/// With an array of indices for each dimension.
inline std::vector<gpulib_array> as_axes(const std::vector<Handle>& indices) {
  return {indices.rbegin(), indices.rend()};
}
inline Handle gather(gpulib_array x, const std::vector<Handle>& indices, gpulib_index_mode mode) {
  return make(gpulib_gather, x, 0, as_axes(indices).data(), std::ssize(indices), mode);
}
inline void scatter(gpulib_array x, const std::vector<Handle>& indices, gpulib_index_mode mode,
                    const Handle& values) {
  const gpulib_value given = value(values);
  check(gpulib_scatter(x, 0, as_axes(indices).data(), std::ssize(indices), mode, &given));
}
inline Handle take(gpulib_array x, gpulib_array positions, gpulib_index_mode mode) {
  return make(gpulib_gather, flat(x), 0, &positions, 1, mode);
}

/// The flat positions in an array of these dimensions that `places` picks along one of them.
inline Handle flat_positions(const Shape& dims, size_t dimension, const Handle& places) {
  Handle positions = full(GPULIB_INT64, {}, 0);
  int64_t stride = 1;
  for (size_t d = 0; d < dims.size(); stride *= dims[d++]) {
    positions = operate("add", positions,
                        d == dimension ? operate("mult", places, stride)
                                       : along(counting({0, dims[d], stride}), d, dims.size()));
  }
  return positions;
}

}  // namespace gpulib::client

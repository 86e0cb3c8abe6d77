// Reductions, sorting, products, transforms and resampling.
#include "api/c/call.hpp"
#include "core/ops/fourier.hpp"
#include "core/ops/indexing.hpp"
#include "core/ops/product.hpp"
#include "core/ops/reduction.hpp"
#include "core/ops/resampling.hpp"
#include "core/ops/sorting.hpp"
#include "core/ops/views.hpp"

using namespace gpulib;
using namespace gpulib::api;

namespace {

Dims axes_or_all(const int64_t* axes, int32_t count, const Array& x) {
  return axes ? dims(axes, count, "axes") : axes_up_to(x.rank());
}

DType optional_dtype(gpulib_dtype dtype) {
  return dtype == GPULIB_NO_DTYPE ? dtype : checked_dtype(dtype);
}

Array matrix(const Array& x, bool transposed) {
  return transposed && x.rank() >= 2 ? transpose(x, axes_ending_with({x.rank() - 2}, x.rank())) : x;
}

}  // namespace

gpulib_status gpulib_total(gpulib_array x, gpulib_array* result) {
  return gpulib_reduce(GPULIB_SUM, x, nullptr, 0, false, GPULIB_NO_DTYPE, result);
}

gpulib_status gpulib_reduce(gpulib_reduction kind, gpulib_array x, const int64_t* axes,
                            int32_t count, int32_t keep_axes, gpulib_dtype dtype,
                            gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Array& array = call.array(x);
    const Dims over = axes_or_all(axes, count, array);
    return drop_axes(reduce(kind, array, over, optional_dtype(dtype)), keep_axes ? Dims() : over);
  });
}

gpulib_status gpulib_variance(gpulib_array x, const int64_t* axes, int32_t count, int32_t keep_axes,
                              double correction, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Array& array = call.array(x);
    const Dims over = axes_or_all(axes, count, array);
    return drop_axes(variance(array, over, correction), keep_axes ? Dims() : over);
  });
}

gpulib_status gpulib_accumulate(gpulib_reduction kind, gpulib_array x, int64_t axis,
                                gpulib_dtype dtype, gpulib_array* result) {
  return produce(
      result, [&](Call& call) { return scan(kind, call.array(x), axis, optional_dtype(dtype)); });
}

gpulib_status gpulib_sort(gpulib_array x, int64_t axis, int32_t descending, gpulib_array* result) {
  return produce(result, [&](Call& call) { return sort(call.array(x), axis, descending); });
}

gpulib_status gpulib_argsort(gpulib_array x, int64_t axis, int32_t descending,
                             gpulib_array* result) {
  return produce(result, [&](Call& call) { return argsort(call.array(x), axis, descending); });
}

gpulib_status gpulib_search_sorted(gpulib_array sorted, gpulib_array values, int32_t after,
                                   gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return search_sorted(call.array(sorted), call.array(values), after);
  });
}

gpulib_status gpulib_unique(gpulib_array x, gpulib_array results[4]) {
  return entry([&](Call& call) {
    const Unique found = unique(call.array(x));
    for (const Array* part : {&found.values, &found.first, &found.inverse, &found.counts})
      call.publish(Array(*part), results++);
  });
}

gpulib_status gpulib_histogram(gpulib_array x, int64_t bins, double low, double high,
                               gpulib_array* result) {
  return produce(result, [&](Call& call) { return histogram(call.array(x), bins, low, high); });
}

gpulib_status gpulib_matrix_multiply(gpulib_array a, int32_t transpose_a, gpulib_array b,
                                     int32_t transpose_b, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return matrix_product(matrix(call.array(a), transpose_a), matrix(call.array(b), transpose_b));
  });
}

gpulib_status gpulib_fft(gpulib_fft_kind kind, gpulib_array x, const int64_t* axes,
                         const int64_t* lengths, int32_t count, gpulib_fft_scale scale,
                         gpulib_array* result) {
  return produce(result, [&](Call& call) {
    const Array& array = call.array(x);
    const Dims over = axes_or_all(axes, count, array);
    return fourier_transform(
        array, kind, over,
        lengths ? dims(lengths, static_cast<int32_t>(over.size()), "lengths") : Dims(), scale);
  });
}

gpulib_status gpulib_interpolate(gpulib_array x, const gpulib_array* coordinates, int32_t count,
                                 gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return interpolate(call.array(x), call.arrays(coordinates, count));
  });
}

gpulib_status gpulib_congrid(gpulib_array x, int32_t rank, const int64_t* shape, int32_t linear,
                             int32_t minus_one, gpulib_array* result) {
  return produce(result, [&](Call& call) {
    return congrid(call.array(x), shape_of(shape, rank), linear, minus_one);
  });
}

gpulib_status gpulib_rebin(gpulib_array x, int32_t rank, const int64_t* shape, int32_t sample,
                           gpulib_array* result) {
  return produce(result,
                 [&](Call& call) { return rebin(call.array(x), shape_of(shape, rank), sample); });
}

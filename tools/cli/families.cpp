#include "tools/cli/families.hpp"

#include <cmath>

namespace gpulib::cli {
namespace {

using namespace client;

constexpr int64_t max_product_side = 4095, table_length = 1001;

Handle uniform(const Shape& shape, uint64_t seed) {
  return make(gpulib_randomu, 0, GPULIB_FLOAT32, std::ssize(shape), shape.data(), seed, 0);
}
Handle slice(gpulib_array x, const std::vector<gpulib_range>& ranges) {
  return make(gpulib_slice, x, ranges.data(), std::ssize(ranges));
}
Handle corner(gpulib_array matrix, int64_t side) {
  return make(gpulib_copy, slice(matrix, {{0, side, 1}, {0, side, 1}}));
}
Handle cast(gpulib_array x, gpulib_dtype dtype) { return make(gpulib_cast, x, dtype); }
Handle first_row(const Inputs& a) { return make(gpulib_view, a.m, 0, a.side, GPULIB_ROW_MAJOR); }
Handle reduce(gpulib_reduction kind, gpulib_array x, int64_t axis = 0) {
  return make(gpulib_reduce, kind, x, &axis, 1, false, GPULIB_NO_DTYPE);
}
Handle scan(gpulib_array x) { return make(gpulib_accumulate, GPULIB_SUM, x, 0, GPULIB_NO_DTYPE); }
Handle fft(gpulib_fft_kind kind, gpulib_array x) {
  return make(gpulib_fft, kind, x, nullptr, nullptr, 0, GPULIB_SCALE_NONE);
}

}  // namespace

Inputs::Inputs(int64_t size) : n(size | 1), side(static_cast<int64_t>(std::sqrt(size)) | 1) {
  x = uniform({n}, 1);
  y = uniform({n}, 2);
  m = uniform({side, side}, 3);
  wide = cast(x, GPULIB_FLOAT64);
  z = make(gpulib_make_complex, x, y);
  k = cast(operate("mult", x, 1e6), GPULIB_INT32);
  u = cast(operate("mult", x, 255), GPULIB_UINT8);
  index = cast(operate("mult", wide, n - 1), GPULIB_INT64);
  mask = operate("lt", x, 0.5);
  table = operate("div", make(gpulib_findgen, 0, table_length), table_length - 1);
  on_table = operate("mult", x, table_length - 1);
  target = make(gpulib_copy, y);
  factor = corner(m, std::min(side, max_product_side));
  signal = make(gpulib_copy, slice(z, {{0, size, 1}}));
  image = corner(m, static_cast<int64_t>(std::sqrt(size)));
  synchronize();
}

const std::vector<Family>& families() {
  using A = Inputs&;
  static const std::vector<Family> all = {
      {"copy", [](A a) { return make(gpulib_copy, a.x); }, 8},
      {"add", [](A a) { return make(gpulib_add, a.x, a.y); }, 12},
      {"add_misaligned",
       [](A a) {
         return make(gpulib_add, slice(a.x, {{1, a.n - 1, 1}}), slice(a.y, {{0, a.n - 1, 1}}));
       }},
      {"add_strided",
       [](A a) {
         return make(gpulib_add, slice(a.x, {{0, a.n / 2 + 1, 2}}),
                     slice(a.y, {{0, a.n / 2 + 1, 2}}));
       }},
      {"add_transposed",
       [](A a) { return make(gpulib_add, a.m, make(gpulib_transpose, a.m, nullptr, 0)); }},
      {"add_broadcast", [](A a) { return make(gpulib_add, a.m, first_row(a)); }},
      {"add_uint8", [](A a) { return make(gpulib_add, a.u, a.u); }},
      {"divide_int32", [](A a) { return operate("floor_div", a.k, 7); }},
      {"exp", [](A a) { return make(gpulib_exp, a.x); }, 8},
      {"sin", [](A a) { return make(gpulib_sin, a.x); }},
      {"pow", [](A a) { return make(gpulib_pow, a.x, a.y); }},
      {"log_float64", [](A a) { return make(gpulib_log, a.wide); }},
      {"multiply_complex", [](A a) { return make(gpulib_mult, a.z, a.z); }},
      {"abs_complex", [](A a) { return make(gpulib_abs, a.z); }},
      {"cast_to_int32", [](A a) { return cast(a.x, GPULIB_INT32); }},
      {"cast_to_float64", [](A a) { return cast(a.x, GPULIB_FLOAT64); }},
      {"compare", [](A a) { return make(gpulib_lt, a.x, a.y); }},
      {"select",
       [](A a) {
         const gpulib_value x = value(a.x), y = value(a.y);
         return make(gpulib_select, a.mask, &x, &y);
       }},
      {"roll", [](A a) { return make(gpulib_shift, a.x, Shape{5}.data(), 1); }},
      {"concatenate",
       [](A a) {
         return make(gpulib_concatenate, std::array<gpulib_array, 2>{a.x, a.y}.data(), 2, 0);
       }},
      {"sum", [](A a) { return make(gpulib_total, a.x); }, 4},
      {"sum_rows", [](A a) { return reduce(GPULIB_SUM, a.m, 1); }},
      {"sum_columns", [](A a) { return reduce(GPULIB_SUM, a.m); }},
      {"max", [](A a) { return reduce(GPULIB_MAX, a.x); }},
      {"argmax", [](A a) { return reduce(GPULIB_ARGMAX, a.x); }},
      {"variance", [](A a) { return make(gpulib_variance, a.x, nullptr, 0, false, 0); }},
      {"count", [](A a) { return reduce(GPULIB_COUNT_NONZERO, a.mask); }},
      {"scan", [](A a) { return scan(a.x); }},
      {"scan_columns", [](A a) { return scan(a.m); }},
      {"sort", [](A a) { return make(gpulib_sort, a.x, 0, false); }},
      {"sort_rows", [](A a) { return make(gpulib_sort, a.m, 1, false); }},
      {"argsort", [](A a) { return make(gpulib_argsort, a.x, 0, false); }},
      {"search_sorted", [](A a) { return make(gpulib_search_sorted, a.table, a.x, false); }},
      {"gather",
       [](A a) { return make(gpulib_gather, a.x, 0, a.index.out(), 1, GPULIB_INDEX_CHECK); }},
      {"scatter",
       [](A a) {
         const gpulib_value x = value(a.x);
         check(gpulib_scatter(a.target, 0, a.index.out(), 1, GPULIB_INDEX_CHECK, &x));
         return Handle();
       }},
      {"where", [](A a) { return make(gpulib_where, a.mask, GPULIB_ROW_MAJOR); }},
      {"histogram", [](A a) { return make(gpulib_histogram, a.x, 256, 0, 1); }},
      {"random_uniform", [](A a) { return uniform({a.n}, 4); }},
      {"random_normal", [](A a) { return make(gpulib_randomn, 0, GPULIB_FLOAT32, 1, &a.n, 4, 0); }},
      {"interpolate", [](A a) { return make(gpulib_interpolate, a.table, a.on_table.out(), 1); }},
      {"matrix_vector",
       [](A a) { return make(gpulib_matrix_multiply, a.m, false, first_row(a), false); }},
      {"matrix_product",
       [](A a) { return make(gpulib_matrix_multiply, a.factor, false, a.factor, false); }},
      {"fft", [](A a) { return fft(GPULIB_FFT_FORWARD, a.signal); }},
      {"fft_2d_real", [](A a) { return fft(GPULIB_FFT_FROM_REAL, a.image); }}};
  return all;
}

}  // namespace gpulib::cli

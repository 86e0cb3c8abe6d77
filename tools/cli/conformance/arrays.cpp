// Array operations, compared with `host`.

#include <print>

#include "tools/cli/conformance/checks.hpp"
#include "tools/cli/npy.hpp"

namespace gpulib::cli::conformance {
namespace {

using Operation = std::function<Handle(const Handle&, const Handle&)>;
using Complex = std::complex<double>;
const Shape matrix = {37, 130}, long_rows = {3, 20'001};
const std::vector<gpulib_dtype> common_types = {GPULIB_UINT8,   GPULIB_INT32,   GPULIB_INT64,
                                                GPULIB_FLOAT32, GPULIB_FLOAT64, GPULIB_COMPLEX64},
                                inexact_types = {GPULIB_FLOAT32, GPULIB_FLOAT64, GPULIB_COMPLEX64,
                                                 GPULIB_COMPLEX128};

gpulib_device host() { return query<gpulib_device>(gpulib_open_device, "host"); }

/// Quarters from -2 to 2, or for integers four times that. Sums of these are exact.
Handle sample(gpulib_dtype dtype, const Shape& shape) {
  const auto part = [&] {
    const Handle whole = put(random_integers<int32_t>(shape[0] * shape[1], -8, 8), shape, host());
    return operate("mult", whole, dtype >= GPULIB_FLOAT32 ? 0.25 : 1.0);
  };
  return make(gpulib_cast, operate("make_complex", part(), part()), dtype);
}

void compare(const std::string& name, const Operation& operation,
             const std::vector<gpulib_dtype>& types, const Shape& shape = matrix) {
  for (const gpulib_dtype dtype : types) {
    const Handle x = sample(dtype, shape), y = sample(dtype, shape);
    Handle wanted;
    try {
      wanted = operation(x, y);
    } catch (const Failure& refusal) {
      if (refusal.status == GPULIB_ERROR_TYPE || refusal.status == GPULIB_ERROR_VALUE) continue;
      throw;
    }
    const Handle given = operation(make(gpulib_copy_to, x, 0), make(gpulib_copy_to, y, 0));
    const auto widened = [](gpulib_array array) {
      return get<Complex>(
          make(gpulib_cast, make(gpulib_copy_to, array, host()), GPULIB_COMPLEX128));
    };
    const std::vector<Complex> a = widened(given), b = widened(wanted);
    const gpulib_dtype result = query<gpulib_array_info>(gpulib_get_array_info, wanted).dtype;
    const double tolerance = result < GPULIB_FLOAT32            ? 0
                             : result % 2 == GPULIB_FLOAT32 % 2 ? 1e-4
                                                                : 1e-11;
    expect(a.size() == b.size(),
           std::format("{} gives {} elements, not {}", name, a.size(), b.size()));
    for (size_t i = 0; i < a.size(); ++i) {
      const auto agree = [&](double p, double q) {
        return p == q || (std::isnan(p) && std::isnan(q)) ||
               std::abs(p - q) <= tolerance * (1 + std::abs(b[i]));
      };
      if (agree(a[i].real(), b[i].real()) && agree(a[i].imag(), b[i].imag())) continue;
      expect(false, std::format("{} of {}: element {} is {}{:+}i, and on host {}{:+}i", name,
                                element_types[dtype].name, i, a[i].real(), a[i].imag(), b[i].real(),
                                b[i].imag()));
    }
  }
}

void elementwise() {
#define GPULIB_UNARY(name, standard_name, operands)                \
  compare(#name, [](auto& x, auto&) { return operate(#name, x); }, \
          {GPULIB_INT32, GPULIB_FLOAT32, GPULIB_FLOAT64});
#define GPULIB_BINARY(name, standard_name, operands)                    \
  compare(#name, [](auto& x, auto& y) { return operate(#name, x, y); }, \
          {GPULIB_INT32, GPULIB_FLOAT32, GPULIB_FLOAT64});
  GPULIB_UNARY_OPERATIONS(GPULIB_UNARY)
  GPULIB_BINARY_OPERATIONS(GPULIB_BINARY)
#undef GPULIB_UNARY
#undef GPULIB_BINARY
  for (gpulib_dtype target = 0; target < std::ssize(element_types); ++target) {
    compare(std::format("a cast to {}", element_types[target].name),
            [&](auto& x, auto&) { return make(gpulib_cast, x, target); },
            {GPULIB_INT8, GPULIB_FLOAT32});
  }
}

void indexing() {
  compare(
      "an expression of views",
      [](auto& x, auto& y) {
        const gpulib_range backwards[] = {{36, 37, -1}, {1, 37, 3}},
                           row[] = {{5, 1, 1}, {0, 37, 1}};
        return operate("add",
                       make(gpulib_transpose, make(gpulib_slice, x, backwards, 2), nullptr, 0),
                       operate("mult", make(gpulib_slice, y, row, 2), 3));
      },
      common_types);
  compare(
      "a gather",
      [](auto& x, auto& y) {
        const Handle places = make(gpulib_cast, y, GPULIB_INT64);
        const gpulib_array indices[] = {places, places};
        return make(gpulib_gather, x, 0, indices, 2, GPULIB_INDEX_WRAP);
      },
      common_types);
  compare(
      "a scatter",
      [](auto& x, auto& y) {
        const Handle places = make(gpulib_cast, y, GPULIB_INT64);
        const gpulib_array indices[] = {places, places};
        const gpulib_value values = value(x);
        Handle target = make(gpulib_copy, y);
        check(gpulib_scatter(target, 0, indices, 2, GPULIB_INDEX_WRAP, &values));
        return target;
      },
      common_types);
  compare("a histogram", [](auto& x, auto&) { return make(gpulib_histogram, x, 7, -2, 2); },
          {GPULIB_FLOAT32});
}

void reductions() {
  for (const gpulib_reduction kind : {GPULIB_SUM, GPULIB_MIN, GPULIB_ARGMAX, GPULIB_ALL}) {
    for (const Shape& axes : {Shape{0}, Shape{1}, Shape{0, 1}}) {
      compare(
          std::format("reduction {} from axis {}", kind, axes[0]),
          [&](auto& x, auto&) {
            return make(gpulib_reduce, kind, x, axes.data(), std::ssize(axes), 0, GPULIB_NO_DTYPE);
          },
          {GPULIB_INT32, GPULIB_FLOAT32}, long_rows);
    }
  }
  compare(
      "two totals",
      [](auto& x, auto& y) {
        const Handle first = make(gpulib_total, x),
                     second = make(gpulib_total, operate("mult", x, y));
        return operate("sub", first, second);
      },
      common_types);
}

void products() {
  for (const bool transposes_first : {false, true}) {
    compare(
        "a product",
        [&](auto& x, auto& y) {
          return make(gpulib_matrix_multiply, x, transposes_first, y, !transposes_first);
        },
        inexact_types);
  }
}

void transforms() {
  for (const gpulib_fft_kind kind :
       {GPULIB_FFT_FORWARD, GPULIB_FFT_INVERSE, GPULIB_FFT_FROM_REAL, GPULIB_FFT_TO_REAL}) {
    for (const Shape& axes : {Shape{1}, Shape{0, 1}}) {
      compare(
          std::format("transform {} of rank {}", kind, axes.size()),
          [&](auto& x, auto&) {
            const auto transform = [&](gpulib_fft_kind which, gpulib_array input) {
              return make(gpulib_fft, which, input, axes.data(), nullptr, std::ssize(axes),
                          GPULIB_SCALE_SQRT_N);
            };
            return kind == GPULIB_FFT_TO_REAL ? transform(kind, transform(GPULIB_FFT_FROM_REAL, x))
                                              : transform(kind, x);
          },
          inexact_types);
    }
  }
}

void scans() {
  for (const int axis : {0, 1}) {
    compare(
        "a running sum",
        [&](auto& x, auto&) {
          return make(gpulib_accumulate, GPULIB_SUM, x, axis, GPULIB_NO_DTYPE);
        },
        common_types, long_rows);
  }
}

void sorts() {
  for (const Shape& shape : {matrix, long_rows}) {
    compare("sort", [](auto& x, auto&) { return make(gpulib_sort, x, 1, 0); }, common_types, shape);
    compare(
        "argsort", [](auto& x, auto&) { return make(gpulib_argsort, x, 1, 1); }, common_types,
        shape);
  }
}

void compactions() {
  compare(
      "where",
      [](auto& x, auto& y) { return make(gpulib_where, operate("lt", x, y), GPULIB_ROW_MAJOR); },
      {GPULIB_INT32}, long_rows);
}

void one_of_each() {
  compare("a chain of operations",
          [](auto& x, auto& y) {
            const Handle sorted = make(gpulib_sort, make(gpulib_matrix_multiply, x, 0, y, 1), 1, 0);
            const Handle sums = make(gpulib_accumulate, GPULIB_SUM, sorted, 0, GPULIB_NO_DTYPE);
            const Handle places = make(gpulib_where, operate("gt", sums, 0), GPULIB_ROW_MAJOR);
            const Handle spectrum =
                make(gpulib_fft, GPULIB_FFT_FORWARD, sums, nullptr, nullptr, 0, GPULIB_SCALE_N);
            return operate("add", spectrum, make(gpulib_total, places));
          },
          {GPULIB_FLOAT64});
}

}  // namespace

std::vector<Check> array_checks() {
  return {{nullptr, "one array operation of each kind", one_of_each},
          {"run_program", "element-wise programs", elementwise},
          {"run_program", "views, gathers and scatters", indexing},
          {"run_program", "reductions", reductions},
          {"multiply", "matrix products", products},
          {"transform", "Fourier transforms", transforms},
          {"scan", "scans", scans},
          {"sort", "sorts", sorts},
          {"compact", "compactions", compactions}};
}

}  // namespace gpulib::cli::conformance

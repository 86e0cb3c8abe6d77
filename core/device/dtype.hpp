#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "core/base/error.hpp"

namespace gpulib {

using DType = gpulib_dtype;
inline constexpr int dtype_count = GPULIB_COMPLEX128 + 1;

constexpr bool is_signed(DType type) { return type >= GPULIB_INT8 && type <= GPULIB_INT64; }
constexpr bool is_unsigned(DType type) { return type >= GPULIB_UINT8 && type <= GPULIB_UINT64; }
constexpr bool is_integer(DType type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_floating(DType type) { return type == GPULIB_FLOAT32 || type == GPULIB_FLOAT64; }
constexpr bool is_complex(DType type) { return type >= GPULIB_COMPLEX64; }
constexpr bool is_inexact(DType type) { return type >= GPULIB_FLOAT32; }

inline constexpr std::array dtype_sizes = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
constexpr int size_of(DType type) { return dtype_sizes[type]; }

constexpr std::string_view name_of(DType type) {
  return std::array{"bool",   "int8",   "int16",   "int32",   "int64",     "uint8",     "uint16",
                    "uint32", "uint64", "float32", "float64", "complex64", "complex128"}[type];
}

/// The type of a complex number's parts; any other type itself.
constexpr DType real_type(DType type) { return is_complex(type) ? type - 2 : type; }
/// The complex type with parts of this floating or complex type's precision.
constexpr DType complex_type(DType type) { return is_complex(type) ? type : type + 2; }

constexpr DType integer_type(int bytes, bool with_sign) {
  return (with_sign ? GPULIB_INT8 : GPULIB_UINT8) + __builtin_ctz(bytes);
}

/// Calls `visitor(T{})` with the C++ type of a real or boolean dtype.
template <typename Visitor>
decltype(auto) visit_real(DType type, Visitor&& visitor) {
  switch (type) {
    case GPULIB_BOOL: return visitor(bool{});
    case GPULIB_INT8: return visitor(int8_t{});
    case GPULIB_INT16: return visitor(int16_t{});
    case GPULIB_INT32: return visitor(int32_t{});
    case GPULIB_INT64: return visitor(int64_t{});
    case GPULIB_UINT8: return visitor(uint8_t{});
    case GPULIB_UINT16: return visitor(uint16_t{});
    case GPULIB_UINT32: return visitor(uint32_t{});
    case GPULIB_UINT64: return visitor(uint64_t{});
    case GPULIB_FLOAT32: return visitor(float{});
    case GPULIB_FLOAT64: return visitor(double{});
    default: fail(GPULIB_ERROR_INTERNAL, "type {} is not real", type);
  }
}

/// Likewise for the real types of 32 and 64 bits, in which reductions and scans work.
template <typename Visitor>
void visit_wide(DType type, Visitor&& visitor) {
  visit_real(type, [&]<typename T>(T value) {
    if constexpr (sizeof(T) >= 4) {
      visitor(value);
    } else {
      fail(GPULIB_ERROR_INTERNAL, "{} is too narrow", name_of(type));
    }
  });
}

}  // namespace gpulib

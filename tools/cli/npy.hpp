// NumPy's .npy files.
#pragma once

#include "api/support/client.hpp"

namespace gpulib::cli {

struct ElementType {
  std::string_view name, code;  ///< like "float32" and "f4"
  int bytes;
};

/// Indexed by gpulib_dtype.
inline constexpr ElementType element_types[] = {
    {"bool", "b1", 1},        {"int8", "i1", 1},    {"int16", "i2", 2},   {"int32", "i4", 4},
    {"int64", "i8", 8},       {"uint8", "u1", 1},   {"uint16", "u2", 2},  {"uint32", "u4", 4},
    {"uint64", "u8", 8},      {"float32", "f4", 4}, {"float64", "f8", 8}, {"complex64", "c8", 8},
    {"complex128", "c16", 16}};

/// Integers separated by commas and spaces.
client::Shape parse_shape(std::string_view list);

client::Handle decode_npy(std::string_view file);
client::Handle read_npy(const std::string& path);
void write_npy(const std::string& path, gpulib_array array);

}  // namespace gpulib::cli

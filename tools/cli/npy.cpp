#include "tools/cli/npy.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <format>
#include <fstream>
#include <span>

namespace gpulib::cli {
namespace {

using namespace client;
constexpr std::string_view magic = "\x93NUMPY";

/// What stands between `open` and `close` after the key, in the header's Python dictionary.
std::string_view entry(std::string_view header, std::string_view key, char open, char close) {
  const size_t start = header.find(open, header.find(':', header.find(key)));
  const size_t end = start == std::string_view::npos ? start : header.find(close, start + 1);
  if (end == std::string_view::npos)
    throw std::runtime_error(std::format("its header has no {}", key));
  return header.substr(start + 1, end - start - 1);
}

}  // namespace

Handle decode_npy(std::string_view file) {
  if (!file.starts_with(magic) || file.size() < 12)
    throw std::runtime_error("it is not a .npy file");
  const size_t length_bytes = file[6] == 1 ? 2 : 4;
  size_t length = 0;
  std::memcpy(&length, &file[8], length_bytes);
  const std::string_view header = file.substr(8 + length_bytes, length),
                         data = file.substr(8 + length_bytes + header.size());

  const std::string_view code = entry(header, "descr", '\'', '\'');
  const auto* type = std::ranges::find(element_types, code.substr(std::min<size_t>(code.size(), 1)),
                                       &ElementType::code);
  if (type == std::end(element_types) || code[0] == '>')
    throw std::runtime_error(
        std::format("its element type '{}' is not a little-endian number that gpulib has", code));
  const Shape shape = parse_shape(entry(header, "shape", '(', ')'));
  double bytes = type->bytes;
  for (const int64_t extent : shape) bytes *= static_cast<double>(extent);
  if (bytes > static_cast<double>(data.size()))
    throw std::runtime_error(std::format("it is cut short: its shape needs {} bytes, and it has {}",
                                         bytes, data.size()));
  const bool column_major = entry(header, "fortran_order", ':', ',').contains("True");
  return make(gpulib_put, 0, data.data(), type - element_types, std::ssize(shape), shape.data(),
              column_major ? GPULIB_COLUMN_MAJOR : GPULIB_ROW_MAJOR);
}

Shape parse_shape(std::string_view list) {
  Shape shape;
  for (size_t at = list.find_first_not_of(", "); at != std::string_view::npos;
       at = list.find_first_not_of(", ", at)) {
    const auto parsed =
        std::from_chars(list.data() + at, list.data() + list.size(), shape.emplace_back());
    if (parsed.ec != std::errc())
      throw std::runtime_error(std::format("'{}' is not a shape", list));
    at = parsed.ptr - list.data();
  }
  return shape;
}

Handle read_npy(const std::string& path) try {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error(error.message());
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)))
    throw std::runtime_error(std::strerror(errno));
  return decode_npy(bytes);
} catch (const std::exception& error) {
  throw std::runtime_error(std::format("cannot read '{}': {}", path, error.what()));
}

void write_npy(const std::string& path, gpulib_array array) {
  const auto info = query<gpulib_array_info>(gpulib_get_array_info, array);
  const ElementType& type = element_types[info.dtype];
  std::string data(info.size * type.bytes, '\0');
  check(gpulib_get(array, data.data(), std::ssize(data), GPULIB_ROW_MAJOR));
  std::string header =
      std::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({:n}{}), }}", type.code,
                  std::span(info.shape, info.rank), info.rank == 1 ? "," : "");
  // Spaces and a newline bring the data to a multiple of 64 bytes.
  header.resize((header.size() + 10) / 64 * 64 + 53, ' ');
  header += '\n';
  std::ofstream file(path, std::ios::binary);
  file << magic << '\1' << '\0' << static_cast<char>(header.size() % 256)
       << static_cast<char>(header.size() / 256) << header << data << std::flush;
  if (!file)
    throw std::runtime_error(std::format("cannot write '{}': {}", path, std::strerror(errno)));
}

}  // namespace gpulib::cli

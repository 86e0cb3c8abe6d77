#include "core/base/files.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "core/base/error.hpp"

namespace gpulib {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string read_file(const std::filesystem::path& path, int64_t max_bytes) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) fail(GPULIB_ERROR_FILE, "cannot read '{}': {}", path.string(), error.message());
  if (std::cmp_greater(size, max_bytes)) {
    fail(GPULIB_ERROR_FILE, "'{}' has {} bytes; the limit is {}", path.string(), size, max_bytes);
  }
  std::string bytes(size, '\0');
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file || std::fread(bytes.data(), 1, size, file.get()) != size) {
    fail(GPULIB_ERROR_FILE, "cannot read '{}': {}", path.string(), std::strerror(errno));
  }
  return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
  const File file(std::fopen(path.c_str(), "wbe"));
  if (!file || std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size() ||
      std::fflush(file.get()) != 0) {
    fail(GPULIB_ERROR_FILE, "cannot write '{}': {}", path.string(), std::strerror(errno));
  }
}

std::string_view plain_text(std::string_view bytes, std::string_view origin) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    fail(GPULIB_ERROR_FILE, "'{}' is UTF-16; save it as UTF-8", origin);
  }
  if (!bytes.contains('\n') && bytes.find('\r') < bytes.size() - 1) {
    fail(GPULIB_ERROR_FILE, "the lines of '{}' end in CR alone; save it with LF or CRLF", origin);
  }
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  return bytes;
}

}  // namespace gpulib

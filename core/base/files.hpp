#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gpulib {

/// The whole of a regular file of at most `max_bytes`.
std::string read_file(const std::filesystem::path& path, int64_t max_bytes = int64_t{256} << 20);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// UTF-8 text without its byte-order mark. UTF-16 is an error that names `origin`.
std::string_view plain_text(std::string_view bytes, std::string_view origin);

}  // namespace gpulib

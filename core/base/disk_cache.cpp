#include "core/base/disk_cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <random>
#include <vector>

#include "core/base/diagnostics.hpp"
#include "core/base/files.hpp"

namespace gpulib {
namespace {

namespace fs = std::filesystem;

// An entry is the file KEY.gpulib: the checksum of key and payload in hex, then the payload.
constexpr std::string_view extension = ".gpulib";
constexpr size_t checksum_length = 32;
constexpr uintmax_t default_limit = uintmax_t{512} << 20;
// Listing the folder is slow, so a store does it with a probability that makes for about this
// many listings per limit's worth of stored bytes.
constexpr uintmax_t sweeps_per_turnover = 32;

fs::path cache_folder() {
  if (const auto chosen = environment("GPULIB_CACHE_DIR"); !chosen.empty()) return chosen;
  if (const auto xdg = environment("XDG_CACHE_HOME"); !xdg.empty()) return fs::path(xdg) / "gpulib";
  if (const auto home = environment("HOME"); !home.empty()) return fs::path(home) / ".cache/gpulib";
  fail(GPULIB_ERROR_FILE, "neither GPULIB_CACHE_DIR nor HOME is set");
}

/// Entries are machine code that will be run, so only the user's own files count.
bool is_own_file(const fs::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && status.st_uid == geteuid();
}

uintmax_t size_limit() {
  const auto setting = environment("GPULIB_CACHE_BYTES");
  uintmax_t limit = default_limit;
  std::from_chars(setting.data(), setting.data() + setting.size(), limit);
  return limit;
}

fs::path entry_path(const Hash& key) { return cache_folder() / (key.hex() += extension); }
std::string checksum(Hash key, std::string_view payload) { return key.add(payload).hex(); }

std::optional<std::string> load(const Hash& key) {
  const fs::path path = entry_path(key);
  if (!is_own_file(path)) return std::nullopt;
  const std::string entry = read_file(path);
  if (entry.size() < checksum_length) return std::nullopt;
  std::string payload = entry.substr(checksum_length);
  if (!entry.starts_with(checksum(key, payload))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(path, fs::file_time_type::clock::now(), read_only);
  return payload;
}

void evict_least_recently_used(uintmax_t limit) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> entries;
  std::error_code gone;  // another process may be evicting too
  for (const auto& file : fs::directory_iterator(cache_folder())) {
    if (file.path().extension() != extension) continue;
    const uintmax_t size = file.file_size(gone);
    if (!gone) entries.emplace_back(file.last_write_time(gone), size, file.path());
  }
  std::ranges::sort(entries, std::greater());
  uintmax_t kept = 0;
  for (const auto& [time, size, path] : entries) {
    kept += size;
    if (kept > limit) fs::remove(path, gone);
  }
}

void store(const Hash& key, std::string_view payload) {
  if (fs::create_directories(cache_folder())) fs::permissions(cache_folder(), fs::perms::owner_all);
  std::random_device random;
  const fs::path draft = entry_path(Hash(key).add(random()).add(random()));
  try {
    write_file(draft, checksum(key, payload) += payload);
    fs::rename(draft, entry_path(key));
  } catch (...) {
    fs::remove(draft);
    throw;
  }
  const uintmax_t limit = size_limit();
  if (random() % (limit / sweeps_per_turnover + 1) < payload.size()) {
    evict_least_recently_used(limit);
  }
}

}  // namespace

std::string compile_cached(const Hash& key, const std::function<std::string()>& compile) {
  try {
    if (auto payload = load(key)) {
      count(GPULIB_COUNT_CACHE_HITS);
      return std::move(*payload);
    }
  } catch (const std::runtime_error& error) {
    trace("cannot read the kernel cache: {}", error.what());
  }
  count(GPULIB_COUNT_COMPILATIONS);
  std::string payload = compile();
  try {
    store(key, payload);
  } catch (const std::runtime_error& error) {
    trace("cannot write the kernel cache: {}", error.what());
  }
  return payload;
}

}  // namespace gpulib

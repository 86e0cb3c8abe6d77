#include "core/base/shared_library.hpp"

#include <atomic>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>

#include "core/base/diagnostics.hpp"

namespace gpulib {

namespace dll = boost::dll;
namespace fs = std::filesystem;

struct SharedLibrary::Handle {
  dll::shared_library library;
  const Handle* earlier = nullptr;  ///< the list shows leak checkers that these are kept on purpose
};

SharedLibrary::SharedLibrary(const std::vector<fs::path>& candidates) {
  std::string first_reason;
  for (const fs::path& path : candidates) {
    try {
      // search_system_folders passes a bare name to dlopen as it is, instead of as "./name".
      handle_ = new Handle{dll::shared_library(
          path, dll::load_mode::rtld_now | dll::load_mode::search_system_folders)};
      static std::atomic<const Handle*> latest;
      handle_->earlier = latest.exchange(handle_);
      return;
    } catch (const std::system_error& error) {
      // Boost puts the loader's reason in brackets inside its own message.
      constexpr std::string_view lead = "system message: ";
      std::string_view what = error.what();
      if (const size_t start = what.find(lead); start != std::string_view::npos) {
        what = what.substr(0, what.rfind(')')).substr(start + lead.size());
      }
      if (first_reason.empty()) first_reason = what;
    }
  }
  throw Error(GPULIB_ERROR_BACKEND, first_reason);
}

void* SharedLibrary::find(const std::string& symbol) const {
  return handle_->library.has(symbol) ? &handle_->library.get<char>(symbol) : nullptr;
}

void* SharedLibrary::require(const std::string& symbol) const {
  void* address = find(symbol);
  if (!address) fail(GPULIB_ERROR_BACKEND, "{} has no symbol {}", location().string(), symbol);
  return address;
}

fs::path SharedLibrary::location() const { return handle_->library.location(); }

namespace {
// Resolved at load: the loader's name may be relative to a working directory that later changes.
const fs::path& location_at_load = *new fs::path([] {
  std::error_code unknown;
  return fs::canonical(dll::this_line_location(unknown), unknown);
}());
}  // namespace

fs::path own_location() { return location_at_load; }

std::vector<fs::path> toolkit_candidates(const std::vector<std::string>& file_names) {
  std::vector<fs::path> candidates;
  for (const std::string& name : file_names) {
    candidates.emplace_back(name);
    for (const fs::path root : {environment("CUDA_HOME"), environment("CUDA_PATH"),
                                std::string_view("/usr/local/cuda")}) {
      if (!root.is_absolute()) continue;
      candidates.push_back(root / "lib64" / name);
      candidates.push_back(root / "lib" / name);
    }
  }
  return candidates;
}

}  // namespace gpulib

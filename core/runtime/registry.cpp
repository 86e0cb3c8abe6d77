#include "core/runtime/registry.hpp"

#include <algorithm>
#include <atomic>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <deque>
#include <ranges>

#include "core/base/diagnostics.hpp"
#include "core/base/shared_library.hpp"
#include "core/runtime/plugin.hpp"

namespace gpulib {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view plugin_prefix = "libgpulib_";

std::atomic<Context*> chosen_context;

/// A list that a signal handler can walk.
struct OpenDevice {
  Device& device;
  const OpenDevice* next;
};
std::atomic<const OpenDevice*> open_devices;

std::string normalised(std::string_view name) {
  const std::locale& plain = std::locale::classic();
  return boost::to_lower_copy(boost::trim_copy(std::string(name), plain), plain);
}

class Registry {
 public:
  Registry() {
    for (const auto part : std::views::split(environment("GPULIB_PLUGIN_PATH"), ':')) {
      if (!part.empty()) scan(fs::absolute(std::string(part.begin(), part.end())));
    }
    scan(own_location().parent_path() / "gpulib");
    entries.emplace_back().name = "host";
  }

  BackendEntry& load(BackendEntry& entry) const {
    if (entry.backend || !entry.failure.empty()) return entry;
    try {
      auto backend =
          entry.path.empty() ? make_host_backend() : load_plugin(entry.path, entry.slots);
      entry.device_count = backend->count_devices();
      if (entry.device_count <= 0) fail(GPULIB_ERROR_BACKEND, "it has no device");
      entry.backend = std::move(backend);
    } catch (const Error& error) {
      entry.failure = error.what();
      trace("backend {} is not available: {}", entry.name, entry.failure);
    }
    return entry;
  }

  Context& open(const std::string& name, int index) {
    const auto found = std::ranges::find(entries, name, &BackendEntry::name);
    if (found == entries.end()) {
      auto named = entries | std::views::transform(&BackendEntry::name) |
                   std::views::filter([](const std::string& known) { return !known.empty(); });
      fail(GPULIB_ERROR_BACKEND, "unknown backend '{}'; the choices are auto, {}", name,
           join(std::vector(named.begin(), named.end())));
    }
    BackendEntry& entry = load(*found);
    if (!entry.backend) {
      fail(GPULIB_ERROR_BACKEND, "backend '{}' ({}) is not available: {}", name, entry.path,
           entry.failure);
    }
    if (index < 0 || index >= entry.device_count) {
      fail(GPULIB_ERROR_BACKEND, "there is no device {}:{}; the last is {}:{}", name, index, name,
           entry.device_count - 1);
    }
    auto& context = entry.contexts[index];
    if (!context) {
      context = std::make_unique<Context>(*entry.backend, name, index);
      open_devices = new OpenDevice{context->device(), open_devices};
    }
    return *context;
  }

  Context& open_best(int index) {
    for (const char* name : {"cuda", "cpu"}) {
      try {
        open(name, 0);
      } catch (const Error& error) {
        trace("passing over {}: {}", name, error.what());
        continue;
      }
      return open(name, index);
    }
    return open("host", index);
  }

  std::mutex mutex;
  std::deque<BackendEntry> entries;

 private:
  void scan(const fs::path& folder) {
    std::error_code error;
    std::vector<fs::path> files(fs::directory_iterator(folder, error), fs::directory_iterator{});
    if (error) {
      BackendEntry& entry = entries.emplace_back();
      entry.path = folder;
      entry.failure = "cannot read the plugin folder: " + error.message();
    }
    std::ranges::sort(files);
    for (const fs::path& file : files) {
      const std::string stem = file.stem();
      if (file.extension() != ".so" || !stem.starts_with(plugin_prefix)) continue;
      const std::string name = normalised(stem.substr(plugin_prefix.size()));
      if (name == "host" || std::ranges::contains(entries, name, &BackendEntry::name)) continue;
      BackendEntry& entry = entries.emplace_back();
      entry.name = name;
      entry.path = file;
    }
  }
};

// Never destroyed: exit handlers and other threads may still be using devices.
Registry& registry() {
  static auto* instance = new Registry;
  return *instance;
}

}  // namespace

int backend_count() { return static_cast<int>(registry().entries.size()); }

const BackendEntry& backend_at(int index) {
  if (index < 0 || index >= backend_count()) {
    fail(GPULIB_ERROR_INDEX, "there is no backend {}; there are {}", index, backend_count());
  }
  const std::scoped_lock lock(registry().mutex);
  return registry().load(registry().entries[index]);
}

bool has_slot(const Context& context, std::string_view slot) {
  const auto entry =
      std::ranges::find(registry().entries, context.backend_name(), &BackendEntry::name);
  return std::ranges::contains(entry->slots, slot);
}

Context& open_context(std::string_view choice) {
  std::string name = normalised(choice.empty() ? environment("GPULIB_BACKEND") : choice);
  int index = 0;
  if (const size_t colon = name.find(':'); colon != std::string::npos) {
    const char* end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
      fail(GPULIB_ERROR_BACKEND, "in the backend '{}', a device number must follow the colon",
           name);
    }
    name.resize(colon);
  }
  if (name == "1") name = "cuda";
  if (name == "-1") name = "cpu";
  if (name == "0") name = "host";
  const std::scoped_lock lock(registry().mutex);
  return name.empty() || name == "auto" ? registry().open_best(index)
                                        : registry().open(name, index);
}

Context& default_context() {
  if (!chosen_context) {
    announce_wait();
    Context* none = nullptr;
    chosen_context.compare_exchange_strong(none, &open_context(""));
  }
  return *chosen_context;
}

void set_default_context(Context& context) { chosen_context = &context; }

void cancel_kernels() noexcept {
  for (const OpenDevice* open = open_devices; open; open = open->next) open->device.cancel();
}

}  // namespace gpulib
